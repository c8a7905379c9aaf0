"""Spans against workloads that count and time their own calls."""
import re

import pytest

from frames import count
from machines import WITH_KVM
from spans import by, lost, spans, summed


@pytest.mark.slow
def test_a_million_calls_are_a_million_also_while_the_ring_drops(host):
    result = host.run("""
        mkfifo go; sh -c 'read x <go; exec load calls 1 60 1000000' & caller=$!
        load membarrier 0,1 60 >/dev/null & storm=$!
        start -d 0.2 -p $caller --span syscall:getuid --span 'Syscall: getsid' \\
            --count sys_enter_getuid --stream --ring-size 4k
        echo >go; wait $caller; stop; kill $storm""")
    getuid = spans(result, "syscall:getuid")
    assert count(getuid) == by(getuid, result.truth["pid"]) == 1000000
    assert (lost(*getuid), count(getuid, "errors")) == (0, 0)
    assert count(spans(result, "getsid"), "errors") == result.truth["failed"] == 33334
    assert count(spans(result, "sys_enter_getuid")) == 1000000
    assert sum(frame["rings"][0]["dropped"] for frame in result.frames) > 0


def test_calls_and_errors_are_exact_on_every_kernel(machine):
    function = {"amd64": "__x64_sys_getsid", "arm64": "__arm64_sys_getsid"}[machine.arch]
    result = machine.run(
        f"sampletop -J -S none --span syscall:getsid --span syscalls:sys_enter_getuid "
        f"{f'--span func:{function}' * machine.emulated} -- load calls 1 60 3000 2>&1")
    getsid, getuid = summed(result, "syscall:getsid"), summed(result, "sys_exit_getuid")
    assert (getsid["count"], getsid["errors"]) == (300, result.truth["failed"])
    assert (getuid["count"], getuid["errors"], lost(getsid, getuid)) == (3000, 0, 0)
    if machine.emulated:
        assert (summed(result, "func:")["count"], summed(result, "func:")["errors"]) == (300, None)


def test_percentiles_are_within_a_tenth_also_across_migration(host):
    result = host.run("""
        sh -c 'until [ -s pid ]; do sleep 0.01; done
               while taskset -pc 0 $(cat pid) && taskset -pc 1 $(cat pid); do sleep 0.003; done
              ' >/dev/null 2>&1 &
        sampletop -J --span syscall:nanosleep --span syscall:sched_setaffinity \\
            --counter cpu-clock -- sh -c 'echo $$ >pid; exec load sleeps 0,1 60 400' 2>&1; wait""")
    sleeps, moves = summed(result, "nanosleep"), summed(result, "setaffinity")
    assert (sleeps["count"], moves["count"], lost(sleeps, moves)) == (400, 401, 0)
    for name in ("p50", "p99"):
        assert sleeps["ns"][name] == pytest.approx(result.truth[name], rel=0.1)
    assert sleeps["slowest"][0]["duration_ns"] == sleeps["ns"]["max"] >= 20e6
    assert sleeps["counters"]["cpu-clock"]["unmeasured"] == 400
    assert moves["counters"]["cpu-clock"]["unmeasured"] > 0


def test_the_slowest_calls_are_kept_also_where_one_task_has_made_them_all(machine):
    """Ten of its 200 sleeps take 20 ms, and the others 2."""
    result = machine.run("sampletop -J -S none -d 60 --span syscall:nanosleep "
                         "-- load sleeps 0,1 60 200 2>&1")
    sleeps = summed(result, "nanosleep")
    lengths = [call["duration_ns"] for call in sleeps["slowest"]]
    assert len({call["start_ns"] for call in sleeps["slowest"]}) == 10 and min(lengths) >= 20e6
    assert lengths == sorted(lengths, reverse=True) and lengths[0] == sleeps["ns"]["max"]
    assert sum(number for low, _, number in sleeps["ns"]["buckets"] if low > lengths[-1]) < 10


def test_perf_record_beside_a_span_still_gets_every_event(host):
    result = host.run("""
        start -S none --span syscalls:sys_enter_getsid,syscalls:sys_exit_getsid
        unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing
            perf record -q -m 1024 -e syscalls:sys_enter_getsid -e syscalls:sys_exit_getsid \\
                -o data -- load calls 1 60 20000
            perf script -i data -F event | sort | uniq -c'; stop""")
    assert re.findall(r"^ *(\d+) +syscalls:", result.out, re.M) == ["2000", "2000"]
    assert by(spans(result, "getsid"), result.truth["pid"]) == 2000


def test_an_interrupt_pair_and_a_pair_that_ends_in_another_task(host):
    """A wake-up is queued by the waker, and finished wherever the woken task is to run."""
    result = host.run("""
        start -S none --span hrtimer_expire_entry --span sched_process_fork,sched_process_exec \\
            --span sched_waking,sched:sched_wakeup,key=pid
        load wakeups 0,1 1; load forks 1 9 100 >/dev/null; stop""")
    timers, wakeups = spans(result, "hrtimer_expire_exit"), spans(result, "key=pid")
    assert timers[0]["paired_by"] == "cpu" and count(timers) > result.header["tick_hz"] / 2
    assert lost(*timers) <= len(result.header["cpus"]) and timers[0]["errors"] is None
    assert wakeups[0]["paired_by"] == "field"
    assert by(wakeups, result.truth["pid"]) > result.truth["calls"] / 2
    # The forker's 100 entries never get an exit, and are freed and counted when it ends.
    assert count(spans(result, "process_fork"), "unmatched_entry") >= 100


def test_a_mostly_unmatched_span_names_the_keys_that_it_could_have(host):
    result = host.run("sampletop --span sched_wakeup_new,sched_process_exit --span "
                      "sched_process_fork,sched_process_exec -- load forks 1 9 100")
    with_keys, without = re.findall(r"Mostly unmatched.*?\.", " ".join(result.err.split()))
    assert "key=FIELD, where FIELD is one of: pid, prio" in with_keys and "key" not in without


@pytest.mark.only("6.1-amd64", "newest-amd64")
def test_a_disks_requests_pair_and_none_stays_in_flight(guest):
    """Each write has a flush, which has no sector. block_io_start came with Linux 6.5.

    In a guest, as the tester's own kernel may skip the program on a completion, and its disk has
    other users.
    """
    asked = ["block_rq_issue", "block_rq_issue,block_rq_complete,key=sector",
             *["block_io_start"] * (guest.name != "6.1-amd64")]
    result = guest.run(f"""
        for module in $(cat /modules/disk); do insmod /modules/$module.ko 2>&-; done
        truncate -s 1M disk; losetup /dev/loop0 disk || exit; trap 'losetup -d /dev/loop0' EXIT
        for span in {" ".join(asked)}; do
            start -S none -d 1000 --span $span; load direct-writes - 60 100 </dev/loop0; stop
        done""")
    assert len(result.frames) == len(asked)
    for (requests,) in (frame["spans"] for frame in result.frames):
        assert requests["paired_by"] == "field" and requests["count"] >= 200
        assert (lost(requests), requests["in_flight"]) == (0, 0)


def test_nested_entries_pair_innermost_first(host):
    """Two entries 0.3 s apart, then one exit."""
    result = host.run("""
        sampletop -J -S none --span sys_enter_getppid,sys_enter_getsid -- /usr/bin/python3 -c \\
            'import os, time; os.getppid(); time.sleep(0.3); os.getppid(); os.getsid(0)' 2>&1""")
    span = summed(result, "getppid")
    assert span["count"] == 1 and span["ns"]["max"] < 3e8 and span["unmatched_entry"] >= 1


def test_a_hung_call_shows_in_flight_until_its_task_is_killed(host):
    result = host.run("""
        mkfifo go; sh -c 'read x <go; exec sleep 60' & sleeper=$!; echo "{\\"pid\\":$sleeper}"
        start -S none -d 0.2 -p $sleeper --span syscall:clock_nanosleep --count sched_process_exec
        echo >go; sleep 1; kill $sleeper; sleep 0.4; stop""")
    rows, hits = spans(result, "nanosleep"), spans(result, "process_exec")
    oldest = [row["oldest"] for row in rows if row["in_flight"] == 1]
    assert {call["pid"] for call in oldest} == {result.having("pid")[0]["pid"]}
    assert oldest[-1]["age_ns"] > oldest[0]["age_ns"] and rows[-1]["in_flight"] == 0
    assert (count(rows), count(rows, "errors")) == (1, 1)
    assert count(hits) == 1 and hits[-1]["longest_silence_ns"] > 1.3e9


@pytest.mark.parametrize("option, counted", [("-u nobody", 300), ("-C 0", 500)])
def test_filters_apply_in_the_kernel(host, option, counted):
    result = host.run(f"""
        cp "$(which load)" .; start -S none --span syscall:getsid {option}
        load confine - 0 nobody ./load calls 1 9 3000; load calls 0 9 5000; stop""")
    rows = spans(result, "getsid")
    assert (count(rows), lost(*rows)) == (counted, 0)


def test_page_faults_are_counted_across_each_call(machine):
    result = machine.run("sampletop -J -S none --span syscall:pread64 --counter Page-Faults "
                         "-- load faults 1 60 500 2>&1")
    span = summed(result, "pread64")
    counter = span["counters"]["page-faults"]
    assert counter["hist"]["count"] + counter["unmeasured"] == span["count"] >= 500
    assert counter["hist"]["max"] == counter["hist"]["p50"] == 16


def test_a_counter_can_have_a_name_that_only_libpfm4_knows(host):
    name = "perf::PERF_COUNT_SW_PAGE_FAULTS_MIN"
    result = host.run(f"sampletop -J -S none --span syscall:pread64 --counter {name} "
                      "-- load faults 1 60 500 2>&1")
    assert summed(result, "pread64")["counters"][name]["hist"]["p50"] == 16


def check_past_32_bits(result, name, per_ns):
    """No change can be more than the counter makes in the call's own time, and a little more."""
    rows = [row for row in spans(result, "getsid") if row["counters"][name]["hist"]["count"]]
    assert result.frames[-1]["end_ns"] * per_ns > 2 ** 32 and len(rows) > len(result.frames) / 2
    for row in rows:
        hist = row["counters"][name]["hist"]
        assert hist["count"] + row["counters"][name]["unmeasured"] == row["count"]
        assert 0 < hist["p50"] <= hist["max"] < 2 ** 30


@pytest.mark.slow
def test_a_counter_past_32_bits_gives_no_wild_value(host):
    """The calls come in bursts, since a CPU that does nothing else has its counters shed."""
    result = host.run("""start -S none --span syscall:getsid --counter cpu-clock
        for burst in $(seq 55); do load calls 1 9 10000; sleep 0.1; done; stop""")
    check_past_32_bits(result, "cpu-clock", 1)


def test_wrong_names_get_the_nearest_real_ones(host):
    for options, words in [("--span syscall:getiud", "getuid"),
                           ("--span hrtimer_expire_entyr", "timer:hrtimer_expire_entry"),
                           ("--span func:vfs_raed", "vfs_read"),
                           ("--span nosuchfs:a_enter,nosuchfs:a_exit", "nosuchfs is a module"),
                           ("--span sched_switch", "ENTRY,EXIT"),
                           ("--span sched_waking,sched_wakeup,key=tid", " pid "),
                           ("--span ../x,y", "is no span"),
                           ("--span syscall:read --counter cycle", "cycles, instructions"),
                           ("--span syscall:read --counter sched:sched_switch", "libpfm4"),
                           ("--count sched_switch " * 17, "16 spans")]:
        result = host.run(f"sampletop -n 1 {options}")
        assert (result.status, result.out) == (2, ""), options
        assert words in result.err and len(result.err.splitlines()) == 1


def test_what_only_a_guest_has(guest):
    """Cycles where there is a PMU, a pair from a module, and a cgroup."""
    result = guest.run("""
        mkdir /sys/fs/cgroup/timed /sys/fs/cgroup/timed/below
        start -S none --span syscall:getsid --cgroup timed --counter cycles
        sh -c 'echo $$ >/sys/fs/cgroup/timed/below/cgroup.procs; exec load calls 1 4.5'
        load calls 1 9 3000 >/dev/null; stop""")
    if guest.arch == "amd64":
        assert "no PMU" in result.err and "cpu-clock" in result.err and "page-faults" in result.err
        return
    check_past_32_bits(result, "cycles", 1)  # QEMU's cycle counter runs at 1 GHz
    assert count(spans(result, "getsid")) == (result.truth["calls"] + 9) // 10


@pytest.mark.only(*WITH_KVM)
def test_a_pair_from_a_module_pins_it(guest):
    if guest.arch != "amd64":
        result = guest.run("""
            mkdir -p /lib/modules/$(uname -r)
            echo kernel/fs/nfs/nfs.ko: >/lib/modules/$(uname -r)/modules.dep
            sampletop --span nfs_fsync_enter""")
        assert result.status == 1 and "modprobe nfs" in result.err
        return
    result = guest.run("""
        for module in $(cat /modules/kvm); do insmod /modules/$module.ko 2>&-; done
        sampletop -J -S none --span kvm:kvm_entry,kvm:kvm_exit -- load guest 1 0.6 2>&1""")
    span = summed(result, "kvm_exit")
    assert span["module"] == "kvm" and span["count"] > 10 and span["unmatched_exit"] == 0
