"""Groups, signals and priorities on the real kernel. Each test selects only its own processes."""
import os
import signal
import subprocess

import pytest

from machines import environment, eventually, is_running, read_recording
from terminal import Terminal

OURS = f"-d 0.3 -p {os.getpid()} --children"


def nice_values(pid):
    return {os.getpriority(os.PRIO_PROCESS, int(tid)) for tid in os.listdir(f"/proc/{pid}/task")}


def test_a_signal_goes_only_to_the_named_task_and_only_after_y(tmp_path, load):
    other, victim = load("exec", "-", "120", "true"), load("resident", "-", "120", "1")
    with Terminal(tmp_path, f"sampletop {OURS} --all") as terminal:
        terminal.expect("COMMAND")
        terminal.expect(rf"Signal for resident \({victim.pid}\)", "F3", "resid", "Enter", "k")
        terminal.expect("'nonsense' is no signal", "nonsense", "Enter")
        terminal.expect(rf"Send SIGKILL to resident \({victim.pid}\)\? y/n", "C-u", "kill", "Enter")
        terminal.expect("Nothing was done", "Enter")
        terminal.expect("SIGSTOP was sent", "F9", "stop", "Enter", "y")
        assert os.WSTOPSIG(os.waitpid(victim.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
        terminal.expect("SIGKILL was sent", "k", "9", "Enter", "y")
        assert victim.wait() == -signal.SIGKILL and is_running(other.pid)
        terminal.quit()


@pytest.mark.parametrize("keys", ["k Enter", "F8"])
def test_a_pid_that_is_reused_before_the_answer_is_left_alone(tmp_path, host, keys):
    """In a PID namespace of its own, where the next pid can be chosen."""
    os.mkfifo(tmp_path / "swap")
    (tmp_path / "script").write_text("""
        sleep 600 & first=$!
        (read _ <swap; kill -9 $first; while [ -e /proc/$first ]; do sleep 0.05; done
         echo $((first - 1)) >/proc/sys/kernel/ns_last_pid; sleep 601 & echo $first $! >ids
         read _ <swap; cut -d' ' -f3,19 /proc/$first/stat >state) &
        sampletop -d 0.3 -p $first </dev/tty & wait $first; wait $!""")
    with Terminal(tmp_path, "unshare -fp --mount-proc --kill-child sh script") as terminal:
        terminal.expect(" sleep$")
        terminal.expect("y/n", *keys.split())
        (tmp_path / "swap").write_text("\n")
        first, second = eventually(lambda: (tmp_path / "ids").exists()
                                   and (tmp_path / "ids").read_text().split())
        assert first == second
        terminal.expect("Nothing has changed: that task has exited", "y")
        (tmp_path / "swap").write_text("\n")
        state = eventually(lambda: (tmp_path / "state").exists()
                           and (tmp_path / "state").read_text().split())
        assert state[0] in "RS" and int(state[1]) == os.getpriority(os.PRIO_PROCESS, 0)
        terminal.quit()


def test_nice_is_for_each_thread_of_a_process_or_for_the_one_thread(tmp_path, load):
    threads = load("sleepers", "-", "120", "3")
    threads.stdout.readline()
    usual = os.getpriority(os.PRIO_PROCESS, 0)
    with Terminal(tmp_path, f"sampletop -d 0.3 -p {threads.pid} --columns +prio") as terminal:
        terminal.expect("sleepers")
        terminal.expect(rf"Renice sleepers \({threads.pid}\) from {usual} to {usual + 2},",
                        "F8", "F8", "F8", "F7")
        terminal.expect(rf" {usual + 22} .* sleepers\n[\s\S]*now has nice {usual + 2}", "y")
        assert nice_values(threads.pid) == {usual + 2}
        terminal.expect(f"Renice thread .* from {usual + 2} to {usual + 1}", "H", "End", "F7")
        terminal.expect("now has nice", "y")
        assert nice_values(threads.pid) == {usual + 1, usual + 2}
        terminal.expect("all threads alike", "H", "F8")
        terminal.expect("its other threads moved as much", "y")
        assert nice_values(threads.pid) == {usual + 2, usual + 3}
        terminal.quit()


def test_readonly_turns_both_off_and_says_so(tmp_path, load):
    victim = load("exec", "-", "120", "true")
    with Terminal(tmp_path, f"sampletop -d 0.3 -p {victim.pid} --readonly") as terminal:
        terminal.expect("exec")
        for key in ("k", "F9", "F7", "F8"):
            terminal.expect("With --readonly no task", key)
            terminal.expect_gone("--readonly", "Space")
        terminal.quit()


def test_sleepers_are_walked_only_while_something_needs_them(tmp_path, load):
    big = load("resident", "-", "120", "300")
    big.stdout.readline()

    def comes_to(sleepers):
        eventually(lambda: [frame["settings"]["sleepers"] for frame in
                            read_recording(tmp_path / "file").frames[-1:]] == [sleepers])

    with Terminal(tmp_path, f"sampletop {OURS} --record file") as terminal:
        assert "resident" not in terminal.expect(r"total of \d+").string
        comes_to("processes")  # for the total of the filter
        terminal.expect(rf"total of \d+\n +{big.pid} .* 30\dM .* resident", "M")
        terminal.expect_gone("resident", "P")
        terminal.expect("[├└] resident", "F5")
        terminal.keys("F5", "i")
        comes_to("threads")
        terminal.keys("i", "=")
        comes_to("none")
        terminal.keys("M")
        comes_to("processes")
        terminal.quit()


@pytest.mark.slow
def test_details_stacks_and_waits_are_those_of_a_group_short_lived_members_too(tmp_path, load):
    load("descend", "0", "120", "3")
    loop = subprocess.Popen(["sh", "-c", "while :; do load functions 1 0.1; done >/dev/null"],
                            env=environment(tmp_path), process_group=0)
    try:
        with Terminal(tmp_path, f"sampletop {OURS} -d 0.5 --group name", 100, 30) as terminal:
            terminal.expect(r"functions \(\d+ exited\)")
            terminal.expect(r"in program functions[\s\S]*total of \d[\s\S]*functions ×\d+ exited",
                            "F3", "functions", "Enter", "Enter")
            screen = terminal.expect(r"program functions: [\s\S]* \d{3} .* seventy$",
                                     "Enter").string
            assert "thirty" in screen and "burn" not in screen
            screen = terminal.expect(r"program functions +\d{3,} samples[\s\S]*seventy", "S").string
            assert "descend" not in screen
            assert "descend" not in terminal.expect(
                r"program functions, \d+ threads\n wall ", "8").string.partition("TIME")[0]
            terminal.expect(r"in program functions", "1")
            terminal.expect(r"PROGRAM[\s\S]*descend", "Escape")
            terminal.quit()
    finally:
        os.killpg(loop.pid, signal.SIGKILL)
        loop.wait()


def test_the_sleeps_of_a_group_are_followed_without_a_filter_in_the_kernel(tmp_path, load):
    nappers = [load("naps", "-", "120") for _ in range(3)]
    with Terminal(tmp_path, "sampletop -d 0.5 --group name", 100, 30) as terminal:
        terminal.expect(r" 3 root .* naps$")
        terminal.expect(rf"program naps, {len(nappers)} threads[\s\S]*naps \(several\) +block",
                        "F3", "naps", "Enter", "8")
        terminal.quit()
