"""--ssh against a real sshd, and --serve by itself."""
import json
import os
import signal
import subprocess

import pytest

from frames import check_sums
from machines import BUILD, Host, environment, eventually, is_running, read_recording
from servers import free_port, serving, tree
from terminal import Terminal

pytestmark = pytest.mark.shared


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


class Remote:
    """Its sampletop notes its pid and arguments, behind a banner and the noise of an rc file."""

    def __init__(self, folder, port):
        self.folder = folder
        self.options = f"--ssh lab7 --ssh-command 'ssh -T -F {folder}/ssh_config'"
        for name in ("host_key", "key"):
            subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", folder / name],
                           check=True)
        (folder / "banner").write_text("Authorised \033[2J users only\n")
        (folder / "passwd").write_text(f"root::0:0::{folder}:/bin/sh\nsshd:*:99:99::/:/bin/false\n")
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host_key\nPidFile none\n"
            f"AuthorizedKeysFile {folder}/key.pub\nStrictModes no\nPasswordAuthentication no\n"
            f"Banner {folder}/banner\nSetEnv PATH={folder}:/usr/bin:/bin\n")
        (folder / "ssh_config").write_text(
            f"HostName 127.0.0.1\nPort {port}\nUser root\nIdentityFile {folder}/key\n"
            f"IdentityAgent none\nUserKnownHostsFile {folder}/known\nHostKeyAlias lab7\n")
        (folder / "known").write_text("lab7 " + (folder / "host_key.pub").read_text())
        script(folder / "sampletop", f"""echo $$ >{folder}/pid; printf '%s\\n' "$@" >{folder}/said
            printf 'You have mail\\n{{"type":"frame"}}\\nno newline'
            SAMPLETOP_READS_CHOSEN=1 exec {BUILD}/sampletop "$@\"""")

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())


@pytest.fixture
def remote(host, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("remote"), free_port()
    root = tree("openssh-server", wanted="openssh-server|libwrap|libnsl")
    remote = Remote(folder, port)
    with serving(["unshare", "-m", "sh", "-ec", f"""
            mount -o bind {folder}/passwd /etc/passwd; mount -t tmpfs none /run; mkdir /run/sshd
            export LD_LIBRARY_PATH=$(echo {root}/usr/lib/*-gnu)
            exec {root}/usr/sbin/sshd -D -E {folder}/log -f {folder}/sshd_config"""], port):
        yield remote


def with_pid_file(remote):
    """Options that leave the pid of ssh itself in ./ssh.pid."""
    script(remote.folder / "noted", 'echo $$ >ssh.pid; exec "$@"')
    return remote.options.replace("'ssh", f"'{remote.folder}/noted ssh")


@pytest.mark.slow
def test_the_findings_and_the_report_are_of_the_other_machines_frames(host, remote):
    result = host.run(f"""load deadlock - 99 >/dev/null & stuck=$!
        start {remote.options} --why --report page.html -d 0.3 -p $stuck
        until grep -q '"deadlocked":true' out.jsonl; do sleep 0.1; done; stop; kill $stuck
        grep -q 'Deadlock: ' page.html""")
    last = result.lines[-1]
    assert last["findings"][0]["kind"] == "lock"
    # The run is short, but it has every instrument.
    assert all(why.startswith("that takes at least") for why in last["unchecked"].values())
    assert len(result.of_type("findings")) == 1


def test_frames_arrive_through_the_noise_and_are_recorded_here(host, remote):
    result = host.run(f"sampletop {remote.options} -J -n 3 -d 0.2 -F 997 --span syscall:read "
                      "--record file | tee out; cmp out file")
    check_sums(result.frames)
    assert [(f["source"]["hz"], f["spans"][0]["name"]) for f in result.frames] == [
        (997, "syscall:read")] * 3
    assert "Authorised" in result.err and "\033[2J" not in result.err + result.out
    assert "jitter" in host.run(f"sampletop {remote.options} --check").out


def test_stacks_come_with_their_names(tmp_path, remote, load):
    deep = load("descend", "1", "120", "3")
    with Terminal(tmp_path, f"sampletop {remote.options} -d 0.3 -p {deep.pid} --folded file") as t:
        t.expect(r"whole[\s\S]*_start[\s\S]*burn", "7")
        t.quit()
    assert ";descend;descend;descend;burn " in (tmp_path / "file").read_text()
    assert "--stacks" in (remote.folder / "said").read_text().split()


def test_waits_come_with_their_culprits(tmp_path, remote, load):
    locker = load("mutex", "1", "120")
    with Terminal(tmp_path, f"sampletop {remote.options} -d 0.5 -p {locker.pid}") as t:
        t.expect("mutex")
        t.expect(r"waits on[\s\S]*lock wait .* held by holder", "8")
        t.quit()
    piped = Host().run(f"sampletop {remote.options} -J -n 1 -d 0.2 --waits -p {locker.pid}")
    assert {row["comm"] for row in piped.frames[0]["walls"]} == {"mutex", "holder"}


@pytest.mark.slow
def test_slow_calls_come_with_their_accounts(remote, load):
    convoy = load("convoy", "-", "120")
    result = Host().run(f"sampletop {remote.options} -b -n 3 -d 0.5 -p {convoy.pid} --explain "
                        "--span syscall:futex")
    assert "blocked on table_lock, held by compactor" in " ".join(result.out.split())


def test_noise_comes_with_its_causes(tmp_path, remote, load):
    spinner = load("disturbed", "1,0", "120", "rival")
    with Terminal(tmp_path, f"sampletop {remote.options} -d 0.5 -p {spinner.pid}") as t:
        t.expect("disturbed")
        t.expect(r"noise on[\s\S]*task +rival", "9")
        t.quit()
    piped = Host().run(f"sampletop {remote.options} -J -n 1 -d 0.2 --noise")
    assert "timer" in {row["kind"] for row in piped.frames[0]["noise"]}


def test_a_tree_comes_with_its_sleepers_and_no_key_changes_a_task_there(tmp_path, remote, load):
    sleeper = load("exec", "-", "120", "true")
    with Terminal(tmp_path, f"sampletop {remote.options} -d 0.3 -p {os.getpid()} --children") as t:
        t.expect(rf"^ +{sleeper.pid} .*[├└] exec", "F5")
        for key in ("k", "F7"):
            t.expect("Over --ssh sampletop only watches", key)
            t.expect_gone("only watches", "Space")
        t.quit()
    assert "--children" in (remote.folder / "said").read_text().split()
    assert is_running(sleeper.pid)


def test_the_hosts_name_is_the_last_thing_to_go(tmp_path, remote):
    name = "rack7-machine-with-a-long-name.lab"
    script(remote.folder / "renamed", f'''exec unshare -u sh -c \\
        'echo {name} >/proc/sys/kernel/hostname; exec sampletop "$@"' - "$@"''')
    with Terminal(tmp_path, f"sampletop {remote.options} --ssh-path renamed -d 0.3") as t:
        t.expect(rf"^ {name}  source jitter 499 Hz .* overhead")
        t.resize(52, 16)
        t.expect(rf"^ {name}  jitter 499 Hz")
        t.quit()


def test_no_request_signals_renices_runs_or_writes(tmp_path, load):
    victim = load("exec", "-", "120", "true")
    arguments = {"pid": victim.pid, "tid": victim.pid, "amount": 9, "path": "made",
                 "target": {"pid": victim.pid, "tid": victim.pid}, "command": "touch made"}
    names = ["signal", "kill", "renice", "nice", "record", "run", "save", "", None, *range(40)]
    done = subprocess.run(
        ["sampletop", "--serve"], env=environment(tmp_path), timeout=60, cwd=tmp_path, text=True,
        input="".join(json.dumps({"id": number, "op": name, "args": arguments}) + "\n"
                      for number, name in enumerate(names)), stdout=subprocess.PIPE, check=True)
    lines = map(json.loads, done.stdout.splitlines())
    assert [line["ok"] for line in lines if line["type"] == "reply"] == [False] * len(names)
    assert is_running(victim.pid) and not list(tmp_path.iterdir())
    assert os.getpriority(os.PRIO_PROCESS, victim.pid) == os.getpriority(os.PRIO_PROCESS, 0)


@pytest.mark.alone
def test_keys_work_and_a_dropped_link_leaves_a_stale_picture(tmp_path, remote):
    with Terminal(tmp_path, f"sampletop {with_pid_file(remote)} -d 0.3", 100, 30) as terminal:
        terminal.expect("source jitter 499")
        terminal.expect("source jitter 997 Hz", "+")
        terminal.expect("source tick", "t")
        terminal.expect("syscall:getsid", "t", "6", "A", "getsid")
        terminal.expect(r"\d .* syscall:getsid", "Enter")
        terminal.expect("reason call", "3", "I", "reason CAL", "Enter")
        terminal.expect("stream on", "4")
        terminal.expect("listed: +name sampletop", "1", "/", "sampletop", "Enter")
        terminal.expect(r"command .*sampletop", "Enter")
        first = remote.pid
        os.kill(int((tmp_path / "ssh.pid").read_text()), signal.SIGKILL)
        terminal.expect(r"STALE[\s\S]*FUNCTION[\s\S]*link to lab7 dropped")
        eventually(lambda: not is_running(first))
        terminal.expect("link is down", "+")
        terminal.expect_gone("STALE", "r")
        terminal.expect(r"jitter 997 Hz[\s\S]*reason call[\s\S]*syscall:getsid", "6")
        assert remote.pid != first
        terminal.quit()
    eventually(lambda: not is_running(remote.pid))


@pytest.mark.slow
def test_a_stalled_link_freezes_no_key_and_skips_frames_counted(tmp_path, remote):
    with Terminal(tmp_path, f"sampletop {with_pid_file(remote)} -d 0.1 --record file",
                  120, 30) as terminal:
        terminal.expect("source jitter")
        ssh = int((tmp_path / "ssh.pid").read_text())
        os.kill(ssh, signal.SIGSTOP)
        terminal.expect("STALE")
        terminal.expect(r"from\\to", "3")
        os.kill(ssh, signal.SIGCONT)
        terminal.expect(r"\d+ frames skipped")
        terminal.quit()
    kept = read_recording(tmp_path / "file")
    skipped = sum(line["frames"] for line in kept.of_type("skipped"))
    assert skipped > 15 and len(kept.frames) + skipped == kept.frames[-1]["seq"] + 1


def test_ssh_asks_before_the_screen_starts(tmp_path, remote):
    (remote.folder / "known").unlink()
    subprocess.run(["ssh-keygen", "-qp", "-P", "", "-N", "secret", "-f", remote.folder / "key"],
                   check=True)
    with Terminal(tmp_path, f"sampletop {with_pid_file(remote)}", 150, 30) as terminal:
        terminal.expect("continue connecting")
        terminal.expect("passphrase", "yes", "Enter")
        terminal.expect("source jitter", "secret", "Enter")
        os.kill(int((tmp_path / "ssh.pid").read_text()), signal.SIGKILL)
        terminal.expect("STALE")
        terminal.expect(r"passphrase[\s\S]*passphrase", "r")
        terminal.expect("Connected again", "secret", "Enter")
        terminal.quit()


def test_arguments_stay_data_on_both_sides(host, remote, tmp_path):
    word = "$(touch made); `touch made` '\"*"
    (tmp_path / "word").write_text(word)
    result = host.run(f'sampletop {remote.options} -n 1 -u "$(cat word)"', tmp_path)
    assert result.status == 2 and "on lab7: --user: there is no user" in result.err
    assert f"--user={word}\n" in (remote.folder / "said").read_text()
    for name in ("-oProxyCommand=touch made", "a;touch made", "$(touch made)"):
        refused = host.run(f"sampletop {remote.options} --ssh='{name}'", tmp_path)
        assert refused.status == 2 and "is no host" in refused.err
    assert not (tmp_path / "made").exists() and not (remote.folder / "made").exists()


def test_each_failure_has_its_own_message(host, remote):
    script(remote.folder / "sudo", "echo 'sudo: a password is required' >&2; exit 1")
    script(remote.folder / "newer", """echo '{"type":"header","format":2,"version":"9"}'; cat""")
    for options, words in [("--ssh-path absent", "absent was not found on lab7"),
                           ("--ssh-sudo", "NOPASSWD: /usr/bin/sampletop --serve=restricted *"),
                           ("--ssh-path newer", "has format 2, from sampletop 9"),
                           ("--ssh-command no-such-ssh", "install openssh-client"),
                           (f"--ssh-command 'ssh -F {remote.folder}/ssh_config -l nobody'",
                            "ssh cannot connect to lab7")]:
        result = host.run(f"sampletop {remote.options} -n 1 {options}")
        assert (result.status, result.out) == (1, "") and words in result.err.splitlines()[-1]
    script(remote.folder / "sudo", '[ "$1 $2" = "-n --" ] && shift 2 && exec "$@"')
    assert host.run(f"sampletop {remote.options} -J -n 1 -d 0.1 --ssh-sudo").frames
    assert (remote.folder / "said").read_text().startswith("--serve=restricted\n")
    assert "jitter" in host.run(f"sampletop {remote.options} --check --ssh-sudo").out
    assert (remote.folder / "said").read_text().startswith("--serve=restricted\n")


def test_serve_answers_each_request_and_ends_with_its_input(tmp_path, host):
    requests = [{"id": 1, "op": "source", "args": {"name": "clock", "hz": 199}},
                {"id": 2, "op": "reboot"}, {"id": 3, "op": "delay", "args": {"delay": 0}},
                {"id": 4, "op": "cpus", "args": {"cpus": "8000"}}]
    done = subprocess.run(["sampletop", "--serve"], env=environment(tmp_path), timeout=60,
                          input="".join(json.dumps(r) + "\r\n" for r in requests) + "x" * 70000,
                          stdout=subprocess.PIPE, text=True, check=True)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    replies = {line["id"]: line for line in lines if line["type"] == "reply"}
    assert {n: reply["ok"] for n, reply in replies.items()} == {
        1: True, 2: False, 3: False, 4: False, None: False}
    assert "source, delay" in replies[2]["why"] and "64 kB" in replies[None]["why"]
    assert (lines[-1]["source"]["name"], lines[-1]["source"]["hz"]) == ("clock", 199)


def test_a_trigger_turns_its_instrument_on_there_and_fires_here(tmp_path, host, remote):
    result = host.run(f"""
        start {remote.options} -d 0.2 --trigger 'span:flock>300ms' --after 0 \\
            --on-trigger 'echo "$PPID ${{SSH_CONNECTION-here}}" >ran'
        more 2; flock lock sh -c 'echo >held; sleep 1' & ready held; flock lock true
        ready ran; echo "$monitor ${{SSH_CONNECTION-here}}" | cmp - ran && stop""", tmp_path)
    (firing,) = result.of_type("trigger")
    assert read_recording(tmp_path / firing["snapshot"]).lines[-1] == firing
    assert "trigger" not in (remote.folder / "said").read_text()
    refused = host.run(f"sampletop {remote.options} -q --trigger 'kern:8000>5'")
    assert refused.status == 1 and "no CPU 8000" in refused.err


def test_a_condition_that_is_typed_here_is_measured_there(tmp_path, remote, load):
    with Terminal(tmp_path, f"sampletop {remote.options} -d 0.2 -p {os.getpid()} --children") as t:
        t.expect("COMMAND")
        t.expect(r"waits on[\s\S]*ARMED  wait>1s$", "!", "wait>1s", "Enter")
        load("hung", "-", "600")
        t.expect("FIRED 1×")
        t.expect("AT FIRING 1 of 1", "j")
        t.quit()
    (path,) = tmp_path.glob("snapshot-*")
    assert [line["condition"] for line in read_recording(path).of_type("trigger")] == ["wait>1s"]
