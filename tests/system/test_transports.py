"""What every transport must do, through the real command and against a real server."""

import pytest
from harness import wait_until
from links import RdmaLink, RoutedLink, UnixLink

ON_A_DEVICE = ["tcp", "udp", "dpdk", "xdp", "rdma-write", "rdma-send", "rdma-read"]
every_link = pytest.mark.parametrize("link", ["unix", *ON_A_DEVICE], indirect=True)
every_device = pytest.mark.parametrize("link", ON_A_DEVICE, indirect=True)
SIZE = 1000
STEADY = ["--size", SIZE, "--rate", "1kpps", "--warmup", 0]


@pytest.fixture
def link(request, tmp_path):
    transport, _, operation = request.param.partition("-")
    if transport == "rdma":
        made = RdmaLink(request.getfixturevalue("guest"), operation)
    else:
        made = UnixLink() if transport == "unix" else RoutedLink(transport, tmp_path)
    with made:
        yield made


def counts(run, *names):
    return [run["metrics"][name] for name in names]


@every_link
def test_the_books_balance_both_ways_on_every_stream(link):
    runs = link.runs("throughput", "--size", SIZE, "--rate", "2kpps", "-n", 200, "--warmup", 0.02,
                     "--streams", 2, "--bidirectional", "--verify")
    assert [run["parameters"]["direction"] for run in runs] == ["forward", "reverse"]
    for run in runs:
        assert counts(run, "sent_packets", "received_packets", "lost_packets") == [200, 200, 0]
        assert counts(run, "sent_bytes", "received_bytes") == [200 * SIZE] * 2
        assert run["metrics"]["corrupt_bytes"] == 0
        assert [stream["metrics"]["received_packets"] for stream in run["streams"]] == [100, 100]
        assert run["metrics"]["seconds"] >= 0.099


@every_link
def test_every_round_trip_is_timed(link):
    [run] = link.runs("latency", "-n", 150, "--warmup", 0.01, "--verify")
    assert counts(run, "sent_packets", "received_packets", "lost_packets") == [150, 150, 0]
    assert len(run["samples"]["rtt_ns"]) == 150 and run["metrics"]["corrupt_bytes"] == 0
    assert 0 < run["metrics"]["rtt_min_ns"] == min(run["samples"]["rtt_ns"])


@every_device
def test_the_counts_agree_with_the_devices_own(link):
    arrivals = link.count_arrivals(SIZE)
    [run] = link.runs("throughput", *STEADY, "-n", 100)
    assert counts(run, "received_packets", "received_bytes") == [100, 100 * SIZE]
    # On a busy machine a reliable link may join messages, or send some again.
    repeats = run["metrics"].get("retransmitted_segments") or any(run["drops"].values())

    def agree():
        packets, size = arrivals()
        if link.reliable and repeats:
            return size > 100 * SIZE
        is_stream = run["parameters"]["transport"] == "tcp"
        return 0 <= 100 * SIZE - size <= link.slack and (packets == 100 or is_stream)

    wait_until(agree, "the device has counted as much", timeout=5)


@every_device
def test_loss_is_counted_or_made_good(link):
    with link.losing(SIZE) as dropped:
        [run] = link.runs("throughput", *STEADY, "-n", 200, "--verify")
        assert (lost := dropped()) > 0
    assert run["metrics"]["corrupt_bytes"] == 0
    if link.reliable:
        assert counts(run, "received_packets", "lost_packets") == [200, 0]
        repairs = [run["drops"][name] for name in run.get("recovered_drop_counters", [])]
        assert run["metrics"].get("retransmitted_segments", sum(repairs)) > 0
    else:
        assert counts(run, "received_packets", "lost_packets") == [200 - lost, lost] == [180, 20]
        assert sum(run["drops"].values()) == lost


@pytest.mark.parametrize("link, command", [
    *((name, command) for name in ["unix", *ON_A_DEVICE[:-2]]
      for command in ["throughput", "latency"]),
    ("rdma-send", "throughput"), ("rdma-read", "latency"),
], indirect=["link"])
def test_a_killed_peer_ends_the_run(link, command):
    done = link.kill_server_during(command, *STEADY, "--seconds", 50)
    assert (done.returncode, done.stdout) == (3, "") or (
        done.returncode == 1 and "Cut short" in done.stdout)
    assert "the server" in done.stdout + done.stderr
