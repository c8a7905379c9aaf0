"""Key scripts on made-up recordings. SAMPLETOP_NEW_SCREENS=1 rewrites the expected screens."""
import os
import re
import time
import unicodedata

import pytest

from machines import TESTS
from recordings import frame, header, task, write
from terminal import Terminal

SCRIPT = ["1", "Enter", "Escape 2", "3", "4", "5", "Enter", "6", "7", "=", "f", "Escape",
          "8", "=", "9", "Right v v", "v v =", "1 G G", "Enter", "Escape G G F5", "G F5",
          "F5 Home"]


class Paused(Terminal):
    """At the fourth frame, whatever was drawn on the way there."""

    def __init__(self, folder, recording, *size, options="", **settings):
        super().__init__(folder, f"TERM=xterm-256color sampletop --replay {recording} {options}",
                         *size, **settings)
        self.expect(r"frame \d+ of")
        self.expect(r"PAUSED .* frame 4 of", "g", "14:02:14", "Enter")
        self.expect("Sorted by", "P")
        self.expect_gone("Sorted by", "Space")


# The gate has each machine and each size once.
@pytest.mark.parametrize("cpus, size", [
    pytest.param(cpus, size, id=f"{cpus}-{size[0]}", marks=[pytest.mark.slow] * (row != column))
    for row, cpus in enumerate([12, 2, 1024])
    for column, size in enumerate([(56, 16), (80, 24), (200, 50)])])
def test_every_view_is_as_expected(tmp_path, generated, cpus, size):
    path = TESTS / f"screens/expected/{cpus}-cpus-{size[0]}x{size[1]}.txt"
    with Paused(tmp_path, generated(cpus, 5), *size) as terminal:
        if os.environ.get("SAMPLETOP_NEW_SCREENS"):
            with open(path, "w") as file:
                for keys in SCRIPT:
                    terminal.keys(*keys.split())
                    time.sleep(0.6)
                    file.write(f"== keys: {keys}\n{terminal.screen()}")
        parts = re.split(r"^== keys: (.*)\n", path.read_text(), flags=re.M)
        assert parts[1::2] == SCRIPT
        for keys, expected in zip(SCRIPT, parts[2::2]):
            terminal.keys(*keys.split())
            terminal.until(lambda screen: screen == expected, f"\n{expected}")
        terminal.quit()


def test_the_heat_map_zooms_from_1024_cpus_to_one_pair(tmp_path, generated):
    with Paused(tmp_path, generated(1024, 5), 80, 25) as terminal:
        terminal.expect(r"cell: from 0-95 to 96-191, 922k/s", "3", "Right")
        terminal.expect(r"cell: from 0-15 to 96-111, 25.6k/s", "i")
        terminal.expect(r"cell: from 0-1 to 96-97, 400/s or more", "i")
        terminal.expect(r"cell: from 1 to 96, 100/s", "i", "Down")
        terminal.expect(r"cell: from 96-191 to 0-95", "o", "o", "o")
        terminal.quit()


def test_hits_on_isolated_cpus_stay_until_cleared(tmp_path, generated):
    with Paused(tmp_path, generated(12)) as terminal:
        terminal.expect(r"300 hits on isolated CPUs[\s\S]*77 intruder +call +TLB flush", "3")
        terminal.expect_gone("intruder", "x")


def columns(text):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) == "W")
               for c in text)


@pytest.mark.parametrize("locale, options, name", [
    ("C.UTF-8", "", r"\?\[2J\?日本\?\?"), ("xx_YY.UTF-8", "", r"\?\[2J\?日本\?\?"),
    ("C", "", r"\?\[2J\?{5}"), ("xx_YY", "", r"\?\[2J\?{5}"),
    ("C.UTF-8", "--ascii", r"\?\[2J\?{5}")])
def test_a_hostile_name_stays_text_in_any_locale(tmp_path, generated, locale, options, name):
    with Paused(tmp_path, generated(12), options=options, locale=locale) as terminal:
        terminal.resize(80, 50)
        terminal.expect(rf"5000 builder .* {name}$")
        terminal.expect(r"mixer --rate 48000 \?\]0;title\?$", "c")
        assert terminal.tmux("display", "-p", "#{pane_title}") != "title\n"
        for view in "1234567":
            terminal.expect(rf" {view} \w+", view)
            assert terminal.screen().isascii() or "日" in name


def test_columns_stay_aligned_behind_wide_and_combining_names(tmp_path, generated):
    text = generated(2).read_text().replace('"comm":"worker"', '"comm":"日本e\u0301\\u001b"')
    (tmp_path / "wide").write_text(text)
    with Paused(tmp_path, "wide", 100, 50) as terminal:
        found = terminal.expect(r"^(.*TID task +)reason.*\n(.*日本\S+ +)call", "3")
        assert columns(found[1]) == columns(found[2])


FIRST_ROW = r"COMMAND\n +"


def test_sorting_filtering_and_scrolling(tmp_path, generated):
    with Paused(tmp_path, generated(64)) as terminal:
        terminal.expect(FIRST_ROW + "5063 ")
        terminal.expect(FIRST_ROW + "5000 ", "N")
        terminal.expect(r"5063 builder.*\n.*F1", "End")
        terminal.expect(FIRST_ROW + "5063 ", "Home", "R")
        terminal.expect(FIRST_ROW + r"- .* total of 1\n +5063 .*mixer\n\n", "/", "MIX", "Enter")
        terminal.expect(FIRST_ROW + r"5063 .*\n +5062", "=")
        terminal.expect("TID USER", "H")
        terminal.expect("Sorted by kern%", "F6", "Kern%", "Enter")
        terminal.quit()


def test_prompts_edit_like_a_shell_and_reject_in_place(tmp_path, generated):
    with Paused(tmp_path, generated(2)) as terminal:
        terminal.expect(r"no column 'size'[\s\S]*column: size$", "F6", "size", "Enter")
        terminal.expect(r"column: two one size$", "C-a", "one two ", "C-w", "C-a", "C-y")
        terminal.expect(r"column: pid$", "C-k", "BSpace", "C-u", "pd", "Left", "i")
        terminal.expect("Sorted by pid", "Enter")
        terminal.expect(r"column: pid$", "F6", "Up")
        terminal.expect_gone("column:", "Escape")


def test_the_selection_follows_its_task(tmp_path, generated):
    with Paused(tmp_path, generated(12)) as terminal:
        terminal.expect(FIRST_ROW + "5000", "N", "Down", "Down")
        terminal.expect(r"task +cc1 +pid 5002", "R", "P", ".", "Enter")


def test_columns_are_chosen(tmp_path, generated):
    with Paused(tmp_path, generated(2), options="--columns pid,state,command") as terminal:
        terminal.expect(r"^ +PID +S +COMMAND$")
        terminal.expect(r"\[x\] PPID", "f", "Down", "Space")
        terminal.expect(r"^ +PID +PPID +S +COMMAND$", "Escape")


def test_the_mouse(tmp_path, generated):
    with Paused(tmp_path, generated(12), 80, 30) as terminal:
        terminal.click("PID")
        terminal.expect(FIRST_ROW + "5000")
        terminal.click("5002 ")
        terminal.click("5002 ", button=65)  # the wheel, down
        terminal.click("5005 ")
        terminal.expect(r"task .* pid 5005")
        terminal.click("3 IPI")
        terminal.expect(r"from\\to")
        terminal.click("F1 Help")
        terminal.expect("Keys in IPI")
        terminal.click("Esc Back")
        terminal.click("q Quit")
        terminal.expect("^ended 0")


@pytest.mark.parametrize("keys", ["1", "2", "3", "4", "5", "6", "1 Enter"])
def test_help_explains_every_column(tmp_path, generated, keys):
    with Paused(tmp_path, generated(2), 220, 90) as terminal:
        terminal.expect("totals start again", *keys.split(), "z")
        headings = " ".join(re.findall(r"\x1b\[42m(.*)", terminal.screen("-e")))  # on green
        titles = set(re.findall(r"[A-Za-z][\w/%+.]*", re.sub(r"\x1b\[[\d;]+m", " ", headings)))
        terminal.expect("In every view", "?")
        explained = terminal.screen().lower()
        assert len(titles) > 3 and not {t for t in titles if t.lower() not in explained}


def test_any_size_and_a_storm_of_resizes_are_survived(tmp_path, generated):
    with Paused(tmp_path, generated(12)) as terminal:
        terminal.resize(20, 5)
        terminal.expect("Too small")
        for width, height in [(1, 1), (36, 8), (41, 9), (300, 8), (36, 90), (61, 13)]:
            terminal.resize(width, height)
            terminal.keys("1", "Enter", "Escape", "2", "Down", "Enter", "3", "v", "4", "5",
                          "Enter", "6", "?", "?")
        for step in range(100):
            terminal.resize(1 + step * 37 % 150, 1 + step * 11 % 60)
        terminal.resize(200, 50)
        terminal.expect(r"GUEST% .* RCV/s +TIME\+", "1")
        terminal.quit()


def test_totals_are_totals_in_the_ipi_and_drops_views(tmp_path):
    write(tmp_path / "file", header(), *(
        frame(seq, ipi={"flows": [{"from": 0, "to": 1, "reason": "call", "count": n}],
                        "flows_rest": 0, "senders": [], "senders_rest": 0},
              rings=[{"id": "perf:1", "kind": "perf", "name": "perf", "produced": 2 * n,
                      "dropped": n}], loss={"recursion": n})
        for seq, n in enumerate((900, 900, 3))))
    with Terminal(tmp_path, "sampletop --replay file", 130, 30) as terminal:
        terminal.expect("END")
        terminal.expect(r" 0 +1 +3 call", "3")
        terminal.expect(r"totals of 3 s[\s\S]* 0 +1 +601 call", "a")
        terminal.expect(r"totals of 3 s[\s\S]* 1202 +601 [\s\S]*recursion 1803", "5")
        terminal.expect(r"totals of 3 s[\s\S]*drops 601/s", "1")
        terminal.expect_gone("totals of", "4")


def test_each_table_that_fills_names_its_own_remedy(tmp_path):
    write(tmp_path / "file", header(), frame(0, loss={"table_full": 7, "full_addresses": 7}))
    with Terminal(tmp_path, "sampletop --replay file", 130, 30) as terminal:
        found = terminal.expect(r"address table full: 7 counts have no row \(shorten the frame")
        assert "--max-tasks" not in found.string


def test_text_is_widened_where_there_is_room_and_else_its_cut_is_marked(tmp_path):
    write(tmp_path / "file", header(), frame(0, tasks=[
        task(tid, "a", uid=uid, user=None, cgroup=f"/{'long/' * 9}{tid}",
             cmdline="word " * 12 + ".")
        for tid, uid in ((1, 3000000017), (2, 3000000042))]))
    with Terminal(tmp_path, "sampletop --replay file -c --columns pid,user,cgroup,command",
                  160, 24) as terminal:
        terminal.expect(r"1 3000000017 /(long/){9}1 +(word ){12}\.\n +2 3000000042 ")
        terminal.resize(79, 24)
        terminal.expect(r"1 30{6,7}… …\S+/long/1 +word .*…\n")
