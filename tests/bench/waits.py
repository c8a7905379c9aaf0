"""What --waits adds to each context switch, and to the monitor's own time."""
import statistics

from footprint import watch
from neighbours import ns_per_switch
from overhead import ALONE, bpftrace, sampletop
from rig import ROUNDS, interleaved, judge, part, running, show

LOOPS = 50000  # of two switches each
# The same sums: running time, blocked time by call and waker, runnable time by who had the CPU,
# and a histogram of the delay after a wake-up. It knows nothing of quotas, nor of waits that go on.
CALL = "*(uint64 *)((uint64)curtask->stack + 16384 - 48)"  # orig_ax, where x86-64 keeps it
SCRIPT = f"""
tracepoint:sched:sched_waking {{ @waker[args->pid] = tid; }}
tracepoint:sched:sched_wakeup /@call[args->pid]/ {{
    $t = args->pid; $now = nsecs;
    @blocked[$t, @call[$t], @waker[$t]] = sum($now - @since[$t]);
    @since[$t] = $now; @woken[$t] = 1; delete(@call[$t]); }}
tracepoint:sched:sched_switch {{
    $p = args->prev_pid; $n = args->next_pid; $now = nsecs;
    if ($p) {{
        @running[$p] = sum($now - @since[$p]); @since[$p] = $now;
        if (args->prev_state & 255) {{ @call[$p] = {CALL} + 2; }} }}
    if ($n) {{
        $delay = $now - @since[$n];
        @runnable[$n, $p] = sum($delay); @since[$n] = $now;
        if (@woken[$n]) {{ @delays = hist($delay); delete(@woken[$n]); }} }} }}
"""


def switch_beside(tool):
    with tool():
        return statistics.median(ns_per_switch(LOOPS) for _ in range(3))


def wait_cost():
    results = interleaved(switch_beside, {
        "alone": ALONE, "sampletop": sampletop(""), "sampletop --waits": sampletop("--waits"),
        "bpftrace": bpftrace(SCRIPT)}, 3 * ROUNDS)
    show("perf bench sched pipe", "ns a switch", results)

    def beyond(name, base):
        return [a - b for a, b in zip(results[name], results[base])]

    added = {"--waits": beyond("sampletop --waits", "sampletop"),
             "all of sampletop --waits": beyond("sampletop --waits", "alone"),
             "bpftrace": beyond("bpftrace", "alone")}
    show("Time added to each switch", "ns", added)
    judge(added, "--waits", "bpftrace", 1 / 2)


def wait_sleepers():
    def measure(threads):
        with running(f"load sleepers - 3600 {threads}", "threads"):
            return watch(("sampletop --view waits", b"Quit"))

    results = interleaved(measure, {"1 sleeper": 1, "10,000 sleepers": 10000})
    show("Own CPU in the Waits view", "ms/s", part(results, "cpu"))
    judge(part(results, "cpu"), "10,000 sleepers", "1 sleeper", 1.5)
    show("The kernel's memory for BPF maps", "MiB", part(results, "maps"))
