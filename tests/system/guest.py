"""Virtual machines on Debian's kernel. They only run commands: Python is too slow there."""

import json
import shlex
import subprocess
import tempfile

import pytest
from harness import BUILD, ROOT, WEIR, runs_of
from sanitisers import variables

MOCKS = BUILD / "tests" / "mocks"
SPY = f"LD_PRELOAD={MOCKS}/libverbs_spy.so ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0"


def quoted(*arguments):
    return shlex.join(map(str, arguments))


class Machine:
    """One of tests/vm/machine.sh's. It boots in the background, until it is first used."""

    def __init__(self, *arguments):
        self._errors = tempfile.TemporaryFile("w+")
        self._machine = subprocess.Popen([ROOT / "tests/vm/machine.sh", *arguments],
                                         stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                         stderr=self._errors, bufsize=0)
        self._output = open(self._machine.stdout.fileno(), "rb", closefd=False)
        self._ports = iter(range(20000, 21000))
        options = quoted(*map("=".join, variables("/run/reports").items()))
        self._machine.stdin.write(f"mkdir /run/reports; export {options}\n".encode())

    def close(self):
        """The end of its input ends it. No sanitiser may have reported anything."""
        script = b"grep -r '' /run/reports; echo bye\n"
        assert self._machine.communicate(script, timeout=60)[0].decode() == "bye\n"

    def shell(self, script):
        """Runs it in a subshell, and returns it as finished."""
        self._machine.stdin.write(
            f"( {script}\n) </dev/null >out 2>err; status=$?; LC_ALL=C; "
            'read -rd "" out <out; read -rd "" err <err; '
            'printf "%d %d %d\\n%s%s" $status ${#out} ${#err} "$out" "$err"\n'.encode())
        if not (header := self._output.readline()):
            self._errors.seek(0)
            (pytest.skip if self._machine.wait() == 77 else pytest.fail)(self._errors.read())
        status, *sizes = map(int, header.split())
        out, err = (self._output.read(size).decode() for size in sizes)
        return subprocess.CompletedProcess(script, status, out, err)

    def check(self, script):
        done = self.shell(script)
        assert done.returncode == 0, done
        return done.stdout

    def weir(self, *arguments, before=""):
        """`before` is shell text, such as variables for the command."""
        return self.shell(f"{before} {quoted(WEIR, *arguments)}")

    def start_server(self, *arguments, before=""):
        """Returns its process id and its port."""
        port = next(self._ports)
        command = quoted(WEIR, "serve", "-p", port, *arguments)
        return int(self.check(f"mkfifo up{port}; {before} {command} 1<>up{port} 2>log{port} & "
                              f"read -rt 60 <up{port} && echo $!")), port

    def count(self, interface, *names):
        """The interface's own counters."""
        files = (f"/sys/class/net/{interface}/statistics/{name}" for name in names)
        return [*map(int, self.check(quoted("cat", *files)).split())]

    def once_flowing(self, interface, event, *arguments, before=""):
        """Runs the command, and the shell text `event` once the interface receives its messages."""
        return self.shell(f"""
            count=/sys/class/net/{interface}/statistics/rx_packets; read -r first <$count
            {before} {quoted(WEIR, *arguments)} &
            while read -r now <$count; ((now < first + 20)) && kill -0 $!; do sleep 0.05; done
            {event}
            wait $!""")


class Guest(Machine):
    """With Soft-RoCE. The client's rxe0 (192.0.2.1) and the server's rxe1 (192.0.2.2) are joined by
    veth0 and veth1."""

    def __init__(self):
        super().__init__()
        # rxe asks for crc32 only at run time. Without IPv6 a device's GID 0 comes from its MAC
        # address, and GID 1 is its IPv4 address. ARP would show in the packet counts.
        self.check("""
            set -e
            load crc32_generic veth rdma_rxe sch_netem
            echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
            echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
            ip -batch - <<<"link add type veth$(for end in 0 1; do echo "
                address add 192.0.2.$((end + 1))/24 dev veth$end
                link set veth$end address 02:00:00:00:00:0$((end + 1)) mtu 9000 up
                neigh add 192.0.2.$((2 - end)) lladdr 02:00:00:00:00:0$((2 - end)) dev veth$end"
            done)"
            rdma link add rxe0 type rxe netdev veth0
            rdma link add rxe1 type rxe netdev veth1""")

    def runs(self, command, *arguments, **options):
        """With a peer in the same process."""
        return runs_of(self.weir(command, "--transport", "rdma", "-d", "rxe0", "--server-device",
                                 "rxe1", *arguments, "--json", **options))

    def spied(self, *arguments, before=""):
        """The runs, and what tests/mocks/verbs_spy.cpp saw of both ends."""
        runs = self.runs(*arguments, before=f"{before} VERBS_SPY_LOG=spy {SPY}")
        return runs, json.loads(self.check("cat spy"))

    def serve(self, *arguments):
        """Starts a server on rxe1. Returns its process id, and the arguments that lead to it."""
        pid, port = self.start_server("--allow", "rdma", "-d", "rxe1", *arguments)
        return pid, ["127.0.0.1", "-p", port, "--transport", "rdma", "-d", "rxe0"]

    def received(self, interface):
        return self.count(interface, "rx_packets", "rx_bytes")

    def during(self, event, *arguments):
        return self.once_flowing("veth1", event, *arguments)
