"""Hosts in network namespaces, joined by veth pairs. The benchmarks use them too.

A namespace has no name and is held by a process that ends with this one, so nothing is left behind.
The addresses are from ranges kept for benchmarks and local use, and exist only in the namespaces.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from unittest import SkipTest


def tool(name):
    """An ordinary user's PATH often lacks the sbin folders."""
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if not path:
        raise SkipTest(f"{name} is not installed")
    return path


def require_tun():
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        raise SkipTest("/dev/net/tun is closed to this user")


class Counter:
    """What one nftables rule has matched."""

    def __init__(self, host, table):
        self._host = host
        self._table = table

    def _read(self):
        listing = json.loads(self._host.run("nft", "-j", "list", "counters", *self._table))
        [counter] = [item["counter"] for item in listing["nftables"] if "counter" in item]
        return counter

    def remove(self):
        self._host.run("nft", "delete", *self._table)

    def packets(self):
        return self._read()["packets"]

    def bytes(self):
        return self._read()["bytes"]


class Host:
    """One network namespace. `prefix` runs a command in it, under the same process id."""

    def __init__(self, beside=None):
        """Hosts that are to be joined must share an owner: make each `beside` the first."""
        self.interface = self.ipv4 = self.ipv6 = None
        self._tables = 0
        if beside:
            self._as_owner = beside._as_owner
            refusal = self._hold([*beside.prefix, tool("unshare"), "--net"])
        else:
            self._as_owner = []
            refusal = self._hold([tool("unshare"), "--net"])
            if refusal:
                self._as_owner = ["--user", "--preserve-credentials"]
                refusal = self._hold([tool("unshare"), "--map-root-user", "--net"])
        if refusal:
            raise SkipTest(f"network namespaces are forbidden here: {refusal}")
        self.pid = self._holder.pid
        self.prefix = [tool("nsenter"), f"--target={self._holder.pid}", *self._as_owner, "--net"]

    def _hold(self, unshare):
        """Returns why it could not, if so."""
        self._holder = subprocess.Popen(
            [*unshare, "sh", "-c", f"{tool('ip')} link set lo up && echo ready && exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        answer = self._holder.stdout.readline().strip()
        if answer == "ready":
            return None
        self.close()
        return answer or "no reason given"

    def close(self):
        self._holder.communicate()

    def run(self, program, *arguments, script=None):
        command = [*self.prefix, tool(program), *map(str, arguments)]
        done = subprocess.run(command, input=script, capture_output=True, text=True, timeout=60)
        # Recent kernels let only the real root change a packet's payload, for one.
        if self._as_owner and "Operation not permitted" in done.stderr:
            raise SkipTest(f"a user namespace may not do this: {done.stderr.splitlines()[0]}")
        assert done.returncode == 0, f"{command}: {done.stderr}"
        return done.stdout

    def ip(self, *commands):
        self.run("ip", "-batch", "-", script="\n".join(commands) + "\n")

    def sysctl(self, name, value):
        self.run("tee", "/proc/sys/" + name.replace(".", "/"), script=str(value))

    def socket(self, *arguments):
        """A socket that lives in this namespace."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            program = (f"import socket; made = socket.socket(*{[*map(int, arguments)]}); "
                       "socket.send_fds(socket.socket(fileno=0), [b'.'], [made.fileno()])")
            subprocess.run([*self.prefix, sys.executable, "-c", program], stdin=theirs, check=True)
            [descriptor] = socket.recv_fds(ours, 1, 1)[1]
        return socket.socket(*arguments, fileno=descriptor)

    def rule(self, hook, match, action="", family="inet"):
        """Adds an nftables rule on an IP hook, or on the interface's "ingress" or "egress"."""
        on_device = hook in ("ingress", "egress")
        self._tables += 1
        family, name = "netdev" if on_device else family, f"table{self._tables}"
        device = f"device {self.interface}" if on_device else ""
        self.run("nft", "-f", "-", script=f"""
            table {family} {name} {{
                counter matched {{ }}
                chain rules {{
                    type filter hook {hook} {device} priority {self._tables};
                    {match} counter name matched {action}
                }}
            }}""")
        return Counter(self, ["table", family, name])

    def shape(self, rate, *, burst="32kb", limit="64kb", interface=None):
        """Puts a token-bucket bottleneck, such as "20mbit", on what this host sends."""
        self.run("tc", "qdisc", "replace", "dev", interface or self.interface, "root", "tbf",
                 "rate", rate, "burst", burst, "limit", limit)

    def qdisc_drops(self, interface=None):
        shown = self.run("tc", "-s", "-j", "qdisc", "show", "dev", interface or self.interface)
        return json.loads(shown)[0]["drops"]

    def join(self, other, *, names, subnet, mtu=1500, queues=1):
        """Adds a veth pair. Neighbours are fixed, so that no packet waits or dies in discovery."""

        def ends(number):
            return (f"198.18.{subnet}.{number}", f"fd00:77::{subnet}:{number}",
                    f"02:77:00:00:{subnet:02}:{number:02}")

        many = f"numrxqueues {queues} numtxqueues {queues}"
        self.ip(f"link add {names[0]} {many} type veth "
                f"peer name {names[1]} {many} netns {other._holder.pid}")
        for host, name, number in ((self, names[0], 1), (other, names[1], 2)):
            (ipv4, ipv6, mac), (far_ipv4, far_ipv6, far_mac) = ends(number), ends(3 - number)
            host.ip(
                f"link set {name} address {mac} mtu {mtu} addrgenmode none",
                f"link set {name} up",
                f"address add {ipv4}/24 dev {name}",
                f"address add {ipv6}/112 dev {name} nodad",
                f"neighbour add {far_ipv4} lladdr {far_mac} dev {name}",
                f"neighbour add {far_ipv6} lladdr {far_mac} dev {name}",
            )
            host.interface, host.ipv4, host.ipv6 = name, ipv4, ipv6

    @contextmanager
    def merging_link_to(self, other):
        """Adds a link of merging_link.py's, and gives both hosts their `ipv4` on it."""
        require_tun()
        script = os.path.join(os.path.dirname(__file__), "merging_link.py")
        with subprocess.Popen([*self.prefix, sys.executable, script, "tun0", "tun1"], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as relay:
            assert relay.stdout.readline() == "ready\n"
            self.ip(f"link set tun1 netns {other._holder.pid}")
            for number, host in enumerate((self, other)):
                host.ipv4 = f"198.18.9.{number + 1}"
                host.ip(f"link set tun{number} up", f"address add {host.ipv4}/24 dev tun{number}")
            print(file=relay.stdin, flush=True)
            yield

    def route_through(self, router):
        self.ip(f"route add 198.18.0.0/15 via {router.ipv4}",
                f"route add fd00:77::/64 via {router.ipv6}")


def add_host(stack, beside=None):
    """A host that lasts as long as the ExitStack."""
    host = Host(beside)
    stack.callback(host.close)
    return host


def add_router(stack, client, server):
    """Joins their interfaces "near" and "far" through a new host's "to-near" and "to-far"."""
    router = add_host(stack, client)
    router.sysctl("net.ipv4.ip_forward", 1)
    router.sysctl("net.ipv6.conf.all.forwarding", 1)
    client.join(router, names=("near", "to-near"), subnet=0)
    client.route_through(router)
    router.join(server, names=("to-far", "far"), subnet=1)
    server.route_through(router)
    return router
