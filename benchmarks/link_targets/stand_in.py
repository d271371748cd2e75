"""Tests in iperf3's protocol, with iperf3 or `weir iperf3` at either end."""

import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

from harness.process import Child, Command, Failed, run, started
from harness.row import Reading

from .setting import LOOPBACK, Setting

Json = Any
#: The words that stand for "iperf3".
Program = tuple[str, ...]

# The benchmark has a network namespace to itself, so these are free.
PORTS = count(6000)
CROWD_SECONDS = 8

#: A use of each flag that tells a server what to do, or sets up a client's sockets.
USES = {
    "--udp": "", "--bitrate": "20M/2", "--time": "1", "--bytes": "1M", "--blockcount": "8",
    "--length": "1200", "--parallel": "3", "--reverse": "", "--bidir": "", "--omit": "1",
    "--title": "label", "--extra-data": "more", "--get-server-output": "", "--window": "100K",
    "--congestion": "reno", "--set-mss": "1000", "--no-delay": "", "--tos": "0x28",
    "--dscp": "af11", "--zerocopy": "", "--skip-rx-copy": "", "--gsro": "--udp",
    "--fq-rate": "1G", "--no-fq-socket-pacing": "", "--pacing-timer": "500",
    "--dont-fragment": "--udp", "--udp-counters-64bit": "--udp", "--bind-dev": "lo",
    "--cport": "{port}", "--connect-timeout": "9000",
}


@contextmanager
def serving(program: Program, *flags: object, cpu: int | None = None
            ) -> Iterator[tuple[Child, Command]]:
    """The server, and the flags that lead a client to it."""
    port = next(PORTS)
    with started([*program, "-s", "-B", LOOPBACK, "-p", port, *flags], cpu) as server:
        server.wait_until_listening("tcp", port)
        yield server, ["-c", LOOPBACK, "-p", port, "-J"]


def document_of(child: Child) -> Json:
    text = child.finish()
    document = json.JSONDecoder().raw_decode(text, text.find("{"))[0]
    if "error" in document:
        raise Failed(f"{child.name}: {document['error']}")
    return document


def bit_rate(setting: Setting, client: Program, server: Program, flags: str) -> Reading:
    with serving(server, "-1", cpu=setting.server_cpu) as (_, target), started(
            [*client, *target, "-t", round(setting.seconds), *flags.split()],
            setting.client_cpu) as running:
        return Reading(document_of(running)["end"]["sum_received"]["bits_per_second"])


def key_paths(value: Json, above: str = "") -> set[str]:
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, above)}
    if not isinstance(value, dict):
        return set()
    return {path for key, item in value.items()
            for path in (above + key, *key_paths(item, f"{above}{key}."))}


@dataclass(frozen=True)
class Trial:
    """One flag: the JSON of the client and the server, by where Weir was. Empty if it failed."""

    flag: str
    nowhere: list[Json]
    as_client: list[Json]
    as_server: list[Json]

    def works(self) -> bool:
        """Data arrived, and every end took the flag as iperf3 does."""
        return all(ends and ends[0]["end"]["sum_received"]["bytes"] > 0 and all(
            real["start"]["test_start"].items() <= seen["start"]["test_start"].items()
            for real, seen in zip(self.nowhere, ends)) for ends in (self.as_client, self.as_server))

    def keys(self) -> Iterator[tuple[str, bool]]:
        """Each key of iperf3's at either end, and whether Weir has it there."""
        for real, own in zip(self.nowhere, self.as_client[:1] + self.as_server[1:]):
            found = key_paths(own)
            yield from ((key, key in found) for key in key_paths(real))


def try_flag(flag: str, weir: Program, iperf3: Program) -> Trial:
    def both_ends(client: Program, server: Program) -> list[Json]:
        length = [] if flag in ("--time", "--bytes", "--blockcount") else ["-t", 1]
        use = USES[flag].format(port=next(PORTS)).split()
        with serving(server, "-1", "-J") as (served, target), started(
                [*client, *target, "-b", "10M", *length, flag, *use]) as running:
            try:
                return [document_of(running), document_of(served)]
            except Failed:
                if client == server:
                    raise
                return []

    return Trial(flag, both_ends(iperf3, iperf3), both_ends(weir, iperf3), both_ends(iperf3, weir))


@cache
def trials(weir: Program, iperf3: Program) -> list[Trial]:
    """Of every flag in the client's part of Weir's help that this release of iperf3 has."""
    section = run([*weir, "--help"]).split("\nClient:\n")[1].split("\n\n")[0]
    flags = re.findall(r"^  (?:-\w,)?(--[\w-]+)", section, re.M)
    if untried := set(flags) - set(USES):
        raise Failed(f"there is no use of {', '.join(untried)} to try")
    known = run([*iperf3, "--help"])
    with ThreadPoolExecutor(10) as pool:
        return list(pool.map(lambda flag: try_flag(flag, weir, iperf3),
                             [flag for flag in flags if flag in known]))


def percent_good(outcomes: list[tuple[str, bool]]) -> Reading:
    bad = sorted({name for name, is_good in outcomes if not is_good})
    names = len(dict(outcomes))
    return Reading(100 * (1 - len(bad) / names), ", ".join([f"{len(bad)} of {names} failed", *bad]))


def working_flags(weir: Program, iperf3: Program) -> Reading:
    return percent_good([(trial.flag, trial.works()) for trial in trials(weir, iperf3)])


def present_keys(weir: Program, iperf3: Program) -> Reading:
    return percent_good([key for trial in trials(weir, iperf3) for key in trial.keys()])


def has_own_counts(end: Json, size: int) -> bool:
    """At the end a block of each stream may be on its way, in iperf3's own tests too."""
    sent, received = end["sum_sent"]["bytes"], end["sum_received"]["bytes"]
    return bool(received > 0 and received % size == 0
                and not end["sum_received"].get("lost_packets")
                and abs(sent - received) <= size * len(end["streams"]))


def clients_at_once(iperf3: Program, server: Program, clients: int) -> Reading:
    """Each has blocks of its own size, so data that went astray would show."""
    kinds = ["-u", "-u -R", "-u -P 2", "", "-R", "-P 2"]
    starts = []
    with serving(server, "--logfile", "/dev/null") as (_, target), ExitStack() as stack:
        crowd = {200 + number: stack.enter_context(started(
            [*iperf3, *target, "-t", CROWD_SECONDS, "-i", 0, "-b", "10K", "-l", 200 + number,
             "--pacing-timer", 100_000, *kinds[number % len(kinds)].split()]))
                 for number in range(clients)}
        for size, client in crowd.items():
            try:
                document = document_of(client)
            except Failed:
                continue
            if has_own_counts(document["end"], size):
                starts.append(document["start"]["timestamp"]["timesecs"])
    # Those that began within half a test of the first were all served together.
    return Reading(sum(start < min(starts) + CROWD_SECONDS / 2 for start in starts))
