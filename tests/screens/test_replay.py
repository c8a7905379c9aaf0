"""Recordings as people really keep them, and moving about in one. None of this needs privilege."""
import gzip
import json
import re

import pytest

from frames import check_sums, samples, tasks
from machines import TESTS, Host
from recordings import frame, header, write
from terminal import MONITOR, Terminal

FIXTURE = TESTS / "fixtures/format-1.jsonl"


@pytest.fixture
def replay(tmp_path):
    def run(data, options="-J"):
        (tmp_path / "file").write_bytes(data)
        return Host().run(f"sampletop --replay file {options}", tmp_path)

    return run


@pytest.fixture
def clean(generated):
    return generated(2).read_bytes()


def test_format_1_opens_whole_in_every_view(replay):
    data = FIXTURE.read_bytes()
    whole = replay(data)
    assert (whole.out.encode(), whole.err) == (data, "")
    assert {line["type"] for line in whole.lines} >= {"header", "frame", "event", "gap", "summary"}
    # A filter makes it write each frame anew, from what it understood, and with today's fields.
    rewritten = replay(data, "-J --cgroup /")
    assert [{**f, "tasks": 0, "filtered": 0} for f in rewritten.frames] == [
        {**f, "tasks": 0, "filtered": 0, "stacks": None, "waits": None, "waits_rest": None,
         "noise": None, "noise_rest": None, "memory": None, "disks": None, "files": None,
         "files_rest": None, "connections": None, "connections_rest": None, "growers": None,
         "pressure": None,
         "cpus": [{**cpu, "runnable_ns": None, "hz": None, "irq_pct": None} for cpu in f["cpus"]],
         "cost": {**f["cost"], "hooks_pct": None},
         "settings": {**f["settings"], "stacks": False, "stacks_of": "cpu",
                      "stack_kinds": ["cpu"], "waits": False, "io": False, "memory": False,
                      "explain": False, "why": False, "noise": False, "sleepers": "none"},
         "spans": [{**span, "slow_calls": None} for span in f["spans"]]}
        for f in whole.frames]
    assert tasks(rewritten.frames, cgroup="/") == [
        {**task, **dict.fromkeys(["runnable_ns", "thread_count", "rss_bytes", "read_bytes",
                                  "write_bytes"])}
        for task in tasks(whole.frames, cgroup="/")] != []
    for view, pattern in [("tasks", "membarrier"), ("compare", "verdict"), ("ipi", "ipi_mb"),
                          ("events", "raise +call"), ("drops", "page-faults"),
                          ("spans", "syscall:membarrier")]:
        assert re.search(pattern, replay(data, f"-b --view {view}").out)


@pytest.mark.parametrize("change", [
    lambda data: data.replace(b"\n", b"\r\n"), lambda data: data.replace(b"\n", b"\n\n \n"),
    lambda data: b"\xef\xbb\xbf" + data, lambda data: data.rstrip()],
    ids=["CRLF", "blank lines", "byte-order mark", "no last newline"])
def test_saved_another_way_it_is_the_same(replay, clean, change):
    result = replay(change(clean))
    assert (result.status, result.out.encode(), result.err) == (0, clean, "")


def test_joined_recordings_play_also_behind_a_cut_line(replay, clean, generated):
    other = generated(12).read_bytes()
    assert replay(clean + b"\xef\xbb\xbf" + other).out.encode() == clean + other
    result = replay(clean[:-100] + other)
    assert len(result.frames) == 15 and "damaged" in result.err


def test_what_is_unknown_is_ignored_and_passed_on(replay, clean):
    newer = clean.replace(b'"seq":', b'"later":{"a":[1]},"seq":') + b'{"type":"later"}\n'
    assert replay(newer).out.encode() == newer
    assert replay(newer, "-b").out == replay(clean, "-b").out
    assert replay(clean.replace(b'"tick_sync"', b'"later"'), "-b --view compare").status == 0


def test_damage_is_named_by_line_and_the_rest_plays(replay, clean):
    lines = clean.splitlines(keepends=True)
    assert lines[4].startswith(b'{"type":"frame"')
    result = replay(b"".join([*lines[:4], lines[4][:500] + b"\n", *lines[5:]])[:-20])
    assert [frame["seq"] for frame in result.frames] == [1, 2, 3, 4, 5, 6]
    assert "line 5 is damaged" in result.err and f"line, {len(lines)}, is cut short" in result.err


@pytest.mark.parametrize("change, words", [
    (lambda data: data.replace(b'"format":1', b'"format":2'), "has format 2"),
    (gzip.compress, "zcat FILE"), (lambda data: data.decode().encode("utf-16"), "iconv"),
    (lambda data: b"", "no recording"), (lambda data: b"a,b\n1,2\n", "no JSON object"),
    (lambda data: b'{"type":"frame","a":"' + b"x" * (17 << 20), "limit of 16 MB"),
    (lambda data: b'{"type":"frame","a":' + b"[" * 99 + b"]" * 99 + b"}\n", "limit of 32 levels"),
    (lambda data: b'{"type":"header","format":1,"cpus":[{"cpu":8192}]}\n', "8,192 CPUs")])
def test_what_cannot_be_played_is_refused_by_name(replay, clean, change, words):
    result = replay(change(clean), "-b")
    assert (result.status, result.out) == (1, "")
    assert words in result.err and len(result.err.splitlines()) == 1


def test_a_task_filter_moves_rows_to_filtered(replay, clean):
    frames = replay(clean, "-J -p 5001").frames
    check_sums(frames)
    assert {task["comm"] for task in tasks(frames)} == {"mixer"}
    assert sum(sum(frame["filtered"].values()) for frame in frames) == samples(
        tasks(replay(clean).frames, pid=5000)) > 0


def test_ipi_filters_narrow_a_recording_too(replay, clean):
    result = replay(clean, "-J --from 0")
    assert {flow["from"] for frame in result.frames for flow in frame["ipi"]["flows"]} == {0}
    assert not result.of_type("event") and result.frames[0]["cpus"][1]["ipi"]["raise"] == 100


def test_options_that_measure_are_refused(replay, clean):
    result = replay(clean, "-F 997")
    assert result.status == 2 and "--freq is for measuring" in result.err


def test_it_needs_no_privilege(host):
    result = host.run(f'cp "$(which sampletop)" {FIXTURE} .; chmod a+r *; load confine - 0 nobody '
                      "./sampletop --replay format-1.jsonl -J | cmp - format-1.jsonl")
    assert (result.status, result.err) == (0, "")


def test_the_next_drop_is_that_of_a_ring_and_of_no_other_field(tmp_path):
    ring = {"id": "perf:1", "kind": "perf", "name": "perf"}
    write(tmp_path / "file", header(), frame(0),
          frame(1, rings=[{**ring, "dropped": 0}], of_a_later_release={"dropped": 5}),
          frame(2, rings=[{**ring, "dropped": 5}]), frame(3))
    with Terminal(tmp_path, "sampletop --replay file") as terminal:
        terminal.expect("END")
        terminal.expect(r"PAUSED .* frame 1 of 4", "g", "start", "Enter")
        assert terminal.expect(r"frame ([234]) of 4", "m")[1] == "3"


def test_play_pause_step_speed_and_jumps(tmp_path, generated):
    with Terminal(tmp_path, f"sampletop --replay {generated(2)}") as terminal:
        terminal.expect(r"PLAYING ×1 +frame 2 of 8")
        terminal.expect(r"PAUSED ×1 +frame 1 of 8 +2026-03-01 14:02:11", "g", "start", "Enter")
        terminal.expect("frame 2 ", ".")
        terminal.expect(r"800 +80.0 .* resample", "Enter")
        terminal.expect(r"frame 4 [\s\S]*perf \(8812\) drops 13.9k/s", "Escape", "m")
        terminal.expect(r"source tick 250 Hz[\s\S]*frame 6 ", "n")
        terminal.expect("no later switch", "n")
        terminal.expect(r"source jitter[\s\S]*frame 5 ", ",")
        terminal.expect("frame 3 ", "g", "-2", "Enter")
        terminal.expect("14:02:11, ", "g", "noon", "Enter")
        terminal.expect("this is a recording", "Escape", "t")
        terminal.expect(r"END ×8 +frame 8 of 8", "]", "]", "]", "]", "[", "Z")
        terminal.quit()


def test_standard_input_plays_forward_only(tmp_path, generated):
    with Terminal(tmp_path, f"cat {generated(2)} | sampletop --replay -") as terminal:
        terminal.expect("frame 2 ")
        terminal.expect("plays forward only", ",")
        terminal.expect(r"END .* frame 8", "]", "]", "]", "]", "Z")
        terminal.quit()


@pytest.mark.slow
def test_a_day_is_indexed_behind_the_first_frame(tmp_path, generated):
    header, *rest = generated(2).read_text().splitlines()
    frame = json.loads(rest[-1])
    text = json.dumps({**frame, "time": "2026-03-01T@Z"}, separators=(",", ":"))
    with open(tmp_path / "day", "w") as file:
        print(header, file=file)
        for s in range(86400):
            print(text.replace("@", f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}"), file=file)
    with Terminal(tmp_path, f"{MONITOR} --replay day") as terminal:
        terminal.expect(r"frame \d+ .*(indexing \d+%|of 86400)")
        terminal.expect("of 86400")
        terminal.expect("frame 82801 of 86400", "g", "23:00", "Enter")
        terminal.expect("frame 82800 of", ",")
        terminal.expect("frame 3601 of", "g", "2026-03-01 01:00", "Enter")
        terminal.quit()
    (tmp_path / "day").unlink()
