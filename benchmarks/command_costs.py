#!/usr/bin/python3
"""The time of each command from its start to its exit, on a tiny input and on a very large one.

A large input also gives the peak memory. With --quick it has a fiftieth of the size.
"""

import argparse
import contextlib
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from command_targets.jobs import Job, Jobs
from harness.cost import cost_of, with_peak
from harness.namespace import enter_namespace
from harness.pairs import Outcome, take_turns
from harness.process import Command
from harness.report import print_outcomes
from harness.row import MEBIBYTES, MILLISECONDS, SECONDS, Row
from harness.script import exit_with, parse_with_runs, parser_for

# An invalid run or a verdict of "slower" has done all the work too.
FINISHED = (0, 1)
TINY_RUNS_FOR_ONE = 10


def outcomes(job: Job, size: int, runs: int) -> Iterator[Outcome]:
    def measure(command: Callable[[int], Command]) -> tuple[float, int]:
        if size == 1:
            return cost_of(command(size), FINISHED).seconds, 0
        cost, peak = with_peak(command(size), FINISHED)
        return cost.seconds, peak

    work = job.work.format(f"{size:,}")
    sides = take_turns([partial(measure, cache(command)) for command in (job.weir, job.peer)
                        if command], runs * (TINY_RUNS_FOR_ONE if size == 1 else 1))
    yield Outcome(Row(work, MILLISECONDS if size == 1 else SECONDS, job.peer_name),
                  *(side.figures(lambda both: both[0]) for side in sides))
    if size > 1:
        yield Outcome(Row(f"{work}; memory", MEBIBYTES, job.peer_name),
                      *(side.figures(lambda both: both[1]) for side in sides))


def all_outcomes(arguments: argparse.Namespace, scratch: Path) -> Iterator[Outcome]:
    for job in Jobs(arguments.build, scratch, arguments.google, arguments.iperf3 or "iperf3"):
        for size in job.sizes:
            if arguments.only.search(job.work.format(f"{size:,}")):
                yield from outcomes(job, max(size // 50, 1) if arguments.quick else size,
                                    arguments.runs)


def main() -> int:
    arguments = parse_with_runs(parser_for(__doc__), usual=3, quick=1)
    enter_namespace()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        return print_outcomes(all_outcomes(arguments, Path(scratch)))


if __name__ == "__main__":
    exit_with(main)
