"""Recordings written by hand, for what no machine would give."""
import json


def classes(user=0, idle=0):
    return {"user": user, "kernel": 0, "softirq": 0, "guest": 0, "idle": idle}


def header(**fields):
    return {"type": "header", "format": 1, "version": "0", "host": "made-up", "tick_hz": 250,
            "start": "2026-01-01T00:00:00Z", **fields}


def task(tid, comm, samples=5, **fields):
    return {"kind": "task", "pid": tid, "tid": tid, "start_ns": -5, "uid": 0, "user": "root",
            "comm": comm, "cgroup": "/", "exited": 0, "samples": classes(samples),
            "pct": classes(min(samples / 5, 100)), "margin": 1, **fields}


def frame(seq, source="jitter", cpus=(0, 1), **fields):
    return {"type": "frame", "seq": seq, "time": "2026-01-01T00:00:01Z", "seconds": 1,
            "start_ns": 0, "end_ns": 0,  # so that it plays at once
            "source": {"name": source, "hz": 500, "achieved_hz": 500},
            "cpus": [{"cpu": cpu, "online": True, "samples": classes(250, 250),
                      "pct": classes(50, 50), "margin": 1} for cpu in cpus], **fields}


def stack_section(*stacks):
    """Each is (comm, cut, frames, count). Programs get pids from 100, and CPUs from 0."""
    functions, calls, rows, comms = {}, {}, [], {}
    for comm, cut, names, count in stacks:
        call, number = None, comms.setdefault(comm, len(comms))
        for name in names:
            kernel = name.endswith("_[k]") and not name.startswith("fake")
            key = (name[:-4], "kernel", True) if kernel else (name, comm, False)
            call = calls.setdefault((call, functions.setdefault(key, len(functions))), len(calls))
        rows.append({"pid": 100 + number, "tid": 100 + number, "comm": comm, "cpu": number,
                     "cut": cut, "call": call, "count": count})
    return {"of": "cpu", "samples": sum(row["count"] for row in rows),
            "whole": sum(row["count"] for row in rows if not row["cut"]),
            "functions": [dict(zip(("name", "file", "kernel"), key)) for key in functions],
            "calls": list(calls), "rows": rows}


def write(path, *lines):
    """A line that is text is written as it is."""
    with open(path, "w") as file:
        for line in lines:
            print(line if isinstance(line, str) else
                  json.dumps(line, separators=(",", ":"), ensure_ascii=False), file=file)
    return path
