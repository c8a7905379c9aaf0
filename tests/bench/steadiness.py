"""How much the CPU% of a light and steady task moves from second to second."""
import math
import re
import subprocess

from rig import interleaved, judge, running, show

TRUTH = 1.1
SECONDS = 10

# Each with the pattern of its figure.
READERS = {
    "sampletop": ("sampletop -b -n {seconds} -p {pid} --columns cpu,command", r"([\d.]+) +duty"),
    "its samples alone": ("sampletop -b -n {seconds} -p {pid} --columns sampled,command",
                          r"([\d.]+) +duty"),
    "pidstat": ("pidstat -h -p {pid} 1 {seconds}", r"([\d.]+) +\d+ +duty"),
}


def error_of(reader):
    command, figure = reader
    with running(f"load duty 1 3600 {10 * TRUTH:.0f}") as task:
        text = subprocess.check_output(command.format(seconds=SECONDS, pid=task.pid).split(),
                                       text=True)
    readings = [float(value) for value in re.findall(figure, text)]
    assert len(readings) == SECONDS, text
    return math.sqrt(sum((value - TRUTH) ** 2 for value in readings) / SECONDS)


def steadiness():
    results = interleaved(error_of, READERS)
    show(f"Error of each second's reading of a task at {TRUTH}%", "points, root mean square",
         results)
    judge(results, "sampletop", "pidstat", 1)
