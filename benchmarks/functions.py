#!/usr/bin/env python3
"""Weir's Google Benchmark front beside Google Benchmark, as Markdown tables.

    benchmarks/functions.py build/release --google PREFIX

One source, functions/google_suite.cpp, is built against each library with the same flags, and the
two programs take turns. PREFIX holds include/ and lib/ of Google Benchmark 1.9.5 or newer:

    micromamba create -p PREFIX -c conda-forge benchmark
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TypeVar

from harness.estimate import estimate
from harness.process import Absent

ROOT = Path(__file__).resolve().parent.parent
OLDEST_PEER = (1, 9, 5)
Reading = TypeVar("Reading")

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


@dataclass(frozen=True)
class Library:
    name: str
    headers: Path
    folder: Path

    def build(self, compiler: str, scratch: Path) -> Path:
        program = scratch / self.name
        source = ROOT / "benchmarks" / "functions" / "google_suite.cpp"
        # Or the shortest loops would differ by where they happen to lie in a cache line.
        subprocess.run([compiler, "-std=c++17", "-O2", "-DNDEBUG", "-falign-loops=64",
                        f"-I{self.headers}", source, "-o", program, f"-L{self.folder}",
                        f"-Wl,-rpath,{self.folder}", f"-l{self.name}", "-pthread"], check=True)
        return program


@dataclass(frozen=True)
class SuiteRun:
    seconds: float
    nanoseconds: dict[str, float]


def output_of(*command: object, **variables: str) -> str:
    return subprocess.run([str(word) for word in command], check=True, text=True,
                          env={**os.environ, **variables},
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


def run_suite(program: Path, peer: Path | None) -> SuiteRun:
    # A peer may bring a C++ library of its own, and with it another operator new. Both must use it.
    runtime = peer / "lib" / "libstdc++.so.6" if peer else None
    variables = {"LD_PRELOAD": str(runtime)} if runtime and runtime.exists() else {}
    start = time.perf_counter()
    rows = json.loads(output_of(program, "--benchmark_format=json", **variables))["benchmarks"]
    return SuiteRun(time.perf_counter() - start, {row["name"]: row["real_time"] for row in rows})


def build_peer(prefix: Path | None, compiler: str, scratch: Path) -> Path:
    if prefix is None or not (prefix / "include" / "benchmark" / "benchmark.h").exists():
        raise Absent("no Google Benchmark was found under --google")
    program = Library("benchmark", prefix / "include", prefix / "lib").build(compiler, scratch)
    context = json.loads(output_of(program, "--benchmark_format=json",
                                   "--benchmark_min_time=0"))["context"]
    version = context.get("library_version", "v0")
    if tuple(map(int, version.lstrip("v").split("-")[0].split("."))) < OLDEST_PEER:
        raise Absent(f"the Google Benchmark under {prefix} is older than 1.9.5")
    print(f"The peer is Google Benchmark {version}.\n")
    return program


def take_turns(sides: Sequence[Callable[[], Reading]], rounds: int) -> list[list[Reading]]:
    """The order flips each round, so that the machine's drift falls on all sides alike."""
    readings: list[list[Reading]] = [[] for _ in sides]
    turns = list(zip(sides, readings))
    for _ in range(rounds):
        for measure, taken in turns:
            taken.append(measure())
        turns.reverse()
    return readings


def verdict(holds: bool) -> str:
    return "met" if holds else "**missed**"


def print_ratio(work: str, ours: Sequence[float], theirs: Sequence[float], must: float,
                aim: float) -> None:
    cells = ["absent", "", f"≤ {must:g}×: not judged", f"≤ {aim:g}×: not judged"]
    if theirs:
        ratio = estimate([one / other for one, other in zip(ours, theirs)])
        cells = [f"{median(theirs):.3f} s",
                 f"{ratio.median:.3f} ({ratio.low:.3f}–{ratio.high:.3f})",
                 *(f"≤ {bound:g}×: {verdict(ratio.median <= bound)}" for bound in (must, aim))]
    print(f"| {work} | {median(ours):.3f} s | {' | '.join(cells)} |", flush=True)


def print_agreement(ours: Sequence[SuiteRun], theirs: Sequence[SuiteRun]) -> None:
    def figure(times: Sequence[float]) -> str:
        return f"{median(times):.5g} ns ({100 * (max(times) - min(times)) / median(times):.1f}%)"

    print("\n| Kernel | Weir (range) | Google (range) | Difference | Must: within 3% or 0.3 ns |\n"
          "|---|--:|--:|--:|---|")
    for kernel in ours[0].nanoseconds:
        weir, google = ([run.nanoseconds[kernel] for run in runs] for runs in (ours, theirs))
        cells = ["absent", "", "not judged"]
        if google:
            difference = median(weir) - median(google)
            cells = [figure(google), f"{100 * difference / median(google):+.1f}%",
                     verdict(abs(difference) <= max(0.03 * median(google), 0.3))]
        print(f"| {kernel} | {figure(weir)} | {' | '.join(cells)} |")


def compilation(compiler: str, source: str, *flags: str) -> Callable[[], float]:
    """Gives the compiler's CPU seconds, which other load on the machine disturbs less."""
    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def measure() -> float:
        before = cpu_seconds()
        subprocess.run([compiler, "-O2", *flags, "-c", "-xc++", "-", "-o", "/dev/null"],
                       input=source, text=True, check=True)
        return cpu_seconds() - before

    return measure


def print_compile_times(compiler: str, peer: Path | None, rounds: int) -> None:
    front = f"-I{ROOT / 'include' / 'weir-benchmark'}"
    for standard in "-std=c++14", "-std=c++20":
        sides = {"Google front": compilation(compiler, GOOGLE_CASE, standard, front),
                 "Google front with WEIR_BENCHMARK_LEAN":
                     compilation(compiler, GOOGLE_CASE, standard, front, "-DWEIR_BENCHMARK_LEAN")}
        if standard == "-std=c++20":
            sides["`<weir/bench.hpp>`"] = compilation(compiler, NATIVE_CASE, standard,
                                                      f"-I{ROOT / 'include'}")
        peers = [compilation(compiler, GOOGLE_CASE, standard, f"-I{peer}/include")] if peer else []
        readings = take_turns([*sides.values(), *peers], rounds)
        for name, ours in zip(sides, readings):
            print_ratio(f"Compile one case, {standard}, {name}", ours,
                        readings[-1] if peer else [], must=1, aim=0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="a build folder of Weir")
    parser.add_argument("--google", type=lambda path: Path(path).resolve(), metavar="PREFIX")
    parser.add_argument("--compiler", default="g++")
    parser.add_argument("--rounds", type=int, default=7, help="each takes about 20 s")
    arguments = parser.parse_args()
    weir = Library("weir_benchmark", ROOT / "include" / "weir-benchmark",
                   arguments.build.resolve() / "lib")
    if not (weir.folder / f"lib{weir.name}.so").exists() or arguments.rounds < 1:
        parser.error("it needs a built Weir, and at least one round")

    with tempfile.TemporaryDirectory() as folder:
        program = weir.build(arguments.compiler, Path(folder))
        peer = arguments.google
        sides = [lambda: run_suite(program, peer)]
        try:
            peer_program = build_peer(peer, arguments.compiler, Path(folder))
            sides.append(lambda: run_suite(peer_program, peer))
        except Absent as reason:
            print(f"Absent: {reason}.\n")
            peer = None
        ours, theirs, *_ = *take_turns(sides, arguments.rounds), []

    print("| Work | Weir | Google | Weir ÷ Google | Must | Aim |\n|---|--:|--:|---|---|---|")
    print_ratio(f"Run a suite of {len(ours[0].nanoseconds)} kernels", [run.seconds for run in ours],
                [run.seconds for run in theirs], must=1 / 20, aim=1 / 100)
    print_compile_times(arguments.compiler, peer, arguments.rounds)
    print_agreement(ours, theirs)
    print(f"\nFigures are medians of {arguments.rounds} rounds. A ratio has its 95% interval (the"
          " range, below six rounds).")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(str(error))
