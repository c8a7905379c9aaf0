"""Slow calls of real servers, which are the tests' own and listen on loopback alone."""
import glob
import os
import shutil
import subprocess
import tempfile

import pytest

from frames import count
from servers import free_port, serving, tree
from spans import spans
from test_explain import check_time

pytestmark = [pytest.mark.shared, pytest.mark.slow]


def libraries(root):
    return f"{root}/usr/lib/{os.uname().machine}-linux-gnu"


def slow_calls(result, name):
    calls = sorted((call for span in spans(result, name) for call in span["slow_calls"]),
                   key=lambda call: -call["duration_ns"])
    for call in calls:
        check_time(call, call["duration_ns"])
    return calls


def test_a_slow_command_of_redis_is_as_long_as_its_log_says_and_has_its_function(host, tmp_path):
    root, port = tree("redis-tools", wanted="redis|libjemalloc|liblzf|libatomic"), free_port()
    shutil.copy(root / "usr/bin/redis-check-rdb", tmp_path / "redis-server")
    with serving([tmp_path / "redis-server", "--bind", "127.0.0.1", "--port", str(port),
                  "--save", "", "--enable-debug-command", "local"], port, cwd=tmp_path,
                 stdout=subprocess.DEVNULL, env={"LD_LIBRARY_PATH": libraries(root)}) as server:
        result = host.run(f"""
            ask() {{ LD_LIBRARY_PATH={libraries(root)} {root}/usr/bin/redis-cli -p {port} "$@"; }}
            ask debug populate 500000 >/dev/null
            start -d 0.5 -p {server.pid} --explain --span user:redis-server:call; more 1
            ask -r 200 get key:1 >/dev/null; ask slowlog reset >/dev/null
            ask keys '*nothing*' >/dev/null
            echo "{{\\"logged_us\\":$(ask slowlog get 1 | sed -n 3p)}}"; more 2; stop""")
    slowest, *others = slow_calls(result, ":call")
    assert 0 <= slowest["duration_ns"] - 1000 * result.having("logged_us")[0]["logged_us"] <= (
        slowest["duration_ns"] - slowest["running_ns"] + others[0]["duration_ns"] + 1e6)
    assert slowest["blocked_ns"] == 0 and slowest["stack"][-2:] == ["processCommand", "call"]
    assert any("keysCommand" in row["name"] for row in slowest["functions"])


@pytest.fixture(scope="module")
def postgres(host):
    """Its programs are a copy, in a folder that nobody may read, whom it runs as."""
    root, port = tree("postgresql", wanted="postgresql-(client-)?[0-9]|libpq|libicu"), free_port()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        shutil.copytree(root / "usr", f"{folder}/usr", symlinks=True,
                        ignore=shutil.ignore_patterns("locale", "man", "doc", "bitcode"))
        shutil.chown(folder, "nobody")
        (programs,) = glob.glob(f"{folder}/usr/lib/postgresql/*/bin")
        as_nobody = {"user": "nobody", "cwd": folder, "env": {"LD_LIBRARY_PATH": libraries(folder)},
                     "stdout": subprocess.DEVNULL}
        subprocess.run([f"{programs}/initdb", "-NA", "trust", "data"], check=True, **as_nobody)
        with serving([f"{programs}/postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port),
                      "-k", "", "-c", "autovacuum=off"], port, stderr=subprocess.DEVNULL,
                     **as_nobody) as server:
            yield f"""
                ask() {{ LD_LIBRARY_PATH={libraries(folder)} {programs}/psql -XAtq -h 127.0.0.1 \\
                    -p {port} -U nobody postgres "$@"; }}
                until ask -c 'create table if not exists t as select 1 n' 2>&-; do sleep 0.1; done
                watch() {{ start -d 0.5 -p {server.pid} --children --explain "$@"; more 1; }}
                postgres={programs}/postgres
                """


def test_a_query_of_postgresql_behind_a_row_lock_waits_for_the_backend_that_has_it(host, postgres):
    result = host.run(postgres + """watch --span usdt:$postgres:query__start
        (echo 'begin; update t set n = 2; select pg_backend_pid();'
         until [ -e go ]; do sleep 0.05; done; sleep 0.3; echo 'commit;') | ask >holder &
        ready holder; ask -c 'update t set n = 3' & waiter=$!
        until [ "$(ask -c 'select count(*) from pg_locks where not granted')" = 1 ]; do :; done
        touch go; wait $waiter; echo "{\\"holder\\":$(cat holder)}"; more 2; stop""")
    slowest = slow_calls(result, "query__start")[0]
    assert slowest["blocked_ns"] >= 0.3e9 and "XactLockTableWait" in slowest["stack"]
    assert result.having("holder")[0]["holder"] in [
        row["by"].get("pid") for row in slowest["waits"] if row["by"]]


def test_the_commits_of_postgresql_are_as_many_as_it_has_synced_and_name_its_log(host, postgres):
    result = host.run(postgres + """watch --span syscall:fdatasync
        for n in $(seq 30); do echo "update t set n = $n;"; done | ask; more 2; stop""")
    calls = slow_calls(result, "fdatasync")
    assert count(spans(result, "fdatasync")) >= 30
    commits = [call for call in calls if "CommitTransactionCommand" in call["stack"]]
    assert commits and all("/data/pg_wal/" in call["file"] for call in commits)
    assert any(row["on"] == "fdatasync" for call in commits for row in call["waits"])
