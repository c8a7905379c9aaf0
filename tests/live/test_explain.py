"""The accounts of slow calls, against programs that plant the causes and time their own calls."""
import pytest

from frames import count
from spans import spans, summed
from test_waits import QUOTA, close

pytestmark = pytest.mark.shared

TERMS = ["running", "runnable", "throttled", "blocked", "interrupted"]
SLOW_NS, SLOW_CALLS, CALLS = 50e6, 6, 246  # of `load requests`


def check_time(time, length):
    assert sum(time[f"{term}_ns"] for term in TERMS) == length
    for term in TERMS[1:4]:
        assert count((row for row in time["waits"] if row["state"] == term), "ns") <= time[
            f"{term}_ns"]
    assert count(time["interrupts"], "ns") <= time["interrupted_ns"]
    assert [row["ns"] for row in time["waits"]] == sorted(
        (row["ns"] for row in time["waits"]), reverse=True)


def check_span(span):
    """The bands have every call and all of its time, and the list has the slowest."""
    assert count(span["bands"]) == span["count"] and span["unexplained"] == 0
    assert sum(band[f"{term}_ns"] for band in span["bands"] for term in TERMS) == span["ns"]["sum"]
    lengths = [call["duration_ns"] for call in span["slow_calls"]]
    assert len(lengths) == min(20, span["count"])
    assert lengths[:10] == [call["duration_ns"] for call in span["slowest"]]
    for call in span["slow_calls"]:
        check_time(call, call["duration_ns"])


def explained(machine, load, span="user:app:handle_request", before="", enter=":"):
    """Frames are shorter than two slow calls, so many of those lie across a flip."""
    result = machine.run(f"""{before}
        cp "$(which load)" app; ip link set lo up 2>&-
        sampletop -F {machine.hz} -d 0.1 --explain --span {span} --record r -- \\
            sh -c "{enter}; exec ./app {load}" && cat r""")
    name = span.rpartition(":")[2]
    for each in *spans(result, name), summed(result, name):
        check_span(each)
    return result, summed(result, name)


def planted(span):
    """The slow calls, and any others that a busy machine has made as slow."""
    found = [call for call in span["slow_calls"] if call["duration_ns"] >= SLOW_NS]
    assert len(found) >= SLOW_CALLS and span["count"] == CALLS
    return found


def test_a_call_that_waits_on_a_socket_has_the_socket_and_its_caller(machine):
    result, span = explained(machine, "requests - 0 backend")
    calls = [call for call in planted(span) if call["blocked_ns"]]
    assert len(calls) == SLOW_CALLS
    for call, truth in zip(calls, sorted(result.truth["slow_ns"], reverse=True)):
        assert call["duration_ns"] <= truth
        (wait,) = [row for row in call["waits"] if row["on"] == "read"]
        assert wait["ns"] > call["blocked_ns"] / 2
        assert wait["file"].startswith("tcp 127.0.0.1:") and wait["function"] == "ask_backend"
        assert wait["file"].endswith(f" > 127.0.0.1:{result.truth['port']}")
        assert call["stack"][-2:] == ["accept_requests", "handle_request"]
    # The decoy is the sleep between the calls.
    assert not [row for band in span["bands"] for row in band["waits"] if "sleep" in str(row["on"])]
    assert "blocked in read on tcp 127.0.0.1:" in " ".join(result.err.split())


@pytest.mark.slow
@pytest.mark.only("6.1-amd64")
def test_a_call_that_waits_for_a_lock_has_its_holder_and_what_that_did(machine):
    result, span = explained(machine, "convoy - 1.5", "user:app:serve_order")
    rows = [row for band in span["bands"] for row in band["waits"] if "lock" in row]
    heaviest = max(rows, key=lambda row: row["ns"])["lock"]
    assert (heaviest["name"], heaviest["holder"]["comm"]) == ("table_lock", "compactor")
    assert {"rewrite_segments", "flush_segments"} & set(heaviest["holder"]["stack"])
    assert span["count"] == result.truth["calls"] and count(rows, "ns") < result.truth["waited_ns"]


@pytest.mark.slow
def test_a_call_that_computes_has_the_function_that_usual_calls_lack(host):
    _, span = explained(host, "requests - 0 compute")
    for call in planted(span)[:SLOW_CALLS]:
        assert call["blocked_ns"] == 0 and "handle_request" in call["stack"]
    sampled = {slow: {row["name"].split()[0] for band in span["bands"] for row in band["functions"]
                      if (band["from_ns"] > SLOW_NS / 2) == slow} for slow in (False, True)}
    assert "rebuild_index" in sampled[True] - sampled[False] and "parse_request" in sampled[False]
    assert "wait_for_work" not in sampled[True] | sampled[False]
    assert count(span["bands"], "interrupted_ns") > 0  # by the samples, at least
    assert "timer" in [row["irq"] for band in span["bands"] for row in band["interrupts"]]


@pytest.mark.slow
@pytest.mark.alone
def test_a_call_that_loses_its_cpu_has_the_rival(host):
    _, span = explained(host, "requests 1 0 rival")
    for call in planted(span)[:SLOW_CALLS]:
        assert call["blocked_ns"] == 0
        assert "rival" in [row["by"]["comm"] for row in call["waits"] if row["by"]]


@pytest.mark.slow
def test_a_call_under_a_quota_is_throttled_as_long_as_its_cgroup_says_at_most(host):
    result, span = explained(host, "requests 1 0 compute", before=QUOTA + "\ntrap 'throttled; "
                             "rmdir $group/inner $group' EXIT", enter="$enter")
    rows = [row for band in span["bands"] for row in band["waits"] if row["state"] == "throttled"]
    truth = result.having("throttled_ns")[0]["throttled_ns"]
    assert {row["cgroup"] for row in rows} == {result.having("cgroup")[0]["cgroup"]}
    assert SLOW_NS < count(rows, "ns") == count(span["bands"], "throttled_ns")
    assert close(min(count(rows, "ns"), truth), count(rows, "ns"))


@pytest.mark.slow
def test_hundreds_of_waits_in_one_call_are_all_in_its_account(host):
    result, span = explained(host, "requests - 0 poll")
    for call in (call for call in planted(span) if call["blocked_ns"]):
        sleeps = [row for row in call["waits"] if row["on"] == "clock_nanosleep"]
        assert count(sleeps, "ns") == call["blocked_ns"]
    assert max(len(call["timeline"]) for call in span["slow_calls"]) == 64
    assert "order not kept" in result.err


def test_a_system_call_has_its_file_and_a_trigger_saves_its_account(host, tmp_path):
    result = host.run("""
        sampletop -q -d 0.2 --trigger 'span:read>150ms' --snapshots kept --after 1 \\
            -- sh -c 'mkfifo pipe; (sleep 0.3; echo) >pipe & read line <pipe; sleep 0.1'
        sampletop --replay kept/* -J; sampletop --replay kept/* -b --view spans >&2""", tmp_path)
    call = max((call for span in spans(result, "read") for call in span["slow_calls"]),
               key=lambda call: call["duration_ns"])
    check_time(call, call["duration_ns"])
    assert call["duration_ns"] > 150e6 and call["file"] == str(tmp_path / "pipe")
    assert (call["waits"][0]["on"], call["waits"][0]["by"]["comm"]) == ("read", "sh")
    assert f"blocked in read on {tmp_path}/pipe, waiting for sh" in " ".join(result.err.split())


@pytest.mark.only("newest-amd64")
def test_explaining_goes_on_and_off_under_a_load(guest):
    """Calls that were open at a switch have no account, and none has one that is another's."""
    # After each reply, `ask` waits for a frame with a call: an explained one, or else any.
    result = guest.run("""load convoy - 1000 >/dev/null & app=$!; : >out.jsonl
        ask() {
            echo '{"id":'$1',"op":"explain","args":{"explain":'$2'}}'
            until sed -n '/"type":"reply","id":'$1',/,$p' out.jsonl | grep -q "$3"; do
                sleep 0.3
            done
        }
        for id in 1 3 5 7; do
            ask $id true '"bands":.{'
            [ $id = 7 ] || ask $((id + 1)) false '"slowest":.{'
        done | sampletop --serve -F 99 -d 0.3 -p $app --span syscall:futex >out.jsonl
        kill $app; cat out.jsonl""")
    found = [span for span in spans(result, "futex") if span["slow_calls"] is not None]
    assert [reply["ok"] for reply in result.of_type("reply")] == [True] * 7
    assert 4 <= sum(1 for span in found if span["bands"]) <= len(found) <= len(result.frames) - 3
    for span in found:
        assert count(span["bands"]) + span["unexplained"] == span["count"]
        for call in span["slow_calls"]:
            check_time(call, call["duration_ns"])
