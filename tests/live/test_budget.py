"""--budget and the header's cost, against the kernel's counts and loads that time themselves."""
import math
import re

import pytest

from frames import (BUSY, check_sums, cpu_of, cpu_rows, five_sigma, interrupt_counts, samples,
                    share)

DOZING_HZ = 11


def dozing(frames, cpu=1):
    return [frame for frame in frames if cpu_of(frame, cpu)["hz"] == DOZING_HZ]


def asked(frames, cpu=1):
    return sum(cpu_of(frame, cpu)["hz"] * frame["seconds"] for frame in frames)


# These wait for so many further frames in which CPU 1 has only dozed, or has had the full rate.
UNTIL_DOZING = """
frames_at() { grep -c '"cpu":1,"online":true,"hz":'$1'[.0]*,' out.jsonl; }
until_at() {
    goal=$(($(frames_at $1) + $2))
    until [ $(frames_at $1) -ge $goal ]; do sleep 0.5; done
}
until_dozing() { until_at 11 $1; }
until_awake() { until_at 99 $1; }
"""


@pytest.mark.slow
@pytest.mark.only("6.1-amd64", "6.12-arm64", "newest-amd64")
def test_an_idle_cpu_dozes_a_busy_one_wakes_and_each_gets_the_rate_that_is_stated(machine):
    """Of six frames at the full rate, the middle ones are busy throughout."""
    result = machine.run(UNTIL_DOZING + """
        taskset -p 1 $$ >/dev/null; start -S clock -F 99 --budget 10 -d 0.5
        until_dozing 4; load spin 1 600 >/dev/null & spinner=$!
        until_awake 6; kill $spinner; until_dozing 2; stop""")
    frames, quiet = result.frames, dozing(result.frames)
    check_sums(frames)
    assert all(frame["settings"]["budget"] == 10 and frame["source"]["hz"] == 99
               for frame in frames)
    # The slow period is within 3% of its aim, and each frame's edge can add a sample or take one.
    assert len(quiet) >= 6
    assert all(samples([cpu_of(frame, 1)]) <= 1.04 * asked([frame]) + 1 for frame in quiet)
    assert samples(cpu_rows(quiet, 1)) > asked(quiet) / 2
    busy = [frame for frame in frames if cpu_of(frame, 1)["hz"] == 99
            and cpu_of(frame, 1)["busy_ns"] > 0.99e9 * frame["seconds"]]
    rows = cpu_rows(busy, 1)
    assert busy and abs(samples(rows) + sum(row["missed"] for row in rows) - asked(busy)) \
        <= 2 * len(busy)


@pytest.mark.alone
@pytest.mark.only("6.12-amd64")
def test_a_dozing_cpu_takes_at_most_20_more_timer_interrupts_a_second(guest):
    """A guest, as nothing else runs there. The kernel's own work comes in bursts, which only add
    interrupts, so each side goes by the quietest of its ten seconds."""
    result = guest.run(UNTIL_DOZING + """
        taskset -p 1 $$ >/dev/null
        timers() { awk '/LOC/ { print "{\\"timers\\":" $3 ",\\"at\\":" at "}" }' \\
            at=$(cut -d ' ' -f 1 /proc/uptime) /proc/interrupts; }
        count() { timers; for second in $(seq 10); do sleep 1; timers; done; }
        count; start --budget 10 -d 0.5; until_dozing 1; count; halt""")
    marks = result.having("timers")
    alone, beside = (min((b["timers"] - a["timers"]) / (b["at"] - a["at"])
                         for a, b in zip(side, side[1:])) for side in (marks[:11], marks[11:]))
    assert 0.95 * DOZING_HZ - 1 < beside <= alone + 20


@pytest.mark.only("6.12-arm64")
def test_a_budget_lowers_the_rate_of_the_cycle_counter_too(guest):
    """The kernel moves a counter's period an eighth of the way to its goal at each sample. So a
    rate that it comes down to gives up to 7/8 + (7/8)^2 + ... = 7 samples more than it asks."""
    result = guest.run("""
        load spin 1 600 >/dev/null & spinner=$!
        sampletop -J -n 2 -C 1 -S cycles -F 20000 --budget 0.5; kill $spinner""")
    assert all(cpu_of(frame, 1)["hz"] < 2000 for frame in result.frames)
    assert 0 < samples(cpu_rows(result.frames, 1)) < 2 * asked(result.frames) + 7


@pytest.mark.slow
def test_a_budget_lowers_the_rate_of_a_busy_cpu_until_its_samples_cost_less(host):
    """The cost goes by the stated rate, which the kernel's count of timers must bear out."""
    result = host.run("""
        load spin 1 60 >/dev/null & spinner=$!
        start -C 1 -F 20000 --budget 0.5 -g -d 0.5; more 2
        interrupts; cut -d ' ' -f 1 /proc/uptime; more 3; cut -d ' ' -f 1 /proc/uptime; interrupts
        stop; kill $spinner""")
    frames = result.frames[2:-1]  # by when the walks have been priced
    for frame in frames:
        # The longest period is three times the shortest, and only that one costs the whole budget.
        assert 0.5 / 3 < frame["cost"]["sampling_pct"] <= 0.5
        assert cpu_of(frame, 0)["hz"] is None and cpu_of(frame, 1)["pct"]["idle"] < 1
    before, after = (interrupt_counts(r, "local_timer")[1] for r in result.having("interrupts"))
    began, ended = map(float, re.findall(r"^[\d.]+$", result.out, re.M))
    stated = [cpu_of(frame, 1)["hz"] for frame in frames]
    assert min(stated) / 1.5 < (after - before) / (ended - began) \
        < 2 * max(stated) + result.header["tick_hz"] < 20000


@pytest.mark.slow
@pytest.mark.parametrize("load, classes, truth", [
    ("tick-sync 1 60", ("kernel", "softirq"), "kernel_pct"), ("tick-dodge 1 60", BUSY, "busy_pct"),
    ("clock-sync 1 60 199", ("kernel", "softirq"), "kernel_pct")])
def test_the_loads_that_fool_fixed_clocks_do_not_fool_a_budget(host, load, classes, truth):
    result = host.run(f"load {load} & sleep 0.2; taskset -c 0 sampletop -J -n 6 -F 199 --budget 1; "
                      "kill $!; wait")
    frames = result.frames
    # Samples within one period are not independent, so it goes by the margins, at five sigma.
    margin = math.hypot(*(cpu_of(frame, 1)["margin"] for frame in frames)) / len(frames)
    error = max(5 * margin / 1.96, five_sigma(0.3, asked(frames)))
    assert abs(share(frames, 1, *classes) - result.truth[truth]) < error


@pytest.mark.slow
def test_a_load_that_starts_and_stops_has_its_time_in_shares_stacks_exports_and_diffs(host):
    """Each burst begins on a dozing CPU, so over half of its time falls to the slow timer."""
    result = host.run(UNTIL_DOZING + """
        taskset -p 1 $$ >/dev/null; start --budget 5 -d 0.25 -g -p $$ --children --folded folded
        for burst in 1 2 3 4 5 6 7 8; do until_dozing 1; load spin 1 0.2; done; stop
        sampletop --diff out.jsonl out.jsonl -J
        awk '/^spin;/ { sum += $NF } END { print "{\\"folded\\":" sum "}" }' folded""")
    frames, truth = result.frames, sum(run["cpu_seconds"] for run in result.having("cpu_seconds"))
    rows = [row for frame in frames for row in frame["stacks"]["rows"] if row["comm"] == "spin"]
    # A frame can end before the CPU has had a sample, and then its tasks' shares are unknown.
    sampled = [frame for frame in frames if any(frame["cpus"][1]["samples"].values())]
    shares = sum(task["pct"]["user"] * frame["seconds"] + task["pct"]["kernel"] * frame["seconds"]
                 for frame in sampled for task in frame["tasks"] if task["comm"] == "spin") / 100
    weighted = sum(row["count"] for row in rows)
    # Each end of a burst is known to a slow period, of which a uniform error has 1/12 as variance.
    error = 5 * math.sqrt(2 * 8 / 12) / DOZING_HZ
    assert abs(shares - truth) < error and abs(weighted / 499 - truth) < error
    assert result.having("folded")[0]["folded"] == weighted
    (diff,) = result.of_type("diff")
    in_diff = sum(row["a"] for row in diff["rows"] if row["kind"] == "function")
    assert in_diff == pytest.approx(sum(frame["stacks"]["samples"] for frame in frames) / 499, 0.01)
    assert 0 < sum(row.get("excess", 0) for row in rows) / weighted < 499 / DOZING_HZ * 1.03


def test_the_header_has_the_budget_and_the_rates_also_in_a_replay(host):
    result = host.run("""
        load spin 1 60 >/dev/null & spinner=$!
        sampletop -n 2 -S clock -F 99 --budget ' 2% ' --record file >live; kill $spinner
        sampletop -b --replay file | cmp - live && grep ^sampletop live | tail -n 1""")
    assert re.search(r"source clock (\d+-)?99 Hz .* budget 2%$", result.out), result.err


def test_a_budget_comes_from_the_config_goes_over_ssh_and_can_be_taken_back(host):
    result = host.run("""
        printf 'Budget = 0,5 %%\\r\\n' >settings
        echo 'for last; do :; done; exec sh -c "$last"' >link
        once() { sampletop -J -n 1 -d 0.1 --config settings "$@"; }
        once; once --ssh here --ssh-command 'sh link'; once --budget 0""")
    assert [frame["settings"].get("budget") for frame in result.frames] == [0.5, 0.5, None]


def test_no_budget_is_kept_if_the_cost_cannot_be_measured(host):
    result = host.run("SAMPLETOP_HIDE_HOOKS=trial_timer sampletop -n 1 --budget 1")
    assert result.status == 1 and re.search(r"cannot be measured.*-F", result.err)
    assert "--force" not in result.err


@pytest.mark.only("6.12-amd64")
def test_a_cpu_that_comes_back_online_dozes_and_wakes_again(guest):
    result = guest.run(UNTIL_DOZING + """
        taskset -p 1 $$ >/dev/null; start -S clock -F 99 --budget 10 -d 0.5; until_dozing 1
        online=/sys/devices/system/cpu/cpu1/online; echo 0 >$online; more 2; echo 1 >$online
        more 1; until_dozing 1; load spin 1 3 >/dev/null; stop""")
    rates = [row["hz"] for row in cpu_rows(result.frames, 1)]
    back = rates[len(rates) - rates[::-1].index(None):]
    assert 99 in back[back.index(DOZING_HZ):]


@pytest.mark.only("6.12-amd64")
@pytest.mark.alone
@pytest.mark.parametrize("clock", ["", "hpet"])
@pytest.mark.parametrize("options, load, most", [
    pytest.param("", "chatter 1 2", 2, id="switches"),
    pytest.param("--span syscall:getuid", "calls 1 600 200000", 3, id="span")])
def test_the_hooks_cost_has_the_kernels_own_count_of_their_time(guest, options, load, most, clock):
    """The kernel times every run, without the way to it. That way is under half of a switch's
    programs, and under the whole of a span's. It is measured at the start, and a host's speed can
    double after that. To read the HPET takes about as long as a program does."""
    result = guest.run(f"""
        source=/sys/devices/system/clocksource/clocksource0/current_clocksource
        trap "echo $(cat $source) >$source" EXIT
        [ -z "{clock}" ] || {{ echo {clock} >$source; grep -q {clock} $source; }} || exit
        echo 1 >/proc/sys/kernel/bpf_stats_enabled; taskset -p 1 $$ >/dev/null
        spent() {{ cat /proc/$monitor/fdinfo/* 2>&- |
            awk '/^run_time_ns/ {{ sum += $2 }} END {{ printf "{{\\"spent\\":%.0f}}\\n", sum }}'; }}
        start -S none -d 1000 {options}
        spent; load {load}; spent; stop
        echo 0 >/proc/sys/kernel/bpf_stats_enabled""")
    before, after = (mark["spent"] / 1e9 for mark in result.having("spent"))
    (frame,) = result.frames
    said = frame["cost"]["hooks_pct"] / 100 * frame["seconds"]
    assert 0.75 * (after - before) < said < min(most * (after - before), result.truth["seconds"])
