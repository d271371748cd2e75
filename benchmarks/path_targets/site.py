"""A planted path, built, with the tools that measure over it."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from harness.process import run, started
from hosts import add_host, add_router
from paths import RealPath, ReceivedBytes

from .planted import Planted

Json = dict[str, Any]
IPERF3_PORT = 5201
#: Paths are measured side by side, so no thread is pinned.
UNPINNED = ("--cpus", "none")


class Site:
    def __init__(self, planted: Planted, path: RealPath, weir: list[object]) -> None:
        self._planted, self._path, self._weir = planted, path, weir

    def _measure(self, command: str, *arguments: object) -> Json:
        path = self._path
        serve = [*self._weir, "serve", "--bind", path.server.ipv4]
        with started([*path.server.prefix, *serve]) as far:
            far.read_line()
            began = time.monotonic()
            printed = run([*path.client.prefix, *self._weir, command, path.server.ipv4, *arguments,
                           "--json"], accepted=(0, 1, 3))
        return {"run": json.loads(printed)["runs"][0], "took": time.monotonic() - began}

    def diagnose(self) -> Json:
        return self._measure("diagnose")

    def throughput(self) -> Json:
        """With the rate that the receiver's kernel counted in the run's window, if it has one."""
        planted, path = self._planted, self._path
        is_reverse = planted.direction == "reverse"
        with ReceivedBytes(path.client if is_reverse else path.server) as received:
            seen = self._measure("throughput", "--streams", planted.streams, *UNPINNED,
                                 *(["--reverse"] if is_reverse else []),
                                 *(["--rate", round(planted.rate)] if planted.rate else []))
        if seconds := seen["run"]["metrics"].get("seconds"):
            start = received.began() + seen["run"]["parameters"]["warmup_seconds"]
            seen["counted"] = 8 * (received.at(start + seconds) - received.at(start)) / seconds
        return seen

    def iperf3(self, program: object) -> float | None:
        """Its receiver's rate over 5 s, after a second left out; None if it gave none."""
        planted, path = self._planted, self._path
        pace = ["-b", round(planted.rate / planted.streams), "-l", 1448] if planted.rate else []
        with started([*path.server.prefix, program, "-s", "-4", "-1", "-i", 0]) as far:
            far.wait_until_listening("tcp", IPERF3_PORT)
            printed = run([*path.client.prefix, program, "-c", path.server.ipv4, "-J", "-t", 5,
                           "-O", 1, "-P", planted.streams, *pace,
                           *(["-R"] if planted.direction == "reverse" else [])], accepted=(0, 1))
        rate: float | None = json.loads(printed)["end"].get("sum_received", {}).get(
            "bits_per_second")
        return rate


@contextmanager
def site_of(planted: Planted, build: Path, weir: Path) -> Iterator[Site]:
    with ExitStack() as stack:
        client = add_host(stack)
        server = add_host(stack, client)
        router = add_router(stack, client, server)
        path = stack.enter_context(RealPath(planted.design, client, router, server, build))
        yield Site(planted, path, ["env", f"WEIR_TOKEN={secrets.token_hex(16)}", weir])
