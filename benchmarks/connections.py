#!/usr/bin/python3
"""Measures requests a second over many connections beside neper and bare loops on epoll and
io_uring, and the memory of a connection.

All traffic stays in a new network namespace.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from harness.namespace import enter_namespace
from harness.pairs import Contest
from harness.process import Failed
from harness.report import run_contests
from harness.row import Reading, Row, Target, Unit
from harness.script import exit_with, parse_with_runs, parser_for
from link_targets.bare import Bare
from link_targets.neper import Neper
from link_targets.setting import Setting
from link_targets.weir import Weir

THOUSANDS = Unit(" k/s", 1e3)
HELD = 10_000


def bytes_a_connection(weir: Weir, setting: Setting) -> Reading:
    """By how much the peak grows, at the end where that is more."""
    few, many = (weir.peak_bytes(replace(setting, seconds=0.3), ["latency", "--connections", count])
                 for count in (1, HELD))
    return Reading(max(after - before for before, after in zip(few, many)) / HELD)


def contests(weir: Weir, neper: Neper, bare: Bare, setting: Setting) -> Iterator[Contest]:
    rows = {
        (1000, False): Row("Requests at 1,000 connections", THOUSANDS, "neper",
                           Target("ratio", "≥", 1), Target("ratio", "≥", 2)),
        (100, True): Row("Connections, 100 at once", THOUSANDS, "neper"),
    }
    for pool, row in rows.items():
        yield Contest(row, partial(weir.request_rate, setting, *pool),
                      partial(neper.request_rate, setting, *pool))
    for name, uring in ("bare epoll", False), ("bare io_uring", True):
        yield Contest(Row("Requests at 1,000 connections", THOUSANDS, name),
                      partial(weir.request_rate, setting, 1000, False),
                      partial(bare.request_rate, setting, 1000, uring))
    row = Row(f"Memory for each of {HELD:,} connections", Unit(" KiB", 1024),
              must=Target("figure", "≤", 4096))
    yield Contest(row, partial(bytes_a_connection, weir, setting), share_of_pairs=0.25)


def main() -> int:
    arguments = parse_with_runs(parser_for(__doc__), usual=12, quick=1)
    enter_namespace()
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        raise Failed("each end needs a core of its own, and only one is available")
    setting = Setting(seconds=1, client_cpu=cpus[0], server_cpu=cpus[1])
    weir, bare = Weir(arguments.build / "bin" / "weir"), Bare(arguments.build / "benchmarks")
    return run_contests(contests(weir, Neper(arguments.neper), bare, setting), arguments.only,
                        arguments.runs)


if __name__ == "__main__":
    exit_with(main)
