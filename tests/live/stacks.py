"""Stacks out of frames, and small programs to take them of."""
import collections
import re
import shutil
import subprocess

from debian import from_conda
from frames import BUSY, count, five_sigma, ipi_list, samples
from machines import absent

Stack = collections.namedtuple("Stack", "comm pid tid cpu cut user kernel count ns")

SPINNER = """
    #include <unistd.h>
    static volatile unsigned long sink;
    __attribute__((noipa)) static void leaf(void) { for (int i = 0; i < 999; i++) sink++; }
    __attribute__((noipa)) static void middle(void) { for (;;) leaf(); }
    int main(void) { alarm(100); middle(); }"""


def stacks(frames, inlined=None, **fields):
    """With the names of their frames, the outermost first. An inlined one is left out, or else
    gets that ending."""
    found = []
    for section in (frame["stacks"] for frame in frames if frame["stacks"]):
        for row in section["rows"]:
            path, call = [], row["call"]
            while call is not None:
                call, function = section["calls"][call]
                if not (function := section["functions"][function]).get("inlined"):
                    path.insert(0, function)
                elif inlined:
                    path.insert(0, {**function, "name": function["name"] + inlined})
            user, kernel = (tuple(f["name"] for f in path if f["kernel"] == side)
                            for side in (False, True))
            assert user + kernel == tuple(f["name"] for f in path)
            if all(row[name] == value for name, value in fields.items()):
                found.append(Stack(*(row[name] for name in Stack._fields[:5]), user, kernel,
                                   row["count"], row.get("ns", 0)))
    return found


def of_kind(frames, kind):
    """Those that have that set, with it in the place of their first."""
    return [{**frame, "stacks": {**frame["stacks"], **each}} for frame in frames if frame["stacks"]
            for each in (frame["stacks"], *frame["stacks"].get("others", ()))
            if each["of"] == kind]


def check_three_kinds(frames, truth):
    """Of `load membarrier 0,1 SECONDS NUMBER` under a filter, each set against its own counts."""
    cpu, wait, ipi = (of_kind(frames, kind) for kind in ("cpu", "wait", "ipi"))
    assert len(cpu) == len(wait) == len(ipi) == len(frames)
    check_stack_sums(wait + ipi)
    check_stack_sums(cpu, lambda task: True)
    assert total(stacks(ipi, tid=truth["pid"])) == count(
        ipi_list(frames, "senders", tid=truth["pid"])) > 0
    for frame in wait:
        waited = sum(row[f"{term}_ns"] for row in frame["walls"]
                     for term in ("runnable", "throttled", "blocked"))
        assert abs(frame["stacks"]["samples"] - waited / 1e3) <= len(frame["stacks"]["rows"]) + len(
            frame["waits"])
    assert total(stacks(wait)) > 0


def total(some):
    return sum(stack.count for stack in some)


def heaviest(some):
    """The cause and the user frames that most of them have."""
    sums = collections.Counter()
    for stack in some:
        sums[stack.cut, stack.user] += stack.count
    return sums.most_common(1)[0][0]


def check_stack_sums(frames, whose=None):
    """`whose` picks the task rows that they are limited to."""
    for frame in frames:
        section = frame["stacks"]
        assert section["samples"] == section["whole"] + sum(section["cut"].values())
        for cause, number in [(None, section["whole"]), *section["cut"].items()]:
            assert total(stacks([frame], cut=cause)) == number
        rows = [task for task in frame["tasks"] if whose(task)] if whose else frame["cpus"]
        assert section["of"] != "cpu" or section["samples"] == samples(rows, *BUSY)


def compile_c(path, source, *options):
    subprocess.run(["gcc", "-O2", "-xc", "-", "-o", path, *options], input=source, text=True,
                   check=True)
    return path


def until_read(*names):
    """For a script: waits for a frame that has stacks with those functions, and none unread."""
    having = "".join(f" | grep -F '\"name\":\"{name}\"'" for name in names)
    return f"""until grep '"samples":[1-9][0-9][0-9]*,[^{{]*"cut":{{"not_read":0,' \\
        out.jsonl {having} | grep -q .; do kill -0 $monitor || exit 98; sleep ${{POLL:-0.05}}; done
        """


def settled(frames):
    """Those in which no file was still being read."""
    return [frame for frame in frames if not frame["stacks"]["cut"]["not_read"]]


def conda(name, *specs):
    if not shutil.which("micromamba"):
        absent("micromamba, which fetches conda-forge's packages, is not installed")
    return from_conda(name, *specs)


class Folded(collections.Counter):
    """The counts of an export's stacks, without their kernel frames."""

    def __init__(self, text):
        super().__init__()
        for stack, number in re.findall(r"^([^{\s].*;.*) (\d+)$", text, re.M):
            self[re.sub(r"(;[^;]*_\[k\])+$", "", stack)] += int(number)

    def having(self, pattern):
        return sum(number for stack, number in self.items() if re.search(pattern, stack))

    def check_all(self, leaf, route):
        """Every stack that has `leaf` has come by `route`, and there are some."""
        found = [stack for stack in self if re.search(leaf, stack)]
        assert found, self.most_common(5)
        strays = [stack for stack in found if not re.search(route, stack)]
        assert not strays, "\n".join(strays[:5])

    def check_shares(self, seconds):
        """By patterns, against the seconds that the program has measured for each."""
        counts = {pattern: self.having(pattern) for pattern in seconds}
        number = sum(counts.values())
        assert all(counts.values()), (counts, self.most_common(5))
        for pattern, found in counts.items():
            truth = seconds[pattern] / sum(seconds.values())
            assert 100 * abs(found / number - truth) <= five_sigma(truth, number), (counts, seconds)


def profile(machine, command, folder=None, options=""):
    """What a command has printed, and its stacks."""
    result = machine.run(f"sampletop -q -F {machine.hz} --overwrite --folded folded --summary sum "
                         f"{options} -- {command} && cat folded", *([folder] if folder else []))
    assert result.status == 0, result.err
    return result, Folded(result.out)
