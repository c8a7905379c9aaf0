"""Why on the recordings of planted faults and healthy loads, which tests/corpus/run has made."""
import json
import subprocess

import pytest

from cases import CASES
from machines import BUILD, environment


def diagnosis(folder, case):
    return json.loads(subprocess.check_output(
        [BUILD / "sampletop", "--replay", case.recording, "--why", "-J"],
        env=environment(folder)).splitlines()[-1])


@pytest.mark.parametrize("case", [case for case in CASES if not case.is_missed],
                         ids=lambda case: case.name)
def test_the_findings_are_those_of_what_was_planted(tmp_path, case):
    last = diagnosis(tmp_path, case)
    findings = last["findings"]
    assert last["type"] == "findings" and case.is_right(findings), findings
    assert [each["seconds"] for each in findings] == sorted(
        (each["seconds"] for each in findings), reverse=True)
    assert len(last["checked"]) + len(last["unchecked"]) == 14
    if case.kind:
        found = next(each for each in findings if each["kind"] == case.kind)
        assert case.culprit.items() <= found["culprit"].items(), found
        assert case.victim in (None, found["victim"]["comm"]), found


def test_a_chain_that_leaves_the_filter_names_the_process_to_ask_about_next(tmp_path):
    case, = (case for case in CASES if case.is_missed)
    found, = diagnosis(tmp_path, case)["findings"]
    assert (found["victim"]["comm"], found["culprit"]["comm"]) == ("caller", "clerk")
    assert found["advice"].endswith(f"--why -p {found['culprit']['pid']}.")
