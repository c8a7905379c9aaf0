"""Every tracepoint as a count, and touchy functions of the kernel and the C library as spans.

Each must give frames or a refusal, and the guest must live. SAMPLETOP_SWEEP=SEED,COUNT draws other
functions.
"""
import json
import os
import random
import re
import sys
import threading

import pytest

from machines import Guest

pytestmark = pytest.mark.sweep

SEED, FUNCTIONS = map(int, os.environ.get("SAMPLETOP_SWEEP", "1,300").split(","))
AT_ONCE = 16
HUNG_AFTER = 300  # seconds without a line; it only ends a test that has failed
# How the names of each family begin, after any underscores.
FAMILIES = {
    "locks": r"raw_|queued_|pv_|(rt_|ww_)?mutex_|rwsem_|osq_|(down|up)_(read|write)|preempt_",
    "RCU": r"s?rcu_|call_rcu|(arch_)?irq_work|(raise|do|handle)_softirq|irq_(enter|exit)|local_bh",
    "maps": r"htab_|(percpu_)?array_map_|pcpu_freelist|bpf_(ringbuf|map|mem|ktime|get_current)",
    "memory": r"k[mv]alloc|kfree|kmem_cache_|slab_|(alloc|free)_pages|handle_mm|flush_tlb|folio_",
    "timers": r"hrtimer_|(add|mod|del|run)_timer|timer_|tick_|ktime_|clockevents_|timekeeping_",
    "scheduler": r"sched|(en|de)queue_|pick_|wake_up|try_to_wake|ttwu|update_(curr|rq|load)",
}
# These are in every draw: a span's own tables once deadlocked on the first two, and the others lie
# on the kernel's way into and out of a program.
ALWAYS = ["_raw_spin_unlock", "_raw_spin_lock", "_raw_spin_lock_irqsave",
          "_raw_spin_unlock_irqrestore", "htab_map_update_elem", "__htab_map_lookup_elem",
          "__rcu_read_lock", "__rcu_read_unlock", "rcu_read_unlock_special",
          "rcu_preempt_deferred_qs_irqrestore", "raise_softirq_irqoff", "irq_work_queue_on",
          "migrate_enable", "preempt_count_add", "sched_clock", "ktime_get_mono_fast_ns"]

# A little of everything. Each unmount is an expedited grace period of RCU.
LOAD = """
    mkdir -p mount
    while :; do
        load wakeups 0,1 0.02; load forks 1 1 2; load membarrier 1,0 0.02 10; load tlb 0,1 0.01
        mount -t tmpfs none mount; echo x >mount/file; umount mount; sleep 0.5
    done >/dev/null 2>&1 </dev/null &
"""


@pytest.fixture(params=["6.1-amd64", "6.12-amd64", "newest-amd64"])
def swept(request):
    with Guest(request.param, "--timeout", "7200") as guest:
        yield guest
        guest.lab.stdin.close()
        guest.lab.stdout.read()  # without a reader, its last frame could not be written


def listed(guest, file):
    return guest.run(f"unshare -m sh -c 'mount -t tracefs none /tmp; cat /tmp/{file}'").out


class Session:
    """One sampletop --serve, on the guest's own streams."""

    def __init__(self, guest, load=LOAD, afterwards=":", options=""):
        self.lab = guest.lab
        # Each request ends a frame, which few rows make quick. A full table is locked the more.
        self.send(f"{load}\nsampletop --serve -F 99 -d 0.1 --stream --kind sample "
                  f"--max-tasks 4 {options} || exit; {afterwards}; exit")
        self.next(b"header")

    def send(self, line):
        self.lab.stdin.write(f"{line}\n".encode())
        self.lab.stdin.flush()

    def next(self, kind):
        limit = threading.Timer(HUNG_AFTER, self.lab.terminate)
        limit.start()
        try:
            while not (line := self.lab.stdout.readline()).startswith(b'{"type":"%b"' % kind):
                assert line, "the guest has died or hung"
        finally:
            limit.cancel()
        return json.loads(line)

    def ask(self, op, spans):
        """The replies, by span."""
        for number, span in enumerate(spans):
            self.send(json.dumps({"id": number, "op": op, "args": {"span": span}}))
        return {span: self.next(b"reply") for span in spans}

    def sweep(self, spans):
        """Returns the refusals by span, and how many hits the others had."""
        refusals, hits = {}, 0
        for first in range(0, len(spans), AT_ONCE):
            batch = spans[first:first + AT_ONCE]
            print(*batch, file=sys.stderr)  # which a failure shows
            replies = self.ask("span_add", batch)
            refusals |= {span: reply["why"] for span, reply in replies.items() if not reply["ok"]}
            names = [span.removeprefix("count:") for span in batch if span not in refusals]
            self.next(b"frame")  # one that a slow link has held back can follow the replies
            for _ in range(2):
                frame = self.next(b"frame")
                assert [span["name"] for span in frame["spans"]] == names
                hits += sum(span["count"] or 0 for span in frame["spans"])
            assert all(reply["ok"] for reply in self.ask("span_delete", names).values())
        return refusals, hits


def draw(functions):
    chance = random.Random(SEED)
    chosen = [name for name in ALWAYS if name in functions]
    pools = [chance.sample(pool, len(pool)) for start in FAMILIES.values()
             if (pool := [name for name in sorted(functions) if re.match(f"_*({start})", name)])]
    while len(chosen) < FUNCTIONS + len(ALWAYS) and any(pools):
        chosen += sorted({pool.pop() for pool in pools if pool} - set(chosen))
    return chosen[:len(ALWAYS)] + sorted(chosen[len(ALWAYS):], key=lambda name: chance.random())


def test_every_tracepoint_as_a_count(swept):
    tracepoints = listed(swept, "available_events").split()
    session = Session(swept)
    refusals, hits = session.sweep([f"count:{name}" for name in tracepoints])
    print(f"{swept.name}: {len(tracepoints)} tracepoints, {hits} hits, refused: {refusals}")
    assert len(tracepoints) > 1000 and hits > 1000
    assert all(refusals.values()) and len(refusals) < len(tracepoints) / 100


def test_functions_of_locks_rcu_maps_memory_timers_and_the_scheduler_as_spans(swept):
    functions = {line.split()[0] for line in listed(swept, "available_filter_functions").split("\n")
                 if re.match(r"\w+( |$)", line)}
    chosen = draw(functions)
    session = Session(swept, options="--explain" * (swept.name != "6.12-amd64"))
    refusals, hits = session.sweep([f"func:{name}" for name in chosen])
    print(f"{swept.name}: {len(chosen)} functions, {hits} calls, refused: {refusals}")
    assert "func:_raw_spin_unlock" not in refusals and len(chosen) >= FUNCTIONS and hits > 1000
    assert all(refusals.values()) and len(refusals) < len(chosen) / 5


LIBRARY_LOAD = """
    while :; do
        load exits - 60 3 | sed 's/,"relay.*//'; load forks 1 1 2 >/dev/null || echo failed
        load mutex 0 0.02 >/dev/null || echo failed; sleep 0.5
    done >/tmp/results 2>&1 </dev/null &
"""
LIBRARY_FUNCTIONS = """malloc free calloc realloc fork waitpid usleep nanosleep clock_nanosleep
    clock_gettime printf vfprintf vprintf putchar fflush exit _exit strtol strtod prctl signal
    sigaction syscall sched_setaffinity mmap munmap mprotect madvise pthread_create pthread_join
    pthread_mutex_lock pthread_mutex_unlock pthread_once clone _setjmp __sigsetjmp longjmp
    getcontext makecontext swapcontext setcontext write read __libc_start_main __cxa_finalize
    _IO_file_xsputn _IO_do_write __errno_location""".split()


@pytest.mark.parametrize("kernel", ["6.1-amd64", "6.12-arm64", "newest-amd64"])
def test_functions_of_the_c_library_as_spans_change_no_programs_result(kernel):
    """Every process of the guest has the probes, sampletop too."""
    with Guest(kernel, "--timeout", "7200") as guest:
        session = Session(guest, LIBRARY_LOAD, "sort -u /tmp/results")
        refusals, hits = session.sweep([f"user:/lib/libc.so.6:{name}"
                                        for name in LIBRARY_FUNCTIONS])
        print(f"{kernel}: {len(LIBRARY_FUNCTIONS)} functions, {hits} calls, refused: {refusals}")
        guest.lab.stdin.close()
        results = [line for line in guest.lab.stdout if not line.startswith(b'{"type"')]
    assert len(results) == 1 and results[0].startswith(b'{"result"'), results
    assert hits > 100 and len(refusals) < len(LIBRARY_FUNCTIONS) / 5
