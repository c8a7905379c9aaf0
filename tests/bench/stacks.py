"""Call stacks beside those of perf record --call-graph dwarf, both at 499 Hz."""
import contextlib
import json
import os
import pathlib
import re
import resource
import shlex
import subprocess
import time

from overhead import ALONE, sampletop, under
from rig import (ROUNDS, beyond_alone, bpf_objects, interleaved, judge, part, resident_mib, running,
                 show)

TOP = pathlib.Path(__file__).resolve().parents[2]
RELEASE = "55dfe13"  # the last one whose stacks had only native functions
PERF = "perf record -qN -o perf.data -e cpu-clock -F 499 --call-graph dwarf"
QUERY = ("with recursive n(i) as (select 1 union all select i + 1 from n) "
         "select count(distinct hex(randomblob(2))) from n")
PYTHON = ("import json, re\nwhile True: "
          "re.findall('[0-9]+', json.dumps(sorted(map(str, range(9999)))))")


def shell(command):
    return subprocess.run(command, shell=True, check=True, text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


@contextlib.contextmanager
def redis():
    with running("redis-server --port 0 --unixsocket redis.sock --save ''", "ready") as server:
        with running("redis-benchmark -s redis.sock -t set,get -q -l"):
            yield server


PROGRAMS = {"xz": lambda: running("xz -T1 </dev/urandom >/dev/null"),
            "python3": lambda: running(f'/usr/bin/python3 -c "{PYTHON}"'),
            "sqlite3": lambda: running(f"sqlite3 :memory: '{QUERY}'"), "redis-server": redis}


def whole_of_ours():
    counts = {False: 0, True: 0}
    for line in pathlib.Path("folded").read_text().splitlines():
        counts[";[cut:" in line] += int(line.rsplit(" ", 1)[1])
    return 100 * counts[False] / sum(counts.values())


def whole_of_perf():
    """Those that reach where a process or a thread starts, or that have no user side."""
    stacks = shell("perf script -i perf.data --no-inline -F ip,sym,dso").strip().split("\n\n")
    return 100 * sum(bool(
        re.search(r"__libc_start_|start_thread|clone3|_dl_start|do_exit|execve", stack)
        or stack.endswith("ld-linux-x86-64.so.2)")) for stack in stacks) / len(stacks)


def whole_stacks():
    """Of the first 20 s, so with the time that reading its files takes."""
    for name, program in PROGRAMS.items():
        def measure(tool):
            with program() as process:
                time.sleep(0.5)
                shell(tool[0].format(process.pid))
            return tool[1]()

        show(f"Whole stacks in {name}; the goal is 99", "%", interleaved(measure, {
            "sampletop": ("sampletop -q -n 20 --overwrite --folded folded -p {}", whole_of_ours),
            "perf": (PERF + " -p {} -- sleep 3", whole_of_perf)}, max(1, ROUNDS // 2)))


def memory_mib(pid):
    """With its symbolizers and its maps. What it has mapped of those is counted twice."""
    helpers = [child for path in pathlib.Path(f"/proc/{pid}/task").glob("*/children")
               for child in path.read_text().split()
               if pathlib.Path(f"/proc/{child}/comm").read_text().startswith("sampletop")]
    return sum(map(resident_mib, [pid, *helpers])) + sum(
        int(fields["memlock"]) for kind in ("map", "prog") for fields in bpf_objects(pid, kind)
    ) / 2 ** 20


def children_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def sampling_seconds(recording):
    """The BPF programs' time, which the watched program bears."""
    frames = map(json.loads, pathlib.Path(recording).read_text().splitlines()[1:])
    return sum(frame["cost"]["sampling_pct"] * frame["seconds"] / 100 for frame in frames)


def peak_memory_mib(command):
    """Runs a shell command that ends by becoming the tool."""
    process = subprocess.Popen(command, shell=True, stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(OSError, TypeError):
            peak = max(peak, memory_mib(process.pid))
        time.sleep(0.05)
    assert not process.returncode
    return peak


def with_debug_files(folder, script):
    """A command that runs the script with that folder, which may be empty, as /usr/lib/debug."""
    for each in folder, "/usr/lib/debug":
        os.makedirs(each, exist_ok=True)
    return "exec unshare -m sh -c " + shlex.quote(
        f"mount -o bind {folder} /usr/lib/debug; {script}")


def build_earlier():
    """As earlier/sampletop."""
    if not os.path.exists("earlier"):
        os.mkdir("earlier")
        shell(f"git -C {TOP} archive {os.environ.get('EARLIER', RELEASE)} | tar x -C earlier && "
              f"cd earlier && autoreconf -i && ./configure && make -j{os.cpu_count()} sampletop")


def plain_stacks():
    """xz has no lines, no interpreter and no code without tables."""
    build_earlier()

    def measure(tool):
        before = children_seconds()
        peak = peak_memory_mib(with_debug_files(
            "none", f"rm -f folded; exec taskset -c 0 {tool} -J -C 1 -n 5 --folded folded "
                    f"-p {process.pid} >run.jsonl"))
        return {"cpu": children_seconds() - before + sampling_seconds("run.jsonl"), "memory": peak}

    with running("taskset -c 1 xz -T1 </dev/urandom >/dev/null") as process:
        results = interleaved(measure, {"sampletop": "sampletop", "earlier": "earlier/sampletop"})
    for key, title, unit in (("cpu", "All CPU for 5 s of xz", "s"),
                             ("memory", "The peak of memory during that", "MiB")):
        show(title, unit, part(results, key))
        judge(part(results, key), "sampletop", "earlier", 1)


def build_stacks():
    shell(f"git clone {TOP} project && cd project && autoreconf -i && ./configure")

    def measure(tool):
        shell("make -C project clean")
        script = f"exec {tool[0]} -- make -C project -j{os.cpu_count()}"
        peak = peak_memory_mib(with_debug_files(tool[2], script))
        return {"whole": tool[1](), "memory": peak}

    results = interleaved(measure, {
        "sampletop": ("sampletop --overwrite --folded folded", whole_of_ours, "/usr/lib/debug"),
        "no debug files": ("sampletop --overwrite --folded folded", whole_of_ours, "none"),
        "perf": (PERF, whole_of_perf, "/usr/lib/debug")}, max(1, ROUNDS // 2))
    show("Whole stacks in a build of this project; the goal is 99", "%", part(results, "whole"))
    show("The peak of memory during it; the goal is under 150", "MiB",
         {name: peaks for name, peaks in part(results, "memory").items() if name != "perf"})


def stack_cost():
    """The tools' own processes. What both take from the program is stack_slowdown's."""
    def measure(tool):
        with PROGRAMS["python3"]() as process:
            before = children_seconds()
            shell(tool[0].format(process.pid))
            seconds = children_seconds() - before
        if tool[1] == "run.jsonl":
            seconds += sampling_seconds(tool[1])
        return {"cpu": seconds, "bytes": os.path.getsize(tool[1]) / 1e6}

    results = interleaved(measure, {
        "sampletop": ("sampletop -q -n 60 --overwrite --folded folded --record run.jsonl -p {}",
                      "run.jsonl"),
        "perf": (PERF + " -p {} -- sleep 60 && perf report -i perf.data --no-inline --stdio "
                 "--no-children -g folded,0,caller,count -s comm >folded", "perf.data")},
        max(1, ROUNDS // 2))
    for key, title, unit, most in (("cpu", "All CPU for 60 s of python3", "s", 1 / 2),
                                   ("bytes", "Recorded in that time", "MB", 1 / 20)):
        show(title, unit, part(results, key))
        judge(part(results, key), "sampletop", "perf", most)


def stack_slowdown():
    results = beyond_alone(interleaved(
        under("deep-holes 1 0.2 30", lambda said: said["lost_pct"], 5),
        {"alone": ALONE, "sampletop": sampletop(""), "sampletop -g": sampletop("-g"),
         "perf": lambda: running(f"taskset -c 0 {PERF} -C 1 -- sh -c 'echo on; exec cat'", "on",
                                 stdin=subprocess.PIPE)}, 3 * ROUNDS))
    show("What a program 35 calls deep loses; the goal is 1 more with -g", "%", results)
