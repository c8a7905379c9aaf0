"""Inlined functions and source lines, from wherever the debug information is."""
import re
import shutil
import subprocess

import pytest

from debian import unpacked
from stacks import Folded, profile

pytestmark = pytest.mark.shared

SOURCE = """#include <cstdlib>
#include <ctime>
#define INLINE __attribute__((always_inline)) inline
namespace shop { volatile long sink;
struct Oven { INLINE static void stir() {
    for (int i = 0; i < 99999; i++) sink = sink + i; } // line 6
  INLINE void bake() {
    stir(); } }; // line 8
__attribute__((noinline)) void serve(Oven oven) {
    oven.bake(); } } // line 10
int main(int, char **words) {
    while (clock() < atol(words[1])) shop::serve({}); } // line 12
"""
ROUTE = (r"^app;_start;.*;main \(app\.cc:12\);shop::serve \(app\.cc:10\);"
         r"shop::Oven::bake \(app\.cc:8\)_\[i\];shop::Oven::stir \(app\.cc:6\)_\[i\]$")
APART = "objcopy --only-keep-debug app app.debug; objcopy --add-gnu-debuglink=app.debug"
BUILDS = {
    "in the file": "g++ -O2 -g app.cc -o app",
    "clang": "clang++ -O2 -g app.cc -o app",
    "compressed": "g++ -O2 -g -gz -gdwarf-4 app.cc -o app",
    "debug file": f"g++ -O2 -g app.cc -o app; {APART} -S app",
    "debug file beside symbols": f"g++ -O2 -g app.cc -o app; {APART} -g app",
    "split": "g++ -O2 -g -gsplit-dwarf -c app.cc; g++ app.o -o app",
    "split by clang": "clang++ -O2 -g -gsplit-dwarf -c app.cc; clang++ app.o -o app",
    "lto": "g++ -O2 -g -flto -rdynamic -fno-ipa-sra app.cc -o app",
    "dwz": "g++ -O2 -g app.cc -o app; cp app twin; dwz -m shared -M $PWD/shared app twin"}


def build(folder, how="in the file"):
    (folder / "app.cc").write_text(SOURCE)
    subprocess.run(["sh", "-ec", BUILDS[how]], cwd=folder, check=True)


@pytest.mark.parametrize("how", [how if how in ("in the file", "split") else
                                 pytest.param(how, marks=pytest.mark.slow) for how in BUILDS])
def test_a_short_run_has_its_inlined_functions_and_their_lines(host, tmp_path, how):
    build(tmp_path, how)
    _, folded = profile(host, "./app 150000", tmp_path, "--lines")
    folded.check_all("stir", ROUTE)
    assert folded.having("stir") > 0.9 * folded.having("serve")
    assert re.search(r"own samples:\n.*shop::Oven::stir \(app\)", (tmp_path / "sum").read_text())


def test_a_recording_ssh_and_pprof_carry_them(host, tmp_path):
    build(tmp_path)
    result = host.run("""echo 'for last; do :; done; exec sh -c "$last"' >link
        ./app 100000000 & pid=$!
        start -g -d 0.1 --ssh here --ssh-command 'sh link' -p $pid --record file
        until grep -q '"inlined":true' out.jsonl; do more 1; done; more 2; stop; kill $pid
        sampletop -q --replay file --lines --folded - --pprof pprof
        sampletop -q --replay file --folded plain
        go tool pprof -raw pprof >raw""", tmp_path)
    Folded(result.out).check_all("stir", ROUTE)
    Folded((tmp_path / "plain").read_text()).check_all(
        "stir", r";main;shop::serve;shop::Oven::bake_\[i\];shop::Oven::stir_\[i\]$")
    assert {"name": "shop::Oven::stir", "file": "app", "kernel": False, "inlined": True, "line": 6,
            "source": f"{tmp_path}/app.cc"} in [
        function for frame in result.frames for function in frame["stacks"]["functions"]]
    assert re.search(r"M=1 shop::Oven::stir \S+/app.cc:6 .*\n +shop::Oven::bake \S+:8 .*\n"
                     r" +shop::serve \S+:10 ", (tmp_path / "raw").read_text())


def test_what_is_read_after_a_frame_has_gone_completes_that_frame_too(host, tmp_path):
    """The symbolizer is held for two frames, so that those have neither names nor callers."""
    build(tmp_path)
    result = host.run("""mkfifo go; { read x <go; exec ./app 100000000; } & pid=$!
        start -g -d 0.1 -p $pid --record file --lines --folded folded
        helpers=$(cat /proc/$monitor/task/*/children); kill -STOP $helpers
        echo >go; until grep -q '"comm":"app","cpu":[0-9]*,"cut":"not_read"' out.jsonl; do
            more 1; done
        kill -CONT $helpers; more 2; stop; kill $pid""", tmp_path)
    sections = [frame["stacks"] for frame in result.frames]
    promised = {function["pending"] for each in sections for function in each["functions"]
                if "pending" in function}
    assert {late["id"] for each in sections for late in each.get("late", ())
            if late.get("stack")} & promised
    folded = Folded((tmp_path / "folded").read_text())
    assert folded.total() == sum(each["samples"] for each in sections)
    folded.check_all(r"serve|\[app\]", r"^app;_start;.*;main \(app\.cc:12\);shop::serve \(app\.cc:")


def test_a_file_whose_lines_take_for_ever_holds_up_no_other(host, tmp_path):
    """All helpers that have the first program open are held."""
    build(tmp_path)
    result = host.run("""cp app slow; mkfifo go end
        setsid sh -c './slow 100000000 & read x <go
            ./app 100000000 & read x <end; kill 0' >&- 2>&- &
        pid=$!
        start -g -d 0.1 -p $pid --children
        until grep -q '"file":"slow","kernel":false,"source"' out.jsonl; do more 1; done
        for helper in $(cat /proc/$monitor/task/*/children); do
            ls -l /proc/$helper/fd | grep -q "$PWD/slow" && held="$held $helper"
        done
        kill -STOP $held || exit; echo >go
        until grep -q '"file":"app","kernel":false,"source"' out.jsonl; do more 1; done
        kill -CONT $held; stop; echo >end""", tmp_path, timeout=60)
    assert any(function.get("inlined") and function["file"] == "app"
               for frame in result.frames for function in frame["stacks"]["functions"])


def test_damaged_debug_information_costs_only_its_lines(host, tmp_path):
    build(tmp_path)
    (tmp_path / "junk").write_bytes(b"\xff" * 99)
    subprocess.run(["objcopy", "--update-section=.debug_info=junk", "app"], cwd=tmp_path,
                   check=True)
    profile(host, "./app 100000", tmp_path, "--lines")[1].check_all("serve", ";main;shop::serve$")


def chains_of_addr2line(program, tree, functions):
    """For each of those functions: the names of the frames of its bytes, by their places."""
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    build_id = re.search(r"Build ID: (..)(\w+)", notes)
    debug = shutil.copy(tree / "usr/lib/debug/.build-id" / build_id[1] / f"{build_id[2]}.debug",
                        program.parent)
    # addr2line looks for dwz's file beneath that folder, and cannot unpack it.
    for packed in tree.glob("usr/lib/debug/.dwz/*/*"):
        (plain := program.parent / packed.relative_to(tree)).parent.mkdir(parents=True)
        subprocess.run(["objcopy", "--decompress-debug-sections", packed, plain], check=True)
    symbols = subprocess.check_output(["nm", "-S", "--defined-only", debug], text=True)
    symbols = subprocess.check_output(["c++filt", "-p"], input=symbols, text=True)
    code = [(name, int(start, 16) + at) for start, size, name in re.findall(
        r"^(\w+) (\w+) [tTwW] (.*)", symbols, re.M) if name in functions
        for at in range(int(size, 16))]
    said = subprocess.check_output(["addr2line", "-aifC", "-e", debug], text=True,
                                   input="".join(f"{address:x}\n" for _, address in code))
    chains = {}
    for (function, _), answer in zip(code, re.split(r"^0x\w+\n", said, flags=re.M)[1:]):
        lines = answer.splitlines()[::-1]
        place = tuple(re.sub(r".*/| \(disc.*", "", line) for line in lines[::2])
        chains.setdefault(function, {}).setdefault(place, set()).add(tuple(lines[1::2]))
    return chains


@pytest.mark.slow
def test_inlined_frames_are_those_of_addr2line_in_a_real_program(host, tmp_path):
    """That is the linker gold, whose debug file is compressed and has been through dwz."""
    name = f"binutils-{ {'amd64': 'x86-64', 'arm64': 'aarch64'}[host.arch]}-linux-gnu"
    tree = unpacked(f"gold-{host.arch}", host.arch, [f"{name}-dbg"], f"{name}")
    gold = shutil.copy(next(tree.glob("usr/bin/*-ld.gold")), tmp_path / "gold")
    archive = subprocess.check_output(["g++", "-print-file-name=libstdc++.a"], text=True).strip()
    result = host.run(f"""cat >inside <<'END'
            mount -o bind {tree}/usr/lib/debug /usr/lib/debug
            sampletop -q -F 1999 --lines --folded - --summary s -- sh -c 'for turn in 1 2 3 4; do
                ./gold -r -o out --whole-archive {archive}; done'
END
        mkdir -p /usr/lib/debug; unshare -m sh -e inside""", tmp_path)
    ours = set()
    for stack in Folded(result.out):
        ours |= {chain for chain in re.findall(r"(?<=;)gold::[^;]*\)(?:;[^;]*_\[i\])+", stack)}
    assert len(ours) > 50
    functions = {chain: chain.split(";")[0].rsplit(" (", 1)[0] for chain in ours}
    theirs = chains_of_addr2line(gold, tree, set(functions.values()))
    compared = 0
    for chain in ours:
        names = [re.sub(r"<.*|\[abi.*| \(.*", "", frame) for frame in chain.split(";")[1:]]
        place = tuple(re.findall(r"\(([^();]*:\d+)\)(?:_\[i\])?(?:;|$)", chain))
        known = theirs[functions[chain]]
        # addr2line misses the entries of a few functions, and then has only the innermost line.
        if max(map(len, known)) == 1:
            assert place[-1:] in known, chain
            continue
        assert any(all(name in full for name, full in zip(names, frames[1:]))
                   for frames in known.get(place, ())), chain
        compared += 1
    assert compared > 0.9 * len(ours)
