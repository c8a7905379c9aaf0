"""What sampletop does to the programs beside it, and whether its header says so."""
import contextlib
import json
import os
import pathlib
import re
import statistics
import subprocess
import time

from footprint import MONITORS
from overhead import ALONE, PERF_EVENT, lost, ns_per_call, sampletop
from rig import (ROUNDS, beyond_alone, bpf_objects, bpf_seconds, bpf_timed, cpu_seconds,
                 interleaved, judge, load, lower_quartile, on_screen, part, running, show)

SECONDS = 4


@contextlib.contextmanager
def perf_record():
    with running("taskset -c 0 perf record -a -F 499 -o perf.data"):
        time.sleep(1)
        yield


@contextlib.contextmanager
def empty_programs():
    with (running("load empty-hook 0 60", "attached"),
          running("load empty-sampler 0,1 60 499", "hz")):
        yield


def on_cpu_1(command):
    return subprocess.check_output(f"taskset -c 1 {command}", shell=True, text=True)


def ns_per_switch(loops=10000):
    """Both ends share a CPU, so that no wake-up from idle hides the cost."""
    return 500 * float(re.search(r"([\d.]+) usecs/op",
                                 on_cpu_1(f"perf bench sched pipe -l {loops}"))[1])


def slowdown(title, unit, once, more=None, goal=None):
    """The best of three short runs is a round, and the rounds' lower quartiles are compared."""
    def measure(tool):
        with tool():
            return min(once() for _ in range(3))

    results = interleaved(measure, {
        "alone": ALONE, "sampletop": sampletop(""),
        "sampletop --budget 0.1": sampletop("--budget 0.1"), "perf record": perf_record,
        **(more or {})}, 4 * ROUNDS)
    show(title, unit, results, lower_quartile)
    for name in list(results)[1:]:
        judge(results, name, "alone", goal if "sampletop" in name else None, centre=lower_quartile)


def switches():
    slowdown("perf bench sched pipe", "ns a switch", ns_per_switch,
             {"empty programs": empty_programs}, 1.04)


def forks():
    def us_per_fork():
        return 1e6 * load("forks 1 60 500")["seconds"] / 500

    slowdown("A storm of forks", "us a child", us_per_fork)


def server():
    """The server and its client share a CPU too."""
    port = 16379

    def us_per_request():
        said = on_cpu_1(f"redis-benchmark -h 127.0.0.1 -p {port} -t get -n 20000 --csv")
        return 1e6 / float(re.search(r'"GET","([\d.]+)"', said)[1])

    with running(f"taskset -c 1 redis-server --bind 127.0.0.1 --port {port} --save ''", "Ready"):
        slowdown("redis-benchmark on loopback", "us a request", us_per_request)


def timer_interrupts():
    """For each CPU on average, since the machine's own housekeeping moves between them."""
    table = pathlib.Path("/proc/interrupts").read_text()
    row = re.search(r"^ *(LOC:.*|.*arch_timer)$", table, re.M)
    return statistics.mean(map(int, row[0].split()[1:1 + os.cpu_count()]))


def idle():
    def measure(tool):
        with tool():
            time.sleep(1)
            before = timer_interrupts()
            time.sleep(2)
            return (timer_interrupts() - before) / 2

    results = interleaved(measure, {
        "alone": ALONE, "sampletop": sampletop(""), "--budget 1": sampletop("--budget 1"),
        "--budget 0.1": sampletop("--budget 0.1")}, 2 * ROUNDS)
    show("Timer interrupts of an idle CPU; the goal is at most 20 more with --budget", "a second",
         results, lower_quartile)


def whole():
    """A spinner keeps the CPU awake. A sample's cost is taken where it stands out of the noise."""
    spun = beyond_alone(interleaved(lost, {"alone": ALONE, "": sampletop("-C 1 -F 997")}))
    sample_seconds = statistics.median(spun[""]) / 100 / 997

    def samples(pid):
        return sum(int(program["run_cnt"]) for program in bpf_objects(pid, "prog")
                   if program["prog_type"] == PERF_EVENT)

    def measure(monitor):
        command, picture = monitor
        with bpf_timed(), on_screen(f"taskset -c 1 {command}") as screen:
            def so_far():
                return (cpu_seconds(screen.pid), bpf_seconds(screen.pid),
                        samples(screen.pid) * sample_seconds)

            screen.read(30, until=picture)
            screen.read(2.5)  # which puts both ends of the window between two pictures
            before = so_far()
            screen.read(SECONDS)
            return [100 * (b - a) / SECONDS for a, b in zip(before, so_far())]

    with running("load spin 1 3600"):
        results = interleaved(measure, {
            "sampletop": ("sampletop -C 1", b"Quit"), "top": MONITORS["top"],
            "sampletop --budget 0.1": ("sampletop -C 1 --budget 0.1", b"Quit")}, 2 * ROUNDS)
    for place, title in enumerate(("Own CPU", "BPF time, on all CPUs", "Sampling")):
        show(title, "%", part(results, place))
    sums = {name: list(map(sum, rounds)) for name, rounds in results.items()}
    show("The whole cost to one busy CPU", "%", sums)
    judge(sums, "sampletop", "top")
    judge(sums, "sampletop --budget 0.1", "top", 1.5)


def header():
    """The load fills CPU 1, and the monitor runs on CPU 0."""
    def getppid():
        return ns_per_call(load("getppid 1 0.07"))

    def measure(subject):
        once, options = subject
        if options is None:
            return min(once() for _ in range(3)), 0
        with sampletop(f"-d 0.1 {options}")() as monitor:
            best = min(once() for _ in range(5))
            frames = [json.loads(line) for line in monitor.said.read_text().split("\n")[:-1]
                      if line.startswith('{"type":"frame"')]
        busiest = max(frames, key=lambda frame: frame["cpus"][1]["busy_ns"] / frame["seconds"])
        busy = busiest["cpus"][1]["busy_ns"] / 1e9 / busiest["seconds"]
        return best, busiest["cost"]["sampling_pct"] + busiest["cost"]["hooks_pct"] / busy

    for once, each in ((ns_per_switch, ("", "--waits", "--noise", "-g --stacks-of wait")),
                       (getppid, ("--span syscall:getppid", "--span syscall:getuid"))):
        results = interleaved(measure, {"alone": (once, None),
                                        **{options: (once, options) for options in each}},
                              3 * ROUNDS)
        alone = lower_quartile(part(results, 0)["alone"])
        for options in each:
            figures = {"header": part(results, 1)[options],
                       "lost": [100 * (1 - alone / ns) for ns in part(results, 0)[options]]}
            show(f"{once.__name__} beside sampletop {options}", "%", figures, lower_quartile)
            judge(figures, "header", "lost", 2, least=0.5, centre=lower_quartile)
