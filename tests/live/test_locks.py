"""The holders of locks, against programs that time their own holds and waits."""
import collections
import shutil

import pytest

from frames import count
from machines import Guest
from stacks import Folded, conda
from test_user_spans import build
from test_waits import check_accounts

pytestmark = pytest.mark.shared

WORKERS = 6
NAMES = {"mutex": "table_lock", "pi": "table_lock", "rwlock": "index_lock", "heap": "0x",
         "flock": "/locked", "bytes": "/locked at byte 100"}


def locked(holders, comm):
    return [row for holder in holders for row in holder["waits"]
            if row["comm"] == comm and "lock" in row and row["lock"]["kind"] != "kernel"]


def holder_of(row):
    return (row["lock"]["holder"] or {}).get("comm")


def by_holder(rows):
    sums = collections.Counter()
    for row in rows:
        sums[holder_of(row)] += row["ns"]
    return sums


def main_lock(rows):
    """As the heaviest row of the heaviest holder has it. A holder's time is in a row for each
    waiter and waker, so on a busy machine one hand-over can be longer than any of those."""
    rows = [row for row in rows if not row["lock"].get("handed_over")]
    ((comm, _),) = by_holder(rows).most_common(1)
    return max((row for row in rows if holder_of(row) == comm), key=lambda row: row["ns"])["lock"]


def summed_up(machine, command, options="--waits", *folder):
    result = machine.run(f"sampletop -q -F {machine.hz} -d 0.3 {options} --record r -- {command} "
                         "&& cat r", *folder)
    result.summary = result.of_type("summary")[0]
    check_accounts(result.frames)
    return result


def check_convoy(machine, kind):
    """Each worker is woken by the one before it, and has waited for the compactor."""
    result = summed_up(machine, f"load convoy - 1 {kind}")
    rows, truth = locked([result.summary], "worker"), result.truth
    blamed = by_holder(rows)["compactor"]
    # A worker's own clock also runs before it blocks, and while a woken one has yet to run.
    awake = sum(wall["running_ns"] + WORKERS * wall["runnable_ns"]
                for wall in result.summary["walls"] if wall["comm"] == "worker")
    assert max(0, truth["behind_ns"] - awake) < blamed <= truth["waited_ns"]
    heaviest = main_lock(rows)
    assert heaviest["holder"]["comm"] == "compactor" and NAMES[kind] in heaviest["name"]
    assert heaviest["kind"] == ("file" if kind in ("flock", "bytes") else "futex")
    # A wait counts once, in however many rows its time is.
    assert count(rows) <= count(row for row in result.summary["waits"] if row["comm"] == "worker"
                                and row["state"] == "runnable")
    assert {row["lock"]["name"] for row in locked([result.summary], "idler")} <= {"pool_lock"}
    return result


@pytest.mark.parametrize("kind", ["mutex", "bytes"])
def test_a_wait_for_a_lock_goes_to_its_holder_and_not_to_its_waker(machine, kind):
    result = check_convoy(machine, kind)
    assert any(row["by"]["comm"] == "worker" and row["lock"]["holder"]["comm"] == "compactor"
               for row in locked([result.summary], "worker") if row["by"] and row["lock"]["holder"])


@pytest.mark.slow
@pytest.mark.only("6.12-arm64")
@pytest.mark.parametrize("kind", ["heap", "pi", "rwlock", "flock"])
def test_each_kind_of_lock(machine, kind):
    check_convoy(machine, kind)


def test_mmap_lock_has_its_name_and_its_holder(machine):
    result = summed_up(machine, f"load mapper - {3 if machine.emulated else 0.7}")
    rows = [row for row in result.summary["waits"] if row["comm"] == "mapper" and "lock" in row]
    heaviest = max(rows, key=lambda row: row["ns"])["lock"]
    assert (heaviest["kind"], heaviest["name"], heaviest["holder"]["comm"]) == (
        "kernel", "mmap_lock", "protector")


@pytest.mark.slow
def test_the_stacks_of_holders_have_what_they_did_with_the_lock_and_weigh_what_others_waited(host):
    result = host.run("sampletop -q -d 0.3 --stacks-of holder --folded f --record r -- "
                      "load convoy - 1.5 heap && cat f r")
    stacks = Folded("\n".join(line for line in result.out.split("\n") if line[:1] != "{"))
    rows = [row for frame in result.frames for row in frame["waits"]
            if row.get("lock", {}).get("holder")]
    late = count([row for row in rows if "earlier_ns" in row], "earlier_ns")
    rounded = sum(len(frame["stacks"]["rows"]) for frame in result.frames) + len(rows)
    assert -rounded <= stacks.total() - count(rows, "ns") / 1000 <= late / 1000 + rounded
    assert stacks.having("^compactor;.*rewrite_segments") > stacks.having(
        "^compactor;.*flush_segments;.*sleep") > 0
    assert stacks.having("plan_compaction") < stacks.total() / 100
    heaviest = main_lock(locked(result.of_type("summary"), "worker"))
    assert heaviest["name"].endswith(" of serve_order")
    assert {"rewrite_segments", "flush_segments"} & set(heaviest["holder"]["stack"])


STUCK = """load deadlock - 300 >/dev/null & app=$!
    until [ $(cat /proc/$app/task/*/stat | grep -c '[lmt][eo]r) S') = 3 ]; do sleep 0.1; done
    sleep 0.3
    start -F 99 -d 0.3 {options}
    until grep -q '"deadlocked":true[^]]*"transfer"' out.jsonl && grep -q '"audit"' out.jsonl
    do [ $(frames) -lt 100 ] || break; sleep 0.2; done
    more 1; stop; kill $app"""


def check_deadlock(frame):
    found = {(row["comm"], row["lock"]["name"], row["lock"]["holder"]["comm"],
              row["lock"].get("deadlocked", False), *(
                  name for name in row["lock"]["holder"]["stack"]
                  if name in ("transfer", "audit", "take_both")))
             for row in frame["waits"] if "lock" in row and row["lock"]["kind"] == "futex"}
    assert found == {("teller", "ledger_lock", "auditor", True, "audit", "take_both"),
                     ("auditor", "accounts_lock", "teller", True, "transfer", "take_both"),
                     ("customer", "accounts_lock", "teller", False, "transfer", "take_both")}


def test_a_deadlock_from_before_the_start_has_each_threads_stack(machine):
    check_deadlock(machine.run(STUCK.format(options="--waits -p $app")).frames[-2])


@pytest.mark.only("newest-amd64")
def test_a_deadlock_is_found_with_no_filter(guest):
    check_deadlock(guest.run(STUCK.format(options="--waits")).frames[-2])


@pytest.mark.slow
def test_a_deadlock_is_the_summarys_cause_and_its_threads_have_their_stacks(host):
    result = host.run("sampletop --waits -- load deadlock - 1.5 2>&1")
    text = " ".join(result.out.split())
    assert "Deadlock: " in text and "waits for ledger_lock, held by auditor" in text
    assert "transfer > take_both" in text and "audit > take_both" in text


@pytest.mark.slow
def test_threads_that_were_blocked_before_the_start_have_user_frames(host):
    result = host.run("""load deadlock - 60 >/dev/null & sleep 0.5
        sampletop -q -n 1 -d 2 --stacks-of wait -p $! --folded -; kill $!""")
    Folded(result.out).check_all("^customer", ";look_on;.*pthread_mutex_lock")


GIL = """import _thread, os, time
def name(text):
    with open(f"/proc/self/task/{_thread.get_native_id()}/comm", "w") as file: file.write(text)
def crunch():
    while not done: sum(range(1000))
def hog(): name("hog"); crunch()
def idle(): name("idler"); never.acquire()
done, never = False, _thread.allocate_lock(); never.acquire()
for each in hog, idle: _thread.start_new_thread(each, ())
time.sleep(0.2); name("poller")
began = time.monotonic()
for _ in range(100): time.sleep(0.001)
print('{"polled_ns":%d}' % (1e9 * (time.monotonic() - began)), flush=True)
os._exit(0)"""


def check_gil(machine, python):
    """Each of the poller's sleeps ends in a wait of the switch interval, which a timer ends."""
    result = machine.run(f"""cat >gil.py <<'END'\n{GIL}\nEND
        sampletop -q -F {machine.hz} --stacks-of holder --record r -- {python} gil.py && cat r""")
    summary = result.of_type("summary")[0]
    rows = [row for row in locked([summary], "poller") if row["lock"]["kind"] == "gil"]
    assert 100 * 5e6 / 2 < by_holder(rows)["hog"] < summary["seconds"] * 1e9
    heaviest = main_lock(rows)
    assert heaviest["name"] == "GIL" and heaviest["holder"]["function"] == "crunch (gil.py)"
    assert count(locked([summary], "idler"), "ns") < result.having("polled_ns")[0]["polled_ns"] / 2
    assert "Deadlock" not in summary["wait_cause"]


@pytest.mark.slow
@pytest.mark.parametrize("version", ["Debian's", "3.9", "3.12", "3.14"])
def test_pythons_gil(host, version):
    check_gil(host, conda(f"python-{version}", f"python={version}") / "bin/python3"
              if version[0] == "3" else "/usr/bin/python3")


@pytest.mark.lab
def test_pythons_gil_on_arm64():
    with Guest("6.12-arm64", "--python") as guest:
        check_gil(guest, "python3")


RUST = """use std::{sync::{mpsc, Condvar, Mutex, RwLock}, thread, time::{Duration, Instant}};
    static TABLE: Mutex<u64> = Mutex::new(0);
    static INDEX: RwLock<u64> = RwLock::new(0);
    static POOL: (Mutex<()>, Condvar) = (Mutex::new(()), Condvar::new());
    #[inline(never)] fn rewrite(n: &mut u64) {
        let began = Instant::now(); while began.elapsed().as_millis() < 40 { *n += 1 } }
    fn nap(ms: u64) { thread::sleep(Duration::from_millis(ms)) }
    fn go(name: &str, work: impl FnOnce() + Send + 'static) -> thread::JoinHandle<()> {
        thread::Builder::new().name(name.into()).spawn(work).unwrap() }
    fn main() {
        let (send, receive) = mpsc::channel();
        go("idler", || loop { drop(POOL.1.wait(POOL.0.lock().unwrap())) });
        go("idler", move || for () in receive {});
        for _ in 0..3 { go("worker", || loop { nap(2); *TABLE.lock().unwrap() += 1 }); }
        go("reader", || loop { nap(2); drop(INDEX.read().unwrap()) });
        go("writer", || loop { nap(2); *INDEX.write().unwrap() += 1 });
        go("compactor", move || for _ in 0..8 {
            nap(20); rewrite(&mut TABLE.lock().unwrap());
            nap(20); rewrite(&mut INDEX.write().unwrap());
            POOL.1.notify_one(); send.send(()).unwrap() }).join().unwrap()
    }"""


@pytest.mark.slow
def test_rusts_locks_which_do_not_say_who_has_them(host, tmp_path):
    build(tmp_path, "app.rs", RUST, shutil.which("rustc") or conda("rust", "rust") / "bin/rustc",
          "-O", "-Clinker=gcc")
    summary = summed_up(host, "./app", "--stacks-of holder", tmp_path).summary
    for comm, name in ("worker", "TABLE"), ("reader", "INDEX"), ("writer", "INDEX"):
        rows = locked([summary], comm)
        heaviest = main_lock(rows)
        assert heaviest["name"].startswith(f"app::{name}")
        assert heaviest["holder"]["function"] == "app::rewrite"
        assert by_holder(rows).most_common(1)[0][0] == "compactor"
    # A channel has a mutex of its own. An idler's waits are each as long as a whole round.
    assert count(locked([summary], "idler"), "ns") < 120e6
