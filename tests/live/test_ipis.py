"""IPIs against /proc/interrupts, and the ring that streams them."""
import collections

import pytest

from frames import (check_entries, check_one_raise_for_each_call, check_sums, count, cpu_rows,
                    ipi_list, tasks)
from machines import absent

REASONS = ("resched", "call", "irq_work")


def has(result, feature):
    return result.header["features"][feature]["state"] == "on"


def ipis(frames, cpu, what, reason):
    return sum(row["ipi"]["by_reason"][reason][what] for row in cpu_rows(frames, cpu))


@pytest.mark.gate
def test_entries_lie_between_the_readings_of_proc_interrupts(machine):
    calls = 5000
    result = machine.run(f"""
        interrupts; start -F {machine.hz} -d 0.5 --view drops --count sys_enter_membarrier
        interrupts; load membarrier 0,1 120 {calls}; load wakeups 0,1 0.3
        interrupts; more 2; stop; interrupts""")
    frames, truth = result.frames, result.truth
    check_sums(frames)
    check_entries(result, exact=machine.emulated)
    for reason in REASONS:
        for cpu in (0, 1):
            assert abs(ipis(frames, cpu, "entry", reason) - ipis(frames, cpu, "exit", reason)) <= 1

    assert truth["calls"] == calls  # and one more to register
    assert count(frame["spans"][0] for frame in frames) == calls + 1
    sent = check_one_raise_for_each_call(frames, truth)
    assert count(ipi_list(frames, "flows", **{"from": 0, "to": 1, "reason": "call"})) >= sent
    # By name, since a task that begins and ends within one frame has no tid in its row.
    assert count(tasks(frames, comm="membarrier"), "ipi_raised") >= sent
    assert ipis(frames, 0, "raise", "call") >= sent == count(ipi_list(
        frames, "senders", tid=truth["pid"], context="task", to=1, reason="call", **{"from": 0}))
    assert count(tasks(frames, comm="target"), "ipi_received") > 0.9 * sent

    # All raises end as an entry or merge into one, but for those in flight at either end.
    rows = [cpu["ipi"] for frame in frames for cpu in frame["cpus"]]
    unseen = count([frame["loss"] for frame in frames], "recursion")
    assert abs(count(rows, "raise") - count(rows, "entry") - count(rows, "merged")) <= (
        unseen + 2 * len(frames) + 4)
    assert count(rows, "raise") == count(ipi_list(frames, "flows")) == (
        count(ipi_list(frames, "senders")) + sum(f["ipi"]["senders_rest"] for f in frames))

    timed = [frame["ipi"]["handler_ns"]["call"] for frame in frames]
    assert abs(count(timed) - sum(row["by_reason"]["call"]["exit"] for row in rows)) <= 2
    assert all(0 < h["p50"] <= h["p99"] <= h["max"] for h in timed if h["count"])
    assert all(sum(bucket[2] for bucket in h["buckets"]) == h["count"] for h in timed)
    assert all(s["tid"] is None for s in ipi_list(frames, "senders", context="irq"))


def test_more_senders_than_a_cpu_has_cache_slots_for_each_have_one_row_and_all_their_raises(host):
    result = host.run("""
        start -d 1000; for i in $(seq 20); do load membarrier 0,1 60 200; done; stop""")
    senders, truths = ipi_list(result.frames, "senders", context="task"), result.having("calls")
    keys = [tuple(value for name, value in row.items() if name != "count") for row in senders]
    assert len(keys) == len(set(keys)) and len(truths) == 20
    calls = ipi_list(result.frames, "senders", to=1, reason="call")
    strangers = count(row for row in calls if row["tid"] not in [truth["pid"] for truth in truths])
    for truth in truths:  # with the allowances of check_one_raise_for_each_call()
        sent = count(row for row in calls if row["tid"] == truth["pid"])
        assert truth["calls"] - truth["target_switches"] - strangers <= sent <= truth["calls"] + 50


def test_storms_are_told_apart_by_function(machine):
    result = machine.run("start -S none; for kind in membarrier tlb wakeups; do "
                         "load $kind 0,1 0.5; done; stop")
    senders = ipi_list(result.frames, "senders", context="task")
    if not has(result, "ipi_function"):
        assert {s["function"] for s in senders if s["reason"] == "call"} == {None}
        return

    def commonest(comm):
        counts = collections.Counter()
        for sender in senders:
            counts[sender["function"] or sender["reason"]] += sender["count"] * (
                sender["comm"] == comm)
        return counts.most_common(1)[0][0]

    assert commonest("membarrier") == "ipi_mb"
    assert machine.arch != "amd64" or commonest("tlb") == "flush_tlb_func"
    # A kernel may wake a CPU by queueing the task there, or by asking it to reschedule.
    assert commonest("wakeups") in ("sched_ttwu_pending", "resched")
    assert all("+0x" in sender["callsite"] for sender in senders if sender["function"] == "ipi_mb")


def streaming(machine, script):
    result = machine.run(script)
    check_sums(result.frames)
    return result


def test_a_small_ring_drops_and_every_event_is_accounted_for(machine):
    result = streaming(machine, f"start -F {machine.hz} -d 0.3 --stream --ring-size 4k; "
                                "load membarrier 0,1 0.7; kill -STOP $monitor; "
                                "load membarrier 0,1 0.7; kill -CONT $monitor; stop")
    rings = [frame["rings"][0] for frame in result.frames]
    cpus = [cpu for frame in result.frames for cpu in frame["cpus"]]
    assert count(rings, "dropped") == count(result.of_type("gap"), "events") > 0
    assert count(rings, "delivered") == len(result.of_type("event"))
    assert count(rings, "produced") == count(rings, "delivered") + count(rings, "dropped")
    if len(result.header["cpus"]) == 2:  # where no raise has two targets
        assert count(rings, "produced") == sum(
            sum(c["samples"].values()) + c["ipi"]["raise"] + c["ipi"]["entry"] + c["ipi"]["exit"]
            for c in cpus)
    # Draining wakes nobody: a wake-up of the ring would be an irq_work for each batch.
    assert not ipi_list(result.frames, "senders", function="bpf_ringbuf_notify")
    assert sum(c["ipi"]["by_reason"]["irq_work"]["entry"] for c in cpus) < len(rings) * 10


@pytest.mark.only("6.1-rt-amd64", "6.1-arm64")
def test_the_stream_works_where_a_lock_would_sleep(guest):
    result = guest.run("start -F 99 --stream; load membarrier 0,1 60 100; stop")
    check_sums(result.frames)
    assert {event["kind"] for event in result.of_type("event")} >= {"raise", "entry", "exit"}


@pytest.mark.only
@pytest.mark.alone
def test_a_reader_that_stalls_backs_events_up_into_the_ring(guest):
    """The queue and this ring hold 78,643 events together, and each call IPI makes three.

    The frames are long, since those beyond the 64th in the queue would be skipped.
    In a guest, as it may hang a kernel: see docs/kernels.md.
    """
    result = streaming(guest, """
        calls() { awk '/Function call/ { print $2 + $3 }' /proc/interrupts; }
        mkfifo pipe go
        { read -r header; printf '%s\\n' "$header"; cat go; cat; } <pipe >out.jsonl & reader=$!
        sampletop -J -F 99 -d 2 --stream --ring-size 1M >pipe & monitor=$!
        ready out.jsonl; goal=$(($(calls) + 30000))
        load membarrier 0,1 600 >/dev/null & storm=$!
        until [ $(calls) -gt $goal ]; do sleep 0.5; done; kill $storm; sleep 4; : >go
        until [ $(wc -l <out.jsonl) -gt 78643 ]; do sleep 0.5; done
        halt; wait $reader; cat out.jsonl""")
    rings = [frame["rings"][0] for frame in result.frames]
    assert any(ring["pending"] for ring in rings)
    assert count(rings, "dropped") == count(result.of_type("gap"), "events") > 0
    assert count(rings, "delivered") == len(result.of_type("event"))


@pytest.mark.parametrize("options, kinds", [
    pytest.param("--from 0", {"raise"}, marks=pytest.mark.only),
    ("--from ' 0 ' --to 1 --reason CAL", {"raise", "entry", "exit"})])
def test_filters_narrow_events_and_lists_but_not_the_cpu_totals(machine, options, kinds):
    result = streaming(machine, f"start -S none --view events {options}; "
                                "load membarrier 0,1 5 300; load membarrier 1,0 5 300; stop")
    events, frames = result.of_type("event"), result.frames
    assert {event["kind"] for event in events} == kinds
    assert {event["cpu"] for event in events if event["kind"] == "raise"} == {0}
    assert {row["from"] for name in ("flows", "senders") for row in ipi_list(frames, name)} == {0}
    assert count([f["rings"][0] for f in frames], "produced") == len(events)
    assert ipis(frames, 1, "raise", "call") > 0 and ipis(frames, 0, "entry", "call") > 0
    if "entry" in kinds:
        assert {event["reason"] for event in events} == {"call"}
        assert {event["cpu"] for event in events if event["kind"] != "raise"} == {1}
        raised = [event["ns"] for event in events if event["kind"] == "raise"]
        causes = [event["ns"] - event["since_raise_ns"] for event in events
                  if "since_raise_ns" in event]
        assert causes and all(any(0 <= ns - cause < 5e7 for ns in raised) for cause in causes)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["tick", "clock", "jitter"])
def test_at_rest_it_calls_no_other_cpu_but_to_redraw(host, source):
    result = host.run(f"sampletop -J -S {source} -n 6 -d 0.5 >file; cat file")
    with open("/sys/kernel/btf/vmlinux", "rb") as types:
        if b"btf_trace_csd_queue_cpu\0" not in types.read():
            absent("its kernel has no tracepoint csd_queue_cpu")
    assert has(result, "ipi_function")
    frames = result.frames[1:-1]
    calls = [s for s in ipi_list(frames, "senders", context="own", reason="call") if s["tid"]]
    redraws = len(frames[0]["cpus"]) * (sum(f["seconds"] for f in frames) / 0.25 + 1)
    # A wake-up is the first look-up of a name, or the scheduler moving work; neither is at rest.
    asked = [s for s in calls if s["function"] != "sched_ttwu_pending"]
    if source == "jitter":
        assert 0 < count(asked) <= redraws and {s["function"] for s in asked} == {"remote_function"}
    else:
        assert not asked
    assert not ipi_list(result.frames, "senders", context="task", comm="sampletop")


def test_waking_its_reader_is_its_own_ipi(host):
    result = host.run("taskset -c 0 sampletop -J -S none -n 10 -d 0.1 | taskset -c 1 cat")
    own = ipi_list(result.frames, "senders", context="own", to=1, comm="sampletop")
    avoided = sum(row["ipi"]["avoided"] for row in cpu_rows(result.frames, 1))
    assert count(own) + avoided >= 5


@pytest.mark.slow
def test_a_timer_that_wakes_it_on_another_cpu_sends_its_own_ipi(host):
    """It is moved while it sleeps, and its timer stays behind. Busy CPUs are told by an IPI."""
    result = host.run("""
        load spin 0 60 >/dev/null & first=$!; load spin 1 60 >/dev/null & second=$!
        start -S none -d 0.3
        for mask in 1 2 1 2 1 2 1 2 1 2; do taskset -ap $mask $monitor >/dev/null; more 1; done
        stop; kill $first $second""")
    own = [row for row in ipi_list(result.frames, "senders", context="own") if not row["tid"]]
    assert 0 < count(own) <= 3 * len(result.frames)  # a frame, a scan and a look for hotplug


def test_the_grid_of_a_large_machine_is_complete(host):
    result = host.run("export SAMPLETOP_GRID_GROUPS=1; start; load membarrier 0,1 0.5; stop")
    for frame in result.frames:
        raised = sum(cpu["ipi"]["raise"] for cpu in frame["cpus"])
        assert frame["ipi"]["grid"]["counts"] == [[raised]]
        assert count(frame["ipi"]["flows"]) + frame["ipi"]["flows_rest"] == raised > 0


def test_a_missing_hook_costs_one_feature(host):
    result = host.run("SAMPLETOP_HIDE_HOOKS=ipi_send_cpu,ipi_raise,native_smp_send_reschedule,"
                      "hrtimer_expire_exit sampletop -J -n 1 -d 0.3")
    assert not has(result, "ipi_raise") and not has(result, "tick")
    frame = result.frames[0]
    assert frame["ipi"]["flows"] is None
    for cpu in frame["cpus"]:
        assert cpu["ipi"]["raise"] is None and cpu["tick"] is None
        assert cpu["ipi"]["entry"] is not None and cpu["pct"]
