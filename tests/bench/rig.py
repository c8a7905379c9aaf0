"""Runs programs side by side, and turns their figures into ratios with a spread."""
import contextlib
import ctypes
import json
import os
import pathlib
import pty
import random
import re
import select
import signal
import statistics
import subprocess
import tempfile
import termios
import time

ROUNDS = int(os.environ.get("ROUNDS", 5))


def load(arguments):
    """What a workload said of itself."""
    return json.loads(subprocess.check_output(["load", *arguments.split()]))


def end(process):
    """bpftrace 0.17 can miss a signal, and then runs on until it gets another."""
    while process.poll() is None:
        process.send_signal(signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(30)


def kill(process):
    process.kill()
    process.wait()


@contextlib.contextmanager
def running(command, ready=None, ending=end, **options):
    """A shell command, from when its output has `ready` until the end of the block."""
    with tempfile.NamedTemporaryFile(dir=".") as said:
        process = subprocess.Popen(f"exec {command}", shell=True, start_new_session=True, **{
            "stdin": subprocess.DEVNULL, "stdout": said, "stderr": said, **options})
        process.said = pathlib.Path(said.name)
        try:
            while ready and ready not in process.said.read_text(errors="replace"):
                assert process.poll() is None, process.said.read_text()
                time.sleep(0.02)
            yield process
            assert process.poll() is None, f"{command} ended early"
        finally:
            ending(process)


class Screen:
    def __init__(self, master, pid):
        self.master, self.pid = master, pid

    def read(self, seconds, until=None):
        data, end = b"", time.monotonic() + seconds
        while not (until and re.search(until, data)) and (left := end - time.monotonic()) > 0:
            if select.select([self.master], [], [], left)[0]:
                data += os.read(self.master, 1 << 16)
        assert not until or re.search(until, data), data
        return data


@contextlib.contextmanager
def on_screen(command):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    with running(command, ending=kill, stdin=theirs, stdout=theirs, stderr=theirs,
                 preexec_fn=lambda: os.close(os.open(os.ttyname(0), os.O_RDWR))) as process:
        os.close(theirs)
        yield Screen(ours, process.pid)
    os.close(ours)


def cpu_seconds(pid):
    """Of all its threads, by the scheduler."""
    return time.clock_gettime(~pid << 3 | 2)


def resident_mib(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", pathlib.Path(f"/proc/{pid}/status").read_text())[1]
               ) / 1024


def bpf_objects(pid, kind):
    """The fields of each map or prog that it holds."""
    found = []
    for path in pathlib.Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.append(dict(re.findall(r"^(\w+):\s*(.*)", path.read_text(), re.M)))
    return list({fields[f"{kind}_id"]: fields for fields in found
                 if f"{kind}_type" in fields}.values())


def bpf_seconds(pid):
    """That its programs have run inside bpf_timed()."""
    return sum(int(program["run_time_ns"]) for program in bpf_objects(pid, "prog")) / 1e9


@contextlib.contextmanager
def bpf_timed():
    """The kernel times BPF programs for as long as this descriptor is open."""
    number, enable_stats = {"x86_64": 321, "aarch64": 280}[os.uname().machine], 32
    fd = ctypes.CDLL(None).syscall(number, enable_stats, ctypes.byref(ctypes.c_uint(0)), 4)
    assert fd >= 0, "BPF_ENABLE_STATS was refused"
    yield
    os.close(fd)


def interleaved(measure, subjects, rounds=ROUNDS):
    """By subject, a figure for each round. Each round has another order."""
    results, order = {name: [] for name in subjects}, random.Random(1)
    for _ in range(rounds):
        for name in order.sample(list(subjects), len(subjects)):
            results[name].append(measure(subjects[name]))
    return results


def part(results, key):
    return {name: [figures[key] for figures in rounds] for name, rounds in results.items()}


def beyond_alone(results):
    alone = results.pop("alone")
    return {name: [a - b for a, b in zip(rounds, alone)] for name, rounds in results.items()}


def lower_quartile(rounds):
    """For short rounds on a machine whose speed moves between levels: that of the faster level."""
    return sorted(rounds)[(len(rounds) - 1) // 4]


def show(title, unit, results, centre=statistics.median):
    print(f"\n{title} ({unit}; {centre.__name__.replace('_', ' ')}, least to most)")
    for name, rounds in results.items():
        print(f"  {name:28}{centre(rounds):9.4g}  {min(rounds):.4g} to {max(rounds):.4g}",
              flush=True)


def judge(results, ours, peer, most=None, least=None, centre=statistics.median):
    """The ratio of two centres, with a 95% interval from resampling whole rounds."""
    pairs, chance = list(zip(results[ours], results[peer])), random.Random(1)

    def ratio(rounds):
        a, b = map(centre, zip(*rounds))
        return a / b if b > 0 else float("inf")

    ratios = sorted(ratio(chance.choices(pairs, k=len(pairs))) for _ in range(2000))
    low, high = ratios[50], ratios[-50]
    said = f"  => {ours} / {peer}: {ratio(pairs):.4g} ({low:.4g} to {high:.4g})"
    if most:
        verdict = ("holds" if high <= most and (least is None or low >= least) else
                   "MISSED" if low > most or (least and high < least) else "inside the noise")
        said += f"; goal {f'{least} to' if least else 'at most'} {most:.3g}: {verdict}"
    print(said, flush=True)
