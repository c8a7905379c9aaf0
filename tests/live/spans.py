"""Spans out of a run's frames and summary."""
from frames import count


def spans(result, name):
    return [span for frame in result.frames for span in frame["spans"] if name in span["name"]]


def by(rows, pid):
    return sum(task["count"] for span in rows for task in span["tasks"] if task["pid"] == pid)


def summed(result, name):
    (span,) = [s for s in result.of_type("summary")[0]["spans"] if name in s["name"]]
    return span


def lost(*rows):
    return sum(count(rows, key) for key in ("unmatched_entry", "unmatched_exit", "table_full"))
