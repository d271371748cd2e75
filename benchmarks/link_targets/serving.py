"""What a server costs while a slow link keeps it from having much to do."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from harness.process import Child, run
from harness.row import Reading
from harness.veth import FAR, across_veth

from .setting import Setting

SETTLING_SECONDS = 0.7
WATCHED_SECONDS = 1.0
SHAPER = ("root", "tbf", "rate", "100mbit", "burst", "16kb", "latency", "20ms")

#: Gives the server, while a client sends to it, or with `True` receives from it.
Serving = Callable[[Setting, bool], AbstractContextManager[Child]]


def cpu_seconds(process: int) -> float:
    """Of all its threads, by the clock that clock_getcpuclockid() names."""
    return time.clock_gettime(~process << 3 | 2)


def server_cpu_percent(setting: Setting, serving: Serving, sends: bool) -> Reading:
    with across_veth() as there:
        run([*(there if sends else ()), "tc", "qdisc", "add", "dev", "far" if sends else "near",
             *SHAPER])
        setting = replace(setting, seconds=10, server_address=FAR, server_prefix=there)
        with serving(setting, sends) as server:
            time.sleep(SETTLING_SECONDS)
            before, began = cpu_seconds(server.pid), time.monotonic()
            time.sleep(WATCHED_SECONDS)
            return Reading(100 * (cpu_seconds(server.pid) - before) / (time.monotonic() - began))
