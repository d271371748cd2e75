"""The figure and the closing sentence, on slow, long and faulty paths.

Such paths take seconds and little CPU, so each test measures several side by side.
"""

import os
import re
import time

import pytest
from harness import alone, noted, parse_document, runs_of, wait_until, weir
from paths import TCP_SHARE, Design, Way

UNPINNED = ["--cpus", "none"]


def side_by_side(over, cases):
    """`cases` has a design and a command's arguments under each name. Gives each one's run."""
    networks = {name: over(design) for name, (design, _) in cases.items()}
    clients = {name: networks[name].start(*arguments, *UNPINNED)
               for name, (_, arguments) in cases.items()}
    return {name: runs_of(client.finish())[0] for name, client in clients.items()}


def share_of_link(run, rate):
    return run["metrics"]["received_bits_per_second"] / (rate * TCP_SHARE)


@alone
def test_tcp_reads_what_arrived_and_names_its_limit(over):
    brief = ["throughput", "--seconds", 2]
    roomy = Way(20e6, queue=0.02)
    runs = side_by_side(over, {
        "queue": (Design(Way(20e6, queue=0.2), round_trip=0.04), [*brief, "--warmup", 1]),
        "queue and window": (Design(Way(10e6, queue=0.5), round_trip=0.04, server_rmem=256 << 10),
                             [*brief, "--warmup", 1]),
        "window": (Design(roomy, round_trip=0.06, server_rmem=48 << 10), brief),
        "buffer": (Design(reverse=roomy, round_trip=0.06, server_wmem=64 << 10),
                   [*brief, "--reverse"]),
        "loss": (Design(Way(200e6, loss=0.02), round_trip=0.04), brief),
        "bbr": (Design(Way(50e6, queue=0.08), round_trip=0.08), [*brief, "--congestion", "bbr"]),
        "bbr and buffer": (Design(Way(50e6, queue=0.12), round_trip=0.08, client_wmem=1 << 20,
                                  congestion="bbr"), brief),
        "slow": (Design(Way(1e6, queue=0.1), round_trip=0.02), [*brief, "--streams", 8]),
        "lossy": (Design(Way(10e6, queue=0.05, loss=0.02), round_trip=0.01),
                  [*brief, "--streams", 32]),
    })
    assert {name: run["verdict"]["limit"] for name, run in runs.items() if name != "lossy"} == {
        "queue": "network", "queue and window": "network", "window": "receiver_window",
        "buffer": "send_buffer", "loss": "loss", "bbr": "network",
        "bbr and buffer": "network", "slow": "network"}
    assert runs["lossy"]["verdict"]["limit"] in ("network", "loss")
    for name, rate in {"queue": 20e6, "queue and window": 10e6, "bbr": 50e6, "bbr and buffer": 50e6,
                       "slow": 1e6, "lossy": 10e6}.items():
        assert 0.88 < share_of_link(runs[name], rate) < 1.04, name
    for run in runs.values():
        assert run["metrics"]["seconds"] == pytest.approx(2, abs=0.2)
        assert run["metrics"]["received_bytes"] == run["metrics"]["sent_bytes"] == sum(
            stream["metrics"]["received_bytes"] for stream in run["streams"])

    assert runs["queue and window"]["metrics"]["queue_delay_ns"] > 40e6
    assert "its queue added" in runs["queue and window"]["verdict"]["text"]
    assert "net.ipv4.tcp_rmem" in runs["window"]["verdict"]["text"]
    assert "net.ipv4.tcp_wmem" in runs["buffer"]["verdict"]["text"]
    loss = runs["loss"]["metrics"]
    assert 0.5 < loss["retransmitted_percent"] < 6
    assert 0.3 < loss["loss_limit_bits_per_second"] / loss["received_bits_per_second"] < 3
    assert [runs[name]["parameters"]["congestion"] for name in ("bbr", "loss")] == ["bbr", "cubic"]
    assert runs["bbr"]["parameters"]["warmup_seconds"] >= 1.2


@alone
def test_a_window_of_two_segments_is_the_limit_only_where_more_would_help(over):
    brief = ["throughput", "--seconds", 1]
    runs = side_by_side(over, {
        "full": (Design(Way(2e6, queue=0.4), round_trip=0.002, server_rmem=4096), brief),
        "long": (Design(Way(20e6, queue=0.4), round_trip=0.02, server_rmem=4096), brief),
        "busy ends": (Design(server_rmem=4096), brief),
    })
    assert {name: run["verdict"]["limit"] for name, run in runs.items()} == {
        "full": "network", "long": "receiver_window", "busy ends": "receiver_window"}


@alone
def test_requests_under_load_follow_a_schedule_and_tell_which_way_the_queue_is(over):
    bloated = Way(10e6, queue=0.2)
    loaded = ["latency", "--seconds", 1, "--warmup", 0.5]
    flood = ["--transport", "udp", "--load", "20M"]
    runs = side_by_side(over, {
        "tcp": (Design(bloated, round_trip=0.01), [*loaded, "--load", "max"]),
        "out": (Design(bloated), [*loaded, *flood]),
        "back": (Design(reverse=bloated), [*loaded, *flood, "--reverse"]),
        "stream": (Design(bloated), ["throughput", *loaded[1:], *flood[:2], "--rate", "20M"]),
    })
    metrics = {name: run["metrics"] for name, run in runs.items()}
    assert metrics["tcp"]["sent_packets"] == 100
    for name, full, empty in [("tcp", "one_way", "return"), ("out", "one_way", "return"),
                              ("back", "return", "one_way")]:
        assert metrics[name][full + "_delay_mean_ns"] > 5 * metrics[name][empty + "_delay_mean_ns"]
    for name in "out", "stream":
        assert metrics[name]["one_way_delay_mean_ns"] == pytest.approx(200e6, rel=0.15)
    assert all(piece["load_received_bits_per_second"] > 0 for piece in runs["out"]["timeline"][:9])


def test_a_long_round_trip_is_shown_in_milliseconds(over):
    network = over(Design(round_trip=0.1))
    done = weir("latency", *network.target(), "-n", 1, "--warmup", 0, prefix=network.client.prefix)
    assert "round trip (ms)" in done.stdout and re.search(r"\n +min +\d{3} ", done.stdout)


def test_an_mtu_black_hole_is_named_and_its_advice_works(over):
    network = over(Design(mtu=1387, icmp=False))
    done = weir("throughput", *network.target(), prefix=network.client.prefix)
    assert done.returncode == 3 and "MTU black hole: packets of 1387 B pass" in done.stderr
    advice = done.stderr.split()[-2:]
    for transport in "tcp", "udp":
        run = network.run("throughput", "--transport", transport, "--rate", "1M", "-n", 5, *advice)
        assert (run["metrics"]["received_packets"], run["parameters"]["mtu"]) == (5, 1387)


def test_a_black_hole_one_way_stops_only_the_data_that_goes_that_way(over):
    holes = {"forward": "to-far", "reverse": "to-near"}
    clients = {}
    for hole, interface in holes.items():
        network = over(Design())
        for host in network.client, network.server:
            host.ip(f"link set {host.interface} gso_max_segs 1")
        network.router.rule("forward", f'oifname "{interface}" meta length > 1400', "drop")
        for way in holes:
            clients[hole, way] = network.start("throughput", "-n", 5, "--size", 5000, "--warmup", 0,
                                               *["--reverse"] * (way == "reverse"))
    for (hole, way), client in clients.items():
        done = client.finish()
        if way == hole:
            assert f"1400 B pass {'to' if way == 'forward' else 'from'} the server" in done.stderr
        else:
            [run] = runs_of(done)
            assert run["metrics"]["received_packets"] == 5 and noted(run, "over 1400 B vanish")


@pytest.mark.parametrize("ipv6, size", [(False, 1372), (True, 1352)])
def test_udp_takes_its_size_from_a_clamped_mss(over, ipv6, size):
    network = over(Design(mtu=1400, icmp=False, clamp=True))
    for run in network.runs("throughput", "--transport", "udp", "--rate", "1kpps", "-n", 10,
                            "--warmup", 0, "--bidirectional", ipv6=ipv6):
        assert (run["parameters"]["size"], run["metrics"]["received_packets"]) == (size, 10)


@alone
def test_capacity_does_not_call_a_sockets_overflow_the_links(network):
    """Each burst is larger than the buffer, and both ends share a core."""
    core = min(os.sched_getaffinity(0))
    run = network.run("capacity", "--rate", "20M", "--seconds", 0.1, "--width", "50%",
                      "--burst", 64, "--socket-buffer", "8Ki", "--loss", "1%",
                      "--cpus", core, "--server-cpus", core)
    assert run["verdict"]["limit"] == "receiver" and "rmem_max" in run["verdict"]["text"]
    assert all(trial["drops"]["socket_buffer"] == trial["lost_packets"]
               for trial in run["trials"] if trial["lost_packets"])


def test_a_slow_stream_does_not_make_its_receiver_spin(network):
    for transport in "tcp", "udp":
        run = network.run("throughput", "--transport", transport, "--size", 1400, "--rate", "96M",
                          "--seconds", 0.3, "--warmup", 0.1)
        assert run["metrics"]["receiver_cpu_percent"] < 60


def test_a_run_rides_through_an_outage_and_the_server_keeps_quiet_in_it(over):
    """The outage is longer than an end waits before it takes the other for silent."""
    network = over(Design(Way(5e6), Way(5e6), round_trip=0.01))
    lasting = ["--seconds", 9, "--warmup", 0.2, "--interval", 0.5, *UNPINNED]
    udp = ["--transport", "udp", "--rate", "100pps", "--size", 500]
    clients = [network.start(command, *lasting, *options) for command, options in [
        ("throughput", ["--streams", 2, "--bidirectional"]),
        ("throughput", [*udp, "--bidirectional"]),
        ("latency", udp),
        ("latency", []),
    ]]
    sent = network.server.rule("output", "meta l4proto udp")
    for client in clients:
        wait_until(client.stdout, "it has told of an interval")
    with network.path.outage():
        began = time.monotonic()
        counts = [sent.packets()]

        def has_fallen_quiet():
            time.sleep(0.3)
            counts.append(sent.packets())
            return counts[-1] == counts[-2]

        wait_until(has_fallen_quiet, "the server has stopped sending")
        lasted = time.monotonic() - began
    assert lasted > 4
    for done in [client.finish() for client in clients]:
        for run in parse_document(done.stdout.splitlines()[-1])["runs"]:
            outage = max(run["outages"], key=lambda one: one["seconds"])
            assert not run["cut_short"] and noted(run, "outage")
            assert 0.3 < outage["start_seconds"] < 3 and outage["seconds"] > lasted - 0.5
            middle = outage["start_seconds"] + 2
            during = [piece for piece in run["timeline"]
                      if abs(piece["start_seconds"] - middle) < 1]
            assert {piece["received_bits_per_second"] for piece in during} == {0}
            if run["parameters"]["transport"] == "udp":
                assert {piece.get("lost_percent") for piece in during} - {None} == {100}
                assert outage["seconds"] < lasted + 2
                assert any(piece["received_bits_per_second"] for piece in run["timeline"]
                           if piece["start_seconds"] > middle)
            if run["kind"] == "throughput":
                assert (run["metrics"]["received_between_outages_bits_per_second"]
                        > 1.5 * run["metrics"]["received_bits_per_second"])
    # The calls that look for the path's return are nobody's runs.
    assert "dropped" not in network.service.stderr()


def test_one_starved_stream_does_not_end_a_run(over):
    network = over(Design(Way(5e6, queue=0.2)), "--data-ports", "9400")
    network.server.rule("input", "tcp dport 9400 tcp flags == syn numgen inc mod 3 == 0",
                        "ct mark set 1")
    network.server.rule("input", "ct mark 1 meta length > 200", "drop")
    run = network.run("throughput", "--streams", 3, "--seconds", 0.5)
    assert {one["metrics"]["received_bytes"] > 0 for one in run["streams"]} == {False, True}
    assert not run["cut_short"] and not run["outages"]
