"""Runs that do not end as planned: Ctrl-C at either end, and peers that are not there."""

import signal
import socket
from contextlib import ExitStack

import pytest
from harness import Background, alone, noted, parse_document, runs_of, wait_until, weir
from processes import threads, wait_for_traffic

# On a busy machine a run that seems to be under way may not have sent a message yet.
pytestmark = alone
LASTING = ["--seconds", 60, "--warmup", 0]
RUNS = [
    ("throughput", ["--transport", "tcp", "--verify"]),
    ("throughput", ["--transport", "udp", "--bidirectional", "--rate", "10M"]),
    ("throughput", ["--transport", "unix", "--streams", 2]),
    ("latency", ["--transport", "tcp"]),
    ("latency", ["--transport", "udp", "--rate", "1kpps", "--load", "10M"]),
]


def check_cut_short(runs, reason):
    for run in runs:
        metrics = run["metrics"]
        assert run["status"] == "invalid" and run["cut_short"] and noted(run, reason)
        assert metrics["sent_packets"] == metrics["received_packets"] > 0
        assert metrics.get("sent_bytes") == metrics.get("received_bytes")
        assert metrics["lost_packets"] == 0
        assert metrics["seconds"] < 60


@pytest.mark.parametrize("command, options", RUNS, ids=str)
def test_ctrl_c_prints_and_saves_what_was_measured(tmp_path, command, options):
    with Background(command, *LASTING, *options, "--out", tmp_path / "result.json") as client:
        wait_for_traffic(client)
        done = client.interrupt()
    assert done.returncode == 1 and "Cut short" in done.stdout
    check_cut_short(parse_document((tmp_path / "result.json").read_text())["runs"], "interrupted")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["int", "term"])
def test_ctrl_c_stops_a_sending_server(server, number):
    with Background("throughput", *server.target, *LASTING, "--reverse", "--interval", 0.1,
                    "--json") as client:
        wait_until(client.stdout, "it has told of an interval")
        client.signal(number)
        done = client.finish()
    assert done.returncode == 1
    check_cut_short(parse_document(done.stdout.splitlines()[-1])["runs"], "interrupted")


@pytest.mark.parametrize("command, options", RUNS, ids=str)
def test_ctrl_c_at_the_server_leaves_the_client_what_was_measured(server, command, options):
    with Background(command, *server.target, *LASTING, *options, "--json") as client:
        wait_for_traffic(client)
        assert server.interrupt().returncode == 0
        check_cut_short(runs_of(client.finish()), "the server was shut down")


@pytest.mark.parametrize("command", ["throughput", "latency"])
def test_ctrl_c_in_the_warm_up_gives_no_figure(command):
    with Background(command, "--warmup", 60, "--json") as client:
        wait_for_traffic(client)
        done = client.interrupt()
    [run] = parse_document(done.stdout)["runs"]
    assert (done.returncode, run["status"], run["metrics"]) == (3, "failed", {})
    assert "before anything was measured" in done.stderr


@pytest.mark.parametrize("command", ["throughput", "latency"])
def test_a_refused_connection_is_a_failed_run(command):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = weir(command, "127.0.0.1", "-p", closed.getsockname()[1], "--json")
    [run] = parse_document(done.stdout)["runs"]
    assert (done.returncode, run["status"], run["kind"]) == (3, "failed", command)
    assert "refused" in done.stderr and "weir serve" in done.stderr


def test_a_server_of_another_kind_is_said():
    with socket.create_server(("127.0.0.1", 0)) as other, Background(
        "throughput", "127.0.0.1", "-p", other.getsockname()[1]
    ) as client:
        other.settimeout(30)
        with other.accept()[0] as connection:
            connection.sendall(b"SSH-2.0-OpenSSH\r\n")
            done = client.finish()
    assert done.returncode == 3 and "does not speak" in done.stderr


def test_a_killed_server_leaves_the_client_what_was_measured(server):
    with ExitStack() as stack:
        clients = [stack.enter_context(Background(command, *server.target, *LASTING, *options,
                                                  *[] if "--rate" in options else ["--rate", "10M"],
                                                  "--interval", 0.5, "--json"))
                   for command, options in RUNS]
        for client in clients:
            wait_until(client.stdout, "it has told of an interval")
        server.signal(signal.SIGKILL)
        for done in [client.finish(timeout=30) for client in clients]:
            assert done.returncode == 1
            for run in parse_document(done.stdout.splitlines()[-1])["runs"]:
                assert run["status"] == "invalid" and run["cut_short"] and noted(run, "the server")
                assert run["metrics"]["received_packets"] > 0 and run["timeline"]


def test_a_server_that_is_killed_in_the_warm_up_is_an_error_and_not_a_figure(server):
    with Background("throughput", *server.target, "--warmup", 60) as client:
        wait_for_traffic(client)
        server.signal(signal.SIGKILL)
        done = client.finish(timeout=30)
    assert (done.returncode, done.stdout) == (3, "") and "the server" in done.stderr


def test_a_vanished_peer_is_given_up_at_both_ends(network):
    """All at once, since each takes the whole time limit."""
    network.serve("--max-silence", 2)
    paced = [*LASTING, "--size", 100, "--rate", "1kpps", "--interval", 0.5]
    clients = [network.start(command, *paced, "--transport", transport)
               for command in ("throughput", "latency") for transport in ("tcp", "udp")]
    for client in clients:
        wait_until(client.stdout, "it has told of an interval")
    for host in (network.client, network.server):
        host.rule("input", "", "drop")
    too_late = network.start("throughput")
    for client in clients:
        [run] = parse_document(client.finish(timeout=30).stdout.splitlines()[-1])["runs"]
        assert run["cut_short"] and noted(run, "the server has not answered")
        assert run["metrics"]["received_packets"] > 0
    assert "cannot connect" in too_late.finish(timeout=30).stderr
    wait_until(lambda: not threads(network.service, "weir-receive"), "the server has given up")
