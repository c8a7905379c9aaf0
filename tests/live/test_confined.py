"""Containers, and less than root."""
import re

import pytest

from frames import check_sums, cpu_of, samples, tasks
from machines import Guest

pytestmark = pytest.mark.shared


def states(result):
    return {name: feature["state"] for name, feature in result.header["features"].items()}


def test_in_a_pid_namespace_pids_are_the_viewers_own(machine):
    result = machine.run(f"""
        load named 0 600 outsider >/dev/null & outsider=$!
        unshare -pfm --mount-proc sh -c '
            load named 1 600 insider & inside=$!
            unshare -pf load named 1 600 nested >/dev/null &
            sampletop -J -F {machine.hz} -n 1; kill $inside; wait $inside'
        kill $outsider""")
    check_sums(result.frames)
    assert result.truth["pid"] < 10
    assert [(t["kind"], t["pid"], t["ppid"]) for t in tasks(result.frames, comm="insider")] == [
        ("task", result.truth["pid"], 1)]
    assert [1 < task["pid"] < 10 for task in tasks(result.frames, comm="nested")] == [True]
    outside = tasks(result.frames, comm="outsider")
    assert [(task["kind"], task["pid"], task["tid"]) for task in outside] == [
        ("foreign", None, None)]
    assert samples(outside) > 0


@pytest.mark.only("6.1-arm64", "6.12-amd64")
def test_cgroup_keeps_that_group_and_those_below_it(guest):
    result = guest.run("""
        for group in a a/b ab; do
            mkdir /sys/fs/cgroup/$group
            load named 1 600 $group & pids="$pids $!"
            echo $! >/sys/fs/cgroup/$group/cgroup.procs
        done
        sampletop -J -F 99 -n 2 --cgroup /sys/fs/cgroup/a/; kill $pids; wait
        ! sampletop --cgroup nowhere""")
    check_sums(result.frames)
    assert {(t["comm"], t["cgroup"]) for t in tasks(result.frames)} == {
        ("a", "/a"), ("a/b", "/a/b")}
    assert result.frames[-1]["filtered"]["user"] > 0
    assert "no cgroup 'nowhere'" in result.err


@pytest.mark.parametrize("how, words", [
    ("nobody", "CAP_BPF and CAP_PERFMON"), ("no-bpf", "seccomp"), ("userns", "user namespace")])
@pytest.mark.only
def test_without_bpf_one_line_names_the_cause(machine, how, words):
    result = machine.run(f'cp "$(which sampletop)" .; load confine - 0 {how} ./sampletop --check')
    assert (result.status, result.out) == (1, "")
    assert words in result.err and len(result.err.splitlines()) == 1


@pytest.mark.only
def test_when_perf_is_refused_only_the_default_source_gives_way(machine):
    result = machine.run("load confine - 0 no-perf sampletop -J -n 1 -d 0.2; "
                         "! load confine - 0 no-perf sampletop -J -n 1 -S jitter")
    assert [frame["source"]["name"] for frame in result.frames] == ["tick"]
    assert "not jitter" in result.header["notice"] and "seccomp" in result.header["notice"]
    assert "seccomp" in result.err


@pytest.mark.only("6.1-arm64", "6.12-amd64")
def test_two_capabilities_and_sysctls_lose_only_what_they_must(guest):
    everything = states(guest.run("sampletop --check -J"))
    strict = guest.run("echo 3 >/proc/sys/kernel/perf_event_paranoid; "
                       "load confine - 0 caps sampletop -J -n 1 -d 0.3")
    everything.update(ftrace_rings="denied", func_spans="off")
    perf = dict.fromkeys(("jitter", "clock", "cycles"), "denied")
    assert states(strict) == {**everything, **perf}
    assert "sysctl kernel.perf_event_paranoid=2" in strict.header["notice"]
    assert strict.frames[0]["source"]["name"] == "tick"

    hidden = guest.run("""
        echo 2 >/proc/sys/kernel/perf_event_paranoid; echo 2 >/proc/sys/kernel/kptr_restrict
        load membarrier 0,1 600 & load confine - 0 caps sampletop -J -n 1 -F 99; kill $!; wait
        echo 3 >/proc/sys/kernel/perf_event_paranoid; echo 0 >/proc/sys/kernel/kptr_restrict""")
    assert states(hidden) == everything
    assert samples(tasks(hidden.frames, pid=hidden.truth["pid"])) > 0
    assert sum(cpu_of(hidden.frames[0], 1)["tick"].values()) > 0
    if everything["ipi_function"] == "on":
        assert hidden.frames[0]["ipi"]["senders"][0]["function"] == "ipi_mb"


@pytest.mark.only
def test_a_lowered_rate_limit_lowers_only_the_default_rate(guest):
    result = guest.run("""
        limit=/proc/sys/kernel/perf_event_max_sample_rate; old=$(cat $limit); echo 100 >$limit
        sampletop -J -n 1 -d 0.3; sampletop -F 499; echo $?; echo $old >$limit""")
    assert result.frames[0]["source"]["hz"] == 70
    assert "perf_event_max_sample_rate" in result.header["notice"]
    assert result.out.endswith("\n2\n") and "perf_event_max_sample_rate is 100" in result.err


@pytest.mark.only
def test_setuid_is_refused(guest):
    result = guest.run("cp /bin/sampletop .; chmod 4755 sampletop; "
                       "load confine - 0 nobody ./sampletop -- id")
    assert (result.status, result.out) == (1, "") and "setuid" in result.err


@pytest.mark.only
def test_a_containers_own_proc_stat_gets_no_verdict(guest):
    result = guest.run("""unshare -m sh -c '
        cat /proc/stat >stat; mount -o bind stat /proc/stat; sampletop -J -n 1 -F 99'""")
    assert {(c["verdict"], c["cause"]) for c in result.frames[0]["cpus"]} == {
        ("unsure", "container")}


@pytest.mark.only
def test_without_btf_one_line_names_the_cause(guest):
    result = guest.run("unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; sampletop'")
    assert (result.status, result.out) == (1, "")
    assert "CONFIG_DEBUG_INFO_BTF" in result.err and len(result.err.splitlines()) == 1


@pytest.mark.lab
@pytest.mark.parametrize("kernel", ["6.12-amd64", "6.1-arm64"])
def test_lockdown_loses_only_what_reads_kernel_memory(kernel):
    with Guest(kernel, "--append", "lockdown=confidentiality") as guest:
        result = guest.run("start -F 99; load spin 1 1; stop")
    lost = {name: feature["why"] for name, feature in result.header["features"].items()
            if feature["state"] == "denied"}
    assert all(re.search("^ipi_|_rings$|stacks$|^waits$|^noise$|^user_spans$|^files$|"
                         "^connections$|^memory_stalls$", name)
               and "lockdown" in why for name, why in lost.items())
    assert lost.keys() >= {"stacks", "user_stacks", "waits", "noise", "user_spans", "files",
                           "connections", "memory_stalls", "memory_stacks"}
    assert ("ipi_entry" in lost) == ("ipi_raise" in lost) == (guest.arch == "arm64")
    assert samples(tasks(result.frames, comm="spin")) > 0
