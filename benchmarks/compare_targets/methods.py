"""The two ways to compare two programs."""

import json
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from harness.process import run


@dataclass(frozen=True)
class Finding:
    name: str
    verdict: str
    ratio: float
    seconds: float
    low: float | None = None
    high: float | None = None

    @property
    def alarms(self) -> bool:
        return self.verdict in ("slower", "faster")


def paired(weir: Path, before: Path, after: Path, cases: str, threshold: float,
           seconds: float) -> list[Finding]:
    output = run([weir, "compare", before, after, "--json", "--all", "--no-causes",
                  f"--filter={cases}", f"--threshold={threshold}%", f"--max-time={seconds}"],
                 (0, 1))
    return [Finding(one["name"], one["verdict"],
                    *(one["metrics"][key]
                      for key in ("ratio", "seconds", "ratio_low", "ratio_high")))
            for one in json.loads(output)["runs"]]


def repetitions(program: Path, cases: str, seconds: float) -> dict[str, list[float]]:
    output = run([program, f"--benchmark_filter={cases}", "--benchmark_repetitions=10",
                  f"--benchmark_min_time={seconds}s", "--benchmark_format=json"])
    times = defaultdict(list)
    for row in json.loads(output)["benchmarks"]:
        if row["run_type"] == "iteration":
            times[row["name"]].append(row["cpu_time"])
    return times


def sequential(before: Path, after: Path, cases: str, each: float) -> list[Finding]:
    """One program and then the other, and a U-test at 5% on CPU time, the steadier of its two."""
    from scipy.stats import mannwhitneyu  # type: ignore[import]

    start = time.perf_counter()
    old, new = repetitions(before, cases, each), repetitions(after, cases, each)
    seconds = (time.perf_counter() - start) / len(old)
    findings = []
    for name in old:
        ratio = mean(new[name]) / mean(old[name])
        differs = mannwhitneyu(old[name], new[name], alternative="two-sided").pvalue < 0.05
        verdict = "same" if not differs else "slower" if ratio > 1 else "faster"
        findings.append(Finding(name, verdict, ratio, seconds))
    return findings
