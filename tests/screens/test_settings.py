"""The config file and themes."""
import os
import re
import shutil

import pytest

from machines import TESTS, Host
from terminal import Terminal

THEMES = ["dark", "light", "high-contrast", "colour-blind", "monochrome"]


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "config/sampletop/config"
    path.parent.mkdir(parents=True)
    return path


@pytest.fixture
def text(tmp_path, generated):
    return lambda options="": Host().run(f"sampletop --replay {generated(12)} -n 1 {options}",
                                         tmp_path)


def test_a_config_of_format_1_gives_defaults_that_flags_override(config, text, host, tmp_path):
    plain = text().out
    shutil.copy(TESTS / "fixtures/format-1.config", config)
    assert re.search(r"TID +PPID .*\n +5011 .*\n +5010 ", text().out)
    assert re.search(r"PID +PPID .*\n +5000 ", text("--threads=no --reverse=no").out)
    assert text("--no-config").out == plain
    first, second = host.run("sampletop -J -n 1; sampletop -J -n 1 -F 99", tmp_path).frames
    assert (first["source"]["name"], first["source"]["hz"]) == ("clock", 997)
    assert (first["settings"]["delay"], first["settings"]["ring_size"]) == (0.5, 1 << 20)
    assert (second["source"]["name"], second["source"]["hz"]) == ("clock", 99)


def test_crlf_a_byte_order_mark_and_letter_case_work(config, text):
    expected = text("-H -o pid --hide-kthreads").out
    config.write_bytes(b'\xef\xbb\xbfTHREADS = Yes\r\n\r\n  Sort="PID" # mine\r\nhide_kthreads=1')
    assert text().out == expected != text("--no-config").out


@pytest.mark.parametrize("line, words", [
    ("source = fast", "jitter, clock"), ("sorce = tick", "source, freq"), ("threads", "="),
    ("theme = nope", "dark, light"), ("record = x", "--record"), ("format = 2", "format 2")])
def test_a_fault_names_file_line_and_choices(config, text, line, words):
    config.write_text(f"# mine\ndelay = 2\n{line}\n")
    result = text()
    assert (result.status, result.out) == (2, "")
    assert f"{config}, line 3" in result.err and words in result.err


def test_it_is_saved_only_when_asked_and_keeps_the_users_lines(tmp_path, config, host):
    config.write_text("# mine\nfreq = 199 # slow\nno-mouse = yes\n")
    with Terminal(tmp_path, "sampletop; sampletop") as terminal:
        terminal.expect("jitter 199 Hz")
        terminal.expect(r"jitter 499 Hz[\s\S]*TID", "+", "H", "y")
        assert config.read_text() == "# mine\nfreq = 199 # slow\nno-mouse = yes\n"
        before = config.stat().st_ino
        terminal.expect("Saved in", "W")
        assert config.read_text().startswith("# mine\nfreq = 499 # slow\nno-mouse = yes\n")
        assert config.stat().st_ino != before and os.listdir(config.parent) == ["config"]
        terminal.expect("jitter 997 Hz", "+")
        terminal.expect(r"jitter 499 Hz[\s\S]*TID", "q")
        terminal.expect("Theme high-contrast", "y")


def test_saving_keeps_a_comment_after_any_kind_of_blank(tmp_path, config, host):
    kept = "freq = {}\t# tab\nthreads = no\u00a0; pasted\nreverse = no   ; first # second\n"
    config.write_text(kept.format(199) + "all = no \t\n", encoding="utf-8")
    with Terminal(tmp_path, "sampletop") as terminal:
        terminal.expect("jitter 199 Hz")
        terminal.expect("jitter 499 Hz", "+")
        terminal.expect("Saved in", "W")
    assert config.read_text(encoding="utf-8").startswith(kept.format(499) + "all = no\n")


def test_under_sudo_nothing_in_the_home_is_roots(host):
    result = host.run("""
        mkdir home; chown 1234:1235 home; unset XDG_CONFIG_HOME
        export HOME=$PWD/home SUDO_UID=1234 SUDO_GID=1235 SHELL=/bin/sh
        t() { tmux -f /dev/null -S socket "$@"; }
        t new -d 'cd home; sampletop' \\; send-keys W w
        until [ -s home/.config/sampletop/config ] && [ -s home/*.jsonl ]; do sleep 0.1; done
        t kill-server; find home -mindepth 1 -printf '%U:%G %y %m\\n' | sort""")
    assert result.out.splitlines() == [f"1234:1235 {what}"
                                       for what in ("d 700", "d 700", "f 600", "f 644")]


def colours(terminal):
    return set(re.findall(r"\x1b\[((?:[34]8;5;\d+)|[349][0-7])m", terminal.screen("-e")))


def test_a_key_cycles_the_themes_and_none_changes_the_text(tmp_path, generated, config):
    (config.parent / "themes").mkdir()
    (config.parent / "themes/mine.theme").write_text("[roles]\nuser = 208\n")
    looks, texts = {}, set()
    command = f"TERM=xterm-256color sampletop --replay {generated(2, 1)}"
    with Terminal(tmp_path, command) as terminal:
        terminal.expect("END")
        for name in [*THEMES[1:], "mine", "dark"]:
            terminal.expect(f"Theme {name};", "y")
            terminal.expect_gone("Theme", "Space")
            terminal.expect("q Quit")
            looks[name] = frozenset(colours(terminal))
            texts.add(terminal.screen())
    assert len(set(looks.values())) == 6 and len(texts) == 1
    assert not looks["monochrome"] and looks["mine"] == {"38;5;208"}


@pytest.mark.parametrize("how, options, most", [
    ("TERM=xterm-256color", "", 256), ("TERM=xterm", "", 8), ("TERM=vt100", "", 0),
    ("NO_COLOR=1", "", 0), ("", "--no-color", 0)])
def test_colours_degrade_and_the_background_stays(tmp_path, generated, how, options, most):
    command = f"{how} sampletop --replay {generated(2, 1)} --theme Colour-Blind {options}"
    with Terminal(tmp_path, command) as terminal:
        terminal.expect(r"END[\s\S]*q Quit")
        terminal.expect("Sorted by cpu", "Down", "P")
        used, lines = colours(terminal), terminal.screen("-e").split("\n")
    assert (256 if any(";" in colour for colour in used) else 8 if used else 0) == most
    assert not re.search(r"\x1b\[4[0-8]", lines[0])
    assert re.search(r"\x1b\[(7|4[0-8][\d;]*)m", next(line for line in lines if "5000 " in line))
