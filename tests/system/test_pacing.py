"""Paced runs: the rate that was asked is the rate that was sent, or the run says otherwise."""

import statistics

import pytest
from datagrams import Tap
from harness import Background, alone, measure, noted, runs_of, sound_run
from processes import stall, wait_for_traffic


@pytest.mark.parametrize("options, bits_per_second", [
    (["--rate", "1M"], 1_000_000),
    (["--rate", "1Mi"], 1_048_576),
    (["--rate", "2kpps"], 2_000_000),
    (["--target-gbps", "0.002"], 2_000_000),
    (["--rate", "1M", "--burst", 10], 1_000_000),
    (["--rate", "1M", "--streams", 4], 1_000_000),
    (["--rate", "1M", "--reverse"], 1_000_000),
    (["--rate", "1M", "--transport", "tcp"], 1_000_000),
    (["--rate", "1M", "--transport", "unix"], 1_000_000),
], ids=str)
def test_the_rate_is_the_one_asked(options, bits_per_second):
    transport = [] if "--transport" in options else ["--transport", "udp"]
    count = round(bits_per_second * 0.2 / 1000)
    run = sound_run("throughput", *transport, "--size", 125, "--seconds", 0.2, *options)
    assert run["parameters"]["rate_bits_per_second"] == bits_per_second
    assert run["metrics"]["sent_packets"] <= count
    assert run["metrics"]["sent_bits_per_second"] <= 1.0101 * bits_per_second
    if run["status"] == "valid":
        assert run["metrics"]["sent_packets"] == count
        assert run["metrics"]["sent_bits_per_second"] >= 0.9899 * bits_per_second
        assert run["verdict"]["limit"] == "rate"


def test_the_rate_is_the_total_over_streams():
    [run] = measure("throughput", "--rate", "1G", "--streams", 4, "--size", 125_000, "-n", 200)
    assert [stream["metrics"]["sent_packets"] for stream in run["streams"]] == [50] * 4
    assert run["metrics"]["seconds"] >= 0.1999
    assert run["parameters"]["rate_bits_per_second"] == 1e9


def test_a_low_rate_gets_messages_small_enough_to_be_steady():
    run = sound_run("throughput", "--rate", "10M", "--seconds", 0.2)
    assert 0.2 * run["parameters"]["rate_packets_per_second"] >= 100


def gaps_on_the_wire(network, rate, *options):
    """In units of the gap that the rate implies."""
    tap = Tap(network, size=1470)
    client = network.start("throughput", "--transport", "udp", "--size", 1470, "--rate", rate,
                           "--warmup", 0, "-n", 1000, *options)
    frames = [tap.next() for _ in range(1000)]
    runs_of(client.finish())
    return [(b.seconds - a.seconds) * rate / (8 * 1470) for a, b in zip(frames, frames[1:])]


@alone
def test_gaps_are_even_and_not_bursts_on_a_timer_tick(network):
    """A busy machine spoils some gaps, but bursts would leave no even stretch at all."""
    even = [0.8 < gap < 1.2 for gap in gaps_on_the_wire(network, 12_000_000)]
    assert any(all(even[start:start + 8]) for start in range(len(even) - 8))


@alone
def test_bursts_are_groups_at_the_same_rate(network):
    gaps = gaps_on_the_wire(network, 10_000_000, "--burst", 10)
    assert statistics.median(gaps) < 0.2
    assert statistics.median(sum(gaps[at:at + 10]) for at in range(0, 990, 10)) == pytest.approx(
        10, rel=0.1)


@pytest.mark.parametrize("command", ["throughput", "latency"])
def test_a_rate_out_of_reach_is_invalid_and_blames_the_sender(command):
    [run] = measure(command, "--transport", "udp", "--size", 64, "--rate", "1000G",
                    "--seconds", 0.2)
    assert run["status"] == "invalid" and noted(run, "the sender was the limit")
    assert run["metrics"]["sent_packets"] < 0.2 * run["parameters"]["rate_packets_per_second"]


@pytest.mark.parametrize("command, options", [
    ("throughput", ["--transport", "udp", "--rate", "1kpps"]),
    ("throughput", ["--transport", "udp", "--size", 64]),
    ("throughput", ["--transport", "tcp"]),
    ("latency", ["--rate", "1kpps"]),
], ids=str)
def test_a_sender_that_stalls_midway_is_invalid(server, command, options):
    with Background(command, *server.target, *options, "--seconds", 1, "--warmup", 0,
                    "--json") as client:
        wait_for_traffic(client)
        stall(client, 0.2)
        [run] = runs_of(client.finish())
    assert run["status"] == "invalid" and noted(run, "The sender stalled")
