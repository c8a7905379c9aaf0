"""The views of I/O and memory, and all else that tells of them, on a recording of known figures."""
import json
import re
import subprocess

import pytest

from machines import BUILD, environment
from recordings import header, write
from resource_frames import HOSTILE, MB, busy
from terminal import Terminal


@pytest.fixture
def recording(tmp_path):
    return write(tmp_path / "file", header(), busy(0), busy(1))


@pytest.fixture
def terminal(tmp_path, recording):
    with Terminal(tmp_path, "sampletop --replay file") as terminal:
        terminal.expect("END")
        yield terminal


def run(folder, options):
    return subprocess.run([BUILD / "sampletop", *options.split()], cwd=folder, text=True,
                          env=environment(folder), capture_output=True)


def test_the_first_screen_has_pressure_and_the_new_columns(terminal):
    terminal.expect(r"^ memory 24.0G used of 64.0G .* pressure io 30%  throttled /batch 80%")
    terminal.expect(r"orders \(100\) was blocked for 600ms in fsync on /db/log,\s+"
                    r"while backup \(977\) made 94% of the load of vda")
    terminal.resize(200, 50)
    terminal.expect(r" \+2.0M .* 3.0M +1.0M .* orders")


def test_the_view_of_io_names_the_load_and_leads_to_its_waits(terminal):
    terminal.expect(r"vda moved 100M/s at 2.10ms a request, and was 90% busy. backup \(977\) "
                    r"wrote 94%\s+of that, to /srv/dump.tar", "O")
    for row in (r"5.0M +0 .*orders \(100\) +/db/\?\[2J\"\\ \(deleted\)", r"\(the journal\)",
                r"3.0M +1.0M .* 4 orders \(100\) .*10.0.0.1:80 +10.0.0.7:\* ×120",
                r"! orders \(100\) dropped 7 attempts", "2.0K/s is of other connections"):
        terminal.expect(row)
    terminal.expect(r"In the queue of vda +In the device\n.*\n +1.05ms +30 #+ +524us +30 #+", "l")
    terminal.expect_gone("backup .* /srv", "Escape", "/", "ORD", "Enter")
    terminal.expect(r"fsync /db/log +vda, 94% loaded by backup \(977\)", "Enter")


def test_the_view_of_memory_names_the_climb_the_stall_and_an_earlier_kill(terminal):
    terminal.expect(r"orders \(100\) climbs steadily: by 16.0M in 8.00s, to 900M", "U")
    terminal.expect(r"900M +\+2.0M +\+16.0M +8.00s ▁▂▃▄▅▆▇█ +climbs +orders")
    terminal.expect(r"! cc1 \(55\) was killed for memory with 512M resident, "
                    r"at the limit of /batch")
    terminal.expect(r"^ +400ms +400ms +0 +0 +0 backup \(977\) +/batch")
    terminal.expect(r"^ +800ms +800ms ", "a")


def test_paths_and_addresses_stay_text(tmp_path, recording):
    for view in "io", "memory":
        assert "\033" not in run(tmp_path, f"--replay file -b --view {view}").stdout
    frames = [json.loads(line) for line in run(tmp_path, "--replay file -J -p 100").stdout.split(
        "\n")[1:3]]
    assert [row["path"] for row in frames[0]["files"]] == [f"/db/{HOSTILE}"]
    assert frames[0]["files_rest"] == 95 * MB and not frames[0]["memory_stalls"]
    run(tmp_path, "--replay file -q --prometheus metrics")
    assert set((tmp_path / "metrics").read_text().split("\n")) >= {
        f'sampletop_disk_bytes_total{{kind="write",name="vda"}} {190 * MB}',
        f'sampletop_network_bytes_total{{protocol="tcp",direction="received"}} {6 * MB}',
        'sampletop_memory_stall_seconds_total{kind="cgroup_reclaim"} 0.8',
        'sampletop_pressure_seconds_total{resource="io",tasks="some"} 0.6',
        "sampletop_listen_overflows_total 14", "sampletop_oom_kills_total 1"}


@pytest.mark.parametrize("holds, fails", [
    ("disk>2ms", "disk>3ms"), ("net>3M/s", "net>5M"), ("retransmits>3", "retransmits>4"),
    ("growth>1M", "growth>2M"), ("oom", "oom>1"), ("pressure:IO>20", "pressure:cpu>1")])
def test_each_has_a_trigger(tmp_path, recording, holds, fails):
    assert [run(tmp_path, f"--replay file --fail-on-trigger --trigger {condition}").returncode
            for condition in (holds, fails)] == [3, 0]


def test_a_diff_has_the_file_that_has_grown(tmp_path, recording):
    write(tmp_path / "more", header(), *({**busy(seq, 3), "time": "2026-01-02T00:00:00Z"}
                                         for seq in range(2)))
    rows = json.loads(run(tmp_path, "-J --diff file more").stdout)["rows"]
    assert [(row["kind"], row["name"], row["unit"], row["change"]) for row in rows if row["real"]
            ] == [("file", "/srv/dump.tar", "bytes", 4 * 94 * MB)]
    assert {row["kind"] for row in rows} >= {"disk", "stall", "network", "growth"}
    assert re.search(r"real +file +188MB +564MB +\+376MB",
                     run(tmp_path, "-b --diff file more").stdout)
