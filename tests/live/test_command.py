"""Where a COMMAND's time went: its programs, its longest processes, its verdict and its user."""
import json
import re

import pytest


def test_programs_and_the_longest_processes_are_those_that_timed_themselves(machine):
    long_word = "x" * 3000
    result = machine.run(f"""
        cat >script <<'END'
            for seconds in 0.1 0.9 0.3; do load named - $seconds cc1 {long_word} $seconds.c; done
            load threads - 0.2 3; load forks - 600 30
END
        sampletop -J -F {machine.hz} -d 0.5 --summary summary --record file -- sh script
        cat summary; grep '^{{"type":"frame"' file""")
    (summary,), truths = result.of_type("summary"), result.having("cpu_seconds")[:3]
    programs = {program["name"]: program for program in summary["programs"]}
    assert [programs[name]["count"] for name in ("cc1", "threads", "mayfly")] == [3, 1, 30]
    assert "dozer" not in programs and summary["programs_rest"] == summary["processes_lost"] == 0
    assert sum(p["seconds"] for p in programs.values()) == pytest.approx(summary["runtime"],
                                                                         abs=1e-4)
    # The time that it takes to detach is not the command's.
    assert sum(truth["seconds"] for truth in truths) < summary["seconds"]
    assert summary["seconds"] <= result.frames[-1]["end_ns"] / 1e9
    assert summary["mean_cpus"] == pytest.approx(summary["runtime"] / summary["seconds"], rel=0.2)
    times = [process["runtime_ns" if process["has_children"] else "wall_ns"]
             for process in summary["processes"]]
    assert times == sorted(times, reverse=True) and len(times) == 10
    by_pid = {process["pid"]: process for process in summary["processes"]}
    for truth, seconds in zip(truths, ("0.1", "0.9", "0.3")):
        process = by_pid[truth["pid"]]
        assert process["cmdline"] == f"load named - {seconds} cc1 {long_word} {seconds}.c"
        after_report = process["runtime_ns"] - 1e9 * truth["cpu_seconds"]
        assert -1000 <= after_report <= process["wall_ns"] - 1e9 * truth["seconds"]
        # Where its clock is unstable, the scheduler falls behind at a late tick and then catches
        # up. An emulated kernel so charges a process with milliseconds from before its birth.
        assert process["runtime_ns"] <= process["wall_ns"] + (20e6 if machine.emulated else 0)
        assert truth["seconds"] <= process["wall_ns"] / 1e9 <= summary["seconds"]


@pytest.mark.slow
def test_a_build_is_explained_on_one_screen(host):
    result = host.run("""
        for i in 1 2 3 4 5 6; do echo "int small$i;" >small$i.c; done
        seq 1500 | sed 's/.*/int f&(int x) { return x * & + x % 7; }/' >the_big_one.c
        printf 'all: $(patsubst %%.c,%%.o,$(wildcard *.c))\\n' >Makefile
        sampletop -- make -s -j2 CFLAGS=-O2""")
    lines = result.err.strip().splitlines()
    assert len(lines) <= 24 and max(map(len, lines[:-1])) <= 80, result.err
    assert re.search(r"getrusage\n[\s\S]*programs.*\n +[\d.]+s +[\d.]+%  cc1 ×7\n"
                     r"[\s\S]*longest.*\n .* cc1 .* the_big_one.c\n[\s\S]*CPUs in use on average\n"
                     r"  hottest functions[\s\S]*runnable .*\n  IPIs raised .*\n$", result.err)


def test_a_step_that_only_sleeps_is_the_longest_and_the_shell_that_waits_for_it_is_not(host):
    summary = verdict_on(host, "sh -c 'load spin - 0.1; sleep 1; :'")
    assert [process["comm"] for process in summary["processes"]] == ["sleep", "spin", "sh"]


def verdict_on(host, command):
    (summary,) = host.run(f"sampletop -J --summary file -- {command}; cat file").of_type("summary")
    return summary


@pytest.mark.slow
def test_a_program_that_mostly_waits_is_no_cause_for_doubt(host):
    """A period of 10 ms would be in step with the tick, which can truly fool getrusage."""
    for command in ("sleep 0.5", "load duty - 2 20 9873"):
        summary = verdict_on(host, command)
        assert (summary["verdict"], summary["cause"]) == ("agree", None), summary["why"]


@pytest.mark.slow
def test_a_load_that_comes_and_goes_has_samples_enough(host):
    summary = verdict_on(host, "sh -c 'for i in 1 2 3 4; do load spin - 0.3; sleep 0.4; done'")
    assert (summary["verdict"], summary["cause"]) == ("agree", None), summary["why"]


def test_processes_that_no_tick_meets_have_a_cause_of_their_own(host):
    summary = verdict_on(host, "sh -c 'for i in $(seq 3000); do /bin/true; done'")
    assert (summary["verdict"], summary["cause"]) == ("disagree", "short_tasks")
    assert summary["kernel"]["seconds"] > summary["rusage"]["system"]
    assert [(p["name"], p["count"]) for p in summary["programs"]][0] == ("true", 3000)


def test_arguments_stay_text(host):
    result = host.run(r"""echo 'load named - 0.2 "$(printf "\377\033[2J")"' >script
        sampletop --record file -- sh script >/dev/null; tail -n 1 file""")
    assert "?[2J" in result.err and "\033" not in result.err
    lines = [process["cmdline"] for process in json.loads(result.out.splitlines()[-1])["processes"]]
    assert any(line.endswith("\033[2J") for line in lines)


def test_run_as_gives_up_root_for_the_command_alone(host):
    result = host.run("""
        for user in nobody ' 54321 '; do
            sampletop -J --summary summary --run-as "$user" -- sh -c \\
                'id -u; id -G; echo ${USER-none}; grep -E "^Cap(Prm|Eff|Amb)" /proc/self/status'
            grep -c '"exit_status":0' summary
        done
        id -u nobody; id -G nobody""")
    words = [word for word in result.out.split() if not word.startswith("Cap")]
    no_capabilities = ["0" * 16] * 3
    assert words[:7] == [*words[-2:], "nobody", *no_capabilities, "1"]
    assert words[7:14] == ["54321", "54321", "none", *no_capabilities, "1"]


def test_without_root_the_command_is_not_run_as_somebody_else(host):
    result = host.run("""
        cp "$(which sampletop)" .; chmod 777 .
        load confine - 0 caps ./sampletop -S tick --run-as 54321 -- touch made; echo $?; ls made""")
    assert result.out == "125\n" and "run sampletop as root" in result.err
