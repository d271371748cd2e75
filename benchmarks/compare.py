#!/usr/bin/env python3
"""`weir compare` beside the method of Google Benchmark's compare.py, as a Markdown table.

    benchmarks/compare.py build/release --google PREFIX --keep DIR [--load]

One source, compare_targets/switched_suite.cpp, is built against each library. Its name says how
much work it does, so the true ratio is known. PREFIX holds include/ and lib/ of Google Benchmark
1.9.5 or newer. With --keep, a later call goes on where this one stopped. The peer's method needs
python3-scipy.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean

from compare_targets.load import bursty_load
from compare_targets.methods import Finding, paired, sequential
from compare_targets.suites import LAYOUTS, Suites

CPU_BOUND = "-^memory"
MEMORY_BOUND = "^memory"


@dataclass(frozen=True)
class Row:
    """`tool` is weir, google (Weir on its binaries), peer, or a build whose layout is edited."""
    tool: str
    percent: int
    runs: int
    cases: str = "all"
    threshold: float = 2
    seconds: float = 5

    @property
    def key(self) -> str:
        limit = "" if self.tool == "peer" else f" ±{self.threshold:g}% {self.seconds:g}s"
        return f"{self.tool} +{self.percent}% {self.cases}{limit}"


# A short --max-time spends the same risk as a long one, so it tests false alarms as well.
ROWS = [
    Row("weir", 0, 200, seconds=0.1),
    Row("weir", 0, 10),
    Row("weir", 1, 20, CPU_BOUND, 0.5, 1),
    Row("weir", 1, 20, CPU_BOUND, 0.5, 0.25),
    Row("weir", 5, 20, MEMORY_BOUND, seconds=4),
    Row("weir", 2, 20, MEMORY_BOUND, 1, 2),
    Row("google", 0, 200, seconds=0.2),
    Row("google", 1, 10, CPU_BOUND, 0.5, 2),
    Row("google", 1, 10, CPU_BOUND, 0.5, 0.75),
    Row("google", 5, 10, MEMORY_BOUND, seconds=4),
    Row("google", 2, 10, MEMORY_BOUND, 1, 2),
    Row("peer", 0, 5),
    Row("peer", 1, 5, CPU_BOUND),
    Row("peer", 5, 5, MEMORY_BOUND),
    Row("unaligned", 0, len(LAYOUTS), seconds=1),
    Row("aligned", 0, len(LAYOUTS), seconds=1),
]


@dataclass(frozen=True)
class SuiteRun:
    seconds: float
    findings: list[Finding]


def measure(row: Row, number: int, suites: Suites) -> SuiteRun:
    if row.tool.endswith("aligned"):
        before, after = suites.relinked(row.tool == "aligned", number % len(LAYOUTS))
    else:
        before, after = suites.switched(row.tool == "weir", row.percent)
    start = time.perf_counter()
    findings = (sequential(before, after, row.cases) if row.tool == "peer" else
                paired(suites.weir, before, after, row.cases, row.threshold, row.seconds))
    return SuiteRun(time.perf_counter() - start, findings)


def stored(path: Path, row: Row) -> Iterator[SuiteRun]:
    for line in path.read_text().splitlines() if path.exists() else []:
        key, run = json.loads(line)
        if key == row.key:
            yield SuiteRun(run["seconds"], [Finding(**one) for one in run["findings"]])


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({100 * mean(flags):.1f}%)" if flags else ""


def describe(row: Row, runs: list[SuiteRun], by_case: bool) -> Iterator[str]:
    def cells(name: str, findings: list[Finding], alarms: list[bool], seconds: float) -> str:
        truth = 1 + row.percent / 100
        found = [one.verdict == "slower" for one in findings if row.percent]
        held = [one.low <= truth <= one.high for one in findings
                if one.low is not None and one.high is not None]
        unclear = sum(one.verdict == "inconclusive" for one in findings)
        return (f"| {name} | {share([] if row.percent else alarms)} | {share(found)} | "
                f"{share(held)} | {unclear} | {seconds:.2f} s |")

    findings = [one for run in runs for one in run.findings]
    yield cells(row.key, findings, [any(one.alarms for one in run.findings) for run in runs],
                sum(run.seconds for run in runs) / len(findings))
    for name in dict.fromkeys(one.name for one in findings if by_case):
        own = [one for one in findings if one.name == name]
        yield cells(f"  {name}: {mean(one.ratio for one in own):.4f}", own,
                    [one.alarms for one in own], mean(one.seconds for one in own))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="a build folder of Weir")
    parser.add_argument("--google", type=Path, required=True, metavar="PREFIX")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for programs and findings")
    parser.add_argument("--load", action="store_true", help="with bursts of load on every core")
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows that match")
    parser.add_argument("--runs", type=int, help="of the suite, for each row")
    parser.add_argument("--seconds", type=float, default=float("inf"),
                        help="begin no run after this long")
    parser.add_argument("--by-case", action="store_true")
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.seconds

    print("| Row | Suites with a false alarm | Cases found slower | Intervals that hold the truth "
          "| Inconclusive | Time a case |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch, \
            bursty_load() if arguments.load else nullcontext():
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        suites = Suites(arguments.build.resolve(), arguments.google.resolve(), folder)
        path = folder / ("loaded.jsonl" if arguments.load else "quiet.jsonl")
        for row in (row for row in ROWS if re.search(arguments.only, row.key)):
            runs = list(stored(path, row))
            while len(runs) < (arguments.runs or row.runs) and time.monotonic() < deadline:
                runs.append(measure(row, len(runs), suites))
                with path.open("a") as file:
                    print(json.dumps([row.key, asdict(runs[-1])]), file=file)
            if runs:
                print(*describe(row, runs, arguments.by_case), sep="\n", flush=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error}\n{error.stderr or ''}")
