"""From a span to its slow calls, to one of them, and on to its culprit."""
import re
import shutil
import subprocess

import pytest

from machines import BUILD, TESTS
from terminal import Terminal

pytestmark = [pytest.mark.shared, pytest.mark.slow]

HELD = r"table_lock,\s+held\s+by\s+compactor\s+\(\d+\)\s+in\s+(rewrite|flush)_segments"


@pytest.fixture
def convoy(host, tmp_path):
    shutil.copy(BUILD / "tests/workloads/load", tmp_path / "app")
    with subprocess.Popen([tmp_path / "app", "convoy", "-", "300"],
                          stdout=subprocess.DEVNULL) as app:
        yield f"sampletop -d 0.3 -p {app.pid} --span user:serve_order"
        app.kill()


def test_enter_explains_a_span_and_leads_to_the_holder(tmp_path, convoy):
    with Terminal(tmp_path, f"{convoy} --record file") as terminal:
        terminal.expect(r"serve_order \(app\)[\s\S]*Enter Explain")
        terminal.expect(rf"slow calls took \S+ more than the usual one: \d+% blocked on\s+{HELD}",
                        "Enter")
        terminal.expect(r"^> +33.6ms")
        terminal.expect(r"^> +16.8ms[\s\S]*", "Left", "Left")
        terminal.expect(r"calls that you chose took")
        terminal.expect(r"slow calls took", "=")
        terminal.expect(r"The call of worker[\s\S]*\|.*={5}.*\|[\s\S]*work > serve_order", "Enter")
        terminal.expect(r"Its holder was in .*compact >")
        terminal.expect(r"^ compactor \(\d+\)\n wall", "Enter")
        terminal.expect("The call of worker", "6")
        terminal.expect(r"compact\b[\s\S]*rewrite_segments", "S")
        terminal.expect("The call of worker", "6")
        terminal.expect("slow calls took", "Escape")
        terminal.expect("CALL/s", "Escape")
        terminal.expect("Slow calls are no longer gathered", "X")
        terminal.quit()
    with Terminal(tmp_path, "sampletop --replay file --view spans", 200, 50) as terminal:
        terminal.expect(r"serve_order \(app\)")
        terminal.expect(rf"more than the usual one: \d+% blocked on {HELD}", "Enter")
        terminal.quit()


def test_waits_names_the_holder(tmp_path, convoy):
    with Terminal(tmp_path, convoy.partition(" --span")[0] + " --view waits") as terminal:
        terminal.expect(r"on table_lock, held by compactor[\s\S]*lock wait +table_lock +held by")
        terminal.quit()


@pytest.mark.parametrize("size", [(80, 24), (200, 50)], ids=str)
def test_the_histogram_has_every_call_however_few_its_rows(tmp_path, size):
    """The recording has 1,000 calls of 1 to 4 us and 4 of 40 ms, which is 16 powers of two."""
    shutil.copy(TESTS / "fuzz/inputs/recording/slow-calls", tmp_path / "file")

    def calls(found):
        rows = re.findall(r"^([> ]) +[\d.]+[mu]s[ +] *([\d.]+)(k?)(?= |$)", found.string, re.M)
        return [sum(float(count) * (1000 if kilo else 1) for mark, count, kilo in rows
                    if mark == side) for side in " >"]

    with Terminal(tmp_path, "sampletop --replay file --view spans", *size) as terminal:
        terminal.expect(r"serve \(app\)")
        assert calls(terminal.expect(r"^> +33.6ms", "Enter")) == [1000, 4]
        assert calls(terminal.expect(r"^> +2.05us", *["Left"] * 14)) == [900, 104]
        terminal.quit()
