"""sockperf, spinning at both ends."""

import math
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from harness.process import Child, Command, Failed, started
from harness.row import Reading

from .setting import LOOPBACK, SMALL_MESSAGE, Setting, free_port

# A ping-pong lasts whole seconds, of which sockperf always leaves out the first and last stretch.
WARMUP_SECONDS = 0.4
COOLDOWN_SECONDS = 0.05


def ping_pong_setting(setting: Setting) -> Setting:
    """The shortest run that sockperf can make with a window of at least `setting.seconds`."""
    left_out = WARMUP_SECONDS + COOLDOWN_SECONDS
    seconds = round(math.ceil(setting.seconds + left_out) - left_out, 3)
    return replace(setting, warmup=WARMUP_SECONDS, seconds=seconds)


@dataclass(frozen=True)
class Sockperf:
    path: str

    def round_trip_ns(self, setting: Setting, transport: str) -> Reading:
        with self._client(setting, transport, ["ping-pong", "--full-rtt"]) as client:
            median = re.search(r"percentile 50\.000 = +([\d.]+)", client.finish())
        if median is None:
            raise Failed("sockperf printed no median")
        return Reading(1000 * float(median[1]))

    def paced_sender(self, setting: Setting, rate: int) -> AbstractContextManager[Child]:
        return self._client(setting, "udp", ["throughput", "--mps", rate, "--dontwarmup"])

    @contextmanager
    def _client(self, setting: Setting, transport: str, mode: Command) -> Iterator[Child]:
        port = free_port()
        link = ["--ip", LOOPBACK, "--port", port, "--nonblocked",
                *(["--tcp"] if transport == "tcp" else [])]
        with started([self.path, "server", *link], setting.server_cpu) as server:
            server.wait_until_listening(transport, port)
            send = [self.path, *mode, *link, "--msg-size", SMALL_MESSAGE,
                    "--time", math.ceil(setting.warmup + setting.seconds)]
            with started(send, setting.client_cpu) as client:
                yield client
