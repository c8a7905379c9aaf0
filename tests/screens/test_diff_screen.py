"""--diff on made-up recordings, as text, as JSON and on the screen. This needs no privilege."""
import json
import re

import pytest

from machines import TESTS, Host
from recordings import frame, header, stack_section, task, write
from terminal import Terminal

BEFORE = {"steady": 200, "calm": 100, "parse.isra.0": 50, "fast": 40, "gone\033[2J": 30, "rare": 1}
AFTER = {"steady": 201, "calm": 99, "parse.isra.7": 100, "fast": 20, "new_[k]": 25}


def record(path, functions, frames=10, fsync_ms=1, spans=("syscall:fsync",), **fields):
    """Each frame has so many samples in each function, and 100 calls of fsync."""
    ns = fsync_ms * 10 ** 6
    return write(path, header(**fields), *(frame(
        seq, tasks=[task(100, "app", runtime_ns=sum(functions.values()) * 2 * 10 ** 6)],
        stacks=stack_section(*(("app", None, ["main", name], count)
                               for name, count in functions.items())),
        waits=[{"pid": 100, "tid": 100, "comm": "app", "state": "blocked", "kind": "disk",
                "on": "fsync", "count": 100, "ns": 100 * ns, "max_ns": ns}],
        spans=[{"name": name, "kind": "syscall", "seconds": 1, "count": 100,
                "ns": {"count": 100, "sum": 100 * ns, "max": ns, "buckets": [[ns, ns, 100]]}}
               for name in spans]) for seq in range(frames)))


@pytest.fixture
def pair(tmp_path):
    record(tmp_path / "a", BEFORE, spans=["syscall:fsync", "syscall:read"])
    record(tmp_path / "b", AFTER, frames=20, fsync_ms=4, host="lab8")
    return tmp_path


def diff(folder, arguments):
    result = Host().run(f"sampletop --diff -J {arguments}", folder)
    assert result.status == 0, result.err
    return json.loads(result.out)


def test_json_has_every_row_in_seconds_with_the_real_ones_first(pair):
    line = diff(pair, "a b")
    assert [(row["kind"], row["name"], row["a"], row["b"], row["presence"])
            for row in line["rows"] if row["real"]] == [
        ("wait", "fsync", 1, 4, "both"), ("span", "syscall:fsync", 1, 4, "both"),
        ("function", "parse", 1, 2, "both"), ("function", "gone\033[2J", 0.6, 0, "vanished"),
        ("function", "new", 0, 0.5, "appeared"), ("function", "fast", 0.8, 0.4, "both"),
        ("function", "rare", 0.02, 0, "vanished"), ("program", "app", 8.42, 8.9, "both")]
    assert {row["name"] for row in line["rows"][8:]} == {"calm", "steady"}
    parse = line["rows"][2]
    assert parse["change"] == 1  # which rests on 500 samples, and 2,000 that count half
    assert parse["margin"] == pytest.approx(1.96 * (500 + 2000 / 4) ** 0.5 / 500, rel=0.001)
    notes = " ".join(line["notes"])
    for words in ["cannot know how runs vary", "scaled from 20.00 s", "b has lab8",
                  "syscall:read is not compared"]:
        assert words in notes


def test_text_lists_the_real_changes_and_stays_text(pair):
    out = Host().run("sampletop --diff a b", pair).out
    assert re.search(r"^ real function +1.000 +2.000 +\+1.000 +0.124 +\+100.0 parse$", out, re.M)
    assert re.search(r"vanished gone\?\[2J\n.* appeared new \[k\]", out) and "\033" not in out
    assert max(map(len, out.splitlines())) < 80


def test_slower_alike_is_said_and_makes_no_row_real_until_several_runs_show_it(tmp_path):
    for run, wobble in enumerate([0, 1, -1]):
        record(tmp_path / f"a{run}", {"f": 200 + wobble, "g": 100, "h": 50})
        record(tmp_path / f"b{run}", {"f": 260, "g": 130 + wobble, "h": 65})
    one, three = diff(tmp_path, "a0 b0"), diff(tmp_path, "a0,a1,a2 'b0, b1,b2'")
    assert one["verdict"].startswith("Everything takes 30% more CPU time alike")
    assert not any(row["real"] for row in one["rows"]) and not one["by_spread"]
    assert {row["name"] for row in three["rows"] if row["real"]} >= {"f", "app"}
    assert three["by_spread"] and three["factor_is_real"] and len(three["b"]) == 3


def test_runs_that_vary_widen_the_margin(tmp_path):
    for name, count in zip("abcdef", [100, 160, 60, 150, 90, 200]):
        record(tmp_path / name, {"steady": 250, "calm": 50, "jumpy": count})
    assert diff(tmp_path, "a d")["rows"][0]["real"]
    assert not any(row["real"] for row in diff(tmp_path, "a,b,c d,e,f")["rows"])


def test_format_1_is_compared_too_and_what_it_lacks_is_named(pair):
    line = diff(pair, f"{TESTS}/fixtures/format-1.jsonl {TESTS}/fixtures/format-1.jsonl")
    assert line["rows"] and not any(row["real"] or row["change"] for row in line["rows"])
    assert "No functions are compared" in " ".join(
        diff(pair, f"a {TESTS}/fixtures/format-1.jsonl")["notes"])


def test_a_recording_that_is_cut_is_compared_as_far_as_it_goes_and_that_is_said(pair):
    (pair / "cut").write_bytes((pair / "a").read_bytes()[:-50])
    line = diff(pair, "a cut")
    assert line["b"][0]["seconds"] == 9 and "cut is damaged or cut short" in " ".join(line["notes"])


@pytest.mark.parametrize("arguments, status, words", [
    ("a absent", 1, "cannot open absent"), ("a,a b", 2, "twice"), ("a empty", 1, "no frames"),
    ("a ,", 2, "is empty"), ("a /", 1, "cannot be read")])
def test_what_cannot_be_compared_is_refused(pair, arguments, status, words):
    write(pair / "empty", header())
    result = Host().run(f"sampletop --diff {arguments}", pair)
    assert (result.status, result.out) == (status, "") and words in result.err


@pytest.mark.parametrize("options", ["", "--ascii --no-color"])
def test_the_flame_graph_marks_real_changes_with_a_sign(pair, options):
    with Terminal(pair, f"TERM=xterm-256color sampletop --diff a b {options}") as terminal:
        terminal.expect(r"8 of 10 rows have really changed[\s\S]*real wait .* fsync")
        terminal.expect("no stacks", "Enter")
        terminal.expect(r".steady[^+-]*.calm[^+-]*\+parse \++-fast[\s\S]*really slower: parse\n.*\n"
                        r" its own time: A 1.000 s, B 2.000 s", "Down", "Down", "Enter")
        terminal.expect(r"really faster: gone\?\[2J\n.*A 0.600 s, B 0.000 s", "n")
        colours = re.findall(r"\033\[36m(?:\033\[\d+m)*-fast", terminal.screen("-e"))
        assert bool(colours) == (not options)
        terminal.expect(r"reversed[\s\S]*really slower: parse", "R")
        terminal.click("3 Notes")
        terminal.expect("The machines differ")
        terminal.expect(r"NAME\n real function .* fast\n\n", "Escape", "/", "FAS", "Enter")
        terminal.resize(40, 10)
        terminal.expect("real .* fast")
        terminal.quit()
