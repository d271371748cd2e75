#!/usr/bin/python3
"""Times Weir's sampling engine beside nanobench, on the same kernels and default settings.

Alternates fresh processes of the two. The time a case is the whole process's, start-up and output
included, divided by the number of cases. The spread is that of a kernel's figure between processes.
Prints Markdown; exits 1 if Weir takes longer, or its typical spread is larger.
"""

import argparse
import json
import statistics
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from harness.estimate import estimate
from harness.process import run


@dataclass
class Harness:
    seconds_a_case: list[float] = field(default_factory=list)
    figures: dict[str, list[float]] = field(default_factory=dict)

    def add(self, seconds: float, figures: dict[str, float]) -> None:
        self.seconds_a_case.append(seconds / len(figures))
        for name, nanoseconds in figures.items():
            self.figures.setdefault(name, []).append(nanoseconds)

    def spread(self, name: str) -> float:
        return statistics.stdev(self.figures[name]) / statistics.median(self.figures[name])


def read_weir(output: str, key: str = "real_time_ns") -> dict[str, float]:
    return {one["name"]: one["metrics"][key] for one in json.loads(output)["runs"]}


def read_nanobench(output: str) -> dict[str, float]:
    return {name: float(figure) for name, figure in map(str.split, output.splitlines())}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), metavar="DIR")
    parser.add_argument("--runs", type=int, default=40, help="processes of each (default: 40)")
    parser.add_argument("--filter", default="all", metavar="REGEX", help="Weir's kernels")
    arguments = parser.parse_args()
    folder = arguments.build / "benchmarks" / "sampling"
    if not (folder / "nanobench_kernels").exists():
        print("nanobench is absent: see benchmarks/sampling/CMakeLists.txt", file=sys.stderr)
        return 3

    weir, peer, sampled = Harness(), Harness(), Harness()
    turns = [(weir, [folder / "weir_kernels", "--json", f"--benchmark_filter={arguments.filter}"]),
             (peer, [folder / "nanobench_kernels"])]
    for _ in range(arguments.runs):
        turns.reverse()
        for harness, command in turns:
            start = time.perf_counter()
            output = run(command)
            took = time.perf_counter() - start
            harness.add(took, read_weir(output) if harness is weir else read_nanobench(output))
            if harness is weir:
                sampled.add(0, read_weir(output, "seconds"))

    print("| Kernel | Weir | Spread | nanobench | Spread | Weir's samples took |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in weir.figures:
        cells = (f"{statistics.median(one.figures[name]):.4g} ns | {one.spread(name):.2%}"
                 for one in (weir, peer))
        took = statistics.median(sampled.figures[name]) * 1e3
        print(f"| {name} | {' | '.join(cells)} | {took:.1f} ms |")
    times = estimate([a / b for a, b in zip(weir.seconds_a_case, peer.seconds_a_case)])
    spreads = estimate([weir.spread(name) / peer.spread(name) for name in weir.figures])
    print(f"\nTime a case: {statistics.median(weir.seconds_a_case) * 1e3:.1f} ms against "
          f"{statistics.median(peer.seconds_a_case) * 1e3:.1f} ms, {times.median:.2f}× "
          f"({times.low:.2f}–{times.high:.2f}). Spread, median over the kernels: "
          f"{spreads.median:.2f}× ({spreads.low:.2f}–{spreads.high:.2f}).")
    return int(times.median > 1 or spreads.median > 1)


if __name__ == "__main__":
    sys.exit(main())
