"""What the hooks and the sampling take from a workload, beside other tracers."""
import contextlib
import json
import os
import shutil
import statistics

from rig import (ROUNDS, beyond_alone, bpf_objects, bpf_seconds, bpf_timed, interleaved, judge,
                 load, lower_quartile, part, running, show)

X86 = os.uname().machine == "x86_64"
IPI_EVENTS = ["ipi:ipi_send_cpu", "ipi:ipi_send_cpumask"] + [
    f"irq_vectors:{vector}_{edge}" for edge in ("entry", "exit")
    for vector in ("reschedule", "call_function", "call_function_single", "irq_work")
] if X86 else ["ipi:ipi_raise", "ipi:ipi_entry", "ipi:ipi_exit"]
ALONE = contextlib.nullcontext
PERF_EVENT = "7"  # the type of a program that takes samples


def sampletop(options):
    return lambda: running(f"taskset -c 0 sampletop -J {options}", '"header"')


def bpftrace(script):
    # A script is attached by the time that its interval first fires.
    return lambda: running(f"taskset -c 0 bpftrace -B none -e '{script} "
                           'interval:ms:300 /!@on/ { @on = 1; printf("on\\n"); }\'', "on\n")


def under(workload, figure, runs=1):
    """A hypervisor treats each run differently, so several short ones are steadier than one."""
    def measure(tool):
        with tool():
            return statistics.median(figure(load(workload)) for _ in range(runs))
    return measure


def ns_per_call(said):
    return 1e9 * said["seconds"] / said["calls"]


lost = under("holes 1 0.2", lambda said: said["lost_pct"], 5)


def spinner():
    results = beyond_alone(interleaved(lost, {
        "alone": ALONE, "sampletop": sampletop("-C 1 -F 9973 --force"),
        "empty program": lambda: running("load empty-sampler 0,1 60 9973", "hz")}, 3 * ROUNDS))
    show("A spinner's loss at 9,973 Hz", "%", results)
    judge(results, "sampletop", "empty program", 1.1)


def estimate():
    for hz in (997, 9973):
        def estimated(_):
            with sampletop(f"-C 1 -F {hz} --force -d 0.5")() as monitor:
                really = load("holes 1 1")["lost_pct"]
                frame = json.loads(monitor.said.read_text().split("\n")[1])
            return frame["cost"]["sampling_pct"], really - lost(ALONE)

        rounds = interleaved(estimated, {"": None})
        results = {"estimate": part(rounds, 0)[""], "spinner": part(rounds, 1)[""]}
        show(f"The header's cost at {hz} Hz, and what a spinner loses", "%", results)
        judge(results, "estimate", "spinner", 2, least=0.5)


def budget():
    results = beyond_alone(interleaved(lost, {
        "alone": ALONE, "spinner": sampletop("-C 1 -F 9973 --budget 2")}, 3 * ROUNDS))
    results["budget"] = [2] * len(results["spinner"])
    show("A spinner's loss with --budget 2", "%", results)
    judge(results, "spinner", "budget", 1)


def sample():
    def ns_per_sample(tool):
        with bpf_timed(), tool() as process, running("load spin 0 60"):
            load("clock-sync 1 1")
            busiest = max((p for p in bpf_objects(process.pid, "prog")
                           if p["prog_type"] == PERF_EVENT), key=lambda p: int(p["run_cnt"]))
            return int(busiest["run_time_ns"]) / int(busiest["run_cnt"])

    def empty():
        return running("load empty-sampler 0,1 60 997", "hz")

    results = interleaved(ns_per_sample, {
        "sampletop": sampletop("-F 997"), "empty program": empty,
        "bpftrace": bpftrace(f'profile:hz:997 {{ @[tid, comm, reg("{"ip" if X86 else "pc"}") >> 63]'
                             ' = count(); }')})
    show("BPF time per sample, with the kernel's two readings of the clock", "ns", results)
    judge(results, "sampletop", "bpftrace", 1 / 2)


def storm():
    """Its speed is too unsteady to compare, so this goes by the programs' own run time. Each tool
    starts before a storm and ends after it."""
    def ns_per_ipi(tool):
        with bpf_timed(), tool() as process:
            def once():
                before = bpf_seconds(process.pid)
                calls = load("membarrier 0,1 0.1")["calls"]
                return 1e9 * (bpf_seconds(process.pid) - before) / calls
            return min(once() for _ in range(3))

    results = interleaved(ns_per_ipi, {
        "sampletop": sampletop(""),
        "bpftrace": bpftrace(", ".join(f"tracepoint:{event}" for event in IPI_EVENTS)
                             + " { @[probe, cpu] = count(); }")}, 4 * ROUNDS)
    show("BPF time per IPI, which leaves out the way to the programs", "ns", results,
         lower_quartile)
    judge(results, "sampletop", "bpftrace", 1, centre=lower_quartile)


def span():
    results = interleaved(under("getppid 1 0.1", ns_per_call, 5), {
        "alone": ALONE, "sampletop": sampletop("-S none --span syscall:getppid"),
        "bpftrace": bpftrace(
            "tracepoint:syscalls:sys_enter_getppid { @start[tid] = nsecs; } "
            "tracepoint:syscalls:sys_exit_getppid /@start[tid]/ "
            "{ @ns = hist(nsecs - @start[tid]); delete(@start[tid]); }")}, 2 * ROUNDS)
    show("getppid by itself", "ns", {"alone": results["alone"]})
    results = beyond_alone(results)
    show("Time that a span adds to it", "ns", results)
    judge(results, "sampletop", "bpftrace", 1 / 2)


def user_span():
    for function in ("framed", "unframed"):
        place = f"{shutil.which('load')}:{function}"
        results = beyond_alone(interleaved(under("framed 1 0.1", ns_per_call, 5), {
            "alone": ALONE, "sampletop": sampletop(f"-S none --force --span user:{place}"),
            "bpftrace": bpftrace(
                f"uprobe:{place} {{ @start[tid] = nsecs; }} uretprobe:{place} /@start[tid]/ "
                "{ @ns = hist(nsecs - @start[tid]); delete(@start[tid]); }")}, 2 * ROUNDS))
        show(f"Time that a span adds to {function}()", "ns", results)
        judge(results, "sampletop", "bpftrace", 1)


def stream():
    def ring(_):
        with running("sampletop -J --stream", '"header"') as monitor:
            load("membarrier 0,1 3")
            with open(monitor.said) as lines:
                rings = [json.loads(line)["rings"][0] for line in lines
                         if line.startswith('{"type":"frame"') and line.endswith("\n")]
        return max(r["produced"] for r in rings) / 1000, sum(r["dropped"] for r in rings)

    results = interleaved(ring, {"sampletop": None})
    show("--stream -J to a file under the storm", "thousands of events a second", part(results, 0))
    show("Dropped; the goal is none", "events", part(results, 1))
