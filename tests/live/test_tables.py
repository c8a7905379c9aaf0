"""Code that has no .eh_frame or no symbol of its own, and files that are new to a run."""
import json
import subprocess

import pytest

from debian import unpacked
from image import ARCHES
from machines import Guest, absent
from stacks import Folded, compile_c, profile

pytestmark = pytest.mark.shared

APART = """#include <time.h>
    #define APART __attribute__((noipa))
    static long until = 150000;
    APART void grind(void) { while (clock() < until) for (volatile int i = 0; i < 99999; i++); }
    APART void brew(int n) { volatile char pot[n]; pot[0] = 1; grind(); pot[1] = 2; }
    """
PLAIN = APART + "int main(int n) { brew(n + 99); return 0; }"
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fomit-frame-pointer"]
BREWING = r"^app;_start;.*;main;brew;grind"


def only_x86(host):
    if host.arch != "amd64":
        absent("its assembly is for x86-64")


@pytest.mark.parametrize("packed", ["", "-gz"])
def test_the_rules_of_debug_frame_are_followed(host, tmp_path, packed):
    compile_c(tmp_path / "app", PLAIN, "-g", *packed.split(), *NO_TABLES)
    result = host.run("SAMPLETOP_HIDE_HOOKS=decoder sampletop -q --folded - --summary s -- ./app",
                      tmp_path)
    Folded(result.out).check_all("grind", BREWING)


MUSL = r"""#include <pthread.h>
    #include <regex.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <time.h>
    #define APART __attribute__((noipa))
    static volatile int sink;
    APART int compare(const void *a, const void *b) {
        for (int i = 0; i < 99; i++) sink++;
        return *(int *)a - *(int *)b; }
    APART void sort(void) {
        int v[99]; for (int i = 0; i < 99; i++) v[i] = rand();
        qsort(v, 99, sizeof(int), compare); sink++; }
    APART void print(void) {
        char text[99]; regex_t pattern; regcomp(&pattern, "[0-9]+e", REG_EXTENDED);
        for (int i = 0; i < 30; i++) {
            snprintf(text, 99, "%s %Lg %d", "x", 1.5L / (i + 7), i); strtod(text + 2, 0);
            regexec(&pattern, text, 0, 0, 0); }
        regfree(&pattern); }
    APART void on_signal(int number) { sort(); sink++; }
    APART void *work(void *micros) {
        for (long end = clock() + (long)micros; clock() < end;) { print(); raise(SIGUSR1); }
        return 0; }
    int main(int count, char **words) {
        pthread_t thread; void *micros = (void *)atol(words[1]);
        signal(SIGUSR1, on_signal); work(micros);
        pthread_create(&thread, 0, work, micros); pthread_join(thread, 0); }"""


def check_musl(folded, is_named=True):
    assert folded.having(r"\[cut:") <= 0.05 * folded.total()
    if not is_named:
        return
    root = r"^app;(\[cut:|(_start;[^;]+;main|[^;]+;[^;]+);work;"
    folded.check_all(";compare", root + r".*;on_signal;sort;([^;]+;)+compare)")
    folded.check_all(";vfprintf", root + "print;(snprintf;)?vsnprintf;vfprintf)")


@pytest.mark.parametrize("options", ["", pytest.param("-static", marks=pytest.mark.slow),
                                     pytest.param("-static -s", marks=pytest.mark.slow)])
def test_musl_is_followed_by_its_instructions(host, tmp_path, options):
    subprocess.run(["musl-gcc", "-O2", "-xc", "-", "-o", "app", *options.split()], input=MUSL,
                   text=True, check=True, cwd=tmp_path)
    check_musl(profile(host, "./app 300000", tmp_path)[1], "-s" not in options.split())


@pytest.mark.lab
@pytest.mark.parametrize("kernel", ["6.1-amd64", "6.12-arm64"])
def test_musl_is_followed_on_the_oldest_kernel_and_on_arm64(tmp_path, kernel):
    arch = kernel.rsplit("-", 1)[1]
    triplet = ARCHES[arch].triplet.replace("gnu", "musl")
    tree = unpacked(f"musl-{arch}", arch, ["musl-dev", "libgcc-12-dev"], "musl|libgcc-12")
    parts = tree / "usr/lib" / triplet
    subprocess.run(["clang", f"--target={triplet}", "-O2", "-static", "-nostdlib", "-fuse-ld=lld",
                    f"-isystem{tree}/usr/include/{triplet}", "-Dnoipa=noinline", *NO_TABLES, "-xc",
                    "-", "-xnone", parts / "crt1.o", parts / "libc.a",
                    next(tree.rglob("libgcc.a")), "-o", "app"],
                   input=MUSL, text=True, check=True, cwd=tmp_path)
    with Guest(kernel, "--add", tmp_path / "app") as guest:
        check_musl(profile(guest, "app 1500000")[1])


def test_code_on_whose_stack_two_ways_disagree_gets_no_guess(host, tmp_path):
    """On one way it has pushed a word that looks like a return address, and on the other not."""
    only_x86(host)
    compile_c(tmp_path / "app", APART + r"""void uneven(int);
        __asm__(".globl uneven; uneven: push %rbp; xor %ebp, %ebp; test %edi, %edi; jz 1f;"
                "lea brew+9(%rip), %rax; push %rax; push %rax;"
                "1: call grind; mov $231, %eax; xor %edi, %edi; syscall; pop %rbp; ret");
        int main(int n) { uneven(n); return 1; }""")
    profile(host, "./app", tmp_path)[1].check_all("grind", r"^app;\[cut:no_table\];uneven;grind")


def test_assembly_with_no_sizes_has_its_names_and_its_callers(host, tmp_path):
    only_x86(host)
    compile_c(tmp_path / "app", APART + r"""void by_hand(void);
        __asm__(".globl by_hand; by_hand: push %rbx; call helper; pop %rbx; ret;"
                "helper: sub $24, %rsp; call grind; add $24, %rsp; ret");
        int main(void) { by_hand(); return 0; }""")
    profile(host, "./app", tmp_path)[1].check_all(
        "grind", "^app;_start;.*;main;by_hand;helper;grind")


@pytest.mark.parametrize("options", ["", pytest.param("-static", marks=pytest.mark.slow)])
def test_a_coroutine_is_whole_at_its_own_entry(host, tmp_path, options):
    compile_c(tmp_path / "app", APART + """#include <ucontext.h>
        static ucontext_t back, own; static char stack[65536];
        APART void entry(void) { brew(9); until++; }
        int main(void) {
            getcontext(&own); own.uc_stack = (stack_t){ stack, 0, sizeof(stack) };
            own.uc_link = &back; makecontext(&own, entry, 0); return swapcontext(&back, &own); }
        """.replace("#include", "\n#include"), *options.split())
    profile(host, "./app", tmp_path)[1].check_all(
        "grind", r"^app;(?!\[cut)[^;]+;entry;brew;grind")


@pytest.mark.parametrize("options", ["-Wl,-z,lazy", "-fcf-protection -Wl,-z,ibtplt,-z,now"])
def test_a_stub_of_the_plt_is_named_for_its_function(host, tmp_path, options):
    only_x86(host)
    compile_c(tmp_path / "lib.so", "void one(void) {} void two(void) {}", "-shared", "-fPIC")
    compile_c(tmp_path / "app", """#include <time.h>
        void one(void), two(void);
        int main(void) {
            while (clock() < 400000) for (int i = 0; i < 99999; i++) one(), two(); }""",
              *options.split(), "-xnone", tmp_path / "lib.so")
    _, folded = profile(host, "./app", tmp_path)
    assert folded.having(";main;(one|two)@plt$") and not folded.having(r";main;(app\+|\[app)")


@pytest.mark.parametrize("flags", ["MAP_PRIVATE", "MAP_SHARED"])
def test_code_that_was_moved_to_other_pages_keeps_its_names(host, tmp_path, flags):
    compile_c(tmp_path / "app", "#define _GNU_SOURCE\n" + APART.replace(
        "noipa", "noipa, aligned(65536)") + f"""
        #include <string.h>
        #include <sys/mman.h>
        int main(void) {{
            void *copy = mmap(0, 65536, PROT_READ | PROT_WRITE, {flags} | MAP_ANONYMOUS, -1, 0);
            mprotect(memcpy(copy, grind, 65536), 65536, PROT_READ | PROT_EXEC);
            if (mremap(copy, 65536, 65536, MREMAP_FIXED | MREMAP_MAYMOVE, grind) != grind) return 1;
            brew(9); return 0; }}""", "-fno-toplevel-reorder", "-fno-reorder-functions")
    _, folded = profile(host, "./app", tmp_path)
    folded.check_all(r"grind|\[jit", BREWING)


def test_a_perf_map_that_comes_at_the_end_names_all_samples_also_a_forked_childs(host, tmp_path):
    only_x86(host)
    compile_c(tmp_path / "app", r"""#include <stdio.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <sys/wait.h>
        #include <time.h>
        #include <unistd.h>
        int main(void) {
            static const char loop[] = "\x55\x48\x89\xe5\xb9\0\0\x10\0\xff\xc9\x75\xfc\x5d\xc3";
            void *code = memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), loop, 15);
            char path[64]; int child = fork();
            while (clock() < 350000) ((void (*)(void))code)();
            if (!child) return 0;
            wait(0); sprintf(path, "/tmp/perf-%d.map", getpid());
            printf("{\"map\":\"%s\"}\n", path);
            fprintf(fopen(path, "w"), "%p f Mill.grind\n", code); }""")
    result, folded = profile(host, "./app", tmp_path, "-d 0.1 --record file")
    host.run(f"rm {result.having('map')[0]['map']}")
    assert folded.having(";main;Mill.grind$") > 0.8 * folded.total() and not folded.having("jit")
    summary = json.loads((tmp_path / "file").read_text().splitlines()[-1])
    assert summary["functions"][0]["name"] == "Mill.grind"
    assert "[jit]" not in [function["name"] for function in summary["functions"]]


def test_a_program_and_a_library_that_are_gone_within_milliseconds_are_whole(host, tmp_path):
    compile_c(tmp_path / "lib.so", APART.replace("150000", "15000"), "-shared", "-fPIC")
    compile_c(tmp_path / "app", "void brew(int); int main(void) { brew(9); return 0; }", "-xnone",
              tmp_path / "lib.so")
    _, folded = profile(host, "sh -c './app; :'", tmp_path)
    folded.check_all("grind|lib.so", BREWING)
    assert "file still loading" not in (tmp_path / "sum").read_text()


@pytest.mark.slow
def test_one_compile_is_whole(host, tmp_path):
    (tmp_path / "many.c").write_text("".join(
        f"int f{n}(int *v) {{ int s = 0; for (int i = 0; i < {n}; i++) s += v[i] * i; return s; }}"
        for n in range(150)))
    _, folded = profile(host, "gcc -O3 -c many.c", tmp_path)
    assert folded.having(r"^cc1;_start;") and folded.having(r"\[cut:") <= 0.05 * folded.total()
