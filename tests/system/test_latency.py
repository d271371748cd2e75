"""Round trips: their counts, their statistics, and what a stall or a loss does to them."""

import os
import signal
import statistics
import time

import pytest
from control import Relay
from datagrams import DATA, UDP, WARMUP, every, numbered
from harness import Background, alone, measure, noted, parse_document, runs_of, sound_run, weir
from processes import stall, suspended, wait_for_traffic

PERCENTILES = ["min", "p50", "p90", "p99", "p99_9", "p99_99", "max"]


def counts(run):
    names = ("sent", "received", "lost", "lost_request", "lost_reply")
    return tuple(run["metrics"][f"{name}_packets"] for name in names)


def check_order(metrics):
    figures = [metrics[f"rtt_{name}_ns"] for name in PERCENTILES]
    assert figures == sorted(figures) and figures[0] > 0


@pytest.mark.parametrize("options", [[], ["--rate", "2kpps"], ["--streams", 3],
                                     ["--rate", "2kpps", "--burst", 5]], ids=str)
@pytest.mark.parametrize("transport", ["tcp", "udp", "unix"])
def test_every_request_is_answered_and_timed(transport, options):
    [run] = measure("latency", "--transport", transport, "-n", 50, "--warmup", 0.01, "--verify",
                    *options)
    metrics = run["metrics"]
    assert (metrics["sent_packets"], metrics["received_packets"]) == (50, 50)
    assert (metrics["lost_packets"], metrics["corrupt_bytes"]) == (0, 0)
    assert len(run["samples"]["rtt_ns"]) == 50
    check_order(metrics)


@pytest.mark.parametrize("transport, size", [("tcp", 1), ("tcp", "16Mi"), ("unix", "1Mi"),
                                             ("udp", 65507)])
def test_messages_of_any_size_come_back_whole(transport, size):
    [run] = measure("latency", "--transport", transport, "--size", size, "-n", 3, "--warmup", 0,
                    "--verify")
    assert (run["metrics"]["received_packets"], run["metrics"]["corrupt_bytes"]) == (3, 0)


@pytest.mark.parametrize("count", [1, 2, 101, 1000])
def test_a_counted_run_has_exact_figures(count):
    [run] = measure("latency", "-n", count, "--warmup", 0)
    samples, metrics = run["samples"]["rtt_ns"], run["metrics"]
    assert metrics["rtt_p50_ns"] == pytest.approx(statistics.median(samples), abs=0.001)
    assert metrics["rtt_mean_ns"] == pytest.approx(statistics.mean(samples), abs=0.001)
    assert (metrics["rtt_min_ns"], metrics["rtt_max_ns"]) == (min(samples), max(samples))
    # One at a time, so they cannot add up to more than the run.
    assert sum(samples) <= metrics["seconds"] * 1e9 + count


def test_a_timed_run_has_a_histogram_of_every_round_trip():
    [run] = measure("latency", "--seconds", 0.2)
    assert sum(run["distributions"]["rtt_ns"]["counts"]) == run["metrics"]["sent_packets"]
    check_order(run["metrics"])


def listed(tmp_path, *options):
    """The tables of samples that the command prints, by title; all its text; and its document."""
    text = weir("latency", "-n", 20, "--warmup", 0, *options, "--out", tmp_path / "out.json").stdout
    tables = {}
    for block in text.split("\n\n")[:-1]:
        title, *rows = block.splitlines()
        tables[title.split(":")[0]] = [[float(cell) for cell in row.split(",")] for row in rows]
    return tables, text, parse_document((tmp_path / "out.json").read_text())


@pytest.mark.parametrize("flags, titles", [
    ([], []),
    (["-H"], ["# sorted"]),
    (["--report-unsorted"], ["# in the order taken"]),
    (["--report-histogram", "-U"], ["# in the order taken", "# sorted"]),
], ids=str)
def test_samples_are_listed_with_their_halves(tmp_path, flags, titles):
    tables, text, document = listed(tmp_path, *flags)
    assert list(tables) == titles
    assert "round trip (µs)" in text and "half round trip (µs)" in text
    samples = [sample / 1000 for sample in document["runs"][0]["samples"]["rtt_ns"]]
    for title, rows in tables.items():
        numbers, whole, halves = map(list, zip(*rows))
        assert numbers == list(range(1, 21))
        assert whole == pytest.approx(sorted(samples) if "sorted" in title else samples, abs=0.001)
        assert halves == pytest.approx([value / 2 for value in whole], abs=0.001)


def test_cycles_gives_everything_in_ticks(tmp_path):
    tables, text, document = listed(tmp_path, "-U", "-C")
    samples = document["runs"][0]["samples"]
    assert [row[1] for row in tables["# in the order taken"]] == samples["rtt_ticks"]
    assert "(µs)" not in text and f"min {min(samples['rtt_ticks']):.0f} ticks" in text
    tick_ns = 1e9 / document["environment"]["clock"]["ticks_per_second"]
    assert samples["rtt_ns"] == pytest.approx([t * tick_ns for t in samples["rtt_ticks"]], abs=0.01)


def test_hgrm_is_a_table_of_the_same_round_trips(tmp_path):
    [run] = measure("latency", "-n", 501, "--hgrm", tmp_path / "run.hgrm")
    header, _, *lines = (tmp_path / "run.hgrm").read_text().splitlines()
    assert header.split() == ["Value", "Percentile", "TotalCount", "1/(1-Percentile)"]
    rows = [[float(cell) for cell in line.split()[:3]] for line in lines if line[0] != "#"]
    assert rows == sorted(rows) and rows[-1][1:] == [1, 501]
    [median] = [value for value, share, _ in rows if share == 0.5]
    assert median == pytest.approx(run["metrics"]["rtt_p50_ns"] / 1000, rel=0.002, abs=0.001)
    assert rows[-1][0] == pytest.approx(run["metrics"]["rtt_max_ns"] / 1000, rel=0.002)


@pytest.mark.parametrize("pace", [[], ["--rate", "1kpps"]], ids=["closed", "open"])
def test_a_lost_reply_is_counted_and_the_run_goes_on(network, pace):
    network.client.rule("input", numbered(3), "drop")
    run = sound_run("latency", *UDP, "-n", 30, *pace, via=network.runs)
    assert counts(run) == (30, 29, 1, 0, 1)
    assert len(run["samples"]["rtt_ns"]) == 29


def test_losses_out_and_back_are_told_apart(network):
    network.server.rule("input", every(10), "drop")
    network.client.rule("input", numbered(99), "drop")
    run = network.run("latency", *UDP, "-n", 100, "--rate", "2kpps")
    assert counts(run) == (100, 89, 11, 10, 1)


def test_a_duplicated_reply_is_timed_once(network):
    network.server.rule("output", numbered(3), f"dup to {network.client.ipv4}", family="ip")
    run = network.run("latency", *UDP, "-n", 30)
    assert counts(run) == (30, 30, 0, 0, 0) and run["metrics"]["duplicate_packets"] == 1


def test_loss_in_the_warm_up_is_no_loss(network):
    dropped = network.server.rule("input", WARMUP, "drop")
    run = network.run("latency", *UDP[:-2], "--warmup", 0.1, "-n", 30)
    assert dropped.packets() > 0 and counts(run) == (30, 30, 0, 0, 0)


def test_no_reply_is_no_round_trip(network):
    network.client.rule("input", DATA, "drop")
    run = network.run("latency", *UDP, "-n", 5)
    assert counts(run) == (5, 0, 5, 0, 5)
    assert run["status"] == "invalid" and "rtt_p50_ns" in run["absent"]


@alone
@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_every_request_due_in_a_peers_stall_shows_its_wait(server, transport):
    with Background("latency", *server.target, "--transport", transport, "--rate", "1kpps",
                    "-n", 600, "--warmup", 0, "--json") as client:
        wait_for_traffic(client)
        stall(server, 0.1)
        run = sound_run(via=lambda: runs_of(client.finish()))
    waits_ms = [sample / 1e6 for sample in run["samples"]["rtt_ns"]]
    assert len(waits_ms) == 600
    for least in (10, 50, 90):
        assert sum(wait >= least for wait in waits_ms) >= 100 - least - 2


@pytest.mark.parametrize("options, prefixes", [
    ([], ["load_"]),
    (["--transport", "udp", "--reverse"], ["reverse_load_"]),
    (["--transport", "unix", "--bidirectional"], ["load_", "reverse_load_"]),
], ids=str)
def test_a_load_runs_at_its_rate_meanwhile(options, prefixes):
    run = sound_run("latency", "--load", "10M", "--rate", "500pps", "--seconds", 0.3, *options)
    assert run["metrics"]["received_packets"] == run["metrics"]["sent_packets"] <= 150
    assert not run["cut_short"]
    for prefix in prefixes:
        least = 9.5e6 if run["status"] == "valid" else 0
        assert least < run["metrics"][prefix + "received_bits_per_second"] < 10.5e6


def test_a_load_that_fills_a_queue_shows_in_the_round_trip(network):
    network.client.shape("10mbit", burst="4kb", limit="50kb")
    run = network.run("latency", "--transport", "udp", "--size", 16, "--load", "20M", "--rate",
                      "200pps", "--seconds", 0.4, "--warmup", 0.2)
    assert run["metrics"]["rtt_p50_ns"] > 0.75 * 50_000 * 8 / 10e6 * 1e9
    assert run["metrics"]["load_lost_packets"] > 0


def test_a_load_out_of_reach_makes_the_run_invalid():
    [run] = measure("latency", "--load", "10000G", "--seconds", 0.1)
    assert run["status"] == "invalid" and noted(run, "The load was not as asked")


@alone
def test_a_reply_that_came_while_the_client_was_stopped_is_not_lost(server):
    core = min(os.sched_getaffinity(0))  # On a shared core it sleeps while it waits.
    with Relay(server) as relay, Background(
        "latency", *relay.target, "--transport", "udp", "--rate", "10pps", "-n", 2,
        "--warmup", 0, "--cpus", core, "--server-cpus", core, "--json"
    ) as client:
        relay.carry(until="Start")
        with suspended(server):
            time.sleep(0.15)
            client.signal(signal.SIGSTOP)
        time.sleep(0.6)
        client.signal(signal.SIGCONT)
        relay.carry()
        assert runs_of(client.finish())[0]["metrics"]["lost_packets"] == 0
