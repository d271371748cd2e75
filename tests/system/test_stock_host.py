"""Advice about buffers works when it is followed on a kernel with stock settings.

There --socket-buffer is capped at 208 KiB, which a test host's larger net.core.rmem_max would hide.
"""

import re

import pytest
from guest import quoted
from harness import WEIR, runs_of

FAR = "ip netns exec far"
TOKEN = "WEIR_TOKEN=correct-horse-battery-staple"
#: So long that a window of 256 KiB allows a rate that an emulated processor can easily double.
ROUND_TRIP_MS = 300


@pytest.fixture(scope="module")
def measure(guest):
    """Runs a command against a server in a namespace of the guest, at the end of a long path."""
    assert guest.check("cat /proc/sys/net/core/[rw]mem_max").split() == ["212992"] * 2
    server = guest.check(f"""
        set -e
        ip netns add far
        ip link add near type veth peer name far netns far
        ip -batch - <<<$'address add 198.18.0.1/24 dev near\\nlink set near up'
        ip -n far -batch - <<<$'address add 198.18.0.2/24 dev far\\nlink set far up'
        tc -n far qdisc add dev far root netem delay {ROUND_TRIP_MS}ms limit 10000
        mkfifo up
        {TOKEN} {FAR} {quoted(WEIR)} serve --bind 198.18.0.2 1<>up 2>log &
        read -rt 60 <up && echo $!""")

    def throughput(*arguments):
        [run] = runs_of(guest.weir("throughput", "198.18.0.2", "--warmup", 3, "--seconds", 1.2,
                                   *arguments, "--json", before=TOKEN))
        return run["metrics"]["received_bits_per_second"], run["verdict"]

    yield throughput
    guest.check(f"kill {server}")
    guest.check("ip link delete near; ip netns delete far")


def test_the_advice_for_a_small_window_gives_what_no_socket_buffer_can(guest, measure):
    guest.check(f"{FAR} sysctl -w net.ipv4.tcp_rmem='4096 131072 262144'")
    slow, verdict = measure()
    assert verdict["limit"] == "receiver_window", verdict
    guest.check(FAR + " " + re.search(r'On the receiver, run (sysctl .*")', verdict["text"])[1])

    capped, verdict = measure("--socket-buffer", "8Mi")
    assert verdict["limit"] in ("receiver_window", "send_buffer"), verdict
    assert "Leave out --socket-buffer" in verdict["text"]

    assert measure()[0] > 1.5 * max(slow, capped)
