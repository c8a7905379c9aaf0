"""--report: the file's care and size, and the page as Chromium shows it."""
import json
import random
import re

import pytest

from browser import Browser
from cases import RECORDINGS
from recordings import frame, header, stack_section, task, write
from resource_frames import busy
from test_why_view import run

ATTACK = "</script><img src=//a onerror=alert(1)><!--\u202e\033"


def report_of(folder, *options):
    result = run(folder, *options, "--report", "page.html", "--overwrite")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    return folder / "page.html"


def parts_of(page):
    data = json.loads(re.search(r'id="data">(.*?)</script>', page.read_text())[1])
    return {part["title"]: part for part in data["parts"]}


def profile(path, slow=100):
    stacks = stack_section(("app", None, ["main", "parse", "lex"], slow),
                           ("app", None, ["main", "render"], 300))
    return write(path, header(), *(frame(seq, tasks=[task(100, "app", 300 + slow)], stacks=stacks)
                                   for seq in range(4)))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


def test_a_report_is_private_and_replaces_nothing_unasked(tmp_path):
    write(tmp_path / "file", header(), busy(0), busy(1))
    page = report_of(tmp_path, "--replay", "file")
    assert page.stat().st_mode & 0o777 == 0o600
    assert "backup (977) made 95% of the load" in str(parts_of(page)["Findings"]["findings"])
    assert "/srv/dump.tar" in str(parts_of(page)["I/O"]["tables"])
    before = page.read_bytes()
    write(tmp_path / "empty", header())
    for options, remedy in [("--replay file --report page.html", "--overwrite"),
                            ("--replay file --report file --overwrite", "the same file"),
                            ("--diff page.html,x file --report page.html --overwrite", "same file"),
                            ("--replay empty --report page.html --overwrite", "no frame")]:
        result = run(tmp_path, *options.split())
        assert result.returncode and remedy in result.stderr, options
    assert page.read_bytes() == before


@pytest.mark.slow
def test_an_hour_of_a_busy_machine_is_under_5_mb(tmp_path, browser):
    """Each frame has new stacks with long names, so the graph is at its limit."""
    chance = random.Random(1)

    def stacks():
        return stack_section(*(("app", None, [f"function_{chance.randrange(10 ** depth)}" + "x" * 80
                                              for depth in range(7)], 1 + chance.randrange(9))
                               for _ in range(10)))

    write(tmp_path / "file", header(), *({**busy(seq), "stacks": stacks()} for seq in range(3600)))
    page = report_of(tmp_path, "--replay", "file")
    assert page.stat().st_size < 5e6 / 6, "there can be six kinds of stacks"
    assert sum(step[0] for step in parts_of(page)["Timeline"]["timeline"]) == 3600
    browser.open(page)
    assert not browser.complaints and "boxes of at most" in " ".join(browser.texts(".note"))


@pytest.mark.slow
def test_names_stay_text_and_nothing_is_fetched_or_run(tmp_path, browser):
    hostile = frame(0, tasks=[task(100, "<b>x</b>", 500, runtime_ns=1e9, cgroup=ATTACK)],
                    stacks=stack_section(("<b>x</b>", None, [ATTACK], 500)),
                    lifetimes=[{"pid": 1, "cmdline": ATTACK, "start_ns": 0, "end_ns": 10 ** 9,
                                "runtime_ns": 5}])
    page = report_of(tmp_path, "--replay", write(tmp_path / "file", header(host=ATTACK), hostile))
    browser.open(page)
    shown = ATTACK[:-2] + "??"
    assert browser.requests == [page.as_uri()] and not browser.complaints
    assert not browser.texts("img, b") and len(browser.texts("script")) == 2
    assert browser.texts(".box").count(shown) == 2 and shown in browser.texts(".findings p")[2]

    # The policy holds too, if something should get past the escaping.
    page.write_text(page.read_text().replace(
        "<body>", "<body><script>document.body.id = 'ran'</script><img src='page.png'>"))
    browser.open(page)
    assert browser.value("document.body.id") == "" and len(browser.complaints) == 2


@pytest.mark.slow
def test_a_flame_graph_zooms_and_searches_from_the_keyboard(tmp_path, browser):
    def width_of(name):
        return browser.value(f"""[...document.querySelectorAll(".box")].filter(
            (box) => box.textContent === "{name}").map((box) => box.offsetWidth)[0] /
            document.querySelector(".boxes").offsetWidth || 0""")

    browser.open(report_of(tmp_path, "--replay", profile(tmp_path / "file")))
    for _ in range(30):
        if browser.value("document.activeElement.className") != "scroller flame":
            browser.keys("Tab")
    assert width_of("parse") == pytest.approx(0.25, abs=0.01)
    browser.keys("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight")
    assert re.fullmatch(r"parse: 25.0% ±2.1, 400 samples", browser.texts(".readout")[-1])
    browser.keys("Enter")
    assert (width_of("lex"), width_of("render")) == (1, 0)
    browser.keys("Escape", "/", "R")
    assert browser.texts(".found") == ["100.0% match"]
    browser.keys("e")
    assert browser.texts(".found") == ["75.0% match"] and browser.texts(".match") == ["render"]
    assert not browser.complaints


CONTRASTS = """(() => {
    const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((part) => part / 255)
        .map((part) => part < 0.04 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
        .reduce((sum, part, i) => sum + part * [0.2126, 0.7152, 0.0722][i], 0.05);
    const ground = (each) => getComputedStyle(each).backgroundColor === "rgba(0, 0, 0, 0)" ?
        ground(each.parentElement) : getComputedStyle(each).backgroundColor;
    return [light(ground(document.body)), Math.min(...[...document.querySelectorAll(
        "p, td, th, a, dt, span, .box")].map((each) => light(getComputedStyle(each).color) /
        light(ground(each))).map((ratio) => Math.max(ratio, 1 / ratio)))];
})()"""


@pytest.mark.slow
@pytest.mark.parametrize("width, scheme", [(1366, "light"), (1366, "dark"), (375, "light")])
def test_it_fits_the_width_and_all_text_has_contrast(tmp_path, browser, width, scheme):
    browser.open(report_of(tmp_path, "--replay", RECORDINGS / "chain-lock-disk.jsonl.zst"), width,
                 scheme)
    assert browser.value("document.documentElement.scrollWidth") <= width
    ground, least = browser.value(CONTRASTS)
    assert (ground > 0.5) == (scheme == "light") and least >= 4.5  # as WCAG asks
    assert {"Findings", "Machine", "Timeline", "Stacks of cpu", "Stacks of holder", "Tasks",
            "Waits", "I/O", "Margins and losses"} <= set(browser.texts("h2"))
    assert not browser.complaints


@pytest.mark.slow
def test_the_report_of_a_diff_marks_the_function_that_has_grown(tmp_path, browser):
    sides = profile(tmp_path / "a"), profile(tmp_path / "b", 200)
    browser.open(report_of(tmp_path, "--diff", *sides))
    assert browser.texts(".slower") == ["+ lex"] and "lex" in browser.texts("td")
    assert not browser.complaints
