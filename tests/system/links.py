"""A link of each transport, with a server at its far end, for the suite that they all share."""

import json
import os
import signal
from contextlib import ExitStack, contextmanager

import pytest
from harness import Background, Server, runs_of, wait_until, weir
from network import Network
from processes import wait_for_traffic


class Link(ExitStack):
    #: It makes good what the network loses.
    reliable = True
    #: How many bytes its device may leave uncounted.
    slack = 0

    def runs(self, command, *arguments):
        return runs_of(self.weir(command, *arguments, "--json"))


class HostLink(Link):
    """Its ends are processes of this host. `arguments` lead to `server`, from `prefix`."""

    def weir(self, command, *arguments):
        return weir(command, *self.arguments, *arguments, prefix=self.prefix)

    def kill_server_during(self, command, *arguments):
        with Background(command, *self.arguments, *arguments, prefix=self.prefix) as client:
            wait_for_traffic(client)
            self.server.signal(signal.SIGKILL)
            return client.finish()


class UnixLink(HostLink):
    def __init__(self):
        super().__init__()
        self.server = self.enter_context(Server())
        self.arguments, self.prefix = [*self.server.target, "--transport", "unix"], ()


class RoutedLink(HostLink):
    """Through a router, which counts and drops what it is told to."""

    DEVICES = {"xdp": "{}", "dpdk": "net_af_packet_{0},iface={0}"}
    DATA = "th dport 9400-9415"

    def __init__(self, transport, folder):
        super().__init__()
        self.reliable = transport == "tcp"
        self.headers = {"tcp": 66, "xdp": 28}.get(transport, 42)
        # While a veth has an XDP program, it counts no Ethernet headers, of control packets either.
        self.slack = 14 * 50 if transport == "xdp" else 0
        near, far = [], []
        if device := self.DEVICES.get(transport):
            if os.geteuid() != 0:
                pytest.skip("XDP and packet sockets need root")
            near, far = ["-d", device.format("near")], ["-d", device.format("far")]
        self.network = self.enter_context(Network(folder, routed=True))
        self.server = self.network.serve("--data-ports", "9400-9415", "--allow", transport, *far)
        self.arguments = [*self.network.target(), "--transport", transport, *near]
        self.prefix = self.network.client.prefix

    def _messages(self, size):
        """Matches the packets that carry payload, and neither greetings nor acknowledgements."""
        return f"{self.DATA} " + ("ip length > 500" if self.reliable else f"udp length {size + 8}")

    @contextmanager
    def losing(self, size):
        """Yields a function that tells how many packets were dropped."""
        yield self.network.router.rule(
            "forward", f"{self._messages(size)} numgen inc mod 10 == 0", "drop").packets

    def count_arrivals(self, size):
        """Returns a function that gives the messages and payload bytes which the server's device
        has received from now on. The router tells what else it was sent."""
        router = self.network.router
        self.network.client.ip("link set near gso_max_segs 1")
        everything = router.rule("egress", "")
        messages = router.rule("egress", self._messages(size))

        def read():
            """Nothing if a packet passed between the readings, as IPv6's own do at any time."""
            passed = everything.packets()
            [link] = json.loads(self.network.server.run("ip", "-j", "-s", "link", "show", "far"))
            others = passed - messages.packets()
            other_bytes = everything.bytes() - messages.bytes()
            received = link["stats64"]["rx"]
            return everything.packets() == passed and (received["packets"] - others,
                                                       received["bytes"] - other_bytes)

        return since(lambda: wait_until(read, "the link is quiet"), self.headers)


class RdmaLink(Link):
    #: Ethernet, IP, UDP, the transport's header and checksum; then the operation's own header.
    HEADERS = {"write": 58 + 16, "send": 58 + 4, "read": 58 + 4}

    def __init__(self, guest, operation):
        super().__init__()
        self.guest, self.operation = guest, operation
        self.arguments = [*guest.server, "--operation", operation]

    def weir(self, command, *arguments):
        return self.guest.weir(command, *self.arguments, *arguments)

    def kill_server_during(self, command, *arguments):
        pid, target = self.guest.serve()
        return self.guest.during(f"kill -9 {pid}", command, *target, "--operation", self.operation,
                                 *arguments)

    @contextmanager
    def losing(self, size):
        self.guest.check("tc qdisc add dev veth0 root netem loss 10%")
        try:
            yield lambda: json.loads(self.guest.check("tc -s -j qdisc show dev veth0"))[0]["drops"]
        finally:
            self.guest.check("tc qdisc del dev veth0 root")

    def count_arrivals(self, size):
        interface = "veth0" if self.operation == "read" else "veth1"
        return since(lambda: self.guest.received(interface), self.HEADERS[self.operation])


def since(read, headers):
    """`read` gives packets and bytes; the function returned, their growth without the headers."""
    first = read()

    def growth():
        packets, size = (now - then for now, then in zip(read(), first))
        return packets, size - headers * packets

    return growth
