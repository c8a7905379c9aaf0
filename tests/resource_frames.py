"""A made-up frame with disks, network and memory, of known figures."""
from recordings import frame, task

MB = 1 << 20
ORDERS, BACKUP = {"pid": 100, "comm": "orders"}, {"pid": 977, "comm": "backup"}
HOSTILE = "\033[2J\"\\"


def hist(count, ns):
    return {"count": count, "sum": count * ns, "max": ns, "p50": ns, "p99": ns,
            "buckets": [[ns, ns, count]]}


def file(process, path, read, written, **fields):
    return {**process, "disk": "vda", "kind": "file", "path": path, "read_bytes": read * MB,
            "write_bytes": written * MB, "count": 10, "ns": 20000000, "max_ns": 4000000, **fields}


def busy(seq, scale=1):
    return frame(
        seq, settings={"delay": 1, "io": True, "memory": True},
        tasks=[task(100, "orders", 400, received_bytes=3 * MB, sent_bytes=MB, growth_bytes=2 * MB),
               task(977, "backup", 40, received_bytes=0, sent_bytes=0, growth_bytes=-MB)],
        memory={"total_bytes": 64 << 30, "available_bytes": 40 << 30, "swap_total_bytes": 0},
        disks=[{"name": "vda", "read_bytes": 5 * MB, "write_bytes": (94 * scale + 1) * MB,
                "count": 30, "busy_ns": 900000000, "ns": hist(30, 2097152),
                "queue_ns": hist(30, 1572864), "device_ns": hist(30, 524288)}],
        files=[file(BACKUP, "/srv/dump.tar", 0, 94 * scale),
               file(ORDERS, f"/db/{HOSTILE}", 5, 0, deleted=True),
               file({"pid": 9, "comm": "jbd2/vda-8"}, None, 0, 1, kind="journal")], files_rest=0,
        connections=[{**ORDERS, "protocol": "tcp", "local": "10.0.0.1:80", "remote": "10.0.0.7:0",
                      "sent_bytes": MB, "received_bytes": 3 * MB, "retransmits": 4,
                      "rtt_ns": 250000, "summed": 120}], connections_rest=2048,
        listeners=[{**ORDERS, "local": f"[::]:80{HOSTILE}", "overflows": 7, "backlog": 128}],
        network={"tcp": {"sent_bytes": MB, "received_bytes": 3 * MB}, "retransmits": 4},
        growers=[{**ORDERS, "rss_bytes": 900 * MB, "growth_bytes": 2 * MB, "trend": "climbs",
                  "seconds": 8, "change_bytes": 16 * MB,
                  "history": [(884 + 2 * step) * MB for step in range(8)]}],
        memory_stalls=[{**BACKUP, "cgroup": "/batch", "cgroup_reclaim": {"count": 9, "ns": 4e8}}],
        oom_kills=[{"pid": 55, "comm": "cc1", "at_ns": 0, "rss_bytes": 512 * MB, "limit": "cgroup",
                    "cgroup": "/batch", "by": BACKUP}][seq:],
        pressure={"cpu": {"some_ns": 1000, "full_ns": 0}, "io": {"some_ns": 3e8, "full_ns": 1e8}},
        throttled=[{"cgroup": "/batch", "periods": 10, "throttled_periods": 8, "ns": 5e8}],
        waits=[{**ORDERS, "tid": 100, "state": "blocked", "kind": "disk", "on": "fsync",
                "file": "/db/log", "disk": "vda", "count": 3, "ns": 6e8, "max_ns": 3e8,
                "rival": {**BACKUP, "path": "/srv/dump.tar", "pct": 94}}])
