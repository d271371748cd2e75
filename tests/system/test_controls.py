"""The options that set a link's sockets, the time line, and what is printed as a run goes."""

import json
import re
import subprocess

import pytest
from harness import ROOT, WEIR, Background, measure, noted, parse_document, wait_until, weir
from hosts import tool
from results import report

BRIEF = ["--size", 1000, "--rate", "2kpps", "-n", 20, "--warmup", 0]


def received(runs):
    return [run["metrics"]["received_packets"] for run in runs]


def test_each_sender_uses_the_congestion_control_that_is_asked_for(network):
    runs = network.runs("throughput", *BRIEF, "--bidirectional", "--congestion", "reno")
    assert [run["parameters"]["congestion"] for run in runs] == ["reno", "reno"]
    usual = network.client.run("cat", "/proc/sys/net/ipv4/tcp_congestion_control").strip()
    assert network.run("latency", *BRIEF)["parameters"]["congestion"] == usual


@pytest.mark.parametrize("direction", [[], ["--reverse"]], ids=["client", "server"])
def test_an_unknown_congestion_control_is_refused_with_those_that_there_are(direction):
    done = weir("throughput", "--congestion", "warp", *direction)
    assert done.returncode == 2 and '"warp"' in done.stderr and "reno" in done.stderr


@pytest.mark.parametrize("transport, ipv6", [("tcp", False), ("tcp", True), ("udp", False),
                                             ("udp", True)])
def test_dscp_marks_the_data_both_ways(network, transport, ipv6):
    data = f"meta l4proto {transport} {'ip6' if ipv6 else 'ip'} dscp af41 meta length > 1000"
    marked = [host.rule("input", data) for host in (network.client, network.server)]
    runs = network.runs("throughput", *BRIEF, "--transport", transport, "--bidirectional",
                        "--dscp", "AF41", ipv6=ipv6)
    assert [run["parameters"]["dscp"] for run in runs] == [34, 34]
    assert all(counter.bytes() > 20_000 for counter in marked)


def test_mss_bounds_the_segments_both_ways(network):
    for host in network.client, network.server:
        host.ip(f"link set {host.interface} gso_max_segs 1")
    longer = [host.rule("input", "meta length > 540") for host in (network.client, network.server)]
    runs = network.runs("throughput", *BRIEF, "--bidirectional", "--mss", 500)
    assert received(runs) == [20, 20] and [counter.packets() for counter in longer] == [0, 0]
    assert all(480 <= run["metrics"]["tcp_mss_bytes"] <= 500 for run in runs)


def test_an_mss_that_the_path_cannot_carry_is_not_claimed(network):
    done = weir("throughput", *network.target(), *BRIEF, "--mss", 9000,
                prefix=network.client.prefix)
    assert "MSS 1460," in done.stdout and "MSS of only 1460" in done.stdout


def test_multicast_that_a_router_stops_gets_advice_on_that(routed_network):
    run = routed_network.run("throughput", *BRIEF, "--transport", "udp", "--multicast", "239.1.2.3")
    assert noted(run, "--ttl, which was 1,") and not noted(run, "--size")


@pytest.mark.parametrize("saves", [False, True])
def test_a_run_ends_with_its_reader_unless_it_is_to_be_saved(tmp_path, saves):
    file = tmp_path / "run.json"
    rest = ["--seconds", "0.5", "--out", file] if saves else ["--seconds", "600"]
    with subprocess.Popen([WEIR, "throughput", "--rate", "1M", "--interval", "0.1", *rest],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as client:
        try:
            assert "forward" in client.stdout.readline()
            client.stdout.close()
            client.wait(60)
        finally:
            client.kill()
        assert ("Cut short" in client.stderr.read()) != saves
    assert file.exists() == saves


def test_mptcp_takes_a_second_path_or_says_that_it_fell_back(network):
    if subprocess.run([*network.client.prefix, "grep", "-qsx", "1",
                       "/proc/sys/net/mptcp/enabled"]).returncode:
        pytest.skip("this kernel has no MPTCP")
    network.client.ip("address add 198.18.0.9/24 dev near", "mptcp limits set subflows 2",
                      "mptcp endpoint add 198.18.0.9 subflow")
    network.server.ip("mptcp limits set subflows 2")
    network.client.shape("20mbit")
    second = network.server.rule("input", "ip saddr 198.18.0.9")
    run = network.run("throughput", "--mptcp", "--seconds", 0.3, "--verify")
    assert run["metrics"]["mptcp_subflows"] == 2 and second.packets() > 0
    assert run["metrics"]["received_bytes"] > 0 == run["metrics"]["corrupt_bytes"]

    network.server.sysctl("net.mptcp.enabled", 0)
    network.serve()
    run = network.run("throughput", "--mptcp", *BRIEF)
    assert run["status"] == "invalid" and noted(run, "fell back to plain TCP")


@pytest.mark.parametrize("options", [["-n", 50, "--size", 70_001], ["--seconds", 0.05]], ids=str)
def test_zero_copy_delivers_the_same_bytes_both_ways(options):
    for run in measure("throughput", "--zero-copy", "--verify", "--bidirectional", *options):
        assert run["parameters"]["zero_copy"] and run["metrics"]["corrupt_bytes"] == 0
        assert run["metrics"]["received_bytes"] == run["metrics"]["sent_bytes"] > 0


@pytest.mark.parametrize("ipv6, group", [(False, "239.1.2.3"), (True, "ff02::77")])
def test_multicast_goes_to_the_group(network, ipv6, group):
    options = [*BRIEF, "--transport", "udp", "--multicast", group, "--ttl", 3, "--streams", 2]
    match = f"ip6 daddr {group} ip6 hoplimit 3" if ipv6 else f"ip daddr {group} ip ttl 3"
    seen = [host.rule("input", match + " udp length 1008")
            for host in (network.server, network.client)]
    assert received(network.runs("throughput", *options, ipv6=ipv6)) == [20]
    assert seen[0].packets() == 20

    done = weir("throughput", *network.target(ipv6), *options, "--reverse",
                prefix=network.client.prefix)
    assert done.returncode == 2 and "--allow multicast" in done.stderr
    network.serve("--allow", "multicast")
    runs = network.runs("throughput", *options, "--bidirectional", ipv6=ipv6)
    assert received(runs) == [20, 20]
    assert all(not run["metrics"]["duplicate_packets"] for run in runs)


@pytest.mark.parametrize("line, words", [
    ("throughput --transport udp --congestion reno", "need --transport tcp"),
    ("throughput --transport unix --dscp ef", "need --transport tcp or udp"),
    ("throughput --dscp 184", "four times its DSCP"),
    ("throughput --mss 10", "--mss must be from 88"),
    ("throughput --transport udp --zero-copy", "udp has no --zero-copy"),
    ("throughput --transport udp --multicast 239.1.2.3", "needs a --rate"),
    ("throughput --transport udp --rate 1M --multicast 127.0.0.1", "the address of a group"),
    ("throughput --interval 0.25", "tenths of a second"),
    ("serve --max-rate max", "bits a second"),
    ("throughput -P4", "iperf3's -P is --streams"),
    ("throughput -c localhost", "weir throughput HOST"),
    ("throughput --time=3", "--seconds"),
    ("throughput -t 3", "--seconds"),
    ("throughput -i 1", "--interval"),
    ("latency -u", "--transport udp"),
    ("-s", "weir serve"),
])
def test_a_wrong_option_is_refused_with_the_way_out(line, words):
    done = weir(*line.split())
    assert done.returncode == 2 and words in done.stderr, done.stderr


def test_intervals_reach_a_file_as_the_run_goes_and_add_up_to_it():
    common = ["--seconds", 60, "--warmup", 0.1, "--rate", "8M", "--interval", 0.2]
    with Background("throughput", *common, "--bidirectional", "--json") as lines, Background(
        "latency", *common[:4], "--rate", "100pps", *common[-2:]
    ) as text:
        wait_until(lambda: lines.stdout().count("reverse") >= 3 and text.stdout(), "lines came")
        assert re.match(r" +[\d.]+ to [\d.]+ s +round trips .*mean .*max ", text.interrupt().stdout)
        *intervals, document = lines.interrupt().stdout.splitlines()
    for run in parse_document(document)["runs"]:
        own = [line for line in map(json.loads, intervals)
               if line["traffic"] == run["parameters"]["direction"]]
        assert any(line.get("rtt_ns") and line["congestion_window_bytes"] > 0 for line in own)
        for before, after in zip(own, own[1:]):
            assert after["start_seconds"] == pytest.approx(
                before["start_seconds"] + before["seconds"], abs=1e-5)

        def bits_in(pieces):
            return sum(piece["received_bits_per_second"] * piece["seconds"] for piece in pieces)

        # An interrupt just after a line lengthens the last slice, and gets no line of its own.
        assert bits_in(run["timeline"][:-1]) - 1 < bits_in(own) < bits_in(run["timeline"]) + 1


def test_the_page_charts_the_time_line(network, tmp_path):
    network.server.rule("input", "udp length 1008 numgen inc mod 10 == 0", "drop")
    paced = ["--size", 1000, "--rate", "1kpps", "--seconds", 0.6, "--warmup", 0]
    clients = [network.start(command, *paced, "--transport", transport)
               for command, transport in [("throughput", "udp"), ("throughput", "tcp"),
                                          ("latency", "tcp")]]
    files = [tmp_path / f"{number}.json" for number in range(3)]
    for file, client in zip(files, clients):
        file.write_text(client.finish().stdout)
    timeline = parse_document(files[0].read_text())["runs"][0]["timeline"]
    assert sum(piece["seconds"] for piece in timeline) == pytest.approx(0.6, abs=0.2)
    assert any(5 < piece.get("lost_percent", 0) < 15 for piece in timeline)
    page = report(*files, out=tmp_path / "page.html")
    if all(len(parse_document(file.read_text())["runs"][0]["timeline"]) >= 5 for file in files):
        for title in ("Rate over time", "Loss over time", "Round trip over time",
                      "Congestion window", "Delay one way"):
            assert f"<h3>{title}</h3>" in page


def test_the_systemd_unit_is_sound_and_its_command_serves(network, tmp_path):
    unit = (ROOT / "systemd" / "weir-serve.service").read_text()
    copy = tmp_path / "weir-serve.service"
    copy.write_text(unit.replace("ExecStart=weir", f"ExecStart={WEIR}"))
    checked = subprocess.run([tool("systemd-analyze"), "verify", "--man=no", copy],
                             capture_output=True, text=True)
    assert checked.returncode == 0 and "weir-serve" not in checked.stderr, checked.stderr

    words = re.search(r"^ExecStart=weir serve (.*) \$WEIR_OPTIONS$", unit, re.M)[1].split()
    network.serve(*(word.replace("%d", str(network.token_file.parent)) for word in words))
    assert received(network.runs("throughput", *BRIEF)) == [20]
