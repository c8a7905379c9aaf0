"""Shares against workloads that time themselves. These need real timing, so no guest runs them."""
import os
import pathlib

import pytest

from frames import BUSY, check_sums, cpu_of, cpu_rows, five_sigma, samples, share, tasks
from machines import absent


def measure(host, load, *runs):
    """The frames of runs that watch the load on CPU 1 together, and what the load said."""
    script = "".join(f"taskset -c 0 sampletop -J {options} >run{number} &\n"
                     for number, options in enumerate(runs))
    result = host.run(f"load {load} & sleep 0.2\n({script}wait); kill $!; wait; cat run*")
    parts = []
    for line in result.lines:
        if line.get("type") == "header":
            parts.append([])
        elif line.get("type") == "frame":
            parts[-1].append(line)
    for frames in parts:
        check_sums(frames)
    return (*parts, result.truth)


def ruling(frames):
    cpu = cpu_of(frames[-1], 1)
    return cpu["verdict"], cpu["cause"], cpu["suspect_tid"]


def stolen_seconds():
    row = pathlib.Path("/proc/stat").read_text().partition("\ncpu1 ")[2].split()
    return int(row[7]) / os.sysconf("SC_CLK_TCK")


@pytest.fixture
def check_ruling():
    """For the rulings that give way to steal, which no test can keep a hypervisor from.

    That cause takes over half of 5 points of at least 5 s, and /proc/stat has to bear it out.
    """
    before = stolen_seconds()

    def check(frames, *expected):
        if ruling(frames) == ("unsure", "steal", None):
            stolen = stolen_seconds() - before
            assert stolen > 0.05 / 2 * 5
            absent(f"the hypervisor took {stolen:.2f} s of CPU 1, and the verdict says so")
        assert ruling(frames) == expected, cpu_of(frames[-1], 1)["why"]

    return check


@pytest.mark.slow
def test_a_load_in_step_with_the_tick_fools_the_tick_and_not_jitter(host, check_ruling):
    jitter, tick, truth = measure(host, "tick-sync 1 60", "-n 10", "-n 10 -S tick")
    assert 18 < truth["kernel_pct"] < 24
    assert abs(share(jitter, 1, "kernel", "softirq") - truth["kernel_pct"]) < 4
    assert abs(share(tick, 1, "kernel", "softirq") - truth["kernel_pct"]) > 50
    assert ruling(jitter) == ("disagree", "tick_sync", truth["pid"])
    check_ruling(tick, "unsure", "same_clock", None)


@pytest.mark.slow
def test_a_load_that_sleeps_across_ticks(host):
    jitter, tick, truth = measure(host, "tick-dodge 1 60", "-n 10", "-n 4 -S tick")
    assert 68 < truth["busy_pct"] < 78
    assert abs(share(jitter, 1, *BUSY) - truth["busy_pct"]) < 5
    assert ruling(jitter) == ruling(tick) == ("disagree", "tick_dodge", truth["pid"])


@pytest.mark.slow
def test_a_load_in_step_with_the_sampling_clock(host, check_ruling):
    """A fixed clock sees one phase of the load, unless it happens to start on the very edge
    between two. That is under one start in a hundred, so of three, one at least is fooled."""
    jitter, *clocks, truth = measure(host, "clock-sync 1 60 499", "-n 10", *["-n 5 -S clock"] * 3)

    def error(frames):
        return abs(share(frames, 1, "kernel", "softirq") - truth["kernel_pct"])

    fooled = max(clocks, key=error)
    assert error(jitter) < 5 and error(fooled) > 15
    assert ruling(fooled) == ("disagree", "clock_sync", truth["pid"])
    assert "or with the tick" in cpu_of(fooled[-1], 1)["why"]
    check_ruling(jitter, "agree", None, None)


@pytest.mark.slow
def test_a_spinner_is_never_idle_and_never_flagged(host):
    *runs, truth = measure(host, "spin 1 60", "-n 3", "-n 6 -F 19", "-n 2 -S clock -F 997",
                           "-n 2 -S tick", "-n 10 -d 0.1 -F 19")
    for frames in runs:
        assert share(frames, 1, "idle") < 1
        assert all(cpu["verdict"] != "disagree" for frame in frames for cpu in frame["cpus"])
    own, seconds = tasks(runs[0], tid=truth["pid"]), sum(f["seconds"] for f in runs[0])
    assert abs(sum(task["runtime_ns"] for task in own) / 1e7 / seconds
               - sum(task["pct"]["user"] for task in own) / len(own)) < five_sigma(0.05, 1497)
    assert cpu_of(runs[1][0], 1)["cause"] in ("few_samples", None)


@pytest.mark.slow
def test_plain_loads_get_no_disagree(host, check_ruling):
    result = host.run("sampletop -J -n 5; taskset -c 1 dd if=/dev/zero of=/dev/null bs=4k & "
                      "sampletop -J -n 6; kill $!")
    assert all(cpu["verdict"] != "disagree" for frame in result.frames for cpu in frame["cpus"])
    check_ruling(result.frames, "agree", None, None)


@pytest.mark.slow
def test_a_busy_cpu_delivers_the_rate_that_was_asked_for(host):
    frames, _ = measure(host, "spin 1 60", "-n 3 -S clock -F 997 -C 1")
    frames = frames[1:]  # the first begins before its timer has been started
    rows, due = cpu_rows(frames, 1), 997 * sum(frame["seconds"] for frame in frames)
    assert abs(samples(rows) + sum(row["missed"] for row in rows) - due) <= 0.01 * due
    assert all(frame["source"]["achieved_hz"] == pytest.approx(samples([cpu_of(frame, 1)])
               / frame["seconds"], abs=0.01) for frame in frames)
    assert cpu_of(frames[0], 0)["pct"] is None
    assert cpu_of(frames[0], 0)["unsampled"] == "left_out"


@pytest.mark.slow
def test_a_long_frame_is_judged_on_its_last_seconds(host):
    result = host.run("start -d 12; load tick-sync 1 3.5 >/dev/null; load spin 1 60 & more 1; "
                      "stop; kill $!")
    whole = cpu_of(result.frames[0], 1)
    assert whole["proc_stat"]["system"] / 12 > whole["pct"]["kernel"] + 15
    assert whole["verdict"] != "disagree"
