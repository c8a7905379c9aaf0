"""Time and memory with ten times as much."""
import os
import subprocess

from rig import cpu_seconds, interleaved, judge, on_screen, part, resident_mib, running, show


def report(title, results):
    small, large = results
    for key, unit in ((0, "ms of CPU"), (1, "MiB")):
        show(title, unit, part(results, key))
        judge(part(results, key), large, small, 15)


def live(threads):
    with running(f"load threads - 60 {threads}"), on_screen("sampletop -H") as screen:
        screen.read(30, until=b"Quit")
        screen.read(1.5)
        before = cpu_seconds(screen.pid)
        screen.read(3)
        return 1000 * (cpu_seconds(screen.pid) - before) / 3, resident_mib(screen.pid, "VmHWM")


def replay(shape):
    """Until it is indexed, and the last frame is on the screen."""
    cpus, frames = shape
    if not os.path.exists(path := f"{cpus}-{frames}.jsonl"):
        subprocess.run(f"recording {cpus} {frames} >{path}", shell=True, check=True)
    with on_screen(f"sampletop --replay {path}") as screen:
        screen.read(30, until=b"Quit")
        os.write(screen.master, b"gend\r")
        screen.read(60, until=b"END")
        # The end is found without the index. A key that redraws all brings the count in one piece.
        while b"of %d" % frames not in screen.read(0.1):
            os.write(screen.master, b"\f")
        return 1000 * cpu_seconds(screen.pid), resident_mib(screen.pid, "VmHWM")


def growth():
    report("Each frame, by tasks that run", interleaved(live, {"200 tasks": 200, "2,000": 2000}))
    report("A replay, by CPUs", interleaved(replay, {"102 CPUs": (102, 20), "1,020": (1020, 20)}))
    report("A replay, by length",
           interleaved(replay, {"8,640 frames": (2, 8640), "86,400": (2, 86400)}))
