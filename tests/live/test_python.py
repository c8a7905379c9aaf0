"""Python's stacks: routes and lines in each version, names that outlive a process, bad memory."""
import json
import re
import subprocess

import pytest

from machines import TESTS, Guest
from stacks import Folded, check_stack_sums, compile_c, conda, profile, stacks

pytestmark = pytest.mark.shared

PYTHON = "/usr/bin/python3"
SCRIPT = TESTS / "workloads/routes.py"
MINORS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"]
CHURN = """#include <time.h>
    void churn(int until) { while (clock() < until) for (volatile int i = 0; i < 99999; i++); }"""
SPIN = """
import time
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(5000))
"""


def python(version):
    if version == "debian":
        return PYTHON
    package = "python-freethreading" if version.endswith("t") else "python"
    return conda(f"python-{version}", f"{package}={version.rstrip('t')}") / "bin/python3"


def frame(name, mark=None):
    """A pattern for one of SCRIPT's, on any line or on the one with that comment."""
    lines = enumerate(SCRIPT.read_text().splitlines(), 1)
    line = next(number for number, text in lines if text.endswith(mark)) if mark else r"\d+"
    return rf";{name} \(routes\.py:{line}\)"


def check_routes(result, folded, is_qualified=True):
    main = frame("<module>") + frame("main")
    method = frame(r"Ledger\.__init__" if is_qualified else "__init__", "in a method")
    routes = {"method": main + method, "generator": main + frame("numbers"),
              "coroutine": main + r";run \(runners\.py:\d+\);.*events\.py:\d+\).*" + frame("serve"),
              "callback": main + frame("größe_函数"),
              "thread": r"(;[\w.]+ \(threading\.py:\d+\)){3}" + frame("work")}
    patterns = {name: f"^[^;]+{route}{frame('burn')}" for name, route in routes.items()}
    patterns["extension"] = f"^[^;]+{main}{frame('extend', 'into C')};.*ffi_call.*;churn"
    seconds = result.having("seconds")[0]["seconds"]
    folded.check_shares({patterns[name]: spent for name, spent in seconds.items()})
    # A sample can fall in the few instructions in which a frame is half linked.
    assert folded.having(frame("burn")) <= 1 + sum(
        folded.having(patterns[name]) for name in routes)
    assert folded.having(frame("burn", "the hot line")) > 0.8 * folded.having(frame("burn"))
    assert not folded.having(r"routes\.py.*_PyEval|_PyEval.*routes\.py")


@pytest.mark.parametrize("version", ["debian", *(
    pytest.param(each, marks=pytest.mark.slow) for each in (*MINORS, "3.13t", "3.14t"))])
def test_each_route_has_its_frames_its_lines_and_its_share(host, tmp_path, version):
    compile_c(tmp_path / "churn.so", CHURN, "-shared", "-fPIC")
    check_routes(*profile(host, f"{python(version)} {SCRIPT} 0.15 ./churn.so", tmp_path, "--lines"),
                 version not in ("3.9", "3.10"))


@pytest.mark.slow
def test_the_table_of_offsets_is_what_the_script_makes():
    folders = [conda(f"python-{each}", f"python={each}") / f"include/python{each}"
               for each in MINORS]
    assert subprocess.check_output([TESTS.parent / "scripts/python-layouts", *folders]) == (
        TESTS.parent / "src/collect/runtimes/python_layouts.c").read_bytes()


@pytest.mark.lab
@pytest.mark.parametrize("kernel", ["6.1-amd64", "6.12-arm64", "newest-amd64"])
def test_every_kind_of_stack_has_the_scripts_frames_on_every_kernel(kernel):
    script = SPIN + """
import os, signal, sys
def nap(): time.sleep(0.2)
def ping():
    for number in signal.SIGSTOP, signal.SIGCONT: os.kill(int(sys.argv[1]), number)
while not os.path.exists("stop"):
    spin(0.2); ping(); nap()"""
    with Guest(kernel, "--python") as guest:
        result = guest.run(f"""cat >app.py <<'END'{script}\nEND
            load spin 1 600 >/dev/null & other=$!; taskset 1 python3 app.py $other & pid=$!
            start -F 99 --stacks-of cpu,wait,ipi -p $pid --record file
            until [ $(grep -c '"name":"spin"' out.jsonl) -ge 3 ]; do more 1; done
            stop; : >stop; wait $pid; kill $other
            for kind in cpu wait ipi; do
                sampletop --replay file --stacks-of $kind --folded - -q | sed "s/^/$kind/"
            done""")
    check_stack_sums(result.frames, lambda task: True)
    folded = Folded(result.out)
    assert folded.having("^cpu") == sum(frame["stacks"]["samples"] for frame in result.frames)
    for kind, name in ("cpu", "spin"), ("wait", "nap"), ("ipi", "ping"):
        folded.check_all(rf"^{kind}python3;(?!\[cut).*;{name} ",
                         rf"python3;<module> \(app\.py\);{name} \(app\.py\)")


@pytest.mark.parametrize("way", ["venv", pytest.param("shared", marks=pytest.mark.slow),
                                 pytest.param("container", marks=pytest.mark.slow)])
def test_a_short_script_is_named_however_python_is_installed(host, tmp_path, way):
    (tmp_path / "app.py").write_text(SPIN + "spin(0.2)")
    if way == "venv":
        subprocess.run([PYTHON, "-m", "venv", "--without-pip", "venv"], cwd=tmp_path, check=True)
    if way == "shared":
        flags = subprocess.check_output([f"{PYTHON}-config", "--ldflags", "--embed"], text=True)
        compile_c(tmp_path / "python3", "int Py_BytesMain(int, char **);"
                  "int main(int n, char **v) { return Py_BytesMain(n, v); }", *flags.split())
    command = {"venv": "venv/bin/python app.py", "shared": "./python3 app.py", "container": f"""\
        unshare -mpf sh -c 'mount -t tmpfs none /mnt; cp {PYTHON} /mnt; /mnt/python3 app.py'"""}
    _, folded = profile(host, command[way], tmp_path)
    folded.check_all(";spin ", r"^python3?;<module> \(app\.py\);spin \(app\.py\)")


@pytest.mark.slow
def test_forked_workers_that_have_gone_are_named_also_among_the_hottest_and_in_a_diff(
        host, tmp_path):
    (tmp_path / "pool.py").write_text(SPIN + """
import multiprocessing, sys
def job(_): spin(float(sys.argv[1]))
with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
    pool.map(job, range(4), 1)""")
    result = host.run(f"""sampletop -q -g --record a --summary s -- {PYTHON} pool.py 0.02
        sampletop -q -g --record b --summary s -- {PYTHON} pool.py 0.15
        sampletop -J --summary s -- {PYTHON} pool.py 0.15 >/dev/null
        cat s; sampletop -J --diff a b; sampletop -q --replay b --folded -
        sampletop -q --replay b --interpreter --folded plumbing""", tmp_path)
    hottest = result.of_type("summary")[0]["functions"][0]
    assert (hottest["name"], hottest["file"]) == ("spin", "pool.py")
    assert '"spin (pool.py)"' in json.dumps(result.of_type("diff"))
    Folded(result.out).check_all(
        ";spin ", r"^python3;(<module>|Thread._bootstrap) .*;job \(pool\.py\);spin ")
    Folded((tmp_path / "plumbing").read_text()).check_all(
        ";spin ", r"^python3;.*;_PyEval_EvalFrameDefault[.\w]*;worker .*;spin ")


def test_the_details_of_a_task_have_its_scripts_functions(host, tmp_path):
    (tmp_path / "app.py").write_text(SPIN + "spin(100)")
    result = host.run(f"""{PYTHON} app.py & pid=$!; : >out.jsonl
        {{ echo '{{"id":1,"op":"watch","args":{{"pid":'$pid',"addresses":true}}}}'
          until grep -q '"functions":.."name":"spin"' out.jsonl; do sleep 0.05; done
        }} | sampletop --serve -d 0.2 >out.jsonl; kill $pid; cat out.jsonl""", tmp_path, timeout=60)
    assert result.of_type("detail")[-1]["functions"][0]["file"] == "app.py"


def test_code_that_takes_the_addresses_of_freed_code_has_its_own_name(host, tmp_path):
    (tmp_path / "app.py").write_text(SPIN + """
for turn in range(10, 30):
    exec(compile(f"def step{turn}(): spin(0.02)\\nstep{turn}()", f"gen{turn}", "exec"),
         {"spin": spin})
    __import__("gc").collect()""")
    _, folded = profile(host, f"{PYTHON} app.py", tmp_path)
    folded.check_all(";step", r"<module> \(gen(\d+)\);step\1 \(gen\1\)")
    assert len({re.search(r"step\d+", stack)[0] for stack in folded if ";step" in stack}) > 15


def test_a_version_that_is_not_known_keeps_its_native_frames_and_says_why(host, tmp_path):
    compile_c(tmp_path / "python4", """#include <time.h>
        const unsigned long Py_Version = 0x040000f0; char _PyRuntime[64] = { 1 };
        void PyEval_EvalFrameEx(void) {}
        __attribute__((noipa)) void _PyEval_EvalFrameDefault(void) {
            while (clock() < 200000) for (volatile int i = 0; i < 99999; i++); }
        int main(void) { _PyEval_EvalFrameDefault(); return 0; }""", "-rdynamic")
    result, folded = profile(host, "./python4", tmp_path)
    folded.check_all("_PyEval", "^python4;_start;.*;main;_PyEval_EvalFrameDefault")
    assert "python4 is Python 4.0, which sampletop cannot read" in result.err


def test_a_loop_of_frames_and_a_huge_name_cost_only_their_own_stacks(host, tmp_path):
    """In Debian's 3.11, a frame object points to its frame at 24, and that to its caller at 48."""
    (tmp_path / "app.py").write_text(SPIN + """
import ctypes, sys
def looped():
    own = ctypes.c_size_t.from_address(id(sys._getframe()) + 24).value
    link = ctypes.c_size_t.from_address(own + 48)
    caller, link.value = link.value, own
    for _ in range(3000000): pass
    link.value = caller
def huge(): spin(0.1)
huge.__code__ = huge.__code__.replace(co_qualname="\\x1b[2J;" * 9999999 + "end")
looped(); huge(); spin(0.1)""")
    result, folded = profile(host, f"{PYTHON} app.py", tmp_path, "--record file")
    assert folded.having(r"^python3;\[cut:too_deep\](;looped \(app\.py\)){500}")
    folded.check_all(r"end \(", r"^python3;<module> \(app\.py\);[?\[2J:]{509}end \(app\.py\)")
    assert folded.having(r"^python3;<module> \(app\.py\);spin")
    assert stacks(host.run("cat file", tmp_path).frames)


@pytest.mark.slow
def test_a_run_of_pytest_is_named_and_whole(host, tmp_path):
    (tmp_path / "test_it.py").write_text(SPIN + "def test_one(): spin(0.3)")
    _, folded = profile(host, f"{PYTHON} -m pytest -q -p no:cacheprovider test_it.py", tmp_path)
    folded.check_all(";spin ", r"^python3;_run_module_as_main .*;pytest_pyfunc_call .*;test_one ")
    assert folded.having(r"\[cut:|\[unknown\]") <= 1 + 0.02 * folded.total()
