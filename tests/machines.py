"""Places where a shell script can be run: this machine, or a guest of the lab."""
import contextlib
import dataclasses
import json
import os
import pathlib
import re
import signal
import subprocess
import tempfile
import time

import pytest

TESTS = pathlib.Path(__file__).resolve().parent
BUILD = pathlib.Path(os.environ.get("SAMPLETOP_BUILD", TESTS.parent / "build/strict"))
VERSION = re.search(r"\[([\d.]+)\]", (TESTS.parent / "configure.ac").read_text())[1]
KERNELS = ["6.1-amd64", "6.12-amd64", "6.1-arm64", "6.12-arm64", "6.1-rt-amd64", "newest-amd64"]
ABSENT = "this machine cannot run it: "
HOST_IPI_HZ = 5000  # a busy server's traffic; a storm is 60,000 or more, and is left to the guests
WITH_KVM = [name for name in KERNELS if "rt" not in name]  # which refuses it under emulation

# start runs sampletop -J in the background and returns once it counts; stop ends it and prints.
# ready waits for a file, and more for so many further frames.
PRELUDE = """
start() {
    : >out.jsonl
    sampletop -J "$@" >out.jsonl &
    monitor=$!
    until [ -s out.jsonl ]; do kill -0 $monitor 2>&- || exit 99; sleep ${POLL:-0.05}; done
}
halt() { kill $monitor; wait $monitor || exit; }
stop() { halt; cat out.jsonl; }
ready() { until [ -s $1 ]; do sleep ${POLL:-0.05}; done; }
frames() { grep -c '^{"type":"frame' ${1:-out.jsonl}; }
more() {
    goal=$(($(frames $2) + $1))
    until [ $(frames $2) -ge $goal ]; do sleep ${POLL:-0.05}; done
}
interrupts() {
    echo "{\\"interrupts\\":\\"$(tr '\\n\\t' '| ' </proc/interrupts)\\"}"
}
"""


def absent(what):
    """Skips a test. Something other than sampletop must have shown what the machine lacks."""
    pytest.skip(ABSENT + what)


def check_fit_for_this_machine(script):
    assert not re.search(r"--force|load (hog|slow-timers)|--rt\b|func:(?!vfs_raed)", script), \
        "what could hang a kernel belongs in a guest"


def environment(folder):
    """This build's programs, no storms, no reading of others' locks, and no user's settings."""
    path = f"{BUILD}:{BUILD}/tests/workloads:{BUILD}/tests/screens:{os.environ['PATH']}"
    kept = {name: value for name, value in os.environ.items()
            if not name.startswith(("SUDO_", "NO_COLOR", "TMUX"))}
    return {**kept, "PATH": path, "LC_ALL": "C.UTF-8", "TZ": "UTC",
            "XDG_CONFIG_HOME": f"{folder}/config", "LOAD_MAX_IPI_HZ": str(HOST_IPI_HZ),
            "SAMPLETOP_READS_CHOSEN": "1"}


def eventually(test, seconds=20, complaint=lambda: "it never held"):
    """The limit only ends a test that has failed; it measures nothing."""
    deadline = time.monotonic() + seconds
    while True:
        # Only a look begun after the limit counts, as we may be kept from running ourselves.
        is_last = time.monotonic() >= deadline
        if result := test():
            return result
        assert not is_last, complaint()
        time.sleep(0.03)


def is_running(pid):
    try:
        return ") Z " not in pathlib.Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def descriptors(pid):
    """What a process keeps open. A file that it opens for a moment is missing from some look."""
    def look():
        time.sleep(0.03)
        found = set()
        for path in pathlib.Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                found.add((path.name, os.readlink(path)))
        return found

    return [target for _, target in set.intersection(*(look() for _ in range(8)))]


def footprint(pid):
    """The count of its descriptors, and its private memory in kB."""
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return len(descriptors(pid)), int(re.search(r"RssAnon:\s*(\d+)", status)[1])


def read_recording(path):
    """Its finished lines."""
    return Result(0, path.read_bytes().rpartition(b"\n")[0].decode() if path.exists() else "", "")


@dataclasses.dataclass
class Result:
    status: int
    out: str
    err: str

    def __post_init__(self):
        self._lines = None

    @property
    def lines(self):
        assert self.status == 0, self.err
        if self._lines is None:
            self._lines = [json.loads(line) for line in self.out.split("\n") if line[:1] == "{"]
        return self._lines

    def of_type(self, name):
        return [line for line in self.lines if line.get("type") == name]

    def having(self, key):
        return [line for line in self.lines if key in line and "type" not in line]

    @property
    def header(self):
        return self.of_type("header")[0]

    @property
    def frames(self):
        return self.of_type("frame")

    @property
    def truth(self):
        """What the first workload to finish said of itself."""
        return self.having("cpu_seconds")[0]


class Host:
    name = "host"
    emulated = False
    arch = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]
    hz = 499

    def run(self, script, folder=None, timeout=180):
        check_fit_for_this_machine(script)
        with tempfile.TemporaryDirectory() as scratch:
            os.chmod(scratch, 0o755)
            shell = subprocess.Popen(["sh", "-c", PRELUDE + script], cwd=folder or scratch,
                                     env=environment(folder or scratch), process_group=0,
                                     stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                     stderr=subprocess.PIPE)
            try:
                out, err = shell.communicate(timeout=timeout)
            except BaseException:
                # A script that hangs must not leave its loads running under the next test.
                os.killpg(shell.pid, signal.SIGKILL)
                shell.wait()
                raise
        return Result(shell.returncode, out.decode(), err.decode())


class Guest:
    """One boot, with a shell that takes script after script."""
    emulated = True
    hz = 99

    def __init__(self, kernel, *options):
        self.name = kernel
        self.arch = kernel.rsplit("-", 1)[1]
        self.command = [TESTS / "vm/run", kernel, "--timeout", "1800", *options, "--", "sh"]
        self.boot()

    def boot(self):
        self.lab = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.lab.stdin.close()
        assert self.lab.wait() == 0, "the guest failed, or its kernel complained"

    def run(self, script):
        self.lab.stdin.write(
            f"rm -rf /tmp/t; mkdir /tmp/t; cd /tmp/t; cat >.script <<'END OF SCRIPT'\n"
            f"{PRELUDE}{script}\nEND OF SCRIPT\nPOLL=0.2 sh .script >.out 2>.err </dev/null\n"
            "echo $? $(wc -c <.out) $(wc -c <.err); cat .out .err\n".encode())
        self.lab.stdin.flush()
        if not (answer := self.lab.stdout.readline()):
            # The test that met its end fails, and those that follow get a guest to run in.
            status = self.lab.wait()
            self.boot()
            raise AssertionError(f"the guest died during this script; the lab's status is {status}")
        status, out, err = map(int, answer.split())
        return Result(status, self.lab.stdout.read(out).decode(),
                      self.lab.stdout.read(err).decode())
