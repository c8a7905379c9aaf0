"""How soon Why has its first finding, what it costs the load, and how soon its report opens."""
import os
import pathlib
import subprocess
import sys
import time

from overhead import ALONE
from rig import (ROUNDS, bpf_objects, bpf_timed, cpu_seconds, interleaved, judge, on_screen,
                 running, show)
from traffic import BUILD, build_seconds, ours, redis_benchmark, redis_request

FAULTS = {
    "lock": ("load convoy - 99 mutex", b"table_lock"),
    "contention": ("load crowd 1 99 4", b"for a CPU"),
    "memory": ("/usr/bin/python3 -c 'import time\nkept = []\n"
               "while True: kept.append(b\"x\" * 10 ** 6); time.sleep(0.1)'", b"steadily"),
}


def why_delay():
    def measure(fault):
        with running(fault[0]) as load, on_screen(f"sampletop -p {load.pid}") as screen:
            screen.read(10, b"Help")
            screen.read(1.5)
            began = time.monotonic()
            os.write(screen.master, b"0")
            screen.read(30, b"LOST(.|\n)*" + fault[1].replace(b" ", b".{1,20}"))
            return time.monotonic() - began

    os.environ["SAMPLETOP_READS_CHOSEN"] = "1"
    show("From the key to the first finding; the goal is 5", "s", interleaved(measure, FAULTS))


def tools():
    return {"alone": ALONE, "sampletop": ours(""), "--why": ours("--why")}


def share_of_machine(work):
    """What no noise of the machine hides: the time of sampletop and its programs, by the kernel."""
    def measure(tool):
        with tool() as process, bpf_timed():
            began, before = time.monotonic(), cpu_seconds(process.pid)
            programs = {}
            with subprocess.Popen(work, shell=True, stdout=subprocess.DEVNULL) as load:
                # Programs come and go, and each takes its count with it.
                while load.poll() is None:
                    programs.update((program["prog_id"], int(program["run_time_ns"]))
                                    for program in bpf_objects(process.pid, "prog"))
                    time.sleep(0.2)
            spent = sum(programs.values()) / 1e9 + cpu_seconds(process.pid) - before
            return 100 * spent / (time.monotonic() - began) / os.cpu_count()

    show("Our own CPU and that of our programs in it, by the kernel", "% of the machine",
         interleaved(measure, {"sampletop": ours(""), "--why": ours("--why")}, 3))


def why_redis():
    """A million requests, so that the first seconds, with all hooks on, have their due weight."""
    with redis_request(1000000) as measure:
        results = interleaved(measure, tools())
        show("redis-benchmark on loopback", "us a request", results)
        judge(results, "--why", "alone", 1.05)
        judge(results, "--why", "sampletop")
        share_of_machine(redis_benchmark(1000000))


def why_build():
    results = interleaved(build_seconds, tools(), 3 * ROUNDS)
    show("A build", "s", results)
    judge(results, "--why", "alone", 1.03)
    judge(results, "--why", "sampletop")
    share_of_machine("; ".join([BUILD] * 6))


def report_opening():
    """Of builds with four kinds of stacks. The boxes of a graph are bounded, also in an hour."""
    sys.path.append(str(pathlib.Path(__file__).resolve().parents[1]))
    from browser import Browser

    with running("sampletop -q --report page.html --stacks-of cpu,wait,disk,memory "
                 f"-p {os.getpid()} --children"):
        time.sleep(3)
        for _ in range(10):
            build_seconds(ALONE)
    page = pathlib.Path("page.html").resolve()

    def measure(browser):
        browser.open(page)
        return browser.value("performance.getEntriesByType('navigation')[0].loadEventEnd") / 1000

    with Browser(page.parent) as browser:
        results = interleaved(measure, {f"{page.stat().st_size / 1e6:.2f} MB": browser})
    show("Until the report is drawn; the goal is 1", "s", results)
