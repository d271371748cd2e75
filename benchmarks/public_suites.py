#!/usr/bin/python3
"""Other people's Google Benchmark suites, built apart against each library.

--suites names a JSON list. Each item has `name`; `weir` and `google`, the two programs; `cwd`;
`arguments`; and `filter`, which picks its cases. The suites take turns, so that a suite's runs are
minutes apart. An interval is scored against the median of that case's runs.
"""

import json
import os
from pathlib import Path
from statistics import median
from typing import Any

from harness.cost import Cost, cost_of
from harness.script import MET, MISSED, absolute, exit_with, parse_with_runs, parser_for
from harness.table import print_header, print_row

MUST_HOLD, MUST_BE_UNDER, MUST_TAKE = 0.85, 0.05, 0.7
RUNS_FOR_ONE_OF_THE_PEER = 6

Json = dict[str, Any]


def run_suite(suite: Json, library: str, build: Path) -> Cost:
    os.chdir(suite["cwd"])
    return cost_of([suite[library], *suite["arguments"]], variables={
        "BENCHMARK_FILTER": suite["filter"], "WEIR_JSON": "1",
        "LD_LIBRARY_PATH": str(build / "lib")})


def score_intervals(runs: list[Cost]) -> tuple[list[bool], list[float]]:
    """Whether each holds, and each half-width as a share. A figure with no interval misses."""
    held, widths = [], []
    for case in zip(*(json.loads(run.output)["runs"] for run in runs), strict=True):
        figures = [one["metrics"] for one in case if one["status"] == "valid"]
        for one in figures:
            low, high = one.get("real_time_low_ns", 0), one.get("real_time_high_ns", 0)
            held.append(low <= median(other["real_time_ns"] for other in figures) <= high)
            widths += [(high - low) / 2 / one["real_time_ns"]] if high else []
    return held, widths


def print_suite(name: str, held: list[bool], widths: list[float], ours: float,
                theirs: float) -> None:
    print_row(name, f"{sum(held)} of {len(held)} ({sum(held) / len(held):.0%})",
              f"{median(widths):.1%}" if widths else "none", f"{ours:.1f} s", f"{theirs:.1f} s",
              f"{ours / theirs:.2f}")


def main() -> int:
    parser = parser_for(__doc__, "suites")
    parser.add_argument("--suites", type=absolute, required=True, metavar="FILE")
    arguments = parse_with_runs(parser, usual=12, quick=3)
    suites = [suite for suite in json.loads(arguments.suites.read_text())
              if arguments.only.search(suite["name"])]
    runs: list[dict[str, list[Cost]]] = [{"weir": [], "google": []} for _ in suites]
    for number in range(arguments.runs):
        for suite, taken in zip(suites, runs):
            for library in taken if number % RUNS_FOR_ONE_OF_THE_PEER == 0 else ["weir"]:
                taken[library].append(run_suite(suite, library, arguments.build))

    print_header("Suite", "Intervals that hold", "Half-width", "Weir", "Google Benchmark",
                 "Weir ÷ peer")
    all_held, all_widths, ours, theirs = [], [], 0.0, 0.0
    for suite, taken in zip(suites, runs):
        held, widths = score_intervals(taken["weir"])
        weir, google = (median(run.seconds for run in costs) for costs in taken.values())
        print_suite(suite["name"], held, widths, weir, google)
        all_held += held
        all_widths += widths
        ours, theirs = ours + weir, theirs + google
    print_suite("All", all_held, all_widths, ours, theirs)
    is_met = (sum(all_held) >= MUST_HOLD * len(all_held) and median(all_widths) < MUST_BE_UNDER
              and ours <= MUST_TAKE * theirs)
    return MET if is_met else MISSED


if __name__ == "__main__":
    exit_with(main)
