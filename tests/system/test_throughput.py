"""Throughput on loopback: the books, the window, and the tuning options."""

import os
import socket
import subprocess

import pytest
from harness import Background, Server, alone, measure, noted, runs_of, sound_run
from processes import status_number, threads, wait_for_traffic
from sanitisers import skip_sanitised

TRANSPORTS = ["tcp", "udp", "unix"]
DIRECTIONS = {"forward": [], "reverse": ["--reverse"], "both": ["--bidirectional"]}
CORES = sorted(os.sched_getaffinity(0))
needs_two_cores = pytest.mark.skipif(len(CORES) < 2, reason="it needs two cores")


def check_books(run):
    metrics, size = run["metrics"], run["parameters"]["size"]
    assert metrics["sent_packets"] == metrics["received_packets"] + metrics["lost_packets"]
    assert metrics["sent_bytes"] == metrics["sent_packets"] * size > 0
    assert metrics["received_bytes"] == metrics["received_packets"] * size > 0
    assert metrics["lost_packets"] == sum(run["drops"].values())
    assert metrics["received_bits_per_second"] == pytest.approx(
        8 * metrics["received_bytes"] / metrics["seconds"])
    assert metrics["received_packets_per_second"] == pytest.approx(
        metrics["received_packets"] / metrics["seconds"])
    for key in ("sent_bytes", "received_bytes", "lost_packets"):
        assert metrics[key] == sum(stream["metrics"][key] for stream in run["streams"])


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_counted_run_delivers_every_byte(transport, direction):
    runs = measure("throughput", "--transport", transport, *DIRECTIONS[direction], "--verify",
                   "--size", 1001, "-n", 100, "--streams", 3, "--warmup", 0)
    ways = ["forward", "reverse"] if direction == "both" else [direction]
    assert [run["parameters"]["direction"] for run in runs] == ways
    assert len({run["name"] for run in runs}) == len(runs)
    for run in runs:
        check_books(run)
        assert [one["metrics"]["received_packets"] for one in run["streams"]] == [34, 33, 33]
        assert run["metrics"]["corrupt_bytes"] == 0


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_timed_run_balances_its_books(transport, direction):
    for run in measure("throughput", "--transport", transport, *DIRECTIONS[direction], "--verify",
                       "--seconds", 0.1):
        check_books(run)
        assert run["metrics"]["corrupt_bytes"] == 0
        assert run["metrics"]["sender_seconds"] >= 0.1


@pytest.mark.parametrize("options", [
    ["--size", 1],
    ["--size", "16Mi"],
    ["--discard"],
    ["--transport", "unix", "--size", 1],
    ["--transport", "udp", "--size", 16],
    ["--transport", "udp", "--size", 65507],
    ["--transport", "udp", "--batch", 1],
    ["--transport", "udp", "--offload", "--verify"],
    ["--transport", "udp", "--offload", "--verify", "--size", 17, "--reverse"],
], ids=str)
def test_the_books_balance_at_the_edges(options):
    [run] = measure("throughput", "--seconds", 0.05, *options)
    check_books(run)
    assert run["metrics"].get("corrupt_bytes", 0) == 0


def test_tcp_is_the_default_and_what_it_hides_is_absent():
    run = sound_run("throughput", "--seconds", 0.1)
    assert (run["parameters"]["transport"], run["parameters"]["discard"]) == ("tcp", False)
    assert run["parameters"]["interface"] == "lo"
    hidden = {"duplicate_packets", "reordered_packets", "jitter_ns"}
    assert hidden <= set(run["absent"]) and not hidden & set(run["metrics"])


def test_offload_on_loopback_is_off_unless_asked_for():
    brief = ["throughput", "--transport", "udp", "-n", 100, "--warmup", 0]
    [plain], [offloaded] = measure(*brief), measure(*brief, "--offload")
    assert plain["parameters"]["offload"] is False and plain["parameters"]["batch"] > 1
    assert offloaded["parameters"]["offload"] is True and noted(offloaded, "not packets")


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_ipv6_on_loopback(transport):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this host has no IPv6")
    [run] = measure("throughput", "-6", "--transport", transport, "--seconds", 0.05)
    check_books(run)
    assert run["parameters"]["ip_version"] == 6


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_warm_up_is_in_no_figure(transport):
    run = sound_run("throughput", "--transport", transport, "--size", 1000, "--rate", "500pps",
                    "--warmup", 0.3, "-n", 50)
    assert run["metrics"]["sent_bytes"] == run["metrics"]["received_bytes"] == 50_000
    assert run["metrics"]["seconds"] >= 0.0999
    assert run["status"] == "invalid" or run["metrics"]["sent_packets_per_second"] >= 495


@alone
def test_cpu_use_covers_the_window_only():
    """A sender that never waits is busy for all of a short window, however long the rest takes."""
    run = sound_run("throughput", "--transport", "udp", "--size", 64, "--seconds", 0.05,
                    "--warmup", 0.3)
    assert run["metrics"]["sender_busy_percent"] > 90
    assert 0 < run["metrics"]["sender_cpu_percent"] <= 100


def test_a_run_too_short_to_fill_the_buffers_says_so():
    run = sound_run("throughput", "--size", 100, "-n", 1, "--warmup", 0)
    assert noted(run, "the rate is that of buffers") or run["metrics"]["seconds"] >= 0.01


def test_a_longer_run_gives_an_interval_around_its_rate():
    metrics = measure("throughput", "--seconds", 1, "--warmup", 0)[0]["metrics"]
    assert (metrics["received_low_bits_per_second"] < metrics["received_bits_per_second"]
            < metrics["received_high_bits_per_second"])


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_socket_buffers_are_reported_as_granted(transport):
    def granted(option, size):
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, option, size)
            return probe.getsockopt(socket.SOL_SOCKET, option)

    for size in (100_000, 1_000_000_000):
        [run] = measure("throughput", "--transport", transport, "--socket-buffer", size, "-n", 1,
                        "--warmup", 0)
        assert run["metrics"]["sender_buffer_bytes"] == granted(socket.SO_SNDBUF, size)
        assert run["metrics"]["receiver_buffer_bytes"] == granted(socket.SO_RCVBUF, size)
        assert noted(run, "rmem_max") == (granted(socket.SO_RCVBUF, size) < 2 * size)


def pinning(*options, prefix=()):
    """The cores that the kernel allows the sending and the receiving thread, and the run."""
    with Background("throughput", "--rate", "1kpps", "--size", 64, "--seconds", 60, "--warmup", 0,
                    "--json", *options, prefix=prefix) as client:
        wait_for_traffic(client)
        [sender], [receiver] = threads(client, "weir-send"), threads(client, "weir-receive")
        allowed = [sorted(os.sched_getaffinity(thread)) for thread in (sender, receiver)]
        [run] = runs_of(client.interrupt())
    return allowed, [run["parameters"]["cpus"], run["parameters"]["server_cpus"]]


@needs_two_cores
def test_local_ends_are_pinned_to_separate_cores():
    allowed, reported = pinning()
    assert allowed == reported
    assert len(allowed[0]) == 1 and allowed[0] != allowed[1]


@needs_two_cores
@pytest.mark.parametrize("client, server", [(0, 1), (1, 0), (0, 0)])
def test_each_end_is_pinned_where_asked(client, server):
    allowed, reported = pinning("--cpus", CORES[client], "--server-cpus", CORES[server])
    assert allowed == reported == [[CORES[client]], [CORES[server]]]


def test_pinning_can_be_turned_off():
    assert pinning("--cpus", "none") == ([CORES, CORES], [[], []])


def test_pinning_stays_within_the_cores_it_was_given():
    allowed, _ = pinning(prefix=["taskset", "-c", str(CORES[-1])])
    assert allowed == [[CORES[-1]]] * 2


def test_each_stream_has_a_thread_at_each_end(server):
    with Background("throughput", *server.target, "--streams", 3, "--rate", "3kpps", "--size", 64,
                    "--seconds", 60) as client:
        wait_for_traffic(client)
        assert len(threads(client, "weir-send")) == len(threads(server, "weir-receive")) == 3


def is_limited_by_cores(*options):
    return measure("throughput", "--seconds", 0.5, *options)[0]["verdict"]["limit"] == "cores"


@alone
def test_ends_that_share_a_core_say_so():
    assert is_limited_by_cores("--cpus", CORES[0], "--server-cpus", CORES[0])


@alone
@needs_two_cores
def test_other_work_on_a_core_is_not_taken_for_a_slow_network():
    with Background("throughput", "--seconds", 60, "--cpus", CORES[1], "--server-cpus",
                    CORES[1]) as other_work:
        wait_for_traffic(other_work)
        assert is_limited_by_cores("--cpus", CORES[0], "--server-cpus", CORES[1])


@skip_sanitised("sanitisers hold on to memory")
@pytest.mark.parametrize("command, options", [
    ("throughput", ["--transport", "udp", "--size", 16, "--offload"]),
    ("latency", ["--transport", "unix"]),
], ids=str)
def test_memory_stays_flat(command, options):
    def peaks():
        return [status_number(end.pid, "VmHWM") for end in (client, server)]

    with Server() as server, Background(command, *server.target, *options, "--seconds", "1h",
                                        "--warmup", 0, "--json") as client:
        wait_for_traffic(client)
        early = peaks()
        with pytest.raises(subprocess.TimeoutExpired):
            client.finish(timeout=2)
        late = peaks()
        [run] = runs_of(client.interrupt())
    assert all(after - before < 512 and after < 32 << 10 for before, after in zip(early, late))
    assert "rtt_ns" not in run["samples"]


def test_the_monotonic_clock_can_be_chosen():
    run = sound_run("latency", "-n", 100, "--rate", "1kpps", "-C",
                    env={**os.environ, "WEIR_CLOCK": "monotonic"})
    assert run["metrics"]["rtt_p50_ticks"] == run["metrics"]["rtt_p50_ns"]
    assert run["metrics"]["seconds"] >= 0.0989


def test_the_ends_may_have_different_clocks():
    with Server(env={**os.environ, "WEIR_CLOCK": "monotonic"}) as server:
        run = sound_run("throughput", *server.target, "--transport", "udp", "--size", 64,
                        "--rate", "1kpps", "-n", 100, "--reverse")
    assert run["metrics"]["sent_packets_per_second"] <= 1011
    assert run["metrics"]["jitter_ns"] < 1e9 * run["metrics"]["seconds"] / 2


@pytest.mark.parametrize("command", ["throughput", "latency"])
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_it_needs_no_privilege(command, transport):
    """Root keeps its id, so that it can still reach the build, but loses every capability."""
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    [run] = measure(command, "--transport", transport, "--size", 100, "-n", 50, "--warmup", 0,
                    prefix=drop)
    assert run["metrics"]["received_packets"] == 50
