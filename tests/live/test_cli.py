"""Options, exit statuses, text output and COMMAND."""
import json
import re

import pytest

from frames import check_one_raise_for_each_call, check_sums, count, tasks
from machines import TESTS, Host

pytestmark = pytest.mark.shared

# The options that each release has added.
RELEASES = [
    """source freq force cpu delay iterations batch json quiet view pid user cgroup threads
    hide-kthreads command-line columns sort reverse from to reason stream kind ring-size
    watch-bpf-rings span counter count record overwrite record-max replay prometheus ssh
    ssh-command ssh-path ssh-sudo serve first-delay theme ascii no-color no-mouse config
    no-config max-tasks rt summary check verbose help version""",
    "stacks stacks-of folded pprof",
    "waits", "noise", "group all children readonly run-as",
    """diff trigger keep after hold-off snapshots snapshot-count snapshot-space compress on-trigger
    fail-on-trigger""", "budget", "lines interpreter", "explain", "io memory",
    "why report"]


@pytest.mark.parametrize("options, words", [
    ("-F 0", "at least 11"), ("-F abc", "like 997"), ("-d -1", "from 0.1"), ("-n 0", "from 1"),
    ("-C 9999", "choose from 0"), ("-C ''", "0,2,7-42"), ("--to 7000", "choose from 0"),
    ("-S fast", "jitter, clock"), ("-o size", "pid, ppid"), ("-u no-such-user", "login name"),
    ("--reason tlb", "resched, call"), ("--ring-size 5k", "power of two"), ("-p x", "number"),
    ("--budget lots", "from 0.01 to 25"), ("--budget 26", "or 0 for none"),
    ("--nonsense", "--help"), ("-F", "needs a value"), ("ls", "put -- before"),
    ("--group pid", "process, thread"), ("--children", "add -p"), ("--run-as root", "a command"),
    ("--run-as no-such-user -- id", "login name"), ("--children -p 1 -- id", "leave out"),
    ("--trigger 'kernel>50'", "busy, user, kern"), ("--keep soon", "like 0, 500ms"),
    ("--diff a", "two recordings"), ("--diff a b c", "with commas"), ("--diff a b -g", "leave it"),
    ("--replay x --trigger drops --on-trigger id", "a replay does not"),
    ("--serve --on-trigger id", "leave out --serve"),
    ("--trigger finding:slow", "cpu, contention"), ("--report -", "add -q"),
    ("--report x --check", "measures nothing"),
    ("--summary x", "needs a command"), ("-F \"$(printf '\\033[2J')\"", "'?[2J'")])
def test_a_wrong_value_gets_one_line_with_the_remedy(options, words):
    result = Host().run(f"sampletop {options}")
    assert (result.status, result.out) == (2, "")
    assert words in result.err and len(result.err.splitlines()) == 1


def test_help_and_the_man_page_have_the_same_options_and_all_the_keys():
    page = (TESTS.parent / "docs/sampletop.8").read_text().replace("\\-", "-")
    options = page[page.index(".SH OPTIONS"):page.index(".SH SOURCES")]
    described = re.findall(r"^\.TP\n.*?(--[a-z-]+)", options, re.M)
    assert sorted(described) == sorted(re.findall(r"^ {2}.{3} (--[a-z-]+)",
                                                  Host().run("sampletop --help").out, re.M))
    keys = page[page.index(".SH KEYS"):page.index(".SH EXIT")]
    listed = " ".join(re.findall(r"^\.TP\n\.B (.*)", keys, re.M)).split()
    rows = [row for path in TESTS.parent.glob("src/ui/**/*.c")
            for row in re.findall(r"\{ DO_\w+,\s+\{ (.*?) \}|\.key = (.*)", path.read_text())]
    bound = re.findall(r"'([!-~])'", " ".join(map("".join, rows)))
    assert len(bound) > 80 and not set(bound) - set(listed)
    assert re.fullmatch(r"sampletop \d+\.\d+\.\d+\n", Host().run("sampletop --version").out)


def test_every_released_option_is_still_there():
    helped = re.findall(r"^ {2}.{3} --([a-z-]+)", Host().run("sampletop --help").out, re.M)
    assert sorted(" ".join(RELEASES).split()) == sorted(helped)


def test_impossible_requests_are_refused(host):
    missing = host.run("sampletop -p $$,4194303")
    assert missing.status == 1 and "no task with pid 4194303" in missing.err
    fast = host.run("sampletop -F 1000000000")
    assert fast.status == 2 and "limit of" in fast.err and "max_sample_rate" in fast.err


def test_a_closed_pipe_ends_it_quietly_and_a_full_disk_does_not(host):
    result = host.run("(sampletop -d 0.1; echo $? >&2) | head -n 1; "
                      "(sampletop -J -d 1000; echo $? >&2) | head -n 1")
    assert result.err == "0\n0\n" and result.out.startswith("sampletop ")
    full = host.run("sampletop -J >/dev/full")
    assert full.status == 1 and "No space left" in full.err


def test_sigterm_ends_it_although_nobody_reads(host):
    result = host.run("mkfifo pipe; sleep 100 <pipe & reader=$!; sampletop -J -d 0.1 --stream "
                      ">pipe & sleep 1.5; kill $!; wait $!; kill $reader && echo outlived")
    assert result.out == "outlived\n"


@pytest.mark.alone
def test_text_lists_sorts_and_filters(host):
    result = host.run("""
        load threads 1 60 3 >/dev/null & threads=$!
        cp "$(which load)" .; load confine - 0 nobody ./load spin 0 60 >/dev/null & spinner=$!
        sleep 0.2; echo $threads $spinner
        for options in "-p $threads" "-H -o PID -p $threads" "-u nobody" "-o kern%"; do
            echo ==; sampletop -n 1 -d 0.4 $options | sed '1,/COMMAND/d'
        done; kill $threads $spinner""")
    pids, process, threads, user, by_kernel = (
        [line.split() for line in part.strip().splitlines()] for part in result.out.split("=="))
    assert [(row[0], row[-1]) for row in process] == [(pids[0][0], "threads")]
    assert [row[-1] for row in threads] == ["threads"] + ["dozer"] * 3
    assert [row[:2] for row in user] == [[pids[0][1], "nobody"]]
    shares = [float(row[5].lstrip("~")) for row in by_kernel]
    assert shares == sorted(shares, reverse=True)


@pytest.fixture(scope="module")
def storm(host, tmp_path_factory):
    """A folder with its recording. test_recording.py shows that live text is the same.

    The calls are counted: among other tests, sender and target may never run together in a frame.
    """
    folder = tmp_path_factory.mktemp("storm")
    result = host.run("start -d 1000 --stream --record file; load membarrier 0,1 60 300; halt",
                      folder)
    assert result.truth["calls"] == 300
    return folder


@pytest.mark.parametrize("view, pattern", [
    ("tasks", r"user +kern +idle +unseen[\s\S]*rings +own: 8M[\s\S]*membarrier"),
    ("compare", r"us +sy +id +wa +st +run verdict[\s\S]*ran .*% of a CPU.* tick"),
    ("ipi", r"Flows\n(.+\n)+ +0 +1 +[\d.]+k? call[\s\S]*Senders[\s\S]*Receivers[\s\S]*p99"),
    ("events", r"0 +raise +call +\d+ membarrier +to 1\n[\s\S]* after raise\n")])
def test_each_view_prints_as_text(host, storm, view, pattern):
    assert re.search(pattern, host.run(f"sampletop --replay file --view {view}", storm).out)


def shape(value, path=""):
    """Every field that has a value, with its kind."""
    if isinstance(value, dict):
        return {item for key, part in value.items() for item in shape(part, f"{path}.{key}")}
    if isinstance(value, list):
        return {item for part in value for item in shape(part, f"{path}[]")} | {(path, "list")}
    return {(path, type(value).__name__ if value is not None else None)}


def test_json_still_has_every_field_of_format_1(host):
    result = host.run("start -d 0.3 --stream --ring-size 4k --span syscall:membarrier "
                      "--counter cpu-clock; load perf-ring 1 0.7 500 >/dev/null & "
                      "load membarrier 0,1 60 1000; more 2; "
                      "for i in 1 2 3; do load threads 1 0.01 1; done; stop; "
                      "sampletop -J --span syscall:membarrier --counter cpu-clock --stream "
                      "--ring-size 4k -- load membarrier 0,1 60 300 2>&1")
    assert all(line.startswith('{"type":') for line in result.out.splitlines() if '"type"' in line)
    today = {item for line in result.lines for item in shape(line, line.get("type", ""))}
    for text in (TESTS / "fixtures/format-1.jsonl").read_text().splitlines():
        line = json.loads(text)
        for path, kind in shape(line, line["type"]):
            kinds = {k for p, k in today if p == path}
            assert kinds and (kind is None or kinds <= {kind, None}), path


@pytest.mark.alone
def test_a_command_and_its_descendants_get_a_verdict(host):
    result = host.run("""
        load spin 0 60 >/dev/null &
        sampletop -J --summary summary -- sh -c '(load tick-sync 1 4); load forks 1 5 200'
        kill $!; cat summary""")
    (summary,), (truth, forks) = result.of_type("summary"), result.having("cpu_seconds")
    kernel = truth["kernel_pct"] / 100 * truth["cpu_seconds"]
    slack = 2.5 * summary["kernel"]["margin"]
    assert kernel - slack < summary["kernel"]["seconds"] < kernel + forks["seconds"] + slack
    assert summary["rusage"]["system"] > 3 * summary["kernel"]["seconds"]
    assert abs(summary["user"]["seconds"] + summary["kernel"]["seconds"]
               - summary["rusage"]["user"] - summary["rusage"]["system"]) < 2 * slack
    assert 202 <= summary["tasks"] <= 203
    assert (summary["verdict"], summary["cause"]) == ("disagree", "tick_sync")


def test_a_command_is_summed_up_on_every_kernel(machine):
    result = machine.run(f"""
        load spin 1 60 >/dev/null &
        sampletop -F {machine.hz} --record file -- load membarrier 0,1 20 200
        status=$?; kill $!; cat file; exit $status""")
    (summary,) = result.of_type("summary")
    assert summary["tasks"] == 2 and summary["exit_status"] == 0
    assert summary["ipi_raised"] >= check_one_raise_for_each_call(result.frames, result.truth)


@pytest.mark.alone
@pytest.mark.parametrize("options", ["", "--reason resched"])
def test_the_ipis_of_a_summary_add_up_and_are_the_commands_alone(host, options):
    """It has more senders than a frame lists, and a namesake that is none of its own."""
    result = host.run(f"""
        cp "$(which load)" mine; load wakeups 1,0 60 >/dev/null &
        cp "$(which sh)" my-sh  # any other shell on this machine raises IPIs too
        sampletop -d 100 {options} --record file -- ./my-sh -c \\
            'for i in $(seq 150); do ./mine wakeups 0,1 0.003; done >/dev/null'
        kill $!; cat file""")
    (summary,), (frame,) = result.of_type("summary"), result.frames
    others = count(tasks([frame], tid=None, comm="wakeups"), "ipi_raised")
    lines = re.findall(r"(?:^   |[:,]) (\d+) ", result.err.partition("IPIs raised")[2], re.M)
    assert int(re.search(r"IPIs raised (\d+)", result.err)[1]) == sum(map(int, lines))
    assert sum(map(int, lines)) == count(summary["ipis"]) + summary["ipis_rest"]
    assert summary["ipi_raised"] == sum(map(int, lines)) >= others > 150
    assert (summary["ipis_rest"] > 0) == bool(options)
    assert summary["ipi_raised"] == others + sum(
        task["ipi_raised"] for task in frame["tasks"] if task["comm"] in ("my-sh", "seq", "mine"))


def test_a_command_keeps_its_streams_signals_limits_and_status(host):
    probe = ("sh -c 'cat; ulimit -n; ls /proc/$$/fd; "
             "nice; exec grep -E \"^Sig[BI]|^Cpus\" /proc/self/status'")
    result = host.run(f"ulimit -Sn 200; trap '' USR2; echo in | {probe}; echo ==; "
                      f"echo in | sampletop -- {probe}")
    plain, monitored = result.out.split("==\n")
    assert plain == monitored and "verdict:" in result.err and "getrusage" in result.err
    statuses = host.run("""
        for command in 'exit 7' 'kill -9 $$'; do sampletop -- sh -c "$command"; echo $?; done
        sampletop -- ./absent; echo $?; : >plain; sampletop -- ./plain; echo $?
        sampletop -C 9999 -- touch ran; echo $?; sampletop --summary /absent/x -- touch ran
        echo $?
        for name in TERM HUP; do sampletop -- sleep 60 & sleep 1; kill -$name $!; wait $!; echo $?
        done; ls""")
    assert statuses.out.split() == ["7", "137", "127", "126", "125", "125", "143", "129", "plain"]


def test_filtered_rows_keep_the_sums(host):
    result = host.run("load spin 1 600 >/dev/null & sampletop -J -n 2 -d 0.3 -u 54329; "
                      "kill $!; wait")
    check_sums(result.frames)
    assert not tasks(result.frames) and result.frames[0]["filtered"]["user"] > 0
