"""The menu, the line of tabs and the function bar."""
import re

import pytest

from terminal import Terminal


@pytest.fixture
def terminal(tmp_path, generated):
    command = f"TERM=xterm-256color sampletop --replay {generated(2, 2)}"
    with Terminal(tmp_path, command) as terminal:
        terminal.expect("END")
        yield terminal


def test_the_menu_lists_views_and_actions_with_their_keys_and_typing_narrows_it(terminal):
    terminal.expect(r"1 Tasks: Who uses the CPUs\? +view\n[\s\S]* / F4 filter by name +Tasks$", ":")
    terminal.expect(r"WHERE\n +M sort by memory +Tasks\n\n", "MEMORY sort")
    terminal.expect("Sorted by res", "Enter")
    terminal.expect(r"Nothing has those words; take some away", ":", "sample faster", "Enter")
    terminal.expect("COMMAND", "Escape")
    terminal.expect("BECAUSE OF", ":", "waits", "Enter")
    terminal.expect("^ended 0", ":", "q", "Enter")


def test_an_action_of_another_view_goes_there_first(terminal):
    terminal.expect(r"TOTAL%.*FUNCTION[\s\S]* Enter Callers .* f Graph",
                    ":", "table of func", "Enter")
    terminal.expect(" Enter Zoom .* f Functions", "f")


def test_arrows_and_the_mouse_choose_from_the_menu(terminal):
    terminal.expect(r"from\\to", ":", "Down", "Down", "Enter")
    terminal.click(": Menu")
    terminal.click("Compare: Is")
    terminal.click("Compare: Is")
    terminal.expect("/proc/stat")


@pytest.mark.parametrize("width", [44, 56, 80])
def test_near_tabs_keep_their_titles_and_quit_stays_on_the_bar(terminal, width):
    terminal.resize(width, 24)
    terminal.expect(r"^ 0 1 .*5 Drops 6 Spans 7 Stacks .*9[\s\S]*F1 Help  : Menu .* q Quit$", "6")
    tabs = terminal.expect("6 Spans.*totals of", "a").string.split("\n")[1]
    assert re.findall(r"\d", tabs)[:10] == list("0123456789") and "load" not in tabs
