"""--folded and --pprof, through the programs that read them."""
import collections
import os
import re
import subprocess

import pytest

from machines import BUILD, environment
from recordings import frame, header, stack_section, task, write
from stacks import stacks, total

pytestmark = pytest.mark.shared

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"


def export(folder, *options):
    return subprocess.run([BUILD / "sampletop", *options], cwd=folder, env=environment(folder),
                          capture_output=True, text=True)


def folded(text):
    lines = [line.rsplit(" ", 1) for line in text.split("\n")[:-1]]
    assert len({path for path, _ in lines}) == len(lines)
    return {path: int(count) for path, count in lines}


def pprof_traces(path):
    """By comm and frames, the outermost first, the samples that go tool pprof reads."""
    text = subprocess.run(["go", "tool", "pprof", "-traces", "-sample_index=0", "-symbolize=none",
                           path], env={**os.environ, "HOME": path.parent}, check=True, text=True,
                          capture_output=True).stdout
    found = collections.Counter()
    for comm, count, frames in re.findall(r" comm: +(.*)\n +(\d+) +((?:.*\n)*?)-{11}", text):
        found[(comm, *[line.strip().replace(" (inline)", "_[i]")
                       for line in frames.split("\n")[-2::-1]])] += int(count)
    return found


@pytest.mark.alone
def test_a_run_and_its_recording_give_the_same_stacks_to_real_readers(host, tmp_path):
    result = host.run("""
        sampletop --record file --folded live --pprof live.pb.gz -d 60 -- load routes 1 1.5 &&
        sampletop --replay file --folded replayed --pprof replayed.pb.gz && cat file""", tmp_path)
    recorded = stacks(result.frames, "_[i]")  # of one frame, which has no late names
    lines, traces = collections.Counter(), collections.Counter()
    for stack in recorded:
        start = (stack.comm, *[f"[cut:{stack.cut}]"] * bool(stack.cut), *stack.user)
        lines[";".join([*start, *(f"{name}_[k]" for name in stack.kernel)])] += stack.ns
        traces[(*start, *stack.kernel)] += stack.count
    for name in ("live", "replayed"):
        # A line has its time, in mean periods and rounded up or down.
        written, period = folded((tmp_path / name).read_text()), lines.total() / total(recorded)
        assert written.keys() <= lines.keys() and sum(written.values()) == total(recorded)
        assert all(abs(written.get(line, 0) - ns / period) <= 1 for line, ns in lines.items())
        assert pprof_traces(tmp_path / f"{name}.pb.gz") == traces
        assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
    summary, = result.of_type("summary")
    assert summary["stacks"]["samples"] == total(recorded) == sum(summary["samples"].values())
    assert re.search(r"\d%  ?\S+  burn \(load\)\n[\s\S]*stacks: \d+ samples, [\d.]+% whole",
                     result.err)
    drawn = subprocess.run(["perl", FLAMEGRAPH, tmp_path / "live"], capture_output=True, text=True)
    assert drawn.stderr == "" and f"all ({total(recorded):,} samples" in drawn.stdout


def test_the_stacks_of_waits_are_in_microseconds(tmp_path):
    section = {**stack_section(("app", None, ["main", "read"], 2500000)), "of": "wait"}
    write(tmp_path / "file", header(), frame(0, stacks=section))
    assert export(tmp_path, "--replay", "file", "--folded", "f", "--pprof", "p").returncode == 0
    assert folded((tmp_path / "f").read_text()) == {"app;main;read": 2500000}
    top = subprocess.check_output(["go", "tool", "pprof", "-top", "-symbolize=none", "p"],
                                  text=True, cwd=tmp_path, env={**os.environ, "HOME": tmp_path})
    assert "Type: wait" in top and re.search(r"2\.50s +100% .* read", top)
    assert "2.50s of waiting" in export(tmp_path, "--replay", "file", "--view", "stacks").stdout


def test_no_name_can_forge_a_frame(tmp_path):
    names = ["a;b", "x\nmain;forged 99", "fake_[k]", "[cut:no_table]", "ends in 7", "", "\033[2J"]
    write(tmp_path / "file", header(), frame(0, stacks=stack_section(
        *[("x;y\nz", None, ["main", name], 2) for name in names])))
    assert export(tmp_path, "--replay", "file", "--folded", "f", "--pprof", "p").returncode == 0
    lines = folded((tmp_path / "f").read_text())
    assert len(lines) == len(names) and set(lines.values()) == {2}
    for path in lines:
        assert path.count(";") == 2 and not re.search(r"_\[k\]$|;\[cut:|[\0-\x1f]| \d+$", path)
    drawn = subprocess.run(["perl", FLAMEGRAPH, tmp_path / "f"], capture_output=True, text=True)
    assert drawn.stderr == "" and f"all ({2 * len(names)} samples" in drawn.stdout
    assert {len(trace) for trace in pprof_traces(tmp_path / "p")} == {3}


def test_task_filters_apply_to_the_stacks_of_a_replay(tmp_path):
    write(tmp_path / "file", header(), frame(
        0, tasks=[task(100, "mine", uid=7), task(101, "theirs")],
        stacks=stack_section(("mine", None, ["f"], 3), ("theirs", "no_table", ["g"], 4))))
    for options, wanted in (([], {"mine;f": 3, "theirs;[cut:no_table];g": 4}),
                            (["-u", "7"], {"mine;f": 3}),
                            (["-p", "101"], {"theirs;[cut:no_table];g": 4})):
        result = export(tmp_path, "--replay", "file", "--folded", "-", *options)
        assert folded(result.stdout) == wanted


def test_the_stacks_of_ipis_are_never_given_under_a_filter_that_they_have_not_passed(tmp_path):
    section = {**stack_section(("zero", None, ["f"], 3), ("one", None, ["g"], 4)), "of": "ipi"}
    write(tmp_path / "file", header(), frame(0, settings={"to": "1"}, stacks=section))
    for options, wanted in (("--to 1", {"zero;f": 3, "one;g": 4}), ("--from 1", {"one;g": 4}),
                            ("--to 0", {}), ("--reason call", {})):
        result = export(tmp_path, "--replay", "file", "--folded", "-", *options.split())
        assert (folded(result.stdout), result.returncode) == (wanted, not wanted)


@pytest.mark.parametrize("options, status, said", [
    ("--replay bare --folded new", 1, "no stacks to write; make the recording with -g"),
    ("--replay file --folded new --stacks-of ipi", 1, "are those of cpu"),
    ("--replay file --folded kept", 1, "exists already"),
    ("--replay file --pprof link", 1, "exists already"),
    ("--replay file --folded new --pprof no/where", 1, "no/where"),
    ("--replay file --folded /dev/full", 1, "No space left"),
    ("--replay file --folded file --overwrite", 2, "same file"),
    ("--replay file --folded ./file --overwrite", 2, "same file"),
    ("--replay file --folded - --pprof file --overwrite", 2, "same file"),
    ("-b --folded -", 2, "add -q"),
    ("--replay file --stacks-of nothing", 2, "cpu")])
def test_what_cannot_be_exported_is_said_and_nothing_is_lost(tmp_path, options, status, said):
    write(tmp_path / "bare", header(), frame(0))
    write(tmp_path / "file", header(), frame(0, stacks=stack_section(("p", None, ["f"], 1))))
    (tmp_path / "kept").write_text("precious")
    (tmp_path / "link").symlink_to("kept")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = export(tmp_path, *options.split())
    assert (result.returncode, said in result.stderr) == (status, True), result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_call_tree_adds_up(tmp_path):
    write(tmp_path / "file", header(), frame(0, stacks=stack_section(
        ("app", None, ["main", "work"], 600),
        ("app", None, ["main", "write", "vfs_write_[k]"], 297),
        ("app", None, ["main", "rare"], 1), ("app", None, ["main", "rarer"], 2),
        ("app", "too_deep", ["work"] * 256, 100))))
    text = export(tmp_path, "--replay", "file", "-b", "--view", "stacks").stdout
    assert text.split("\n")[1:-2] == [
        "Stacks: 1000 samples, 90.0% whole; cut: too deep 100",
        " TOTAL%    ±  OWN%    COUNT PROGRAM AND CALLS",
        "    100  0.2   0.0     1000 app",
        "   90.0  1.9   0.0      900  main",
        "   60.0  3.0  60.0      600   work",
        "   29.7  2.8   0.0      297   write",
        "   29.7  2.8  29.7      297    vfs_write [k]",
        "    0.3  0.4     -        3   (2 more, each under 0.5%)",
        "   10.0  1.9   0.0      100  [cut: too deep]",
        "   10.0  1.9  10.0      100   work, 256 deep"]


def test_the_summary_of_a_command_can_have_its_call_tree(host):
    """Its own file is read before it starts, so even a short one has whole stacks."""
    said = host.run("LD_BIND_NOW=1 sampletop --view stacks -- load descend 1 0.2 9").err
    # A sample that hits descend itself, and not burn, parts the line of the recursion there.
    recursion = re.search(r" main\n.* load_descend\n((?:.* descend.*\n)+).* burn\n", said)
    assert recursion, said
    depths = re.findall(r" descend(?:, (\d+) deep)?\n", recursion[1])
    assert sum(int(depth or 1) for depth in depths) == 9, said
    assert "still loading" not in said
