"""Signals, descriptors and storage, as scripts and service managers leave them."""
import contextlib
import fcntl
import os
import re
import signal
import subprocess

import pytest

from frames import check_sums
from machines import Result, environment, eventually, is_running, read_recording

pytestmark = pytest.mark.shared


@contextlib.contextmanager
def started(folder, *options, **settings):
    with subprocess.Popen(["sampletop", *options], cwd=folder, env=environment(folder),
                          **settings) as process:
        try:
            yield process
        finally:
            process.kill()


def test_under_nohup_a_hangup_changes_nothing_and_kill_int_still_ends_it(host):
    result = host.run("""
        nohup sampletop -q -d 0.1 --record out.jsonl 2>&- & monitor=$!
        ready out.jsonl; kill -HUP $monitor
        goal=$(($(frames) + 3))
        until [ $(frames) -ge $goal ]; do kill -0 $monitor || exit; sleep 0.05; done
        kill -INT $monitor; wait $monitor; echo $?
        mkfifo pipe; sampletop --replay pipe >replayed & exec 3>pipe
        kill -INT $!; wait $!; echo $?""")
    assert (result.out.split(), result.err) == (["0", "130"], "")


def test_serve_answers_and_ends_after_a_suspend(tmp_path, host):
    def state():
        return open(f"/proc/{process.pid}/stat").read().rpartition(") ")[2][0]

    # A process group with no parent in its session cannot be stopped.
    with started(tmp_path, "--serve", "-S", "clock", "-d", "0.1", process_group=0,
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTSTP)
        eventually(lambda: state() == "T")
        process.send_signal(signal.SIGCONT)
        out, _ = process.communicate(b'{"id":7,"op":"delay","args":{"delay":0.5}}\n', 60)
    result = Result(process.returncode, out.decode(), "")
    assert [(reply["id"], reply["ok"]) for reply in result.of_type("reply")] == [(7, True)]
    assert result.frames[-1]["source"]["name"] == "clock"


@pytest.fixture
def small_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        os.set_blocking(reader.fileno(), True)
        yield reader


def test_a_recording_outlasts_a_reader_that_pauses_and_delays_no_frame(tmp_path, host, small_pipe):
    """The reader takes nothing until all 25 frames have been shown."""
    with started(tmp_path, "-J", "-d", "0.1", "-n", "25", "--record", "pipe",
                 stdout=subprocess.PIPE) as process:
        shown = b"".join(process.stdout.readline() for _ in range(1 + 25))
        assert small_pipe.read() == shown and process.wait(60) == 0
    check_sums(Result(0, shown.decode(), "").frames)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_although_the_recording_is_stuck(tmp_path, host, small_pipe, number):
    with started(tmp_path, "-J", "-d", "0.1", "--record", "pipe", stdout=subprocess.PIPE,
                 stderr=subprocess.PIPE) as process:
        for _ in range(4):
            process.stdout.readline()
        process.send_signal(number)
        _, said = process.communicate(timeout=60)
    assert process.returncode == 1 and b"the recording lacks its end" in said


@pytest.mark.parametrize("stuck, call", [("out", "write"), ("m.prom", "/^rename")])
def test_storage_that_hangs_delays_no_frame_and_no_signal(tmp_path, host, stuck, call):
    """Every write to the output, or each renaming of the textfile, takes an hour."""
    hang = ["strace", "-fqq", "-o", "/dev/null", "--seccomp-bpf", "-e", f"trace={call}",
            "-e", f"inject={call}:delay_enter=3600s"]
    hang += ["-P", tmp_path / "out"] if stuck == "out" else []
    with open(tmp_path / "out", "w") as out, subprocess.Popen(
            [*hang, "sh", "-c",
             "echo $$ >pid; exec sampletop -J -d 0.1 --record file --prometheus m.prom"],
            cwd=tmp_path, env=environment(tmp_path), stdout=out, process_group=0) as tracer:
        try:
            eventually(lambda: len(read_recording(tmp_path / "file").frames) > 5)
            assert not (tmp_path / stuck).exists() or not (tmp_path / stuck).read_text()
            pid = int((tmp_path / "pid").read_text())
            os.kill(pid, signal.SIGTERM)
            eventually(lambda: not is_running(pid))
        finally:
            os.killpg(tracer.pid, signal.SIGKILL)
    assert read_recording(tmp_path / "file").frames[-1]["partial"]


@pytest.mark.slow
def test_too_few_descriptors_is_said_to_be_that_at_every_step(host):
    """Up to the least limit at which it works, which must then cost no feature."""
    options = "-J -n 1 -d 0.1 --stream --span syscall:getsid --counter cpu-clock --record file"
    usual = host.run(f"sampletop {options}")
    for limit in range(12, 10000, 12 + len(usual.header["cpus"])):
        result = host.run(f"ulimit -n {limit}; sampletop {options}")
        if result.status == 0:
            break
        assert result.status == 1 and re.fullmatch(r"sampletop: .*ulimit -Hn\n", result.err)
    assert limit > 100 and result.header["features"] == usual.header["features"]
    assert all(cpu["proc_stat"] for cpu in result.frames[0]["cpus"]) and result.err == ""


def test_a_limit_on_the_size_of_files_costs_no_feature(host):
    """The loader keeps the kernel's types in a file in memory, which such a limit would refuse."""
    usual, limited = host.run("sampletop -J -n 1 -d 0.1; ulimit -f 1; "
                              "sampletop -J -n 1 -d 0.1").of_type("header")
    assert limited["features"] == usual["features"]


def test_closed_standard_descriptors_are_not_taken_for_our_own(host):
    result = host.run("""
        sampletop --serve <&- >served; echo $?
        sampletop -J -n 1 >&-; echo $?; sampletop --version >/dev/full; echo $?
        sampletop -q -n 1 -d 0.1 --record file <&- >&- 2>&-; echo $?
        sampletop -- sh -c 'test -e /proc/$$/fd/0; echo $?' <&- 2>&-; cat file""")
    assert result.out.split()[:5] == ["0", "1", "1", "0", "1"] and len(result.frames) == 1
    assert re.fullmatch(r".* output is closed; .*\n.* No space left .*\n", result.err)


def test_with_q_a_textfile_that_cannot_be_written_is_a_failure(host):
    result = host.run("""
        mkdir full; unshare -m sh -c 'mount -t tmpfs -o size=4k none full; echo x >full/x
            sampletop -q -d 0.1 --prometheus full/m.prom; echo $?
            sampletop -q -d 0.1 -n 2 --prometheus full/m.prom --record file; echo $?'; cat file""")
    assert result.out.split()[:2] == ["1", "1"] and len(result.frames) == 2
    assert result.err.count("No space left on device; free some space") == 2
