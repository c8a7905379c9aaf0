"""Everything at once, a machine with no time to spare, and two of us."""
import contextlib
import itertools
import json
import os
import pathlib
import random
import re
import subprocess
import time

import pytest

from frames import check_entries, check_sums, count, cpu_rows, five_sigma, samples, share, tasks
from machines import BUILD, TESTS, descriptors, eventually, footprint, read_recording
from terminal import MONITOR, Terminal

SOAK_SECONDS = float(os.environ.get("SAMPLETOP_SOAK_SECONDS", 60))
KEYS = [*"0123456789SXfstt+--EHKRPNT<>azZZcyiovxn=", "Enter", "Escape", "Up", "Down", "Down",
        "Right", "NPage", "End", "Home", "? Escape", "f Down Space Escape", "F 997 Enter",
        "F x Escape", "d 0.1 Enter", "d 0.5 Enter", "b 4k Enter", "b 1M Enter", "C C-u 1 Enter",
        "C C-u Enter", "I C-u to Space 1 Enter", "1 / load Enter", "6 A getuid Enter",
        "6 A hrtimer_e Enter", "6 D", "G", "M", "F5", "Left", "F3 loa Enter"]


class Soaked(Terminal):
    """Its recording is kept without the events, which would fill a disk. The keys open stacks and
    details, so it watches only what the tests have started."""
    delays = itertools.count(301)  # in milliseconds; no random key asks for these

    def __init__(self, folder, build, preload="", options=""):
        folder.mkdir()
        os.mkfifo(folder / "pipe")
        super().__init__(folder, f"""
            grep --line-buffered -v '^{{"type":"event"' <pipe >file & sleep 0.3
            sh -c 'echo $$ >pid; LD_PRELOAD={preload} exec {build}/sampletop --record pipe \\
                   --stream -d 0.2 -p {os.getpid()} --children --span syscall:membarrier \\
                   --counter cpu-clock -g --explain --noise {options} 2>errors'
            status=$?; wait; (exit $status)""", 120, 40)

    def catch_up(self):
        """Waits for the feed to have answered every key so far. The recording tells, as on the
        screen the refusal of an earlier key would take the place of the answer."""
        delay = next(self.delays) / 1000
        with open(self.folder / "file", "rb") as file:
            file.seek(0, os.SEEK_END)
            self.keys("1", "d", str(delay), "Enter")
            eventually(lambda: f'"delay":{delay}'.encode() in file.read(), 120, self.screen)

    def rest(self):
        """Always the same state: no span, stream, details or totals, and nothing else gathered."""
        self.keys("Escape")
        self.catch_up()
        self.expect("CPUs: all", "C", "C-u", "Enter")
        self.expect("Sorted by cpu", "=", "P")
        while "for each process" not in self.expect("A row for each", "G").string:
            self.expect_gone("A row for each", "Space")
        while "Only tasks that" not in self.expect("i goes back", "i").string:
            self.expect_gone("i goes back", "Space")
        if "PAUSED" in self.screen():
            self.expect_gone("PAUSED", "Z")
        self.keys("6", "A", "Escape")  # which closes a span's slow calls, however deep we are
        while "Nothing is being timed" not in self.expect("SPAN", "6").string:
            self.keys("D")
            time.sleep(0.5)
        while "source tick" not in self.screen():
            self.expect("source tick", "t")
        if "stream on" in self.screen():
            self.expect_gone("stream on", "E")
        for key, name in (("0", "why"), ("7", "stacks"), ("8", "waits"), ("9", "noise")):
            self.expect(f"{name} on", key)
            self.expect_gone(f"{name} on", "X")
        self.catch_up()
        self.expect("totals start again", "z")

    def footprint(self):
        """The count of its descriptors, and the kB that it has allocated."""
        self.rest()
        heap = int((self.folder / "heap").read_text())
        return len(descriptors(self.pid)), heap


@pytest.mark.slow
def test_a_soak_with_ipis_forks_every_instrument_and_random_keys(tmp_path, load):
    """The sanitized build runs beside the plain one, as its allocator never settles. A third has
    a trigger armed and gets no keys, since what its window holds depends on what they turn on."""
    for kind in (("forks", "1"), ("membarrier", "0,1"), ("calls", "0")):
        load(*kind, "86400")
    meter = tmp_path / "heap_meter.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", meter, TESTS / "live/heap_meter.c"], check=True)
    chance, marks, armed_marks = random.Random(7), [], []
    with (Terminal(tmp_path, f"{MONITOR} -q -d 0.2 --trigger task:absent --budget 1") as armed,
          Soaked(tmp_path / "plain", BUILD, meter) as plain,
          Soaked(tmp_path / "sanitized", BUILD.parent / "sanitized",
                 options="--budget 2") as sanitized):
        for terminal in (plain, sanitized):
            terminal.expect("syscall:membarrier")
        for _ in range(2):
            end = time.monotonic() + SOAK_SECONDS / 2
            while time.monotonic() < end:
                for terminal in (plain, sanitized):
                    terminal.keys(*chance.choice(KEYS).split())
                time.sleep(0.05)
            marks.append(plain.footprint())
            armed_marks.append(footprint(armed.pid))
        sanitized.rest()
        for terminal in (plain, sanitized):
            terminal.quit()
    for terminal in (plain, sanitized):
        assert (terminal.folder / "errors").read_text() == ""
        kept = read_recording(terminal.folder / "file")
        check_sums(kept.frames)
        assert count(kept.of_type("gap"), "events") == sum(
            ring["dropped"] for f in kept.frames for ring in f["rings"] if ring["kind"] == "own")
        print(len(kept.frames), "frames; descriptors and kB at half time and at the end:", marks)
    print("and with a trigger armed:", armed_marks)
    for frames, ((files, memory), (later_files, later_memory)) in (
            (SOAK_SECONDS / 0.2, armed_marks), (len(kept.frames), marks)):
        assert later_files == files
        # The smallest leak is 8 kB a frame. The bounded tables have filled by half of a long soak,
        # which then finds a tenth of that.
        assert later_memory - memory < 8 * frames / 2 / (10 if SOAK_SECONDS >= 300 else 1)


@pytest.mark.only("6.12-amd64", "newest-amd64")
def test_it_starts_with_every_instrument_and_ends_again_and_again_under_storms(guest):
    result = guest.run("""
        for storm in 'membarrier 0,1' 'tlb 1,0' 'forks 1'; do
            load $storm 1000 >/dev/null & storms="$storms $!"
        done
        for more in '--stacks-of cpu' '--stacks-of ipi' '--stacks-of wait,holder --explain' \
                '--budget 5'; do
            sampletop -J -F 99 -n 2 -d 0.3 --stream --ring-size 16k --span syscall:membarrier \\
                --span hrtimer_expire_entry --noise --waits -g --all --view drops $more || break
        done; kill $storms""")
    assert len(result.frames) == 4 * 2, result.err
    assert all(frame["stacks"] and frame["waits"] and frame["noise"] for frame in result.frames)
    for first in range(0, 8, 2):
        frames = result.frames[first:first + 2]
        check_sums(frames)
        assert count([frame["rings"][0] for frame in frames], "produced") > 0


@pytest.mark.slow
def test_among_10000_runnable_threads_late_frames_are_marked_and_counts_exact(host):
    result = host.run("""
        interrupts; start -d 0.2 --max-tasks 20000 --view drops; interrupts
        load membarrier 0,1 0.3; load crowd - 4 10000 >/dev/null
        interrupts; more 2; stop; interrupts""")
    frames = result.frames
    check_sums(frames)
    assert all(frame["late"] for frame in frames if frame["seconds"] > 0.2 + 0.05 + 0.02)
    assert count(frames, "exits") > 10000 and count([f["loss"] for f in frames], "table_full") == 0
    check_entries(result, exact=False)


@pytest.mark.slow
def test_among_10000_runnable_threads_keys_still_work(tmp_path, host):
    """The test and tmux go ahead of the crowd. sampletop starts as one of it, and in its
    session, since with autogroup another session has a share of its own."""
    usual = os.getpriority(os.PRIO_PROCESS, 0)
    os.setpriority(os.PRIO_PROCESS, 0, -20)
    os.mkfifo(tmp_path / "go")
    try:
        with Terminal(tmp_path, """(read _ <go; exec nice -n 20 load crowd - 600 10000 >crowd) &
                nice -n 20 sampletop; status=$?; kill -9 $!; wait; (exit $status)""") as terminal:
            terminal.patience = 60
            terminal.expect("COMMAND")
            (tmp_path / "go").write_text("\n")
            terminal.expect(r"^ all .* 0\.0 [\s\S]* crowd$")
            terminal.expect("counted at the tick too", "t")
            terminal.expect("verdict", "2")
            terminal.quit()
    finally:
        os.setpriority(os.PRIO_PROCESS, 0, usual)
    assert json.loads((tmp_path / "crowd").read_text())["threads"] == 10000


@pytest.mark.only("6.1-arm64")
def test_rt_keeps_it_alive_under_a_fifo_hog(guest):
    """From 6.12 the kernel gives ordinary tasks a share even so, and with it some frames."""
    result = guest.run("""
        limit=/proc/sys/kernel/sched_rt_runtime_us; old=$(cat $limit); echo -1 >$limit
        for rt in '' '--rt 20'; do
            taskset 2 sampletop -J -F 99 -d 0.3 $rt >out.jsonl & monitor=$!
            ready out.jsonl; more 1; load hog 1 2.5 10 >/dev/null; more 1; stop; rm out.jsonl
        done; echo $old >$limit""")
    second = [frame["seq"] for frame in result.frames].index(0, 1)
    starved, alive = ([f for f in part if samples(tasks([f], comm="hog")) > 5]
                      for part in (result.frames[:second], result.frames[second:]))
    assert any(frame["late"] for frame in starved) and len(starved) <= 2 and len(alive) > 5


@pytest.mark.slow
def test_two_copies_agree_and_do_not_disturb_each_other(host):
    result = host.run("""
        load tick-sync 1 60 >/dev/null & busy=$!
        sampletop -J -d 0.5 --span syscall:getsid >other.jsonl & other=$!; ready other.jsonl
        start -d 0.5 --span syscall:getsid --stream
        load calls 0 9 50000 >/dev/null; more 6; stop; more 2 other.jsonl
        kill $other; wait $other; kill $busy; cat other.jsonl""")
    second = [frame["seq"] for frame in result.frames].index(0, 1)
    runs = result.frames[:second], result.frames[second:]
    for frames in runs:
        check_sums(frames)
        assert sum(task["count"] for frame in frames for task in frame["spans"][0]["tasks"]
                   if task["comm"] == "calls") == 5000
        assert not any(frame["loss"]["throttled"] for frame in frames)
    assert abs(share(runs[0], 1, "kernel") - share(runs[1], 1, "kernel")) < five_sigma(0.2, 750)
    assert samples(cpu_rows(runs[1][-2:-1], 1)) > 0  # it outlived the first


def test_after_sigkill_nothing_of_it_remains_in_the_kernel(tmp_path, host):
    def exists(kind, number):
        return not subprocess.run(["/usr/sbin/bpftool", kind, "show", "id", number],
                                  capture_output=True).returncode

    mounts = pathlib.Path("/proc/self/mounts").read_text()
    with Terminal(tmp_path, "sh -c 'echo $$ >pid; exec sampletop --stream --view tasks "
                            "--span sched_waking,sched_wakeup,key=pid'") as terminal:
        terminal.expect("COMMAND")
        held = set()
        for path in pathlib.Path(f"/proc/{terminal.pid}/fdinfo").iterdir():
            with contextlib.suppress(FileNotFoundError):
                held |= set(re.findall(r"^(map|prog)_id:\s*(\d+)", path.read_text(), re.M))
        assert sum(exists(*item) for item in held) > 30
        os.kill(terminal.pid, 9)
        eventually(lambda: not any(exists(*item) for item in held))
    assert pathlib.Path("/proc/self/mounts").read_text() == mounts
