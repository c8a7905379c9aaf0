"""Noise, against /proc/interrupts, /proc/softirqs and a spinner that records its own holes."""
import collections
import re

import pytest

from frames import check_sums, count, ipi_list
from test_waits import QUOTA

READINGS = """
counters() {
    echo "{\\"irqs\\":\\"$(tr '\\n\\t' '| ' </proc/interrupts)\\"," \\
         "\\"softirqs\\":\\"$(tr '\\n' '|' </proc/softirqs)\\"}"
}
"""
# The end of a line of /proc/interrupts, and the rows that it is the sum of.
LINES = {"Local timer interrupts": ("timer",), "arch_timer": ("timer",),
         "Rescheduling interrupts": ("ipi", "resched"), "Function call interrupts": ("ipi", "call"),
         "IRQ work interrupts": ("ipi", "irq_work"), "Timer broadcast interrupts": ("ipi", "timer"),
         "Non-maskable interrupts": ("nmi",)}


def rows(holders, of="noise", **fields):
    return [row for holder in holders for row in holder[of]
            if all({**row.get("victim", {}), **row}.get(name) == value
                   for name, value in fields.items())]


def suffered(holders, tid):
    return [row for row in rows(holders, "noise_victims") if row["victim"]["tid"] == tid]


def by_cause(some):
    """The heaviest first. Steal has no cause of ours, and comes and goes with other machines."""
    sums = collections.Counter()
    for row in some:
        if row["kind"] != "steal":
            sums[row["kind"], row["name"]] += row["ns"]
    return sums.most_common()


def kernel_counts(reading):
    counts = {}
    for name, text in reading.items():
        head, *lines = text.strip("|").split("|")
        cpus = [int(title[3:]) for title in head.split()]
        for line in lines:
            label, *words = line.replace(":", " ", 1).split()
            key = (("softirq", label) if name == "softirqs" else
                   next((key for end, key in LINES.items() if line.strip().endswith(end)),
                        label.isdigit() and ("irq", int(label))))
            if key:
                counts.update({(cpu, *key): int(word) for cpu, word in zip(cpus, words)})
    return counts


def our_counts(frames):
    counts = collections.Counter()
    for row in rows(frames):
        detail = {"irq": "irq", "ipi": "reason", "softirq": "name"}.get(row["kind"])
        if row["kind"] not in ("work", "task", "steal"):
            counts[(row["cpu"], row["kind"], *([row[detail]] if detail else []))] += row["count"]
    return counts


def check_rows(frames):
    check_sums(frames)
    for frame in frames:
        assert frame["noise_rest"] == frame["loss"]["table_full"] == 0
        for row in frame["noise"] + frame["noise_victims"]:
            assert sum(bucket[2] for bucket in row["buckets"]) == (row["count"] or 0)
        for cpu in frame["cpus"]:
            assert count(rows([frame], cpu=cpu["cpu"], kind="steal"), "ns") == (
                cpu["proc_stat"]["steal"] * 10 ** 7)
        for moment in frame["noise_worst"]:
            assert 0 < count(moment["steps"], "ns") <= moment["ns"]


def check_counts(result, exact):
    """Against four readings: before the start, after it, before the end and after it.

    A kernel may skip BPF programs while tasks that it protects are running. Then a few may be
    lacking, if sampletop has reported the switches that it did not see.
    """
    a, b, c, d = map(kernel_counts, result.having("softirqs"))
    ours = our_counts(result.frames)
    assert ours.keys() <= a.keys()
    assert [key for key in a if ours[key] > d[key] - a[key]] == []
    lacking = {key: c[key] - b[key] - ours[key] for key in a if ours[key] < c[key] - b[key]}
    print("Of", ours.total(), "these are lacking:", lacking)
    reported = any(frame["noise_unseen"] for frame in result.frames)
    assert sum(lacking.values()) <= (ours.total() / 1000 if reported and not exact else 0), lacking
    return ours


def test_counts_are_those_of_the_kernel(machine):
    """On PREEMPT_RT the serial port has a threaded handler.

    The disk's interrupts come one by one, as a protected task's one turn could hide a whole burst.
    """
    device = ("""for i in $(seq 50); do
                     dd if=/dev/zero of=/var/tmp/$$ bs=4k count=1 oflag=direct conv=notrunc 2>&-
                     sleep 0.02
                 done; rm /var/tmp/$$""" if not machine.emulated else
              "for i in $(seq 200); do echo >/dev/ttyS0; done" if machine.arch == "amd64" else
              "echo +2 >/sys/class/rtc/rtc0/wakealarm; sleep 3")
    result = machine.run(f"""{READINGS}
        counters; start --noise -F {machine.hz} -d 0.3; counters
        load wakeups 0,1 0.3; load membarrier 0,1 60 500; load disturbed 1,0 0.3 work; {device}
        counters; stop; counters""")
    check_rows(result.frames)
    ours = check_counts(result, exact=machine.emulated)
    assert {key[1] for key in ours} >= {"irq", "timer", "ipi", "softirq"}
    assert all(row["name"] in result.having("irqs")[0]["irqs"] for row in rows(result.frames,
                                                                               kind="irq"))
    assert count(rows(result.frames, name="refresh_vm_stats", cpu=1), "count") == pytest.approx(
        result.having("injected")[0]["injected"], abs=0 if machine.emulated else 1)
    own = [row for row in rows(result.frames, kind="timer") if row.get("own")]
    assert {row["name"] for row in own} == {"perf_swevent_hrtimer"}


def disturb(machine, what, options=""):
    result = machine.run(f"""
        start --noise -F {machine.hz} -d 0.45 {options}
        load disturbed 1,0 {3 if machine.emulated else 1.5} {what}; stop""")
    check_rows(result.frames)
    return result, by_cause(suffered(result.frames, result.truth["pid"]))


@pytest.mark.alone
def test_a_rival_is_first_with_the_time_of_the_holes_that_it_makes(machine):
    result, causes = disturb(machine, "rival")
    (first, ns), holes = causes[0], result.truth["rival_ns"]
    assert first == ("task", "rival") == by_cause(rows(result.frames, cpu=1))[0][0]
    # The rival's time is net of other tasks in those holes, and of an emulator's long interrupts.
    nested = sum(ns for (kind, _), ns in causes[1:] if kind == "task" or machine.emulated)
    assert ns <= 1.1 * holes and ns + nested >= 0.9 * holes
    worst = [moment for moment in rows(result.frames, "noise_worst", tid=result.truth["pid"])
             if "rival" in [step["name"] for step in moment["steps"]]]
    assert worst and {moment["cpu"] for moment in worst} == {1}
    # The rival's own timer wakes it. An emulator may need more than a moment's 50 us to switch.
    wakeups = rows(result.frames, cpu=1, kind="timer", name="hrtimer_wakeup")
    if "-rt-" in machine.name:  # where the timers of ordinary tasks are run by a softirq
        wakeups = rows(result.frames, cpu=1, kind="softirq", name="HRTIMER")
    # An interrupt that runs several timers is named after one of them.
    assert count(wakeups, "count") > result.truth["injected"] / 2
    assert {moment["steps"][0]["kind"] for moment in worst} & (
        {"timer", "task"} if machine.emulated else {"timer"})


def first_of_its_own(machine, causes):
    """Whatever else this machine runs may take the CPU for longer than what is injected.

    So may an emulator's tick: its injector gets on only while the host runs both its CPUs at once.
    """
    beside = ("task", "timer", "softirq") if machine.emulated else ("task",)
    return next(cause for cause, _ in causes if cause[0] not in beside)


@pytest.mark.only("6.1-amd64", "6.12-amd64", "newest-amd64")
def test_tlb_shootdowns_are_first_and_their_sender_is_known(machine):
    """arm64 does them in hardware. One costs a tenth of a timer's interrupt, so it takes many."""
    result, causes = disturb(machine, "tlb-often")
    if machine.arch == "amd64":
        assert first_of_its_own(machine, causes) == ("ipi", "flush_tlb_func")
        assert ipi_list(result.frames, "senders", comm="injector", to=1)


def test_a_work_item_is_first(machine):
    _, causes = disturb(machine, "work")
    # The second is the item by which the injector waits for the first.
    assert first_of_its_own(machine, causes) in (("work", "refresh_vm_stats"),
                                                 ("work", "wq_barrier_func"))
    assert causes.index(next(c for c in causes if c[0][0] == "work")) < next(
        (i for i, (cause, _) in enumerate(causes) if cause[1].startswith("kworker")), len(causes))


@pytest.mark.only("6.1-rt-amd64", "6.12-arm64")
def test_each_of_three_rivals_loses_what_the_scheduler_says_and_the_cpu_counts_it_once(machine):
    result = machine.run(f"""
        sampletop --record r.jsonl --noise -F {machine.hz} -d 0.45 -- sh -c '
            for i in 1 2 3; do load contend 1 {3 if machine.emulated else 1} & done; wait'
        cat r.jsonl""")
    check_rows(result.frames)
    summary = result.of_type("summary")[0]
    for truth in result.having("cpu_seconds"):
        own = suffered([summary], truth["pid"])
        to_tasks = count([row for row in own if row["kind"] == "task"], "ns")
        assert to_tasks <= 1.1 * truth["delayed_ns"]
        assert count(own, "ns") >= 0.9 * truth["delayed_in_loop_ns"]
    assert count([row for row in rows(result.frames, cpu=1) if row["kind"] != "steal"],
                 "ns") <= 1e9 * count(result.frames, "seconds")


@pytest.mark.slow
@pytest.mark.only("6.12-amd64")
def test_a_command_is_followed_in_a_crowd_and_from_cpu_to_cpu(machine):
    """After a move it waits on a CPU where it was not preempted, which is no noise."""
    result = machine.run(f"""
        load crowd 1 60 12 >/dev/null & crowd=$!; load spin 0 60 >/dev/null & spinner=$!
        for cpus in 1 0,1; do
            sampletop -J --noise -F {machine.hz} -- load contend $cpus 1.5 2>&1
        done; kill $crowd $spinner; wait""")
    (still, moved), summaries = result.having("cpu_seconds"), result.of_type("summary")
    assert summaries[0]["noise_unfollowed"] > 0
    assert count(suffered(summaries, still["pid"]), "ns") >= 0.9 * still["delayed_in_loop_ns"]
    rivals = [row for row in suffered(summaries, moved["pid"]) if row["kind"] == "task"]
    assert "spin" in {row["name"] for row in rivals} and len(rivals) > 1
    assert count(rivals, "ns") <= 1e9 * (summaries[1]["seconds"] - summaries[1]["runtime"])


@pytest.mark.only("6.12-amd64")
def test_a_task_that_nobody_waits_for_is_no_noise_also_beside_one_that_is_throttled(machine):
    result = machine.run(f"""{QUOTA}
        start --noise -F {machine.hz} -d 0.45
        sh -c "$enter; exec load contend 1 2" & load named 1 2 free >/dev/null; wait $!
        throttled; stop""")
    truth, throttled = result.truth, result.having("throttled_ns")[0]["throttled_ns"]
    lost = count([row for row in suffered(result.frames, truth["pid"]) if row["kind"] == "task"],
                 "ns")
    assert throttled > 0.5e9 and 0 < lost <= 1e9 * (truth["seconds"] - truth["cpu_seconds"]
                                                    ) - 0.9 * throttled


@pytest.mark.only("6.12-amd64")
def test_an_nmi_is_counted_under_its_handler(guest):
    result = guest.run(f"""{READINGS}
        counters; start --noise -S none -d 0.3; counters
        load spin 1 60 >/dev/null & spinner=$!; sleep 1
        for i in 1 2 3; do taskset 1 sh -c 'echo l >/proc/sysrq-trigger'; done; kill $spinner
        counters; stop; counters; dmesg -c >&2""")  # the lab takes a call trace for a complaint
    assert not re.search("BUG|WARNING|Oops", result.err)
    assert check_counts(result, exact=True)[1, "nmi"] == 3
    assert by_cause(rows(result.frames, kind="nmi"))[0][0][1] == "nmi_cpu_backtrace_handler"


@pytest.mark.only("6.12-amd64")
def test_a_rival_that_never_lets_go_is_in_each_frame(guest):
    result = guest.run("""
        load spin 1 60 >/dev/null & spinner=$!
        taskset 1 sampletop -J --noise -S none -d 0.2 >out.jsonl & monitor=$!; ready out.jsonl
        load hog 1 0.9 10; stop; kill $spinner""")
    check_rows(result.frames)
    shares = [count(rows([frame], cpu=1), "ns") / 1e9 / frame["seconds"] for frame in result.frames
              if rows([frame], name="hog")]
    assert len(shares) >= 3 and count(rows(result.frames, name="hog"), "ns") > 0.7e9
    assert max(moment["ns"] for moment in rows(result.frames, "noise_worst", comm="spin")) > 0.2e9


def test_off_it_holds_nothing_and_a_command_is_told_what_it_lost(host):
    result = host.run("""
        programs() { echo "{\\"programs\\":$(grep -l prog_type /proc/$monitor/fdinfo/* | wc -l)}"; }
        mkfifo requests; sampletop --serve -d 0.2 <requests >out.jsonl & monitor=$!
        exec 3>requests; ready out.jsonl; more 2; programs
        for on in true false; do
            echo '{"id":1,"op":"noise","args":{"noise":'$on'}}' >&3
            until tail -n 1 out.jsonl | grep -q '"noise":'$on; do sleep 0.05; done
            more 1; programs
        done; exec 3>&-; wait; cat out.jsonl
        sampletop --noise -- load disturbed 1,0 0.3 rival""")
    before, during, after = (line["programs"] for line in result.having("programs"))
    assert before == after < during
    assert all((frame["noise"] is not None) == frame["settings"]["noise"]
               for frame in result.frames)
    assert re.search(r"noise: its threads lost \d.*\n.* NAME\n(.*\n)*.* task +rival \(", result.err)
