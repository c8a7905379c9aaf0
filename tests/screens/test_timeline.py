"""Finding the moment in a recording: the timeline, searches and sums. This needs no privilege."""
import datetime
import re
import subprocess

import pytest

from machines import TESTS, Host, read_recording
from recordings import classes, frame, header, stack_section, task, write
from terminal import Terminal

START = datetime.datetime(2026, 1, 1)


def at(seq, busy=10, **fields):
    """A frame that ends so many seconds, and one, after the start."""
    time = START + datetime.timedelta(seconds=seq + 1)
    return {**frame(seq), "time": f"{time.isoformat()}Z", "start_ns": seq * 10 ** 9,
            "end_ns": (seq + 1) * 10 ** 9, "tasks": [task(10, "steady", 50, runtime_ns=10 ** 8)],
            "cpus": [{"cpu": 0, "online": True, "samples": classes(5 * busy, 500 - 5 * busy),
                      "pct": classes(busy, 100 - busy), "margin": 3}], **fields}


def night():
    """Frame 21 is the top of one peak and 61 of another, in which `backup` runs."""
    yield header()
    for seq in range(136):
        fields = {"stacks": stack_section(("steady", None, ["main", f"in{seq // 20 * 20}"], 50)),
                  "waits": [{"pid": 10, "tid": 10, "comm": "steady", "state": "blocked",
                             "kind": "disk", "on": "fsync", "count": 1, "ns": 10 ** 7,
                             "max_ns": 10 ** 7}]}
        if seq in (60, 61, 120):
            fields["tasks"] = [task(10, "steady", 50, runtime_ns=10 ** 8),
                               task(20, "Backup", 400, runtime_ns=8 * 10 ** 8)]
        if seq == 80:
            fields["rings"] = [{"id": "perf:1", "kind": "perf", "name": "perf", "dropped": 5}]
        if seq >= 110:
            fields["source"] = {"name": "tick", "hz": 250}
        yield at(seq, {19: 60, 20: 80, 21: 70, 60: 90, 61: 51}.get(seq, 10), **fields)
        if seq == 40:
            yield {"type": "trigger", "ns": 41 * 10 ** 9, "time": at(seq)["time"],
                   "condition": "SIGUSR1", "seen": "by \033[2J hand"}


@pytest.fixture(params=["plain", "zstd"])
def played(request, tmp_path):
    """Paused at the first frame."""
    path = write(tmp_path / "night", *night())
    if request.param == "zstd":
        path.write_bytes(subprocess.check_output(["zstd", "-c", path]))
    with Terminal(tmp_path, "TERM=xterm-256color sampletop --replay night") as terminal:
        terminal.expect("of 136")
        terminal.expect("PAUSED .* frame 1 of", "g", "start", "Enter")
        yield terminal
        terminal.quit()


def test_the_timeline_has_the_load_and_the_marks_and_keys_and_clicks_move_on_it(played):
    strip = played.screen().split("\n")[3]
    assert strip == (f" |{'▁' * 8}▅▇{'▁' * 9}!{'▁' * 9}█{'▁' * 9}d{'▁' * 14}s{'▁' * 12} peak 0.9")
    for frame_number in (21, 61, 21):
        played.expect(f"frame {frame_number} of", "p")
    played.expect("frame 27 of", "}")
    played.expect("frame 15 of", "{", "{")
    played.expect(r"frame 41 of[\s\S]*SIGUSR1 fired at 2026-01-01 00:00:41: by \?\[2J hand", "j")
    for text, frame_number in [("█", 61), ("d▁", 81), ("s▁", 111)]:
        played.click(text)
        played.expect(f"frame {frame_number} of")
    played.click("d▁", button=65)
    played.expect("frame 112 of")


def test_conditions_and_names_are_searched_across_time(played):
    played.expect(r"frame 20 of[\s\S]*busy>50 fired at .*: 60.0% \(margin 3.0\) on cpu0",
                  "!", "busy>50", "Enter")
    played.expect("frame 61 of", "j")
    played.expect("frame 19 of", "j", "j", "j", ",")  # each goes on from where the last one leads
    played.expect("frame 22 of", "!", "busy>50 for 3s", "Enter")
    played.expect("busy>50 for 4s holds nowhere", "!", "busy>50 for 4s", "Enter")
    played.expect("can tell of noise>1, as it needs --noise", "!", "noise>1", "Enter")
    played.expect(r"frame 61 of[\s\S]*Backup runs in this frame", "L", "back", "Enter")
    played.expect(r"frame 121 of", "j")
    played.expect("task +Backup +pid 20", "Enter")
    played.expect('No task with "cron"', "Escape", "L", "cron", "Enter")
    played.expect("frame 41 of", "!", "Enter", "j")


def test_between_two_marks_every_view_shows_the_sum(played):
    played.expect(r"totals of 20 s.*\n.*SUM 00:00:46 to 00:01:05", "g", "00:01:05", "Enter", "B",
                  "g", "00:00:46", "Enter", "B")
    played.resize(110, 24)  # which has room for the counts of samples
    played.expect(r"\[.*\][\s\S]* 10 root +10\.0 .* 1000 .* steady\n"
                  r" +20 root +8\.0 .* 800 .* Backup")
    played.resize(80, 24)
    played.expect(r"1000 samples in 20 s[\s\S]*in40.*in60", "7")
    played.expect(r"75.0 .* in40\n +25.0 .* in60", "f")
    played.expect(r"200ms +1.0 10.0ms .* fsync", "8")
    played.expect_gone("SUM|totals", "B")
    played.expect("source or rate changes between the marks", "B", "g", "+1h", "Enter", "B")
    played.expect_gone("SUM|totals", ",")


def test_the_other_views_show_that_sum_too(tmp_path, generated):
    frames = read_recording(generated(2)).frames[:3]
    calls = sum(frame["spans"][0]["count"] for frame in frames)
    hits = sum(len(frame["ipi"]["isolated_hits"]) + frame["ipi"]["isolated_hits_rest"]
               for frame in frames)
    noise = max(sum(frame["noise"][i]["ns"] for frame in frames)
                for i in range(len(frames[0]["noise"])))
    with Terminal(tmp_path, f"sampletop --replay {generated(2)}", 100) as terminal:
        terminal.expect("of 8")
        terminal.expect("PAUSED .* frame 1 of", "g", "start", "Enter")
        terminal.expect("totals of 3 s", "B", ".", ".", "B")
        terminal.expect(r"^ jitter 499 Hz +3\.0 ", "2")
        terminal.expect(f" {hits} hits on isolated CPUs", "3")
        assert re.findall(r"(\d)\.\d+ +1 +raise", terminal.expect("EVENT", "4").string) == [*"012"]
        terminal.expect(r"totals of 3 s[\s\S]*DROPPED", "5")
        terminal.expect(f"^ {calls} calls, each from an entry", "6")
        terminal.expect(f" {noise / 1e6:.1f}ms .* nvme0q1", "9")


def test_a_recording_is_searched_from_the_command_line(tmp_path):
    write(tmp_path / "night", *night())

    def search(options):
        return Host().run(f"sampletop --replay night {options}", tmp_path)

    found = search("--trigger 'busy>50' --trigger drops -J").of_type("trigger")
    assert [(line["ns"] / 1e9, line["value"]) for line in found] == [(20, 60), (61, 90), (81, 5)]
    text = search("--trigger task:backup").out
    assert re.findall(r"^trigger: .* (\S+): 80.0%\nsampletop .* \1 ", text, re.M) == [
        "00:01:01", "00:02:01"] and text.count("sampletop ") == 2
    assert not list(tmp_path.glob("snapshot*"))
    assert search("--trigger 'busy>89' --fail-on-trigger").status == 0  # within its margin
    assert search("--trigger 'busy>86' --fail-on-trigger -q --snapshots cut --keep 3").status == 3
    cut = Host().run("cat cut/*", tmp_path)
    assert [frame["seq"] for frame in cut.frames] == [57, 58, 59, 60, 61, 62]
    blind = search("--trigger 'span:fsync>1ms'")
    assert blind.status == 1 and "no frame of this recording can tell" in blind.err
    with Terminal(tmp_path, "sampletop --replay night --trigger drops") as terminal:
        terminal.expect("PAUSED .* frame 81 of")


def test_a_recording_of_format_1_is_searched_too():
    result = Host().run(f"sampletop --replay {TESTS}/fixtures/format-1.jsonl -J --hold-off 0 "
                        "--trigger task:membarrier --trigger drops --trigger span:membarrier")
    first = next(f for f in result.frames if any(t["comm"] == "membarrier" for t in f["tasks"]))
    assert result.of_type("trigger")[0]["ns"] <= first["end_ns"]


def test_a_long_condition_is_found_once_and_a_search_in_vain_moves_nothing(tmp_path):
    write(tmp_path / "file", header(), *(at(seq, 90 * (seq != 400)) for seq in range(700)))
    with Terminal(tmp_path, "sampletop --replay file --trigger 'busy>50 for 200s'") as terminal:
        terminal.expect("frame 200 of")
        terminal.expect("frame 601 of", "j")
        terminal.expect(r"frame 636 of 700 .* 00:10:36[\s\S]*no later drop", "}", "m")
        terminal.expect(r"SUM 00:10:36 to 00:10:37[\s\S]*no later switch", "B", ".", "B", "n")
