"""Why on the recordings of planted faults and healthy loads, which tests/corpus/run has made."""
import json
import subprocess

import pytest

from cases import CASES
from machines import BUILD, environment


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_findings_are_those_of_what_was_planted(tmp_path, case):
    last = json.loads(subprocess.check_output(
        [BUILD / "sampletop", "--replay", case.recording, "--why", "-J"],
        env=environment(tmp_path)).splitlines()[-1])
    findings = last["findings"]
    assert last["type"] == "findings" and case.is_right(findings), findings
    assert [each["seconds"] for each in findings] == sorted(
        (each["seconds"] for each in findings), reverse=True)
    assert len(last["checked"]) + len(last["unchecked"]) == 14
    if case.kind:
        found = next(each for each in findings if each["kind"] == case.kind)
        assert case.culprit.items() <= found["culprit"].items(), found
        assert case.victim in (None, found["victim"]["comm"]), found
