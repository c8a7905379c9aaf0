"""The Stacks view: on a recording whose every figure is known, and live."""
import pathlib
import re
import shutil
import subprocess
import tempfile

import pytest

from machines import BUILD
from recordings import frame, header, stack_section, task, write
from terminal import Terminal

LONG = "templated<" + "argument, " * 20 + "last>"
STACKS = [("server", None, ["main", "serve", "write", "vfs_write_[k]", "tcp_sendmsg_[k]"], 400),
          ("server", None, ["main", "serve", "parse", "parse", "memcpy"], 200),
          ("server", None, ["main", "log", "write", "vfs_write_[k]"], 100),
          ("server", None, ["main", "log", LONG], 1),
          ("server", "no_table", ["memcpy"], 49),
          ("backup", None, ["main", "\033[2Jcopy", "memcpy"], 250)]


@pytest.fixture
def terminal(tmp_path, request):
    write(tmp_path / "file", header(), frame(
        0, tasks=[task(100, "server", 400), task(101, "backup")], stacks=stack_section(*STACKS)))
    options = getattr(request, "param", "")
    with Terminal(tmp_path, f"TERM=xterm-256color sampletop --replay file {options}") as terminal:
        terminal.expect("END")
        yield terminal


@pytest.mark.parametrize("terminal", ["--ascii --no-color"], indirect=True)
def test_boxes_are_as_wide_as_their_shares_and_tell_user_from_kernel(terminal):
    terminal.expect(r"95.1% whole  all tasks  1000 samples in 1 s  cut: no unwind info 49", "7")
    assert terminal.screen().split("\n")[5:12] == [
        "[all" + "-" * 75 + "]",
        "[server" + "-" * 52 + "][backup------------]",
        "[main" + "-" * 50 + "][[cu[main--------------]",
        "[serve" + "-" * 41 + "][log---][mem[?[2Jcopy----------]",
        "[write" + "-" * 25 + "][parse---------][write-]    [memcpy------------]",
        "{vfs_write" + "=" * 21 + "}[parse---------]{vfs_wr+",
        "{tcp_sendmsg" + "=" * 19 + "}[memcpy--------]"]


def test_arrows_and_the_mouse_move_and_enter_zooms(terminal):
    terminal.expect(r"^ tcp_sendmsg  kernel  40.0%", "7")  # the end of the widest path
    terminal.expect(r"^ server  75.0% ±2.7, of which its own 0.0%", "Home", "Down")
    terminal.expect(r"^ tcp_sendmsg  kernel  40.0% ±3.0, of which its own 40.0%", "End")
    terminal.expect(r"^ parse  server  20.0%", "Up", "Right")
    terminal.click("log")
    terminal.expect(r"^ log  server  10.1%")
    terminal.click("log")
    terminal.expect(r"zoomed")
    assert "serve\n" not in terminal.screen() and "parse" not in terminal.screen()
    # One that is too narrow to draw can still be reached, and its name is shown whole.
    terminal.expect(r"^ templated<argument[\s\S]*last>\n +server  0.1%", "Down", "Right")
    terminal.expect("parse", "Escape")


def test_a_deep_graph_opens_with_the_end_of_its_widest_path_in_sight(tmp_path):
    deep = [f"level{depth}" for depth in range(60)]
    write(tmp_path / "file", header(), frame(0, stacks=stack_section(
        ("server", None, ["main", *deep, "hot"], 60), ("server", None, ["main", "other"], 40))))
    with Terminal(tmp_path, "sampletop --replay file --view stacks") as terminal:
        terminal.expect(r"level59.*\n.hot[\s\S]*^ hot  server  60.0%")


def test_a_search_counts_each_stack_once(terminal):
    terminal.expect(r'"PARSE" is in 20.0% ±2.5 of', "7", "/", "PARSE", "Enter")
    terminal.expect(r'^ memcpy  backup  25.0%.*\n "mem" is in 49.9%', "/", "C-u", "mem", "Enter")
    terminal.expect(r"^ memcpy  server  20.0%", "n")
    terminal.expect_gone("is in", "Escape")


def test_the_reversed_graph_the_functions_and_their_callers(terminal):
    terminal.expect(r"^ tcp_sendmsg  kernel  40.0%[\s\S]*reversed", "7", "R", "Home", "Down")
    terminal.expect(r"^ vfs_write  kernel  40.0%", "Down")
    terminal.expect(r"^ caller +50.0 .* write\n ITSELF +50.0 +3.1 +10.0 .* vfs_write\n"
                    r" callee +40.0 .* tcp_sendmsg$", "c")
    terminal.expect(r"^ caller +40.0 .* serve\n caller +10.0 .* log\n ITSELF +50.0 .* write$",
                    "Up", "Enter")
    terminal.expect(r"FUNCTION\n +40.0 +3.0 +40.0 .* tcp_sendmsg$", "f")
    terminal.expect(r"^ +20.0 +2.5 +0.0 .* parse$")
    terminal.expect(r"FUNCTION\n +70.1 .* server +main$", ">")


def test_a_task_or_a_cpu_is_one_key_away(terminal):
    terminal.expect(r"93.4% whole  server \(100\)  750 samples", "S")
    terminal.expect("all tasks  1000 samples", "=")
    terminal.expect("COMMAND", "1", "Down")
    terminal.expect(r"100% whole  backup \(101\)  250 samples", "7")
    terminal.expect("verdict", "2", "Down", "Down")
    terminal.expect(r"cpu1  250 samples", "7")
    terminal.expect("no stacks", "z")


def test_a_recording_with_no_stacks_says_so(tmp_path):
    write(tmp_path / "file", header(), frame(0))
    with Terminal(tmp_path, "sampletop --replay file --view stacks") as terminal:
        terminal.expect("has no stacks. They are recorded with -g")


def samples_on(screen):
    found = re.search(r"(\d+) samples in", screen)
    return int(found[1]) if found else 0


def test_live_stacks_need_no_flag_and_add_up_for_each_source(tmp_path, load):
    routes = load("routes", "1", "120")
    with Terminal(tmp_path, f"sampletop -d 0.3 -p {routes.pid}", 120, 40) as terminal:
        terminal.expect("routes")
        terminal.expect(rf"stacks on[\s\S]*whole  routes \({routes.pid}\)[\s\S]*route_plain", "S")
        terminal.until(lambda screen: samples_on(screen) > 600)
        terminal.expect("PAUSED", "Z")
        paused = samples_on(terminal.screen())
        terminal.expect("reversed", "R")
        assert samples_on(terminal.screen()) == paused
        terminal.expect("source tick", "Z", "R", "t")
        terminal.until(lambda screen: 0 < samples_on(screen) < paused)
        terminal.expect("source jitter", "t")
        terminal.until(lambda screen: samples_on(screen) > paused)
        terminal.expect_gone("stacks on", "X")
        terminal.expect("not being gathered", "z")
        terminal.quit()


def test_v_goes_round_the_kinds_of_a_recording(tmp_path):
    stacks = stack_section(("server", None, ["main", "work"], 30),
                           ("server", None, ["main", "nap"], 5000))
    waiting = stacks["rows"].pop()
    stacks |= {"samples": 30, "whole": 30,
               "others": [{"of": "wait", "samples": 5000, "whole": 5000, "rows": [waiting]}]}
    write(tmp_path / "file", header(), frame(0, stacks=stacks))
    with Terminal(tmp_path, "sampletop --replay file --view stacks") as terminal:
        terminal.expect(r"30 samples[\s\S]*^ work  server")
        terminal.expect(r"5.00ms of waiting[\s\S]*^ nap  server", "v")
        terminal.expect(r"30 samples[\s\S]*^ work  server", "v")


def test_the_key_for_stacks_opens_the_kind_of_its_view(tmp_path, load):
    naps, sender = load("two-naps", "0", "120"), load("membarrier", "0,1", "120")
    with Terminal(tmp_path, f"sampletop -d 0.3 -p {naps.pid},{sender.pid} --view ipi",
                  160, 50) as terminal:
        terminal.expect(rf"{sender.pid} membarrier +call")
        terminal.expect(r"raises in[\s\S]*membarrier_private_expedited", "S")
        terminal.expect(r"two-naps \(\d+\) +blocked", "8")
        # On a busy machine the sender's threads wait as long, so the order changes with each frame.
        above = terminal.expect(
            r"PAUSED[\s\S]*BECAUSE OF.*\n((?:.*\n)*?).*two-naps \(\d+\) +blocked", "Z")[1]
        terminal.expect(rf"two-naps \({naps.pid}\) .* of waiting in[\s\S]*nap_thrice",
                        *["Down"] * above.count("\n"), "S", "Z")
        terminal.quit()


def scripted(folder, source):
    """main calls grind from line 7, through the interpreter, and grind runs on lines 2 and 3."""
    section = stack_section(("python3", None, ["main", "eval", "grind2"], 100),
                            ("python3", None, ["main", "eval", "grind3"], 250),
                            ("python3", None, ["main", "eval", "grind3", "malloc"], 50))
    main, loop, *grinds, _ = section["functions"]
    loop["plumbing"] = True
    for function, line in zip((main, *grinds), (7, 2, 3)):
        function.update(name=function["name"].rstrip("23"), file="app.py", runtime="python",
                        source=str(source), line=line)
    write(folder / "file", header(), frame(0, stacks=section))


def test_keys_show_a_functions_source_its_lines_and_the_interpreter(tmp_path):
    (tmp_path / "app.py").write_bytes(
        b"def grind():\r\n\tfirst()\r\n\tsecond('\033[2J')\r\n\r\nend")
    scripted(tmp_path, tmp_path / "app.py")
    with Terminal(tmp_path, "sampletop --replay file --view stacks") as terminal:
        terminal.expect(r"^.main \(app.py\).*\n.grind \(app.py\)"
                        r"[\s\S]*^ grind \(app.py\)  python  100%")
        terminal.expect(r"^ +1 def grind\(\):\n +25.0 +4.2 +25.0 +4.2 +2     first\(\)\n"
                        r" +75.0 +4.2 +62.5 +4.7 +3     second\('\?\[2J'\) *\n +4\n +5 end$", "l")
        terminal.expect(r"^.grind \(app.py:3\).*grind \(app.py:2\)", "Escape", "#")
        terminal.expect(r"^.main \(app.py:7\).*\n.eval.*\n.grind", "i")


@pytest.mark.parametrize("make, why", [
    (":", "it is not on this machine"), ("mkfifo app.py", "it is no plain file"),
    ("echo secret >app.py; chmod 440 app.py", "you may not read it")],
    ids=["absent", "FIFO", "root's"])
def test_a_source_that_the_user_cannot_read_goes_by_its_numbers(host, make, why):
    with tempfile.TemporaryDirectory() as name:
        (folder := pathlib.Path(name)).chmod(0o755)
        host.run(make, folder)
        scripted(folder, folder / "app.py")
        with Terminal(folder, "setpriv --groups 0 env SUDO_UID=65534 SUDO_GID=65534 sampletop "
                              "--replay file --view stacks") as terminal:
            terminal.expect("grind")
            terminal.expect(rf"by number, as {why}\n.*\n +25.0 .* 2\n +75.0 .* 3 *$", "l")


@pytest.mark.slow
def test_a_key_on_a_function_times_it(tmp_path, host):
    shutil.copy(BUILD / "tests/workloads/load", tmp_path / "app")
    with subprocess.Popen([tmp_path / "app", "routes", "1", "120"],
                          stdout=subprocess.DEVNULL) as app:
        try:
            with Terminal(tmp_path, f"sampletop -d 0.3 --view stacks -p {app.pid}") as terminal:
                # The first frames' boxes can be replaced as names come, and a selection with them.
                terminal.expect(r"\d{4} samples[\s\S]*route_plain")
                terminal.expect("Search", "/")
                terminal.expect(r"route_plain .*app", "route_plain", "Enter")
                terminal.expect("6 shows it", "A")
                terminal.expect(rf"route_plain \(app\)[\s\S]*user:{tmp_path}", "6")
                terminal.quit()
        finally:
            app.kill()
