"""The keys, on the real kernel."""
import itertools
import os
import re
import signal
import subprocess
import time

import pytest

from frames import count, cpu_rows, samples
from machines import BUILD, descriptors, eventually, read_recording
from terminal import MONITOR, Terminal


def perf_events(pid):
    return sum("perf_event" in target for target in descriptors(pid))


@pytest.mark.slow
def test_each_key_changes_the_header_and_the_rate(tmp_path, load):
    load("spin", "1", "120")

    def recorded():
        return read_recording(tmp_path / "file").frames

    def achieves(name, hz, *keys):
        """Judges all the frames of this source so far, once two of them are whole."""
        def stretch():
            frames = list(itertools.takewhile(
                lambda frame: (frame["source"]["name"], frame["source"]["hz"]) == (name, hz),
                reversed(recorded())))
            return sum(not frame["partial"] for frame in frames) >= 2 and frames

        terminal.keys(*keys)
        frames = eventually(stretch)
        rows, due = cpu_rows(frames, 1), hz * count(frames, "seconds")
        # Jitter's periods lie within 30%. A fixed clock can be a period off at either end.
        low, high = (due / 1.3, due / 0.7) if name == "jitter" else (0.99 * due - 2, 1.01 * due + 2)
        assert low <= samples(rows) + count(rows, "missed") <= high
        terminal.expect(rf"source {name} {hz} Hz ")

    with Terminal(tmp_path, "sampletop -C 1 -d 0.3 --record file") as terminal:
        terminal.expect("source jitter")
        achieves("jitter", 499, "Space")
        achieves("jitter", 997, "+")
        achieves("jitter", 199, "-", "-")
        tick = round(1 / time.clock_getres(6))  # CLOCK_MONOTONIC_COARSE
        achieves("tick", tick, "t")
        terminal.expect("rate is the kernel's", "+")
        achieves("jitter", 199, "t")
        achieves("clock", 199, "s")
        terminal.expect("'abc' is no rate", "F", "abc", "Enter")
        achieves("clock", 2000, "C-u", "2k", "Enter")
        terminal.expect("Still on clock 2000 Hz: .* beyond the limit", "F", "1000000000", "Enter")
        achieves("tick", tick, "s")
        terminal.expect(r"Still on tick .* no PMU|source cycles", "s")
        terminal.expect(r"source none [\s\S]*no source", "s")
        achieves("jitter", 2000, "s")
        terminal.expect(r"^ jitter 997 Hz +\d", "2", "t", "t", "-", "-")
        terminal.quit()


@pytest.mark.parametrize("how", ["q", "C-c", signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2])
def test_the_terminal_is_given_back(tmp_path, host, how):
    command = f"trap : INT; echo before; stty -g >old; {MONITOR}; stty -g >new"
    with Terminal(tmp_path, command) as terminal:
        terminal.expect("source jitter")
        terminal.keys(how) if isinstance(how, str) else os.kill(terminal.pid, how)
        terminal.expect(r"^before\n(.*\n)?ended")
        assert (tmp_path / "old").read_text() == (tmp_path / "new").read_text()
        assert terminal.tmux("display", "-p", "#{cursor_flag}#{alternate_on}") == "10\n"


def test_an_error_leaves_the_terminal_untouched(tmp_path, host):
    with Terminal(tmp_path, "echo before; sampletop -C 9999") as terminal:
        terminal.expect(r"^before\nsampletop: --cpu: there is no CPU 9999; choose .*\nended 2")


def test_ctrl_z_stops_the_sampling_too(tmp_path, host):
    with Terminal(tmp_path, "PS1='$ ' sh -i") as terminal:
        terminal.expect("source clock 997", f"{MONITOR} -S clock -F 997", "Enter")
        assert perf_events(terminal.pid) > 0
        terminal.expect("Stopped", "C-z")
        assert perf_events(terminal.pid) == 0
        terminal.expect(r"source clock 997 Hz [\s\S]*COMMAND", "fg", "Enter")
        eventually(lambda: perf_events(terminal.pid))  # the old picture is redrawn first
        terminal.expect_gone("source clock", "q")


@pytest.mark.slow
def test_a_filter_set_by_a_key_finds_a_light_task_among_3000_busy_ones(tmp_path, load):
    crowd = load("threads", "1", "120", "3000", "1000")
    eventually(lambda: len(os.listdir(f"/proc/{crowd.pid}/task")) > 3000, 100)
    light = load("sleepers", "0", "120", "0")
    with Terminal(tmp_path, "sampletop -d 1.2 --record file") as terminal:
        eventually(lambda: [len(frame["tasks"]) for frame in
                            read_recording(tmp_path / "file").frames][-2:] == [2048] * 2)
        terminal.expect(rf"{light.pid} root .* sleepers", "/", "sleepers", "Enter")
        terminal.quit()


@pytest.mark.slow
def test_pause_holds_the_picture_and_totals_narrow_the_margin(tmp_path, load):
    """A fixed clock's margin follows from its count, where jitter's varies by chance."""
    load("tick-sync", "1", "120")

    def margin(screen):
        return float(re.search(r"root(?: +\S+){3} +(\S+) .*tick-sync$", screen, re.M)[1])

    with Terminal(tmp_path, "sampletop -S clock -d 0.25") as terminal:
        terminal.expect(r"! cpu1: /proc/stat says \d+% kernel.* in step with the")
        terminal.expect("PAUSED", "Z")
        held = terminal.screen()
        time.sleep(0.8)
        assert terminal.screen() == held
        terminal.expect(r"totals of \d+ s", "Z", "a")
        terminal.until(lambda screen: margin(screen) < margin(held) / 2)
        terminal.expect(r"^ tick \d+ Hz +\d.*\n clock 499 Hz", "2", "t")
        terminal.expect(r"\|tick|tick \d+ Hz>\|")
        terminal.expect(r"tick-sync: ran [\d.]+% of a CPU; sampled user .* by the")
        terminal.quit()


def function_shares(screen):
    return {name: (int(samples), float(share), float(margin)) for samples, share, margin, name
            in re.findall(r"^ +(\d+) +([\d.]+) +([\d.]+) user +\S+.* (\S+)$", screen, re.M)}


@pytest.mark.parametrize("binary", ["as built", "deleted", "stripped"])
def test_details_name_the_hottest_functions(tmp_path, host, binary):
    copy = tmp_path / "copy"
    subprocess.run(["strip" if binary == "stripped" else "objcopy", BUILD / "tests/workloads/load",
                    *(["-o"] if binary == "stripped" else []), copy], check=True)
    process = subprocess.Popen(["./copy", "functions", "1", "60"], cwd=tmp_path,
                               stdout=subprocess.PIPE)
    if binary == "deleted":
        copy.unlink()
    try:
        with Terminal(tmp_path, f"sampletop -d 0.5 -p {process.pid}") as terminal:
            terminal.expect("functions")
            terminal.expect(r"command .*copy functions 1 60", "Enter")
            terminal.expect(rf"pid {process.pid} +user root +threads 1 +CPUs 1")
            if binary == "stripped":
                terminal.expect(r"user +copy +copy\+0x[0-9a-f]+$")
                return
            shares = terminal.until(lambda screen: (found := function_shares(screen))
                                    and found.get("seventy", [0])[0] > 700 and found)
            for name, truth in (("seventy", 70), ("thirty", 30)):
                assert abs(shares[name][1] - truth) <= 2 * shares[name][2]
            terminal.expect("COMMAND", "Escape")
            terminal.quit()
    finally:
        process.terminate()
        process.wait()


def test_details_find_debug_files_by_build_id_inside_a_container(tmp_path, host):
    load = BUILD / "tests/workloads/load"
    note = subprocess.run(["readelf", "-n", load], capture_output=True, text=True).stdout
    build_id = re.search(r"Build ID: (\w+)", note)[1]
    os.makedirs("/usr/lib/debug", exist_ok=True)
    debug = f"/usr/lib/debug/.build-id/{build_id[:2]}"
    script = f"""
        mount -t tmpfs none /usr/lib/debug; mkdir -p {debug}
        objcopy --only-keep-debug {load} {debug}/{build_id[2:]}.debug
        strip {load} -o /usr/lib/debug/inside; exec /usr/lib/debug/inside functions 1 60"""
    process = subprocess.Popen(["unshare", "-m", "sh", "-ec", script], stdout=subprocess.PIPE)
    try:
        with Terminal(tmp_path, f"sampletop -d 0.3 -p {process.pid}") as terminal:
            terminal.expect("functions")
            terminal.expect(r"user +inside +seventy$", "Enter")
    finally:
        process.terminate()
        process.wait()


def test_details_of_a_cpu_name_kernel_functions(tmp_path, load):
    load("clock-sync", "1", "60")
    with Terminal(tmp_path, "sampletop -d 0.3 --view compare") as terminal:
        terminal.expect("verdict")
        terminal.expect(r"tasks +clock-sync", "Down", "Down", "Enter")
        terminal.expect(r"kernel +(read_zero|\w*clear_user|rep_stos\w*)")
        terminal.quit()


def test_from_the_heat_map_to_the_events_of_one_pair(tmp_path, load):
    storm = load("membarrier", "0,1", "120")
    with Terminal(tmp_path, "sampletop -d 0.3 --ring-size 4k", 120, 40) as terminal:
        terminal.expect("rings  no trace buffer is dropping")
        terminal.expect(r"^ +0 +\S+ +\d{4} +0 +1 +\d{4} call", "3")
        terminal.expect(rf"0 +1 +{storm.pid} membarrier +call")
        terminal.expect(r"^ 0 Why +1 Tasks .* from 0 +to 1", "Right", "Enter")
        terminal.expect("there is no reason 'x'", "I", " reason x", "Enter")
        terminal.expect(r"from 0 +to 1 +reason call\b", "BSpace", "CAL", "Enter")
        terminal.expect(r"stream on", "4")
        terminal.expect(rf"0 +raise +call +{storm.pid} membarrier +to 1")
        terminal.expect(r"drops [\d.]+k?/s \(")
        terminal.expect(r"gap: \d+ events dropped[\s\S]*", "/", "gap", "Enter")
        terminal.expect("held; End follows")
        terminal.expect("following", "End")
        terminal.expect_gone("stream on", "1")
        terminal.expect(r"own: 4k, .* drops [\d.]+k?/s \(", "E")
        terminal.expect("rings  no trace buffer is dropping", "E")
        terminal.quit()


@pytest.mark.slow
def test_the_drops_view_shows_a_losing_recorder_and_resizes_our_ring(tmp_path, load):
    load("membarrier", "0,1", "120")
    with Terminal(tmp_path, "sampletop -d 0.5 --stream --ring-size 4k", 100, 30) as terminal:
        terminal.expect("own: 4k")
        recorder = load("perf-ring", "1", "120", "5000000")
        terminal.expect(rf"perf-ring \({recorder.pid}\) drops [\d.]+k?/s")
        terminal.expect(r"own +\d+ events +4k .* [+*#]\S*\n", "5")
        terminal.expect(r"own events: raise --ring-size")
        terminal.expect(r"own data has losses: .*\n?.*IPIs unseen \d", "Space")
        terminal.expect(r"own +\d+ events +16M .* \.+[:+*#]+", "b", "16M", "Enter")
        terminal.expect(r"^ +page-faults +\S+ +\S+ +\d+ .*\n +CPU +FILL%", "End", "Enter")
        recorder.kill()
        terminal.expect(rf"perf +{recorder.pid} perf-ring +4k ended .* [1-9]\d+ ", "Escape")
        terminal.quit()


def test_a_frames_notice_waits_until_a_refusal_has_been_read(tmp_path, load):
    command = "sampletop -d 0.3 --span syscall:getsid --counter cpu-clock"
    with Terminal(tmp_path, command) as terminal:
        terminal.expect("source jitter")
        terminal.expect(r"> cpu-clock: p50", "6", "v")
        terminal.expect("the nearest are", "A", "func:vfs_raed", "Enter")
        load("calls", "1", "120")
        terminal.expect(r"[1-9]\d* unmeasured[\s\S]*the nearest are")
        terminal.expect(r"only\s+counted", "v")
        terminal.quit()


def test_spans_are_added_from_the_list_and_deleted(tmp_path, load):
    caller = load("calls", "1", "120")
    with Terminal(tmp_path, "sampletop -d 0.3 --counter cpu-clock") as terminal:
        terminal.expect("source jitter")
        terminal.expect("Press A", "6")
        terminal.expect("timer:hrtimer_expire_entry,timer:hrtimer_expire_exit", "A", "HRTIMER")
        terminal.expect(r"syscall:getsid\n\n", "C-u", "getsi")
        terminal.expect(r"[\d.]+k +[\d.]+k? .* syscall:getsid\n", "Enter")
        terminal.expect(rf"FROM +CALLS +CALLS +TOTAL[\s\S]*{caller.pid} calls[\s\S]*SLOWEST")
        terminal.expect(r"> cpu-clock: p50", "v")
        terminal.expect("the nearest are\\s+vfs_read", "A", "func:vfs_raed", "Enter")
        terminal.expect(r"sched:sched_switch\n", "A", "count:sched_switch", "Enter")
        terminal.expect_gone("getsid", "D")
        terminal.expect("the longest silence")
        terminal.quit()
