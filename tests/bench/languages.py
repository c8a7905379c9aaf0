"""Stacks of Python beside py-spy, of short runs and musl, and of a large C++ program."""
import pathlib
import subprocess
import sys
import time

from rig import ROUNDS, interleaved, judge, part, running, show
from stacks import (PERF, TOP, children_seconds, peak_memory_mib, sampling_seconds, shell,
                    whole_of_ours, with_debug_files)

sys.path.append(str(TOP / "tests/vm"))
from debian import from_conda, unpacked  # noqa: E402

OURS = "sampletop -q --overwrite --folded folded --summary summary"
# Python's own tools on its own library: deep stacks, many functions, and some C beneath them.
REAL_PYTHON = """
import ast, difflib, inspect, json, pickle, sys, time, zlib
modules = [ast, difflib, inspect, json.decoder, pickle]
def turn():
    for module in modules:
        source = inspect.getsource(module)[:30000].rpartition("\\ndef ")[0]
        text = ast.unparse(tree := ast.parse(source))
        list(difflib.unified_diff(source.splitlines(), text.splitlines()))
        zlib.compress(pickle.dumps(tree))
times, end = [], time.monotonic() + float(sys.argv[1])
while (began := time.monotonic()) < end:
    turn()
    if 1 < end - began < 9:  # while the tools are at work
        times.append(time.monotonic() - began)
print(sorted(times)[len(times) // 4], file=open("turn", "w"))
"""
SHORT_PYTHON = """
import json, time
while time.process_time() < 0.2:
    json.loads(json.dumps(list(range(999)), indent=1))
"""
MUSL = """#include <regex.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <time.h>
    int main(void) {
        static char words[999][32]; regex_t pattern; regcomp(&pattern, "[0-9]+e", REG_EXTENDED);
        while (clock() < 2000000) {
            for (int i = 0; i < 999; i++) snprintf(words[i], 32, "%g", 1.0 / rand());
            qsort(words, 999, 32, (void *)strcmp);
            for (int i = 0; i < 999; i++) regexec(&pattern, words[i], 0, 0, 0); } }"""


def whole_of(command):
    shell(f"{OURS} -- {command}")
    return whole_of_ours()


def short_stacks():
    pathlib.Path("real.py").write_text(REAL_PYTHON)
    pathlib.Path("short.py").write_text(SHORT_PYTHON)
    subprocess.run(["musl-gcc", "-O2", "-s", "-xc", "-", "-o", "musl"], input=MUSL, text=True,
                   check=True)
    for title, goal, command in [
            ("a real Python program", 99, "/usr/bin/python3 real.py 10"),
            ("100 Python scripts of 0.2 s", 95,
             "sh -c 'seq 100 | xargs -P 2 -n 1 /usr/bin/python3 short.py'"),
            ("one compile", 95, f"gcc -O3 -D_GNU_SOURCE -I{TOP}/src -I{TOP} -c -o out.o "
                                f"{TOP}/src/stats/diff/diff.c"),
            ("a musl program", 95, "./musl")]:
        show(f"Whole stacks in {title}; the goal is {goal}", "%",
             interleaved(whole_of, {"sampletop": command}, max(1, ROUNDS // 2)))


def python_cost():
    """The program has CPU 1 and the tools CPU 0. Our CPU includes what the unwinds take of its."""
    pathlib.Path("real.py").write_text(REAL_PYTHON)
    spy = from_conda("py-spy", "py-spy") / "bin/py-spy"

    def measure(tool):
        with running("taskset -c 1 /usr/bin/python3 real.py 11",
                     ending=subprocess.Popen.wait) as it:
            time.sleep(0.3)
            before = children_seconds()
            shell(f"taskset -c 0 {tool.format(it.pid)} >said")
            seconds = children_seconds() - before
        seconds += sampling_seconds("said") if "-J" in tool else 0
        return {"cpu": seconds, "turn": 1e3 * float(pathlib.Path("turn").read_text())}

    results = interleaved(measure, {
        "alone": "sleep 10",
        "sampletop": "sampletop -J -C 1 -n 10 --overwrite --folded folded -p {}",
        "py-spy": f"{spy} record --native -r 499 -d 10 -f raw -o folded -p {{}}"})
    show("All CPU for 10 s of a real Python program", "s", part(results, "cpu"))
    judge(part(results, "cpu"), "sampletop", "py-spy", 1 / 5)
    show("One turn of that program, in the lower quartile", "ms", part(results, "turn"))
    judge(part(results, "turn"), "sampletop", "alone", 1.02)
    judge(part(results, "turn"), "py-spy", "alone")


def inline_cost():
    """Ceph's osdmaptool, whose debug files have 200 MB. addr2line cannot unpack those of dwz."""
    arch = shell("dpkg --print-architecture").strip()
    tree = unpacked("ceph", arch, ["ceph-base-dbg", "librados2-dbg"],
                    r"lib(?!.*-dbg|c6|gcc)|ceph-base|librados2")
    for path in tree.glob("usr/lib/debug/.dwz/*/*"):
        shell(f"objcopy --decompress-debug-sections {path}")
    libraries = ":".join(str(path) for pattern in ("lib/*-gnu", "usr/lib/*-gnu", "usr/lib/*/ceph")
                         for path in tree.glob(pattern))
    pathlib.Path("job").write_text(f"""export LD_LIBRARY_PATH={libraries}
        {tree}/usr/bin/osdmaptool --createsimple 300 --with-default-pool --clobber map
        exec {tree}/usr/bin/osdmaptool map --mark-up-in --upmap out --test-map-pgs-dump""")

    def measure(tool):
        began = time.monotonic()
        peak = peak_memory_mib(with_debug_files(tree / "usr/lib/debug", tool))
        return {"seconds": time.monotonic() - began, "memory": peak}

    results = interleaved(measure, {
        "alone": "sh job", "sampletop": f"exec {OURS} --lines -- sh job",
        "perf": f"{PERF} -- sh job; perf script -i perf.data --inline -F ip,sym,srcline >script"},
        max(1, ROUNDS // 2))
    assert "_[i]" in pathlib.Path("folded").read_text()
    show("From the start of the program to stacks with lines", "s", part(results, "seconds"))
    judge(part(results, "seconds"), "sampletop", "perf", 1 / 5)
    show("The peak of memory; the goal is under 400", "MiB",
         {"sampletop": part(results, "memory")["sampletop"]})
