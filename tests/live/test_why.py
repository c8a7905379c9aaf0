"""--why on running loads that know their own times. tests/corpus has many more, recorded."""
import json
import re

import pytest

from machines import read_recording
from test_waits import QUOTA

OLD_AND_NEW = ("6.1-amd64", "6.12-arm64", "newest-amd64")


def first_of(kind, line):
    return next(finding for finding in line["findings"] if finding["kind"] == kind)


def parts_of(folder):
    page = (folder / "page.html").read_text()
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["parts"]


@pytest.mark.only(*OLD_AND_NEW)
def test_a_commands_lock_weighs_what_its_threads_have_waited_and_names_its_holder(machine):
    result = machine.run(f"""sampletop -J --why -F {machine.hz} -d 0.4 --record r --summary s \
        -- load convoy - {8 if machine.emulated else 2} mutex; cat r s""")
    truth, last = result.truth, result.lines[-1]
    assert last["type"] == "findings" and set(last["unchecked"]) <= {"memory", "hung"}
    assert [each["findings"] for each in result.of_type("summary")] == [last["findings"]] * 2
    lock = first_of("lock", last)
    assert (lock["victim"]["pid"], lock["culprit"]["comm"]) == (truth["pid"], "compactor")
    assert lock["culprit"]["function"] in ("rewrite_segments", "flush_segments")
    # The load's own clock also has the time in which its threads were woken and had no CPU yet.
    runnable = result.of_type("summary")[0]["wall"]["runnable"]
    assert 0.9 * truth["behind_ns"] / 1e9 - runnable <= lock["seconds"] <= (
        1.1 * truth["waited_ns"] / 1e9)
    aids = [frame["settings"]["for_why"] for frame in result.frames]
    assert "holder_stacks" not in aids[0] and "holder_stacks" in aids[-1]


@pytest.mark.slow
def test_a_leak_that_ends_is_found_with_its_function_and_no_sawtooth_is(host, tmp_path):
    (tmp_path / "app.py").write_text("import time\nkept = []\n"
                                     "def remember(): kept.append(b'x' * 10 ** 6)\n"
                                     "for turn in range(60): remember(); time.sleep(0.1)\n")
    last = host.run("sampletop -J --why -d 0.5 -- sh -c "
                    "'load sawtooth - 5 64 >/dev/null & /usr/bin/python3 app.py; wait' 2>&1",
                    tmp_path).lines[-1]
    leak, = (finding for finding in last["findings"] if finding["kind"] == "memory")
    assert (leak["culprit"]["comm"], leak["culprit"]["function"]) == ("python3", "remember")
    assert "until it ended" in leak["text"]


@pytest.mark.slow
def test_a_hang_that_has_ended_is_still_a_finding(host):
    result = host.run("sampletop -J --why -- load hung - 3.5 2>&1")
    hang = first_of("hung", result.lines[-1])
    assert 3.5 <= hang["seconds"] <= result.lines[-1]["seconds"]


def test_a_run_too_short_for_a_kind_does_not_call_it_fine(host):
    last = host.run("sampletop -J --why -- true 2>&1").lines[-1]
    assert last["seconds"] < 3 and not last["findings"]
    assert last["unchecked"]["memory"] == last["unchecked"]["hung"] == "that takes at least 3 s"


@pytest.mark.slow
@pytest.mark.parametrize("options, hz", [("--why", 99), ("--why -F 499", 499), ("--why -g", 499)])
def test_it_samples_less_often_unless_a_rate_or_stacks_are_asked_for(host, options, hz):
    assert host.run(f"sampletop -J -n 1 -d 0.1 -p $$ {options}").frames[0]["source"]["hz"] == hz


@pytest.mark.slow
def test_a_summary_leads_with_the_findings_and_a_trigger_fires_on_them(host):
    result = host.run(f"""{QUOTA}
        sampletop --why --trigger finding:quota --fail-on-trigger -d 0.5 -- \
            sh -c "$enter; exec load spin - 2" 2>&1; echo "status $?" """)
    assert re.search(r"sampletop: sh -c .*\n  \d findings? in .*\n"
                     r" +[\d.]+s  spin \(\d+\) was throttled", result.out), result.out
    assert "by spin (quota)" in result.out and "status 3" in result.out


@pytest.mark.slow
def test_the_report_of_a_command_has_the_chain_that_set_its_length(host, tmp_path):
    result = host.run("sampletop -q --report page.html -- sh -c 'sleep 0.1 & sleep 0.9; wait; "
                      "sleep 0.2; true'", tmp_path)
    assert result.status == 0, result.err
    rows = next(part["processes"] for part in parts_of(tmp_path) if "processes" in part)
    assert {name: is_critical for name, *_, is_critical in rows[1:]} == {
        "sleep 0.1": False, "sleep 0.9": True, "sleep 0.2": True}
    assert all(end - start >= float(name.split()[1]) for name, start, end, *_ in rows[1:])


@pytest.mark.slow
def test_the_report_explains_slow_calls(host, tmp_path):
    result = host.run("""cp $(command -v load) app
        sampletop --report page.html --span user:./app:serve_order --explain -- ./app convoy - 2""",
                      tmp_path)
    assert result.status == 0, result.err
    calls = next(part for part in parts_of(tmp_path) if part["title"].startswith("Slow calls"))
    assert "table_lock, held by compactor" in calls["headline"]
    assert {table["title"] for table in calls["tables"]} >= {"Causes", "Calls"}


@pytest.mark.slow
def test_turning_it_off_takes_away_its_aids_and_leaves_what_was_asked_for(host, tmp_path):
    host.run("""mkfifo requests; sampletop --serve -p $$ -d 0.2 <requests >out.jsonl &
        exec 3>requests; ready out.jsonl
        for request in 'why true' 'io true' 'why false'; do
            set -- $request; echo "{\\"id\\":1,\\"op\\":\\"$1\\",\\"args\\":{\\"$1\\":$2}}" >&3
            more 4
        done; exec 3>&-; wait""", tmp_path)
    result = read_recording(tmp_path / "out.jsonl")
    assert any(frame["waits"] is not None and frame["stacks"] for frame in result.frames)
    assert not any(reply["data"]["settings"]["waits"] for reply in result.of_type("reply"))
    last = result.frames[-1]["settings"]
    assert [name for name in ("why", "waits", "io", "memory", "stacks") if last[name]] == ["io"]


@pytest.mark.parametrize("command, kind", [
    ("load spin - 1", "cpu"),
    pytest.param("load convoy - 2 mutex", "lock", marks=pytest.mark.slow),
    pytest.param("sh -c 'seq 24 | taskset 1 xargs -P 6 -I{} load spin - 0.3'", "contention",
                 marks=pytest.mark.slow)])
def test_a_replay_of_a_command_has_the_findings_of_its_summary(host, command, kind):
    result = host.run(f"""sampletop -J --why --record r -- {command} >/dev/null 2>live
        tail -n 1 live; sampletop --replay r --why -J | tail -n 1""")
    live, replayed = (first_of(kind, line) for line in result.lines)
    assert (live["victim"], live["culprit"]) == (replayed["victim"], replayed["culprit"])
    assert replayed["seconds"] == pytest.approx(live["seconds"], abs=0.001)
