"""Recordings that keep to the stated limits, and are made to do harm."""
import json
import os
import pty
import re
import subprocess

import pytest

from machines import Host, environment
from recordings import frame, header, task, write
from terminal import Terminal

MANY = 65536

# Each takes minutes or for ever if some step's time goes with the square of its size.
BURDENS = {
    "huge counts": lambda: [frame(0, tasks=[task(n + 1, "w", 2 ** 63) for n in range(257)]),
                            frame(1, "tick")],
    "headers on one line": lambda: ['{"type":"header"' * 200000],
    "threads on many CPUs": lambda: [frame(0, tasks=[
        task(1, "w", cpus=list(range(8192))), *[{"pid": 1, "tid": 2, "cpus": [0]}] * (MANY - 1)])],
    "many CPUs, then few": lambda: [frame(0, cpus=range(8192)), *[frame(1)] * 1000],
    "waits of many tasks": lambda: [frame(n, waits=[
        {"pid": i + 1, "tid": i + 1, "comm": f"{n}-{i}", "state": "blocked", "on": f"call{i}",
         "by": {"pid": i + 2, "tid": i + 2, "comm": f"{n}-{i + 1}"}, "ns": 2 ** 61, "earlier_ns": 1}
        for i in range(MANY // 2)], walls=[
        {"pid": i + 1, "tid": i + 1, "comm": f"{n}-{i}", "blocked_ns": 2 ** 61}
        for i in range(MANY // 2)]) for n in range(2)],
    "noise of many causes": lambda: [frame(n, cpus=range(1024), noise=[
        {"cpu": i % 1024, "kind": "ipi", "name": f"{n}-{i}", "ns": 2 ** 61}
        for i in range(MANY // 2)], noise_victims=[
        {"victim": {"pid": i + 1, "tid": i + 1, "comm": f"{n}-{i}"}, "followed": True,
         "kind": "later", "name": f"{i}", "ns": 2 ** 61} for i in range(MANY // 4)], noise_worst=[
        {"cpu": i % 8192, "start_ns": i, "ns": 2 ** 61} for i in range(MANY // 4)])
        for n in range(2)],
    "buckets that never repeat": lambda: [
        frame(n, spans=[{"name": "s", "kind": "func", "count": 1, "ns": {"count": 1, "buckets": [
            [n * 100 + i, n * 100 + i, 1] for i in range(100)]}}]) for n in range(2000)],
}


@pytest.mark.slow
@pytest.mark.parametrize("burden", BURDENS)
def test_it_plays_to_its_end_in_every_form(tmp_path, burden):
    write(tmp_path / "file", header(), frame(0), *BURDENS[burden](),
          frame(9, tasks=[task(7, "the-last")]))
    result = Host().run("sampletop --replay file --view compare --prometheus m.prom | tail -n 2",
                        tmp_path)
    assert "the-last" in result.out and len(result.err.splitlines()) <= 11
    with Terminal(tmp_path, "sampletop --replay file") as terminal:
        terminal.expect(r"END [\s\S]* the-last")
        terminal.expect("totals of", "a")
        terminal.expect("BECAUSE OF|has no waits", "8")
        terminal.expect("Worst disturbances|has no noise", "9")
        terminal.quit()


def test_a_check_outlives_another_end_that_reads_nothing(tmp_path):
    write(tmp_path / "file", header())
    deaf = "sh -c 'exec <&-; cat file' -"
    result = Host().run(f'sampletop --check --ssh there --ssh-command "{deaf}"', tmp_path)
    assert result.status == 0 and "jitter" in result.out


def test_a_flood_of_damage_is_told_in_a_few_lines_and_a_count(tmp_path):
    write(tmp_path / "file", header(), frame(0), *["x"] * 5000, frame(1), header(host="h" * 16385))
    result = Host().run("sampletop --replay file -J", tmp_path)
    *first, last = result.err.splitlines()
    assert len(result.frames) == 2 and len(first) == 10 and "4991 more damaged lines" in last


def on_a_terminal(folder, *options, locale):
    ours, theirs = pty.openpty()
    with subprocess.Popen(["sampletop", *options], cwd=folder, stdout=theirs, stderr=theirs,
                          stdin=subprocess.DEVNULL,
                          env={**environment(folder), "LC_ALL": locale}) as process:
        os.close(theirs)
        shown = b""
        try:
            while data := os.read(ours, 65536):
                shown += data
        except OSError:  # which is how a terminal ends
            os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode().replace("\r\n", "\n")


CONTROLS = "a\u009b2J\x7f\u202e\033\\\"日😀"
REMOTE = ["--ssh", "there", "--ssh-command", "sh -c 'cat file' -"]


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
@pytest.mark.parametrize("options", [
    ["--replay", "file", "-J"], ["--replay", "file", "-b"], [*REMOTE, "-J"], [*REMOTE, "--check"],
    [*REMOTE, "-q", "--record", "/dev/stdout"]], ids=lambda options: " ".join(options[-2:]))
def test_no_control_character_reaches_a_terminal(tmp_path, options, locale):
    lines = [header(version=CONTROLS, kernel=CONTROLS, notice=CONTROLS),
             frame(0, notice=CONTROLS, tasks=[task(9, "a\u009b2Jb")]),
             '{"type":"later",\t"a":"\u0085"}']
    path = write(tmp_path / "file", *lines)
    shown = on_a_terminal(tmp_path, *options, locale=locale)
    assert "2J" in shown and not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", shown)
    assert shown.isascii() or locale != "C"
    if "-J" in options:
        assert [json.loads(line) for line in shown.split("\n") if line[:1] == "{"] == [
            *lines[:2], json.loads(lines[2])]
    assert Host().run("sampletop --replay file -J", tmp_path).out.encode() == path.read_bytes()
