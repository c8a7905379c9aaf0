"""What --io and --stacks-of memory add to the programs that they watch."""
import contextlib
import os
import re
import subprocess
import time

from overhead import ALONE, bpftrace, ns_per_call, sampletop
from rig import (ROUNDS, beyond_alone, bpf_seconds, bpf_timed, cpu_seconds, interleaved, judge,
                 load, lower_quartile, running, show)
from stacks import TOP, shell

# The same sums, but for the file: a task's bytes and time, and a disk's bytes and three histograms.
DISK_SCRIPT = """
tracepoint:block:block_bio_queue {
    @who[args->dev, args->sector] = (pid, comm, nsecs); }
tracepoint:block:block_rq_issue { @issued[args->dev, args->sector] = nsecs; }
tracepoint:block:block_rq_complete /@issued[args->dev, args->sector]/ {
    $who = @who[args->dev, args->sector]; $issued = @issued[args->dev, args->sector]; $now = nsecs;
    @bytes[$who.0, $who.1, args->dev] = sum(args->nr_sector);
    @ns[$who.0, $who.1, args->dev] = stats($now - $who.2); @disk[args->dev] = sum(args->nr_sector);
    @all[args->dev] = hist($now - $who.2); @queue[args->dev] = hist($issued - $who.2);
    @device[args->dev] = hist($now - $issued);
    delete(@who[args->dev, args->sector]); delete(@issued[args->dev, args->sector]); }
"""
SEND_SCRIPT = """
tracepoint:sock:sock_send_length /args->ret > 0/ {
    @task[tid] = sum(args->ret); @socket[pid, comm, args->sk] = sum(args->ret); }
"""


def ours(options):
    """No other task's paths and addresses are read."""
    os.environ["SAMPLETOP_READS_CHOSEN"] = "1"
    return sampletop(f"{options} -p {os.getpid()} --children")


@contextlib.contextmanager
def disk_in_memory():
    """The fastest disk that takes requests on any machine. It has the file m/data."""
    shell("mkdir -p memory m && mount -t tmpfs none memory && truncate -s 64M memory/image && "
          "mke2fs -qt ext4 memory/image && mount -o loop memory/image m")
    try:
        load("file - 0 1 write-sync m/data")
        yield
    finally:
        shell("umount m && umount memory")


def added_to_call(title, workload, script):
    """By the load's own clock, and as that is noisy, by the kernel's count of BPF's time."""
    def by_clock(tool):
        with tool():
            return min(ns_per_call(load(workload)) for _ in range(5))

    def by_kernel(tool):
        with tool() as process, bpf_timed():
            before, said = bpf_seconds(process.pid), load(workload)
            return 1e9 * (bpf_seconds(process.pid) - before) / said["calls"]

    def beside_monitor(tool):
        @contextlib.contextmanager
        def both():
            with ours("")(), tool():
                yield
        return both

    results = interleaved(by_clock, {"alone": ours(""), "--io": ours("--io"),
                                     "bpftrace": beside_monitor(bpftrace(script))}, 3 * ROUNDS)
    show(f"{title}, beside sampletop", "ns", results, lower_quartile)
    judge(beyond_alone(results), "--io", "bpftrace", 1 / 2)
    results = interleaved(by_kernel, {"alone": ours(""), "--io": ours("--io"),
                                      "bpftrace": bpftrace(script)})
    added = {**results, **beyond_alone({name: results[name] for name in ("alone", "--io")})}
    show("The BPF programs' own time in it", "ns",
         {name: added[name] for name in ("--io", "bpftrace")})
    judge(added, "--io", "bpftrace")


def disk_cost():
    with disk_in_memory():
        added_to_call("A direct read of 4 kB", "small-reads 1 0.1 m/data", DISK_SCRIPT)


def send_cost():
    added_to_call("A send of 64 bytes by UDP", "small-sends 1 0.1", SEND_SCRIPT)


REDIS_PORT = 16379


def redis_benchmark(requests):
    return f"taskset -c 0 redis-benchmark -h 127.0.0.1 -p {REDIS_PORT} -t get -n {requests} --csv"


@contextlib.contextmanager
def redis_request(requests):
    """Gives a function that times one of so many requests under a tool, in microseconds."""
    def us_per_request(tool):
        with tool():
            said = subprocess.check_output(redis_benchmark(requests), shell=True, text=True)
        return 1e6 / float(re.search(r'"GET","([\d.]+)"', said)[1])

    with running(f"taskset -c 1 redis-server --bind 127.0.0.1 --port {REDIS_PORT} --save ''",
                 "Ready"):
        yield us_per_request


def io_redis():
    with redis_request(100000) as measure:
        results = interleaved(measure, {"alone": ALONE, "sampletop": ours(""),
                                        "sampletop --io": ours("--io")}, 4 * ROUNDS)
    show("redis-benchmark on loopback", "us a request", results)
    judge(results, "sampletop --io", "sampletop", 1.03)
    judge(results, "sampletop --io", "alone")


# Some files of this project, compiled side by side.
BUILD = (f"ls {TOP}/src/base/*.c {TOP}/src/model/*.c | xargs -P {os.cpu_count()} -n 1 "
         f"gcc -O2 -D_GNU_SOURCE -I{TOP}/src -c -o /dev/null")


def build_seconds(tool):
    with tool():
        shell(BUILD)  # during which the compiler's unwind tables are made, once
        began = time.monotonic()
        shell(BUILD)
        return time.monotonic() - began


def memory_stack_cost():
    def cost_pct(tool):
        with tool() as process:
            shell(BUILD)
            with bpf_timed():
                began = time.monotonic()
                before = bpf_seconds(process.pid) + cpu_seconds(process.pid)
                shell(BUILD)
                spent = bpf_seconds(process.pid) + cpu_seconds(process.pid) - before
                return 100 * spent / (time.monotonic() - began) / os.cpu_count()

    show("Our own CPU and that of our programs in it, by the kernel", "% of the machine",
         interleaved(cost_pct, {"sampletop": ours(""),
                                "--stacks-of memory": ours("--stacks-of memory"),
                                "--memory": ours("--memory")}))
    results = interleaved(build_seconds, {"alone": ALONE, "sampletop": ours(""),
                                          "--stacks-of memory": ours("--stacks-of memory"),
                                          "--memory": ours("--memory")}, 3 * ROUNDS)
    show("A build", "s", results)
    judge(results, "--stacks-of memory", "sampletop", 1.03)
    judge(results, "--stacks-of memory", "alone")
    judge(results, "--memory", "sampletop")
