"""The Noise view: on a recording whose every figure is known, and live."""
import re

import pytest

from machines import Host, read_recording
from recordings import frame, header, task, write
from terminal import Terminal

MIXER = {"pid": 100, "tid": 100, "comm": "mixer"}
HOG = {"pid": 102, "tid": 102, "comm": "\033[2Jhog"}


def row(kind, name, count, us, **fields):
    return {"kind": kind, "name": name, "count": count, "ns": us * 1000, "max_ns": 31000,
            "buckets": [[4096, 8191, count - 1], [16384, 32767, 1]], **fields}


FLUSH = row("ipi", "flush_tlb_func", 604, 5200, reason="call")
WORK = row("work", "vmstat_update", 50, 11000)
TICK = row("timer", "tick_nohz_handler", 250, 3000)


def sender(comm, function, reason="call"):
    return {"pid": 977, "tid": 977, "comm": comm, "context": "task", "from": 0, "to": 1,
            "reason": reason, "function": function, "count": 604}


def noisy(seq):
    return frame(
        seq, tasks=[task(100, "mixer", 400), task(102, "hog")],
        ipi={"senders": [sender("janitor", "flush_tlb_func"), sender("other", "ipi_mb"),
                         sender("keeper", None, "timer")]},
        noise=[{"cpu": 1, **WORK}, {"cpu": 1, **FLUSH}, {"cpu": 1, **TICK},
               {"cpu": 0, **row("irq", "\033[2Jnvme", 440, 1000, irq=36, idle_ns=900000)},
               {"cpu": 0, **row("timer", "perf_swevent_hrtimer", 499, 900, own=True)}],
        noise_victims=[{"victim": MIXER, **WORK}, {"victim": MIXER, **TICK},
                       {"victim": HOG, **FLUSH}],
        noise_worst=[{"cpu": 1, "victim": MIXER, "start_ns": -seq * 10 ** 9, "ns": 412000 - seq,
                      "steps": [{"kind": "timer", "name": "tick_nohz_handler", "ns": 9000},
                                {"kind": "softirq", "name": "TIMER", "ns": 14000},
                                {"kind": "work", "name": "vmstat_update", "ns": 389000}]}],
        noise_unseen=2)


@pytest.fixture
def recording(tmp_path):
    cpus = [{"cpu": 0}, {"cpu": 1, "isolated": True}]
    return write(tmp_path / "file", header(cpus=cpus), noisy(0), noisy(1))


@pytest.fixture
def terminal(tmp_path, recording):
    with Terminal(tmp_path, "sampletop --replay file", 80, 30) as terminal:
        terminal.expect("END")
        yield terminal


def test_the_rows_add_up_and_an_isolated_cpu_is_told_what_to_do(terminal):
    terminal.expect(r"^ cpu1 lost the most, 1.92% of its time; worst 412us at 00:00:01", "9")
    terminal.expect(r"^ Isolated cpu1 still gets the work item vmstat_update[^!]*cpumask\),\s+IPIs"
                    r"\s+for\s+TLB\s+flush[^!]*\(boot\s+with\s+nohz_full=1\)")
    terminal.expect(r"^ +0 +0.19 +0.10 +0.09 +0.00 +- +0.00 +0.00 +0.00 +- +0.09\n +1 +1.92 ")
    terminal.expect(r" 1.10 +1 +50 11.0ms 31.0us work +vmstat_update\n"
                    r" +0.52 +1 +604 5.20ms 31.0us ipi +TLB flush, sent by janitor \(977\)\n"
                    r" +0.30 .* the tick\n.* irq +\?\[2Jnvme \(irq 36\)\n.* own sampling\n")
    terminal.expect(r"no BPF for 2 task switches\n Not seen: the cost of .* firmware")
    terminal.expect(r"^ cpu0 lost 0.19% of its time$", "Right")
    terminal.expect(r"Lengths: \?\[2Jnvme.*\n +FROM +TIMES\n +4.10us +439 #+\n", "v")
    terminal.expect("one of this machine's CPUs", "Escape", "/", "7", "Enter")
    terminal.expect(r"^ cpu1 lost 1.92%", "C-u", "1", "Enter")
    terminal.expect(r"totals of 2 s[\s\S]* 1.10 +50 22.0ms", "a")


def test_enter_goes_to_the_sender_and_to_a_victim(terminal):
    terminal.expect("vmstat_update", "9")
    screen = terminal.expect(r"Senders of TLB flush to cpu1.*\n.*\n.* janitor", "Down", "Enter")
    assert "other" not in screen.string
    terminal.expect("PER SEC", "Escape")
    terminal.expect(r"At 00:00:01.000, from mixer \(100\): timer \(tick\) 9.00us, then softirq\s+"
                    r"TIMER\s+14.0us,\s+then\s+kworker\s+vmstat_update 389us", "v", "v")
    terminal.expect(r"1.40 14.0ms 31.0us mixer \(100\) +work: vmstat_update", "v")
    screen = terminal.expect(r"^ \?\[2Jhog \(102\) lost 5.20ms, 0.52% of the time", "Down", "Enter")
    assert "vmstat_update" not in screen.string
    terminal.expect("cpu1 lost the most", "Escape")


def test_the_task_that_is_selected_brings_its_own_noise(terminal):
    terminal.expect("COMMAND", "Down", "Up")
    screen = terminal.expect(r"^ mixer \(100\) lost 14.0ms, 1.40% of the time; worst 412us", "9")
    assert "TLB" not in screen.string


def test_the_help_leads_from_a_question_to_its_view_and_all_tabs_fit(terminal):
    terminal.expect(r"^ 0 Why +1 Tasks +2 Compare .* 8 Waits +9")
    terminal.expect(r"Why is it busy\? +7 Stacks +Why is it not running\? +8 Waits\n"
                    r" Who disturbs it\? +9 Noise", "?")


def test_the_one_cpu_of_1024_that_has_a_device_stands_out(tmp_path, generated):
    with Terminal(tmp_path, f"sampletop --replay {generated(1024, 2)} --ascii") as terminal:
        terminal.expect("END")
        strip = terminal.expect(r"^ irq nvme0q1 +(\S.*\S) cpu512 3.08%", "9")[1]
        assert len(strip.replace(".", "").strip()) == 1
        terminal.expect("^ cpu512 lost 3.2[01]%", "Enter")  # 3.08 and its tick's 0.125


def test_text_and_json_have_it_too_and_a_broadcast_is_called_one(tmp_path, recording):
    def replay(options):
        return Host().run(f"sampletop --replay file {options}", tmp_path)

    text = replay("-b --view noise -p 100").out
    assert "The listed tasks lost 14.0ms" in text and "hog" not in text and "\033" not in text
    assert "(tick) 9.00us, then softirq TIMER 14.0us, then kworker vmstat_update 389us" in text
    listed = replay("-J -p 100").frames[0]
    assert {line["victim"]["pid"] for line in listed["noise_victims"]} == {100}
    assert [{name: line[name] for name in FLUSH} for line in listed["noise"]
            if line["kind"] == "ipi"] == [FLUSH]
    assert listed["ipi"]["senders"][2]["reason"] == "timer"
    ipis = replay("-b --view ipi").out
    assert re.search("keeper +broadcast", ipis) and "timer" not in ipis


def test_the_view_gathers_live_and_x_stops_that(tmp_path, load):
    load("disturbed", "1,0", "120", "rival")
    with Terminal(tmp_path, "sampletop -d 0.3") as terminal:
        terminal.expect(r" 9 O U\n[\s\S]*memory .* load \d")
        terminal.expect(r"^ 0 1 .* 8 Waits 9 Noise O I/O U Memory  noise on"
                        r"[\s\S]* task +rival \(\d+\)", "9")
        terminal.expect("Noise is not being gathered; X starts that", "X")
        terminal.quit()


def test_live_noise_follows_the_task_that_is_selected(tmp_path, load):
    """It finds its task by name, and tests that begin with test_live have no neighbours."""
    spinner = load("disturbed", "1,0", "120", "rival")
    with Terminal(tmp_path, "sampletop -d 0.3 --record file") as terminal:
        terminal.expect(r" disturbed$", "/", "disturbed", "Enter")
        terminal.keys("Down", "Up")
        terminal.expect(rf"^ disturbed \({spinner.pid}\) lost [\s\S]* task +rival \(", "9")
        terminal.quit()
    assert {line["victim"]["pid"] for each in read_recording(tmp_path / "file").frames
            for line in each.get("noise_victims", []) if line.get("followed")} == {spinner.pid}
