"""The Soft-RoCE virtual machine. It only runs commands: Python is too slow there."""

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


class Guest:
    """rxe0 is the client's device and rxe1 the server's; veth0 and veth1 are their interfaces."""

    def __init__(self):
        self._errors = tempfile.TemporaryFile("w+")
        self._machine = subprocess.Popen([ROOT / "tests/vm/rdma-vm.sh"], stdin=subprocess.PIPE,
                                         stdout=subprocess.PIPE, stderr=self._errors, bufsize=0)
        self._output = open(self._machine.stdout.fileno(), "rb", closefd=False)
        self._ports = iter(range(20000, 21000))
        options = quoted(*map("=".join, variables("/run/reports").items()))
        self._machine.stdin.write(f"mkdir /run/reports; export {options}\n".encode())
        self.shell("true")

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
        port = next(self._ports)
        command = quoted(WEIR, "serve", "-p", port, "--allow", "rdma", "-d", "rxe1", *arguments)
        pid = self.check(f"mkfifo up{port}; {command} 1<>up{port} 2>log{port} & "
                         f"read -rt 60 <up{port} && echo $!")
        return int(pid), ["127.0.0.1", "-p", port, "--transport", "rdma", "-d", "rxe0"]

    def received(self, interface):
        """Packets and bytes, by the interface's own counters."""
        folder = f"/sys/class/net/{interface}/statistics"
        return [*map(int, self.check(f"cat {folder}/rx_packets {folder}/rx_bytes").split())]

    def during(self, event, *arguments):
        """Runs the command, and the shell text `event` once its messages flow."""
        return self.shell(f"""
            count=/sys/class/net/veth1/statistics/rx_packets; read -r first <$count
            {quoted(WEIR, *arguments)} &
            while read -r now <$count; ((now < first + 20)) && kill -0 $!; do sleep 0.05; done
            {event}
            wait $!""")
