#!/usr/bin/python3
"""Compares short commands with `weir compare --commands`, and with hyperfine (`-N`, no shell).

    benchmarks/commands.py --weir build/release/bin/weir

Prints a Markdown table of medians: each tool's time to its answer, its figure for the old command,
and the ratio of wall times. hyperfine gives no verdict; "apart" counts the runs in which its two
means differ by over 2% and by over twice their standard error.
"""

import argparse
import json
import math
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

READ = "head -c {}k /dev/urandom"
PAIRS = [("true", "true"), (READ.format(4000), READ.format(4000)),
         (READ.format(4000), READ.format(4200))]


class Answer(NamedTuple):
    seconds: float
    old_seconds: float
    ratio: float
    apart: bool


def timed(command: list[str]) -> tuple[float, str]:
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1:
        raise SystemExit(done.stderr)
    return time.monotonic() - start, done.stdout


def by_weir(weir: str, old: str, new: str) -> Answer:
    seconds, text = timed([weir, "compare", "--commands", old, new, "--json", "--filter", "time"])
    run = next(run for run in json.loads(text)["runs"] if run["name"] == "wall time")
    return Answer(seconds, run["metrics"]["old_real_time_ns"] / 1e9, run["metrics"]["ratio"],
                  run["verdict"] in ("slower", "faster"))


def by_hyperfine(hyperfine: str, old: str, new: str) -> Answer:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "times.json")
        seconds, _ = timed([hyperfine, "-N", "--warmup=1", f"--export-json={file}", old, new])
        before, after = json.loads(file.read_text())["results"]
    error = math.sqrt(sum(side["stddev"] ** 2 / len(side["times"]) for side in (before, after)))
    gap = abs(after["mean"] - before["mean"])
    return Answer(seconds, before["median"], after["mean"] / before["mean"],
                  gap > max(2 * error, 0.02 * before["mean"]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--weir", default="weir", metavar="PATH")
    parser.add_argument("--hyperfine", default="hyperfine", metavar="PATH")
    parser.add_argument("--runs", type=int, default=5, metavar="N")
    arguments = parser.parse_args()
    print("| Old | New | Tool | Time taken | Old command | Ratio | Apart |")
    print("|---|---|---|--:|--:|--:|--:|")
    for old, new in PAIRS:
        rounds = [(by_weir(arguments.weir, old, new), by_hyperfine(arguments.hyperfine, old, new))
                  for _ in range(arguments.runs)]
        for tool, answers in zip(("Weir", "hyperfine"), zip(*rounds)):
            seconds, old_seconds, ratios, apart = zip(*answers)
            print(f"| `{old}` | `{new}` | {tool} | {median(seconds):.2f} s "
                  f"| {median(old_seconds) * 1e3:.3f} ms | {median(ratios):.3f} "
                  f"| {sum(apart)} of {len(apart)} |", flush=True)


if __name__ == "__main__":
    main()
