"""What --explain adds to a span, and what naming the holders of locks adds to --waits."""
import json
import os
import pathlib
import re
import shutil
import subprocess
import time

from overhead import ALONE, bpftrace, ns_per_call, sampletop
from rig import (ROUNDS, beyond_alone, bpf_seconds, bpf_timed, interleaved, judge, running,
                 show)
from stacks import build_earlier


def explain_cost():
    """Each is the monitor's own COMMAND, so that no other task is explained."""
    shutil.copy(shutil.which("load"), "app")

    def measure(command):
        said = subprocess.run(command.split(), check=True, capture_output=True, text=True).stdout
        return ns_per_call(json.loads(said))

    for span, workload in ("syscall:getppid", "getppid"), ("user:app:unframed", "framed"):
        def under(options):
            return f"sampletop --force {options} -- ./app {workload} 1 0.3"

        results = interleaved(measure, {"alone": under(""), "span": under(f"--span {span}"),
                                        "explained": under(f"--span {span} --explain")}, 3 * ROUNDS)
        added = {"--explain": [a - b for a, b in zip(results["explained"], results["span"])],
                 "the span": beyond_alone(results)["span"]}
        show(f"Time added to a call of {span}", "ns", added)
        judge(added, "--explain", "the span", 1 / 2)


def explain_redis():
    """The server has a CPU to itself, and is a copy, so that no other meets the probes."""
    port, place = 16379, f"{os.getcwd()}/redis-server:call"
    shutil.copy(shutil.which("redis-server"), "redis-server")

    def us_per_request(tool):
        with tool():
            said = subprocess.check_output(
                f"taskset -c 0 redis-benchmark -h 127.0.0.1 -p {port} -t get -n 200000 -P 16 "
                "--csv".split(), text=True)
        return 1e6 / float(re.search(r'"GET","([\d.]+)"', said)[1])

    with running(f"taskset -c 1 ./redis-server --bind 127.0.0.1 --port {port} --save ''",
                 "Ready") as server:
        options = f"-p {server.pid} --force --span user:{place}"
        results = interleaved(us_per_request, {
            "alone": ALONE, "the span alone": sampletop(options),
            "sampletop": sampletop(f"{options} --explain"),
            "bpftrace": bpftrace(
                f"uprobe:{place} {{ @start[tid] = nsecs; }} uretprobe:{place} /@start[tid]/ "
                "{ @ns = hist(nsecs - @start[tid]); delete(@start[tid]); }")}, 2 * ROUNDS)
    show("redis-benchmark on loopback", "us a request", results)
    judge(beyond_alone(results), "sampletop", "bpftrace", 1)


def switches():
    return int(re.search(r"^ctxt (\d+)", pathlib.Path("/proc/stat").read_text(), re.M)[1])


def holder_cost():
    """The earlier release has --waits, and names no holders."""
    build_earlier()

    def measure(command):
        with running(f"{command} -J -p {threads.pid}", '"header"') as monitor, bpf_timed():
            before = bpf_seconds(monitor.pid), switches()
            time.sleep(1)
            return 1e9 * (bpf_seconds(monitor.pid) - before[0]) / (switches() - before[1])

    with running("load turns - 3600 2000") as threads:
        results = interleaved(measure, {
            "alone": "sampletop", "sampletop": "sampletop --waits",
            "earlier": "earlier/sampletop --waits"}, 2 * ROUNDS)
    added = beyond_alone(results)
    show("BPF time that --waits adds to a switch, under a contended mutex", "ns", added)
    judge(added, "sampletop", "earlier", 1.25)

    def ns_per_turn(command):
        said = subprocess.run(f"{command} -- load turns - 1 2000".split(), check=True,
                              capture_output=True, text=True).stdout
        return ns_per_call(json.loads(said))

    results = interleaved(ns_per_turn, {"sampletop": "sampletop --waits",
                                        "earlier": "earlier/sampletop --waits"}, 2 * ROUNDS)
    show("Time of a turn at the mutex", "ns", results)
    judge(results, "sampletop", "earlier", 1.25)
