"""Slow, long and faulty paths between hosts in namespaces, for tests and benchmarks.

    def test_loss(over):
        network = over(Design(forward=Way(rate=20e6, loss=0.01), round_trip=0.04))
        assert network.run("throughput")["verdict"]["limit"] == "loss"

The router sends each way's packets through a relay, tests/mocks/path_relay.cpp, which delays,
loses, reorders and polices them; and then through a `tc tbf` shaper with a queue. So its "forward"
hook sees a packet twice.
"""

import bisect
import os
import socket
import struct
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from hosts import require_tun

FRAME = 1514
#: What TCP with timestamps carries of a shaper's rate, which counts Ethernet headers.
TCP_SHARE = 1448 / FRAME


@dataclass(frozen=True)
class Way:
    """One direction. Rates are in bits a second, and times in seconds."""

    rate: float | None = None
    #: How long the shaper's full queue takes to drain.
    queue: float = 0.02
    loss: float = 0
    #: This share of the packets comes `held` late.
    reordered: float = 0
    held: float = 0.003
    #: A policer drops the IP packets that exceed this rate, once a `bucket` of time is used up.
    policed: float | None = None
    bucket: float = 0.05


@dataclass(frozen=True)
class Design:
    forward: Way = Way()
    reverse: Way = Way()
    round_trip: float = 0
    #: Midway; the hosts' own is 1500. The router may say so by ICMP, and may clamp TCP's MSS.
    mtu: int = 1500
    icmp: bool = True
    clamp: bool = False
    #: Of both hosts. This kernel's default may be either of "cubic" and "bbr".
    congestion: str = "cubic"
    #: The last figures of tcp_rmem and tcp_wmem. The defaults are a stock host's.
    client_rmem: int = 6 << 20
    client_wmem: int = 4 << 20
    server_rmem: int = 6 << 20
    server_wmem: int = 4 << 20
    seed: int = 1


def put_first(thread):
    """Neither a network nor its observer waits for other work, where this user may say so."""
    with suppress(PermissionError):
        os.sched_setscheduler(thread, os.SCHED_FIFO, os.sched_param(1))


class RealPath(ExitStack):
    """Makes a `design` of three hosts that `hosts.add_router` has joined."""

    def __init__(self, design, client, router, server, build):
        super().__init__()
        self.design, self.client, self.router, self.server = design, client, router, server
        self._relay = build / "tests" / "path_relay"

    def __enter__(self):
        design = self.design
        with ExitStack() as undo:
            undo.push(self)
            self._set_up_tcp(self.client, design.client_rmem, design.client_wmem)
            self._set_up_tcp(self.server, design.server_rmem, design.server_wmem)
            self._set_up_way(design.forward, 1, "to-near", "to-far")
            self._set_up_way(design.reverse, 2, "to-far", "to-near")
            if not design.icmp:
                self.router.rule("output", "meta l4proto { icmp, ipv6-icmp }", "drop")
            if design.clamp:
                for family, headers in ("ipv4", 40), ("ipv6", 60):
                    self.router.rule("forward", f"meta nfproto {family} tcp flags & syn == syn",
                                     f"tcp option maxseg size set {design.mtu - headers}")
            undo.pop_all()
        return self

    def _set_up_tcp(self, host, rmem, wmem):
        host.sysctl("net.ipv4.tcp_rmem", f"4096 {min(rmem, 131072)} {rmem}")
        host.sysctl("net.ipv4.tcp_wmem", f"4096 {min(wmem, 16384)} {wmem}")
        # One run must not teach the next.
        host.sysctl("net.ipv4.tcp_no_metrics_save", 1)
        # A namespace's default must be among those that the host allows to all; a route's need not.
        for version, prefix in ("-4", "198.18.0.0/15"), ("-6", "fd00:77::/64"):
            route = host.run("ip", version, "route", "show", prefix).split()[:5]
            host.run("ip", version, "route", "change", *route, "congctl", self.design.congestion)

    def _set_up_way(self, way, number, entrance, way_out):
        if way.rate:
            # TCP's large buffers pass whole if they fit the burst, which saves most of the work.
            burst = max(2 * FRAME, way.rate / 8 * 0.002)
            limit = max(3 * FRAME, way.rate / 8 * way.queue)
            self.router.shape(f"{way.rate:.0f}bit", burst=int(burst), limit=int(limit),
                              interface=way_out)
        faults = way.loss or way.reordered or way.policed
        if faults or self.design.round_trip or self.design.mtu != 1500:
            self._relay_through(f"relay{number}", number, way, entrance)

    def _relay_through(self, device, number, way, entrance):
        require_tun()
        policed = (way.policed or 0) / 8
        settings = (self.design.round_trip / 2, way.loss, way.reordered, way.held, policed,
                    max(3 * FRAME, policed * way.bucket), 2 * self.design.seed + number)
        relay = self.enter_context(subprocess.Popen(
            [*self.router.prefix, self._relay, device, *map(str, settings)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        assert relay.stdout.readline() == "ready\n"
        put_first(relay.pid)
        for name in "all", device:
            self.router.sysctl(f"net.ipv4.conf.{name}.rp_filter", 0)
        self.router.ip(f"link set {device} mtu {self.design.mtu} txqueuelen 20000 up")
        for version in ("-4", "-6") if self.design.mtu >= 1280 else ("-4",):
            self.router.run("ip", version, "-batch", "-", script=(
                f"route add default dev {device} table {number}\n"
                f"rule add iif {entrance} table {number}\n"))

    def open_only(self, port):
        """A firewall before the server, with one port open to TCP and UDP."""
        return self.router.rule(
            "forward", f'oifname "to-far" meta l4proto {{ tcp, udp }} th dport != {port}', "drop")

    @contextmanager
    def outage(self):
        """Meanwhile, everything is dropped."""
        rule = self.router.rule("prerouting", "", "drop")
        try:
            yield
        finally:
            rule.remove()


class ReceivedBytes(threading.Thread):
    """As a context, follows the kernel's count of what a host's TCP sockets received in order.

    The first connection, which is a run's control connection, is left out. Times are
    time.monotonic()'s.
    """

    # From linux/{netlink,sock_diag,inet_diag,tcp}.h.
    SOCK_DIAG, BY_FAMILY, DUMP_REQUEST, DONE, INFO = 4, 20, 0x301, 3, 2
    ALL_BUT_LISTENING = ~(1 << 10) & 0xFFF
    COOKIE_AT, ATTRIBUTES_AT, BYTES_RECEIVED_AT = 60, 88, 128

    def __init__(self, host, every=0.02):
        super().__init__()
        self._netlink = host.socket(socket.AF_NETLINK, socket.SOCK_RAW, self.SOCK_DIAG)
        self._every, self._done = every, threading.Event()
        self.times, self._readings = [], []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self._done.set()
        self.join()
        self._netlink.close()
        # On a short path, the data's connections may be there from the same reading on.
        first = next(filter(None, self._readings), {})
        control = min(first, key=self._readings[-1].get, default=None)
        counts = [[count for cookie, count in reading.items() if cookie != control]
                  for reading in self._readings]
        self.totals = [sum(row) for row in counts]
        self._greatest = [max(row, default=0) for row in counts]

    def _counts(self, family):
        self._netlink.send(struct.pack(
            "IHH8xBBBxI48x", 72, self.BY_FAMILY, self.DUMP_REQUEST, family, socket.IPPROTO_TCP,
            1 << (self.INFO - 1), self.ALL_BUT_LISTENING))
        while True:
            for kind, message in netlink_parts(self._netlink.recv(1 << 16), "IH"):
                if kind <= self.DONE:
                    return
                if info := dict(netlink_parts(message[self.ATTRIBUTES_AT:], "HH")).get(self.INFO):
                    yield (message[self.COOKIE_AT:self.COOKIE_AT + 8],
                           *struct.unpack_from("Q", info, 4 + self.BYTES_RECEIVED_AT))

    def run(self):
        put_first(self.native_id)
        sockets = {}
        while not self._done.wait(self._every):
            for family in socket.AF_INET, socket.AF_INET6:
                sockets.update(self._counts(family))
            self.times.append(time.monotonic())
            self._readings.append(dict(sockets))

    def began(self):
        """When the first payload came: more than the few bytes that open each connection."""
        first = next(index for index, count in enumerate(self._greatest) if count > FRAME // 2)
        return self.times[first] - self._every / 2

    def at(self, moment):
        """The total at a moment, between two readings."""
        after = min(max(bisect.bisect(self.times, moment), 1), len(self.times) - 1)
        (start, end), (low, high) = (row[after - 1:after + 1] for row in (self.times, self.totals))
        return low + (high - low) * min(max((moment - start) / (end - start), 0), 1)


def netlink_parts(data, header):
    """The type and the bytes of each message or attribute, whose `header` is its size and type."""
    while data:
        size, kind = struct.unpack_from(header, data)
        yield kind, data[:size]
        data = data[(size + 3) & ~3:]
