"""Weir, as its peers are run: a server process and a client process."""

import json
import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.process import Child, Command, Failed, started
from harness.row import Reading

from .setting import SMALL_MESSAGE, Memif, Setting, TcpStream, UdpStream

VALID_OR_INVALID = (0, 1)


def udp_arguments(stream: UdpStream, rate: str = "max") -> Command:
    return ["throughput", "--transport", "udp", "--size", stream.size, "--rate", rate,
            "--offload" if stream.offload else "--no-offload"]


def tcp_arguments(stream: TcpStream) -> Command:
    return ["throughput", "--transport", "tcp", *(["--discard"] if stream.discard else [])]


def latency_arguments(transport: str) -> Command:
    return ["latency", "--transport", transport, "--size", SMALL_MESSAGE]


@dataclass(frozen=True)
class Weir:
    path: Path

    def udp_packet_rate(self, setting: Setting, stream: UdpStream) -> Reading:
        return self._read(setting, udp_arguments(stream), "received_packets_per_second")

    def dpdk_packet_rate(self, setting: Setting, memif: Memif) -> Reading:
        arguments = ["throughput", "--transport", "dpdk", "--frame-size", memif.frame_size,
                     "--device", memif.device("client")]
        return self._read(setting, arguments, "received_packets_per_second",
                          ["--allow", "dpdk", "--device", memif.device("server")])

    def xdp_packet_rate(self, setting: Setting, stream: UdpStream) -> Reading:
        arguments = ["throughput", "--transport", "xdp", "--size", stream.size, "--rate", "max"]
        return self._read(setting, arguments, "received_packets_per_second", ["--allow", "xdp"])

    def tcp_bit_rate(self, setting: Setting, stream: TcpStream) -> Reading:
        return self._read(setting, tcp_arguments(stream), "received_bits_per_second")

    def zero_copy_bit_rate(self, setting: Setting) -> Reading:
        return self._read(setting, ["throughput", "--zero-copy"], "received_bits_per_second")

    @contextmanager
    def serving(self, setting: Setting, sends: bool) -> Iterator[Child]:
        arguments = ["throughput", *(["--reverse"] if sends else [])]
        with self._server(setting) as (server, port), self._client(setting, port, arguments):
            yield server

    def round_trip_ns(self, setting: Setting, transport: str) -> Reading:
        return self._read(setting, latency_arguments(transport), "rtt_p50_ns")

    def request_rate(self, setting: Setting, connections: int, reconnect: bool) -> Reading:
        arguments = [*latency_arguments("tcp"), "--connections", connections,
                     *(["--reconnect"] if reconnect else [])]
        return self._read(setting, arguments, "requests_per_second")

    @contextmanager
    def paced_sender(self, setting: Setting, rate: int) -> Iterator[Child]:
        arguments = udp_arguments(UdpStream(SMALL_MESSAGE, offload=False), f"{rate / 1000:g}kpps")
        with self._server(setting) as (_, port), self._client(setting, port, arguments) as client:
            yield client

    def peak_bytes(self, setting: Setting, arguments: Command) -> tuple[int, int]:
        """The peak resident memory of the client and of the server over one run."""
        # wait4's peak for a child of ours is never below this interpreter's; GNU time is small.
        with self._server(setting) as (server, port), tempfile.NamedTemporaryFile("r") as timed:
            wrapper = ["time", "--quiet", "--format", "%M", "--output", timed.name]
            with self._client(setting, port, arguments, wrapper) as client:
                client.finish(VALID_OR_INVALID)
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            if peak is None:
                raise Failed("weir serve ended during the run")
            return 1024 * int(timed.read()), 1024 * int(peak[1])

    def _read(self, setting: Setting, arguments: Command, key: str,
              server_arguments: Command = ()) -> Reading:
        with (self._server(setting, server_arguments) as (_, port),
              self._client(setting, port, arguments) as client):
            result = json.loads(client.finish(VALID_OR_INVALID))["runs"][0]
        caveat = "" if result["status"] == "valid" else f"Weir called its run {result['status']}"
        return Reading(result["metrics"][key], caveat)

    @contextmanager
    def _server(self, setting: Setting, arguments: Command = ()) -> Iterator[tuple[Child, int]]:
        os.environ.setdefault("WEIR_TOKEN", secrets.token_hex())
        with started([*setting.server_prefix, self.path, "serve", "--bind", setting.server_address,
                      "--port", 0, *arguments]) as server:
            greeting = server.read_line()
            port = re.match(r"listening on \S+ port (\d+)", greeting)
            if port is None:
                raise Failed(f"weir serve named no port: {greeting.strip()}")
            yield server, int(port[1])

    def _client(self, setting: Setting, port: int, arguments: Command,
                wrapper: Command = ()) -> AbstractContextManager[Child]:
        return started([*wrapper, self.path, *arguments, setting.server_address, "--port", port,
                        "--json", "--warmup", setting.warmup, "--seconds", setting.seconds,
                        "--cpus", setting.client_cpu, "--server-cpus", setting.server_cpu])
