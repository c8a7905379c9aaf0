"""Spans of a program's own functions and USDT probes, against programs that count their calls.

Each probes a copy of its own, so that no other process meets the probes.
"""
import os
import re
import shutil
import subprocess

import pytest

from debian import CACHE
from frames import count
from machines import TESTS, Guest
from spans import lost, spans, summed
from stacks import conda

pytestmark = pytest.mark.shared

ROUNDS, NAP_NS = 21, 2e6
COPY = 'cp "$(which load)" app\n'


def timed(result, function):
    return summed(result, f":{function}")


def time_exits(machine, functions, prefix=""):
    """The run with probes, after that without has come to the same result."""
    result = machine.run(f"""{COPY} ./app exits - 60 {ROUNDS}
        {prefix} sampletop -J -S none {" ".join(f"--span {each}" for each in functions)} \\
            -- ./app exits - 60 {ROUNDS} 2>&1""")
    assert result.status == 0, result.out
    alone, probed = result.having("result")
    assert probed["result"] == alone["result"]
    return result, probed


def test_calls_are_exact_however_they_end(machine):
    names = "recurse leap tally relay nap_unseen choose circle yield".split()
    result, truth = time_exits(machine, [f"user:app:{name}" for name in names]
                               + ["usdt:./app:round-start,load:round__done"])
    found = {name: timed(result, name) for name in [*names, "round-start"]}
    assert {name: (span["count"], lost(span), span["cut_short"])
            for name, span in found.items()} == {
        "recurse": (41 * ROUNDS, 0, 0), "leap": (ROUNDS * 2 // 3, ROUNDS // 3, 0),
        "tally": (25 * ROUNDS, 0, 0), "relay": (ROUNDS, 0, 0), "nap_unseen": (ROUNDS, 0, ROUNDS),
        "choose": (ROUNDS, 0, 0), "circle": (ROUNDS, 0, 0), "yield": (2 * ROUNDS, 0, 0),
        "round-start": (ROUNDS, 0, 0)}
    assert ROUNDS * NAP_NS <= found["relay"]["ns"]["sum"] <= truth["relay_ns"]
    for name, naps in [("choose", ROUNDS // 7), ("circle", ROUNDS // 2), ("yield", 2 * ROUNDS),
                       ("round-start", ROUNDS)]:
        assert sum(number for _, high, number in found[name]["ns"]["buckets"]
                   if high >= NAP_NS) >= naps, name
    assert truth["semaphore"] == 1 and count(found.values(), "in_flight") == 0


@pytest.mark.only("6.12-arm64")
def test_ways_in_and_out_that_look_like_others(machine):
    names = "nap_or_leap handle entered_aside runs_on".split()
    result, _ = time_exits(machine, [f"user:{name}" for name in names])
    assert [tuple(timed(result, name)[key] for key in ("count", "unmatched_entry", "cut_short"))
            for name in names] == [(ROUNDS * 2 // 3, ROUNDS // 3, 0), (5 * ROUNDS, 0, 4 * ROUNDS),
                                   (2 * ROUNDS, 0, 0), (ROUNDS, 0, 0)]


def test_a_tail_call_into_a_library_is_in_the_time_also_with_one_link_for_each_probe(host):
    result, _ = time_exits(host, ["user:nap"], "SAMPLETOP_HIDE_HOOKS=uprobe_multi")
    nap = timed(result, "nap")
    # Those that circle() has jumped to return to a caller of circle(), which has no probe.
    assert (nap["count"], nap["cut_short"], lost(nap)) == (ROUNDS + ROUNDS // 2, ROUNDS // 2, 0)
    assert nap["ns"]["sum"] >= ROUNDS * NAP_NS


def test_data_among_the_instructions_is_left_alone(machine):
    if machine.arch == "arm64":
        assert timed(time_exits(machine, ["user:with_data"])[0], "with_data")["count"] == ROUNDS
    else:
        result = machine.run(f"{COPY} sampletop -n 1 --span user:./app:with_data")
        assert result.status == 2 and "may have data among its code" in result.err


def build(folder, name, source, *command):
    (folder / name).write_text(source)
    subprocess.run([*command, name], cwd=folder, check=True, env={
        **os.environ, "GOCACHE": CACHE / "go-builds"})


CPP = """#include <cstdio>
    #include <stdexcept>
    #define APART __attribute__((noipa))
    volatile int sink;
    struct Guard { APART ~Guard() { sink++; } };
    namespace shop {
    APART int risky(int n) { Guard g; if (n % 4 == 0) throw std::runtime_error("no"); return n; }
    APART int careful(int n) { try { return risky(n); } catch (std::exception &) { return -1; } }
    APART int price(int n) { return n + sink; }
    APART int price(double n) { return n * sink; }
    template <class T> APART T twice(T n) { return n + n + sink; }
    int small(int n) { return n * sink; }
    inline int tiny(int n) { return n - sink; }
    APART int open() { return sink; }
    }
    namespace bank { APART int open() { return -sink; } }
    int main() {
        int (*volatile pointer)(int) = shop::small;
        long sum = shop::open() + bank::open();
        for (int i = 0; i < 100; i++)
            sum += shop::careful(i) + shop::price(i) + shop::price(i * .5) + shop::twice(i)
                + shop::twice(1L) + shop::small(i) + pointer(i) + shop::tiny(i);
        printf("{\\"result\\":%ld}\\n", sum);
    }"""


@pytest.fixture(scope="module")
def cpp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpp")
    build(folder, "app.cc", CPP, "g++", "-O2", "-g", "-o", "app")
    return folder


def counts_of(machine, folder, functions):
    options = " ".join(f"--span 'user:app:{function}'" for function in functions)
    result = machine.run(f"app; sampletop -J -S none {options} -- app 2>&1" if machine.emulated else
                         f"./app; sampletop -J -S none {options} -- ./app 2>&1", *folder)
    assert result.status == 0, result.out
    alone, probed = result.having("result")
    assert alone == probed
    return result.of_type("summary")[0]["spans"]


def test_exceptions_overloads_templates_and_inlining_in_cpp(host, cpp):
    found = counts_of(host, [cpp], ["shop::risky", "careful", "shop::price", "price(double)",
                                    "shop::twice", "_ZN4shop5smallEi"])
    assert [(span["count"], span["unmatched_entry"], span["unmatched_exit"]) for span in found] == [
        (75, 25, 0), (100, 0, 0), (200, 0, 0), (100, 0, 0), (200, 0, 0), (100, 0, 0)]
    risky, careful, price, _, _, small = (span["note"] for span in found)
    assert risky is None and careful == "It is shop::careful(int)."
    assert "2 functions" in price and "shop::price(int)" in price and "shop::price(double)" in price
    assert "also inlined in 1 place, as in main," in small


@pytest.mark.slow
def test_what_cannot_be_timed_is_refused_with_the_reason(host, cpp):
    for span, words in [
            ("user:./app:tiny", "inlined wherever it is used, so it has no calls; time main"),
            ("user:./app:open", "can mean .*bank::open"), ("user:./app:prise", "are shop::price"),
            ("user:./app", "names no function"), ("user:risky", "needs its file"),
            ("user:./absent:main", "No such file"), ("user:absent:main", "no program or library"),
            ("user:/dev/zero:main", "no file of code"), ("user:./app.cc:main", "no ELF file"),
            ("user:libc:strlen", "chosen among several"), ("usdt:./app:a,b", "no USDT probes"),
            ("usdt:load:round__strat", "nearest are load:round__start"),
            ("usdt:load:round__done", "no partner")]:
        result = host.run(f"sampletop -n 1 --span '{span}'", cpp)
        assert result.status == 2 and re.search(words, result.err), (span, result.err)
        assert len(result.err.splitlines()) == 1
    result = host.run("sampletop --serve=restricted --span user:./app:main", cpp)
    assert result.status == 2 and "log in as root" in result.err
    result = host.run("""echo '{"id":1,"op":"span_add","args":{"span":"user:./app:main"}}' |
        sampletop --serve=restricted -S none""", cpp)
    assert "log in as root" in result.of_type("reply")[0]["why"]


GO = """package main
import ("fmt"; "runtime"; "sync")
//go:noinline
func deep(n int) int { var room [200]int; room[n%200] = n
    if n == 0 { runtime.Gosched(); return 0 }; return deep(n-1) + room[(n+200)%200] }
//go:noinline
func risky(n int) int { if n%4 == 0 { panic("no") }; return n }
//go:noinline
func careful(n int) (result int) { defer func() { if recover() != nil { result = -1 } }()
    return risky(n) }
type shop struct{ sum int }
//go:noinline
func (s *shop) add(n int) { s.sum += n }
func small(n int) int { return n * 3 }
func main() {
    var all sync.WaitGroup; var shops [8]shop; pointer := []func(int) int{small}
    for i := range shops { all.Add(1)
        go func(s *shop) { defer all.Done()
            for n := 0; n < 4; n++ { s.add(deep(99) + careful(n) + small(n) + pointer[0](n))
                runtime.GC() } }(&shops[i]) }
    all.Wait(); fmt.Printf("{\\"result\\":%d}\\n", shops[7].sum)
}"""


def check_go(machine, *folder):
    """Each goroutine's stack grows from 8 kB to 160, and so is moved within the calls."""
    found = counts_of(machine, folder, ["main.deep", "risky", "main.careful", "(*shop).add"])
    assert [(span["count"], span["unmatched_entry"], span["unmatched_exit"]) for span in found] == [
        (3200, 0, 0), (24, 8, 0), (32, 0, 0), (32, 0, 0)]


def test_go_with_moving_stacks_and_panics(host, tmp_path):
    build(tmp_path, "app.go", GO, "go", "build", "-ldflags=-s -w")
    check_go(host, tmp_path)
    refused = host.run("sampletop -n 1 --span user:./app:runtime.memmove", tmp_path)
    assert refused.status == 2 and "assembly" in refused.err


GO_UNMAPPED = """package main
import ("fmt"; "runtime"; "runtime/debug"; "syscall"; "time"; "unsafe")
func goroutine() uintptr
//go:noinline
func advise(page, size, how uintptr) { syscall.RawSyscall(syscall.SYS_MADVISE, page, size, how) }
func main() {
    runtime.GOMAXPROCS(1); debug.SetGCPercent(-1); time.Sleep(50 * time.Millisecond)
    size := uintptr(syscall.Getpagesize()); page := goroutine() &^ (size - 1)
    shared, _ := syscall.Mmap(-1, 0, int(size), 3, syscall.MAP_SHARED|syscall.MAP_ANON)
    copy(shared, unsafe.Slice((*byte)(unsafe.Pointer(page)), size))
    const toFixedAddress = 3
    _, _, failed := syscall.RawSyscall6(syscall.SYS_MREMAP, uintptr(unsafe.Pointer(&shared[0])),
        size, size, toFixedAddress, page, 0)
    if failed != 0 { panic(failed) }
    advise(page, size, syscall.MADV_NORMAL)
    for n := 0; n < 100; n++ { advise(page, size, syscall.MADV_DONTNEED) }
    fmt.Println(`{"result":0}`)
}"""


def test_go_calls_pair_while_the_goroutines_own_page_is_not_mapped(host, tmp_path):
    """NUMA balancing and the split of a huge page do that. This drops a shared page's mapping."""
    for arch, code in ("amd64", "MOVQ (TLS), AX; MOVQ AX"), ("arm64", "MOVD g"):
        (tmp_path / f"g_{arch}.s").write_text(f"TEXT ·goroutine(SB),4,$0-8\n{code}, r+0(FP); RET\n")
    (tmp_path / "go.mod").write_text("module app\ngo 1.17\n")
    build(tmp_path, "app.go", GO_UNMAPPED, "sh", "-c", "go build")
    (span,) = counts_of(host, [tmp_path], ["main.advise"])
    assert (span["count"], span["unmatched_entry"], span["unmatched_exit"]) == (101, 0, 0)


@pytest.mark.lab
@pytest.mark.parametrize("kernel", ["6.1-amd64", "6.12-arm64"])
def test_go_on_the_oldest_kernel_and_on_arm64(tmp_path, kernel):
    build(tmp_path, "app.go", GO, "env", f"GOARCH={kernel[-5:]}", "CGO_ENABLED=0", "go", "build")
    with Guest(kernel, "--add", tmp_path / "app") as guest:
        check_go(guest)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.17", "1.26"])
def test_the_oldest_and_the_newest_go(host, tmp_path, version):
    go = conda(f"go-{version}", f"go-nocgo={version}") / "bin/go"
    build(tmp_path, "app.go", GO, "env", "CGO_ENABLED=0", go, "build")
    check_go(host, tmp_path)


RUST = """mod shop {
        #[inline(never)] pub fn risky(n: i64) -> i64 { if n % 4 == 0 { panic!("no") } n }
        pub struct Till(pub i64);
        impl Till { #[inline(never)] pub fn add(&mut self, n: i64) { self.0 += n } }
    }
    fn main() {
        std::panic::set_hook(Box::new(|_| {}));
        let mut till = shop::Till(0);
        for n in 0..99 + std::env::args().count() as i64 {
            till.add(std::panic::catch_unwind(|| shop::risky(n)).unwrap_or(-1)) }
        println!("{{\\"result\\":{}}}", till.0)
    }"""


@pytest.mark.slow
def test_rust_with_panics(host, tmp_path):
    build(tmp_path, "app.rs", RUST, shutil.which("rustc") or conda("rust", "rust") / "bin/rustc",
          "-O", "-Clinker=gcc")
    found = counts_of(host, [tmp_path], ["app::shop::risky", "add"])
    assert [(span["count"], lost(span)) for span in found] == [(75, 25), (100, 0)]


def test_the_probes_of_debians_python(host, tmp_path):
    shutil.copy("/usr/bin/python3", tmp_path)
    result = host.run("""sampletop -J -S none --span usdt:./python3:gc__start -- ./python3 -c '
import gc, json, os
gc.disable()
for _ in range(50): gc.collect()
print(json.dumps({"runs": sum(each["collections"] for each in gc.get_stats())}), flush=True)
os._exit(0)' 2>&1""", tmp_path)
    span = timed(result, "gc__start")
    assert (span["count"], lost(span)) == (result.having("runs")[0]["runs"], 0)


MARKS = re.search(r"#define MARK.*?\n\n", (TESTS / "workloads/exits.c").read_text(), re.S)[0]


def test_a_slow_call_between_two_probes_has_the_stack_of_its_longest_wait(host, tmp_path):
    """Each call also has two brief waits, which can be as long when the machine is busy."""
    build(tmp_path, "app.c", MARKS + """void brief(void) { poll(0, 0, 1); ppoll(0, 0, &(long[2])
            { 0, 1000 }, 0); }
        void lengthy(void) { usleep(20000); }
        int main(void) { for (int i = 0; i < 16; i++) {
            MARK("a__start", "0"); brief(); lengthy(); MARK("a__done", "0"); } }""",
          "gcc", "-w", "-o", "app")
    result = host.run("sampletop -J --explain --span usdt:app:a-start -- ./app 2>&1", tmp_path)
    calls = [call for call in summed(result, "a-start")["slow_calls"]
             if call["waits"][0]["on"] == "clock_nanosleep"]
    assert calls and all("lengthy" in call["stack"] for call in calls)


def test_a_semaphore_that_the_kernel_finds_only_in_a_running_process(host, tmp_path):
    build(tmp_path, "app.c", MARKS + """__attribute__((section(".probes"))) volatile short on;
        int main(void) { for (puts(""), fflush(0);; usleep(1000))
            if (on) { MARK("a__start", "on"); MARK("a__done", "on"); } }""",
          "gcc", "-w", "-fuse-ld=lld", "-o", "app")
    refused = host.run("sampletop --span usdt:app:a-start -- ./app", tmp_path)
    assert refused.status != 0 and re.search("separate-loadable-segments.* -p", refused.err)
    result = host.run("""./app >up & app=$!; ready up
        start -S none -d 0.2 -p $app --span usdt:app:a-start; more 2; stop; kill $app""", tmp_path)
    assert count(spans(result, "a-start")) > 0


def test_a_library_of_a_running_process_in_a_container_and_of_no_other(host):
    """The other process has the very same files. Only the first may get the probes."""
    result = host.run(f"""{COPY} mkdir box
        unshare -mp --kill-child sh -c 'mount -t tmpfs none box; cp app box/inner
            box/inner framed - 600 1000 >/dev/null & echo >up; exec box/inner framed - 600 1000' \\
            >/dev/null & box=$!
        ready up; until [ $(pgrep -cx framed --ns $(pgrep -P $box) --nslist pid) = 2 ]; do :; done
        first=$(pgrep -P $box); other=$(pgrep -P $first); echo "{{\\"pid\\":$first}}"
        start -S none -d 0.2 -p $first --span user:inner:framed --span user:libc:usleep; more 2
        grep -c uprobes /proc/$first/maps /proc/$other/maps | sed 's/.*:/traps /'
        stop; kill -9 $box""")
    first = result.having("pid")[0]["pid"]
    assert re.findall(r"^traps (\d)", result.out, re.M) == ["1", "0"]
    for name in (rf"user:/proc/{first}/root/.*/box/inner:framed", r"user:/.*/libc\.so\.6:usleep"):
        rows = [row for row in spans(result, "") if re.fullmatch(name, row["name"])]
        assert count(rows) > 0 and {task["pid"] for row in rows for task in row["tasks"]} == {first}


@pytest.mark.slow
def test_a_function_that_is_called_too_often_is_dropped(machine):
    result = machine.run(f"""{COPY} start -S none -d 0.3 --span user:./app:framed
        ./app framed 1 600 & caller=$!
        until grep -q '"dropped":"' out.jsonl; do more 1; done; more 2; kill $caller; wait $caller
        stop""")
    rows = spans(result, "framed")
    before = [row for row in rows if row["count"] is not None]
    assert re.search(r"took about \d+% of a CPU.*--force", rows[-1]["dropped"])
    assert rows[-1]["count"] is None and 0 < count(before) < result.truth["calls"]
    assert any("framed is dropped" in (frame.get("notice") or "") for frame in result.frames)
    assert max(frame["cost"]["hooks_pct"] for frame in result.frames) > 25
    assert result.truth["wrong"] == 0


@pytest.mark.only("6.1-amd64", "6.12-arm64", "newest-amd64")
def test_a_program_is_as_it_was_when_sampletop_is_killed_amid_its_calls(guest):
    """More of them than CPUs, so that their runs of the BPF program are preempted."""
    result = guest.run(f"""{COPY}
        for i in 1 2 3 4; do ./app framed - 600 & all="$all $!"; done
        start -S none -d 0.3 --force --span user:./app:framed; more 6; kill -9 $monitor
        wait $monitor; cat out.jsonl; kill $all; for each in $all; do wait $each || exit; done""")
    assert [each["wrong"] for each in result.having("calls")] == [0] * 4
    rows = spans(result, "framed")
    assert count(rows) > 0 and not rows[-1]["dropped"] and count(rows, "unmatched_entry") == 0


def test_the_probes_go_before_their_file_is_written_over(host, cpp):
    result = host.run(f"""{COPY} cp app gone
        start -S none -d 0.2 --span user:./app:framed --span user:./gone:framed
        cp {cpp}/app app; rm gone; ./app; {cpp}/app; more 2; stop""")
    written, gone = result.frames[-1]["spans"]
    assert "opened for writing" in written["dropped"] and "replaced" in gone["note"]
    copy, original = result.having("result")
    assert copy == original


def test_the_probes_go_before_sampletop_is_suspended(host):
    result = host.run(f"""{COPY} start -S none -d 0.2 --span user:./app:framed
        kill -TSTP $monitor; until grep -q ') T' /proc/$monitor/stat; do sleep 0.01; done
        dd if=/dev/null of=app oflag=nonblock status=none || exit
        kill -CONT $monitor; more 2; stop""")
    assert "suspended" in result.frames[-1]["spans"][0]["dropped"]


def test_a_call_that_has_been_left_is_not_in_flight(host, tmp_path):
    build(tmp_path, "app.c", """#include <setjmp.h>
        #include <unistd.h>
        jmp_buf top;
        __attribute__((noipa)) void leave(char *room) { longjmp(top, 1); }
        __attribute__((noipa)) void deep(void) { char room[9999]; leave(room); }
        __attribute__((noipa)) void stay(void) { write(1, "\\n", 1); for (;;) pause(); }
        int main(void) { if (!setjmp(top)) deep(); stay(); }""", "gcc", "-O1", "-w", "-o", "app")
    result = host.run("""start -S none -d 0.2 --span user:./app:leave --span user:./app:stay
        ./app >up & ready up; more 2; tail -n 1 out.jsonl; kill $!; wait $!; more 2; stop""",
                      tmp_path)
    assert [span["in_flight"] for span in result.frames[0]["spans"]] == [0, 1]
    assert [span["in_flight"] for span in result.frames[-1]["spans"]] == [0, 0]
    assert (lost(*spans(result, "leave")), lost(*spans(result, "stay"))) == (1, 1)


@pytest.mark.only("newest-amd64")
def test_no_uprobe_program_has_a_stack_of_its_cpus_though_others_have(guest):
    result = guest.run(f"""{COPY}
        start -S none --span user:./app:framed --span usdt:./app:round-start
        for id in $(cat /proc/$monitor/fdinfo/* | sed -n 's/^prog_id://p' | sort -u); do
            load bpf-stack - 0 $id; done; halt""")
    programs = result.having("is_private")
    assert [each["is_private"] for each in programs if each["is_uprobe"]] == [0, 0]
    assert any(each["is_private"] for each in programs)


def test_a_trigger_knows_a_function_by_its_name(host):
    result = host.run(f"""{COPY} sampletop -J -S none -d 0.2 --span user:./app:relay \\
        --trigger 'span:relay>1ms' --after 0 -- ./app exits - 60 {ROUNDS} 2>&1""")
    assert "span:relay>1ms fired" in result.out
