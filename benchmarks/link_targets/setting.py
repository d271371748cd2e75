"""What a run does, in terms that every tool can follow."""

import socket
from dataclasses import dataclass

LOOPBACK = "127.0.0.1"
SMALL_MESSAGE = 64


@dataclass(frozen=True)
class Setting:
    """When and where a run takes place. Both sides of a pair get the same one."""

    seconds: float
    client_cpu: int
    server_cpu: int
    warmup: float = 0.1
    server_address: str = LOOPBACK
    server_prefix: tuple[str, ...] = ()  # Runs a command in the server's network namespace.


@dataclass(frozen=True)
class UdpStream:
    size: int
    offload: bool


@dataclass(frozen=True)
class TcpStream:
    """Each tool picks its own best message size."""

    discard: bool


@dataclass(frozen=True)
class Memif:
    """DPDK's link through shared memory."""

    frame_size: int
    buffer: int
    ring_bits: int
    testpmd_burst: int

    def device(self, role: str) -> str:
        return (f"net_memif0,role={role},socket=/weir-benchmark,bsize={self.buffer},"
                f"rsize={self.ring_bits}")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])
