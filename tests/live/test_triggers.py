"""Triggers, their snapshots and --on-trigger, on the real kernel."""
import json
import os
import re
import signal

import pytest

from frames import tasks
from machines import PRELUDE, eventually, is_running, read_recording
from terminal import MONITOR, Terminal

# Waits until so many triggers have fired, or fires one by hand and waits for that.
FIRED = """
fired() { until [ $(grep -c '^{"type":"trigger' out.jsonl) -ge $1 ]; do sleep 0.05; done; }
fire() { kill -USR1 $monitor; fired $1; }
"""


def snapshots(folder):
    return sorted(folder.glob("snapshot-*"), key=lambda path: int(re.findall(r"\d+", path.name)[3]))


# Each workload goes on until the trigger has fired, and for three frames more.
@pytest.mark.slow
@pytest.mark.parametrize("condition, workload", [
    ("busy:1>70 for 1s", "load spin 1 600"), ("user>70 for 1s", "load spin 1 600"),
    ("kern>60 for 1s", "dd if=/dev/zero of=/dev/null bs=1M"),
    ("ipi:1>2k for 600ms", "load membarrier 0,1 600"),
    ("noise:1>30 for 1s", "load crowd 1 600 2"), ("drops", "load perf-ring 1 600 3000"),
    ("disagree", "load tick-sync 1 600"), ("task:spin>30", "load spin 1 600"),
    ("span:flock>300ms", "flock lock true"), ("wait>1s", "load hung - 600")])
def test_each_kind_fires_once_on_its_workload_and_not_before(tmp_path, host, condition, workload):
    result = host.run(FIRED + f"""
        exec 8>lock; flock 8
        start -d 0.2 --trigger '{condition}' --keep 1 --after 0.4 -p $$ --children
        more 10; echo "{{\\"calm\\":$(frames)}}"
        {workload} >/dev/null 8>&- & fired 1; more 3; kill -9 $!; more 1; stop""", tmp_path)
    (firing,), (path,) = result.of_type("trigger"), snapshots(tmp_path)
    assert firing["condition"] == condition and tmp_path / firing["snapshot"] == path
    assert firing["ns"] > result.frames[result.having("calm")[0]["calm"] - 1]["end_ns"]

    saved = host.run(f"sampletop --replay {path} -J")
    at = [frame["end_ns"] for frame in saved.frames].index(firing["ns"])
    lengths = [frame["seconds"] for frame in saved.frames]
    assert sum(lengths[1:at]) < 1.0001 and sum(lengths[:at]) > 0.9999
    assert sum(lengths[at + 1:-1]) < 0.38 <= sum(lengths[at + 1:])
    assert saved.of_type("trigger") == [firing] and saved.header["moment"] == firing["time"]
    assert path.stat().st_mode & 0o777 == 0o600
    first = saved.frames[0]["seq"]
    assert [frame["cpus"] for frame in saved.frames] == [
        frame["cpus"] for frame in result.frames[first:first + len(lengths)]]


@pytest.mark.slow
def test_a_snapshot_has_all_that_a_recording_has_and_opens_at_the_moment(tmp_path, host, load):
    spinner = load("functions", "1", "600")
    result = host.run(FIRED + f"""
        start -d 0.2 -p {spinner.pid} -g --waits --noise --stream --keep 0.5 --after 0.5 \\
            --snapshots new --record all.zst
        more 6; fire 1; more 4; halt; zstdcat all.zst >all; zstdcat new/* | tee one""", tmp_path)
    _, *lines = (tmp_path / "one").read_text().splitlines(keepends=True)
    assert "".join(lines) in (tmp_path / "all").read_text() and result.of_type("event")
    assert all(f["stacks"]["samples"] and f["noise"] and f["walls"] for f in result.frames)
    (firing,) = result.of_type("trigger")
    number = [frame["end_ns"] for frame in result.frames].index(firing["ns"]) + 1
    with Terminal(tmp_path, "sampletop --replay new/*") as terminal:
        terminal.expect(rf"PAUSED .* frame {number} of {len(result.frames)}[\s\S]*SIGUSR1 fired")
        terminal.expect("seventy", "7")


@pytest.mark.parametrize("options, words", [
    ("--trigger isolated", "no CPU of this machine is isolated.* can watch busy, user"),
    ("--trigger 'kern:999>5'", "no CPU 999"), ("--trigger 'kern:1>5' -C 0", "name it in --cpu"),
    ("--trigger 'busy>5' -S none", "takes no samples"), ("--trigger disagree -S tick", "witness"),
    ("--trigger span:fsnyc", "fsync"), ("--trigger drops --snapshots /proc/no", "--snapshots"),
    ("--trigger 'busy>99' -d 0.2", "could never fire"), ("--trigger 'ipi>5'", "lacks ipi_entry")])
def test_what_cannot_be_measured_is_refused_before_the_command_runs(host, options, words):
    hidden = "call_function_entry,call_function_single_entry,reschedule_entry,ipi_entry"
    result = host.run(f"SAMPLETOP_HIDE_HOOKS={hidden * ('ipi>' in options)} "
                      f"sampletop {options} -- echo ran")
    assert (result.status, result.out) == (125, "") and re.search(words, result.err)
    assert len(result.err.splitlines()) == 1


def test_a_check_fails_with_3_and_the_commands_own_failure_wins(host):
    result = host.run("""
        check='sampletop --trigger task:spin --fail-on-trigger --summary summary'
        $check -- true; echo $?; $check -- load spin 1 0.3 >/dev/null; echo $?
        $check -- sh -c 'load spin 1 0.3 >/dev/null; exit 7'; echo $?
        sampletop -q -n 1 -d 0.1 --trigger 'task:absent<5' --fail-on-trigger; echo $?
        sampletop -q -n 1 -d 0.1 --trigger 'task:absent<5'; echo $?; ls snapshot-* | wc -l""")
    assert result.out.split() == ["0", "3", "7", "3", "0", "4"]
    assert result.err.count("task:spin fired at") == 2


def test_the_caps_hold_and_prometheus_counts_what_was_skipped(tmp_path, host):
    result = host.run(FIRED + """
        start -d 0.1 --trigger task:spin --after 0 --snapshot-count 2 --prometheus metrics
        more 1; cp metrics before
        for i in 1 2 3; do load spin 1 0.05 >/dev/null; more 3; done
        for i in 2 3 4; do fire $i; done; stop""", tmp_path)
    assert [bool(line["snapshot"]) for line in result.of_type("trigger")] == [1, 1, 0, 0]
    assert len(snapshots(tmp_path)) == 2 and "raise --snapshot-count" in result.err
    assert "4 fired, 2 of them with no snapshot; 2 more were skipped" in result.err
    assert 'triggers_total{condition="task:spin"} 0' in (tmp_path / "before").read_text()
    assert re.findall(r"^sampletop_triggers\w+\{\w+=\"(.*)\"\} (\d+)",
                      (tmp_path / "metrics").read_text(), re.M) == [
        ("task:spin", "1"), ("SIGUSR1", "3"), ("hold_off", "2"), ("unsaved", "2")]


@pytest.mark.slow
@pytest.mark.parametrize("limit, words", [("", "No space left"),
                                          ("--snapshot-space 200k", "raise --snapshot-space")])
def test_a_full_disk_or_a_full_cap_loses_no_earlier_snapshot(tmp_path, host, limit, words):
    (tmp_path / "inner").write_text(PRELUDE + FIRED + f"""
        mount -t tmpfs -o size={'10m' if limit else '200k'} none small
        start -d 0.1 --keep 0 --after 0 --snapshots small {limit} --on-trigger 'echo >>ran' 2>said
        fire 1; ready ran; cp small/* first; n=1
        until grep -q '{words}' said; do n=$((n + 1)); fire $n; done
        fire $((n + 1)); more 2; stop; cp -r small kept""")
    assert host.run("mkdir small; unshare -m sh inner", tmp_path).frames
    kept = snapshots(tmp_path / "kept")
    assert kept[0].read_bytes() == (tmp_path / "first").read_bytes()
    assert sum(path.stat().st_size for path in kept) <= 200 << 10
    assert all(read_recording(path).frames and path.read_text().endswith("\n") for path in kept)
    assert "with no snapshot" in (tmp_path / "said").read_text()


def test_under_a_tight_cap_the_firing_is_kept_and_the_calm_before_it_is_not(tmp_path, host):
    result = host.run(FIRED + "start -d 0.1 --snapshot-space 150k --after 0 --keep 1h; "
                      "until [ $(wc -c <out.jsonl) -gt 200000 ]; do more 1; done; fire 1; stop",
                      tmp_path)
    (path,) = snapshots(tmp_path)
    saved = read_recording(path)
    assert saved.lines[-1] == result.of_type("trigger")[0] and "lacks its start" in result.err
    assert saved.frames[-1]["time"] == saved.header["moment"] and path.stat().st_size <= 150 << 10


def test_sigusr1_does_not_end_a_run_that_is_not_armed(host):
    result = host.run("start -d 0.1; kill -USR1 $monitor; more 2; stop; ls snapshot* >&2; true")
    assert result.frames and "nothing to save" in result.err and "No such file" in result.err


def test_kill_9_loses_no_earlier_snapshot_and_leaves_the_open_one_playable(tmp_path, host):
    host.run(FIRED + """
        start -d 0.1 --after 1 --compress --hold-off 0 --on-trigger 'echo >>ran'
        fire 1; more 11; fire 2; until [ $(wc -l <ran) = 2 ]; do sleep 0.01; done
        kill -9 $monitor""", tmp_path)
    first, second = (host.run(f"sampletop -J --replay {path}") for path in snapshots(tmp_path))
    assert first.err == "" and first.lines[-1]["type"] == "frame" and first.of_type("trigger")
    assert second.of_type("trigger")[-1]["ns"] > first.frames[-1]["end_ns"]


def test_the_command_learns_by_its_environment_and_runs_at_normal_priority(tmp_path, host):
    name = "$(touch a);'x"
    (tmp_path / "react").write_text("""
        echo out; printenv SAMPLETOP_TRIGGER >seen; cp "$SAMPLETOP_SNAPSHOT" copy
        cut -d' ' -f19,41 /proc/$$/stat >>seen; grep SigBlk /proc/$$/status >>seen
        ls /proc/self/fd | wc -l >>seen; exit 5""")
    (tmp_path / "name").write_text(name)
    result = host.run("""
        SAMPLETOP_TRIGGER=stale sampletop -J -n 2 -d 0.1 --trigger "task:$(cat name)<5" \\
            --snapshots "$(cat name)" --on-trigger '. ./react'""", tmp_path)
    assert (tmp_path / "seen").read_text().splitlines() == [
        f"task:{name}<5", f"{max(0, os.nice(0))} 0", "SigBlk:\t0000000000000000", "4"]
    assert read_recording(tmp_path / "copy").of_type("trigger") == result.of_type("trigger")
    assert all(map(json.loads, result.out.splitlines())) and not (tmp_path / "a").exists()
    assert re.search(r"out\n.*failed with status 5", result.err)


@pytest.mark.slow
def test_a_command_that_hangs_holds_up_nothing_and_no_second_one_starts(tmp_path, host):
    result = host.run(FIRED + """
        start -d 0.1 --after 0 --on-trigger 'echo $$ >>pids; exec sleep 600 >/dev/null 2>&1'
        fire 1; ready pids; fire 2; fire 3; more 3; stop""", tmp_path)
    (pid,) = map(int, (tmp_path / "pids").read_text().split())
    assert is_running(pid)
    os.kill(pid, signal.SIGKILL)
    saved = [read_recording(path) for path in snapshots(tmp_path)]
    assert [each.lines[-1] for each in saved] == result.of_type("trigger")
    assert f"left running as pid {pid}" in result.err and "did not run for 2 of" in result.err


def test_a_config_cannot_name_a_command(tmp_path, host):
    (tmp_path / "conf").write_text("on-trigger = touch ran\n")
    result = host.run("sampletop --config conf -q -n 1 --trigger 'task:a<5'", tmp_path)
    assert result.status and "give it as --on-trigger" in result.err
    assert not snapshots(tmp_path) and not (tmp_path / "ran").exists()


def test_on_the_screen_a_key_arms_it_and_another_goes_to_the_firing(tmp_path, host, load):
    with Terminal(tmp_path, f"{MONITOR} -d 0.2") as terminal:
        terminal.expect("COMMAND")
        os.kill(terminal.pid, signal.SIGUSR1)
        terminal.expect("nothing to save")
        terminal.expect("No trigger has fired", "j")
        terminal.expect("choose from busy", "!", "krn>5", "Enter")
        terminal.expect(r"Nothing has changed: .*fsync", "C-u", "span:fsnyc", "Enter")
        terminal.expect(r"waits on[\s\S]*ARMED  wait>1h$", "!", "wait>1h", "Enter")
        terminal.expect("ARMED  wait>1h, task:spin>30$", "!", "task:spin>30", "Enter")
        spinner = load("spin", "1", "600")
        terminal.expect(r"FIRED 1×, last at [\s\S]*task:spin>30 fired at")
        spinner.kill()
        terminal.expect_gone(r"\d  spin", "Space")
        terminal.expect(r"PAUSED[\s\S]*AT FIRING 1 of 1[\s\S]*\d  spin", "j")
        terminal.expect_gone("AT FIRING", "Z")
        terminal.expect(r"FIRED 1×, last at \S+ \(j\)$", "!", "Enter")
        eventually(lambda: snapshots(tmp_path))
        terminal.quit()
    assert tasks(read_recording(snapshots(tmp_path)[0]).frames, pid=spinner.pid)
