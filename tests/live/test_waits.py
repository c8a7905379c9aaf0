"""Waits, against loads that time themselves, /proc/PID/schedstat and a cgroup's cpu.stat."""
import re

import pytest

from frames import check_sums, count, cpu_rows, tasks

TERMS = ["running", "runnable", "throttled", "blocked"]
# The scheduler leaves what a hypervisor takes out of a task's run time, and a clock cannot.
STEAL = """steal() { awk '/^cpu / { print "{\\"steal_ns\\":" $9 "e7}" }' /proc/stat; }\n"""
# A cgroup of the test's own with a quarter of a CPU, under whichever version has the controller.
QUOTA = """
top=/sys/fs/cgroup
if [ -f $top/cpu/cpu.cfs_quota_us ]; then
    group=$top/cpu/sampletop-test-$$; mkdir -p $group/inner; echo 25000 >$group/cpu.cfs_quota_us
else
    group=$top/sampletop-test-$$; echo +cpu >$top/cgroup.subtree_control; mkdir -p $group/inner
    echo +cpu >$group/cgroup.subtree_control; echo 25000 100000 >$group/cpu.max
fi
trap 'rmdir $group/inner $group' EXIT
echo "{\\"cgroup\\":\\"/${group##*/}\\"}"
enter="echo \\$\\$ >$group/inner/cgroup.procs"
throttled() {
    awk '/^throttled_time/ { print "{\\"throttled_ns\\":" $2 "}" }
         /^throttled_usec/ { print "{\\"throttled_ns\\":" $2 "e3}" }' $group/cpu.stat
}
"""


def rows(holders, **fields):
    return [row for holder in holders for row in holder["waits"]
            if all(row.get(name) == value for name, value in fields.items())]


def wall(holders, term, tid):
    return sum(row[f"{term}_ns"] for holder in holders for row in holder["walls"]
               if row["tid"] == tid)


def check_accounts(frames):
    """A thread's rows add up to its terms, and its terms to each frame that it lives through."""
    for before, frame, after in zip([None, *frames], frames, [*frames[1:], None]):
        assert frame["waits_rest"] == frame["loss"]["table_full"] == 0
        for row in frame["walls"]:
            for term in TERMS[1:]:
                assert count(rows([frame], tid=row["tid"], state=term), "ns") == row[f"{term}_ns"]
            total, length = sum(row[f"{t}_ns"] for t in TERMS), frame["end_ns"] - frame["start_ns"]
            lasts = all(other and any(each["tid"] == row["tid"] for each in other["walls"])
                        for other in (before, after))
            assert total == length if lasts else total <= length, row


def run_command(machine, command, options="--waits", before="", after=""):
    """The load is a child of the COMMAND, so that all its life is measured."""
    result = machine.run(f"""{STEAL}{before}
        steal
        sampletop -F {machine.hz} -d 0.45 {options} --record r.jsonl -- sh -c "{command}; true"
        steal; {after}
        cat r.jsonl""")
    check_sums(result.frames)
    if "--waits" in options:
        check_accounts(result.frames)
    first, last = (line["steal_ns"] for line in result.having("steal_ns"))
    result.stolen = last - first
    result.summary = result.of_type("summary")[0]
    return result


def seconds(machine):
    """A load's start and end are not in its own timing, and an emulator makes them long."""
    return 4 if machine.emulated else 1.5


def close(measured, truth, less=0, more=0):
    """Steal is in one of the two and not in the other, so it excuses an error on one side only."""
    return 0.98 * truth - less <= measured <= 1.02 * truth + more


# By load: the kind of its wait, its call, and the thread that ends it.
BLOCKED = {"naps": ("sleep", "nanosleep", None), "pipe": ("sleep", "read", "feeder"),
           "mutex": ("sleep", "futex", "holder"), "slow-faults": ("sleep", "page_fault", "pager"),
           "stopped": ("stopped", "do_signal_stop", "resumer")}


@pytest.mark.slow
def test_a_blocked_thread_gets_its_call_its_culprit_and_its_time(machine):
    """They sleep nearly all the time, so they share one run."""
    result = run_command(
        machine, "".join(f"load {load} 0 {seconds(machine) / 2} >{load} & " for load in BLOCKED)
        + "wait", after=f"cat {' '.join(BLOCKED)}")
    unseen = result.summary["switches_unseen"]
    assert not (machine.emulated and unseen)
    for truth, (kind, call, partner) in zip(result.having("blocked_ns"), BLOCKED.values(),
                                            strict=True):
        found = rows([result.summary], tid=truth["pid"], state="blocked", kind=kind, on=call)
        assert close(count(found, "ns"), truth["blocked_ns"], less=result.stolen), call
        assert count(rows(result.frames, tid=truth["pid"], kind=kind, on=call), "ns") \
            == count(found, "ns")
        # The summary gives a wait's time in earlier frames to its culprit too.
        by = found[0]["by"]
        assert (by["tid"], by["comm"]) == (truth["partner"], partner) if partner \
            else by == {"irq": "timer"}
        assert truth["waits"] - unseen <= found[0]["count"] <= truth["waits"]
        assert unseen or found[0]["ns"] == count(found, "ns")


def test_fsync_is_a_disk_wait_that_an_interrupt_ends(host):
    result = run_command(host, "load fsync 0 1", before="cd /var/tmp; cd $(mktemp -d)",
                         after="trap 'rm -r $PWD' EXIT")
    found = rows([result.summary], tid=result.truth["pid"], state="blocked", on="fsync")
    assert close(count(found, "ns"), result.truth["blocked_ns"], less=result.stolen)
    assert {row["kind"] for row in found} <= {"disk", "uninterruptible"}
    assert any(row["kind"] == "disk" and "irq" in (row["by"] or {}) for row in found)
    assert " in fsync" in result.summary["wait_cause"]


def test_a_task_that_switches_all_the_time_agrees_with_schedstat_too(host):
    result = run_command(host, "load chatter 0 1")
    whole, truth = [result.summary], result.truth
    assert truth["waits"] > 1000
    assert close(wall(whole, "running", truth["pid"]), truth["ran_ns"], more=result.stolen)
    assert close(wall(whole, "runnable", truth["pid"]), truth["delayed_ns"])


@pytest.mark.slow
@pytest.mark.parametrize("cpus", ["0", pytest.param("0,1", marks=pytest.mark.alone)],
                         ids=["pinned", "migrating"])
def test_a_rival_is_named_and_the_terms_agree_with_schedstat(machine, cpus):
    """What moves the task is outside the COMMAND, so that its own waits are no part of that."""
    rivals = "".join(f"load named {cpu} 300 rival >/dev/null & rivals=\"$rivals $!\"\n"
                     for cpu in cpus.split(","))
    result = run_command(
        machine, "load outlive - 0 sh victim", before=f"""{rivals}
        mkfifo pid; echo 'echo $$ >pid; exec load contend 0 {seconds(machine)}' >victim
        (read victim <pid; exec load move {cpus} 300 $victim) & mover=$!""",
        after="echo \"{\\\"rivals\\\":\\\"$rivals\\\"}\"; kill $rivals $mover; wait")
    (life,), whole, tid = result.having("life_ran_ns"), [result.summary], result.truth["pid"]
    assert close(wall(whole, "running", tid), life["life_ran_ns"], more=result.stolen)
    # Between two CPUs' queues a task is runnable, but in neither of schedstat's counts.
    moving = life["life_ns"] - life["life_ran_ns"] - life["life_delayed_ns"] if "," in cpus else 0
    assert close(wall(whole, "runnable", tid), life["life_delayed_ns"], more=moving)
    assert wall(whole, "throttled", tid) == 0
    blamed = [row for row in rows(whole, tid=tid, state="runnable")
              if row["by"] and row["by"]["comm"] == "rival"]
    assert ({row["by"]["pid"] for row in blamed}
            == set(map(int, result.having("rivals")[0]["rivals"].split())))
    assert count(blamed, "ns") > life["life_delayed_ns"] / 2
    assert re.match(r"Runnable \d+% of the time, while rival ", result.summary["wait_cause"])
    # The column that is always there, and the CPUs' sums of it.
    counted = count(tasks(result.frames, tid=tid), "runnable_ns")
    assert close(counted, life["life_delayed_ns"])
    assert sum(count(cpu_rows(result.frames, cpu), "runnable_ns") for cpu in (0, 1)) >= counted


@pytest.mark.slow
def test_a_preempted_task_has_its_whole_wait_behind_many_rivals_and_that_fires(machine):
    result = machine.run(f"""{STEAL}
        start -F {machine.hz} -d 0.3 --waits -p $$ --children; steal
        load starve 1 600 >truth & starved=$!
        while grep -qvx starve /proc/$starved/comm; do sleep 0.05; done; more 1
        load crowd 1 2.5 5 >/dev/null; more 1; kill $starved; wait $starved; steal; stop; cat truth
        gap=$(sed 's/.*"longest_gap_ns":\\([0-9]*\\).*/\\1/' truth)
        sampletop --replay out.jsonl -J --trigger "wait>$((gap / 2000))us" | grep '"trigger"'""")
    (truth,), (first, last) = result.having("longest_gap_ns"), result.having("steal_ns")
    longest = max((frame["longest_runnable"] for frame in result.frames
                   if frame["longest_runnable"]), key=lambda wait: wait["ns"])
    assert (longest["tid"], longest["comm"]) == (truth["pid"], "starve")
    # The two truths are the same, unless the longest gap had more than one wait in it.
    stolen = last["steal_ns"] - first["steal_ns"]
    assert (0.98 * truth["longest_mean_ns"] - stolen <= longest["ns"]
            <= 1.02 * truth["longest_gap_ns"])
    (firing,) = result.of_type("trigger")
    assert "starve" in firing["seen"]


@pytest.mark.slow
@pytest.mark.only("6.1-amd64")
@pytest.mark.parametrize("source", ["jitter", "none"])
def test_a_summary_has_running_and_runnable_time_without_being_asked(machine, source):
    result = run_command(machine, f"load outlive - 0 load contend 0 {seconds(machine)}",
                         f"-S {source}",
                         before="load spin 0 300 >/dev/null & rival=$!", after="kill $rival; wait")
    terms, delayed = result.summary["wall"], result.having("life_ran_ns")[0]["life_delayed_ns"]
    assert terms["throttled"] is terms["blocked"] is result.summary["waits"] is None
    assert all(frame["waits"] is None for frame in result.frames)
    parents = [task for process in result.summary["processes"]
               for task in tasks(result.frames, tid=process["pid"])
               if process["pid"] != result.truth["pid"]]
    assert close(terms["running"], sum(result.summary["rusage"].values()))
    theirs = sum(task["runnable_ns"] or 0 for task in parents)
    assert close(1e9 * terms["runnable"] - theirs, delayed)


def check_throttled_for_as_long_as_the_queue(result):
    """The queue may also have been throttled while a task was not there to be."""
    whole, queue = [result.summary], result.having("throttled_ns")[0]["throttled_ns"]
    longest = max(sum(row[f"{term}_ns"] for term in TERMS) for row in result.summary["walls"])
    for truth in result.having("cpu_seconds"):
        absent = longest - sum(wall(whole, term, truth["pid"]) for term in TERMS[:3])
        assert close(wall(whole, "throttled", truth["pid"]), queue, less=absent)


@pytest.mark.slow
@pytest.mark.parametrize("spinners", [1, 3])
def test_a_quota_is_told_from_contention_and_names_its_cgroup(machine, spinners):
    """Several tasks in one queue are all throttled for as long as that is. sampletop keeps to
    the other CPU, or under emulation it could hold them up for longer than the quota does."""
    command = (r"taskset -p 2 \$\$ >/dev/null; $enter; "
               + f"load contend 1 {seconds(machine)} & " * spinners + "wait")
    result = run_command(machine, command, before=QUOTA + "taskset -p 1 $$ >/dev/null",
                         after="throttled")
    cgroup, whole = result.having("cgroup")[0]["cgroup"], [result.summary]
    assert {row["cgroup"] for row in rows(whole, state="throttled")} == {cgroup}
    check_throttled_for_as_long_as_the_queue(result)
    if spinners == 1:
        tid = result.truth["pid"]
        awake = sum(wall(whole, term, tid) for term in TERMS[:3])
        assert close(wall(whole, "throttled", tid) + wall(whole, "runnable", tid),
                     awake - result.truth["ran_ns"], less=result.stolen)
    assert re.fullmatch(rf"Throttled \d+% of the time by the quota of {cgroup}",
                        result.summary["wait_cause"])


@pytest.mark.only("6.1-amd64", "6.12-arm64", "newest-amd64")
@pytest.mark.parametrize("siblings", [2, 10])
def test_a_quota_that_a_sibling_cgroup_uses_up_throttles_too(guest, siblings):
    """Each has a quota of its own, which it never reaches. Among ten, a task goes for whole periods
    without a turn."""
    names = [f"$group/inner/{number}" for number in range(siblings)]
    result = run_command(
        guest, "".join(f"(echo 0 >{name}/cgroup.procs; exec load contend 1 4) & " for name in names)
        + "wait",
        before=QUOTA + f"""taskset -p 2 $$ >/dev/null
            echo +cpu >$group/inner/cgroup.subtree_control
            for each in {" ".join(names)}; do
                mkdir $each; echo 90000 100000 >$each/cpu.max
            done""",
        after="throttled; rmdir $group/inner/*/")
    assert ({row["cgroup"] for row in rows([result.summary], state="throttled")}
            == {result.having("cgroup")[0]["cgroup"]})
    check_throttled_for_as_long_as_the_queue(result)


@pytest.mark.only("6.1-amd64", "6.12-arm64", "newest-amd64")
def test_a_task_that_is_moved_stays_under_its_quota(guest):
    """Nothing else wants these CPUs, so none of its time is spent behind an idle one.

    But an emulated CPU can be slow to leave idle, which the two that are never moved show.
    """
    result = run_command(guest, "$enter; load contend 0 4 & load contend 1 4 & "
                         "load contend 0,1 4 & wait", before=QUOTA)
    whole = [result.summary]
    moved, = (truth["pid"] for truth in result.having("cpu_seconds") if truth["partner"])
    idle = {truth["pid"]: count([row for row in rows(whole, tid=truth["pid"], state="runnable")
                                 if row["by"] and row["by"]["pid"] == 0], "ns")
            for truth in result.having("cpu_seconds")}
    print("Behind an idle CPU:", idle, "moved:", moved)
    assert idle.pop(moved) < max(idle.values()) + 0.02 * wall(whole, "throttled", moved)


@pytest.mark.only("6.1-amd64", "6.12-arm64", "newest-amd64")
def test_a_throttled_task_that_is_moved_to_an_empty_queue_is_still_throttled(guest):
    """It is moved to a CPU on which its cgroup has never run. The mover first sees it throttled,
    running and throttled again, so that most of a period of a second is still to come."""
    result = run_command(guest, "taskset 1 sh victim", before=QUOTA + """
        echo 100000 1000000 >$group/cpu.max; mkfifo pid
        echo "echo \\$\\$ >pid; $enter; exec load contend - 4" >victim
        ran() { cut -d ' ' -f 1 /proc/$victim/schedstat; }
        is_held() { so_far=$(ran); sleep 0.1; [ $so_far = $(ran) ]; }
        (read victim <pid; until is_held; do :; done; while is_held; do :; done
         until is_held; do :; done; taskset -p 2 $victim >/dev/null && echo '{"moved":1}') &""",
                         after="wait")
    whole, tid = [result.summary], result.truth["pid"]
    idle = [row for row in rows(whole, tid=tid, state="runnable")
            if row["by"] and row["by"]["pid"] == 0]
    assert result.having("moved")
    assert count(idle, "ns") < 0.02 * wall(whole, "throttled", tid)
    assert ({row["cgroup"] for row in rows(whole, tid=tid, state="throttled")}
            == {result.having("cgroup")[0]["cgroup"]})


@pytest.mark.only("6.1-amd64", "newest-amd64")
def test_a_queue_that_is_let_go_and_then_starved_is_no_longer_throttled(guest):
    result = guest.run(QUOTA + """
        taskset -p 1 $$ >/dev/null
        echo 10000 200000 >$group/cpu.max
        sh -c "$enter; exec load spin 1 300" >/dev/null & victim=$!
        start -F 99 --waits -d 0.2 -p $victim; more 4
        load hog 1 3 10; stop; kill $victim; wait""")
    check_accounts(result.frames)
    behind = [row for row in rows(result.frames, state="runnable")
              if row["by"] and row["by"]["pid"] == result.truth["pid"]]
    # It shows while it lasts, and not only once the task has had its turn.
    assert rows(result.frames, state="throttled")
    assert any(not row["count"] and row["ns"] > 0.15e9 for row in behind)


@pytest.mark.slow
def test_a_wait_longer_than_the_run_counts_as_it_goes_and_has_its_age(machine):
    result = machine.run(f"""
        up() {{ awk '{{ print "{{\\"up\\":" $1 "}}" }}' /proc/uptime; }}
        up
        load hung - 300 & hung=$!
        sleep 300 & idle=$!
        until grep -q ') D' /proc/$hung/stat; do sleep 0.05; done
        up; sleep 1; up
        echo "{{\\"hung\\":$hung,\\"idle\\":$idle}}"
        sampletop -J -F {machine.hz} --waits -d 0.2 -n 3
        up
        sampletop -J -F {machine.hz} --waits -d 0.2 -n 3 -p $idle
        kill $hung $idle""")
    pids, (whole, listed) = result.having("hung")[0], (result.frames[:3], result.frames[3:])
    born, blocked, started, ended = (line["up"] for line in result.having("up"))
    ages = []
    for frame in whole:
        row, = rows([frame], pid=pids["hung"])
        assert row["ns"] == frame["end_ns"] - frame["start_ns"]
        assert ((row["state"], row["kind"], row["on"], row["by"], row["count"], row["ongoing"])
                == ("blocked", "uninterruptible", "clone", None, 0, True))
        ages.append(row["max_ns"] - frame["end_ns"])
        assert not frame["walls"] and not rows([frame], kind="sleep", lock=None)
    # /proc/uptime has hundredths. What a hypervisor takes is not in the scheduler's clock.
    assert len(set(ages)) == 1 and (started - blocked) / 2 < ages[0] / 1e9 < ended - born + 0.01
    check_accounts(listed)
    for frame in listed:
        row, = frame["waits"]
        assert (row["pid"], row["kind"], row["on"]) == (pids["idle"], "sleep", "clock_nanosleep")
        assert row["ns"] == frame["walls"][0]["blocked_ns"] == frame["end_ns"] - frame["start_ns"]


@pytest.mark.only("6.12-amd64")
def test_a_sleeper_that_was_moved_on_its_queue_has_its_age(guest):
    """One that has run more than its share stays queued for a while as it sleeps. If it is moved
    in that time, the kernel forgets when it last ran."""
    result = guest.run("""
        up() { awk '{ print "{\\"up\\":" $1 "}" }' /proc/uptime; }
        taskset -p 2 $$ >/dev/null; mkfifo go; exec 3<>go
        (while read x; do :; done) <&3 & victim=$!
        taskset 1 sh -c 'while :; do :; done' & rival=$!
        renice -n 19 -p $victim; renice -n -20 -p $rival
        sleeps() { grep -q ') S' /proc/$victim/stat; }
        until sleeps && grep -q 'exec_start *: *0.000000' /proc/$victim/sched; do
            until sleeps; do sleep 0.05; done
            taskset -p 1 $victim; up >before; echo >&3; sleep 0.1; taskset -p 2 $victim; sleep 0.1
        done >/dev/null
        kill $rival; cat before; sleep 0.5; up; sleep 1; up
        sampletop -J -F 99 --waits -d 0.2 -n 1 -p $victim; up; kill $victim""")
    woken, blocked, started, ended = (line["up"] for line in result.having("up"))
    frame, = result.frames
    row, = frame["waits"]
    assert started - blocked < (row["max_ns"] - frame["end_ns"]) / 1e9 < ended - woken + 0.01


def test_a_kernel_thread_is_blocked_on_its_function(guest):
    """One has slept since before the start, and the other runs now and then."""
    result = guest.run("""
        mover=$(grep -lx migration/1 /proc/[0-9]*/comm | cut -d/ -f3)
        start -F 99 --waits -d 0.3 -p 2,$mover
        more 1; load contend 0,1 1; more 1; stop""")
    check_accounts(result.frames)
    assert {row["on"] for row in rows(result.frames, pid=2, state="blocked")} == {"kthreadd"}
    mover = rows(result.frames, comm="migration/1", state="blocked")
    assert {row["on"] for row in mover} == {"smpboot_thread_fn"} and count(mover)


@pytest.mark.only("6.1-amd64", "newest-amd64")
def test_a_starved_task_shows_at_once_with_the_one_that_has_its_cpu(guest):
    result = guest.run("""
        load naps 1 300 >/dev/null & victim=$!
        echo "{\\"victim\\":$victim}"
        taskset -p 1 $$ >/dev/null
        start -F 99 --waits -d 0.1 -p $victim
        load hog 1 3 10; more 2; stop; kill $victim""")
    check_accounts(result.frames)
    starved = [row for frame in result.frames for row in rows([frame], state="runnable", count=0)
               if row["ns"] == frame["end_ns"] - frame["start_ns"]]
    assert starved and {row["by"]["pid"] for row in starved} == {result.truth["pid"]}
    worst = max((frame["wake_delays"] for frame in result.frames),
                key=lambda delays: delays["ns"]["max"] or 0)
    assert worst["ns"]["max"] >= max(row["max_ns"] for row in starved)
    assert worst["worst"]["pid"] == result.having("victim")[0]["victim"]


@pytest.mark.only("6.1-amd64", "6.12-arm64")
def test_the_histogram_has_each_wake_up_and_the_worst_has_its_time(machine):
    result = run_command(machine, "load naps 0 1")
    for frame in result.frames:
        worst = frame["wake_delays"]["worst"]
        assert not worst or frame["start_ns"] <= worst["end_ns"] <= frame["end_ns"]
    delays, whole = result.summary["wake_delays"]["ns"], [result.summary]
    # Each task is woken once more than it has slept: as it begins.
    woken = count(rows(whole, state="blocked")) + len(result.summary["walls"])
    assert woken - result.summary["switches_unseen"] - 1 <= delays["count"] <= woken
    # The rows go by the scheduler's clock, which is up to 50 us behind.
    runnable = count(rows(whole, state="runnable"), "ns")
    assert delays["max"] <= delays["sum"] <= runnable + 50000 * delays["count"]


def test_a_selected_thread_has_its_own_delays_and_not_its_siblings(host):
    """Its first thread sleeps throughout, and the three others wake all the time."""
    result = host.run("""
        load threads - 300 3 >/dev/null & pid=$!
        until [ $(ls /proc/$pid/task | wc -l) = 4 ]; do sleep 0.05; done
        watch() { echo "{\\"id\\":1,\\"op\\":\\"watch\\",\\"args\\":{\\"pid\\":$pid$1}}"; }
        : >out.jsonl
        { watch ",\\"tid\\":$pid"; more 4; watch; more 4; } |
            sampletop --serve --waits -d 0.2 >out.jsonl
        kill $pid; wait; cat out.jsonl""")
    kept = [frame["subject_wake_delays"] for frame in result.frames if frame["subject_wake_delays"]]
    assert {delays["ns"]["count"] for delays in kept if delays["tid"]} == {0}
    assert sum(delays["ns"]["count"] for delays in kept if not delays["tid"]) > 0


def test_the_stacks_of_waits_are_weighted_by_their_time(machine):
    result = run_command(machine, "exec load two-naps 0 2", "--waits --stacks-of wait --folded f",
                         after="cat f")
    lines = [line.rsplit(" ", 1) for line in result.out.splitlines() if line[:1] != "{"]
    waited = sum(result.summary["wall"][term] for term in TERMS[1:])
    rounding = sum(len(frame["stacks"]["rows"]) + len(frame["waits"]) for frame in result.frames)
    assert abs(sum(int(us) for _, us in lines) - waited * 1e6) <= rounding
    for route in ("nap_thrice", "nap_once"):
        found = [(stack, int(us)) for stack, us in lines if f";{route};" in stack]
        # A file is read once a stack has met it, so the first nap may be cut short.
        cut = sum(int(us) for stack, us in lines if "[cut:not_read]" in stack)
        assert close(1e3 * sum(us for _, us in found), result.truth[route],
                     less=1e3 * cut + result.stolen)
        assert cut < result.truth["nap_thrice"] / 2e3
        assert re.fullmatch(rf"two-naps;_start;.*;main;load_two_naps;{route};.*"
                            r"do_nanosleep_\[k\];.*schedule_\[k\].*",
                            max(found, key=lambda pair: pair[1])[0])


def test_a_wait_from_before_the_start_has_its_kernel_stack(machine):
    result = machine.run(f"""
        sleep 300 & idle=$!
        until grep -q '(sleep) S' /proc/$idle/stat; do sleep 0.05; done
        sampletop -J -F {machine.hz} --stacks-of wait --folded f -d 0.2 -n 2 -p $idle
        kill $idle; cat f""")
    # Its user frames may come only after the first frame.
    stacks = dict(line.rsplit(" ", 1) for line in result.out.splitlines() if line[:1] != "{")
    for stack in stacks:
        assert re.fullmatch(r"sleep;.*;hrtimer_nanosleep_\[k\].*", stack)
    assert abs(sum(map(int, stacks.values())) - result.frames[-1]["end_ns"] / 1e3) <= 1


@pytest.mark.only("6.12-amd64")
def test_full_tables_count_what_they_lost(machine):
    result = machine.run(f"""
        load threads - 300 200 100 >/dev/null & crowd=$!
        start -F {machine.hz} --waits -d 0.5 -p $crowd --max-tasks 16; more 3; stop
        kill $crowd; wait""")
    assert sum(frame["loss"]["full_waiters"] for frame in result.frames)
    for frame in result.frames:
        waited = sum(row[f"{term}_ns"] for row in frame["walls"] for term in TERMS[1:])
        assert count(frame["waits"], "ns") + frame["waits_rest"] == waited
        assert bool(frame["waits_rest"]) <= bool(frame["loss"]["full_waits"])


@pytest.mark.only("6.1-rt-amd64", "6.1-arm64", "newest-amd64")
def test_the_sums_hold_under_a_storm_of_switches_forks_and_hotplug(guest):
    result = guest.run("""
        cat >storm <<'END'
        load wakeups 0,1 4 & load chatter 0 4 & load forks - 4 & load crowd - 4 40 &
        sleep 1; echo 0 >/sys/devices/system/cpu/cpu3/online
        sleep 1; echo 1 >/sys/devices/system/cpu/cpu3/online; wait
END
        sampletop -F 99 -d 0.3 --stacks-of wait --record r.jsonl -- sh storm >/dev/null
        cat r.jsonl""")
    check_sums(result.frames)
    assert not sum(frame["loss"]["switches_unseen"] for frame in result.frames)
    check_accounts(result.frames)


@pytest.mark.slow
def test_short_lived_tasks_lose_no_time_and_give_their_room_back(host):
    result = host.run("sampletop --waits -d 0.1 --max-tasks 1000 --record r.jsonl -- "
                      "load forks - 60 4000; cat r.jsonl")
    summary = result.of_type("summary")[0]
    assert not summary["full_waiters"]
    assert len({row["tid"] for frame in result.frames for row in frame["walls"]}) == 4001
    assert (count(summary["waits"], "ns") + summary["waits_rest"]
            == pytest.approx(1e9 * sum(summary["wall"][term] for term in TERMS[1:]), abs=2000))


def test_ten_thousand_sleepers_are_in_no_frame(host):
    result = host.run("""
        load sleepers - 300 10000 >ready & sleepers=$!; ready ready
        sampletop -J --waits -d 0.2 -n 3; cat ready; kill $sleepers; wait""")
    for frame in result.frames:
        assert not frame["walls"] and not frame["loss"]["table_full"]
        assert not [row for row in rows([frame], pid=result.truth["pid"])
                    if row["state"] == "blocked"]


def first_line(host, command):
    result = host.run(f"cd $(mktemp -d -p /var/tmp); trap 'rm -r $PWD' EXIT\n{command}")
    assert result.status == 0, result.err
    return result.err.strip().splitlines()[1].strip()


def test_sqlite_that_commits_row_by_row_is_told_so(host):
    line = first_line(host, """
        { echo 'create table t(x);'; seq -f 'insert into t values(%g);' 300; } >rows.sql
        sampletop --waits -- sqlite3 rows.db <rows.sql""")
    assert re.search(r"[Bb]locked [\d.]+% (of the time )?in f(data)?sync", line)


@pytest.mark.slow
def test_the_slow_stage_of_a_pipeline_is_named(host):
    line = first_line(host, """
        head -c 8M /dev/urandom >noise
        sampletop --waits -- sh -c 'cat noise | xz -T1 | wc -c'""")
    assert re.fullmatch(r"Blocked \d+% of the time in (read and write|write and read), "
                        r"waiting for xz \(\d+\), which ran [\d.]+% of its time", line)


def test_waits_that_are_off_hold_no_hook_and_a_missing_hook_costs_only_them(host):
    result = host.run("""
        for waits in no yes; do
            sampletop --waits=$waits -- sh -c 'cat /proc/$PPID/fdinfo/* | grep -c sched_wakeup'
        done 2>/dev/null
        export SAMPLETOP_HIDE_HOOKS=sched_migrate_task,run_delay
        sampletop -J -d 0.1 -n 1; sampletop -J -n 1 --waits || true""")
    assert result.out.split()[:2] == ["0", "2"]
    assert {result.header["features"][name]["state"] for name in ("waits", "run_delay")} \
        == {"unsupported"}
    assert {row["runnable_ns"] for row in tasks(result.frames) + cpu_rows(result.frames, 0)} \
        == {None}
    assert "no waits here: this kernel offers no hook on sched_migrate_task" in result.err
