"""Many CPUs, absent ones and isolated ones. Each of these boots a guest of its own."""
import collections
import re

import pytest

from frames import (check_sums, count, cpu_of, cpu_rows, interrupt_counts, ipi_list, samples,
                    tasks)
from machines import Guest

pytestmark = [pytest.mark.lab, pytest.mark.alone]

ISOLATION = "isolcpus=4 nohz_full=5"


@pytest.fixture(scope="module", params=["6.12-amd64", "6.1-arm64"])
def six(request):
    # On amd64 there are sockets for over 64 CPUs, which takes the paths of a large machine.
    sockets = ["--possible-cpus", "130"] if request.param.endswith("amd64") else []
    with Guest(request.param, "--cpus", "6", *sockets, "--append", ISOLATION) as guest:
        yield guest


@pytest.fixture(scope="module")
def twelve():
    with Guest("6.12-arm64", "--cpus", "12") as guest:
        yield guest


def test_cpus_go_and_come_while_it_runs(six):
    result = six.run("""
        set_cpu() { echo $2 >/sys/devices/system/cpu/cpu$1/online; }
        set_cpu 1 0; start -F 99 -d 0.5 --noise; more 1
        set_cpu 2 0; more 2; set_cpu 2 1; set_cpu 1 1; more 2
        kill -STOP $monitor; set_cpu 3 0; set_cpu 3 1; kill -CONT $monitor; more 3; stop""")
    frames = result.frames
    check_sums(frames)
    assert [cpu["online"] for cpu in frames[0]["cpus"]] == [True, False] + [True] * 4
    offline = [cpu for cpu in cpu_rows(frames, 2) if not cpu["online"]]
    assert offline and all(cpu["pct"] is None and cpu["unsampled"] == "offline" for cpu in offline)
    assert any(cpu.get("unsampled") == "hotplug" for cpu in cpu_rows(frames, 3))
    assert {row["cpu"] for row in frames[-2]["noise"]} >= {0, 1, 2, 3}
    for number in range(4):
        assert cpu_of(frames[-2], number)["pct"] and samples([cpu_of(frames[-2], number)]) > 10


def test_isolated_cpus_are_left_in_peace(six):
    result = six.run("""
        start -F 99 -d 0.5; interrupts; sleep 2; interrupts
        grep -h Cpus_allowed_list /proc/$monitor/task/*/status
        load membarrier 0,4 5 300; stop""")
    assert [(c["isolated"], c["nohz_full"]) for c in result.header["cpus"]][3:] == [
        (False, False), (True, False), (True, True)]
    assert set(re.findall(r"Cpus_allowed_list:\s*(\S+)", result.out)) == {"0-3"}
    before, after = (interrupt_counts(r, "local_timer") for r in result.having("interrupts"))
    assert max(after[cpu] - before[cpu] for cpu in (4, 5)) < 50 < after[3] - before[3]
    for row in cpu_rows(result.frames, 4) + cpu_rows(result.frames, 5):
        assert (row["pct"], row["samples"], row["unsampled"]) == (None, None, "isolated")

    hits = ipi_list(result.frames, "isolated_hits")
    aimed = [flow for flow in ipi_list(result.frames, "flows") if flow["to"] in (4, 5)]
    assert len(hits) + sum(f["ipi"]["isolated_hits_rest"] for f in result.frames) == count(aimed)
    assert any(hit["tid"] == result.truth["pid"] and hit["to"] == 4 for hit in hits)
    assert sum(row["ipi"]["entry"] for row in cpu_rows(result.frames, 4)) > 100


def test_a_hit_on_an_isolated_cpu_fails_a_check_and_a_calm_run_does_not(six):
    """The guest's own housekeeping reaches those CPUs now and then, so the limit is above that."""
    result = six.run("""
        check='taskset f sampletop -F 99 --trigger isolated>50 --fail-on-trigger --summary summary'
        $check -- sleep 3; echo $?
        $check -- sh -c 'sleep 3; taskset 3f load membarrier 0,4 30 1000 >/dev/null'; echo $?
        cat snapshot*; sampletop -q --trigger 'busy:4>50'; echo $?""")
    (firing,) = result.of_type("trigger")
    assert re.findall(r"^\d+$", result.out, re.M) == ["0", "3", "1"]
    assert firing["cpu"] in (4, 5) and firing["ns"] > 3e9 and result.frames[0]["seq"] == 0
    assert "cpu4 is not sampled" in result.err


def test_with_no_limit_the_least_hit_on_an_isolated_cpu_fires(six):
    """The stream of frames says which were calm, and the first that was not must have fired."""
    result = six.run("""
        start -F 99 -d 0.2 --trigger isolated --after 0.2
        more 3; taskset 3f load membarrier 0,4 1 5 >/dev/null; more 3; stop""")
    firing = result.of_type("trigger")[0]
    first = next(frame for frame in result.frames if frame["ipi"]["isolated_hits"])
    assert (firing["condition"], firing["ns"]) == ("isolated", first["end_ns"])


def test_noise_adds_nothing_to_an_isolated_cpu_and_says_what_reaches_it(six):
    """nohz_full keeps no task off a CPU, so the script's own polling has to stay away."""
    result = six.run("""
        start -F 99 -d 0.2 --noise; taskset -p f $$ >/dev/null
        more 2; interrupts; more 10; interrupts; stop; taskset -p 3f $$ >/dev/null
        load spin 4 600 >/dev/null & sampletop -b --view noise -F 99 -n 1; kill $!; wait""")
    for reason in ("call", "resched", "irq_work", "local_timer"):
        before, after = (interrupt_counts(r, reason) for r in result.having("interrupts"))
        # Less than one for each frame; an idle CPU has a timer of its own now and then.
        most = max(after[cpu] - before[cpu] for cpu in (4, 5))
        assert most < (50 if "timer" in reason else 10), reason
    assert not [row for frame in result.frames for row in frame["noise"]
                if row["cpu"] in (4, 5) and row.get("own")]
    assert not [hit for hit in ipi_list(result.frames, "isolated_hits") if hit["context"] == "own"]
    assert re.search(r"^Isolated cpu4 still gets .*the tick \(boot with nohz_full=4\)", result.out,
                     re.M)
    assert re.search(r"^Isolated cpu5 |reached isolated cpu5$", result.out, re.M)


def test_a_rival_on_a_cpu_with_no_tick_is_in_each_frame(six):
    result = six.run("""
        load spin 5 600 >/dev/null & spinner=$!
        start --noise -S none -d 0.1; load hog 5 0.8 10; more 2; stop; kill $spinner""")
    shares = [count([row for row in frame["noise"] if row.get("tid") == result.truth["pid"]], "ns")
              / 1e9 / frame["seconds"] for frame in result.frames]
    assert len([share for share in shares if share > 0.5]) >= 4
    lost = sum(share * frame["seconds"] for share, frame in zip(shares, result.frames))
    assert 0.7 < lost < result.truth["seconds"] + 0.3  # which leaves out its exit
    assert max(moment["ns"] for frame in result.frames for moment in frame["noise_worst"]) > 0.35e9


@pytest.mark.parametrize("cpu", [4, 5])
def test_a_task_on_an_isolated_cpu_has_its_run_time_in_each_frame(six, cpu):
    result = six.run(f"start -F 99 -d 0.4; load spin {cpu} 2; more 1; stop")
    ran = [count(tasks([frame], pid=result.truth["pid"]), "runtime_ns") / 1e9
           for frame in result.frames]
    assert 0 <= sum(ran) - result.truth["cpu_seconds"] < 0.3  # its exit comes after its report
    assert all(spent < frame["seconds"] + 0.1 for spent, frame in zip(ran, result.frames))


def test_named_by_cpu_they_are_sampled_but_the_stopped_tick_is_unknown(six):
    result = six.run("load spin 5 600 & sampletop -J -F 99 -C 4,5 -n 2; "
                     "sampletop -J -S tick -C 4,5 -n 1; kill $!; wait")
    timer, tick = result.frames[1], result.frames[2]
    assert cpu_of(timer, 5)["pct"]["user"] > 50 and samples([cpu_of(timer, 4)]) > 0
    assert cpu_of(timer, 0)["unsampled"] == "left_out"
    assert cpu_of(tick, 5)["pct"] is None and cpu_of(tick, 5)["tick"] is None
    assert cpu_of(tick, 5)["cause"] == "nohz_full" and cpu_of(timer, 5)["verdict"] != "disagree"


def test_a_broadcast_counts_once_for_each_target(six):
    result = six.run("start -S none --view events -C 0 --reason call; "
                     "load membarrier 0,1,2,3 20 20; stop")
    raises = [event for event in result.of_type("event") if event["kind"] == "raise"]
    assert any(event["to"] == [1, 2, 3] for event in raises)
    assert sum(len(event["to"]) for event in raises) == count(
        ipi_list(result.frames, "flows", **{"from": 0}))


def test_twelve_cpus_are_sampled_with_few_descriptors_to_spare(twelve):
    result = twelve.run("ulimit -Sn 20; sampletop -J -F 99 -n 1")
    check_sums(result.frames)
    assert [samples([cpu]) > 0 for cpu in result.frames[0]["cpus"]] == [True] * 12


BROADCAST = """
    T=/sys/kernel/tracing; mount -t tracefs none $T 2>/dev/null
    T=$T/instances/broadcast; mkdir $T; echo 0 >$T/tracing_on
    for event in raise entry exit; do echo 1 >$T/events/ipi/ipi_$event/enable; done
    echo mono >$T/trace_clock; echo 1 >$T/tracing_on
    start -S none --view events -C 10,11 --reason "Function call interrupts"
    load membarrier 10,0,1,2,3,4,5,6,7,8,9,11 60 10; stop
    echo 0 >$T/tracing_on; echo 0 >$T/events/enable; grep 'Function call' $T/trace
"""


def quiet_moment(times):
    times = sorted(times)
    return sum(max(zip(times, times[1:]), key=lambda pair: pair[1] - pair[0])) / 2


def test_a_broadcast_from_cpu_10_as_ftrace_sees_it(twelve):
    result = twelve.run(BROADCAST)
    events, frames = result.of_type("event"), result.frames
    assert {event["cpu"] for event in events} == {10, 11}
    everyone = [*range(10), 11]
    # A call leaves out any CPU that is running something else at that moment.
    raises = [e for e in events if e.get("context") == "task" and e["tid"] == result.truth["pid"]]
    broadcast = next(event for event in raises if event["to"] == everyone)
    assert count(ipi_list(frames, "senders", tid=result.truth["pid"], **{"from": 10})) == sum(
        len(event["to"]) for event in raises if event["cpu"] == 10)
    after = [e["kind"] for e in events if e["cpu"] == 11 and e["ns"] > broadcast["ns"]]
    assert [kind for kind in after if kind != "raise"][:2] == ["entry", "exit"]

    # The two stamp an event at slightly different times, so the window must end where none is.
    start = result.header["start_monotonic"]
    times = [start + event["ns"] / 1e9 for event in events]
    first, last = (quiet_moment(part) for part in (
        [start, *(t for t in times if t < start + raises[0]["ns"] / 1e9 + 1e-6)],
        [*(t for t in times if t > start + raises[-1]["ns"] / 1e9 - 1e-6),
         start + frames[-1]["end_ns"] / 1e9]))
    traced = collections.Counter(
        (int(cpu), kind) for cpu, time, kind
        in re.findall(r"\[(01[01])\] \S+ +([\d.]+): ipi_(\w+):", result.out)
        if first <= float(time) <= last)
    assert traced == collections.Counter((event["cpu"], event["kind"]) for event in events
                                         if first <= start + event["ns"] / 1e9 <= last)
