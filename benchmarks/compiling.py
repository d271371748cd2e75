#!/usr/bin/python3
"""The compiler's CPU time for a file with one case, beside Google Benchmark's header."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness.compiler import Library, google_front, google_library, weir_library
from harness.cost import cost_of
from harness.pairs import Contest
from harness.report import run_contests
from harness.row import SECONDS, Reading, Row, ratio_at_most
from harness.script import exit_with, parse_with_runs, parser_for

GOOGLE_CASE = """#include <benchmark/benchmark.h>
static void add(benchmark::State& state) {
  int sum = 0;
  for (auto _ : state) benchmark::DoNotOptimize(++sum);
}
BENCHMARK(add);
BENCHMARK_MAIN();
"""
NATIVE_CASE = """#include <weir/bench.hpp>
int main(int argc, char** argv) {
  weir::Suite suite(argc, argv);
  suite.add(weir::bench("add").payload([sum = 0]() mutable { return ++sum; }).skip_check());
  return suite.run();
}
"""


def compilation(library: Callable[[], Library], text: str, *flags: str) -> Reading:
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "case.cpp")
        source.write_text(text)
        return Reading(cost_of(["g++", *library().compile_flags, *flags, "-c", source, "-o",
                                source.with_suffix(".o")]).cpu_seconds)


def contests(arguments: argparse.Namespace) -> Iterator[Contest]:
    front = partial(google_front, arguments.build)
    for standard in "C++20", "C++14":
        flag = f"-std={standard.lower()}"
        ways = {"`<weir/bench.hpp>`": partial(compilation, partial(weir_library, arguments.build),
                                              NATIVE_CASE, flag)} if standard == "C++20" else {}
        ways["the drop-in header"] = partial(compilation, front, GOOGLE_CASE, flag)
        ways["`WEIR_BENCHMARK_LEAN`"] = partial(compilation, front, GOOGLE_CASE, flag,
                                                "-DWEIR_BENCHMARK_LEAN")
        peer = partial(compilation, partial(google_library, arguments.google), GOOGLE_CASE, flag)
        for name, weir in ways.items():
            yield Contest(Row(f"Compiling a case with {name}, {standard}", SECONDS,
                              "Google Benchmark", ratio_at_most(1), ratio_at_most(0.5)), weir, peer)


def main() -> int:
    arguments = parse_with_runs(parser_for(__doc__), usual=7, quick=1)
    return run_contests(contests(arguments), arguments.only, arguments.runs)


if __name__ == "__main__":
    exit_with(main)
