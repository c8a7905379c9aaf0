"""Counts and invariants of the samples, on every kernel."""
import re

import pytest

from frames import BUSY, check_sums, count, cpu_rows, samples, tasks
from machines import WITH_KVM

ALWAYS = {"jitter", "clock", "tick", "exits", "ipi_raise", "ipi_entry", "ipi_avoided", "proc_stat",
          "perf_rings", "ftrace_rings", "bpf_rings", "func_spans", "stacks", "user_stacks",
          "run_delay", "waits", "noise", "disk_io", "user_spans", "files", "connections",
          "memory_stalls", "memory_stacks", "pressure"}
FEATURES = {
    "6.1-amd64": ALWAYS | {"stream", "noise_nmi"},
    "6.12-amd64": ALWAYS | {"stream", "ipi_function", "noise_nmi"},
    "6.1-arm64": ALWAYS | {"stream", "cycles"},
    "6.12-arm64": ALWAYS | {"stream", "cycles", "ipi_function"},
    "6.1-rt-amd64": ALWAYS | {"stream", "noise_nmi"},
    "newest-amd64": ALWAYS | {"stream", "ipi_function", "noise_nmi"},
}


def test_each_kernel_offers_its_features_and_explains_the_rest(machine):
    features = machine.run("sampletop --check -J").header["features"]
    on = {name for name, feature in features.items() if feature["state"] == "on"}
    assert on == FEATURES[machine.name] if machine.emulated else on >= ALWAYS - {
        "ipi_raise", "func_spans"}
    assert all(features[name]["why"] for name in features.keys() - on)


@pytest.mark.slow
def test_each_source_finds_a_spinner_in_user_mode(machine):
    result = machine.run(f"""
        mkfifo requests; sampletop --serve -S none -F {machine.hz} -d 0.5 <requests >out.jsonl &
        exec 3>requests; ready out.jsonl
        for source in jitter clock tick cycles; do
            echo '{{"id":1,"op":"source","args":{{"name":"'$source'"}}}}' >&3; more 1
            load named 1 1.5 $source; more 1
        done; exec 3>&-; wait; cat out.jsonl""")
    check_sums(result.frames)
    for source, reply, truth in zip(("jitter", "clock", "tick", "cycles"), result.of_type("reply"),
                                    result.having("cpu_seconds"), strict=True):
        if result.header["features"][source]["state"] != "on":
            assert source == "cycles" and not reply["ok"] and "no PMU" in reply["why"]
            continue
        rate = result.header["tick_hz"] if source == "tick" else machine.hz
        frames = [frame for frame in result.frames if tasks([frame], comm=source)]
        own = tasks(frames, comm=source)
        assert {(f["source"]["name"], f["source"]["hz"]) for f in frames} == {(source, rate)}
        assert samples(own, "user") > samples(own) / 2 > rate * truth["cpu_seconds"] / 4
        assert {task["pid"] for task in own} == {truth["pid"]}
        assert count(own, "exited") == 1


@pytest.mark.only
def test_an_instrument_that_is_off_holds_nothing_and_starts_when_asked(machine):
    result = machine.run("""
        mkfifo requests; sampletop --serve -S none -d 0.2 <requests >out.jsonl & monitor=$!
        exec 3>requests; ready out.jsonl
        ask() { echo '{"id":1,"op":"'$1'","args":'$2'}' >&3; more 3; }
        held() {
            cat /proc/$monitor/fdinfo/* >info 2>&-
            echo $(grep -c '^prog_type' info) $(grep -c '^map_type' info)
        }
        more 1; held
        ask span_add '{"span":"syscall:getppid"}'; held
        ask stream '{"stream":true}'; held
        ask span_delete '{"span":"syscall:getppid"}'; ask stream '{"stream":false}'; held
        exec 3>&-; wait; cat out.jsonl""")
    off, timing, streaming, off_again = (
        dict(zip(("programs", "maps"), map(int, line.split())))
        for line in result.out.splitlines()[:4])
    assert [reply["ok"] for reply in result.of_type("reply")] == [True] * 4
    assert off == off_again
    assert all(streaming[held] > timing[held] > off[held] for held in ("programs", "maps"))
    assert any(frame["spans"] and frame["rings"][0]["kind"] == "own" for frame in result.frames
               if frame["rings"])


@pytest.mark.slow
@pytest.mark.only
def test_tick_and_none_open_no_perf_event(machine):
    result = machine.run("""
        for source in tick none clock; do
            start -S $source -F 99; ls -l /proc/$monitor/fd | grep -c perf_event; halt
            [ $source = none ] && cat out.jsonl >none.jsonl
        done; cat none.jsonl""")
    cpus = result.frames[0]["cpus"]
    assert result.out.split()[:3] == ["0", "0", str(len(cpus))]
    assert all(cpu["pct"] is None and cpu["samples"] is None for cpu in cpus)
    assert all(cpu["ipi"]["entry"] is not None for cpu in cpus)


@pytest.mark.slow
def test_children_that_live_half_a_millisecond_are_seen_and_all_counted(machine):
    result = machine.run(f"start -F {machine.hz} -d 0.5; load forks 1 3; stop")
    frames = result.frames
    check_sums(frames)
    assert count(tasks(frames, comm="mayfly"), "exited") == result.truth["children"]
    folded = tasks(frames, comm="mayfly", kind="folded")
    assert {(task["pid"], task["ppid"]) for task in folded} == {(None, result.truth["pid"])}
    assert len(folded) <= len(frames)
    busy = samples(cpu_rows(frames, 1), *BUSY)
    assert samples([task for task in tasks(frames) if 1 in task["cpus"]]) >= 0.95 * busy > 0
    assert samples(tasks(frames, comm="mayfly"), "user") > 0
    assert sum(frame["loss"]["table_full"] for frame in frames) == 0


def test_a_fork_storm_does_not_fill_the_table_however_long_the_frame(host):
    result = host.run("start -d 1000 --max-tasks 300; load forks 1 60 3000; stop")
    assert result.frames[0]["loss"]["table_full"] == 0
    assert count(tasks(result.frames, comm="mayfly"), "exited") == 3000


def test_a_thread_has_one_row_although_others_come_and_go_in_its_seat(host):
    """In each frame, the threads and the storm's children compete for 16 cache slots."""
    result = host.run("""
        load threads 0 60 12 >/dev/null & crowd=$!
        until [ $(ls /proc/$crowd/task | wc -l) -gt 12 ]; do sleep 0.1; done
        start -d 0.1 --max-tasks 250; load forks 1 60 3000; more 2; stop; kill $crowd""")
    check_sums(result.frames)
    for frame in result.frames:
        tids = [task["tid"] for task in tasks([frame], comm="dozer")]
        assert len(tids) == len(set(tids)) and frame["loss"]["full_tasks"] == 0
    assert len({task["tid"] for task in tasks(result.frames, comm="dozer")}) == 12
    assert count(tasks(result.frames, comm="mayfly"), "exited") == 3000


def test_a_full_table_is_counted_and_shown(host):
    result = host.run("load threads 1 60 40 >/dev/null & sampletop -J -n 1 --max-tasks 4; "
                      "sampletop -n 1 --max-tasks 4; kill $!; wait")
    check_sums(result.frames)
    assert result.frames[0]["loss"]["table_full"] >= result.frames[0]["unattributed"]["user"] > 0
    assert result.frames[0]["loss"]["full_tasks"] == result.frames[0]["loss"]["table_full"]
    assert re.search(r"task table full: .* \(raise --max-tasks\)", result.out)


def test_a_tick_whose_function_has_a_new_name_is_said_to_be_missing(host):
    result = host.run("export SAMPLETOP_HIDE_HOOKS=tick_function; load spin 1 60 >/dev/null & "
                      "sampletop -J -n 1 -d 0.2; kill $!; wait; ! sampletop -n 1 -S tick")
    tick = result.header["features"]["tick"]
    assert tick["state"] == "unsupported" and "renamed" in tick["why"] and "renamed" in result.err
    assert [cpu["tick"] for cpu in result.frames[0]["cpus"]] == [None] * len(result.header["cpus"])
    assert [task["runtime_ns"] for task in tasks(result.frames, comm="spin")] == [None]


def test_a_sleeper_named_by_pid_keeps_its_row_and_exec_renames_it(host):
    result = host.run("""
        mkfifo go; sh -c 'read x <go; exec sleep 60' & sleeper=$!
        sleep 0.1; start -p $sleeper -d 0.1; sleep 0.7; echo >go; sleep 0.7; stop; kill $sleeper""")
    check_sums(result.frames)
    assert all(len(frame["tasks"]) == 1 for frame in result.frames)
    rows = tasks(result.frames)
    assert (rows[0]["comm"], rows[-1]["comm"]) == ("sh", "sleep")
    assert len({row["start_ns"] for row in rows}) == 1
    assert samples(rows[:5] + rows[-2:]) == 0 and rows[0]["margin"] > 0


def test_a_task_that_falls_asleep_keeps_its_row_for_a_few_frames(host):
    result = host.run("start -d 0.1; load spin 1 60 & sleep 0.3; kill -STOP $!; sleep 1; stop; "
                      "kill -9 $!")
    quiet = [row for row in tasks(result.frames, comm="spin") if not row["cpus"]]
    assert len(quiet) == 3 and samples(quiet) == 0


@pytest.mark.only
def test_a_reused_pid_is_a_new_task(guest):
    result = guest.run("""
        start -F 99 -d 0.3
        for name in first second; do
            echo 4999 >/proc/sys/kernel/ns_last_pid; load named 1 0.8 $name
        done; stop""")
    assert [truth["pid"] for truth in result.having("cpu_seconds")] == [5000, 5000]
    starts = [{row["start_ns"] for row in tasks(result.frames, pid=5000, comm=name)}
              for name in ("first", "second")]
    assert len(starts[0]) == len(starts[1]) == 1 and starts[0] != starts[1]


@pytest.mark.slow
def test_a_frame_opens_no_file_of_any_task(host):
    """/proc/PID/io counts read calls, and one walk of 300 sleepers would add 300."""
    result = host.run("""
        reads() { sed -n 's/syscr: //p' /proc/$monitor/io; }
        measure() { before=$(reads); sleep 1; echo $(($(reads) - before)); }
        start -d 0.1; sleep 0.3; measure
        for i in $(seq 300); do sleep 60 & pids="$pids $!"; done
        sleep 0.5; measure; halt; kill $pids""")
    without, with_sleepers = map(int, result.out.split())
    assert without > 0 and with_sleepers - without < 300


def test_softirq_time_has_its_own_class(host):
    result = host.run("""start; python3 -c '
import socket, time
s = socket.socket(type=socket.SOCK_DGRAM)
s.bind(("127.0.0.1", 0))
end = time.time() + 2
while time.time() < end:
    s.sendto(b"x", s.getsockname())
    s.recv(1)'; stop""")
    rows = [cpu for frame in result.frames for cpu in frame["cpus"]]
    ours = sum(cpu["samples"]["softirq"] for cpu in rows) / 499
    theirs = sum(cpu["proc_stat"]["softirq"] for cpu in rows) / 100
    assert theirs > 0.05
    assert abs(ours - theirs) < 5 * (theirs / 499 + theirs / result.header["tick_hz"]) ** 0.5 + 0.02


@pytest.mark.only(*WITH_KVM)
def test_a_busy_vcpu_is_guest_time(guest):
    result = guest.run("""
        for module in $(cat /modules/kvm); do insmod /modules/$module.ko; done
        load guest 1 600 & vcpu=$!
        start -F 99; more 2
        until grep -q '"cause":"guest"' out.jsonl || [ $(frames) -gt 40 ]; do more 1; done; stop
        sampletop -J -S tick -n 1 -d 2; kill $vcpu; wait""")
    for frames in (result.frames[:-1], result.frames[-1:]):
        own = tasks(frames, pid=result.truth["pid"])
        assert samples(own, "guest") > samples(own, "kernel", "user")
        assert sum(cpu["proc_stat"]["guest"] for cpu in cpu_rows(frames, 1)) > 0
    assert ("guest", result.truth["pid"]) in {
        (cpu["cause"], cpu["suspect_tid"]) for cpu in cpu_rows(result.frames, 1)}


def test_a_sleeper_on_a_cpu_that_is_not_sampled_has_no_share(host):
    result = host.run("taskset -c 1 sleep 60 & sleep 0.1; for cpu in 0 1; do "
                      "sampletop -J -n 1 -d 0.2 -C $cpu -p $!; done; kill $!")
    unknown, asleep = tasks(result.frames)
    assert unknown["pct"] is None and asleep["pct"]["user"] == 0


def test_a_process_has_the_time_of_all_its_threads(host):
    result = host.run("load threads 1 600 20 >truth & sleep 1; "
                      "sampletop -J -n 1 -d 0.2 -p $!; kill $!; wait; cat truth")
    rows = tasks(result.frames)
    assert 0.9 * count(rows, "total_ns") < rows[0]["process_ns"] < result.truth["cpu_seconds"] * 1e9
