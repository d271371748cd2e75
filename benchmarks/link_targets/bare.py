"""The bare system-call loops in benchmarks/bare."""

import json
from dataclasses import dataclass
from pathlib import Path

from harness.process import Absent, Command, run
from harness.row import Reading

from .setting import SMALL_MESSAGE, Setting, TcpStream, UdpStream

TCP_MESSAGE = 1 << 20


@dataclass(frozen=True)
class Bare:
    programs: Path

    def udp_packet_rate(self, setting: Setting, stream: UdpStream) -> Reading:
        flags = ["--size", stream.size, *(["--offload"] if stream.offload else [])]
        return self._read("udp_stream", setting, flags, "received_packets_per_second")

    def tcp_bit_rate(self, setting: Setting, stream: TcpStream) -> Reading:
        flags = ["--size", TCP_MESSAGE, *(["--discard"] if stream.discard else [])]
        return self._read("tcp_stream", setting, flags, "received_bits_per_second")

    def round_trip_ns(self, setting: Setting, transport: str) -> Reading:
        flags = ["--size", SMALL_MESSAGE, *(["--udp"] if transport == "udp" else [])]
        return self._read("ping_pong", setting, flags, "rtt_p50_ns")

    def request_rate(self, setting: Setting, connections: int, uring: bool) -> Reading:
        if not (self.programs / "requests").exists():
            raise Absent("the bare loops over many connections need liburing 2.3")
        flags = ["--size", SMALL_MESSAGE, "--connections", connections,
                 *(["--uring"] if uring else [])]
        return self._read("requests", setting, flags, "requests_per_second")

    def _read(self, program: str, setting: Setting, flags: Command, key: str) -> Reading:
        output = run([self.programs / program, *flags,
                      "--warmup", setting.warmup, "--seconds", setting.seconds,
                      "--client-cpu", setting.client_cpu, "--server-cpu", setting.server_cpu])
        return Reading(json.loads(output)[key])
