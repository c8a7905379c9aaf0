"""The systemd unit, under a real systemd and scraped by the real node_exporter, in a guest."""
import re

import pytest

from machines import TESTS, Guest

pytestmark = pytest.mark.lab
UNIT = (TESTS.parent / "share/sampletop.service.in").read_text().replace("@bindir@", "/bin")
FOLDER = "/var/lib/prometheus/node-exporter"
# begin starts the service afresh with those lines added to it. state waits for one.
TOOLS = f"""
begin() {{
    systemctl stop sampletop; systemctl reset-failed; rm -f {FOLDER}/*
    printf '%s\\n' [Service] RestartSec=1 "$@" >/etc/systemd/system/sampletop.service.d/test.conf
    systemctl daemon-reload; systemctl start sampletop
}}
show() {{ systemctl show --value -p $1 sampletop; }}
state() {{ until [ $(show ActiveState) = $1 ]; do sleep 0.5; done; }}
written() {{
    until [ -s {FOLDER}/sampletop.prom ]; do
        [ $(show NRestarts) = 0 -a $(show ActiveState) = active ] ||
            {{ journalctl -u sampletop >&2; exit 1; }}
        sleep 0.5
    done
}}
scrape() {{ until wget -qO- http://127.0.0.1:9100/metrics 2>&-; do sleep 0.5; done; }}
"""


@pytest.fixture(scope="module")
def service():
    with Guest("6.12-amd64", "--systemd") as guest:
        result = guest.run(f"""
            set -e; mkdir -p {FOLDER} /etc/systemd/system/sampletop.service.d
            chown nobody {FOLDER}; cat >/etc/systemd/system/sampletop.service <<'END'
{UNIT}
END
            cat >/etc/systemd/system/exporter.service <<'END'
[Service]
User=nobody
ExecStart=/usr/bin/prometheus-node-exporter --web.listen-address=127.0.0.1:9100 \\
    --collector.disable-defaults --collector.textfile
END
            systemctl daemon-reload; systemctl start exporter; cat /proc/1/comm""")
        assert result.out == "systemd\n", result.err
        yield lambda script: guest.run(TOOLS + script)


def series(result):
    assert result.status == 0, result.err
    return {name: float(value) for name, value in
            re.findall(r"^((?:sampletop|node)_.*) (\S+)$", result.out, re.M)}


def test_it_runs_within_its_budget_at_nice_minus_20_and_is_scraped(service):
    result = service("""
        load spin 1 600 >/dev/null & spinner=$!
        begin; written; scrape; kill $spinner
        echo "nice $(cut -d ' ' -f 19 /proc/$(show MainPID)/stat)"
        tr '\\0' ' ' </proc/$(show MainPID)/cmdline""")
    found = series(result)
    assert found["node_textfile_scrape_error"] == 0
    assert found['sampletop_source_info{source="jitter"}'] == 1
    assert found['sampletop_cpu_seconds_total{class="user",cpu="1"}'] > 0
    assert found['sampletop_ipi_entries_total{cpu="1",reason="call"}'] > 0
    assert "\nnice -20\n" in result.out and " --budget 0.1 " in result.out
    assert found["sampletop_achieved_rate_hertz"] < found["sampletop_sample_rate_hertz"] / 2


def test_its_confinement_costs_no_feature(service):
    options = "-d 1 -g --waits --noise --span func:vfs_fsync --span syscall:getsid"
    result = service(f"""
        sampletop -J -n 1 --budget 1 {options}
        begin 'Environment="OPTIONS=--budget 1 {options} --record {FOLDER}/file"'; written
        root=/proc/$(show MainPID)/root
        grep -q vfs_fsync $root/proc/kallsyms || exit
        ! (echo 0 >$root/proc/sys/kernel/kptr_restrict) 2>&- || exit
        systemctl stop sampletop; cat {FOLDER}/file""")
    free, confined = result.of_type("header")
    assert confined["features"] == free["features"]
    assert "/system.slice/sampletop.service" in {
        task["cgroup"] for frame in result.frames[1:] for task in frame["tasks"]}


def test_wrong_options_are_not_tried_again_and_other_faults_not_for_ever(service):
    result = service("""
        begin Environment=OPTIONS=--nonsense; state failed
        echo $(show ExecMainStatus) $(show NRestarts)
        begin 'Environment="OPTIONS=--pid 999999"'; state failed
        echo $(show ExecMainStatus) $(show NRestarts)""")
    assert result.out.splitlines() == ["2 0", "1 5"], result.err


@pytest.mark.parametrize("end", ["kill -9 $(show MainPID); state failed",
                                 "systemctl stop sampletop"])
def test_a_dead_service_leaves_the_timestamp_that_the_alert_goes_by(service, end):
    found = series(service(f"""
        begin Restart=no 'Environment="OPTIONS=--budget 0.1"'; written; {end}
        scrape; echo node_now $(date +%s)"""))
    assert 0 < found["sampletop_last_frame_timestamp_seconds"] <= found["node_now"] + 1
