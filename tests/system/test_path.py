"""What a run makes of the path between two hosts: its interfaces, its MTU and its bottleneck."""

import pytest
from datagrams import UDP
from harness import alone, is_disturbed, noted, sound_run, weir

BRIEF_UDP = ["--transport", "udp", "--rate", "10kpps", "-n", 20, "--warmup", 0]
BOTTLENECK = 20e6
FRAME = 1514


def test_the_result_names_the_interfaces(network):
    parameters = network.run("throughput", "-n", 1, "--warmup", 0)["parameters"]
    assert (parameters["interface"], parameters["server_interface"]) == ("near", "far")
    assert parameters["host"] == network.server.ipv4


def test_a_tiny_window_is_not_taken_for_a_small_mtu(network):
    for host in network.client, network.server:
        host.sysctl("net.ipv4.tcp_rmem", "4096 4096 4096")
    assert network.run("throughput", *BRIEF_UDP)["parameters"]["mtu"] == 1500


def test_a_hosts_own_address_is_reached_through_loopback(network):
    done = weir("throughput", *network.target(), "--transport", "udp", "-n", 1, "--warmup", 0,
                prefix=network.server.prefix)
    assert " on lo" in done.stdout and "bypassed the server's port far" in done.stdout, done.stderr


@pytest.mark.parametrize("ipv6, mtu, size", [(False, 1500, 1472), (True, 1500, 1452),
                                             (False, 9000, 8972), (False, 576, 548)])
def test_a_datagram_fits_the_mtu_by_default(network, ipv6, mtu, size):
    network.client.ip(f"link set near mtu {mtu}")
    network.server.ip(f"link set far mtu {mtu}")
    whole = network.server.rule("ingress", f"meta l4proto udp meta length {mtu}")
    run = network.run("throughput", *BRIEF_UDP, ipv6=ipv6)
    assert (run["parameters"]["size"], run["parameters"]["mtu"]) == (size, mtu)
    assert whole.packets() == run["metrics"]["received_packets"] == 20


@pytest.mark.parametrize("direction", [[], ["--reverse"]], ids=["forward", "reverse"])
@pytest.mark.parametrize("ipv6, size", [(False, 1272), (True, 1252)])
def test_a_smaller_mtu_on_a_router_is_found(routed_network, ipv6, size, direction):
    network = routed_network
    network.router.ip(f"route add {network.server.ipv4} dev to-far mtu lock 1300",
                      f"route add {network.server.ipv6} dev to-far mtu lock 1300",
                      f"route add {network.client.ipv4} dev to-near mtu lock 1300",
                      f"route add {network.client.ipv6} dev to-near mtu lock 1300")
    run = network.run("throughput", *BRIEF_UDP, *direction, ipv6=ipv6)
    assert run["parameters"]["size"] == size
    assert run["metrics"]["lost_packets"] == 0


@pytest.mark.parametrize("direction", [[], ["--reverse"], ["--bidirectional"]], ids=str)
def test_udp_to_another_host_needs_a_rate(network, direction):
    sent = network.client.rule("output", "meta l4proto { tcp, udp }")
    done = weir("throughput", *network.target(), "--transport", "udp", *direction,
                prefix=network.client.prefix)
    assert done.returncode == 2 and "--rate" in done.stderr
    assert sent.packets() == 0


def test_offload_on_a_veth_is_off_unless_asked_for(network):
    flood = [*UDP, "--rate", "max", "-n", 100]
    packets = network.server.rule("input", "meta l4proto udp")
    assert network.run("throughput", *flood)["parameters"]["offload"] is False
    assert packets.packets() == 100
    run = network.run("throughput", *flood, "--offload", "--verify")
    assert run["parameters"]["offload"] is True and run["packets_are_real"] is False
    assert packets.packets() < 110
    assert (run["metrics"]["received_packets"], run["metrics"]["corrupt_bytes"]) == (100, 0)


def test_offload_that_is_split_on_the_way_keeps_the_books(network):
    network.client.run("ethtool", "--offload", "near", "tx-udp-segmentation", "off")
    packets = network.server.rule("ingress", "meta l4proto udp")
    run = network.run("throughput", *UDP, "--rate", "max", "-n", 100, "--offload", "--verify")
    assert run["metrics"]["received_packets"] == packets.packets() == 100
    assert run["metrics"]["corrupt_bytes"] == 0


def test_offload_refuses_datagrams_that_do_not_fit(network):
    done = weir("throughput", *network.target(), *BRIEF_UDP, "--offload", "--size", 2000,
                prefix=network.client.prefix)
    assert done.returncode == 2 and "1472 B" in done.stderr


def test_bind_chooses_the_source_of_all_traffic(network):
    network.client.ip("address add 198.18.0.9/24 dev near")
    others = network.server.rule("input", "ip saddr != 198.18.0.9")
    for transport in ("tcp", "udp"):
        run = network.run("latency", "--transport", transport, "-n", 5, "--bind", "198.18.0.9")
        assert run["metrics"]["received_packets"] == 5
    assert others.packets() == 0


def test_unix_sockets_do_not_reach_another_host(network):
    done = weir("throughput", *network.target(), "--transport", "unix",
                prefix=network.client.prefix)
    assert done.returncode == 3 and "one host" in done.stderr


def through_bottleneck(network, payload, *arguments):
    """A late retransmit lowers what arrives, but nothing may read above the bottleneck."""
    run = sound_run("throughput", "--seconds", 1, "--warmup", 0.3, *arguments, via=network.runs)
    assert 0.7 < run["metrics"]["received_bits_per_second"] / (BOTTLENECK * payload / FRAME) < 1.04
    return run


@alone
@pytest.mark.parametrize("options", [[], ["--reverse"], ["--streams", 2]], ids=str)
def test_tcp_measures_a_bottleneck(routed_network, options):
    for interface in ("to-near", "to-far"):
        routed_network.router.shape("20mbit", burst="16kb", limit="128kb", interface=interface)
    run = through_bottleneck(routed_network, 1448, *options)
    assert run["metrics"]["received_bytes"] == run["metrics"]["sent_bytes"]
    assert run["verdict"]["limit"] == "network"


@alone
def test_tcp_is_not_slower_for_arriving_in_merged_segments(network):
    with network.client.merging_link_to(network.server):
        run = sound_run("throughput", "--rate", "80M", "--size", "32Ki", "--seconds", 0.3,
                        via=network.runs)
    assert run["parameters"]["interface"] == "tun0"
    assert run["metrics"]["received_bits_per_second"] == pytest.approx(80e6, rel=0.5)


@alone
@pytest.mark.parametrize("queue", ["32kb", "1mb"], ids=["drops", "holds_the_sender_back"])
def test_udp_measures_a_bottleneck(network, queue):
    network.client.shape("20mbit", burst="16kb", limit=queue)
    run = through_bottleneck(network, 1472, "--transport", "udp", "--rate", "max")
    assert run["verdict"]["limit"] == "network"
    assert (run["metrics"]["lost_packets"] > 0) == (queue == "32kb")


@alone
def test_datagrams_that_overflow_a_queue_name_the_full_link(routed_network):
    routed_network.router.shape("5mbit", burst="16kb", limit="64kb")
    run = routed_network.run("throughput", "--transport", "udp", "--rate", "20M", "--seconds", 1)
    assert run["verdict"]["text"].startswith("The link was full at "), run["verdict"]


def test_a_rate_over_the_bottleneck_blames_the_link(routed_network):
    routed_network.router.shape("20mbit", burst="16kb", limit="128kb")
    run = routed_network.run("throughput", "--rate", "40M", "--seconds", 0.4)
    assert run["status"] == "invalid" and noted(run, "the link or the receiver was the limit")
    assert run["metrics"]["received_bits_per_second"] < 1.04 * BOTTLENECK
    assert run["verdict"]["limit"] == "network"


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_a_run_that_fits_in_the_buffers_does_not_blame_the_sender(routed_network, transport):
    routed_network.router.shape("1mbit", burst="2kb", limit="128kb")
    run = sound_run("throughput", "--transport", transport, "--rate", "max", "--size", 1000,
                    "-n", 20, "--warmup", 0, via=routed_network.runs)
    assert is_disturbed(run) or run["metrics"]["received_bits_per_second"] < 1.5e6
    assert is_disturbed(run) or run["verdict"]["limit"] == "network"


def test_a_flood_through_a_tight_bottleneck_is_not_taken_for_a_dead_peer(network):
    """The flood crowds out the control connection for longer than an end may be silent."""
    network.client.shape("1mbit", burst="16kb", limit="16kb")
    arrived = network.server.rule("input", "udp length 1480")
    run = network.run("throughput", "--transport", "udp", "--rate", "max", "--seconds", 6.5,
                      "--warmup", 0)
    assert not run["cut_short"]
    assert run["metrics"]["received_packets"] == arrived.packets()
    assert run["metrics"]["lost_percent"] > 90


def test_a_message_too_large_for_a_slow_link_does_not_stretch_the_run(network):
    network.client.shape("2mbit", burst="4kb", limit="16kb")
    metrics = network.run("throughput", "--seconds", 1, "--verify")["metrics"]
    assert 0 < metrics["received_bytes"] == metrics["sent_bytes"] < 1 << 20
    assert metrics["corrupt_bytes"] == 0
    assert metrics["received_bits_per_second"] < 2e6
