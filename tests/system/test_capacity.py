"""`weir capacity` against real bottlenecks.

A busy machine lowers what a link really carries, so only the bound from above is close here.
tests/link/search_test.cpp holds the search to both, and benchmarks/links.py the command.
"""

import pytest
from harness import Background, alone, measure, noted, runs_of, wait_until, weir


def bounds(run, unit="frame_bits"):
    return [run["metrics"].get(f"capacity_{end}_{unit}_per_second") for end in ("low", "high")]


def near(run, rate):
    return all(0.75 * rate < bound < 1.01 * rate for bound in bounds(run))


@alone
@pytest.mark.parametrize("queue", ["64kb", "4mb"], ids=["drops", "holds the sender back"])
def test_finds_a_bottleneck(network, queue):
    network.client.shape("20mbit", limit=queue)
    run = network.run("capacity", "--rate", "200M", "--seconds", 1)
    assert near(run, 20e6), run["trials"]
    low, high = bounds(run, "bits")
    assert low < high and (high * 0.995 <= low) != noted(run, "wider than asked")
    assert low == pytest.approx(bounds(run)[0] * 1472 / 1514)
    assert run["verdict"]["limit"] == "link"
    assert run["metrics"]["rtt_p50_ns"] > 0
    assert any(
        trial["rate_bits_per_second"] == low and trial["seconds"] == 1 and not trial["lost_packets"]
        for trial in run["trials"]
    )
    assert max(trial["rate_bits_per_second"] for trial in run["trials"]) <= 200e6 * 1.000001


@alone
def test_allowed_loss_raises_the_rate_of_a_bottleneck_on_the_way_back(routed_network):
    routed_network.router.shape("10mbit", burst="16kb", limit="16kb", interface="to-near")
    options = ["--reverse", "--rate", "100M", "--seconds", 1, "--size", 500, "--loss", "20%"]
    run = routed_network.run("capacity", *options)
    assert near(run, 12.5e6) and bounds(run)[0] > 10.5e6, run["trials"]


@alone
def test_a_link_that_carries_the_highest_rate_allowed_gets_no_upper_bound(network):
    run = network.run("capacity", "--rate", "5M", "--seconds", 0.3)
    assert run["verdict"]["limit"] == "rate"
    assert bounds(run, "bits") == [pytest.approx(5e6), None]
    assert "capacity_high_bits_per_second" in run["absent"]


def test_says_when_the_sender_is_the_limit():
    # On loopback the receiver only has to keep up, and may lose up to half.
    [run] = measure("capacity", "--size", 64, "--seconds", 0.2, "--loss", "50%", "--rate", "1T")
    assert run["verdict"]["limit"] == "sender"
    assert bounds(run)[1] is None
    assert run["parameters"]["offload"] is False


def test_loss_at_every_rate_gives_no_capacity(network):
    network.server.rule("input", "meta l4proto udp numgen inc mod 5 == 0", "drop")
    run = network.run("capacity", "--rate", "2M", "--seconds", 0.2)
    assert run["status"] == "invalid"
    assert bounds(run)[0] is None


@pytest.mark.parametrize("ending", ["Ctrl-C", "the server dies"])
def test_a_search_that_is_cut_short_keeps_the_trials_so_far(network, ending):
    options = [*network.target(), "--rate", "1M", "--size", 100, "--seconds", 20, "--json"]
    with Background("capacity", *options, prefix=network.client.prefix) as client:
        wait_until(lambda: network.service.stderr().count("served") >= 2, "two trials have ended")
        if ending == "the server dies":
            network.service.process.kill()
        [run] = runs_of(client.interrupt() if ending == "Ctrl-C" else client.finish())
    assert run["cut_short"] and run["status"] == "invalid"
    assert ("interrupted" in run["notes"][0]) == (ending == "Ctrl-C")
    assert run["trials"] and bounds(run)[0] is None


@pytest.mark.parametrize("arguments, cause", [
    (["--transport", "tcp"], "loses nothing"),
    (["--offload"], "no packets would exist"),
    (["--loss", "100%"], "--loss"),
    (["--count", "10"], "--count"),
    (["--width", "0"], "--width"),
])
def test_refuses_what_it_cannot_search(arguments, cause):
    done = weir("capacity", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@alone
def test_both_ways_names_the_direction_that_set_the_rate(network):
    network.server.shape("10mbit")
    options = ["--bidirectional", "--rate", "50M", "--seconds", 0.5]
    run = network.run("capacity", *options)
    assert run["parameters"]["direction"] == "both ways"
    assert any("the reverse one set it" in note for note in run["notes"])
