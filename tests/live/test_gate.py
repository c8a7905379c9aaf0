"""One run on each kernel of the lab that loads every program, and checks what each counts."""
import re

import pytest

from frames import check_sums, count, samples, tasks
from stacks import check_three_kinds, heaviest, stacks, total

pytestmark = pytest.mark.gate


def test_every_program_loads_and_counts(guest):
    """A COMMAND brings the programs that follow it, and makes its counts the filtered kind."""
    function = {"amd64": "__x64_sys_getsid", "arm64": "__arm64_sys_getsid"}[guest.arch]
    # The other kernels have their unlocking inline.
    locked = "update_rq_clock" if re.search("arm64|rt", guest.name) else "_raw_spin_unlock"
    result = guest.run(f"""
        sampletop -F 99 -d 0.5 --record file --stream --kind sample --watch-bpf-rings -g \\
            --span syscall:getsid --span syscalls:sys_enter_getsid --span func:{function} \\
            --span hrtimer_expire_entry --span func:{locked} --counter cpu-clock \\
            --count sys_enter_getsid --count sched_process_fork -- sh -c '
                load calls 1 60 3000; load forks 1 60 20; exec load spin 1 1'
        status=$?; cat file; exit $status""")
    check_sums(result.frames)
    (summary,), (_, _, spinner) = result.of_type("summary"), result.having("cpu_seconds")
    getsid, pair, function, timers, under_lock, hits, forks = summary["spans"]
    assert (getsid["count"], getsid["errors"]) == (300, result.truth["failed"])
    assert (pair["count"], function["count"], hits["count"]) == (300, 300, 300)
    assert (forks["count"], summary["tasks"]) == (22, 23)
    assert timers["count"] > 0 and under_lock["count"] > 0
    assert count(tasks(result.frames, comm="mayfly"), "exited") == 20
    assert samples(tasks(result.frames, comm="spin")) > 99 * spinner["seconds"] / 4
    assert count([frame["rings"][0] for frame in result.frames], "produced") == samples(
        [cpu for frame in result.frames for cpu in frame["cpus"]])
    assert total(stacks(result.frames)) == sum(summary["samples"].values())
    assert "load_spin" in heaviest(stacks(result.frames, comm="spin", cut=None))[1]


def test_waits_and_their_stacks_load_and_count(guest):
    result = guest.run("sampletop -J -S none -d 0.3 --stacks-of wait -- load mutex 0 0.5 2>&1")
    summary, truth = result.of_type("summary")[0], result.truth
    locked, = (row for row in summary["waits"] if (row["tid"], row["on"]) == (truth["pid"], "futex")
               and row["by"] and row["ns"] > truth["blocked_ns"] / 2)
    assert (locked["by"]["tid"], locked["count"]) == (truth["partner"], truth["waits"])
    assert summary["stacks"]["samples"] > locked["ns"] / 1000


def test_noise_loads_and_counts(guest):
    result = guest.run("sampletop -J -S none -d 0.3 --noise -- load disturbed 1,0 0.5 rival 2>&1")
    suffered = result.of_type("summary")[0]["noise_victims"]
    assert {(row["kind"], row["name"]) for row in suffered} >= {("task", "rival")}
    assert count([row for row in suffered if row["kind"] == "timer"], "count") > 0


def test_three_kinds_of_stacks_load_and_count_at_once_and_leave_the_verifier_room(guest):
    result = guest.run("""start -F 99 -d 0.3 --stacks-of ipi,cpu,wait -p $$ --children; more 1
        load membarrier 0,1 60 100; grep -h verified_insns /proc/$monitor/fdinfo/* 2>&-; stop""")
    assert {frame["stacks"]["of"] for frame in result.frames} == {"ipi"}
    check_three_kinds(result.frames, result.truth)
    # Each stage of the unwinder is a program, and each program may take a million steps.
    steps = list(map(int, re.findall(r"^verified_insns:\s*(\d+)", result.out, re.M)))
    assert len(steps) > 30 and max(steps) < 100000
