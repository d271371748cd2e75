"""neper's tcp_rr and tcp_crr, with a thread at each end."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.process import Absent, Failed, started
from harness.row import Reading

from .setting import LOOPBACK, SMALL_MESSAGE, Setting, free_port


@dataclass(frozen=True)
class Neper:
    folder: Path | None

    def request_rate(self, setting: Setting, connections: int, reconnect: bool) -> Reading:
        if self.folder is None:
            raise Absent("neper needs --neper")
        control = free_port()
        # Its runs last whole seconds, and its rate is that between its first and last samples.
        shared = [self.folder / ("tcp_crr" if reconnect else "tcp_rr"), "--nolog", "-4",
                  "-C", control, "-P", free_port(), "-F", connections, "-Q", SMALL_MESSAGE,
                  "-R", SMALL_MESSAGE, "-l", round(setting.seconds), "-I", setting.seconds / 4]
        with started([*shared, "--listen-backlog", 4096], setting.server_cpu) as server:
            server.wait_until_listening("tcp", control)
            with started([*shared, "-c", "-H", LOOPBACK], setting.client_cpu) as client:
                rate = re.search(r"^throughput=([\d.]+)", client.finish(), re.M)
        if rate is None:
            raise Failed("neper printed no throughput")
        return Reading(float(rate[1]))
