import collections
import os
import signal
import subprocess

import pytest

from machines import ABSENT, BUILD, KERNELS, Guest, Host, absent, environment

# Taken out of the environment, so that a pytest that a test starts adds nothing to the tally.
TALLY = os.environ.pop("SAMPLETOP_TALLY", None)
DURATIONS = os.environ.pop("SAMPLETOP_DURATIONS", None)
FAILURES = os.environ.pop("SAMPLETOP_FAILURES", None)


def pytest_configure():
    """nohup and a script's & hand on ignored signals, which the tests' own programs must not get.

    A handler, unlike SIG_IGN, ends at exec.
    """
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def host():
    assert not os.geteuid(), "live tests need root"
    if not {0, 1} <= os.sched_getaffinity(0):
        absent("live tests need CPUs 0 and 1")
    return Host()


@pytest.fixture(scope="session", params=["host", *KERNELS])
def machine(request):
    """This machine, and then each kernel of the lab."""
    if request.param == "host":
        yield request.getfixturevalue("host")
    else:
        with Guest(request.param) as guest:
            yield guest


@pytest.fixture
def guest(machine):
    """The lab's kernels alone, for what must not be done to a real machine."""
    assert machine.emulated
    return machine


@pytest.fixture
def load(host, tmp_path):
    """Starts workloads, and ends them after the test."""
    started = []

    def start(*arguments):
        # By its bare name, so that its command line is the same in any checkout.
        started.append(subprocess.Popen(["load", *arguments], env=environment(tmp_path),
                                        stdout=subprocess.PIPE))
        return started[-1]

    yield start
    for process in started:
        process.terminate()
    try:
        for process in started:
            process.wait(60)  # a workload that hangs fails its test, and not the whole run
    finally:
        for process in started:
            process.kill()


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """The path of a made-up recording; tests/screens/recording.c says what is in it."""
    folder = tmp_path_factory.mktemp("recordings")

    def generate(cpus, frames=8):
        path = folder / f"{cpus}-{frames}.jsonl"
        if not path.exists():
            path.write_bytes(subprocess.check_output(
                [BUILD / "tests/screens/recording", str(cpus), str(frames)]))
        return path

    return generate


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "machine" in item.fixturenames and item.callspec.params["machine"] != "host":
            item.add_marker("lab")
        if item.get_closest_marker("lab") or item.get_closest_marker("sweep"):
            item.add_marker(pytest.mark.xdist_group(guest_of(item)))
    items[:] = [item for item in items if applies(item)]


def guest_of(item):
    """Tests that have a guest in common go to one worker, which boots it once."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    for fixture in ("machine", "six", "twelve", "unpreemptible"):
        if fixture in item.fixturenames:
            return f"{fixture}-{params.get(fixture, '')}"
    return "-".join([item.originalname, *map(str, params.values())])


def applies(item):
    only = item.get_closest_marker("only")
    if only and (only.kwargs or not set(only.args) <= set(KERNELS)):
        raise pytest.UsageError(f"{item.nodeid}: only{only.args} must name some of {KERNELS}")
    if "machine" not in item.fixturenames:
        if only:
            raise pytest.UsageError(f"{item.nodeid}: only() needs the fixture machine or guest")
        return True
    machine = item.callspec.params["machine"]
    if machine == "host":
        return "guest" not in item.fixturenames
    return not only or machine in (only.args or ["6.12-arm64"])


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and ABSENT not in report.longrepr[2]:
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]}, but only what absent() names may be skipped"


def pytest_runtest_logreport(report):
    """pytest tells of a failure only at its end, which can be half an hour later."""
    if FAILURES and report.failed:
        with open(FAILURES, "a") as file:
            print(f"== {report.nodeid}", report.longreprtext, sep="\n", file=file)


def write_durations(stats):
    seconds = collections.Counter()
    for report in (report for reports in stats.values() for report in reports):
        if isinstance(report, pytest.TestReport):
            seconds[report.nodeid] += report.duration
    with open(DURATIONS, "a") as file:
        file.writelines(f"{spent:.1f} {name}\n" for name, spent in seconds.items())


def pytest_terminal_summary(terminalreporter):
    if DURATIONS:
        write_durations(terminalreporter.stats)
    counts = {name: len(terminalreporter.stats.get(name, []))
              for name in ("passed", "failed", "error", "skipped")}
    if TALLY:
        with open(TALLY, "a") as tally:
            print(counts["passed"], counts["failed"] + counts["error"], counts["skipped"],
                  file=tally)
