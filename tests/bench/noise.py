"""What --noise adds to each interrupt, and how many of a spinner's holes it can name; on x86."""
import bisect
import json
import os
import subprocess

from overhead import ALONE, bpftrace, sampletop
from rig import ROUNDS, interleaved, judge, load, part, running, show

# The same sums for the same handlers: time, worst case and histogram, by CPU and by function. It
# knows nothing of victims, of moments, or of what nests in what.
VECTORS = ["local_timer", "reschedule", "call_function", "call_function_single", "irq_work"]
ENTRIES = ["irq:irq_handler_entry", "sched:sched_switch", "exceptions:page_fault_user",
           *(f"irq_vectors:{name}_entry" for name in VECTORS)]


def timed(name, entry, leave, key):
    return (f"tracepoint:{entry} {{ @{name}_key[cpu] = (uint64){key}; @{name}_at[cpu] = nsecs; }} "
            f"tracepoint:{leave} /@{name}_at[cpu]/ {{ $ns = nsecs - @{name}_at[cpu]; "
            f"$key = @{name}_key[cpu]; @{name}_sum[cpu, $key] = sum($ns); "
            f"@{name}_max[cpu, $key] = max($ns); @{name}_hist[cpu, $key] = hist($ns); }} ")


SCRIPT = "".join([
    *(timed("hard", f"irq_vectors:{name}_entry", f"irq_vectors:{name}_exit", "args->vector")
      for name in VECTORS if name != "irq_work"),  # perf refuses its exit
    timed("hard", "irq:irq_handler_entry", "irq:irq_handler_exit", "args->irq"),
    timed("inner", "csd:csd_function_entry", "csd:csd_function_exit", "args->func"),
    timed("inner", "timer:hrtimer_expire_entry", "timer:hrtimer_expire_exit", "args->function"),
    timed("soft", "irq:softirq_entry", "irq:softirq_exit", "args->vec")])


def noise_cost():
    """The IPIs are few enough for any machine. What they take is what the spinner loses by them."""
    def ns_per_interrupt(tool):
        with tool():
            return sorted(load("disturbed 1,0 0.3 tlb")["median_hole_ns"] for _ in range(3))[1]

    results = interleaved(ns_per_interrupt, {
        "alone": ALONE, "sampletop": sampletop("-S none"),
        "sampletop --noise": sampletop("-S none --noise"), "bpftrace": bpftrace(SCRIPT)},
        3 * ROUNDS)
    show("A spinner's hole for one TLB shootdown", "ns", results)

    def beyond(name, base):
        return [a - b for a, b in zip(results[name], results[base])]

    added = {"--noise": beyond("sampletop --noise", "sampletop"),
             "all of sampletop --noise": beyond("sampletop --noise", "alone"),
             "bpftrace": beyond("bpftrace", "alone")}
    show("Time added to each interrupt", "ns", added)
    judge(added, "--noise", "bpftrace", 1)


def entries_by_perf():
    """When perf saw the kernel entered on the spinner's CPU."""
    said = subprocess.check_output("perf script -i holes.data -F time --ns", shell=True, text=True)
    os.unlink("holes.data")
    return sorted(int(time.rstrip(":").replace(".", "")) for time in said.split())


def holes_named(what):
    """A hole is named if one of the spinner's moments begins in it."""
    everything = {**os.environ, "SAMPLETOP_DISTURBANCES": "8192"}
    with running("taskset -c 0 sampletop -J --noise -d 0.5", '"header"', env=everything) as monitor:
        said, truth = map(json.loads, subprocess.check_output(
            f"taskset -c 0 perf record -q -k mono -C 1 -o holes.data -e {','.join(ENTRIES)} "
            f"load disturbed 1,0 3 {what} list; sleep 1", shell=True).splitlines())
        header, *frames = map(json.loads, monitor.said.read_text().split("\n")[:-1])
    origin = round(header["start_monotonic"] * 1e9)
    moments = sorted((origin + moment["start_ns"], origin + moment["start_ns"] + moment["ns"])
                     for frame in frames for moment in frame["noise_worst"]
                     if moment["victim"]["tid"] == truth["pid"])

    def is_named(start, ns):
        """Or goes on into it, as moments that nearly touch are one."""
        last = bisect.bisect(moments, (start + ns,)) - 1
        return last >= 0 and moments[last][1] >= start

    def share(holes):
        return 100 * sum(is_named(start, ns) for start, ns, _ in holes) / len(holes)

    entries = entries_by_perf()
    in_guest = [(start, ns, stolen) for start, ns, stolen in said["holes"]
                if bisect.bisect(entries, start) < bisect.bisect(entries, start + ns)]
    return {"in the kernel": share(in_guest), "holes": len(said["holes"]),
            "all": share(said["holes"]),
            "not stolen": share([hole for hole in said["holes"] if hole[2] < hole[1] / 2])}


def noise_holes():
    results = interleaved(holes_named, {what: what for what in ("nothing", "rival", "tlb", "work")})
    show("A spinner's holes over 20 us in 3 s, by what is injected", "holes",
         part(results, "holes"))
    show("Those that hold a named cause", "%", part(results, "all"))
    show("The same, of those that are not mostly steal", "%", part(results, "not stolen"))
    show("Of those in which perf saw this kernel entered at all; the goal is 95", "%",
         part(results, "in the kernel"))
