"""Many connections: their counts on the wire, each limit planted, and the server's bounds."""

import os
import resource
import socket
import subprocess
import sys
from contextlib import suppress

import pytest
from datagrams import FLIP_A_BYTE
from harness import (SANITISERS, WEIR, Server, measure, noted, parse_document, sound_run,
                     wait_until, weir)
from paths import Design
from sanitisers import has_own_descriptors

SYN = "tcp flags & (syn | ack) == syn"
ONCE = ["--warmup", 0]


def limit_of(run):
    return run["verdict"]["limit"]


def with_descriptors(soft, hard):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))}


@pytest.mark.parametrize("options", [
    [], ["--streams", 3], ["--reconnect"], ["--reconnect", "--streams", 2, "--rate", "2kpps"],
    ["--rate", "2kpps", "--burst", 5], ["--size", 1, "--reply-size", "300k"],
    ["--size", "300k", "--reply-size", 1, "--reconnect"], ["--rate", "2kpps", "--load", "10M"],
], ids=str)
def test_every_request_is_answered_and_timed(options):
    [run] = measure("latency", "--connections", 10, "-n", 80, "--warmup", 0.01, "--verify",
                    *options)
    metrics = run["metrics"]
    assert (metrics["sent_packets"], metrics["received_packets"]) == (80, 80)
    assert (metrics["lost_packets"], metrics["corrupt_bytes"]) == (0, 0)
    assert len(run["samples"]["rtt_ns"]) == 80
    assert metrics["connection_min_requests"] <= 8 <= metrics["connection_max_requests"]
    assert 0.1 <= metrics["fairness"] <= 1
    if "--rate" not in options:
        assert metrics["requests_per_second"] == pytest.approx(80 / metrics["seconds"])
    if "--reconnect" in options:
        assert metrics["connections_per_second"] == metrics["requests_per_second"]
    else:
        assert metrics["held_connections"] == 10 and "connections_per_second" in run["absent"]


def test_the_wire_has_the_connections_and_the_bytes(network):
    calls = network.server.rule("input", SYN)
    requests = network.server.rule("input", f"meta length {52 + 333}")
    replies = network.client.rule("input", f"meta length {52 + 777}")
    sizes = ["--size", 333, "--reply-size", 777]
    network.run("latency", "--connections", 50, "-n", 200, *sizes, *ONCE)
    # One more is the control connection. A busy machine can make TCP send a segment twice.
    assert calls.packets() == 50 + 1
    assert 200 <= requests.packets() < 300 and 200 <= replies.packets() < 300

    network.run("latency", "--connections", 5, "--reconnect", "-n", 200, *ONCE)
    # And one makes sure that the listener can be reached.
    assert calls.packets() == 51 + 200 + 2
    waiting = network.client.run("ss", "-Htn", "state", "time-wait").splitlines()
    assert len(waiting) <= 2


def test_held_connections_need_one_open_port_and_new_ones_say_what_they_need(network):
    network.serve("-p", 9347)
    network.server.rule("input", f"{SYN} tcp dport != {{ 9347, 9400-9401 }}", "reject")
    run = network.run("latency", "--connections", 70, "--streams", 2, "-n", 70, *ONCE, ipv6=True)
    assert run["metrics"]["held_connections"] == 70
    done = weir("latency", *network.target(), "--reconnect", prefix=network.client.prefix)
    assert done.returncode == 3 and "weir serve --data-ports" in done.stderr

    network.service.interrupt()
    network.serve("-p", 9347, "--data-ports", "9400-9401")
    for mode in [], ["--reconnect"]:
        run = network.run("latency", "--connections", 8, "--streams", 2, "-n", 40, *ONCE, *mode)
        assert run["metrics"]["received_packets"] == 40


def test_callers_without_the_cookie_get_nothing_and_take_no_place(network):
    network.serve("--data-ports", 9400)
    client = network.start("latency", "--connections", 2, "--reconnect", "--rate", "200pps",
                           "--seconds", 60, "--interval", 0.1, *ONCE)
    wait_until(client.stdout, "traffic flows")
    with network.client.socket(socket.AF_INET, socket.SOCK_STREAM) as stranger:
        stranger.settimeout(30)
        stranger.connect((network.server.ipv4, 9400))
        stranger.sendall(bytes(16 + 64))
        with suppress(ConnectionResetError):
            assert stranger.recv(1) == b""
    idle = (f"import socket; door = '{network.server.ipv4}', 9400; "
            "held = [socket.create_connection(door) for _ in range(40)]; "
            "assert held[0].recv(1) == b''")
    subprocess.run([*network.client.prefix, sys.executable, "-c", idle], check=True, timeout=30)
    [run] = parse_document(client.interrupt().stdout.splitlines()[-1])["runs"]
    assert run["cut_short"] and run["metrics"]["received_packets"] > 0


@has_own_descriptors
def test_ten_thousand_are_held_in_little_memory(tmp_path):
    def held_and_peak(connections):
        command = [WEIR, "latency", "--connections", connections, "--streams", 4, "-n", connections,
                   *ONCE, "--json"]
        with open(tmp_path / "out", "w+") as out:
            # Not Python's own child, which would inherit its peak.
            peak = subprocess.run(["/usr/bin/time", "-q", "-f%M", *map(str, command)], stdout=out,
                                  stderr=subprocess.PIPE, timeout=120).stderr
        [run] = parse_document((tmp_path / "out").read_text())["runs"]
        assert run["metrics"]["received_packets"] == connections
        return run["metrics"]["held_connections"], 1024 * int(peak.split()[-1])

    (_, few), (held, many) = held_and_peak(4), held_and_peak(10_000)
    assert held == 10_000
    assert SANITISERS or (many - few) / held < 4096  # Of both ends together.


@has_own_descriptors
def test_the_soft_descriptor_limit_is_raised():
    run = sound_run("latency", "--connections", 200, "-n", 200, *ONCE, **with_descriptors(64, 256))
    assert run["metrics"]["held_connections"] == 200


@pytest.mark.parametrize("end", ["client", "server"])
def test_the_end_that_lacks_descriptors_is_named(end):
    few = with_descriptors(100, 100)
    with Server(**(few if end == "server" else {})) as server:
        [run] = measure("latency", *server.target, "--connections", 200, "-n", 200, *ONCE,
                        **(few if end == "client" else {}))
    assert (run["status"], limit_of(run)) == ("invalid", "descriptors")
    assert f"The {end}'s descriptors" in run["verdict"]["text"]
    assert (run["metrics"]["held_connections"], run["metrics"]["received_packets"]) == (68, 200)


def test_a_lack_of_ports_is_named(network):
    network.client.sysctl("net.ipv4.ip_local_port_range", "40000 40019")
    held = network.run("latency", "--connections", 50, "-n", 100, *ONCE)
    assert held["metrics"]["held_connections"] == 19  # One is the control connection's.
    fresh = network.run("latency", "--connections", 50, "--reconnect", "--seconds", 0.2, *ONCE)
    for run in held, fresh:
        assert (run["status"], limit_of(run)) == ("invalid", "ports")
        assert run["metrics"]["lost_packets"] == 0


def test_a_full_listen_queue_is_named_and_counted(network):
    network.server.sysctl("net.core.somaxconn", 1)
    # On the client's core, and with no right to push it aside, the server takes callers in heaps.
    core = min(os.sched_getaffinity(0))
    for task in os.listdir(f"/proc/{network.service.pid}/task"):
        os.sched_setscheduler(int(task), os.SCHED_BATCH, os.sched_param(0))
    run = network.run("latency", "--connections", 4, "--reconnect", "-n", 1500, *ONCE,
                      "--cpus", core, "--server-cpus", core)
    assert limit_of(run) == "listen_queue", str(run["metrics"])
    assert "it holds 1," in run["verdict"]["text"]
    counted = network.server.run("nstat", "-asz", "TcpExtListenDrops").split()[-2]
    assert run["metrics"]["listen_queue_drops"] == int(counted) > 0
    assert run["metrics"]["rtt_max_ns"] > 0.9e9 and run["outages"] == []


def test_on_a_long_path_each_connection_gives_one_request_a_round_trip(over):
    network = over(Design(round_trip=0.05))
    run = network.run("latency", "--connections", 20, "--seconds", 0.33, *ONCE)
    metrics = run["metrics"]
    # A window of just 0.33 s would hold seven rounds of 50 ms, and read 424.
    assert metrics["requests_per_second"] < 20 / 0.05 * 1.04 or metrics["rtt_max_ns"] > 0.06e9
    assert metrics["rtt_min_ns"] >= 0.05e9 * 0.99
    assert metrics["requests_per_second"] * metrics["rtt_max_ns"] / 1e9 > 20 * 0.8
    assert limit_of(run) == "connections" or metrics["rtt_mean_ns"] > 0.059e9

    # The last is due after 9 ms, and is the fifth on its connection.
    late = network.run("latency", "--connections", 2, "--rate", "1kpps", "-n", 10, *ONCE)
    assert late["metrics"]["rtt_max_ns"] > (5 * 0.05 - 0.009) * 1e9
    assert late["status"] == "invalid" and noted(late, "of the asked")


def test_replies_that_fall_behind_their_schedule_count_at_the_links_rate(network):
    network.server.shape("4mbit", burst="3kb", limit="1mb")
    # Twice what the link carries, and a free connection for each.
    run = network.run("latency", "--connections", 200, "--reply-size", 1000, "--rate", "1kpps",
                      "-n", 200, *ONCE)
    assert run["metrics"]["requests_per_second"] < 750 or run["status"] == "invalid"
    full = network.run("latency", "--connections", 80, "--reply-size", 1400, "--seconds", 0.5,
                       *ONCE)
    assert limit_of(full) == "network"


def test_connections_that_break_show_in_the_fairness(network):
    network.serve("--data-ports", 9400)
    first_five = f"tcp dport 9400 meta length {52 + 333} numgen inc mod 1000000 < 5"
    network.server.rule("input", first_five, "reject with tcp reset")
    run = network.run("latency", "--connections", 20, "--size", 333, "-n", 1000, *ONCE)
    metrics = run["metrics"]
    assert run["status"] == "invalid" and noted(run, "5 of the connections broke")
    assert (metrics["lost_packets"], metrics["connection_min_requests"]) == (5, 0)
    assert metrics["fairness"] <= 15 / 20


def test_a_changed_byte_is_found(network):
    network.serve("--data-ports", 9400)
    network.client.rule("input", f"tcp sport 9400 meta length {52 + 777}", FLIP_A_BYTE)
    run = network.run("latency", "--reply-size", 777, "--verify", "-n", 5, *ONCE)
    assert run["status"] == "invalid" and run["metrics"]["corrupt_bytes"] == 5


def test_a_server_holds_connections_and_replies_to_its_limits():
    with Server("--max-connections", 5000, "--max-size", "1Mi", "--max-memory", "16Mi",
                "--max-rate", "1G") as server:
        for options, named in [
            (["--connections", 5001], "--max-connections"),
            (["--reply-size", "2Mi"], "--max-size"),
            (["--connections", 5000], "--max-memory"),
            (["--connections", 20, "--reply-size", "1Mi"], "--max-memory"),
            (["--reply-size", "1Mi", "--rate", "1kpps"], "--max-rate"),
        ]:
            done = weir("latency", *server.target, *options)
            assert done.returncode == 2 and named in done.stderr, options
        sound_run("latency", *server.target, "--connections", 3, "-n", 3, *ONCE)
        wait_until(lambda: "on 3 connections" in server.stderr(), "the run is logged")


@pytest.mark.parametrize("line, named", [
    ("--connections 0", "--connections must be from 1"),
    ("--connections 2M", "--connections must be from 1"),
    ("--reply-size 0", "--reply-size must be from 1"),
    ("--connections 2 --streams 3", "at least --streams"),
    ("--connections 20 -n 10", "at least --connections"),
    ("--connections 2000 --reply-size 1Mi", "at most 1 GiB"),
    ("--reconnect --transport udp", "--transport tcp"),
    ("--reconnect --mptcp", "--mptcp"),
])
def test_it_is_refused_by_name(line, named):
    done = weir("latency", *line.split())
    assert done.returncode == 2 and named in done.stderr


def test_a_sweep_charts_and_compares_the_requests_a_second(tmp_path):
    (tmp_path / "plan.toml").write_text(
        '[rr]\ncommand = "latency"\nconnections = [2, 8]\nreply-size = 100\ncount = 50\n'
        'warmup = 0\nrepeats = 1')
    assert "Requests/s" in weir("sweep", "plan.toml", "--dir", "a", cwd=tmp_path).stdout
    weir("report", "a", "--out", "a.md", cwd=tmp_path)
    assert "TCP requests a second" in (tmp_path / "a.md").read_text()
    compared = weir("compare", "a", "a", "--json", cwd=tmp_path)
    bases = [run["basis"] for run in parse_document(compared.stdout)["runs"]]
    assert bases.count("requests_per_second") == bases.count("rtt_p50_ns") == 2
