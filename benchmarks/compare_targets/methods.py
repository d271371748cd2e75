"""The two ways to compare two programs."""

import json
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean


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
    done = subprocess.run([weir, "compare", before, after, "--json", f"--filter={cases}",
                           f"--threshold={threshold}%", f"--max-time={seconds}"],
                          capture_output=True, text=True)
    if done.returncode > 1:
        done.check_returncode()
    return [Finding(run["name"], run["verdict"],
                    *(run["metrics"][key]
                      for key in ("ratio", "seconds", "ratio_low", "ratio_high")))
            for run in json.loads(done.stdout)["runs"]]


def repetitions(program: Path, cases: str) -> dict[str, list[float]]:
    done = subprocess.run([program, f"--benchmark_filter={cases}", "--benchmark_repetitions=10",
                           "--benchmark_min_time=0.05s", "--benchmark_format=json"],
                          check=True, capture_output=True, text=True)
    times = defaultdict(list)
    for row in json.loads(done.stdout)["benchmarks"]:
        if row["run_type"] == "iteration":
            times[row["name"]].append(row["cpu_time"])
    return times


def sequential(before: Path, after: Path, cases: str) -> list[Finding]:
    """One program and then the other, and a U-test at 5% on CPU time, the steadier of its two."""
    from scipy.stats import mannwhitneyu  # type: ignore[import]

    start = time.perf_counter()
    old, new = repetitions(before, cases), repetitions(after, cases)
    seconds = (time.perf_counter() - start) / len(old)
    findings = []
    for name in old:
        ratio = mean(new[name]) / mean(old[name])
        differs = mannwhitneyu(old[name], new[name], alternative="two-sided").pvalue < 0.05
        verdict = "same" if not differs else "slower" if ratio > 1 else "faster"
        findings.append(Finding(name, verdict, ratio, seconds))
    return findings
