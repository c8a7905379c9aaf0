"""What the monitor itself takes, beside other monitors."""
import pathlib
import time

from rig import (ROUNDS, bpf_objects, cpu_seconds, interleaved, judge, lower_quartile, on_screen,
                 part, resident_mib, running, show)

SECONDS = 5
# Each with what its first picture with data holds.
MONITORS = {"sampletop": ("sampletop", b"Quit"), "top": ("top -d 1", b"COMMAND"),
            "htop": ("htop -d 10", b"Quit"), "btop": ("btop", rb"\d%"),
            "perf top": ("perf top -d 1", rb"\d\.\d\d%")}


def watch(monitor):
    command, picture = monitor
    with on_screen(command) as screen:
        screen.read(30, until=picture)
        screen.read(2.5)  # which puts both ends of the window between two pictures
        before = cpu_seconds(screen.pid)
        written = len(screen.read(SECONDS))
        return {"cpu": 1000 * (cpu_seconds(screen.pid) - before) / SECONDS,
                "bytes": written / SECONDS, "memory": resident_mib(screen.pid),
                "maps": sum(int(m["memlock"]) for m in bpf_objects(screen.pid, "map")) / 2 ** 20}


def configure_btop():
    pathlib.Path("config/btop").mkdir(parents=True, exist_ok=True)
    pathlib.Path("config/btop/btop.conf").write_text("update_ms = 1000\n")


def start():
    def once(command, picture):
        time.sleep(0.5)  # in which the kernel frees the last one's programs
        began = time.monotonic()
        with on_screen(command) as screen:
            screen.read(30, until=picture)
            return 1000 * (time.monotonic() - began)

    configure_btop()
    results = interleaved(lambda monitor: min(once(*monitor) for _ in range(3)), MONITORS,
                          4 * ROUNDS)
    show("Start to first picture with data", "ms", results, lower_quartile)
    judge(results, "sampletop", "top", 1.5, centre=lower_quartile)


def quiet():
    configure_btop()
    results = interleaved(watch, MONITORS)
    for key, title, unit, peer, goal in [
            ("cpu", "Own CPU, quiet machine", "ms/s", "top", 0.7),
            ("memory", "Resident memory", "MiB", "perf top", 1 / 2),
            ("bytes", "Bytes to the terminal, quiet machine", "B/s", "top", 1)]:
        show(title, unit, part(results, key))
        judge(part(results, key), "sampletop", peer, goal)
    show("The kernel's memory for BPF maps; the goal is 4 with two CPUs", "MiB",
         part({"sampletop": results["sampletop"]}, "maps"))


def sleepers():
    with running("load sleepers - 3600 10000", "threads"):
        results = part(interleaved(watch, {
            "sampletop": MONITORS["sampletop"], "htop": MONITORS["htop"],
            "top -H": ("top -H -d 1", b"COMMAND")}), "cpu")
    show("Own CPU with 10,000 sleeping threads", "ms/s", results)
    judge(results, "sampletop", "htop", 1 / 50)


def all_sleepers():
    """htop lists threads unless it is told not to."""
    ours = {options: (f"sampletop {options}", b"Quit")
            for options in ("--all", "--all -H", "--group tree", "-o res")}
    with running("load sleepers - 3600 10000", "threads"):
        results = part(interleaved(watch, {**ours, "htop": MONITORS["htop"]}), "cpu")
    show("Own CPU while listing 10,000 sleeping threads, or their process", "ms/s", results)
    for options in ours:
        judge(results, options, "htop", 1 / 5)
