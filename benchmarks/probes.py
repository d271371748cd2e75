#!/usr/bin/python3
"""What the pipeline probes cost, beside a Tracy zone and beside none, and how true they are."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness.compiler import peer_library
from harness.namespace import enter_namespace
from harness.pairs import Contest, Outcome, take_turns
from harness.process import Child, run, started
from harness.report import print_outcomes
from harness.row import MEBIBYTES, MILLISECONDS, NANOSECONDS, Reading, Row, Target, ratio_at_most
from harness.script import exit_with, parse_with_runs, parser_for

ITEMS = {"c++": "An empty item in C++", "c": "An empty item in C",
         "pool": "An empty item in a pool", "ports": "A pop, an item and a push",
         "clock": "Two readings of the clock, with no probe"}
# The time of an item, and how often one takes longer, and how long.
SHAPES = {"300 ns": (300e-9, 1, 300e-9), "300 ns, every 64th of 10 µs": (300e-9, 64, 10e-6),
          "300 ns, every 5,000th of 1 ms": (300e-9, 5000, 1e-3), "5 µs": (5e-6, 1, 5e-6),
          "5 µs, every 64th of 300 µs": (5e-6, 64, 300e-6), "20 µs": (20e-6, 1, 20e-6)}
STAGES_SECONDS = 0.03


def answer(program: Child, *order: object) -> list[float]:
    program.tell(" ".join(map(str, order)))
    return list(map(float, program.read_line().split()))


def ask(program: Child, *order: object) -> Callable[[], Reading]:
    return lambda: Reading(answer(program, *order)[0])


def tracy_zone(prefix: Path | None, scratch: Path) -> Reading:
    tracy = peer_library(prefix, "tracy", "TracyClient", "tracy/Tracy.hpp")
    source = Path(__file__).resolve().with_name("probes") / "tracy_zone.cpp"
    return Reading(float(run([tracy.build(scratch / "zone", "-DTRACY_ENABLE", source)])))


def contests(program: Child, tracy: Callable[[], Reading], quick: bool) -> Iterator[Contest]:
    threads = 3000 if quick else 100_000
    yield Contest(Row(f"Memory after {threads:,} threads", MEBIBYTES, "after 1,000"),
                  ask(program, "memory", threads), ask(program, "memory", 1000), share_of_pairs=0)
    for kind, work in ITEMS.items():
        targets = [Target("figure", "≤", bound) for bound in (11, 3) if kind in ("c++", "c")]
        yield Contest(Row(work, NANOSECONDS, "Tracy zone", *targets), ask(program, "item", kind),
                      tracy, share_of_pairs=0.05)
    for microseconds, probes in *((time, "usual") for time in (1, 3, 20, 60)), (3, "timing-all"):
        option = ", without `sample_busy_stages`" if probes == "timing-all" else ""
        work = f"Items of {microseconds} µs{option}"
        bounds = [ratio_at_most(bound) for bound in (1.02, 1.005)]
        stages = partial(ask, program, "stages", microseconds / 1e6, STAGES_SECONDS)
        yield Contest(Row(work, MILLISECONDS, "no probes", *bounds), stages(probes), stages("none"))


def outcomes(arguments: argparse.Namespace, program: Child, scratch: Path) -> Iterator[Outcome]:
    for contest in contests(program, partial(tracy_zone, arguments.tracy, scratch),
                            arguments.quick):
        if arguments.only.search(contest.row.name):
            yield contest.measure(arguments.runs)
    for name, shape in SHAPES.items():
        row = Row(f"The mean of items of {name}", NANOSECONDS, "the truth")
        if arguments.only.search(row.name):
            [both] = take_turns([partial(answer, program, "means", *shape)],
                                max(arguments.runs // 50, 1))
            yield Outcome(row, both.figures(lambda two: two[0]), both.figures(lambda two: two[1]))


def main() -> int:
    arguments = parse_with_runs(parser_for(__doc__), usual=140, quick=6)
    enter_namespace()  # Tracy listens for a viewer, and broadcasts.
    with tempfile.TemporaryDirectory() as scratch, \
            started([arguments.build / "benchmarks" / "probe_costs"]) as program:
        return print_outcomes(outcomes(arguments, program, Path(scratch)))


if __name__ == "__main__":
    exit_with(main)
