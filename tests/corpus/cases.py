"""The corpus of Why: planted faults with the finding that each should get, and healthy loads.

A script starts its loads in a guest, with the functions of prelude.sh. The monitor starts after it.
"""
import dataclasses
import pathlib

RECORDINGS = pathlib.Path(__file__).resolve().parent / "recordings"


@dataclasses.dataclass
class Case:
    name: str
    script: str
    kind: str = None  # of the first finding; None for a healthy load
    culprit: dict = dataclasses.field(default_factory=dict)  # fields that it must have
    victim: str = None
    second: tuple = None  # of a pair: the kind and the culprit's name of another finding
    options: str = ""
    frames: int = 6
    is_missed: bool = False  # it counts as wrong, and has a test of its own

    @property
    def recording(self):
        return RECORDINGS / f"{self.name}.jsonl.zst"

    def is_right(self, findings):
        """By the measures of docs/benchmarks.md, which ask only for the kind and the culprit."""
        if not self.kind:
            return all(finding["kind"] == "cpu" for finding in findings)
        found = [(finding["kind"], finding["culprit"]["comm"]) for finding in findings]
        wanted = [(self.kind, self.culprit["comm"]), *([self.second] if self.second else [])]
        return set(found[:len(wanted)]) == set(wanted)


def by(comm, **fields):
    return {"comm": comm, **fields}


FAULTS = [
    Case("cpu-c", "load functions 1 99 &", "cpu", by("functions", function="seventy")),
    Case("cpu-python", "app pricer", "cpu", by("pricer", function="price_order")),
    Case("cpu-go", "shop; browser /page 0 &", "cpu", by("shop", function="main.renderPage")),
    Case("contention-pinned",
         "ON=2 redis; taskset 1 redis-benchmark -q -c 4 -t get -n 9999999 &\n"
         "load named 1 99 encoder &",
         "contention", by("encoder"), "redis-server"),
    Case("contention-crowd", "app api; load crowd - 99 12 &", "contention", by("crowd"), "api"),
    Case("contention-real-time", "ON=2 app pricer; load hog 1 99 10 &", "contention", by("hog"),
         "pricer"),
    Case("quota-python", "group batch cpu.max '20000 100000'; IN=batch app pricer", "quota",
         by("pricer", cgroup="/batch"), "pricer"),
    Case("quota-redis", "group db cpu.max '10000 100000'; IN=db redis\n"
         "redis-benchmark -q -c 4 -t get -n 9999999 &", "quota", by("redis-server", cgroup="/db")),
    Case("lock-mutex", "load convoy - 99 mutex &", "lock",
         by("compactor", function="rewrite_segments"), "convoy"),
    Case("lock-file", "app orders; app orders; app compactor", "lock", by("compactor"), "orders"),
    Case("lock-gil", "app threaded", "lock", by("threaded", function="price_order")),
    Case("deadlock", "load deadlock - 99 & sleep 2", "lock", by("auditor"), "deadlock"),
    Case("disk-postgres", "disk; postgres m; pgbench -N -R 10; backup", "disk",
         by("backup", path="/tmp/t/m/dump.tar"), "postgres"),
    Case("disk-alone", "disk; backup", "disk", by("backup", path="/tmp/t/m/dump.tar"), "backup"),
    Case("chain-lock-disk", "disk; app orders; app orders; app compactor m/log; backup", "disk",
         by("backup"), "orders"),
    Case("network-backlog", "app backend; app visitors", "network", by("backend")),
    Case("network-slow-server", "load slow-server - 99 & client=$!; sleep 1", "network",
         by("server"), options="-p $client"),
    Case("memory-python", "app cache", "memory", by("cache", function="remember")),
    Case("reclaim-swap", "swap; group small memory.max 30M; IN=small app sorter 60", "reclaim",
         by("sorter", cgroup="/small"), "sorter"),
    Case("forks-shell", "rename sh poller; ./poller -c 'while :; do /bin/true; done' &", "forks",
         by("poller")),
    Case("interrupts-tlb", "load tlb 0,1 99 &", "interrupts", by("tlb")),
    Case("hung-vfork", "load hung - 99 & sleep 2", "hung", by("hung")),
    Case("drops-perf", "load perf-ring 1 99 999999999 &", "drops", by("perf-ring")),
    Case("disagree-tick", "load tick-dodge 1 99 &", "disagree", by("tick-dodge")),
]

# These were written once the rules stood, and docs/benchmarks.md has their first result.
LATER_FAULTS = [
    Case("memory-go", "shop; browser /login 100 & sleep 2", "memory",
         by("shop", function="main.openSession")),
    Case("memory-kill", "group small memory.max 30M\n"
         "IN=small place sh -c 'while :; do load resident - 9 60; sleep 2; done'", "memory",
         by("resident", cgroup="/small")),
    Case("network-loss", "redis; /opt/tc qdisc add dev lo root netem loss 10%\n"
         "redis-benchmark -q -c 4 -t set -d 100000 -n 9999999 &", "network", by("redis-benchmark")),
    Case("hung-frozen-filesystem", "disk; fsfreeze --freeze m; backup; sleep 2", "hung",
         by("backup")),
    Case("reclaim-redis", "swap; group db memory.max 20M; IN=db redis\n"
         "redis-benchmark -q -c 4 -t set -d 20000 -r 4000 -n 9999999 & sleep 15", "reclaim",
         by("redis-server", cgroup="/db")),
    Case("quota-postgres", "group db cpu.max 'max 100000'; IN=db postgres .; pgbench -S\n"
         "echo 10000 100000 >/sys/fs/cgroup/db/cpu.max", "quota", by("postgres", cgroup="/db")),
    Case("contention-build", "app api; build 8", "contention", by("tcc")),
    Case("forks-make", "echo '%.o:; @true' >Makefile; place make $(seq -s '.o ' 9999).o", "forks",
         by("make")),
    Case("interrupts-membarrier", "load membarrier 0,1 99 &", "interrupts", by("membarrier")),
    Case("chain-lock-quota", "app orders; app orders; group batch cpu.max 'max 100000'\n"
         "IN=batch app compactor; echo 10000 100000 >/sys/fs/cgroup/batch/cpu.max", "quota",
         by("compactor", cgroup="/batch"), "orders"),
    Case("chain-lock-contention", "ON=1 app orders; ON=1 app orders; ON=2 app compactor\n"
         "renice 15 $!; load named 1 99 encoder &", "contention", by("encoder"), "orders"),
    Case("chain-server-quota", "group web cpu.max '20000 100000'; IN=web shop\n"
         "place /opt/browser /page 0; client=$!; sleep 2", "quota", by("shop", cgroup="/web"),
         "browser", options="-p $client"),
    Case("pair-quota-leak", "app cache; group batch cpu.max '20000 100000'; IN=batch app pricer",
         "quota", by("pricer"), second=("memory", "cache")),
    Case("pair-disk-deadlock", "disk; backup; load deadlock - 99 & sleep 1", "disk", by("backup"),
         second=("lock", "auditor")),
    Case("pair-chain-quota", "disk; app orders; app orders; app compactor m/log; backup\n"
         "group batch cpu.max '20000 100000'; IN=batch app pricer", "disk", by("backup"), "orders",
         second=("quota", "pricer")),
]

# So were these, in a later round. Those with more frames have their fault for a part of the time.
LATEST_FAULTS = [
    Case("phase-lock", "app api; (at 8; load convoy - 3 mutex) &", "lock", by("compactor"),
         "convoy", frames=24),
    Case("phase-quota", "group web cpu.max 'max 100000'; IN=web shop; browser /page 2000 &\n"
         "limit=/sys/fs/cgroup/web/cpu.max\n"
         "(at 8; echo 2000 100000 >$limit; at 15; echo max >$limit) &", "quota",
         by("shop", cgroup="/web"), frames=24),
    Case("phase-disk", "disk; postgres m; pgbench -N -R 2; rename dd backup\n"
         "(at 10; ./backup if=/dev/zero of=m/dump.tar bs=1M count=100 oflag=direct) &", "disk",
         by("backup"), frames=24),
    Case("phase-contention", "app api; (at 12; load crowd - 3 12) &", "contention", by("crowd"),
         frames=24),
    Case("phase-hang", "disk; (at 3; fsfreeze --freeze m; at 10; fsfreeze --unfreeze m) &\n"
         "app logger m/log", "lock", by("fsfreeze"), "logger", frames=24),
    Case("memory-ends", "app cache; leaker=$!; (at 9; kill $leaker) &", "memory", by("cache"),
         frames=11),
    Case("memory-redis", "redis; app filler", "memory", by("redis-server")),
    Case("lock-rwlock-decoy", "load convoy - 99 rwlock & load sawtooth - 99 8 & app api", "lock",
         by("compactor")),
    Case("disk-reader", "disk; dd if=/dev/zero of=m/table bs=1M count=40 conv=fsync\n"
         "rename dd scan\n"
         "place sh -c 'while :; do ./scan if=m/table of=/dev/null bs=1M iflag=direct; done'\n"
         "app logger m/log", "disk", by("scan"), "logger"),
    Case("contention-workers",
         "shop; browser / 100 & app pricer; app pricer; app pricer; app pricer",
         "contention", by("pricer")),
    Case("forks-python", "app spawner", "forks", by("spawner")),
    Case("reclaim-cache", "disk; dd if=/dev/zero of=m/table bs=1M count=60 oflag=direct\n"
         "group small memory.max 25M; IN=small app reader m/table", "reclaim",
         by("reader", cgroup="/small")),
    Case("disk-stream", "disk; dd if=/dev/zero of=m/table bs=1M count=400 oflag=direct\n"
         "group small memory.max 25M; IN=small app reader m/table", "disk", by("reader")),
    Case("chain-server-lock", "app compactor; app clerk; app caller; client=$!", "lock",
         by("compactor"), "caller", options="-p $client", is_missed=True),
    Case("pair-hang-leak", "app cache; load hung - 99 & sleep 2", "hung", by("hung"),
         second=("memory", "cache")),
]

HEALTHY = [
    Case("idle", ""),
    Case("sleepers", "load sleepers - 99 200 & load naps - 99 & app pool; sleep 2"),
    Case("two-spinners", "load spin 0 99 & load functions 1 99 &"),
    Case("light-python", "app api; app api"),
    Case("light-go", "shop; browser / 100 &"),
    Case("light-postgres", "postgres .; pgbench -S -R 10"),
    Case("busy-postgres", "postgres .; pgbench -S"),
    Case("busy-redis", "ON=2 redis; taskset 1 redis-benchmark -q -c 4 -t get -n 9999999 &"),
    Case("build", "build 1"),
    Case("parallel-build", "build 2"),
    Case("pipeline", "cat /dev/urandom | gzip >/dev/null &"),
    Case("sawtooth", "load sawtooth - 99 8 &"),
    Case("long-build", "build 1", frames=24),
    Case("long-services", "postgres .; pgbench -S -R 10; shop; browser / 100 & app api", frames=24),
    Case("warm-up", "(at 2; load resident - 99 100) &", frames=12),
    Case("slow-sawtooth", "app batcher", frames=12),
]

CASES = FAULTS + LATER_FAULTS + LATEST_FAULTS + HEALTHY
