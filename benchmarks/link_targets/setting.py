"""What a run does, in terms that every tool can follow."""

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


@dataclass(frozen=True)
class UdpStream:
    size: int
    offload: bool


@dataclass(frozen=True)
class TcpStream:
    """Each tool picks its own best message size."""

    discard: bool


@dataclass(frozen=True)
class Reading:
    """One run's figure. A `caveat` is the tool's own doubt about it."""

    value: float
    caveat: str = ""
