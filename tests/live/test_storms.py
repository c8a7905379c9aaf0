"""What keeps sampletop from harming a machine that is in a storm."""
import re

import pytest

from frames import check_entries, check_sums, count, cpu_rows, ipi_list
from machines import Guest
from test_waits import check_accounts

STORMS = """for storm in 'membarrier 0,1' 'tlb 1,0' 'wakeups 0,1'; do
        load $storm 1000 >/dev/null & storms="$storms $!"
    done
"""


@pytest.fixture(scope="module")
def unpreemptible():
    with Guest("6.12-amd64", "--append", "preempt=none") as guest:
        yield guest


@pytest.mark.lab
def test_with_no_preemption_it_streams_storms_and_starts_again_and_again(unpreemptible):
    result = unpreemptible.run(STORMS + """
        mkdir d; unshare -m sh -c 'mount -t debugfs none d; cat d/sched/preempt'
        for i in 1 2 3 4 5 6; do
            sampletop -J -F 99 -n 2 -d 0.2 --stream --ring-size 16k >out || break
            grep -v '^{"type":"event"' out
        done; kill $storms; wait""")
    assert "(none)" in result.out and len(result.frames) == 6 * 2, result.err
    for first in range(0, 12, 2):
        frames = result.frames[first:first + 2]
        check_sums(frames)
        assert count([frame["rings"][0] for frame in frames], "delivered") > 0


@pytest.mark.lab
@pytest.mark.alone
def test_beyond_its_share_it_sheds_detail_keeps_the_counts_and_says_so(unpreemptible):
    """While the host runs the guest's two CPUs in turns, the sender mostly waits, and that is no
    storm. So the load goes on until there has been one."""
    result = unpreemptible.run("""
        interrupts; start -S none --stacks-of ipi --stream --ring-size 16k -d 0.5; interrupts
        for i in $(seq 10); do
            load membarrier 0,1 60 10000
            ! grep -q '"shed":[1-9]' out.jsonl || break
        done
        interrupts; halt; interrupts; grep -v '^{"type":"event"' out.jsonl""")
    check_sums(result.frames)
    check_entries(result, exact=True)
    assert count([frame["loss"] for frame in result.frames], "shed") > 0
    assert "a quarter of a CPU" in result.err
    raised = count([row["ipi"] for row in cpu_rows(result.frames, 0)], "raise")
    loads = result.having("calls")
    assert raised >= count(loads, "calls") - count(loads, "target_switches") - count(
        ipi_list(result.frames, "senders", to=1, context="own"))
    assert any(frame["stacks"]["cut"]["shed"] for frame in result.frames)


@pytest.mark.lab
@pytest.mark.alone
def test_waits_noise_and_spans_shed_their_detail_and_keep_their_sums(unpreemptible):
    """A storm of calls puts the CPU beyond the share, and a rival preempts it."""
    result = unpreemptible.run("""
        start -S none --waits --noise --span syscall:getuid --counter cpu-clock -d 0.5
        load duty 1 600 100 2000 >/dev/null & rival=$!
        load calls 1 3; kill $rival; stop""")
    check_accounts(result.frames)
    storm, tid = [frame for frame in result.frames if frame["loss"]["shed"]], result.truth["pid"]
    spans = [span for frame in result.frames for span in frame["spans"]]
    assert count([row for span in spans for row in span["tasks"]
                  if (row["tid"], row["comm"]) == (tid, "calls")]) == result.truth["calls"]
    assert count([span["counters"]["cpu-clock"] for span in spans], "unmeasured") > count(spans) / 2
    behind = [row for frame in storm for row in frame["waits"]
              if (row["tid"], row["state"]) == (tid, "runnable")]
    assert count([row for row in behind if not row["by"]], "ns") > count(behind, "ns") / 2
    lost = count([row for frame in storm for row in frame["noise"] if row["cpu"] == 1], "ns")
    assert count(storm, "noise_victims_rest") > lost / 2 > 0


@pytest.mark.lab
@pytest.mark.alone
def test_the_reader_of_a_storm_takes_a_bounded_share_of_a_cpu(unpreemptible):
    """A quarter after a burst of 250 ms, by the scheduler's count for each of its threads."""
    result = unpreemptible.run(STORMS + """
        sampletop -J -S none --stream -d 1000 >/dev/null & monitor=$!
        until grep -qs tp_name.*call_function /proc/$monitor/fdinfo/*; do sleep 1; done; sleep 2
        ran() { echo "{\\"at\\":$(cut -d ' ' -f 1 /proc/uptime),\\"ran\\":$(
            cut -d ' ' -f 1 /proc/$monitor/schedstat)}"; }
        ran; sleep 6; ran; kill $storms; halt; wait""")
    before, after = result.having("ran")
    # Its debt may be twice the burst, and it may be in the middle of a batch.
    assert 0.1 < (after["ran"] - before["ran"]) / 1e9 < (after["at"] - before["at"]) / 4 + 0.6


def system_calls(host, options):
    return host.run(f"""strace -f -o log -e bpf,close,ioctl sampletop -J -n 2 -d 0.3 {options} >out
        cat log""").out


@pytest.mark.parametrize("options", ["", "--stream -g --waits"])
def test_one_thread_attaches_the_ipi_hooks_last_and_detaches_them_first(host, options):
    log = system_calls(host, options)
    attached = list(re.finditer(r'^(\d+) +bpf\(BPF_RAW_TRACEPOINT_OPEN.*name="(\w+)".* = (\d+)$',
                                log, re.M))
    of_ipis = [bool(re.match(".*ipi|csd_|reschedule_|call_function|irq_work_", hook[2]))
               for hook in attached]
    assert len({hook[1] for hook in attached}) == 1
    assert any(of_ipis) and of_ipis == sorted(of_ipis)

    def closes(since, until=None):
        return re.findall(rf"^{attached[0][1]} +close\((\d+)", log[since:until], re.M)

    last = attached[-1].end()
    links = {hook[3]: is_ipi for hook, is_ipi in zip(attached, of_ipis)
             if hook[3] not in closes(hook.end(), last)}
    closed = [links.pop(fd) for fd in closes(last) if fd in links]
    assert any(closed) and closed == sorted(closed, reverse=True)
    # It stops a timer from the timer's own handler, which can deadlock cpu-clock.
    assert "PERF_EVENT_IOC_REFRESH" not in log


def test_the_stream_has_no_ring_with_a_lock_and_no_map_of_maps(host):
    log = system_calls(host, "--stream")
    assert "BPF_MAP_TYPE_PROG_ARRAY" in log and not re.search("_OF_MAPS|TYPE_RINGBUF", log)


@pytest.mark.only("6.1-rt-amd64", "6.12-arm64")
def test_a_kernel_that_could_loop_gets_no_hook_at_the_end_of_irq_work(guest):
    result = guest.run("""export SAMPLETOP_HIDE_HOOKS=rcu_unlock_fix
        interrupts; start -F 99; interrupts; grep -h tp_name /proc/$monitor/fdinfo/*
        load membarrier 0,1 60 200; interrupts; stop; interrupts""")
    assert "sched_switch" in result.out
    ends = "irq_work_exit" if guest.arch == "amd64" else "ipi_exit|irq_handler_exit"
    assert not re.search(rf"\s({ends})\n", result.out)
    if guest.arch == "amd64":
        check_entries(result, exact=True)
    else:  # where one tracepoint ends every kind of IPI
        assert "CVE-2025-39744" in result.header["features"]["ipi_entry"]["why"]
