"""--prometheus, with the real tools."""
import json
import re
import subprocess
import time
import urllib.parse
import urllib.request

import pytest

from frames import interrupt_counts
from machines import TESTS, Host, environment, eventually
from recordings import header, write
from resource_frames import busy
from servers import free_port, serving, tree
from terminal import Terminal

pytestmark = pytest.mark.shared

RULES = TESTS.parent / "share/sampletop.rules.yml"


@pytest.fixture(scope="module")
def tools():
    return tree("prometheus", "prometheus-node-exporter", wanted="prom") / "usr/bin"


def series(text):
    return {name: float(value) for name, value in re.findall(r"^(sampletop_.*) (\S+)$", text, re.M)}


def test_promtool_accepts_the_metrics_and_names_stay_text(tmp_path, tools, generated):
    text = generated(2).read_text().replace('"name":"perf"', r'"name":"a\"} 1\n\\\u001b"')
    (tmp_path / "file").write_text(text)
    result = Host().run("sampletop --replay file -q --prometheus m.prom --trigger drops 2>said && "
                        f"{tools}/promtool check metrics <m.prom && cat m.prom", tmp_path)
    assert (result.status, result.err) == (0, "")
    found = series(result.out)
    assert found[r'sampletop_ring_dropped_total{kind="perf",name="a\"} 1?\\?"}'] == 13900
    assert found['sampletop_ipi_raises_total{cpu="1",reason="call"}'] == 800
    assert found['sampletop_cpu_seconds_total{cpu="1",class="user"}'] == pytest.approx(6.4, 0.05)
    assert found['sampletop_cpu_runnable_seconds_total{cpu="1"}'] == pytest.approx(0.4)
    assert found['sampletop_noise_seconds_total{cpu="1",kind="irq"}'] == pytest.approx(0.2464)
    assert found['sampletop_noise_events_total{cpu="0",kind="timer"}'] == 2000
    assert found['sampletop_noise_events_total{cpu="0",kind="irq"}'] == 0
    assert found['sampletop_triggers_total{condition="drops"}'] == 1
    write(tmp_path / "resources", header(), busy(0))
    result = Host().run("sampletop --replay resources -q --prometheus r.prom && "
                        f"{tools}/promtool check metrics <r.prom && cat r.prom", tmp_path)
    assert (result.status, result.err) == (0, "")
    found |= series(result.out)
    documented = set(re.findall(r"`(sampletop_\w+)", (TESTS.parent / "docs/fleet.md").read_text()))
    assert {name.partition("{")[0] for name in found} == documented
    assert set(re.findall(r"sampletop_\w+", RULES.read_text())) <= documented


def test_series_grow_with_the_cpus_and_no_faster(tmp_path, generated):
    found = [series(Host().run(f"sampletop --replay {generated(cpus, 1)} -q --prometheus m.prom; "
                               "cat m.prom").out) for cpus in (2, 12, 1024)]
    for of_noise, limit in ((False, 30), (True, 16)):
        few, some, many = (sum(("_noise_" in name) == of_noise for name in each) for each in found)
        assert 0 < (many - few) / 1022 == (some - few) / 10 < limit


def test_each_rule_fires_on_its_fault_and_not_without(tools):
    subprocess.run([tools / "promtool", "check", "rules", RULES], check=True)
    subprocess.run([tools / "promtool", "test", "rules", TESTS / "live/rules.test.yml"], check=True)


def test_counters_only_rise_across_switches_and_the_file_is_always_whole(tmp_path, host):
    path, before = tmp_path / "m.prom", {}
    with Terminal(tmp_path, "sampletop -d 0.1 --prometheus m.prom") as terminal:
        terminal.expect("source jitter")
        eventually(path.exists)
        for key in "t t + s s s s E E z -".split():
            terminal.keys(key)
            end = time.monotonic() + 0.2
            while time.monotonic() < end:
                now = series(path.read_text())
                assert all(now[name] >= before[name] for name in before if "_total" in name)
                before = now
        terminal.quit()
    assert before["sampletop_frames_total"] > 15


@pytest.mark.slow
@pytest.mark.alone
def test_prometheus_answers_with_the_rate_of_a_storm(tmp_path, host, load, tools):
    exporter, port = free_port(), free_port()
    (tmp_path / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "200ms"}, "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "node",
                            "static_configs": [{"targets": [f"127.0.0.1:{exporter}"]}]}]}))

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(text):
        address = f"http://127.0.0.1:{port}/api/v1/query?query={urllib.parse.quote(text)}"
        try:
            with direct.open(address) as reply:
                return [float(row["value"][1]) for row in json.load(reply)["data"]["result"]]
        except urllib.error.HTTPError:  # it is still starting
            return []

    def calls():
        return interrupt_counts(host.run("interrupts").having("interrupts")[0], "call")[1]

    load("membarrier", "0,1", "120", "0", "4000")
    with (serving([tools / "prometheus-node-exporter", "--collector.disable-defaults",
                   "--collector.textfile", f"--collector.textfile.directory={tmp_path}",
                   f"--web.listen-address=127.0.0.1:{exporter}"], exporter),
          serving([tools / "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                   f"--web.listen-address=127.0.0.1:{port}"], port, cwd=tmp_path),
          serving("sampletop -q -d 0.1 --prometheus m.prom".split(), port, cwd=tmp_path,
                  env=environment(tmp_path))):
        eventually(lambda: query("sampletop_frames_total"), 60)
        before, start = calls(), time.monotonic()
        time.sleep(5)
        truth = (calls() - before) / (time.monotonic() - start)
        (rate,) = query('rate(sampletop_ipi_entries_total{cpu="1",reason="call"}[5s])')
        assert query("node_textfile_scrape_error") == [0]
    # Each end of the window is known to a frame and a scrape: 0.3 s in 5.
    assert truth > 4000 / 2 and rate == pytest.approx(truth, rel=2 * 0.3 / 5)
