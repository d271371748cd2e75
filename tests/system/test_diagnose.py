"""weir diagnose on real paths: it names the planted fault, and its repair works.

A diagnosis mostly waits, so the stories below all run at once, each on a path of its own. No other
test runs beside them: a few milliseconds of waiting for a core look like a queue.
"""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Background, Server, alone, noted, runs_of, wait_until, weir
from network import Network
from paths import TCP_SHARE, Design, Way

BRIEFLY = ["--seconds", 1]
LINK = Way(10e6, queue=0.025)
STORIES = {}


def story(design):
    """Makes a test of a function that takes the hosts at the ends of that path."""

    def declare(function):
        STORIES[function.__name__] = design, function
        return function

    return declare


def faults(run):
    assert run["kind"] == "diagnosis" and run["status"] == "valid", run["notes"]
    return [(finding["cause"], finding["direction"]) for finding in run["findings"]]


def diagnose(network, *expected, arguments=(), **options):
    run = network.run("diagnose", *BRIEFLY, *arguments, **options)
    assert faults(run) == list(expected), json.dumps([run["findings"], run["experiments"]])
    return run


def follow(network, run):
    [finding] = run["findings"]
    assert finding["text"].endswith(f"On the {finding['command_at']}: {finding['command']}")
    getattr(network, finding["command_at"]).run(
        "sh", "-c", "PATH=$PATH:/usr/sbin:/sbin; " + finding["command"])


def rate(network, *arguments):
    run = network.run("throughput", "--seconds", 1, "--warmup", 0.8, *arguments)
    return run["metrics"]["received_bits_per_second"]


@story(Design(LINK, Way(4e6, queue=0.025), round_trip=0.02, mtu=1400))
def a_healthy_link_has_its_figures_and_no_finding(network):
    udp = network.router.rule("prerouting", 'iifname "to-far" meta l4proto udp')
    run = diagnose(network)
    metrics = run["metrics"]
    assert metrics["mtu_bytes"] == 1400 and metrics["idle_rtt_ns"] >= 20e6
    assert metrics["forward_bits_per_second"] == pytest.approx(10e6 * TCP_SHARE, rel=0.15)
    assert metrics["reverse_bits_per_second"] == pytest.approx(4e6 * TCP_SHARE, rel=0.15)
    assert metrics["reverse_rtt_ns"] > 25e6 and "both_rtt_ns" in metrics
    paced = sum(each["seconds"] for each in run["experiments"] if each["transport"] == "udp")
    assert 0 < 8 * udp.bytes() / paced < metrics["reverse_bits_per_second"] / 2


@story(Design(LINK, Way(5e6, queue=0.5), round_trip=0.01))
def bufferbloat_ends_with_the_advised_shaper(network):
    run = diagnose(network, ("bufferbloat", "reverse"), arguments=["--seconds", 1.5])
    follow(network, run)
    after = network.run("latency", "--load", "max", "--reverse", "--seconds", 1.5)["metrics"]
    assert after["rtt_p50_ns"] < 60e6 < run["metrics"]["reverse_rtt_ns"]
    assert after["reverse_load_received_bits_per_second"] > 0.75 * 5e6


@story(Design(Way(20e6, loss=0.02), LINK, round_trip=0.04))
def loss_is_measured(network):
    run = diagnose(network, ("loss", "forward"))
    assert run["metrics"]["forward_lost_percent"] == pytest.approx(2, abs=1.2)
    assert run["metrics"]["reverse_lost_percent"] == 0
    usual = network.client.run("cat", "/proc/sys/net/ipv4/tcp_congestion_control")
    assert ("bbr" in run["findings"][0].get("command", "")) != ("bbr" in usual)


@story(Design(Way(30e6), LINK, round_trip=0.04, server_rmem=32 << 10))
def a_small_window_grows_with_the_advised_sysctl(network):
    run = diagnose(network, ("receiver_window", "forward"))
    follow(network, run)
    assert rate(network) > 2 * run["metrics"]["forward_one_stream_bits_per_second"]


@story(Design(LINK, Way(100e6, queue=0.03), round_trip=0.06, server_wmem=128 << 10))
def a_small_send_buffer_grows_with_the_advised_sysctl(network):
    run = diagnose(network, ("send_buffer", "reverse"))
    follow(network, run)
    assert rate(network, "--reverse") > 1.5 * run["metrics"]["reverse_one_stream_bits_per_second"]


@story(Design(Way(57e6, queue=0.01), LINK, round_trip=0.09, server_rmem=280_000))
def a_short_queue_beside_a_small_window_is_no_policer(network):
    diagnose(network, ("receiver_window", "forward"), arguments=["--seconds", 2.2])


@story(Design(Way(policed=8e6), LINK, round_trip=0.01))
def a_policer_drops_nothing_behind_the_advised_shaper(network):
    run = diagnose(network, ("policer", "forward"))
    follow(network, run)
    offered = network.router.rule("prerouting", 'iifname "to-near"')
    passed = network.router.rule("prerouting", 'iifname "relay1"')
    assert rate(network) > 0.6 * 8e6
    assert passed.bytes() > 0.995 * offered.bytes()


@story(Design(LINK, LINK))
def a_port_that_drops_the_servers_full_packets_is_named(network):
    for host in network.client, network.server:
        host.ip(f"link set {host.interface} gso_max_segs 1")
    network.router.ip("link set to-far mtu 1400")
    run = diagnose(network, ("mtu", "reverse"), arguments=["--seconds", 0.5, "--rate", "1M"])
    assert run["metrics"]["mtu_bytes"] == 1400


@story(Design(LINK, LINK))
def the_servers_cap_is_kept_unasked(network):
    network.serve("--max-rate", "2M")
    run = diagnose(network)
    assert run["parameters"]["rate_bits_per_second"] == 2e6 and noted(run, "--max-rate of 2.00")
    assert network.run("latency", "--seconds", 0.1)["parameters"]["rate_bits_per_second"] <= 2e6


@story(Design(LINK, LINK))
def a_server_that_dies_cuts_it_short(network):
    reverse = network.router.rule("prerouting", 'iifname "to-far"')
    client = network.start("diagnose", "--seconds", 2)
    wait_until(lambda: time.sleep(0.1) or reverse.bytes() > 500e3, "the reverse load flows")
    network.service.signal(signal.SIGKILL)
    [run] = runs_of(client.finish())
    assert run["cut_short"] and run["notes"][0].count("Cut short") == 1


@story(Design(LINK, LINK, round_trip=0.01, mtu=1372, icmp=False))
def a_black_hole_is_passed_with_the_advised_mtu(network):
    run = diagnose(network, ("mtu", "both"), ipv6=True)
    assert run["metrics"]["mtu_bytes"] == 1372 and run["metrics"]["reverse_bits_per_second"] > 5e6
    follow(network, run)
    assert network.run("throughput", "--seconds", 0.2, ipv6=True)["metrics"]["received_bytes"] > 0


@story(Design(LINK, Way(10e6, reordered=0.1, held=0.005), round_trip=0.01))
def reordering_is_not_taken_for_loss(network):
    run = diagnose(network, ("reordering", "reverse"))
    assert run["metrics"]["reverse_reordered_percent"] == pytest.approx(10, abs=5)


@story(Design(Way(20e6, loss=0.03), LINK, round_trip=0.02))
def without_udp_tcp_shows_the_loss(network):
    network.router.rule("prerouting", "meta l4proto udp", "drop")
    run = diagnose(network, ("loss", "forward"))
    assert noted(run, "No UDP passed") and "forward_lost_percent" in run["absent"]


@story(Design(Way(50e6, queue=0.5), Way(50e6, queue=0.5), round_trip=0.01))
def the_rate_is_a_cap(network):
    sent = network.router.rule("prerouting", 'iifname "to-near"')
    run = diagnose(network, arguments=["--rate", "2M"])
    assert all(each.get(f"{way}_bits_per_second", 0) < 2.1e6 for each in run["experiments"]
               for way in ("forward", "reverse"))
    assert 8 * sent.bytes() < 2e6 * sum(each["seconds"] for each in run["experiments"])
    assert noted(run, "carried all of --rate")


@story(Design(Way(3e6, queue=0.8), LINK, round_trip=0.01))
def an_interrupt_keeps_what_was_found(network):
    reverse = network.router.rule("prerouting", 'iifname "to-far"')
    client = network.start("diagnose", "--seconds", 2)
    wait_until(lambda: time.sleep(0.1) or reverse.bytes() > 500e3, "the reverse load flows")
    assert client.stderr().startswith("This will fill the path with TCP for at most 10 s.")
    client.signal(signal.SIGINT)
    [run] = runs_of(client.finish())
    assert run["status"] == "invalid" and run["cut_short"] and "interrupted" in run["notes"][0]
    assert [finding["cause"] for finding in run["findings"]] == ["bufferbloat"]


@story(Design(LINK, LINK, round_trip=0.01))
def an_outage_is_no_finding(network):
    forward = network.router.rule("prerouting", 'iifname "to-near"')
    client = network.start("diagnose", "--seconds", 3)
    wait_until(lambda: time.sleep(0.1) or forward.bytes() > 300e3, "the load flows")
    with network.path.outage():
        time.sleep(1.2)  # The outage's length.
    [run] = runs_of(client.finish())
    assert run["status"] == "invalid" and "nothing arrived for" in run["notes"][0]
    assert run["findings"] == []


@pytest.fixture(scope="module")
def endings(request, tmp_path_factory):
    def tell(name, folder):
        design, function = STORIES[name]
        with Network(folder, design=design) as network:
            network.serve()
            function(network)

    chosen = [item.callspec.params["name"] for item in request.session.items
              if item.originalname == "test_story" and item.module is request.module]
    with ThreadPoolExecutor(len(chosen)) as pool:
        yield {name: pool.submit(tell, name, tmp_path_factory.mktemp("path")) for name in chosen}


@alone
@pytest.mark.parametrize("name", STORIES)
def test_story(name, endings):
    endings[name].result()


@alone
def test_with_nothing_in_the_way_the_limit_is_an_ends_cpu(network, tmp_path):
    files = [tmp_path / name for name in ("a.json", "a.md", "a.html")]
    done = weir("diagnose", *network.target(), "--seconds", 0.5,
                *(word for file in files for word in ("--out", file)), prefix=network.client.prefix)
    [run] = json.loads(files[0].read_text())["runs"]
    assert sorted(faults(run)) == [("cpu", "forward"), ("cpu", "reverse")]
    for text in done.stdout, files[1].read_text(), files[2].read_text():
        assert "2 findings" in text and "A CPU limit, from the server" in text


@pytest.mark.parametrize("arguments, complaint", [
    ([], "name the HOST"),
    (["127.0.0.1", "-t", 3], "iperf3's -t is --seconds here"),
    (["127.0.0.1", "-P", 3], "see --help"),
    (["127.0.0.1", "--rate", "5kpps"], "--rate: it must be in bits a second"),
    (["127.0.0.1", "--rate", "1k"], "--rate must be at least 100 kbit/s"),
    (["127.0.0.1", "--seconds", "1h"], "--seconds must be from 0.5 to 60"),
])
def test_bad_input_is_refused_before_anything_is_announced(arguments, complaint):
    done = weir("diagnose", *arguments)
    assert done.returncode == 2 and complaint in done.stderr and "fill" not in done.stderr


def test_a_server_that_is_gone_gives_a_failed_run():
    with Server() as server:
        pass
    with Background("diagnose", *server.target, "--json") as client:
        done = client.finish()
    [run] = json.loads(done.stdout)["runs"]
    assert (done.returncode, run["kind"], run["status"]) == (3, "diagnosis", "failed")
    assert "is weir serve running there" in done.stderr
