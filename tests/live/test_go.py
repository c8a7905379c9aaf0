"""Go's stacks, from its own table: for each format of that, and each way of linking."""
import os
import re
import subprocess

import pytest

from debian import CACHE, locked
from image import sysroot_of
from machines import Guest
from stacks import conda, profile

pytestmark = pytest.mark.shared

SOURCE = """package main
CGO
import ("fmt"; "os"; "runtime"; "strconv"; "time")
var sink int
var kept [][]*int

// It is small enough to be inlined in any version,
// and takes most of the time of its caller.

func stir(n int) int { return n*7 + n>>3*n/(n|1) } // line 10
//go:noinline
func grind() {
    for i := 0; i < 99999; i++ { sink = stir(sink) } // line 13
}
//go:noinline
func litter() { for i := 0; i < 20; i++ { kept = append(kept[len(kept)/99:], make([]*int, 9999)) } }
//go:noinline
func repeat(call func(), ms int) {
    for end := time.Now().Add(time.Duration(ms) * time.Millisecond); time.Now().Before(end); {
        call() // line 20
    }
}
func main() {
    ms, _ := strconv.Atoi(os.Args[1])
    repeat(grind, ms) // line 25
    repeat(func() { litter(); runtime.GC() }, ms)
    IN_C
    fmt.Fprintln(os.Stderr, sink)
}"""
IN_C = ("// __attribute__((noipa)) static void churn(void) { for (volatile int i = 0; i < 999999; "
        'i++); }\nimport "C"')
# A thread ends with the goroutine that is locked to it, so the scheduler has to start another.
STARTS_THREADS = """package main
import "C"
import ("os"; "runtime"; "strconv"; "time")
func main() {
    ms, _ := strconv.Atoi(os.Args[1])
    done := make(chan bool)
    for end := time.Now().Add(time.Duration(ms) * time.Millisecond); time.Now().Before(end); {
        go func() { runtime.LockOSThread(); done <- true }()
        <-done
    }
}"""
ROOT = r"^app;runtime\.goexit \(asm_\w+\.s:\d+\);runtime\.main \(proc\.go:\d+\);"


def compile_go(folder, source, version, options, **environment):
    go = "go" if version == "debian" else conda(f"go-{version}", f"go-nocgo={version}") / "bin/go"
    (folder / "app.go").write_text(source)
    subprocess.run([go, "build", *options, "app.go"], cwd=folder, check=True, env={
        **os.environ, "GOCACHE": CACHE / "go-builds", "GOPATH": folder / "go", "CC": "gcc",
        "CGO_ENABLED": str(int('import "C"' in source)), **environment})
    return folder / "app"


def build(folder, version, options, cgo=False, **environment):
    # The two imports share a line, so that the lines have the same numbers with C and without.
    source = (SOURCE.replace("CGO\n", IN_C + "; " if cgo else "\n")
              .replace("IN_C", "repeat(func() { C.churn() }, ms)" * cgo))
    return compile_go(folder, source, version, options, **environment)


def check_routes(folded):
    folded.check_all(r"main\.stir", ROOT + r"main\.main \(app\.go:25\);main\.repeat \(app\.go:20\);"
                     r"main\.grind \(app\.go:13\);main\.stir \(app\.go:10\)_\[i\]")
    # The collector works on the thread's own stack, beneath the goroutine that it does it for.
    collecting = folded.having(r"runtime\.gcDrain ")
    assert folded.having(r"^app;runtime\.goexit .*;runtime\.gcBgMarkWorker .*;runtime\.systemstack "
                         r".*;runtime\.gcDrain ") >= 0.9 * collecting > 0
    assert not folded.having(r";\[app\]|;app\+0x.*;runtime\.")


STRIPPED = "-ldflags=-s -w"


@pytest.mark.parametrize("version, options", [
    ("debian", [STRIPPED]), *(pytest.param(*each, marks=pytest.mark.slow) for each in [
        ("debian", []), ("1.17", [STRIPPED]), ("1.17", [STRIPPED, "-buildmode=pie"]),
        ("1.18", [STRIPPED]), ("1.20", [STRIPPED, "-buildmode=pie"]), ("1.21", [STRIPPED]),
        ("1.26", [STRIPPED]), ("1.26", ["-buildmode=pie"])])], ids=lambda each: "".join(each))
def test_names_lines_and_inlining_come_from_its_own_table(host, tmp_path, version, options):
    build(tmp_path, version, options)
    check_routes(profile(host, "./app 300", tmp_path, "--lines")[1])


@pytest.mark.slow
@pytest.mark.parametrize("version, options", [("debian", [STRIPPED, "-buildmode=pie"]),
                                              ("1.26", [])], ids=lambda each: "".join(each))
def test_c_hangs_beneath_the_goroutine_that_has_called_it(host, tmp_path, version, options):
    build(tmp_path, version, options, cgo=True)
    _, folded = profile(host, "./app 300", tmp_path, "--lines")
    check_routes(folded)
    folded.check_all(r"asmcgocall [^;]*;", ROOT + r".*;runtime\.cgocall |^app;runtime\.(rt0|m)"
                     r"|runtime\.(newm1|_cgo)")
    assert folded.having(ROOT + r".*;main\._Cfunc_churn .*;runtime\.asmcgocall [^;]*;") > 20


def check_thread_starts(folded):
    folded.check_all(r"asmcgocall [^;]*;_cgo_sys_thread_start",
                     r";runtime\.newm1 [^;]*;runtime\.asmcgocall ")


@pytest.mark.slow
@pytest.mark.parametrize("version", ["debian", "1.17", "1.20", "1.21", "1.26"])
def test_c_that_the_scheduler_calls_hangs_beneath_the_scheduler(host, tmp_path, version):
    compile_go(tmp_path, STARTS_THREADS, version, [])
    check_thread_starts(profile(host, "./app 1000", tmp_path, "--lines")[1])


@pytest.mark.lab
@pytest.mark.parametrize("version", ["debian", "1.26"])
def test_c_that_the_scheduler_calls_has_its_callers_on_arm64(tmp_path, version):
    with locked("builds"):
        compiler = f"clang --target=aarch64-linux-gnu --sysroot={sysroot_of('arm64')}"
    app = compile_go(tmp_path, STARTS_THREADS, version, [], GOARCH="arm64", CC=compiler,
                     CGO_LDFLAGS="-fuse-ld=lld")
    with Guest("6.12-arm64", "--add", app) as guest:
        check_thread_starts(profile(guest, "app 3000", options="--lines")[1])


@pytest.mark.lab
@pytest.mark.parametrize("kernel", ["6.1-amd64", "6.1-arm64"])
def test_it_holds_on_the_oldest_kernel_and_on_arm64(tmp_path, kernel):
    with Guest(kernel, "--add", build(tmp_path, "debian", [STRIPPED],
                                      GOARCH=re.sub(".*-", "", kernel))) as guest:
        check_routes(profile(guest, "app 1500", options="--lines")[1])
