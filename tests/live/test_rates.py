"""High rates, and the guard on those that cost too much. All of this is for guests alone."""
import shlex

import pytest

from frames import BUSY, check_sums, cpu_of, samples
from machines import TESTS
from terminal import Terminal

pytestmark = [pytest.mark.lab, pytest.mark.alone]

ON_AMD64 = pytest.mark.only("6.12-amd64", "newest-amd64")


@ON_AMD64
def test_a_busy_machine_cannot_make_a_costly_rate_look_cheap(guest):
    """Each sample takes 100 us at least, so this rate 70% of a CPU."""
    result = guest.run("""
        load slow-timers - 600 100 >slow & slow=$!; ready slow
        load crowd - 600 6 >crowd & ready crowd
        renice 1 -p $$
        for i in 1 2; do sampletop -n 1 -F 7000; echo $?; done; kill $! $slow; wait""")
    assert result.out.split() == ["2", "2"] and result.err.count("add --force") == 2


@pytest.mark.only("6.12-amd64")
def test_an_unknown_cost_counts_as_costly(guest):
    result = guest.run("export SAMPLETOP_HIDE_HOOKS=trial_timer; sampletop -J -n 1 -F 99; "
                       "! sampletop -n 1 -F 1001")
    assert result.frames[0]["cost"]["sampling_pct"] is None
    assert "cannot be measured" in result.err and "--force" in result.err


@pytest.mark.only("6.12-amd64")
def test_a_sample_that_outlasts_the_trials_period_is_measured_all_the_same(guest):
    """Each takes 700 us at least, which is 6.9% at this rate."""
    result = guest.run("""
        load slow-timers - 600 700 >slow & ready slow
        for i in $(seq 8); do sampletop -J -n 1 -d 0.1 -F 99 -C 1; done; kill $!; wait""")
    costs = [frame["cost"]["sampling_pct"] for frame in result.frames]
    assert len(costs) == 8 and None not in costs and min(costs) >= 6.9


@ON_AMD64
@pytest.mark.parametrize("force", ["", "--force"])
def test_a_rate_that_turns_out_to_cost_too_much_is_lowered_unless_it_is_forced(guest, force):
    """Once it has started, each sample comes to take 300 us more, which is 30% at this rate."""
    result = guest.run(f"""
        start -S clock -F 1001 -d 0.5 {force}; more 1
        load slow-timers - 600 300 >slow & ready slow; more 24; stop; kill $!; wait""")
    frames = result.frames
    check_sums(frames)
    rates, notices = [f["source"]["hz"] for f in frames], [f for f in frames if "notice" in f]
    if force:
        assert set(rates) == {1001} and not notices
        return
    assert rates[0] == 1001 and rates == sorted(rates, reverse=True) and rates[-1] * 300e-6 < 0.25
    assert f"lowered to {rates[notices[0]['seq'] + 1]} Hz" in notices[0]["notice"]
    assert notices[0]["notice"] in result.err


def test_a_costly_rate_needs_its_own_key_and_the_screen_follows_a_lowered_one(tmp_path):
    """The screen is here, and the kernel that is measured is a guest's."""
    guest = shlex.join(["sh", "-c", f"""exec {TESTS}/vm/run 6.12-amd64 -- sh -c \
        "load slow""-timers - 600 400 >/dev/null & sleep 3; exec $2" """, "-"])
    with Terminal(tmp_path, f"sampletop -C 1 -F 997 --ssh guest --ssh-command {shlex.quote(guest)}"
                  ) as terminal:
        terminal.patience = 300  # which may include the lab's build
        rate = terminal.expect(r"997 Hz took about \d+% .* lowered to\s+(\d+)\s+Hz")[1]
        terminal.expect(f"source jitter {rate} Hz")
        terminal.expect(r"would take about \d+% .* Press Y", "F", "1200", "Enter")
        terminal.expect("source jitter 99 Hz", "F", "99", "Enter", "Y")
        terminal.expect("Press Y", "F", "1200", "Enter")
        terminal.expect("source jitter 1200", "Y")
        terminal.quit()


@pytest.mark.only("6.12-amd64")
def test_no_force_passes_the_kernels_limit(guest):
    fast = guest.run("sampletop -F 1000000000 --force")
    assert fast.status == 2 and "limit of" in fast.err and "max_sample_rate" in fast.err


@pytest.mark.only("6.12-amd64")
def test_idle_cpus_that_deliver_few_samples_do_not_inflate_shares(guest):
    """At this rate perf throttles a tickless CPU, so most of its samples never come."""
    frames = guest.run("taskset 1 sampletop -J -n 3 -S clock -F 4999 -C 1 --force").frames
    assert samples([cpu_of(frame, 1) for frame in frames]) < 0.9 * 3 * 4999
    for frame in frames:
        cpu = cpu_of(frame, 1)
        due = frame["seconds"] * 4999
        rounding = 0.005 * len(BUSY)
        busy, sampled = sum(cpu["pct"][c] for c in BUSY), 100 * samples([cpu], *BUSY) / due
        # Interrupts are timed and not sampled. Those of idle time come on top.
        assert 0.99 * sampled - rounding <= busy <= 1.01 * sampled + cpu["irq_pct"] + rounding
