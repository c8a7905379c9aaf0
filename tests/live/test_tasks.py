"""Whose rows a frame has, and under which names."""
import subprocess

import pytest

from frames import check_sums, count, tasks
from machines import read_recording


@pytest.mark.slow
@pytest.mark.parametrize("table", ["", "--max-tasks 100"])
def test_a_filter_comes_before_every_cap(host, tmp_path, table):
    """The caps are the kernel's table, the rows of a frame, and those with command lines."""
    result = host.run(f"""
        cp "$(which load)" .; chmod 755 .; load threads 1 60 3000 1000 >/dev/null & crowd=$!
        load confine - 0 nobody ./load sleepers 0 60 0 >light & ready light
        until [ $(ls /proc/$crowd/task | wc -l) -gt 3000 ]; do sleep 0.1; done
        sampletop -J -u nobody -c -n 2 -d 1.2 --record file {table}; kill -9 $! $crowd; cat light
        """, tmp_path)
    check_sums(result.frames)
    for frame in result.frames:
        assert [task["cmdline"] for task in tasks([frame], pid=result.truth["pid"])] == [
            "./load sleepers 0 60 0"]
    whole = read_recording(tmp_path / "file").frames[-1]
    assert whole["loss"]["full_tasks"] > 0 if table else len(whole["tasks"]) == 2048


def test_command_lines_follow_a_new_title_and_an_exec_and_mark_a_cut(host):
    result = host.run("""
        load retitle - 60 before >a & a=$!; load exec - 60 load exec - 60 after >b & b=$!
        load exec - 60 $(seq 200) >c & c=$!; ready a; ready b; ready c
        start -c -d 0.1 -p $a,$b,$c; more 2; kill -USR1 $a $b
        until grep -q xxxxxx /proc/$a/cmdline && [ $(wc -l <b) = 2 ]; do sleep 0.05; done
        more 2; stop; kill $a $b $c""")
    first, last = ([task["cmdline"] for task in sorted(frame["tasks"], key=lambda t: t["start_ns"])]
                   for frame in (result.frames[0], result.frames[-1]))
    assert first[:2] == ["load retitle - 60 before", "load exec - 60 load exec - 60 after"]
    assert last[:2] == ["load retitle - 60 xxxxxx", "load exec - 60 after"]
    assert last[2].endswith("...") and len(last[2]) == 255


def test_an_exec_from_a_second_thread_leaves_no_ghost(machine):
    result = machine.run(f"""
        load thread-exec 1 600 sleep 600 >truth & pid=$!; ready truth
        start -F {machine.hz} -d 0.2 -p $pid; more 2; kill -USR1 $pid
        until grep -qx sleep /proc/$pid/comm; do sleep 0.05; done
        more 3; stop; kill $pid; cat truth""")
    pid, tid = result.truth["pid"], result.truth["tid"]
    check_sums(result.frames)
    assert {task["tid"] for task in result.frames[0]["tasks"]} == {pid, tid}
    assert [(task["tid"], task["comm"]) for task in result.frames[-1]["tasks"]] == [(pid, "sleep")]
    assert tasks(result.frames, tid=tid)[-1]["state"] == "X"
    assert not count(tasks(result.frames, comm="sleep"), "exited")


def test_the_threads_old_id_ends_also_if_its_exec_waits_across_frames(host):
    """A tracer holds the leader at its exit, which the exec waits for."""
    result = host.run("""
        cat >hold <<'END'
import ctypes, os, sys
SEIZE, AT_EXIT, pid = 0x4206, 0x40, int(sys.argv[1])
libc = ctypes.CDLL(None)
assert libc.ptrace(SEIZE, pid, 0, AT_EXIT) == 0
for tid in {int(name) for name in os.listdir(f"/proc/{pid}/task")} - {pid}:
    libc.tgkill(pid, tid, 10)
os.waitpid(pid, 0)
print(flush=True)
open("go").read()
END
        load thread-exec 1 600 sleep 600 >truth & pid=$!; ready truth
        start -d 0.2 -p $pid; more 2
        mkfifo go; /usr/bin/python3 hold $pid >held & ready held; more 2; echo >go
        until grep -qx sleep /proc/$pid/comm; do sleep 0.05; done
        more 3; stop; kill $pid; cat truth""")
    *_, before, last = tasks(result.frames, tid=result.truth["tid"])
    assert (before["state"], last["state"]) == ("D", "X")
    assert [task["comm"] for task in result.frames[-1]["tasks"]] == ["sleep"]


@pytest.mark.slow
def test_the_old_id_gets_the_exit_also_if_a_frame_ends_within_the_exec(host, tmp_path):
    """The program has so many segments that some of its execs hold a frame's end between its new
    name and its tracepoint."""
    segments = range(1000)
    (tmp_path / "wide.s").write_text("".join(f'.section .s{n},"aw"\n.byte 1\n' for n in segments))
    subprocess.run(["gcc", "-no-pie", "-znoexecstack", "wide.s", "-xc", "-", "-o", "wide",
                    *(f"-Wl,--section-start=.s{n}={(n + 999) << 20:#x}" for n in segments)],
                   input="#include <unistd.h>\nint main(void) { pause(); }", text=True, check=True,
                   cwd=tmp_path)
    result = host.run("""
        for n in $(seq 100); do
            load thread-exec - 600 ./wide >truth$n & all="$all $!"; ready truth$n
        done
        start -F 4999 -d 0.1 -p $(echo $all | tr ' ' ,); more 2
        for pid in $all; do kill -USR1 $pid; sleep 0.03; done
        for pid in $all; do until grep -qx wide /proc/$pid/comm; do sleep 0.05; done; done
        more 3; stop; kill $all""", tmp_path)
    rows = tasks(result.frames)
    assert count(rows, "exited") == 100
    assert {row["state"] for row in rows if row["exited"]} == {"X"}
    assert [task["comm"] for task in result.frames[-1]["tasks"]] == ["wide"] * 100


def test_such_an_exec_leaves_no_entry_among_a_commands_descendants(host):
    result = host.run("""
        cat >script <<'END'
            for i in 1 2 3 4 5; do
                load thread-exec - 60 true >ready$i & until [ -s ready$i ]; do :; done
                kill -USR1 $!; wait $!
            done
            echo $PPID >done; read _ <end
END
        mkfifo end; sampletop -- sh script 2>&- & ready done
        entries() {
            for id in $(sed -n 's/^map_id:\\s*//p' /proc/$(cat done)/fdinfo/* 2>&- | sort -u); do
                /usr/sbin/bpftool map show id $id | grep -q 'name tagged' &&
                    /usr/sbin/bpftool map dump id $id | grep -c '^key'
            done
        }
        for i in $(seq 100); do [ "$(entries)" = 1 ] && break; sleep 0.1; done
        entries; echo >end; wait""")
    assert result.out.split() == ["1"]  # the shell itself; a task is freed a little after it ends


CHURN = """
    cd /sys/fs/cgroup; mkdir -p churn/kept; cd - >/dev/null
    churn() {
        for i in $(seq $1); do
            group=/sys/fs/cgroup/churn/pod$i; mkdir -p $group/box
            sh -c "echo \\$\\$ >$group/box/cgroup.procs; exec load named 1 0.05 job$i" >/dev/null
            rmdir $group/box $group
        done
    }
"""


@pytest.mark.only("6.1-arm64", "6.12-amd64", "newest-amd64")
def test_cgroups_that_come_and_go_are_all_named_without_a_walk(guest):
    result = guest.run(f"""{CHURN}
        start -F 99 --span syscall:getdents64; churn 20
        sh -c 'echo $$ >/sys/fs/cgroup/churn/kept/cgroup.procs; exec load named 1 0.05 kept'
        stop""")
    for number in range(1, 21):
        assert {task["cgroup"] for task in tasks(result.frames, comm=f"job{number}")} == {
            f"/churn/pod{number}/box"}
    assert {task["cgroup"] for task in tasks(result.frames, comm="kept")} == {"/churn/kept"}
    assert all(task["cgroup"] for task in tasks(result.frames))
    assert not [task for frame in result.frames for task in frame["spans"][0]["tasks"]
                if task["comm"] == "sampletop"]


@pytest.mark.only("6.12-amd64")
def test_cgroups_are_named_with_two_capabilities_too(guest):
    result = guest.run(f"""{CHURN}
        load named 1 600 kept & echo $! >/sys/fs/cgroup/churn/kept/cgroup.procs
        load confine - 0 caps sampletop -J -S tick -n 2; kill $!; wait""")
    assert {task["cgroup"] for task in tasks(result.frames, comm="kept")} == {"/churn/kept"}
