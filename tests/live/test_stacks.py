"""Call stacks: their routes, their sums, why some are cut, and whose they are."""
import collections
import math
import os
import re
import subprocess

import pytest

from frames import check_sums, count, five_sigma, ipi_list, samples, tasks
from stacks import (SPINNER, check_stack_sums, check_three_kinds, compile_c, heaviest, of_kind,
                    settled, stacks, total, until_read)

FROM_START = r"_start;__libc_start_main;[^;]+;main;(load_routes;)?"
FROM_CLONE = r"[^;]+;[^;]+;"
ROUTES = {
    "route_plain": r"(;inner(;burn)?)?",
    "route_library": r"(;[^;]+){0,4}(;compare(;burn)?)?",
    "route_signal": r"(;[^;]+){0,4}(;on_signal(;burn)?)?",
    "route_deep": r"(;descend){0,199}|(;descend){200}(;burn)?",
    "route_aligned": r"(;burn)?",
    "route_vdso": r"(;clock_gettime@plt|;(__)?clock_gettime(;[^;]+)?)?",
    "route_kernel": r"(;syscall(@plt)?)?",
}


def wilson(share, number):
    """Half the 95% interval, which is the margin that is shown."""
    return 1.96 * math.sqrt(share * (1 - share) / number + 0.96 / number ** 2) / (1 + 3.84 / number)


@pytest.mark.slow
@pytest.mark.parametrize("source, threaded", [("jitter", ""), ("tick", "1")])
def test_each_route_gets_its_share(machine, source, threaded):
    rate = f"-F {machine.hz}" if source == "jitter" else ""
    result = machine.run(f"""
        export LD_BIND_NOW=1
        start -g -S {source} {rate}
        load routes 1 {6 if machine.emulated else 3} {threaded}; stop""")
    check_sums(result.frames)
    check_stack_sums(result.frames)
    own = stacks(result.frames, comm="routes")
    routed = [stack for stack in own if set(stack.user) & set(ROUTES)]
    # Once the files are read, whatever is beneath a route is whole, and has all its frames.
    assert not [stack for stack in routed if stack.cut not in (None, "not_read")]
    whole = [stack for stack in routed if not stack.cut]
    assert total(whole) > total(own) / 2
    seconds = result.truth["routes"]
    for route, beneath in ROUTES.items():
        along = [stack for stack in whole if route in stack.user]
        pattern = f"{FROM_CLONE if threaded else FROM_START}take_routes;{route}({beneath})"
        assert [s.user for s in along if not re.fullmatch(pattern, ";".join(s.user))] == []
        truth = seconds[route] / sum(seconds.values())
        assert along and abs(total(along) / total(whole) - truth) <= 2 * wilson(truth, total(whole))
    # The frames of the interrupt that took the sample are no part of it.
    calls = [stack.kernel for stack in whole if "route_kernel" in stack.user and stack.kernel]
    entered = [kernel for kernel in calls if re.match("entry_SYSCALL|el0t_64_sync", kernel[0])]
    assert entered and not [kernel for kernel in calls if "hrtimer_interrupt" in kernel]
    # A softirq can be interrupted, so a sample may truly find a timer or one of our hooks there.
    assert not [kernel for kernel in entered if re.search("hrtimer|bpf", kernel[-1])
                and not {"__do_softirq", "handle_softirqs"} & set(kernel)]


@pytest.mark.only("6.1-amd64", "newest-amd64")
def test_a_kernel_stack_that_stops_short_is_cut_and_not_joined_to_user_frames(guest):
    """The span puts retpolines and BPF programs, where x86's unwinder gives up, in each call."""
    result = guest.run("""
        load getppid 1 200 >/dev/null & pid=$!
        start -g -F 99 -p $pid --span syscall:getppid
        until grep -q '"cut":"no_table"' out.jsonl; do kill -0 $pid || exit 98; more 1; done
        more 5; stop; kill $pid""")
    found = [stack for stack in stacks(result.frames) if stack.kernel]
    short = [stack for stack in found if not re.match("entry_SYSCALL|asm_", stack.kernel[0])]
    assert {(stack.cut, stack.user) for stack in short} == {("no_table", ())}
    assert total(short) < total(found) / 2


@pytest.mark.only("6.12-arm64")
def test_the_cycle_counter_gives_stacks_too(guest):
    result = guest.run(f"load descend 1 600 5 >/dev/null & pid=$!; start -g -S cycles -F 99 -p $pid"
                       f"\n{until_read('burn')} stop; kill $pid")
    cut, user = heaviest(stacks(settled(result.frames)))
    assert (cut, user[0], user[-6:]) == (None, "_start", ("descend",) * 5 + ("burn",))


@pytest.mark.alone
@pytest.mark.only("6.12-arm64")
def test_samples_of_cycles_stand_for_their_time_across_a_change_of_rate(guest):
    """The kernel lowers its limit on rates when a PMU's samples take as long as in an emulator.
    The emulator's PMU overflows by a timer of the host's, and so less often if that is busy."""
    result = guest.run("""mkfifo requests; perf=/proc/sys/kernel/perf
        echo 100000 >${perf}_event_max_sample_rate; echo 0 >${perf}_cpu_time_max_percent
        sampletop --serve -g -d 0.2 -S cycles -F 49 -p $$ --children <requests >out.jsonl &
        exec 3>requests; more 1
        load phases 1 2 1
        echo '{"id":1,"op":"source","args":{"name":"cycles","hz":499}}' >&3
        until grep -q '"type":"reply"' out.jsonl; do more 1; done; load phases 1 2 1
        more 2; exec 3>&-; wait; echo 25 >${perf}_cpu_time_max_percent; cat out.jsonl""")
    assert [reply["ok"] for reply in result.of_type("reply")] == [True]
    truths = result.having("cpu_seconds")
    slow, fast = found = [stacks(result.frames, pid=truth["pid"]) for truth in truths]
    assert total(fast) > 3 * total(slow)
    for some, truth in zip(found, truths):
        spread = 5 * math.sqrt(sum(stack.ns ** 2 / stack.count for stack in some))
        assert abs(sum(stack.ns for stack in some) - 1e9 * truth["cpu_seconds"]) < spread


def of_one_program(machine, command, *names, folder=None, hidden=""):
    """The frames in which its files had been read."""
    result = machine.run(f"""{command} >/dev/null & pid=$!; export SAMPLETOP_HIDE_HOOKS={hidden}
        start -g -F {machine.hz} -d 0.3 -p $pid; {until_read(*names)} stop; kill $pid""",
                         *([folder] if folder else []))
    check_stack_sums(result.frames, lambda task: True)
    return settled(result.frames)


@pytest.mark.only("6.1-amd64", "6.12-arm64")
def test_a_cut_stack_has_its_cause_and_keeps_its_frames(machine):
    assert heaviest(stacks(of_one_program(machine, "load descend 1 600", "burn"))) == (
        "too_deep", ("descend",) * 255 + ("burn",))
    cut, user = heaviest(stacks(of_one_program(machine, "load cut-off 1 600", "burn")))
    assert (cut, set(user[:-2])) == ("not_present", {"descend"})
    assert user[-2:] == ("burn_cut_off", "burn")


@pytest.mark.only("6.1-arm64", "6.12-arm64", "newest-amd64")
def test_numa_balancing_cuts_no_stack(guest):
    """A second monitor, which is kept from the page tables, shows that the pages are protected."""
    result = guest.run(f"""echo 1 >/proc/sys/kernel/numa_balancing
        load stay-deep 1 600 >/dev/null & pid=$!
        SAMPLETOP_HIDE_HOOKS=kcore sampletop -J -g -F 99 -d 0.3 -p $pid >other & other=$!
        start -g -F 99 -d 0.3 -p $pid; {until_read("burn")}
        until grep -q '"not_present":[1-9][0-9]' other; do kill -0 $pid || exit 98; more 1; done
        more 3; stop; kill $pid $other; wait; echo 0 >/proc/sys/kernel/numa_balancing
        awk '/^numa_pte_updates/ {{ print "{{\\"protected\\":" $2 "}}" }}' /proc/vmstat""")
    assert result.having("protected")[0]["protected"] > 0
    assert not any(frame["stacks"]["cut"]["not_present"] for frame in result.frames)
    cut, user = heaviest(stacks(result.frames[-3:]))
    assert (cut, user[0], user.count("descend"), user[-1]) == (None, "_start", 200, "burn")


@pytest.mark.only("6.1-arm64", "newest-amd64")
def test_frame_pointers_lead_through_a_jit_which_its_map_names(machine):
    frames = of_one_program(machine, "load jit 1 600 cooked", "cooked")
    machine.run(f"rm /tmp/perf-{stacks(frames)[0].pid}.map")
    cut, user = heaviest(stacks(frames[-2:]))
    assert (cut, user[0], user[-4:]) == (None, "_start", ("load_jit", "cooked", "inner", "burn"))


@pytest.mark.slow
@pytest.mark.parametrize("options, hidden, cut", [
    ("-static", "", None), ("-no-pie", "", None),
    ("-fno-asynchronous-unwind-tables -fomit-frame-pointer", "", None),
    ("-fno-asynchronous-unwind-tables -fno-omit-frame-pointer -O0", "decoder", None),
    ("-fno-asynchronous-unwind-tables -fomit-frame-pointer", "decoder", "no_table")])
def test_programs_of_every_build(host, tmp_path, options, hidden, cut):
    compile_c(tmp_path / "spinner", SPINNER, *options.split())
    found, user = heaviest(stacks(of_one_program(host, "./spinner", "leaf", folder=tmp_path,
                                                 hidden=hidden)))
    assert (found, user[-3:]) == (cut, ("leaf",) if cut else ("main", "middle", "leaf"))
    assert cut or user[0] == "_start"


def test_a_frame_pointer_that_would_pass_over_a_caller_is_not_followed(host, tmp_path):
    """The function has made a call, so its return address is no longer where it was left."""
    compile_c(tmp_path / "bare.o", """int getpid(void);
        void bare(void) { for (volatile int i = getpid();; i++); }""", "-c",
              "-fno-asynchronous-unwind-tables", "-fomit-frame-pointer")
    compile_c(tmp_path / "mixed", """void bare(void);
        __attribute__((noipa)) void keeper(void) { bare(); __asm__(""); }
        int main(void) { keeper(); return 1; }""", "-fno-omit-frame-pointer", "-xnone",
              tmp_path / "bare.o")
    assert heaviest(stacks(of_one_program(host, "./mixed", "bare", folder=tmp_path,
                                          hidden="decoder"))) == ("no_table", ("bare",))


FRAMELESS = """static volatile int sink;
    __attribute__((noipa)) void leaf(void) { for (int i = 0; i < 99; i++) sink++; }
    __attribute__((noipa)) void middle(void (*call)(void)) { for (;;) CALL(); }
    __attribute__((noipa)) void outer(void (*call)(void (*)(void))) { THROUGH(leaf); sink++; }
    int main(void) { outer(middle); sink++; }"""


@pytest.mark.parametrize("call, through, stripped, mended", [
    ("leaf", "middle", False, True), ("call", "middle", False, True),
    ("call", "call", False, False), ("leaf", "middle", True, False)])
def test_a_stack_with_a_function_that_keeps_no_frame_is_whole_only_with_its_caller(
        host, tmp_path, call, through, stripped, mended):
    compile_c(tmp_path / "bare", FRAMELESS, f"-DCALL={call}", f"-DTHROUGH={through}",
              "-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer",
              "-momit-leaf-frame-pointer", *["-s"] * stripped)
    found = stacks(of_one_program(host, "./bare", folder=tmp_path, hidden="decoder"), comm="bare")
    whole = [stack for stack in found if not stack.cut]
    # From _start, two frames of the C library lead to main.
    depths = {len(stack.user) for stack in whole}
    assert depths <= {6, 7} and (stripped or {stack.user[3:6] for stack in whole} <= {
        ("main", "outer", "middle")})
    if mended:
        assert total(whole) > 0.9 * total(found) and heaviest(found)[1][-1] == "leaf"
    else:
        assert heaviest(found)[0] == "unsure"


@pytest.mark.parametrize("call", ["leaf", "through"])
def test_a_function_of_go_that_has_no_frame_keeps_its_caller(host, tmp_path, call):
    (tmp_path / "app.go").write_text("""package main
//go:noinline
func leaf(n int) int { for i := 0; i < 999; i++ { n = n*7 + 3 }; return n }
var through = leaf
//go:noinline
func middle() { for n := 0; ; n = CALL(n) {} }
func main() { middle() }""".replace("CALL", call))
    subprocess.run(["go", "build", "app.go"], cwd=tmp_path, check=True,
                   env={**os.environ, "GOCACHE": tmp_path / "cache", "GOPATH": tmp_path / "go"})
    found = stacks(of_one_program(host, "./app", "main.leaf", folder=tmp_path))
    route = ("runtime.main", "main.main", "main.middle", "main.leaf")
    assert heaviest(found)[0] is None
    assert {s.user[-4:] for s in found if not s.cut and s.user[-1] == "main.leaf"} == {route}


def test_stacks_go_through_dlopen_and_the_stubs_of_the_plt(host, tmp_path):
    compile_c(tmp_path / "plug.so", """
        void callee(void) { __asm__(""); }
        void plugged(void) { for (;;) callee(); }""", "-shared", "-fPIC")
    compile_c(tmp_path / "host", """#include <dlfcn.h>
        int main(void) {
            ((void (*)(void))dlsym(dlopen("./plug.so", RTLD_LAZY), "plugged"))(); return 1; }""")
    found = [stack for stack in stacks(of_one_program(host, "./host", "callee", folder=tmp_path))
             if "plugged" in stack.user]
    assert {(stack.cut, stack.user[3:5]) for stack in found} == {(None, ("main", "plugged"))}
    assert [stack for stack in found if stack.user[-1] == "callee@plt"]


def test_short_lived_processes_in_a_container_are_whole(host, tmp_path):
    """Each lives 3 ms, in a root that we cannot see, on an overlay."""
    (tmp_path / "lower").mkdir()
    compile_c(tmp_path / "lower/mayfly", """#include <time.h>
        __attribute__((noipa)) void brief(void) {
            while (clock() < 3000) for (volatile int i = 0; i < 9999; i++); }
        int main(void) { brief(); return 0; }""", "-static")
    compile_c(tmp_path / "lower/parent", """#include <spawn.h>
        #include <sys/wait.h>
        int main(void) {
            for (int pid;; wait(0))
                posix_spawn(&pid, "/mayfly", 0, 0, (char *[]){ "", 0 }, 0); }""",
              "-static")
    result = host.run(f"""
        unshare -mpf --kill-child sh -ec 'mkdir top; mount -t tmpfs none top; cd top; mkdir u w root
            mount -t overlay none -o lowerdir=../lower,upperdir=u,workdir=w root
            cd root; mkdir old; pivot_root . old; exec /parent' & pid=$!
        start -g -d 0.5; {until_read("brief")} more 2; stop; kill -9 $pid""", tmp_path)
    own = stacks(settled(result.frames), comm="mayfly")
    assert len({stack.pid for stack in own}) > 20
    assert {(s.cut, s.user[0]) for s in own if "brief" in s.user} == {(None, "_start")}


@pytest.mark.slow
def test_filters_limit_whose_stacks_are_read(host):
    result = host.run("""
        load named 0 600 other >/dev/null & other=$!
        cp $(which load) .; chmod -R a+rx .
        load confine - 0 nobody ./load named 1 600 chosen >/dev/null & chosen=$!
        until grep -q chosen /proc/$chosen/comm; do sleep 0.05; done
        for filter in "-p $chosen" "-u nobody"; do
            sampletop -qg -n 1 $filter --overwrite --record file; cat file
        done
        sampletop -g --overwrite --record file -- load named 1 1 command; cat file
        kill $other $chosen""")
    # A recording has the rows of all tasks, so what it lacks in stacks was never read.
    assert "other" in {task["comm"] for frame in result.frames for task in frame["tasks"]}
    for frame in result.frames:
        assert {stack.comm for stack in stacks([frame])} <= {
            "chosen", "command", "load", "sampletop", "sampletop-helpe"}  # which is nobody's too
    filtered = [frame for frame in result.frames if frame["seq"] == 0][:2]
    assert total(stacks(filtered, comm="chosen")) == samples(tasks(filtered, comm="chosen")) > 0
    assert stacks(result.frames, comm="command")
    assert not stacks([frame for frame in result.frames if frame not in filtered], comm="chosen")


@pytest.mark.only
def test_a_cgroup_limits_whose_stacks_are_read(guest):
    result = guest.run("""
        grep -q cgroup2 /proc/mounts || mount -t cgroup2 none /sys/fs/cgroup
        mkdir /sys/fs/cgroup/stacked
        load named 0 600 other >/dev/null & other=$!
        load named 1 600 chosen >/dev/null & chosen=$!
        echo $chosen >/sys/fs/cgroup/stacked/cgroup.procs
        sampletop -qg -F 99 -n 2 --cgroup /stacked --record file; cat file; kill $other $chosen""")
    assert {stack.comm for stack in stacks(result.frames)} - {"load"} == {"chosen"}


@pytest.mark.only("6.1-amd64", "6.12-arm64")
def test_the_stacks_of_ipis_are_their_senders(machine):
    result = machine.run("""
        start --stacks-of ipi -S none --from 0 --to 1 --reason call
        load membarrier 0,1 2 0 200; stop""")
    check_stack_sums(result.frames)
    # A raise at the moment of a flip can be in one frame, and its stack in the next.
    assert abs(total(stacks(result.frames)) - count(ipi_list(result.frames, "flows"))) <= 2
    own = stacks(result.frames, tid=result.truth["pid"])
    assert total(own) == count(ipi_list(result.frames, "senders", tid=result.truth["pid"]))
    assert {stack.cpu for stack in stacks(result.frames)} == {0}
    cut, user = heaviest(own)
    assert (cut, user[-3:]) == (None, ("main", "load_membarrier", "syscall"))
    assert not [stack for stack in own if re.search("bpf|trace", stack.kernel[-1])]


@pytest.mark.parametrize("way", ["", "--ssh here --ssh-command 'sh link'"], ids=["live", "ssh"])
def test_three_kinds_come_at_once_also_from_a_recording_and_an_export_has_the_first(host, way):
    result = host.run(f"""echo 'for last; do :; done; exec sh -c "$last"' >link
        start -d 0.2 {way} --stacks-of ' Wait, cpu,ipi' -p $$ --children --record file --folded f
        more 1; load membarrier 0,1 60 2000; more 1; stop
        sampletop --replay file --stacks-of ipi --folded i
        for export in f i; do
            awk '{{ n += $NF }} END {{ print "{{\\"lines\\":" n "}}" }}' $export
        done
        sampletop --replay file --view stacks | grep ^Stacks | head -n 3""")
    frames = result.frames
    check_three_kinds(frames, result.truth)
    assert [export["lines"] for export in result.having("lines")] == [
        total(stacks(of_kind(frames, kind))) for kind in ("wait", "ipi")]
    assert re.search(r"Stacks: \S+ of waiting.*\nStacks: \d+ samples?,.*\nStacks: \d+ raise",
                     result.out)
    assert heaviest(stacks(of_kind(frames, "ipi"), tid=result.truth["pid"]))[1][-2:] == (
        "load_membarrier", "syscall")


def test_where_user_memory_must_not_be_read_there_are_kernel_stacks_alone(host):
    result = host.run("""load getppid 1 600 >/dev/null & pid=$!
        SAMPLETOP_HIDE_HOOKS=usercopy_fix sampletop -Jg -n 1 -p $pid; kill $pid""")
    assert "can deadlock" in result.header["features"]["user_stacks"]["why"]
    assert "can deadlock" in result.err
    found = stacks(result.frames)
    assert {(stack.cut, len(stack.user)) for stack in found} == {("not_present", 1)}
    assert max(len(stack.kernel) for stack in found) >= 3


def test_full_tables_lose_no_count(host):
    result = host.run("""load routes 1 600 >/dev/null & pid=$!
        export SAMPLETOP_STACK_ROOM=4; start -g -d 0.3; more 4; stop; kill $pid""")
    check_stack_sums(result.frames)
    cut, user = heaviest(stacks(result.frames[2:], comm="routes"))
    assert cut == "table_full" and len(user) == 1


@pytest.mark.slow
@pytest.mark.parametrize("why", ["unused", "larger"])
def test_a_table_makes_room_for_another(host, tmp_path, why):
    """There is room for the table of the first, but not for both. Padding is in 131,072 rows."""
    for name, padding in zip(("first", "second"), (2, 2) if why == "unused" else (3, 1)):
        compile_c(tmp_path / name, SPINNER + rf"""
            __asm__(".text; .rept {padding << 14}; .cfi_startproc; .rept 4; nop;"
                    ".cfi_adjust_cfa_offset 16; nop; .cfi_adjust_cfa_offset -16; .endr; nop;"
                    ".cfi_endproc; .endr");""")
    result = host.run(f"""export SAMPLETOP_STACK_ROOM=2850
        start -g -d 0.3 -u 65534; chmod a+rx .
        whole='"cpu":[0-9]*,"cut":null,"call":[0-9]*,"count":[1-9][0-9]'
        run() {{ load confine - 0 nobody ./$1 & pid=$!
            until grep "$1.,$whole" out.jsonl | grep -q '"leaf","file":"[^"]*'$1'"'
            do sleep 0.05; done; }}
        run first; first=$pid; [ {why} = larger ] || {{ kill $pid; sleep 4; }}
        run second; stop; kill $pid $first 2>&-; :""", tmp_path, timeout=40)
    for name in ("first", "second"):
        # A frame does not wait for a file's names.
        named = [stack for stack in stacks(result.frames, comm=name, cut=None)
                 if f"[{name}]" not in stack.user]
        assert heaviest(named)[1][-2:] == ("middle", "leaf")


@pytest.mark.only("6.12-amd64")
def test_walks_take_at_most_a_quarter_of_a_cpu(guest):
    result = guest.run("""load descend 1 600 >/dev/null & pid=$!
        start -g -F 2500 --force -C 1; until grep -q quarter out.jsonl; do sleep 0.2; done
        more 3; stop; kill $pid""")
    check_stack_sums(result.frames)
    assert [stack for stack in stacks(result.frames, cut="shed") if not stack.user]


def test_nothing_is_loaded_or_started_until_stacks_are_asked_for(host):
    result = host.run("""mkfifo requests; sampletop --serve -d 0.1 <requests >out.jsonl & monitor=$!
        exec 3>requests
        look() { more 3
            echo "{\\"programs\\":$(cat /proc/$monitor/fdinfo/* 2>&- | grep -c ^prog_type),
            \\"children\\":$(cat /proc/$monitor/task/*/children | wc -w)}" | tr -d '\\n'; echo; }
        ask() { echo '{"id":1,"op":"stacks","args":{"stacks":'$1'}}' >&3
            until tail -n 1 out.jsonl | grep -q '"stacks":'$1; do sleep 0.05; done; }
        look; ask true; look; ask false; look; exec 3>&-; wait; cat out.jsonl""")
    before, during, after = result.having("programs")
    assert before == after and before["children"] == 0
    assert during["programs"] > before["programs"] and during["children"] >= 1
    assert {(frame["settings"]["stacks"], bool(frame["stacks"])) for frame in result.frames} == {
        (True, True), (False, False)}
    check_stack_sums([frame for frame in result.frames if frame["stacks"]])


@pytest.mark.slow
def test_the_stacks_of_python_agree_with_those_of_perf(host, tmp_path):
    """perf names only what has a symbol, so all other frames are compared as blanks."""
    (tmp_path / "work.py").write_text(
        "import json, re\nwhile 1: re.findall('1+', json.dumps(sorted(map(str, range(9999)))))")
    result = host.run(f"""/usr/bin/python3 work.py & pid=$!
        start -g -p $pid; {until_read("Py_BytesMain")}
        perf record -qN -o data -e cpu-clock -F 499 --call-graph dwarf,16384 -p $pid -- sleep 2
        stop; kill $pid; perf script -i data --no-inline -F ip,sym,dso >theirs""", tmp_path)
    exported = set(re.findall(r" T (_?Py\w+)", subprocess.check_output(
        ["nm", "-D", "/usr/bin/python3"], text=True)))
    ours, theirs = collections.Counter(), collections.Counter()
    scripted = {function["name"] for frame in result.frames
                for function in frame["stacks"]["functions"] if "runtime" in function}
    for stack in stacks(settled(result.frames)):
        assert not stack.cut
        ours[tuple(name if name in exported else "" for name in stack.user
                   if name not in scripted)] += stack.count
    for sample in (tmp_path / "theirs").read_text().split("\n\n"):
        user = [name for name, file in re.findall(r"^\s+\w+ (.*) \((.*)\)$", sample, re.M)[::-1]
                if "kernel" not in file]
        if "Py_BytesMain" in user:
            theirs[tuple(name if name in exported else "" for name in user)] += 1
    fewest = min(ours.total(), theirs.total())
    assert fewest > 500
    for path in ours | theirs:
        shares = ours[path] / ours.total(), theirs[path] / theirs.total()
        # The difference of two estimates; and a rare path may be in one of them alone.
        allowed = math.sqrt(2) * five_sigma(max(*shares, 5 / fewest), fewest)
        assert 100 * abs(shares[0] - shares[1]) <= allowed, path
