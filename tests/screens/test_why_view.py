"""The Why view, and all else that tells of findings, on recordings of the corpus."""
import json
import re
import subprocess

import pytest

from cases import RECORDINGS
from machines import BUILD, environment, read_recording
from recordings import frame, header, task, write
from terminal import Terminal


def lines_of(name):
    return list(map(json.loads, subprocess.check_output(
        ["zstdcat", RECORDINGS / f"{name}.jsonl.zst"]).splitlines()))


def at_once(folder, name):
    """A copy whose frames take no time to play."""
    return write(folder / "file", *(
        {**line, "start_ns": 0, "end_ns": 0} if line["type"] == "frame" else line
        for line in lines_of(name)))


def run(folder, *options):
    return subprocess.run([BUILD / "sampletop", *options], cwd=folder, text=True,
                          env=environment(folder), capture_output=True)


def words(text):
    """A pattern for a sentence that may be broken over lines."""
    return text.replace(" ", r"\s+")


def test_a_chain_is_told_once_and_enter_opens_the_culprits_files(tmp_path):
    at_once(tmp_path, "chain-lock-disk")
    with Terminal(tmp_path, "sampletop --replay file") as terminal:
        terminal.expect("END")
        terminal.expect(words(r"orders \(\d+ and 1 more\) waited .* lock of \S+ledger.lock"), "0")
        terminal.expect(words(r"backup \(\d+[^)]*\) made \d+% of the load, writing \S+dump.tar"))
        assert len(re.findall("nullb0", terminal.screen())) == 1
        terminal.expect(r"Only program backup[\s\S]*dump.tar", "Enter")
        terminal.expect(r"^ \d findings? in [\d.]+ s$", "Escape")


def test_enter_selects_the_row_of_a_lock_and_the_selection_is_what_is_asked_about(tmp_path):
    at_once(tmp_path, "lock-mutex")
    with Terminal(tmp_path, "sampletop --replay file --why") as terminal:
        terminal.expect("END")
        terminal.expect(words(r"for the lock table_lock. compactor \(\d+\) held it"))
        terminal.expect(r"compactor \(\d+\), holding table_lock:[^!]*> rewrite_segments", "Enter")
        terminal.expect("WHAT IS WRONG", "Escape")
        terminal.expect("CPU%", "1")
        terminal.keys("F3", "sampletop", "Enter")
        terminal.expect(r"Nothing is wrong in .*, for sampletop \(\d+\)", "0")
        terminal.expect("table_lock", "=")


def test_a_healthy_machine_says_what_was_checked_and_a_plain_recording_what_was_not(tmp_path):
    healthy = run(tmp_path, "--replay", at_once(tmp_path, "idle"), "--why", "-b").stdout
    assert re.search(words(r"the whole run Nothing is wrong in [\d.]+ s. Checked and fine: cpu, "
                           "contention, quota, lock,"), healthy)
    plain = run(tmp_path, "--replay", write(tmp_path / "plain", header(), frame(0)), "--why", "-b")
    assert re.search(words(r"Not checked: .*lock,[\s\S]*\(that takes --why"), plain.stdout)


def rivals(seq, first, second):
    return frame(seq, tasks=[task(10, "first", runtime_ns=first * 1e9),
                             task(20, "second", runtime_ns=second * 1e9)])


def test_findings_of_about_equal_weight_keep_their_places(tmp_path):
    frames = [rivals(0, 0.95, 0.9), rivals(1, 0.85, 1), rivals(2, 0.85, 4)]
    for seq, each in enumerate(frames):
        each.update(start_ns=seq * 10 ** 12, end_ns=(seq + 1) * 10 ** 12)
    write(tmp_path / "file", header(), *frames)
    with Terminal(tmp_path, "sampletop --replay file --why") as terminal:
        terminal.expect(r"0.95s first[\s\S]*0.90s second")
        terminal.expect(r"1.8s first[\s\S]*1.9s second", ".")
        terminal.expect(r"5.9s second[\s\S]*2.\ds first", ".")


def test_a_marked_range_has_its_own_findings(tmp_path):
    frames = [{**rivals(seq, *((1, 0) if seq < 15 else (0, 1))),
               "time": f"2026-01-01T00:00:{seq:02}Z"} for seq in range(30)]
    write(tmp_path / "file", header(), *frames)
    with Terminal(tmp_path, "sampletop --replay file --why") as terminal:
        terminal.expect(r"END [\s\S]*1 finding in 10 s[\s\S]*10.0s second")
        terminal.expect(r"1 finding in 13 s[\s\S]*13.0s first",
                        "g", "00:00:02", "Enter", "B", "g", "00:00:14", "Enter", "B")


def test_a_selected_group_is_asked_about_with_all_its_members(tmp_path):
    write(tmp_path / "file", header(), frame(0, tasks=[
        task(10, "worker", 200, runtime_ns=4e8), task(11, "worker", 150, runtime_ns=3e8),
        task(20, "other", 475, runtime_ns=9.5e8)]))
    with Terminal(tmp_path, "sampletop --replay file --group name") as terminal:
        terminal.expect("END")
        terminal.keys("F3", "worker", "Enter")
        terminal.expect(r"1 finding in .*, for .*worker[\s\S]*0.70s worker \(10 and 1 more\)", "0")
        terminal.expect(r"1 finding in [\d.]+ s\n[\s\S]*0.95s other", "=")


def test_the_first_screen_points_to_a_sign(tmp_path):
    write(tmp_path / "file", header(), frame(
        0, throttled=[{"cgroup": "/batch", "periods": 10, "throttled_periods": 9, "ns": 8e8}],
        pressure={"io": {"some_ns": 3e8, "full_ns": 0}}))
    with Terminal(tmp_path, "sampletop --replay file") as terminal:
        terminal.expect("! /batch was throttled 80% of the time. 0 opens Why\n.*(agree|verdict)")


@pytest.mark.parametrize("name, condition, fires", [
    ("quota-python", "finding", True), ("quota-python", "Finding: Quota for 2s", True),
    ("quota-python", "finding:lock", False), ("idle", "finding", False)])
def test_a_trigger_fires_on_a_finding(tmp_path, name, condition, fires):
    result = run(tmp_path, "--replay", at_once(tmp_path, name), "--trigger", condition,
                 "--fail-on-trigger")
    assert result.returncode == 3 * fires, result.stderr
    assert ("by pricer (quota)" in result.stdout) == fires


def test_a_snapshot_opens_with_its_findings(tmp_path):
    run(tmp_path, "--replay", RECORDINGS / "quota-python.jsonl.zst", "--trigger", "finding for 2s",
        "--snapshots", "saved")
    snapshot, = (tmp_path / "saved").iterdir()
    assert read_recording(snapshot).lines[1]["findings"][0]["kind"] == "quota"
    again = run(tmp_path, "--replay", snapshot, "--why", "-J").stdout
    assert again.count('"type":"findings"') == 1
    with Terminal(tmp_path, f"sampletop --replay saved/{snapshot.name}") as terminal:
        terminal.expect(words("/batch used up its CPU quota"))


def test_a_key_writes_the_report_and_never_replaces_one(tmp_path):
    at_once(tmp_path, "quota-python")
    with Terminal(tmp_path, "sampletop --replay file") as terminal:
        terminal.expect("END")
        terminal.keys("e", "e")
        terminal.until(lambda _: len(list(tmp_path.glob("sampletop-*.html"))) == 2)
        terminal.expect(r"The report is in sampletop-\S+.html")
        terminal.quit()
    for page in tmp_path.glob("sampletop-*.html"):
        assert "used up its CPU quota" in page.read_text() and page.stat().st_mode & 0o777 == 0o600
