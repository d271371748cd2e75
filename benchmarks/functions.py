#!/usr/bin/python3
"""Fourteen kernels under Weir, Google Benchmark and nanobench, each with its default settings but
for --quick beside nanobench; and what a suite itself spends on a case of one iteration.

The programs are built with the same flags and take turns. A time is the whole process's, start-up
and output included. A spread is that of a kernel's figure between processes.
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median, stdev

from harness.compiler import (ALIGNED_LOOPS, Library, google_front, google_library, peer_library,
                              weir_library)
from harness.cost import cost_of
from harness.pairs import Outcome, Side, take_turns
from harness.report import print_outcomes
from harness.row import (MILLISECONDS, NANOSECONDS, PERCENT, SECONDS, Reading, Row, Target,
                         Unit, ratio_at_most)
from harness.script import exit_with, parse_with_runs, parser_for

SOURCES = Path(__file__).resolve().with_name("functions")
UNSTEADY = "-allocate|format"
MICROSECONDS = Unit(" µs", 1e-6)
CASES = 10_000
EMPTY_CASES = f"""#include <benchmark/benchmark.h>
    void empty(benchmark::State& state) {{ for (auto _ : state) benchmark::ClobberMemory(); }}
    BENCHMARK(empty)->DenseRange(1, {CASES})->Iterations(1);
    BENCHMARK_MAIN();"""
# nanobench's suite is 70 times as short as Google's.
NANOBENCH_RUNS_FOR_ONE = 5


@dataclass(frozen=True)
class SuiteRun:
    seconds: float
    nanoseconds: dict[str, float]


def read_google(output: str) -> dict[str, float]:
    return {row["name"]: row["real_time"] for row in json.loads(output)["benchmarks"]}


def read_nanobench(output: str) -> dict[str, float]:
    return {name: float(figure) for name, figure in map(str.split, output.splitlines())}


def suite(library: Callable[[], Library], source: str, scratch: Path, *flags: str,
          read: Callable[[str], dict[str, float]] = read_google,
          **variables: str) -> Callable[[], SuiteRun]:
    def measure() -> SuiteRun:
        program = library().build(scratch / f"{library().name}-suite", "-std=c++20", ALIGNED_LOOPS,
                                  SOURCES / source)
        cost = cost_of([program, "--benchmark_format=json", *flags], variables=variables)
        return SuiteRun(cost.seconds, read(cost.output))

    return measure


def agreement(kernel: str, *sides: Side[SuiteRun]) -> Outcome:
    """It must be within 3% or 0.3 ns. The bound that is shown is the nearer one."""
    weir, google = (side.figures(lambda run: run.nanoseconds[kernel]) for side in sides)
    row = Row(f"The figure for `{kernel}`", NANOSECONDS, "Google Benchmark")
    outcome = Outcome(row, weir, google)
    if outcome.ratio is None:
        return outcome
    slack = round(max(0.03, 0.3 / median(reading.value for reading in google.readings)), 2)
    is_low = outcome.ratio.median < 1 and slack < 1
    must = Target("ratio", "≥", 1 - slack) if is_low else ratio_at_most(1 + slack)
    return replace(outcome, row=replace(row, must=must))


def beside_google(arguments: argparse.Namespace, scratch: Path) -> Iterator[Outcome]:
    # A peer may bring a C++ library of its own, and with it another operator new. Both must use it.
    runtimes = arguments.google.glob("lib/libstdc++.so.6") if arguments.google else ()
    preload = ":".join(map(str, runtimes))
    ours, theirs = take_turns(
        [suite(library, "google_suite.cpp", scratch, read=read_google, LD_PRELOAD=preload)
         for library in (lambda: google_front(arguments.build),
                         lambda: google_library(arguments.google))], arguments.runs)
    row = Row("An unchanged suite", SECONDS, "Google Benchmark", ratio_at_most(0.7),
              ratio_at_most(0.3))
    yield Outcome(row, *(side.figures(lambda run: run.seconds) for side in (ours, theirs)))
    for kernel in ours.readings[0].nanoseconds if ours.readings else ():
        yield agreement(kernel, ours, theirs)


def spreads(side: Side[SuiteRun]) -> Side[Reading]:
    """A reading for each kernel."""
    def spread(times: Sequence[float]) -> Reading:
        return Reading(100 * stdev(times) / median(times))

    kernels = side.readings[0].nanoseconds if side.readings else ()
    return Side([spread([run.nanoseconds[kernel] for run in side.readings]) for kernel in kernels],
                side.problem)


def beside_nanobench(arguments: argparse.Namespace, scratch: Path) -> Iterator[Outcome]:
    def weir() -> Library:
        return weir_library(arguments.build)

    def nanobench() -> Library:
        return peer_library(arguments.nanobench, "nanobench", "nanobench", "nanobench.h")

    steady, every, theirs = take_turns(
        [suite(weir, "weir_kernels.cpp", scratch, "--quick", f"--benchmark_filter={UNSTEADY}"),
         suite(weir, "weir_kernels.cpp", scratch, "--quick"),
         suite(nanobench, "nanobench_kernels.cpp", scratch, read=read_nanobench)],
        arguments.runs * NANOBENCH_RUNS_FOR_ONE)
    for kernels, ours in ("the 12 steady kernels", steady), ("all 14", every):
        row = Row(f"A case with `--quick`, over {kernels}", MILLISECONDS, "nanobench",
                  ratio_at_most(0.6), ratio_at_most(0.4))
        yield Outcome(row, *(side.figures(lambda run: run.seconds / len(run.nanoseconds))
                             for side in (ours, theirs)))
    yield Outcome(Row("Spread between runs with `--quick`", PERCENT, "nanobench"),
                  spreads(every), spreads(theirs))


def own_cost(arguments: argparse.Namespace, scratch: Path) -> Iterator[Outcome]:
    def for_a_case(library: Callable[[], Library]) -> Callable[[], Reading]:
        def measure() -> Reading:
            program = library().build(scratch / f"{library().name}-empty", "-xc++", "-",
                                      source=EMPTY_CASES)
            return Reading(cost_of([program], variables={"WEIR_IN_PROCESS": "1"}).seconds / CASES)

        return measure

    row = Row("A suite's own cost a case, in process", MICROSECONDS, "Google Benchmark",
              ratio_at_most(4), ratio_at_most(1))
    yield Outcome(row, *take_turns([for_a_case(lambda: google_front(arguments.build)),
                                    for_a_case(lambda: google_library(arguments.google))],
                                   3 * arguments.runs))


def main() -> int:
    arguments = parse_with_runs(parser_for(__doc__, "peers"), usual=7, quick=1)
    parts = {"Google Benchmark": beside_google, "nanobench": beside_nanobench,
             "own cost": own_cost}
    with tempfile.TemporaryDirectory() as scratch:
        return print_outcomes(outcome for name, part in parts.items() if arguments.only.search(name)
                              for outcome in part(arguments, Path(scratch)))


if __name__ == "__main__":
    exit_with(main)
