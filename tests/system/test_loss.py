"""The ledger against a firewall that drops, copies or changes a known count of packets."""

import pytest
from datagrams import (DATA, FLIP_A_BYTE, SEQUENCE_AT, SIZE, TAG_AT, UDP, WARMUP, WINDOW, Tap,
                       every, numbered)
from harness import noted, runs_of, sound_run, wait_until
from processes import suspended

# Few enough for the smallest usual socket buffer, so that a busy machine adds no loss of its own.
FEW = [*UDP, "--rate", "2kpps", "-n", 120]


def counts(run):
    names = ("sent", "received", "lost", "duplicate", "reordered")
    return tuple(run["metrics"][f"{name}_packets"] for name in names)


def causes(run):
    """Those that dropped anything, once it is checked that the books balance."""
    metrics = run["metrics"]
    assert metrics["sent_packets"] == metrics["received_packets"] + metrics["lost_packets"]
    assert sum(run["drops"].values()) == metrics["lost_packets"]
    return {cause: count for cause, count in run["drops"].items() if count}


@pytest.mark.parametrize("streams", [1, 3])
@pytest.mark.parametrize("ipv6", [False, True], ids=["ipv4", "ipv6"])
@pytest.mark.parametrize("reverse", [False, True], ids=["forward", "reverse"])
def test_a_known_count_of_drops_is_the_loss(network, reverse, ipv6, streams):
    dropped = (network.client if reverse else network.server).rule("input", every(10), "drop")
    direction = ["--reverse"] if reverse else []
    run = network.run("throughput", *FEW, *direction, "--streams", streams, ipv6=ipv6)
    assert dropped.packets() == 12
    assert counts(run) == (120, 108, 12, 0, 0)
    assert run["metrics"]["received_bytes"] == 108 * SIZE
    assert run["metrics"]["lost_percent"] == pytest.approx(10)
    assert causes(run) == {"unattributed": 12}
    assert sum(stream["metrics"]["lost_packets"] for stream in run["streams"]) == 12
    assert run["verdict"]["limit"] == "network"
    assert run["parameters"]["ip_version"] == (6 if ipv6 else 4)


def test_each_direction_has_its_own_loss(network):
    network.server.rule("input", every(10), "drop")
    network.client.rule("input", every(4), "drop")
    forward, reverse = network.runs("throughput", *FEW, "--bidirectional")
    assert counts(forward) == (120, 108, 12, 0, 0)
    assert counts(reverse) == (120, 90, 30, 0, 0)


def test_a_flood_loses_the_known_count_and_its_overflow(network):
    dropped = network.server.rule("input", every(7), "drop")
    run = network.run("throughput", *UDP, "--rate", "max", "-n", 70_000)
    assert causes(run)["unattributed"] == dropped.packets() == 10_000
    assert set(causes(run)) <= {"unattributed", "socket_buffer"}


@pytest.mark.parametrize("rate", ["2kpps", "max"])
def test_drops_by_the_senders_own_firewall_are_named(network, rate):
    dropped = network.client.rule("output", every(10), "drop")
    run = network.run("throughput", *UDP, "--rate", rate, "-n", 120)
    assert dropped.packets() == 12
    assert counts(run) == (120, 108, 12, 0, 0)
    assert causes(run) == {"sender_refused": 12}


@pytest.mark.parametrize("ipv6, how",
                         [(False, ""), (True, ""), (False, "with icmp prot-unreachable")],
                         ids=["ipv4", "ipv6", "no_such_protocol"])
@pytest.mark.parametrize("batch", [1, 64])
def test_an_icmp_rejection_loses_only_the_rejected_packet(network, batch, ipv6, how):
    rejected = network.server.rule("input", every(10), f"reject {how}")
    run = network.run("throughput", *UDP, "--rate", "max", "--batch", batch, "-n", 120, ipv6=ipv6)
    assert causes(run) == {"unattributed": rejected.packets()}
    assert counts(run) == (120, 108, 12, 0, 0)


def test_the_last_nine_of_ten_are_lost(network):
    network.server.rule("input", f"{DATA} numgen inc mod 10 > 0", "drop")
    assert counts(network.run("throughput", *UDP, "--rate", "1kpps", "-n", 10)) == (10, 1, 9, 0, 0)


def test_everything_after_the_first_2_mb_is_lost(network):
    dropped = network.server.rule("input", f"{DATA} numgen inc mod 1000000 >= 2000", "drop")
    run = network.run("throughput", *UDP, "--rate", "80M", "-n", 5000)
    assert causes(run)["unattributed"] == dropped.packets() == 3000
    # Over the whole run, not only the time in which packets came.
    assert run["metrics"]["received_bits_per_second"] <= 0.401 * 80e6


def test_nothing_arriving_is_all_lost_and_invalid(network):
    network.server.rule("input", DATA, "drop")
    run = network.run("throughput", *FEW)
    assert counts(run) == (120, 0, 120, 0, 0)
    assert run["metrics"]["lost_percent"] == 100
    assert run["status"] == "invalid" and noted(run, "Nothing arrived")
    assert {"jitter_ns", "receiver_cpu_percent"} <= set(run["absent"])


def test_a_duplicate_does_not_cancel_a_loss(network):
    network.server.rule("input", numbered(3), "drop")
    network.client.rule("output", numbered(7), f"dup to {network.server.ipv4}", family="ip")
    run = network.run("throughput", *FEW)
    assert counts(run) == (120, 119, 1, 1, 0)
    assert run["metrics"]["received_bytes"] == 119 * SIZE
    assert run["verdict"]["text"].startswith("The one lost packet ")


def test_a_late_packet_is_reordered_and_not_lost(network):
    network.server.rule("input", f"{numbered(0)} udp checksum != 0", "drop")
    tap = Tap(network)
    client = network.start("throughput", *UDP, "--rate", "100pps", "-n", 100)
    first, _ = tap.next(), tap.next()
    tap.replay(first)
    [run] = runs_of(client.finish())
    assert counts(run) == (100, 100, 0, 0, 1)


def test_data_from_outside_the_run_is_ignored(network):
    replayed = network.server.rule("input", f"{DATA} udp checksum 0")
    tap = Tap(network)
    client = network.start("throughput", *UDP, "--rate", "100pps", "-n", 100)
    frame = tap.next()
    frame.data[TAG_AT] ^= 1
    for sequence in (0, 50, 200):
        frame.data[SEQUENCE_AT] = sequence
        tap.replay(frame)
    [run] = runs_of(client.finish())
    assert replayed.packets() == 3
    assert counts(run) == (100, 100, 0, 0, 0)


def test_loss_in_the_warm_up_is_no_loss(network):
    dropped = network.server.rule("input", WARMUP, "drop")
    run = network.run("throughput", "--transport", "udp", "--size", SIZE, "--rate", "1kpps",
                      "--warmup", 0.1, "-n", 100)
    assert dropped.packets() == 100
    assert counts(run) == (100, 100, 0, 0, 0)
    assert causes(run) == {}


def test_a_dropped_offload_buffer_is_all_its_packets(network):
    dropped = network.server.rule("input", "meta l4proto udp numgen inc mod 1000 == 1", "drop")
    run = network.run("throughput", *UDP, "--offload", "--rate", "1kpps", "--burst", 20, "-n", 100)
    lost = run["metrics"]["lost_packets"]
    assert dropped.packets() == 1
    assert lost >= 20 and causes(run) == {"unattributed": lost}


def test_overflow_of_the_socket_buffer_is_named(network):
    arrived = network.server.rule("input", DATA)
    client = network.start("throughput", *UDP, "--rate", "1kpps", "-n", 1000,
                           "--socket-buffer", "16Ki")
    wait_until(arrived.packets, "traffic flows")
    with suspended(network.service):
        before = arrived.packets()
        wait_until(lambda: arrived.packets() >= before + 150, "the buffer has overflowed")
    [run] = runs_of(client.finish())
    assert list(causes(run)) == ["socket_buffer"]
    assert run["metrics"]["lost_packets"] > 100
    assert run["verdict"]["limit"] == "receiver"
    assert run["status"] == "invalid" and noted(run, "The receiver stalled")


@pytest.mark.parametrize("reverse", [False, True], ids=["forward", "reverse"])
def test_drops_in_the_senders_queue_are_named(network, reverse):
    sender, receiver = network.client, network.server
    if reverse:
        sender, receiver = receiver, sender
    sender.shape("4mbit", burst="16kb", limit="24kb")
    arrived = receiver.rule("input", DATA)
    direction = ["--reverse"] if reverse else []
    run = network.run("throughput", *UDP, "--rate", "20M", "-n", 500, *direction)
    assert run["metrics"]["received_packets"] == arrived.packets() < 400
    assert causes(run) == {"qdisc": 500 - arrived.packets()}
    assert "qdisc" in run["shared_drop_counters"]
    assert "socket_buffer" not in run["shared_drop_counters"]


@pytest.mark.parametrize("burst", ["16kb", "96kb"], ids=["split", "whole"])
def test_offloaded_buffers_that_the_senders_queue_drops_are_named(network, burst):
    network.client.shape("40mbit", burst=burst, limit="100kb")
    run = network.run("throughput", *UDP, "--offload", "--rate", "400M", "--burst", 50, "-n", 1000)
    assert run["metrics"]["lost_packets"] > 100
    assert causes(run)["qdisc"] >= 0.8 * run["metrics"]["lost_packets"]
    assert noted(run, "is an estimate")


def test_several_causes_sum_to_the_loss(network):
    refused = network.client.rule("output", every(10), "drop")
    network.client.shape("4mbit", burst="16kb", limit="24kb")
    filtered = network.server.rule("input", every(5), "drop")
    run = network.run("throughput", *UDP, "--rate", "20M", "-n", 500)
    found = causes(run)
    # The queue's counter also holds any control packets that it dropped.
    control = found["qdisc"] - (500 - refused.packets() - filtered.packets()
                                - run["metrics"]["received_packets"])
    assert 0 <= control <= 5
    assert found["sender_refused"] == refused.packets()
    assert found["unattributed"] == filtered.packets() - control


@pytest.mark.parametrize("ipv6", [False, True], ids=["ipv4", "ipv6"])
def test_a_failed_checksum_is_not_taken_for_overflow(network, ipv6):
    network.client.run("ethtool", "--offload", "near", "tx", "off")
    network.server.run("ethtool", "--offload", "far", "rx", "off")
    network.server.rule("ingress", every(10), FLIP_A_BYTE)
    run = network.run("throughput", *FEW, ipv6=ipv6)
    assert causes(run) == {"protocol": 12}
    assert run["verdict"]["limit"] == "network"


def test_a_lost_fragment_is_one_lost_datagram(network):
    network.server.rule("ingress", "ip frag-off & 0x1fff != 0 numgen inc mod 10 == 0", "drop")
    run = network.run("throughput", "--transport", "udp", "--size", 2000, "--warmup", 0,
                      "--rate", "1kpps", "-n", 50)
    assert counts(run) == (50, 45, 5, 0, 0)
    assert noted(run, "fragmented")


# A veth trusts its peer's checksums, so these changes reach the application.
@pytest.mark.parametrize("command", ["throughput", "latency"])
def test_verify_counts_changed_bytes_of_datagrams(network, command):
    changed = network.server.rule("input", every(10), FLIP_A_BYTE)
    run = network.run(command, *FEW, "--verify")
    assert run["metrics"]["corrupt_bytes"] == changed.packets() == 12
    assert run["metrics"]["lost_packets"] == 0
    assert run["status"] == "invalid"


@pytest.mark.parametrize("command", ["throughput", "latency"])
def test_verify_finds_a_changed_byte_of_a_stream(network, command):
    network.serve("--data-ports", "9400-9400")
    changed = network.server.rule(
        "input", "tcp dport 9400 meta length > 1000 numgen inc mod 1000 == 0", FLIP_A_BYTE)
    run = network.run(command, "--size", SIZE, "--warmup", 0, "-n", 100, "--verify")
    assert run["metrics"]["corrupt_bytes"] == changed.packets() == 1
    assert run["status"] == "invalid"


def test_a_changed_sequence_number_makes_the_run_invalid(network):
    network.server.rule("input", numbered(5), "@th,144,8 set 1")
    run = network.run("throughput", *FEW)
    assert run["status"] == "invalid" and noted(run, "do not add up")
    assert 0 <= run["metrics"]["lost_percent"] <= 100


def test_tcp_loses_nothing_and_counts_its_retransmits(network):
    network.serve("--data-ports", "9400-9400")
    dropped = network.server.rule(
        "input", "tcp dport 9400 meta length > 1000 numgen inc mod 50 == 10", "drop")
    run = network.run("throughput", "--size", SIZE, "--warmup", 0, "--rate", "1kpps", "-n", 200,
                      "--verify")
    assert run["metrics"]["retransmitted_segments"] >= dropped.packets() > 0
    assert run["metrics"]["received_bytes"] == 200 * SIZE
    assert run["metrics"]["lost_packets"] == run["metrics"]["corrupt_bytes"] == 0


def test_a_silent_stretch_leaves_the_document_strict(network):
    network.server.rule("input", f"{WINDOW} numgen inc mod 100 10-79", "drop")
    run = network.run("throughput", *UDP, "--rate", "100pps", "-n", 100)
    assert counts(run) == (100, 30, 70, 0, 0)
    assert 0 in run["samples"]["received_bits_per_second"]


def test_loss_alone_does_not_make_a_run_invalid(network):
    network.server.rule("input", every(2), "drop")
    assert sound_run("throughput", *FEW, via=network.runs)["metrics"]["lost_packets"] == 60
