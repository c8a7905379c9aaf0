"""--io's connections, against iperf3, the kernel's counters and loads that count their bytes."""
import re

import pytest

from frames import count, tasks
from resources import in_own_network, rows, skipped_runs, summed, watched

LARGEST_CALL = 4096  # of the workload's
WAYS = [(how, host) for how in ("send", "peek", "sendfile", "splice", "ring", "vector", "udp",
                                "udp-vector", "udp-peek") for host in ("127.0.0.1", "::1")]


def traffic(holders, **fields):
    return tuple(summed(holders, "connections", key, **fields)
                 for key in ("sent_bytes", "received_bytes"))


def test_each_way_through_a_socket_has_its_bytes(machine):
    """They are in another namespace than sampletop, and each is gone within the frame."""
    result = machine.run(watched("--io -d 100", in_own_network("".join(
        f"load transfer - 0 {40 + 4 * place} {how} {host}\n"
        for place, (how, host) in enumerate(WAYS)))))
    truths = result.having("server_port")

    def counted(wanted):
        return pytest.approx(wanted, rel=0, abs=LARGEST_CALL * skipped_runs(machine, result))

    for (how, host), truth in zip(WAYS, truths, strict=True):
        client, server = (f"{'[::1]' if ':' in host else host}:{truth[key]}"
                          for key in ("port", "server_port"))
        protocol = "udp" if "udp" in how else "tcp"
        assert traffic(result.frames, pid=truth["pid"], protocol=protocol, local=client,
                       remote=server) == (counted(truth["bytes"]), 0), (how, host)
        assert traffic(result.frames, pid=truth["server"], protocol=protocol, local=server,
                       remote=None if "udp" in how else client) == (
            0, counted(truth["bytes"])), (how, host)
    assert all(row["rtt_ns"] > 0 for row in rows(result.frames, "connections", protocol="tcp",
                                                 comm="transfer"))
    whole = counted(count(truths, "bytes"))
    assert count(tasks(result.frames, comm="transfer"), "sent_bytes") == whole
    assert count(tasks(result.frames, comm="server"), "received_bytes") == whole
    assert traffic(result.of_type("summary")) == (whole, whole)


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "-Z", "-u -b 50M -l 1000"])
def test_the_bytes_are_those_of_iperf3(host, options):
    result = host.run(watched("--io -d 0.3", in_own_network(f"""
        iperf3 -s -1 -B 127.0.0.1 >/dev/null & server=$!
        until ss -ltn | grep -q 5201; do sleep 0.05; done
        iperf3 -c 127.0.0.1 -t 1 -J {options} >iperf.json; wait
        echo "{{\\"server\\":$server}}" """)) + "tr -d '\\n' <iperf.json")
    end = result.having("start")[0]["end"]
    server = result.having("server")[0]["server"]
    sent = traffic(result.frames, comm="iperf3")[0] - traffic(result.frames, pid=server)[0]
    assert sent == pytest.approx(end["sum_sent"]["bytes"], rel=0.01)
    assert traffic(result.frames, pid=server)[1] == pytest.approx(end["sum_received"]["bytes"],
                                                                  rel=0.01)


@pytest.mark.slow
def test_short_connections_are_summed_by_their_servers_port(machine):
    result = machine.run(watched("--io -d 100", in_own_network("load short-connections - 0 300")))
    server = f"127.0.0.1:{result.truth['server_port']}"
    skipped = skipped_runs(machine, result)
    for process, local, remote, sent, received in (("pid", "127.0.0.1:0", server, 100, 10),
                                                   ("server", server, "127.0.0.1:0", 10, 100)):
        first, *others = rows(result.frames, "connections", pid=result.truth[process])
        assert (first["local"], first["remote"]) == (local, remote)
        assert len(others) <= skipped
        for counted in (first["summed"], first["sent_bytes"] / sent,
                        first["received_bytes"] / received):
            assert 300 - skipped <= counted <= 300


@pytest.mark.slow
def test_100000_sockets_in_a_frame_go_to_a_counted_rest_and_the_heaviest_stays(host):
    result = host.run(watched("--io -d 100", in_own_network("load many-sockets - 0 100000")))
    (frame,), truth = result.frames, result.truth
    assert traffic([frame], remote=f"127.0.0.1:{truth['server_port']}") == (truth["heavy_bytes"], 0)
    assert len(frame["connections"]) == 2048
    assert traffic([frame])[0] + frame["connections_rest_followed"] == truth["bytes"]
    assert count(tasks([frame], comm="many-sockets"), "sent_bytes") == truth["bytes"]


@pytest.mark.slow
def test_a_full_backlog_has_its_overflows_and_the_client_its_retransmits_and_peer(machine):
    result = machine.run(watched("--io --waits -d 100", in_own_network("""load full-backlog - 1.5
        awk '/^TcpExt/ && !seen++ { for (i = 1; $i != "ListenOverflows"; i++); next }
             /^TcpExt/ { print "{\\"overflows\\":" $i "}" }' /proc/net/netstat""")))
    truth = result.truth
    server = f"127.0.0.1:{truth['server_port']}"
    (listener,) = rows(result.frames, "listeners", local=server, pid=truth["server"], backlog=1)
    assert listener["overflows"] == result.having("overflows")[0]["overflows"] > 0
    assert summed(result.frames, "connections", "retransmits", pid=truth["pid"],
                  remote=server) == truth["retransmits"] > 0
    wait = max(rows(result.frames, "waits", tid=truth["pid"], on="connect"), key=lambda w: w["ns"])
    assert wait["file"].endswith(f" > {server}")
    assert wait["peer"] == {"pid": truth["server"], "comm": "server"}


@pytest.mark.slow
def test_a_wait_that_began_before_us_names_its_peer_and_that_process(machine):
    result = machine.run("""[ -d /modules ] && ip link set lo up
        load slow-server - 100 >truth & client=$!; ready truth; cat truth
        until grep -q ') S' /proc/$client/stat; do sleep 0.05; done
        start --io --waits -d 0.2 -p $client --children; more 2; stop; kill $client""")
    truth = result.truth
    (wait,) = rows(result.frames[:1], "waits", tid=truth["pid"], on="recvfrom")
    assert wait["file"] == f"tcp 127.0.0.1:{truth['port']} > 127.0.0.1:{truth['server_port']}"
    assert wait["peer"] == {"pid": truth["server"], "comm": "server"}


@pytest.mark.slow
def test_the_columns_turn_their_instruments_on_and_sum_by_group(host):
    result = host.run("""start --columns net-out -d 100 -p $$ --children
        load transfer - 0 400 send 127.0.0.1; load transfer - 0 600 send ::1
        stop; sampletop -b --replay out.jsonl --group name --columns net-in,net-out,command""")
    rate = 1000 * 1024 / result.frames[0]["seconds"]
    lines = {name: cells for *cells, name
             in re.findall(r"^ +(\S+) +(\S+) +(\w+)", result.out, re.M)}
    for name, place in ("server", 0), ("transfer", 1):
        shown = lines[name][place]
        assert float(shown[:-1]) * 1024 ** (1 + "KMG".index(shown[-1])) == pytest.approx(
            rate, rel=0.05)  # it has two digits at least
        assert lines[name][1 - place] == "0"
