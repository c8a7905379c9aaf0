"""Time and states go to their true owners and names, also where that is hard to see."""
import re

import pytest

from frames import check_sums, count, cpu_of, cpu_rows, ipi_list, share, tasks
from machines import Guest, absent
from stacks import compile_c, heaviest, stacks


@pytest.mark.alone
@pytest.mark.only("6.12-amd64", "6.12-arm64")
@pytest.mark.parametrize("noise", ["", "--noise"])
def test_time_in_hard_interrupts_is_neither_user_nor_idle(guest, noise):
    """Each timer takes 500 us at least, and the kernel counts the timers' interrupts."""
    result = guest.run(f"""
        load slow-timers 0 600 500 >slow & slow=$!; ready slow
        load spin 1 600 >/dev/null & spinner=$!
        taskset 1 sampletop -J -F 99 -n 3 {noise}; kill $slow $spinner; wait""")
    frames = result.frames[1:]
    check_sums(result.frames)
    for frame in frames:
        cpu = cpu_of(frame, 1)
        timers = sum(cpu["tick"].values()) + sum(cpu["samples"].values())
        least = 100 * timers * 500e-6 / frame["seconds"]
        assert least > 8 and 0.9 * least < cpu["irq_pct"] <= cpu["pct"]["kernel"] + 0.01
        assert cpu["pct"]["user"] < 100 - 0.9 * least
        assert cpu_of(frame, 0)["pct"]["idle"] < 100 - cpu_of(frame, 0)["irq_pct"] + 0.01 < 99
    assert (cpu_of(frames[-1], 1)["verdict"], cpu_of(frames[-1], 1)["cause"]) != ("agree", None)
    assert tasks(frames, comm="spin")[-1]["irq_pct"] > 5
    if noise:
        timed = count([row for frame in frames for row in frame["noise"]
                       if row["cpu"] == 1 and row["kind"] in ("timer", "ipi", "irq")], "ns")
        said = sum(cpu_of(frame, 1)["irq_pct"] * frame["seconds"] * 1e7 for frame in frames)
        assert said == pytest.approx(timed, rel=0.2)  # each has the other's hooks in it


@pytest.mark.lab
@pytest.mark.alone
def test_a_kernel_that_times_interrupts_gives_no_false_verdict_and_no_time_is_taken_off_twice():
    """There a task's own clock, like its run time, stands still during interrupts and softirqs."""
    with Guest("small-amd64", "--append", "tsc=reliable") as guest:
        result = guest.run("""start -F 199 -d 2
            load slow-timers 0 600 400 >timers & slow=$!; ready timers
            load slow-timers 0 600 900 softirq_entry >soft & slow="$slow $!"; ready soft
            load spin 1 11; kill $slow; stop
            sampletop --replay out.jsonl -b --columns pid,cpu,kernel,command""")
    check_sums(result.frames)
    steady = [frame for frame in result.frames if tasks([frame], comm="spin")][1:-1]
    rows = cpu_rows(steady, 1)
    stat = {name: count([row["proc_stat"] for row in rows], name) for name in rows[0]["proc_stat"]}
    irq, softirq = (100 * stat[name] / sum(stat.values()) for name in ("irq", "softirq"))
    assert all(frame["system"]["irq_accounting"] for frame in steady) and irq > 10 and softirq > 0.5
    assert not any(row["verdict"] == "disagree" for row in cpu_rows(result.frames, 1))
    assert ("agree", "hard_irq") in [(row["verdict"], row["cause"]) for row in rows]
    # The table has no more than the load's own clock, and all of that in user mode.
    truth = result.truth
    lines = re.findall(rf"^ +{truth['pid']} .* ([\d.]+) +~?([\d.]+) +spin$", result.out, re.M)
    listed = count(tasks(result.frames, comm="spin"), "runtime_ns") / 1e9
    assert listed == pytest.approx(truth["cpu_seconds"], abs=0.05) and len(lines) >= len(steady)
    for (cpu, kernel), frame in zip(lines[1:], steady):
        (task,) = tasks([frame], comm="spin")
        assert float(cpu) == pytest.approx(task["runtime_ns"] / 1e7 / frame["seconds"], abs=0.06)
        assert float(kernel) <= 100 * (task["samples"]["kernel"] + 1) / task["samples"]["user"]


@pytest.mark.parametrize("options", ["-C 0", "-S none"])
def test_a_task_on_a_cpu_that_is_not_sampled_has_its_run_time(host, options):
    result = host.run(f"sampletop -J -d 0.2 {options} --record file -- load spin 1 0.5; cat file")
    (summary,), truth = result.of_type("summary"), result.truth["cpu_seconds"]
    listed = count(tasks(result.frames, pid=result.truth["pid"]), "runtime_ns") / 1e9
    # It exits after its report, and the first frame begins after its birth.
    assert summary["runtime"] == pytest.approx(truth, abs=0.02) == listed


def test_a_group_has_the_memory_of_its_sleepers(host):
    result = host.run("""cp $(which load) hoarder
        for i in 1 2 3; do ./hoarder resident - 60 40 >said$i & all="$all $!"; ready said$i; done
        printf resident >/proc/$$/comm; (while :; do :; done) & all="$all $!"
        sampletop -b -n 1 -d 0.3 --group name --columns +res
        for pid in $$ $all; do grep VmRSS /proc/$pid/status; done; kill $all""")
    truth = sum(map(int, re.findall(r"VmRSS:\s*(\d+)", result.out))) / 1024
    row = next(line for line in result.out.splitlines() if "resident" in line)
    assert truth > 120 and float(re.search(r"([\d.]+)M", row)[1]) == pytest.approx(truth, abs=4)


def blocked_on(result, pid):
    return [row["on"] for row in result.frames[-1]["waits"]
            if row["pid"] == pid and row["state"] == "blocked"]


# reach PID LETTER waits until the kernel shows the process in that state.
REACH = 'reach() { until grep -q "^State:.$2" /proc/$1/status; do sleep 0.02; done; }\n'


@pytest.mark.parametrize("call, name", [("sleep(60)", "clock_nanosleep"),
                                        ("poll(0, 0, 60000)", "poll"),
                                        ("sem_timedwait(&s, &t)", "futex")])
def test_a_call_keeps_its_name_after_a_stop_and_a_continue(host, tmp_path, call, name):
    compile_c(tmp_path / "waiter", f"""#include <poll.h>
        #include <semaphore.h>
        #include <unistd.h>
        sem_t s; struct timespec t = {{ 1L << 40 }};
        int main(void) {{ return {call}; }}""")
    result = host.run(REACH + """./waiter & pid=$!; echo "{\\"waiter\\":$pid}"
        until grep -q waiter /proc/$pid/comm; do sleep 0.02; done
        reach $pid S; kill -STOP $pid; reach $pid T; kill -CONT $pid; reach $pid S
        sampletop -J --waits -p $pid -d 0.1 -n 1; kill $pid""", tmp_path)
    (on,) = blocked_on(result, result.having("waiter")[0]["waiter"])
    assert on.endswith(name)  # arm64 has only ppoll


def test_the_calls_of_a_32_bit_program_have_their_names(host, tmp_path):
    if host.arch != "amd64":
        absent("its compiler makes no 32-bit code")
    compile_c(tmp_path / "old", 'void _start(void) { __asm__("mov $29, %eax; int $0x80"); }',
              "-m32", "-nostdlib", "-static")
    result = host.run(REACH + """./old & pid=$!; echo "{\\"waiter\\":$pid}"
        until grep -q old /proc/$pid/comm; do sleep 0.02; done; reach $pid S
        sampletop -J --waits -p $pid -d 0.1 -n 1; kill $pid""", tmp_path)
    assert blocked_on(result, result.having("waiter")[0]["waiter"]) == ["pause"]


HOLDS = {
    "asleep": ("sleep 600 & pid=$!", "S"),
    "stopped": ("sleep 600 & pid=$!; kill -STOP $pid", "T"),
    "traced": ("sleep 600 & pid=$!; strace -o log -p $pid 2>&- & "
               "until grep -qs . log; do sleep 0.02; done; kill -STOP $pid", "t"),
    "uninterruptible": ("load hung - 600 >/dev/null & pid=$!", "D"),
    "zombie": ("sh -c 'sleep 0.1 & echo $! >child; exec sleep 600' & parent=$!; ready child; "
               "pid=$(cat child)", "Z"),
}


@pytest.mark.parametrize("hold", HOLDS)
@pytest.mark.parametrize("listing", ["-p $pid", "--all"])
def test_a_state_is_that_of_ps(host, hold, listing):
    script, letter = HOLDS[hold]
    result = host.run(f"""{REACH}{script}; reach $pid {letter}
        echo "{{\\"held\\":$pid,\\"ps\\":\\"$(ps -o s= -p $pid)\\"}}"
        sampletop -J -n 1 -d 0.1 {listing}; kill -9 $pid $parent""")
    (ps,) = result.having("held")
    assert [task["state"] for task in tasks(result.frames, tid=ps["held"])] == [ps["ps"]]


@pytest.mark.only("6.1-amd64", "newest-amd64")
def test_a_frozen_task_has_the_kernels_letter_and_waits_for_the_freezer(guest):
    result = guest.run("""group=/sys/fs/cgroup/frozen; mkdir $group
        load spin 1 600 >/dev/null & pid=$!; echo $pid >$group/cgroup.procs
        start -F 99 -d 0.3 --waits -p $pid; echo 1 >$group/cgroup.freeze; more 3
        echo "{\\"ps\\":\\"$(cut -d ' ' -f 3 /proc/$pid/stat)\\",\\"held\\":$pid}"
        stop; kill -9 $pid; wait $pid; rmdir $group""")
    (ps,) = result.having("held")
    assert tasks(result.frames[-2:-1], tid=ps["held"])[0]["state"] == ps["ps"]
    assert blocked_on(result, ps["held"]) == ["freezer"]


TWIN = """__attribute__((noipa)) void %s(void) { for (volatile long n = 0; n < 2e8; n++); }
    int main(void) { %s(); }"""
MOUNTS = {
    "btrfs": """truncate -s 130M image; mkfs.btrfs -q image >/dev/null; mount -o loop image mnt
        for twin in one two; do
            btrfs -q subvolume create mnt/$twin; cp $twin mnt/$twin/app; touch -d @1 mnt/$twin/app
        done""",
    "overlay": """mkdir top; mount -t tmpfs none top; mkdir top/l top/u top/w
        for twin in one two; do mkdir top/l/$twin; cp $twin top/l/$twin/app; done
        mount -t overlay none -o lowerdir=top/l,upperdir=top/u,workdir=top/w,metacopy=on mnt
        chown 1 mnt/one/app mnt/two/app""",
}


@pytest.mark.parametrize("filesystem", MOUNTS)
def test_files_that_look_alike_keep_their_own_names(host, tmp_path, filesystem):
    """Subvolumes repeat inode numbers, and with metacopy a file's data has another inode."""
    with open("/proc/filesystems") as known:
        if f"\t{filesystem}\n" not in known.read():
            absent(f"its kernel has no {filesystem}")
    for twin, name in (("one", "grind_beans"), ("two", "steep_herbs")):
        compile_c(tmp_path / twin, TWIN % (name, name))
    (tmp_path / "script").write_text(f"""mkdir mnt; {MOUNTS[filesystem]}
        sampletop -g --record file --summary summary -- sh -c 'mnt/one/app; mnt/two/app'""")
    result = host.run("unshare -m sh -e script; cat file", tmp_path)
    by_pid = {}
    for stack in stacks(result.frames, comm="app"):
        by_pid.setdefault(stack.pid, []).append(stack)
    assert sorted(heaviest(own)[1][-1] for own in by_pid.values()) == ["grind_beans", "steep_herbs"]


@pytest.mark.only("6.12-amd64")
def test_a_timer_with_no_tracepoint_of_its_own_still_owns_its_ipis(guest):
    """So it is on Hyper-V. A timer on CPU 0, which a spinner has, wakes a sleeper on CPU 1."""
    result = guest.run("""export SAMPLETOP_HIDE_HOOKS=local_timer_entry,local_timer_exit
        load spin 0 600 >/dev/null & spinner=$!; load duty 1 600 100 >/dev/null & other=$!
        sampletop -J -F 99 -n 3; kill $spinner $other; wait""")
    senders = ipi_list(result.frames, "senders")
    assert count([row for row in senders if row["context"] == "irq"]) > 0
    assert not [row for row in senders if (row["comm"], row["context"]) == ("spin", "task")]


@pytest.mark.only("6.12-amd64")
@pytest.mark.alone
@pytest.mark.parametrize("hz, least", [(199, 20), (997, 200)])
def test_a_limit_that_the_kernel_lowers_during_the_run_explains_the_samples_that_it_costs(
        guest, hz, least):
    """One timer is slower than the tick, and one faster. A restart discards part of a period,
    which is all of the first one's loss, and a third of the second one's."""
    result = guest.run(f"""limit=/proc/sys/kernel/perf_event_max_sample_rate; old=$(cat $limit)
        load spin 1 600 >/dev/null & spinner=$!
        start -S clock -F {hz} --force -C 1 -d 0.5; more 1; echo 100 >$limit; more 4; stop
        echo $old >$limit; kill $spinner""")
    late = result.frames[-3:-1]
    missed = count(cpu_rows(late, 1), "missed")
    assert count([frame["loss"] for frame in late], "throttled") > 0.75 * missed and missed > least
    assert share(late, 1, "idle") < 1
