"""The Waits view: on a recording whose every figure is known, and live."""
import re

import pytest

from machines import Host
from recordings import frame, header, task, write
from terminal import Terminal

NAMES = {100: "client", 101: "server", 102: "\033[2Jhog"}


def thread(tid):
    return {"pid": tid, "tid": tid, "comm": NAMES[tid]}


def wait(tid, state, ms, by=None, **fields):
    return {**thread(tid), "state": state, "by": thread(by) if by in NAMES else by and {"irq": by},
            "count": 4, "ns": ms * 10 ** 6, "max_ns": ms * 10 ** 6 // 2, **fields}


def wall(tid, **ms):
    return {**thread(tid), **{f"{term}_ns": value * 10 ** 6 for term, value in ms.items()}}


def waiting(seq):
    return frame(
        seq, tasks=[task(100, "client", 400, runnable_ns=10 ** 8), task(101, "server")],
        waits=[wait(100, "blocked", 700, 101, kind="sleep", on="read"),
               wait(101, "blocked", 620, kind="disk", on="fdatasync") | {"by": {"irq": "nvme0q1"}},
               wait(102, "throttled", 300, cgroup="/batch"), wait(100, "runnable", 100, 102)],
        waits_rest=5 * 10 ** 6, loss={"full_waits": 3},
        walls=[wall(100, running=200, runnable=100, blocked=700),
               wall(101, running=380, blocked=620)],
        longest_runnable={**thread(100), "ns": (50 - 20 * seq) * 10 ** 6},
        wake_delays={"ns": {"count": 3, "sum": 4104000, "max": 4096000, "p50": 4000, "p99": 4096000,
                            "buckets": [[3840, 4095, 2], [3932160, 4194303, 1]]},
                     "worst": {**thread(100), "end_ns": -10 ** 9}})


@pytest.fixture
def recording(tmp_path):
    return write(tmp_path / "file", header(), waiting(0), waiting(1))


@pytest.fixture
def terminal(tmp_path, recording):
    with Terminal(tmp_path, "sampletop --replay file") as terminal:
        terminal.expect("END")
        yield terminal


def test_the_machine_is_ranked_without_its_sleeps_and_with_its_losses(terminal):
    terminal.expect(r"^ The most waiting: server \(101\) was blocked for 620ms in fdatasync", "8")
    terminal.expect(
        r"BECAUSE OF\n"
        r" +620ms +62.0 +310ms server \(101\) +disk wait fdatasync woken by irq nvme0q1\n"
        r" +300ms +30.0 +150ms \?\[2Jhog \(102\) +throttled +quota of /batch\n"
        r" +100ms +10.0 +50.0ms client \(100\) +runnable +behind \?\[2Jhog \(102\)\n\n")
    terminal.expect(r"wait table full: 3 counts have no row[\s\S]*5.00ms of waits have no row")
    terminal.expect(r"p50 4.00us, p99 4.10ms, worst 4.10ms at 00:00:00, client \(100\)")
    terminal.expect(r"FROM +WAKES\n +2.05us +2 #+$", "v")


def test_the_first_screen_has_the_weightiest_finding_and_its_key(terminal):
    terminal.expect(r"^ ! The most waiting: server \(101\) was blocked for 620ms in fdatasync"
                    r"[\s\S]*8\s+opens\s+Waits")


def test_enter_follows_the_chain_of_wakers_to_its_end_and_esc_goes_back(terminal):
    terminal.expect("COMMAND", "Down", "Up")
    terminal.expect(r"^ Blocked 70% of the time in read, waiting for server \(101\)\n"
                    r" client \(100\)\n"
                    r" wall 1.00s = running 200ms \+ runnable 100ms \+ blocked 700ms", "8")
    terminal.expect(r"^ Blocked 62% .* fdatasync.*\n client \(100\) > server \(101\)$", "Enter")
    terminal.expect("the chain ends here", "Enter")
    terminal.expect(r"totals of 2 s[\s\S]* 1.24s +62.0 +8 +310ms", "a")
    terminal.expect(r"^ client \(100\)\n wall 2.00s", "Escape")
    terminal.expect(r"hog \(102\)\n Its sleeps were not recorded", "Down", "Enter")
    terminal.expect("All tasks", "=")
    terminal.expect(r"^ server \(101\)\n wall", "i")
    terminal.expect(r"^ Tasks named cli\n wall[\s\S]*All tasks' delay", "/", "cli", "Enter")


def test_text_json_and_the_column_have_them_too(tmp_path, recording):
    text = Host().run("sampletop --replay file -b --view waits -p 101", tmp_path).out
    assert re.search(r"^Blocked 62% of the time in fdatasync, "
                     r"waiting for the disk \(irq nvme0q1\)\n"
                     r"wall 1.00s = running 380ms \+ runnable 0ns \+ blocked 620ms\n", text, re.M)
    assert "read" not in text and "5.00ms of waits have no row" in text
    listed = Host().run("sampletop --replay file -J -p 100", tmp_path).frames[0]
    assert {row["pid"] for row in listed["waits"] + listed["walls"]} == {100}
    assert [row["by"] for row in listed["waits"]] == [thread(101), thread(102)]
    assert "WAIT%" not in Host().run("sampletop --replay file -b", tmp_path).out
    assert re.search(r"WAIT% +COMMAND\n +10.0 +client\n +- +server\n", Host().run(
        "sampletop --replay file -b --columns wait%,command", tmp_path).out)


def test_the_longest_wait_for_a_cpu_is_shown_summed_and_filtered(tmp_path, terminal):
    terminal.expect(r"Longest unbroken wait for a CPU: 30.0ms, client \(100\)", "8")
    terminal.expect(r"totals of 2 s[\s\S]*wait for a CPU: 50.0ms", "a")
    for options, ns in [("", 5 * 10 ** 7), ("-p 100", 5 * 10 ** 7), ("-p 101", None)]:
        frames = Host().run(f"sampletop --replay file -J {options}", tmp_path).frames
        assert frames[0]["longest_runnable"] == (ns and {**thread(100), "ns": ns})


def test_a_wait_whose_user_is_not_known_passes_no_filter_and_is_counted(tmp_path, recording):
    """The hog has not run, so it has no row among the tasks."""
    listed = Host().run("sampletop --replay file -J -u root", tmp_path).frames[0]
    assert {row["pid"] for row in listed["waits"]} == {100, 101}
    assert listed["waits_rest"] == 305 * 10 ** 6


def test_a_narrow_screen_drops_lesser_columns_and_gives_the_selected_row_in_full(terminal):
    terminal.resize(72, 24)
    terminal.expect(r"% TASK .*\n.* server \(101\) +disk wait fdatasync woken by irq nvme0q1$", "8")
    terminal.resize(56, 24)
    terminal.expect(r"…[\s\S]*^ server \(101\)  disk wait  fdatasync  woken by irq\s+nvme0q1$")


@pytest.mark.parametrize("unseen, warns", [(3, False), (300, True)])
def test_missed_switches_get_a_warning_only_if_they_are_many(tmp_path, unseen, warns):
    write(tmp_path / "file", header(), waiting(0) | {"loss": {"switches_unseen": unseen},
                                                     "system": {"switches": 1000}})
    with Terminal(tmp_path, "sampletop --replay file") as terminal:
        screen = terminal.expect("Longest unbroken", "8").string
        assert ("ran no BPF" in screen) == ("do not trust" in " ".join(screen.split())) == warns
        terminal.expect(rf"switches\s+unseen\s+{unseen}", "5")


def test_a_recording_with_no_waits_says_so(tmp_path):
    write(tmp_path / "file", header(), frame(0))
    with Terminal(tmp_path, "sampletop --replay file --view waits") as terminal:
        terminal.expect("has no waits. That takes --waits")


def test_live_waits_need_no_flag_and_follow_a_waker_beyond_the_filter(tmp_path, load):
    reader = load("pipe", "1", "120")
    with Terminal(tmp_path, f"sampletop -d 0.5 -p {reader.pid}", 120, 40) as terminal:
        terminal.expect("pipe")
        terminal.expect(r"waits on[\s\S]*Blocked [\d.]+% of the time in read, waiting for feeder",
                        "8", "a")
        terminal.expect(r"BECAUSE OF\n.* woken by feeder")
        terminal.expect(r"in nanosleep, woken by a timer\n feeder \(\d+\)\n"
                        r" wall [\s\S]*Wake-up delay", "Enter")
        reader.kill()
        terminal.expect("It has exited", "a")
        terminal.expect_gone("waits on", "X")
        terminal.expect("not being gathered")
        terminal.expect("It has exited", "X")
        terminal.quit()


def test_a_name_finds_a_task_that_has_slept_since_before_the_start(tmp_path, load):
    sleeper = load("sleepers", "-", "120", "3")
    assert sleeper.stdout.readline()
    with Terminal(tmp_path, "sampletop -d 0.2 --view waits", 120, 40) as terminal:
        terminal.expect("All tasks")
        terminal.expect(r"Tasks named sleepers, 4 threads[\s\S]*sleepers \(several\) +blocked "
                        r"+futex +not woken in", "/", "sleepers", "Enter")
        terminal.quit()
