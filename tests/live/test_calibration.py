"""The margins that are printed, over many runs of a load that comes in phases and times them."""
import itertools
import math
import re

import pytest

RUNS = 12


def most_misses(trials):
    """If each misses 5 times in 100, more than this come about once in a thousand tries."""
    def tail(misses):
        return sum(math.comb(trials, k) * 0.05 ** k * 0.95 ** (trials - k)
                   for k in range(misses + 1, trials + 1))

    return next(misses for misses in range(trials) if tail(misses) < 0.001)


@pytest.mark.slow
@pytest.mark.parametrize("background", ["", "load duty 1 600 400 7300"], ids=["alone", "beside"])
def test_the_truth_is_within_the_margins_and_twins_do_not_differ(host, background):
    pairs = list(itertools.combinations(range(RUNS), 2))
    result = host.run(f"""{background or "sleep 600"} >/dev/null & other=$!
        for run in $(seq 0 {RUNS - 1}); do
            taskset 1 sampletop -g --record $run --summary text -- load phases 1 0.2; cat text
        done; kill $other
        for pair in {" ".join(f"{a}:{b}" for a, b in pairs)}; do
            sampletop -J --diff ${{pair%:*}} ${{pair#*:}}
        done""")
    shares, seconds = [], []
    for truth, text in zip(result.having("phases"), result.out.split("sampletop: load")[1:]):
        for share, margin, phase in re.findall(r"([\d.]+)% ±([\d.]+) +phase_(\d) \(", text):
            true_share = 100 * truth["phases"][int(phase) - 1] / truth["cpu_seconds"]
            shares.append(abs(float(share) - true_share) <= float(margin))
        user = sum(truth["phases"][:4])
        for side, true_seconds in (("user", user), ("kernel", truth["cpu_seconds"] - user)):
            sampled, margin = map(float, re.search(rf"{side} +([\d.]+)s +([\d.]+)s", text).groups())
            seconds.append(abs(sampled - true_seconds) <= margin)
    assert (len(shares), len(seconds)) == (4 * RUNS, 2 * RUNS)
    assert shares.count(False) <= most_misses(len(shares))
    assert seconds.count(False) <= most_misses(len(seconds))
    # The rows of the kernel's side are left out, as its work differs from run to run.
    differing = [any(row["real"] for row in diff["rows"] if row["name"].startswith("phase"))
                 for diff in result.of_type("diff")]
    assert len(differing) == len(pairs) and sum(differing) <= most_misses(len(pairs))
    slower = [diff["overall"]["real"] for diff in result.of_type("diff")]
    assert sum(slower) <= most_misses(len(pairs))


def test_exports_give_each_function_its_seconds_across_a_change_of_rate(host):
    result = host.run("""mkfifo requests
        sampletop --serve -g -d 0.1 -F 199 -p $$ --children <requests >out.jsonl & monitor=$!
        exec 3>requests; more 1
        load phases 1 1 2 & until grep -q phase_2 out.jsonl; do sleep 0.02; done
        echo '{"id":1,"op":"source","args":{"name":"jitter","hz":1999}}' >&3
        wait $!; more 2; exec 3>&-; wait; cat out.jsonl
        sampletop --replay out.jsonl --folded - | awk '
            /;phase_1/ { first += $NF } /;phase_2/ { second += $NF }
            END { print "{\\"first\\":" first ",\\"second\\":" second "}" }'""")
    assert {frame["source"]["hz"] for frame in result.frames} == {199, 1999}
    (folded,), truth = result.having("first"), result.truth["phases"]
    # Each redraw of the period, four a second, and each end can gain or lose one slow sample.
    assert folded["first"] / folded["second"] == pytest.approx(truth[0] / truth[1],
                                                               abs=12 * 1.5 / 199)
