"""Why on times in which things change: faults that pass, climbs that end, and gaps in gathering."""
import json
import re

import pytest

from cases import CASES
from recordings import classes, frame, header, task, write
from terminal import Terminal
from test_why_view import lines_of, run, words

MB = 2 ** 20


def in_a_row(folder, first, frames):
    """A recording of those frames, a second apart."""
    return write(folder / "file", first, *(
        {**each, "seq": seq, "start_ns": 0, "end_ns": 0,
         "time": f"2026-01-01T00:{(seq + 1) // 60:02}:{(seq + 1) % 60:02}Z"}
        for seq, each in enumerate(frames)))


def diagnosis(folder, frames, first=header()):
    result = run(folder, "--replay", in_a_row(folder, first, frames), "--why", "-J")
    return json.loads(result.stdout.splitlines()[-1])


def frames_of(name):
    return [line for line in lines_of(name) if line["type"] == "frame"]


def calm(seconds, name="idle"):
    """With no tasks, and with the monitor of that recording, as each recording has its own ids."""
    return [{**frames_of("idle")[-1], "tasks": [], "waits": [], "walls": [],
             "cost": frames_of(name)[-1]["cost"]}] * seconds


@pytest.mark.parametrize("name", ["cpu-python", "contention-crowd", "quota-python", "lock-mutex",
                                  "disk-alone", "chain-lock-disk", "forks-shell"])
def test_a_fault_of_seconds_is_not_lost_in_minutes_of_calm(tmp_path, name):
    case, = (case for case in CASES if case.name == name)
    fault = frames_of(name) * 2
    alone = diagnosis(tmp_path, fault, lines_of(name)[0])["findings"][0]
    found = diagnosis(tmp_path, calm(100, name) + fault + calm(100, name),
                      lines_of(name)[0])["findings"]
    assert case.is_right(found), found
    assert re.match(r"(In|During .*, and worst in) the 1\d s before \d\d:\d\d:\d\d: ",
                    found[0]["text"])
    # Its first ten seconds are a window, and the rest may be too little for the next.
    assert 0.7 * alone["seconds"] <= found[0]["seconds"] <= 1.05 * alone["seconds"]


def spinning(seconds, cpus=1.0):
    return [frame(0, tasks=[task(10, "spinner", runtime_ns=cpus * 1e9)])] * seconds


@pytest.mark.parametrize("before, busy, after",
                         [(30, 30, 60), (0, 20, 80), (95, 25, 0), (100, 3, 0)])
def test_a_phase_weighs_all_its_windows_wherever_it_lies(tmp_path, before, busy, after):
    frames = spinning(before, 0) + spinning(busy) + spinning(after, 0)
    found, = diagnosis(tmp_path, frames)["findings"]
    # Five seconds of a window are too few for a program to be bound by its code.
    assert found["seconds"] == busy - before % 10
    assert "it used 1.00 CPUs" in found["text"]


def test_a_steady_fault_is_said_once_and_with_no_time(tmp_path):
    found, = diagnosis(tmp_path, spinning(45))["findings"]
    assert found["seconds"] == 45 and found["text"].startswith("spinner (10) is bound")


def test_the_totals_on_the_screen_and_the_report_have_a_phase_too(tmp_path):
    in_a_row(tmp_path, header(), spinning(20, 0) + spinning(10) + spinning(40, 0))
    with Terminal(tmp_path, "env TZ=UTC sampletop --replay file --why") as terminal:
        terminal.expect(r"END [\s\S]*Nothing is wrong in 10 s")
        terminal.expect(words(r"1 finding in 70 s[\s\S]*In the 10 s before 00:00:30: spinner"),
                        "g", "00:00:01", "Enter", "B", "g", "00:01:10", "Enter", "B")
    run(tmp_path, "--replay", "file", "-q", "--report", "page.html")
    assert ": spinner (10) is bound" in (tmp_path / "page.html").read_text()


def test_cpus_that_are_idle_at_other_times_are_no_advice(tmp_path):
    def second(busy):
        crowd = task(10, "crowd", runtime_ns=2e9 * busy, runnable_ns=6e9 * busy)
        cpu = {"online": True, "samples": classes(500 * busy, 500 - 500 * busy), "margin": 1,
               "pct": classes(100 * busy, 100 - 100 * busy), "runnable_ns": 3e9 * busy}
        return {**frame(0, tasks=[crowd]), "cpus": [{**cpu, "cpu": 0}, {**cpu, "cpu": 1}]}

    found = diagnosis(tmp_path, [second(0)] * 7 + [second(1)] * 2)["findings"][0]
    assert found["kind"] == "contention" and "idle" not in found["text"] + found["advice"]


def growing(sizes, trends, age=1000, cpus=0.01, ends=False):
    """A process with those MB at the end of each second, which is `age` seconds old."""
    def second(seq, size, trend):
        return frame(
            seq, settings={"delay": 1},
            memory={"total_bytes": 16000 * MB, "available_bytes": 8000 * MB},
            tasks=[task(10, "app", runtime_ns=cpus * 1e9, start_ns=-age * 1e9,
                        state="S" if size else "X")],
            growers=[{"pid": 10, "comm": "app", "rss_bytes": size * MB, "trend": trend,
                      "growth_bytes": (size - sizes[seq - 1]) * MB, "seconds": seq,
                      "change_bytes": (size - sizes[0]) * MB,
                      "history": [each * MB for each in sizes[:seq + 1]]}] if seq and size else [])

    rows = zip(sizes + [0] * ends, ["grew"] * 3 + trends + [None])
    return [second(seq, *row) for seq, row in enumerate(rows)]


CLIMB = [10, 20, 30, 40, 50, 60, 70, 80]


@pytest.mark.parametrize("frames, said", [
    (growing(CLIMB, ["climbs"] * 5), "has grown steadily by 70.0M"),
    (growing(CLIMB[:4], ["climbs"], ends=True), "grew until it ended, by 30.0M"),
    (growing(CLIMB + [12], ["climbs"] * 5 + ["sawtooth"], ends=True), "until it ended, by 70.0M"),
    (growing(CLIMB[:4] + [40] * 4, ["climbs"] + ["grew"] * 4), None),
    (growing(CLIMB[:4] + [40] * 4, ["climbs"] + ["grew"] * 4, ends=True), None),
    (growing(CLIMB, ["climbs"] * 5, age=9, cpus=1, ends=True), None),
    (growing(CLIMB, ["climbs"] * 5, age=100, cpus=1), "has grown steadily"),
    (growing([200 * size for size in range(1, 9)], ["climbs"] * 5, age=9, cpus=1), "has grown"),
], ids=["leak", "ends", "frees-and-ends", "start", "start-and-end", "compiler", "busy-server",
        "runaway"])
def test_a_leak_is_told_from_a_start_and_from_work(tmp_path, frames, said):
    last = diagnosis(tmp_path, frames)
    texts = [each["text"] for each in last["findings"] if each["kind"] == "memory"]
    assert "memory" in last["checked"]
    assert (said in texts[0]) if said else not texts


def test_memory_is_not_called_fine_while_a_process_grows(tmp_path):
    last = diagnosis(tmp_path, growing(CLIMB, ["climbs"] * 5, age=9, cpus=1))
    assert last["unchecked"]["memory"].startswith("app (10) is growing")


def test_what_was_gathered_for_a_moment_is_not_called_fine(tmp_path):
    paused = {**calm(1)[0], "waits": None, "walls": None}
    last = diagnosis(tmp_path, calm(1) + [paused] * 9, lines_of("idle")[0])
    assert re.match("that was gathered for only 1[01]% of the time", last["unchecked"]["lock"])
    assert "contention" in last["checked"]


def test_a_kind_that_another_finding_stands_for_is_not_called_fine(tmp_path):
    said = run(tmp_path, "--replay", in_a_row(tmp_path, lines_of("contention-crowd")[0],
                                              frames_of("contention-crowd")), "--why", "-b").stdout
    assert "is bound by" not in said.partition("the whole run")[2]
    assert said.rpartition("Checked and fine: ")[2].startswith("quota,")


def test_the_thrashing_of_short_lived_processes_is_said_once_and_is_not_the_disks_fault(tmp_path):
    """Their rows have no pid, but their stalls and waits do."""
    frames = [{**each, "tasks": [
        {**row, "pid": None, "tid": None, "kind": "folded"} if row["comm"] == "reader" else row
        for row in each["tasks"]]} for each in frames_of("reclaim-cache")]
    found = diagnosis(tmp_path, frames, lines_of("reclaim-cache")[0])["findings"]
    assert [(each["kind"], each["culprit"]["comm"]) for each in found] == [("reclaim", "reader")]


@pytest.mark.slow
def test_windows_that_are_too_large_to_keep_give_way_to_the_weightiest(tmp_path):
    """Each window has another busy program, and a thousand command lines."""
    def culprits(length):
        frames = [frame(0, tasks=[
            task(10 + window, f"busy{window}", runtime_ns=(1 + window / 10) * 1e9),
            *(task(1000 + 100 * second + n, "idle", runtime_ns=1, cmdline="x" * length)
              for n in range(100))]) for window in range(12) for second in range(10)]
        found = diagnosis(tmp_path, frames + spinning(11, 0))["findings"]
        return [each["culprit"]["comm"] for each in found]

    of_small, of_large = culprits(1), culprits(4000)
    assert of_small == [f"busy{window}" for window in range(11, -1, -1)]
    assert 4 <= len(of_large) <= 32 * MB / (1000 * 4000) and of_large == of_small[:len(of_large)]
