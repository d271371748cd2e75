"""Frame sizes and wire rates, and runs whose traffic went round the port that was asked for."""

import re
import subprocess

import pytest
from harness import BUILD, ROOT, measure, noted, runs_of, weir
from hosts import tool
from sanitisers import inherited

BRIEF = ["--size", 1000, "--rate", "20kpps", "-n", 200, "--warmup", 0]


@pytest.mark.parametrize("ipv6, frame, size", [(False, 64, 18), (False, 1518, 1472),
                                               (True, 128, 62)])
def test_a_frame_size_counts_headers_and_checksum(network, ipv6, frame, size):
    packets = network.server.rule("ingress", f"meta l4proto udp meta length {frame - 14 - 4}")
    run = network.run("throughput", "--transport", "udp", *BRIEF[2:], "--frame-size", frame,
                      ipv6=ipv6)
    assert (run["parameters"]["size"], run["parameters"]["frame_size"]) == (size, frame)
    assert packets.packets() == 200
    metrics = run["metrics"]
    assert metrics["received_wire_bits_per_second"] == pytest.approx(
        metrics["received_packets_per_second"] * (frame + 20) * 8)


def test_the_wire_rate_is_shown_only_for_whole_frames(network):
    udp = ["throughput", *network.target(), "--transport", "udp", *BRIEF[2:]]
    assert "frames of 64 B" in weir(*udp, "--size", 16, prefix=network.client.prefix).stdout
    [run] = measure(*udp, "--size", 2000, prefix=network.client.prefix)
    assert "fragmented" in run["absent"]["received_wire_bits_per_second"]


@pytest.mark.parametrize("arguments, words", [
    (["--frame-size", 64], "needs --transport udp"),
    (["--transport", "udp", "--frame-size", 63], "from 64"),
    (["--transport", "udp", "--frame-size", 64, "-6"], "with IPv6 must be from 82"),
    (["--transport", "udp", "--frame-size", 64, "--size", 18], "excludes"),
])
def test_a_frame_size_that_cannot_be_is_refused(arguments, words):
    done = weir("throughput", *arguments)
    assert done.returncode == 2 and words in done.stderr, done.stderr


def add_cable(host):
    host.ip("link add left type veth peer right", "link set left up", "link set right up")


@pytest.mark.parametrize("command", [["throughput", *BRIEF], ["latency", "-n", 5, "--warmup", 0],
                                     ["capacity", "--rate", "1kpps", "--seconds", 0.1]],
                         ids=lambda command: command[0])
def test_two_addresses_of_one_host_are_short_circuited(network, command):
    add_cable(network.server)
    network.server.ip("address add 198.19.0.1/24 dev left", "address add 198.19.0.2/24 dev right")
    [run] = measure(*command, "198.19.0.2", *network.target()[1:], "--bind", "198.19.0.1",
                    prefix=network.server.prefix)
    assert run["status"] == "invalid" and noted(run, "bypassed the client's port left")
    assert noted(run, "network namespace")


def test_a_route_that_leaves_by_another_port_than_the_bound_one(network):
    add_cable(network.client)
    network.client.ip("address add 198.18.0.9/32 dev left")
    run = network.run("throughput", *BRIEF, "--bind", "198.18.0.9")
    assert run["status"] == "invalid" and noted(run, "port left: the kernel routed it through near")


def test_traffic_that_enters_by_another_port_is_seen_in_the_counters(network):
    """Linux answers ARP for any of its addresses on any of its ports."""
    add_cable(network.server)
    network.server.ip("address add 198.18.0.9/24 dev right noprefixroute")
    [run] = measure("throughput", "198.18.0.9", *network.target()[1:], "--transport", "udp", *BRIEF,
                    prefix=network.client.prefix)
    assert run["status"] == "invalid"
    assert noted(run, "server's port right: 200,000 bytes were delivered")


def test_a_run_through_its_ports_has_their_counts(network):
    run = network.run("throughput", "--transport", "udp", *BRIEF, "--bind", network.client.ipv4)
    assert not noted(run, "bypassed")
    client, server = run["ports"]["client"], run["ports"]["server"]
    assert (client["device"], server["device"]) == ("near", "far")
    for count in client["sent_packets"], server["received_packets"]:
        assert 200 <= count < 250


def test_the_recipe_for_two_cabled_ports(network, tmp_path):
    """The docs' own lines, on a veth pair, with the namespace's name in a folder of our own."""
    [recipe] = re.findall(r"```text\n(ip netns add.*?)```", (ROOT / "docs/links.md").read_text(),
                          re.DOTALL)
    host = network.client
    host.ip("link add eth1 type veth peer eth2")
    environment = {"PATH": f"{BUILD / 'bin'}:/usr/sbin:/usr/bin:/sbin:/bin", **inherited()}
    done = subprocess.run(
        [*host.prefix, tool("unshare"), "--mount-proc", "--pid", "--fork", "--kill-child",
         "bash", "-ec",
         "mount -t tmpfs none /run\n" + recipe.replace("--seconds 10", "-n 100 --json")],
        cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=60)
    [run] = runs_of(done)
    assert not noted(run, "bypassed")
    assert run["ports"]["server"]["device"] == "eth2"
    assert run["ports"]["server"]["received_bytes"] > run["metrics"]["received_bytes"] > 0
