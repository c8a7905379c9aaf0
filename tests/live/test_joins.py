"""A wait for one's own child passes through to what that one did."""
import re

import pytest

pytestmark = pytest.mark.shared


def test_only_the_end_of_ones_own_child_makes_a_wait_a_join(machine):
    """The decoys: a child that feeds its parent and lives on, and a sibling that ends."""
    result = machine.run("""sampletop -J -S none --waits -- sh -c '
        load pipe 0 0.5; line=$(sleep 0.3; :); (sleep 0.3; :) | cat' 2>&1""")
    found = {(row["comm"], row["by"].get("comm"), row.get("joins", False))
             for row in result.of_type("summary")[0]["waits"]
             if row["on"] == "read" and row["by"] and row["ns"] > 1e8}
    assert found == {("pipe", "feeder", False), ("sh", "sh", True), ("cat", "sh", False)}


def test_a_build_is_said_to_be_bound_by_its_compiler_and_its_parents_have_no_rows(host, tmp_path):
    (tmp_path / "Makefile").write_text(
        "all: a b c\n\t@sleep 0.1\na b c:\n\t@sh -c 'load growing - 0.4 >/dev/null; true'\n")
    result = host.run("sampletop -S none --waits --record file -- make -j2 && cat file", tmp_path)
    summary = result.of_type("summary")[0]
    assert not re.search(r"^ .* (make|sh) .* blocked +(wait4|pselect6)", result.err, re.M)
    assert re.search(r"Left out: [\d.]+m?s of waiting for their own children", result.err)
    assert re.match(r"Running \d+% of the time, mostly in growing|Runnable", summary["wait_cause"])
