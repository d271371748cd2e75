"""Bad arguments to the link commands: exit status 2, and one line that names the cause."""

import shlex

import pytest
from harness import measure, weir


@pytest.mark.parametrize("line, named", [
    ("throughput --sizes 1", "--sizes"),
    ("throughput --transport sctp", "sctp"),
    ("throughput --size 0", "--size"),
    ("throughput --size -1", "--size"),
    ("throughput --size 1.5", "--size"),
    ("throughput --size 17Mi", "--size"),
    ("throughput --size ''", "--size"),
    ("throughput --transport udp --size 15", "--size"),
    ("throughput --transport udp --size 65508", "--size"),
    ("throughput --seconds 0", "--seconds"),
    ("throughput --seconds nan", "--seconds"),
    ("throughput --seconds 1e99", "--seconds"),
    ("throughput --seconds 1 --count 1", "--count"),
    ("throughput --count 0", "--count"),
    ("throughput --count 99999999999999999999", "--count"),
    ("throughput --count 1 --streams 2", "--streams"),
    ("throughput --warmup -1", "--warmup"),
    ("throughput --rate 0", "--rate"),
    ("throughput --rate fast", "--rate"),
    ("throughput --rate inf", "--rate"),
    ("throughput --rate 10", "rate"),
    ("throughput --rate 1G --target-gbps 1", "--target-gbps"),
    ("throughput --target-gbps 1M", "--target-gbps"),
    ("throughput --burst 10", "--rate"),
    ("throughput --rate 1M --burst 0", "--burst"),
    ("throughput --streams 0", "--streams"),
    ("throughput --streams 1000", "--streams"),
    ("throughput --reverse --bidirectional", "--reverse"),
    ("throughput --offload", "--offload"),
    ("throughput --batch 8", "--batch"),
    ("throughput --transport udp --batch 0", "--batch"),
    ("throughput --transport udp --discard", "--discard"),
    ("throughput --discard --verify", "--verify"),
    ("throughput --socket-buffer 0", "--socket-buffer"),
    ("throughput --cpus 1-0", "--cpus"),
    ("throughput --cpus 1000", "1000"),
    ("throughput --server-cpus 1000", "1000"),
    ("throughput --port 65536", "--port"),
    ("throughput -4 -6", "--ipv6"),
    ("throughput --token-file /nonexistent", "/nonexistent"),
    ("throughput --format xml", "xml"),
    ("throughput --format kv --json", "--json"),
    ("throughput -H", "-H"),
    ("latency --reverse", "--load"),
    ("latency --load 0", "--load"),
    ("latency -n 1G -H", "samples"),
    ("serve --data-ports 9410-9400", "9410-9400"),
    ("serve --data-ports 1-70000", "1-70000"),
    ("serve --max-clients 0", "--max-clients"),
    ("serve --max-size 1Gi", "--max-size"),
    ("serve --max-streams 0", "--max-streams"),
    ("serve --max-seconds 0", "--max-seconds"),
])
def test_it_is_refused_by_name(line, named):
    done = weir(*shlex.split(line))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("weir: ") and done.stderr.count("\n") == 1
    assert named in done.stderr


@pytest.mark.parametrize("command", ["throughput", "serve"])
def test_bind_needs_an_address_of_this_host(network, command):
    done = weir(command, "--bind", network.server.ipv4, prefix=network.client.prefix)
    assert done.returncode == 2 and "--bind" in done.stderr


@pytest.mark.parametrize("typed, size", [("1k", 1000), ("1Ki", 1024), ("1.5k", 1500)])
def test_sizes_are_in_powers_of_1000_or_1024(typed, size):
    [run] = measure("throughput", "--size", typed, "-n", 1, "--warmup", 0)
    assert run["metrics"]["received_bytes"] == size
