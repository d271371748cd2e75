#!/usr/bin/python3
"""`weir compare` beside the method of Google Benchmark's compare.py.

One source, compare_targets/switched_suite.cpp, is built against each library. Its name says how
much work it does, so the true ratio is known. With --keep, a later call goes on where this one
stopped.
"""

import json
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
from harness.process import Absent
from harness.report import print_notes
from harness.script import MET, absolute, count, exit_with, parser_for
from harness.table import print_header, print_row

CPU_BOUND = "-^memory"
MEMORY_BOUND = "^memory"
TOOLS = {"weir": "on Weir", "google": "on Google", "peer": "by the peer",
         "unaligned": "relinked", "aligned": "relinked with `weir_align()`"}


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
        kind = "CPU" if self.cases == CPU_BOUND else "memory"
        work = f"{self.percent}% more, {kind}-bound" if self.percent else "Identical code"
        limit = "" if self.tool == "peer" else f", {self.seconds:g} s"
        return f"{work}, {TOOLS[self.tool]}{limit}"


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


def measure(row: Row, number: int, suites: Suites, quick: bool) -> SuiteRun:
    if row.tool.endswith("aligned"):
        before, after = suites.relinked(row.tool == "aligned", number % len(LAYOUTS))
    else:
        before, after = suites.switched(row.tool == "weir", row.percent)
    start = time.perf_counter()
    findings = (sequential(before, after, row.cases, 0.005 if quick else 0.05)
                if row.tool == "peer" else
                paired(suites.weir, before, after, row.cases, row.threshold, row.seconds))
    return SuiteRun(time.perf_counter() - start, findings)


def stored(path: Path, row: Row) -> Iterator[SuiteRun]:
    for line in path.read_text().splitlines() if path.exists() else []:
        key, run = json.loads(line)
        if key == row.key:
            yield SuiteRun(run["seconds"], [Finding(**one) for one in run["findings"]])


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}" if flags else ""


def print_findings(name: str, row: Row, runs: list[SuiteRun], by_case: bool) -> None:
    def print_some(name: str, findings: list[Finding], alarms: list[bool], seconds: float) -> None:
        truth = 1 + row.percent / 100
        found = [one.verdict == "slower" for one in findings if row.percent]
        held = [one.low <= truth <= one.high for one in findings
                if one.low is not None and one.high is not None]
        print_row(name, share([] if row.percent else alarms), share(found), share(held),
                  sum(one.verdict == "inconclusive" for one in findings), f"{seconds:.2f} s")

    findings = [one for run in runs for one in run.findings]
    print_some(name, findings, [any(one.alarms for one in run.findings) for run in runs],
               sum(run.seconds for run in runs) / len(findings))
    for case in dict.fromkeys(one.name for one in findings if by_case):
        own = [one for one in findings if one.name == case]
        print_some(f"{case}: {mean(one.ratio for one in own):.4f}", own,
                   [one.alarms for one in own], mean(one.seconds for one in own))


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--keep", type=absolute, metavar="DIR", help="for programs and findings")
    parser.add_argument("--load", action="store_true", help="with bursts of load on every core")
    parser.add_argument("--runs", type=count, help="of the suite, for each row")
    parser.add_argument("--seconds", type=float, default=float("inf"),
                        help="begin no run after this long")
    parser.add_argument("--by-case", action="store_true")
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.seconds
    notes = []

    print_header("Work", "Suites with a false alarm", "Cases found slower",
                 "Intervals that hold the truth", "Inconclusive", "Time a case")
    with tempfile.TemporaryDirectory() as scratch, \
            bursty_load() if arguments.load else nullcontext():
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        suites = Suites(arguments.build, arguments.google, folder)
        path = folder / ("loaded.jsonl" if arguments.load else "quiet.jsonl")
        for row in (row for row in ROWS if arguments.only.search(row.key)):
            name = row.key + (", with load" if arguments.load else "")
            wanted = arguments.runs or (1 if arguments.quick else row.runs)
            runs = list(stored(path, row))
            try:
                while len(runs) < wanted and time.monotonic() < deadline:
                    runs.append(measure(row, len(runs), suites, arguments.quick))
                    with path.open("a") as file:
                        print(json.dumps([row.key, asdict(runs[-1])]), file=file)
            except Absent as reason:
                print_row(name, "absent", "", "", "", "")
                notes.append(f"Absent: {reason}.")
            if runs:
                print_findings(name, row, runs, arguments.by_case)
    print_notes(notes)
    return MET


if __name__ == "__main__":
    exit_with(main)
