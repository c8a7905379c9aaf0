"""The Tasks view as a newcomer reads it, on recordings written by hand."""
import re

import pytest

from recordings import classes, frame, header, task, write
from terminal import Terminal


def running(pid, comm, pct, ppid=1, **fields):
    return task(pid, comm, round(5 * pct), ppid=ppid, runtime_ns=round(pct * 1e7), state="S",
                prio=120, rss_bytes=pid << 20, **fields)


TASKS = [running(1, "init", 0, None), running(20, "make", 1, cmdline="make -j12"),
         running(30, "alone", 11, cgroup="/web/a"),
         *(running(40 + i, "worker", 4, 20, cgroup="/web/b") for i in range(12))]


def replay(folder, *frames, options="", size=(80, 30), **about):
    write(folder / "file", header(**about), *(frames or [frame(0, tasks=TASKS)]))
    terminal = Terminal(folder, f"sampletop --replay file {options}", *size)
    terminal.expect(" END ")
    return terminal


def test_groups_open_and_close_and_a_filter_has_a_total(tmp_path):
    with replay(tmp_path) as terminal:
        terminal.expect(r"COMMAND\n +30 .* alone")
        terminal.expect(r"PROGRAM\n +12 root +48.0 .* 546M .* worker\n +1 root +11.0", "G", "G")
        terminal.expect(r"in program worker[\s\S]*48.0 .* total of 12\n +40 .* 4.0", "Enter")
        terminal.expect("group +program worker: 12 processes", "Enter")
        terminal.expect("in program worker", "Escape")
        terminal.expect(r"PROGRAM\n.*worker", "Escape")
        terminal.expect(r"USER\n +15 +60.0 .* root", "G")
        terminal.expect(r"CGROUP\n +12 +48.0 .* /web/b", "G")
        terminal.expect(r" 60.0 +1.0 .* /\n +13 +59.0 +0.0 .* └ web\n.*  ├ b\n.*  └ a", "F5")
        terminal.expect(r" 60.0 .* init\n +20 +13 root +49.0 +1.0 .* ├ make\n.* │ ├ worker",
                        "G", "F5")
        terminal.expect(r"├ \+make\n.* └ alone", "Down", "Left")
        terminal.expect(r"├ make\n.*worker", "Right")
        terminal.expect(r"12.0 .* total of 2\n.* alone\n.* make", "F5", "/", "a", "Enter")
        terminal.quit()


def test_f3_moves_the_selection_and_hides_nothing(tmp_path):
    with replay(tmp_path) as terminal:
        terminal.expect("No row has that", "F3", "zz")
        terminal.expect("alone", "C-u", "work", "F3", "F3", "Enter")
        terminal.expect("worker +pid 42 ", "Enter")
        terminal.quit()


def test_every_key_does_something_or_says_that_it_does_not(tmp_path):
    with replay(tmp_path) as terminal:
        for key, words in [("V", "The key V does nothing here; F1"), ("F12", "F12 does nothing"),
                           ("x", "it works in view 3, IPI"), ("é", "That key does nothing"),
                           ("Left", "Left does nothing"), ("k", "This is a recording"),
                           ("F8", "cannot be signalled or reniced")]:
            terminal.expect(words, key)
            terminal.expect_gone(words, "Space")
        terminal.expect("MEANING", "F2")
        terminal.expect("it works in view 1, Tasks", "q", "5", "F5")
        terminal.quit()


def test_totals_keep_the_command_lines_that_were_recorded(tmp_path):
    bare = [{**row, "cmdline": None} for row in TASKS]
    with replay(tmp_path, frame(0, tasks=TASKS), frame(1, tasks=bare), options="-c") as terminal:
        terminal.expect(" make$")
        terminal.expect(" make -j12$", "a")
        terminal.quit()


def judged(seq, **verdict):
    return {**frame(seq, tasks=TASKS), "cpus": [
        {"cpu": cpu, "online": True, "samples": classes(5, 5), "pct": classes(50, 50),
         "margin": 20, "verdict": "unsure", **verdict} for cpu in (0, 1)]}


def test_a_replay_gives_no_advice_that_it_cannot_take_and_the_tick_is_no_alarm(tmp_path):
    few = judged(0, cause="few_samples",
                 why="Too few samples yet (±20). Wait, or raise the rate with +")
    tick = judged(1, cause="same_clock",
                  why="The tick and /proc/stat are one witness. Get a second with t")
    with replay(tmp_path, few, tick) as terminal:
        for view in "12":
            screen = terminal.expect("^ /proc/stat is counted at the tick too.* samples$",
                                     view).string
            assert "cpu0" not in screen and "!" not in screen.replace("! Find", "")
        terminal.expect(r"Too few samples yet \(±20\)$", "1", ",")
        terminal.quit()


def test_nothing_in_the_header_moves_when_its_figures_change(tmp_path):
    quiet = frame(0, "tick", cost={"monitor_pct": 0.1, "sampling_pct": 0})
    loud = frame(1, cost={"monitor_pct": 2.5, "sampling_pct": 9.1})
    loud["source"]["hz"], loud["cpus"][0]["missed"] = 4999, 12
    for width, host in ((80, "lab7"), (80, "build-machine-17"), (60, "lab7")):
        with replay(tmp_path, quiet, loud, size=(width, 24), host=host) as terminal:
            lines = [terminal.expect(r".*4999 Hz \(missed 12\).*")[0],
                     terminal.expect(".*tick 500 Hz.*", ",")[0]]
            for word in (host, "source", "overhead"):
                assert lines[0].index(word) == lines[1].index(word)


def test_no_sentence_in_any_view_is_cut_within_a_word(tmp_path):
    why = " ".join(["Runs in step with the sampling clock or with the tick"] * 4)
    words = set(why.split())
    for width in (57, 64, 80):
        with replay(tmp_path, judged(0, verdict="disagree", cause="tick_sync", why=why),
                    size=(width, 24)) as terminal:
            for view, sign in (("1", "COMMAND"), ("2", "verdict")):
                screen = terminal.expect(sign, view).string
                cut = re.findall(r"(?:the|with|in|or|step|Runs|tick|clock|sampling) (\S*)…", screen)
                assert cut and set(cut) <= words


@pytest.mark.parametrize("user, warns", [(8, False), (80, True)])
def test_steal_gets_a_warning_only_on_a_cpu_that_has_work(tmp_path, user, warns):
    stolen = frame(0)
    stolen["cpus"][0] |= {"verdict": "unsure", "cause": "steal", "why": "The hypervisor took 19%",
                          "pct": {"user": user, "kernel": 0, "softirq": 0, "guest": 0,
                                  "idle": 100 - user, "unseen": 0}}
    with replay(tmp_path, stolen) as terminal:
        assert ("! cpu0: The hypervisor" in terminal.expect("q Quit").string) == warns


def test_the_mark_of_lost_samples_is_explained_where_it_shows(tmp_path):
    lost = frame(1)
    lost["cpus"][0]["pct"] = {"user": 50, "kernel": 0, "softirq": 0, "guest": 0, "idle": 20,
                              "unseen": 30}
    with replay(tmp_path, frame(0), lost) as terminal:
        terminal.expect(r"CPU  \? = samples lost .*\n.*\n +0 .*\?\?\?")
        terminal.expect_gone("samples lost", ",")
