"""iperf3, on the flags that gave its best figures on loopback."""

import json
import math
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness.process import Absent, Child, Command, Failed, run, started
from harness.row import Reading

from .setting import Setting, TcpStream, UdpStream, free_port

FIRST_WITH_UDP_OFFLOAD = (3, 21)
INTERVAL_SECONDS = 0.1


@dataclass(frozen=True)
class Iperf3:
    path: str

    def udp_packet_rate(self, setting: Setting, stream: UdpStream) -> Reading:
        flags = ["--udp", "--bitrate", "0", "--length", stream.size, "--window", "4M",
                 *(["--gsro"] if stream.offload else [])]
        return Reading(self._received_byte_rate(setting, flags) / stream.size)

    def tcp_bit_rate(self, setting: Setting, stream: TcpStream) -> Reading:
        # --zerocopy is left out: it skips the sender's copy, which the other tools make.
        flags = ["--length", "128K", "--skip-rx-copy"] if stream.discard else ["--length", "1M"]
        return Reading(8 * self._received_byte_rate(setting, flags))

    def zero_copy_bit_rate(self, setting: Setting) -> Reading:
        with self._whole_run(setting, ["--zerocopy", "--length", "1M"]) as (_, client):
            return Reading(json.loads(client.finish())["end"]["sum_received"]["bits_per_second"])

    @contextmanager
    def serving(self, setting: Setting, sends: bool) -> Iterator[Child]:
        with self._whole_run(setting, ["--reverse"] if sends else []) as (server, _):
            yield server

    @contextmanager
    def _whole_run(self, setting: Setting, flags: Command) -> Iterator[tuple[Child, Child]]:
        """The server and the client, of any version."""
        if shutil.which(self.path) is None:
            raise Absent(f"{self.path} was not found")
        port = free_port()
        common = ["--port", port, "--interval", 0]
        with started([*setting.server_prefix, self.path, "--server", "--one-off", "--bind",
                      setting.server_address, *common], setting.server_cpu) as server:
            server.wait_until_listening("tcp", port)
            with started([self.path, "--client", setting.server_address, *common, "--json",
                          "--time", math.ceil(setting.seconds), *flags],
                         setting.client_cpu) as client:
                yield server, client

    def _require_recent(self) -> None:
        if shutil.which(self.path) is None:
            raise Absent(f"{self.path} was not found; name 3.21 or newer with --iperf3")
        version = re.match(r"iperf (\d+)\.(\d+)", run([self.path, "--version"]))
        if version is None:
            raise Absent(f"{self.path} is not iperf3")
        if (int(version[1]), int(version[2])) < FIRST_WITH_UDP_OFFLOAD:
            raise Absent(f"{version[0]} is older than 3.21; name a newer one with --iperf3")

    def _received_byte_rate(self, setting: Setting, flags: Command) -> float:
        self._require_recent()
        port = free_port()
        serve = [*setting.server_prefix, self.path, "--server", "--one-off",
                 "--bind", setting.server_address, "--port", port,
                 "--interval", INTERVAL_SECONDS, "--json-stream", "--forceflush"]
        send = [self.path, "--client", setting.server_address, "--port", port, "--interval", 0,
                "--time", math.ceil(setting.warmup + setting.seconds + 1), *flags]
        with started(serve, setting.server_cpu) as server:
            server.wait_until_listening("tcp", port)
            with started(send, setting.client_cpu) as client:
                client.wait_until(server.has_output, "sending")
                return _rate_over_window(server, setting)


def _rate_over_window(server: Child, setting: Setting) -> float:
    """--time and --omit take whole seconds, so the window is cut from the receiver's intervals."""
    received = seconds = 0.0
    slack = INTERVAL_SECONDS / 2
    while seconds < setting.seconds - slack:
        event = json.loads(server.read_line())
        if event["event"] == "error":
            raise Failed(f"iperf3: {event['data']}")
        if event["event"] == "interval" and event["data"]["sum"]["start"] > setting.warmup - slack:
            received += event["data"]["sum"]["bytes"]
            seconds += event["data"]["sum"]["seconds"]
    if received == 0:
        raise Failed("iperf3 received nothing")
    return received / seconds
