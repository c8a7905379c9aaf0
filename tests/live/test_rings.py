"""Other programs' rings against their own counts, and holes in ours."""
import re
import shutil

import pytest

from frames import check_sums, count, cpu_rows, interrupt_counts


def rows(result, **fields):
    return [ring for frame in result.frames for ring in frame["rings"]
            if all(ring[name] == value for name, value in fields.items())]


def test_a_perf_rings_loss_is_what_its_owner_reads_also_after_kill_9(machine):
    result = machine.run("""
        start -S none -d 0.3
        load perf-ring 1 600 3000 >a & a=$!; load perf-ring 1 600 3000 overwrite >b & b=$!
        ready a; ready b; more 2; kill -9 $a $b; wait $a $b; more 2; stop; cat a b""")
    counted, overwriting = result.having("lost")
    seen = rows(result, kind="perf", pid=counted["pid"])
    assert seen[-1]["dropped_total"] == count(seen, "dropped") == counted["lost"] > 2000
    assert count(seen, "produced") == counted["hits"]
    assert (seen[0]["ended"], seen[-1]["ended"]) == (False, True)
    assert (seen[-1]["comm"], seen[-1]["mode"]) == ("perf-ring", "records every event")
    assert max(row["fill_pct"] or 0 for row in seen) > 95
    events = [event for row in seen for event in row["events"]]
    assert {event["name"] for event in events} == {"page-faults"}
    assert count(events, "hits") == counted["hits"] and events[-1]["longest_silence_ns"] > 0
    assert any(row["advice"] for row in seen)
    assert {row["dropped"] for row in rows(result, pid=overwriting["pid"])} == {None}


def test_recorders_are_found_among_100000_descriptors(host):
    result = host.run("""
        setsid load descriptors - 60 100000 & hoard=$!
        load perf-ring 1 60 3000 orphan >a & a=$!; ready a; sleep 0.5
        start -S none -d 0.5; more 1
        load perf-ring 1 60 3000 >b & b=$!; ready b; more 2; stop; kill $a $b -$hoard; cat a b""")
    for truth in result.having("lost"):
        assert rows(result, pid=truth["pid"], ended=False)[-1]["dropped_total"] == truth["lost"]


@pytest.mark.slow
def test_a_real_perf_record_drops_only_with_a_tiny_buffer(host):
    assert shutil.which("perf")
    result = host.run("""
        start -S none -d 0.3
        for pages in 1 4096; do
            perf record -q -e page-faults -c 1 -m $pages -o data$pages -- \\
                load tlb 1 1.2 >/dev/null & recorder=$!
            echo "{\\"recorder\\":$recorder}"
            until grep -q "perf:$recorder" out.jsonl; do sleep 0.05; done
            if [ $pages = 1 ]; then kill -STOP $recorder; more 2; kill -CONT $recorder; fi
            wait $recorder
        done; more 1; stop""")
    tiny, large = (rows(result, kind="perf", pid=r["recorder"]) for r in result.having("recorder"))
    assert tiny[-1]["dropped_total"] > 0 and large[-1]["dropped_total"] == 0
    assert count(large, "produced") > 1000 and large[-1]["comm"] == "perf"
    assert any("kill -CONT" in (row["advice"] or "") for row in tiny)


def test_an_ftrace_instance_equals_its_stats_and_is_left_as_it_was(machine):
    result = machine.run("""
        mkdir t; in_tracefs() { unshare -m sh -ec "mount -t tracefs none t; cd t/instances; $1"; }
        I=sampletop-test-$$; in_tracefs "mkdir $I; echo 8 >$I/buffer_size_kb"
        trap 'in_tracefs "rmdir $I 2>&- || true"' EXIT
        cat /proc/self/mounts >mounts
        start -S none -d 0.2
        for overwrite in 1 0; do
            in_tracefs "cd $I; : >trace; echo $overwrite >options/overwrite"; more 2
            in_tracefs "cd $I; echo 1 >tracing_on; echo 1 >events/sched/sched_switch/enable
                        until grep -Eq '^(overrun|dropped events): [1-9]' per_cpu/cpu0/stats
                        do load wakeups 0,1 0.3 >/dev/null; done; echo 0 >tracing_on"
            more 2; head -n $(wc -l <out.jsonl) out.jsonl |  # its last line may not be whole yet
                grep '^{"type":"frame' | tail -n 1 >>settled
            in_tracefs "cat $I/per_cpu/cpu[01]/stats" | tee stats
        done
        cmp mounts /proc/self/mounts && cmp mounts /proc/$monitor/mounts || exit
        in_tracefs "cat $I/per_cpu/cpu[01]/stats" | grep -v now >after
        grep -v now stats | cmp - after && in_tracefs "rmdir $I" || exit
        more 2; halt; cat settled out.jsonl""")
    overrun, dropped = ([int(n) for n in re.findall(rf"^{label}: (\d+)", result.out, re.M)]
                        for label in ("overrun", "dropped events"))
    ours = [ring for ring in rows(result, kind="ftrace") if ring["name"].startswith("sampletop-")]
    first, second, *run = ours
    cpus = first["cpus"][:2] + second["cpus"][:2]
    assert [cpu["overwritten_total"] for cpu in cpus] == overrun and overrun[0] > 0
    assert [cpu["dropped_total"] for cpu in cpus] == dropped and dropped[2] > 0
    assert count(run, "overwritten") == first["overwritten_total"]  # the reset took nothing back
    assert count(run, "dropped") == second["dropped_total"]
    assert run[-1]["ended"] and rows(result, kind="ftrace", name="main")


@pytest.mark.only("6.1-amd64", "newest-amd64")
def test_our_reading_never_makes_the_removal_of_an_ftrace_instance_fail(guest):
    result = guest.run("""
        mkdir t; start -S none -d 0.1 --view drops
        unshare -m sh -c 'mount -t tracefs none t; cd t/instances; mkdir steady
            for i in $(seq 100); do
                mkdir $i && sleep 0.03 && rmdir $i || echo failed >&2
            done; rmdir steady'
        stop""")
    assert result.err == "" and len({ring["name"] for ring in rows(result, kind="ftrace")}) > 10
    steady = [ring["ended"] for ring in rows(result, name="steady")]
    assert steady == sorted(steady), "a removal beside it must not hide an instance"


def test_a_bpf_rings_fill_and_its_failed_writes(machine):
    result = machine.run("""
        start -S none -d 0.3 --watch-bpf-rings
        load bpf-ring 1 600 1500 >a & a=$!; ready a; more 2; kill $a; stop; cat a""")
    seen, truth = rows(result, kind="bpf", name="victim"), result.having("failed")[0]
    assert {row["size"] for row in seen} == {16384} and seen[-1]["pid"] == truth["pid"]
    assert count(seen, "bytes") == 16 * (1500 - truth["failed"]) > 16000
    assert max(row["fill_pct"] or 0 for row in seen) > 99
    watching = result.header["features"]["bpf_drops"]
    if machine.emulated:
        assert (watching["state"] == "on") == (machine.name not in ("6.1-arm64", "newest-amd64"))
    if watching["state"] == "on":
        assert seen[-1]["dropped_total"] == count(seen, "dropped") == truth["failed"] > 0
        assert count(seen, "produced") == 1500
    else:
        assert seen[-1]["dropped"] is None and watching["why"]


def test_the_hole_that_sigstop_makes_is_reported_where_it_is(host):
    """The rings are full before the first instant, and still drop events after the second."""
    result = host.run("""
        now() { python3 -c 'import time; print("{\\"at\\":%f}" % time.monotonic())'; }
        calls() { awk '/Function call/ { print $3 }' /proc/interrupts; }
        after() { goal=$(($(calls) + $1)); until [ $(calls) -ge $goal ]; do sleep 0.05; done; }
        interrupts; start -d 0.3 --stream --ring-size 64k; interrupts
        load membarrier 0,1 60 >/dev/null & storm=$!
        after 500; kill -STOP $monitor; after 2000; now; sleep 0.3; now; after 100
        kill -CONT $monitor; after 500; kill $storm; wait $storm; interrupts; stop; interrupts""")
    check_sums(result.frames)
    own, gaps = rows(result, kind="own"), result.of_type("gap")
    assert len(result.of_type("event")) + count(gaps, "events") == count(own, "produced")
    assert not any(frame["loss"]["unexplained"] for frame in result.frames)
    begin, end = ((r["at"] - result.header["start_monotonic"]) * 1e9 for r in result.having("at"))
    for cpu in (0, 1):
        (hole,) = [g for g in gaps if g["cpu"] == cpu and g["from_ns"] < begin and g["to_ns"] > end]
        events = [event for event in result.of_type("event") if event["cpu"] == cpu]
        assert not [event for event in events if begin < event["ns"] < end]
        assert hole["from_ns"] in {event["ns"] for event in events}
        a, b, c, d = (interrupt_counts(r, "call")[cpu] for r in result.having("interrupts"))
        assert c - b <= sum(row["ipi"]["by_reason"]["call"]["entry"]
                            for row in cpu_rows(result.frames, cpu)) <= d - a


def test_with_nothing_lost_every_loss_is_zero(guest):
    result = guest.run("load membarrier 0,1 1 >/dev/null & "
                       "sampletop -J -S none -n 4 -d 0.4 --view drops")
    assert [set(frame["loss"].values()) for frame in result.frames[1:]] == [{0}] * 3


@pytest.mark.only
def test_entries_that_our_hooks_miss_are_found_in_proc_interrupts(guest):
    """A copy of /proc/interrupts, with 1,000 added, stands in for a hook that misses entries."""
    result = guest.run("""
        fake() { printf ' CPU0\\nCAL: %d Function call interrupts\\n' $1 1<>fake; }
        fake 1000000; mount -o bind fake /proc/interrupts
        start -S none -d 0.3 --view drops; more 2; fake 1001000; more 4; stop
        umount /proc/interrupts""")
    entries = sum(row["ipi"]["entry"] for row in cpu_rows(result.frames, 0))
    assert 0 < 1000 - entries <= sum(f["loss"]["ipi_unseen"] or 0 for f in result.frames) <= 1000


@pytest.mark.parametrize("inside", [False, True])
def test_the_text_view_says_what_it_cannot_see(host, inside):
    result = host.run(f"{'unshare -pfm --mount-proc' * inside} sampletop -n 1 -d 0.2 --view drops")
    assert "does not prove a trace complete" in result.out and "sampletop's own data" in result.out
    assert ("outside this PID namespace are not visible" in result.out) == inside
