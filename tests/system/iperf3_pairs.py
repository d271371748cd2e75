"""iperf3, and Weir through a link of that name, at either end of a test.

WEIR_IPERF3 names another release of iperf3 to test against.
"""

import itertools
import json
import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import WEIR, wait_until
from hosts import tool


def real_iperf3():
    return os.environ.get("WEIR_IPERF3") or tool("iperf3")


def link_named_iperf3(folder):
    (folder / "iperf3").symlink_to(WEIR)
    return str(folder / "iperf3")


def documents(text):
    """A server prints one for each test."""
    text = text[max(text.find("{"), 0):]
    while text := text.lstrip():
        document, end = json.JSONDecoder().raw_decode(text)
        yield document
        text = text[end:]


def key_paths(value, above=""):
    """Such as "end.streams.sender.bytes", for every key at any depth."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, above)}
    if not isinstance(value, dict):
        return set()
    return {path for key, item in value.items()
            for path in {above + key, *key_paths(item, f"{above}{key}.")}}


class Program(ExitStack):
    """Any program, left running on a host. As a context, it kills what is left at the end."""

    def __init__(self, host, *words):
        super().__init__()
        self._files = [self.enter_context(tempfile.TemporaryFile("w+")) for _ in range(2)]
        self.process = subprocess.Popen([*host.prefix, *map(str, words)], stdin=subprocess.DEVNULL,
                                        stdout=self._files[0], stderr=self._files[1])
        self.pid = self.process.pid
        self.callback(self.process.wait)
        self.callback(self.process.kill)

    def _so_far(self, index):
        return os.pread(self._files[index].fileno(), 1 << 24, 0).decode()

    def stdout(self):
        return self._so_far(0)

    def stderr(self):
        return self._so_far(1)

    def finish(self):
        status = self.process.wait(90)
        return subprocess.CompletedProcess(self.process.args, status, self.stdout(), self.stderr())


def run_on(host, *words):
    with Program(host, *words) as program:
        return program.finish()


def listens(host, port):
    tables = "".join(Path(f"/proc/{host.pid}/net/{name}").read_text() for name in ("tcp", "tcp6"))
    return any(words[1].endswith(f":{port:04X}") and words[3] == "0A"
               for words in map(str.split, tables.splitlines()))


# Each host is a namespace of its own, so these are free.
PORTS = itertools.count(6000)


@contextmanager
def serving(host, program, *flags):
    """`program -s`, with its `port`."""
    port = next(PORTS)
    with Program(host, program, "-s", "-p", port, *flags) as server:
        server.port = port

        def is_ready():
            assert server.process.poll() is None, server.stderr()
            return listens(host, port)

        wait_until(is_ready, "the server listens")
        yield server


def one_test(host, client, server, flags):
    """The JSON of both ends."""
    with serving(host, server, "-1", "-J") as running:
        done = run_on(host, client, "-c", "127.0.0.1", "-p", running.port, "-J", *flags.split())
        assert done.returncode == 0 and '"error"' not in done.stdout, done.stdout + done.stderr
        return next(documents(done.stdout)), next(documents(running.finish().stdout))
