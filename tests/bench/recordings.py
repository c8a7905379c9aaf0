"""Recordings and triggers: how small, how quick to move in, and what being armed costs."""
import contextlib
import datetime
import os
import re
import subprocess
import time

from rig import cpu_seconds, interleaved, judge, on_screen, part, resident_mib, running, show

BUSY = ["threads - 3600 100", "forks 1 3600", "functions 0 3600"]
DAY = 86400


@contextlib.contextmanager
def busy_machine():
    """Gives the options that keep the stacks to these loads."""
    with contextlib.ExitStack() as stack:
        pids = [stack.enter_context(running(f"load {load}")).pid for load in BUSY]
        yield f"-p {','.join(map(str, pids))} --children"


def record(options):
    """Returns the plain text of a minute, and what that took in the compressed file."""
    subprocess.run(f"sampletop -q -n 60 --record busy.zst --overwrite {options}", shell=True,
                   check=True)
    return subprocess.check_output(["zstdcat", "busy.zst"]), os.path.getsize("busy.zst")


def compression():
    with busy_machine() as ours:
        for options in ("", f"-g {ours}", f"-g --waits --noise {ours}"):
            text, size = record(options)
            print(f"\n{len(text) * 60 / 1e6:.0f} MB an hour with '{options.split(' -p')[0]}' are "
                  f"{size * 60 / 1e6:.1f} MB compressed: 1/{len(text) / size:.1f}; goal 1/12")


def write_day(text):
    """Those frames over and over, with new times; compressed in segments of 8 MB, as ours are."""
    header, *frames = (line for line in text.splitlines(keepends=True)
                       if line.startswith((b'{"type":"header', b'{"type":"frame')))
    rests = [frame[frame.index(b',"seconds"'):] for frame in frames]
    with open("day", "wb") as plain, open("day.zst", "wb") as packed:
        segment = bytearray(header)
        for seq in range(DAY):
            when = datetime.datetime(2026, 3, 1) + datetime.timedelta(seconds=seq)
            segment += (f'{{"type":"frame","seq":{seq},"time":"{when.isoformat()}Z","start_ns":'
                        f'{seq}000000000,"end_ns":{seq + 1}000000000'.replace(":0000000000", ":0")
                        .encode() + rests[seq % len(rests)])
            if len(segment) >= 8 << 20 or seq == DAY - 1:
                plain.write(segment)
                packed.write(subprocess.check_output(["zstd", "-3"], input=segment))
                segment.clear()


def jumps(path):
    """In ms, from the key to the picture; and then the seconds until all is indexed."""
    def until(keys, picture):
        start = time.monotonic()
        os.write(screen.master, keys)
        while not re.search(picture, screen.read(0.01)):
            os.write(screen.master, b" ")  # which redraws all, so that the text comes in one piece
        return 1000 * (time.monotonic() - start)

    with on_screen(f"env TZ=UTC sampletop --replay {path}") as screen:
        began = time.monotonic()
        screen.read(30, until=b"Quit")
        first = until(b"g2026-03-01 23:30\r", b"23:30:00")
        back = until(b",", b"23:29:59")
        until(b"", b"of 86400")
        indexed = time.monotonic() - began
        return {"first": first, "back": back, "later": until(b"g2026-03-01 11:11\r", b"11:11:00"),
                "indexed": 1000 * indexed, "search": until(b"!kern>99\r", b"holds nowhere")}


def day():
    with busy_machine():
        text, _ = record("")
    write_day(text)
    print(f"\nA day: {os.path.getsize('day') / 1e9:.1f} GB plain, and "
          f"{os.path.getsize('day.zst') / 1e9:.2f} GB compressed")
    results = interleaved(jumps, {"plain": "day", "compressed": "day.zst"})
    for key, title in [("first", "The first jump; goal 1,000"), ("back", "A step back from there"),
                       ("later", "A jump once it is indexed"), ("indexed", "The whole timeline"),
                       ("search", "A search of it all for kern>99")]:
        show(title, "ms", part(results, key))
    os.unlink("day")
    os.unlink("day.zst")


def own_cost(options):
    """Once the window of 30 s is full."""
    with running(f"sampletop -q {options}") as monitor:
        time.sleep(32)
        before = cpu_seconds(monitor.pid)
        time.sleep(10)
        return 100 * (cpu_seconds(monitor.pid) - before), resident_mib(monitor.pid)


def armed():
    conditions = "--trigger 'kern>99 for 1h' --trigger drops --trigger task:absent"
    with running("load threads - 3600 100"):
        results = interleaved(own_cost, {"--prometheus": "--prometheus metrics",
                                         "armed": conditions,
                                         "both": f"--prometheus metrics {conditions}"})
    show("Own CPU with 100 threads that run", "ms/s", part(results, 0))
    for name in ("armed", "both"):
        judge(part(results, 0), name, "--prometheus", 1.2)
    show("Resident memory", "MiB", part(results, 1))
