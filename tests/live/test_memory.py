"""--memory, the stacks of memory, and pressure, against loads that know what they have taken."""
import math
import re

import pytest

from frames import count, tasks
from machines import Guest
from resources import DISK, MB, moved, rows, watched
from stacks import check_stack_sums, profile, stacks, total
from test_calibration import most_misses
from test_waits import QUOTA

SAMPLE = 256 << 10
OLD_AND_NEW = ("6.1-amd64", "6.12-arm64", "newest-amd64")


def five_sigma(held):
    return 5 * math.sqrt(held * SAMPLE)


def held(frame, pid, function="leak"):
    return total(stack for stack in stacks([frame], pid=pid) if function in stack.user)


def test_a_leak_is_found_beside_a_decoy_that_churns_ten_times_as_much(machine):
    size = 40 if machine.emulated else 100
    _, folded = profile(machine, f"load leak - 0 {size}", options="--stacks-of memory")
    assert abs(folded.having(";load_leak;leak(;|$)") - size * MB) <= five_sigma(size * MB)
    assert not folded.having("churn")


@pytest.mark.slow
def test_what_is_held_lies_within_its_margin_as_often_as_that_says(host):
    runs = 20
    result = host.run(f"""for run in $(seq {runs}); do
        sampletop --stacks-of memory --view stacks -- load leak - 0 24 2>&1 >/dev/null; done""")
    units = {"K": 1 << 10, "M": MB}
    found = [(float(a) * units[a_unit], float(b) * units[b_unit]) for a, a_unit, b, b_unit
             in re.findall(r"stacks: ([\d.]+)([KM]) ±([\d.]+)([KM]) still held", result.out)]
    assert len(found) == runs
    assert sum(abs(size - 24 * MB) > margin for size, margin in found) <= most_misses(runs)


@pytest.mark.slow
def test_memory_that_is_given_back_or_whose_process_ends_leaves_the_stacks(host):
    result = host.run("""start --stacks-of memory -d 0.1 -p $$ --children
        load leak - 0 128 huge-alone-stay >truth & leaker=$!; ready truth; cat truth
        more 3; echo "{\\"whole\\":$(frames)}"; kill -USR1 $leaker
        until [ $(awk '{ print $2 }' /proc/$leaker/statm) -lt 20000 ]; do sleep 0.05; done
        more 3; echo "{\\"half\\":$(frames)}"; kill $leaker; wait $leaker; more 3; stop""")
    frames, pid = result.frames, result.truth["pid"]
    for name, size in ("whole", 128 * MB), ("half", 64 * MB):
        frame = frames[result.having(name)[0][name] - 1]
        assert abs(held(frame, pid) - size) <= five_sigma(size), name
    assert held(frames[-1], pid) == 0
    check_stack_sums(frames)


@pytest.mark.only(*OLD_AND_NEW)
def test_a_leak_stays_when_the_kernel_moves_its_pages(guest):
    """Its pages lie between holes, so compaction has to move half of them."""
    result = guest.run("""start --stacks-of memory -d 0.3 -p $$ --children -F 99
        migrated() { awk '/^pgmigrate_success/ { print "{\\"migrated\\":" $2 "}" }' /proc/vmstat; }
        # Else the holes stay in each CPU's own list of free pages, where compaction finds none.
        lists=/proc/sys/vm/percpu_pagelist_high_fraction; echo 100000 >$lists
        load leak - 0 48 scattered-alone-stay >truth & leaker=$!; ready truth; cat truth
        more 2; echo "{\\"before\\":$(frames)}"; migrated
        for turn in 1 2 3; do echo 1 >/proc/sys/vm/compact_memory; done; migrated; echo 0 >$lists
        more 4; echo "{\\"after\\":$(frames)}"; kill $leaker; wait $leaker; more 4; stop""")
    before, after = (held(result.frames[result.having(name)[0][name] - 1], result.truth["pid"])
                     for name in ("before", "after"))
    first, last = (line["migrated"] for line in result.having("migrated"))
    assert (last - first) * 4096 > 8 * MB, "too little has moved to tell"
    assert after == before > 0
    assert held(result.frames[-1], result.truth["pid"]) == 0


@pytest.mark.slow
def test_a_python_leak_has_its_function(host, tmp_path):
    (tmp_path / "app.py").write_text("import os, time\ntime.sleep(0.5)\nkept = []\n"
                                     "def remember(): kept.append(b'x' * 100000)\n"
                                     "for turn in range(1000): remember()\nos._exit(0)\n")
    _, folded = profile(host, "/usr/bin/python3 app.py", tmp_path, "--stacks-of memory")
    assert abs(folded.having(r"remember \(app.py\)") - 1e8) <= five_sigma(1e8)


@pytest.mark.slow
def test_a_climb_is_told_from_a_sawtooth_and_growth_adds_up(host):
    result = host.run("""start --memory -d 0.15 -p $$ --children
        load sawtooth - 100 200 >/dev/null & saw=$!
        load leak - 4 40 alone-stay >truth & leaker=$!; ready truth; cat truth
        echo "{\\"saw\\":$saw,\\"frame\\":$(frames)}"; more 2
        echo "{\\"pages\\":$(awk '{ print $2 }' /proc/$leaker/statm),\\"last\\":$(frames)}"
        kill $saw $leaker; wait $saw $leaker; more 2; stop""")
    mark, end, pid = result.having("saw")[0], result.having("pages")[0], result.truth["pid"]
    trends = {row["pid"]: row["trend"] for row in result.frames[mark["frame"] - 1]["growers"]}
    assert (trends[pid], trends[mark["saw"]]) == ("climbs", "sawtooth")
    growth = tasks(result.frames[:end["last"]], pid=pid)
    assert count(growth, "growth_bytes") == end["pages"] * 4096
    assert count(tasks(result.frames, pid=pid), "growth_bytes") == 0


@pytest.mark.slow
def test_a_rise_under_an_earlier_peak_is_a_climb_only_after_twelve_steps(host, tmp_path):
    """Until then it is just what a sawtooth looks like that each frame meets a little later."""
    (tmp_path / "app.py").write_text(
        "import time\nb'x' * 400000000\nprint(flush=True)\nkept = []\n"
        "while True: kept.append(b'x' * 500000); time.sleep(0.02)\n")
    result = host.run("""/usr/bin/python3 app.py >begun & app=$!; ready begun
        start --memory -d 0.2 -p $app; more 18; stop; kill $app""", tmp_path)
    rows = [row for frame in result.frames for row in frame["growers"] if row["comm"] == "python3"]
    assert {row["trend"] for row in rows if len(row["history"]) < 12} == {"grew"}
    assert rows[-1]["trend"] == "climbs"


# The lab takes any call trace in the kernel's log for a fault. This leaves all others in it.
FORGET_KILL = """
dmesg -c | sed '/invoked oom-killer/,/Killed process/d' | while read -r line; do
    echo "$line" >/dev/kmsg; done"""

LIMITS = {
    "v2": """echo +memory >/sys/fs/cgroup/cgroup.subtree_control; group=/sys/fs/cgroup/limited
        mkdir -p $group/inner; echo +memory >$group/cgroup.subtree_control
        echo 24M >$group/memory.max""",
    "v1": """mkdir v1; mount -t cgroup -o memory none v1; group=$here/v1/limited
        mkdir -p $group/inner; echo 24M >$group/memory.limit_in_bytes""",
}


def check_limit(guest, version):
    result = guest.run(DISK + LIMITS[version] + """
        undo='swapoff $device; rmdir $group/inner $group'; export group device
        """ + watched("--memory --io -d 100 -F 99", """
        limited() { sh -c 'echo $$ >$group/inner/cgroup.procs; exec "$@"' - "$@"; }
        limited load thrash - 0 40 & wait $!
        mkswap $device >/dev/null; swapon $device; limited load thrash - 0 40""") + FORGET_KILL)
    (kill,) = rows(result.frames, "oom_kills")
    assert (kill["comm"], kill["limit"], kill["cgroup"]) == ("thrash", "cgroup", "/limited")
    assert 12 * MB < kill["rss_bytes"] < 32 * MB
    (stall,) = rows(result.frames, "memory_stalls", pid=result.truth["pid"], comm="thrash")
    assert stall["cgroup"] == "/limited" and stall["reclaim"]["count"] == 0
    assert stall["cgroup_reclaim"]["ns"] > 0 and stall["swap_in"]["ns"] > 0
    # It has a few more after its last look, as it prints and exits.
    assert 0 <= stall["swap_in"]["count"] - result.truth["major_faults"] < 50
    assert sum(stall[kind]["ns"] for kind in ("cgroup_reclaim", "swap_in", "compaction")) < (
        1e9 * result.frames[0]["seconds"])
    assert min(moved(result.frames, kind="swap")) >= 16 * MB
    assert rows(result.of_type("summary"), "oom_kills") == [kill]


@pytest.mark.only(*OLD_AND_NEW)
def test_a_cgroups_limit_is_named_for_its_reclaim_and_its_kill(guest):
    check_limit(guest, "v2")


@pytest.mark.only(*OLD_AND_NEW)
def test_why_times_faults_once_there_are_major_ones_and_counts_those_before(guest):
    result = guest.run(DISK + LIMITS["v2"] + """
        undo='swapoff $device; rmdir $group/inner $group'; export group
        mkswap $device >/dev/null; swapon $device
        """ + watched("--why -d 100", """
        limited() { sh -c 'echo $$ >$group/inner/cgroup.procs; exec "$@"' - "$@"; }
        for turn in 1 2; do sleep 1; limited load thrash - 0 30; done""") + "cat summary >&2")
    (summary,) = result.of_type("summary")
    first, second = result.having("major_faults")
    timed = {row["pid"]: row["swap_in"] for row in summary["memory_stalls"]}
    of_first = timed.get(first["pid"], {"count": 0, "ns": 0})
    assert summary["untimed_faults"] > 0 and of_first["ns"] < 1e9 * first["seconds"]
    # A load has a few more after its last look, and one can be under way as the hook comes on.
    assert -1 <= of_first["count"] + summary["untimed_faults"] - first["major_faults"] < 50
    assert 0 <= timed[second["pid"]]["count"] - second["major_faults"] < 50
    assert "major faults were not timed" in result.err


@pytest.mark.lab
def test_the_same_holds_under_cgroup_v1():
    with Guest("6.1-amd64") as guest:
        check_limit(guest, "v1")


@pytest.mark.only("6.1-amd64", "newest-amd64")
def test_the_machines_shortage_is_named_for_its_reclaim_and_its_kill(guest):
    result = guest.run(watched("--memory -d 100 -F 99", """
        all=$(awk '/^MemTotal/ { print int($2 / 1024) - 1 }' /proc/meminfo)
        sh -c "echo 1000 >/proc/self/oom_score_adj; exec load thrash - 0 $all"; true
        """) + FORGET_KILL)
    (kill,) = rows(result.frames, "oom_kills")
    assert (kill["comm"], kill["limit"], kill["cgroup"]) == ("thrash", "machine", None)
    (stall,) = rows(result.frames, "memory_stalls", pid=kill["pid"], comm="thrash")
    assert stall["reclaim"]["count"] > 0 == stall["cgroup_reclaim"]["count"]


@pytest.mark.slow
def test_major_faults_on_a_file_are_counted_and_are_no_swap(host):
    result = host.run(DISK + "make_filesystem; load file - 0 8 write-sync m/a >/dev/null\n"
                      + watched("--memory", "load file - 0 8 cold-mapped m/a"))
    (stall,) = rows(result.of_type("summary"), "memory_stalls", pid=result.truth["pid"])
    assert stall["major_fault"]["count"] > 0 == stall["swap_in"]["count"]
    assert 0 < stall["major_fault"]["ns"] < 1e9 * result.truth["seconds"]


@pytest.mark.slow
@pytest.mark.only("6.12-arm64")
def test_pressure_and_throttling_are_the_kernels_own_counts(machine):
    result = machine.run(QUOTA + """
        pressure() { awk -F= '/^some/ { print "{\\"some_us\\":" $5 "}" }' /proc/pressure/cpu; }
        sh -c "$enter; exec load crowd 0 100 3" >/dev/null & crowd=$!
        pressure; throttled; start -d 0.3 -F 99; pressure; more 2; throttled; more 6; throttled
        pressure; more 1; stop; pressure; throttled; kill $crowd; wait""")
    for key, ours in (
            ("some_us", count([f["pressure"]["cpu"] for f in result.frames], "some_ns") / 1e3),
            ("throttled_ns", sum(row["ns"] for frame in result.frames
                                 for row in frame.get("throttled", ())
                                 if row["cgroup"] == result.having("cgroup")[0]["cgroup"]))):
        a, b, c, d = (line[key] for line in result.having(key))
        assert 0 < c - b <= ours <= d - a, key


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["io", "memory"])
def test_while_it_is_off_none_of_its_programs_is_loaded(host, setting):
    result = host.run(f"setting={setting}" + """
        programs() { echo "{\\"programs\\":$(grep -l prog_type /proc/$monitor/fdinfo/* | wc -l)}"; }
        mkfifo requests; sampletop --serve -d 0.2 -p $$ <requests >out.jsonl & monitor=$!
        exec 3>requests; ready out.jsonl; more 2; programs
        for on in true false; do
            echo '{"id":1,"op":"'$setting'","args":{"'$setting'":'$on'}}' >&3
            until tail -n 1 out.jsonl | grep -q '"'$setting'":'$on; do sleep 0.05; done
            more 1; programs
        done; exec 3>&-; wait""")
    before, during, after = (line["programs"] for line in result.having("programs"))
    assert before == after < during
