"""--record, on the real kernel."""
import random
import subprocess
import time

import pytest

from frames import check_sums, tasks
from machines import Result, environment, read_recording
from terminal import Terminal

pytestmark = pytest.mark.shared


@pytest.mark.parametrize("seed, name", enumerate(["file"] * 3 + ["file.zst"] * 3))
def test_kill_9_loses_no_finished_frame(tmp_path, host, load, seed, name):
    load("threads", "1", "60", "50")
    with subprocess.Popen(f"sampletop -J -d 0.1 --stream --record {name}".split(), cwd=tmp_path,
                          env=environment(tmp_path), stdout=subprocess.PIPE) as process:
        chance, shown = random.Random(seed), b""
        for _ in range(chance.randint(1, 5)):
            while not (line := process.stdout.readline()).startswith(b'{"type":"frame"'):
                assert line
                shown += line
            shown += line
        time.sleep(chance.uniform(0, 0.2))
        process.kill()
        shown += process.stdout.read()
    replayed = host.run(f"sampletop --replay {name} -J", tmp_path)
    assert ("has no end" in replayed.err) == name.endswith(".zst")
    assert replayed.out.encode().startswith(shown.rpartition(b"\n")[0])
    assert [frame["seq"] for frame in replayed.frames] == list(range(len(replayed.frames)))


@pytest.mark.parametrize("output", ["-J --stream", "-b", "--view compare", "--view ipi",
                                    "--view events", "--view drops", "--view spans"])
@pytest.mark.only("newest-amd64")
def test_live_output_and_replay_are_identical(guest, output):
    result = guest.run(f"""
        load wakeups 0,1 600 >/dev/null & load=$!; load perf-ring 1 600 3000 >/dev/null &
        sampletop -n 3 -d 0.15 -F 99 {output} --span syscall:write --counter cpu-clock \\
            --record file {'--view tasks' * (output == '-b')} >live; kill $load $!
        sampletop --replay file {output.replace('--stream', '')} >replayed
        wc -l <live; diff live replayed""")
    assert result.status == 0 and int(result.out) > 10


def test_a_file_is_private_whole_and_never_replaced_unasked(tmp_path, host):
    result = host.run("""
        echo precious >file; ln -s file link; ln -s absent dangling
        for name in file link dangling; do sampletop -n 1 --record $name; echo $?; done; cat file
        load spin 1 60 >/dev/null &
        sampletop -J -n 1 -d 0.2 -u 54329 --record link --overwrite; kill $!; wait; cat file
        stat -c %a link""", tmp_path)
    assert result.out.startswith("1\n1\n1\nprecious\n") and result.out.endswith("precious\n600\n")
    assert result.err.count("add --overwrite") == 3 and not tasks(result.frames)
    assert tasks(read_recording(tmp_path / "link").frames, comm="spin")


@pytest.mark.alone
def test_a_full_disk_stops_the_recording_and_not_the_monitor(host):
    result = host.run("""
        mkdir small; unshare -m sh -c 'mount -t tmpfs -o size=48k none small
            sampletop -J -d 0.1 -n 20 --record small/file && cp small/file .'
        sampletop --replay file -J | cmp - file && frames file""")
    assert len(result.frames) == 20 > int(result.out.split()[-1]) > 0
    assert "recording stopped" in result.err and "No space left" in result.err


def test_rotated_files_each_have_a_header_and_lose_nothing(tmp_path, host):
    live = host.run("sampletop -J -d 0.1 -n 15 --record file --record-max 64k", tmp_path)
    paths = sorted(tmp_path.glob("file*"))
    assert len(paths) > 1 and paths[1].name == "file.0001"
    for path in paths:
        part = read_recording(path)
        assert part.lines[0] == live.header
        assert path.stat().st_size <= 65536 or len(part.lines) == 2
    assert host.run("cat file* | sampletop --replay - -J", tmp_path).frames == live.frames


def test_a_compressed_recording_is_the_same_lines_also_when_it_is_rotated(tmp_path, host):
    live = host.run("start -d 0.1 --record file.zst --record-max 16k; ready file.zst.0001; stop",
                    tmp_path)
    paths = sorted(tmp_path.glob("file.zst*"))
    unpacked = host.run("zstd -qt file.zst* && zstdcat file.zst*", tmp_path)
    assert unpacked.frames == live.frames
    assert unpacked.of_type("header") == [live.header] * len(paths)
    assert len(paths) > 1 and sum(path.stat().st_size for path in paths) < len(live.out)
    piped = host.run("cat file.zst* | sampletop --replay - -J", tmp_path)
    assert (piped.out, piped.err) == (unpacked.out, "")


def test_with_a_command_it_ends_with_the_summary(host):
    result = host.run("sampletop --record file -- load spin 1 0.3 2>said >/dev/null; cat file; "
                      "sampletop --replay file | tail -n $(wc -l <said) | diff - said >&2")
    check_sums(result.frames)
    assert result.lines[-1]["type"] == "summary"


def test_a_key_starts_and_stops_it_and_details_are_kept(tmp_path, load):
    process = load("functions", "1", "60")
    with Terminal(tmp_path, f"sampletop -d 0.2 -p {process.pid}") as terminal:
        terminal.expect("functions")
        terminal.expect(r"REC[\s\S]*Recording to", "w")
        terminal.expect("seventy", "Enter")
        name = terminal.expect(r"Recorded to (\S+);", "w")[1]
        kept = (tmp_path / name).read_text()
        terminal.expect("source tick", "t")
        terminal.quit()
    assert (tmp_path / name).read_text() == kept and Result(0, kept, "").header
    with Terminal(tmp_path, f"sampletop --replay {name} -p {process.pid}") as terminal:
        terminal.expect("END")
        terminal.expect("seventy", "Enter")


def test_the_key_compresses_if_asked(tmp_path, host):
    with Terminal(tmp_path, "sampletop -d 0.2 --compress") as terminal:
        terminal.expect("COMMAND")
        terminal.expect("Recording to", "w")
        terminal.expect("source tick", "t")
        name = terminal.expect(r"Recorded to (\S+\.jsonl\.zst);", "w")[1]
        assert host.run(f"zstdcat {name}", tmp_path).frames
