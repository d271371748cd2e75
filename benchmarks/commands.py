#!/usr/bin/python3
"""Compares short commands with `weir compare --commands`, and with hyperfine (`-N --output=pipe`).

hyperfine gives no verdict. It counts as telling two commands apart if their means differ by over
2% and by over twice their standard error.
"""

import json
import math
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness.cost import cost_of
from harness.pairs import Outcome, take_turns
from harness.report import print_outcomes
from harness.row import MILLISECONDS, SECONDS, Reading, Row
from harness.script import exit_with, parse_with_runs, parser_for

READ = "head -c {}k /dev/urandom"
PAIRS = {"`true`, twice": ("true", "true"),
         "Reading 4,000 KiB, twice": (READ.format(4000), READ.format(4000)),
         "Reading 4,000 KiB, and 5% more": (READ.format(4000), READ.format(4200))}


class Answer(NamedTuple):
    seconds: float
    old_seconds: float
    apart: bool


def by_weir(weir: Path, old: str, new: str) -> Answer:
    cost = cost_of([weir, "compare", "--commands", old, new, "--json", "--filter", "time"], (0, 1))
    run = next(run for run in json.loads(cost.output)["runs"] if run["name"] == "wall time")
    return Answer(cost.seconds, run["metrics"]["old_real_time_ns"] / 1e9,
                  run["verdict"] in ("slower", "faster"))


def by_hyperfine(old: str, new: str, *flags: str) -> Answer:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "times.json")
        cost = cost_of(["hyperfine", "-N", "--output=pipe", "--warmup=1",
                        f"--export-json={file}", *flags, old, new])
        before, after = json.loads(file.read_text())["results"]
    error = math.sqrt(sum(side["stddev"] ** 2 / len(side["times"]) for side in (before, after)))
    gap = abs(after["mean"] - before["mean"])
    return Answer(cost.seconds, before["median"], gap > max(2 * error, 0.02 * before["mean"]))


def outcomes(weir: Path, name: str, runs: int) -> Iterator[Outcome]:
    old, new = PAIRS[name]
    sides = take_turns([partial(by_weir, weir, old, new), partial(by_hyperfine, old, new)], runs)

    def judged(tool: str, answer: Answer) -> Reading:
        is_wrong = answer.apart == (old == new)
        return Reading(answer.seconds, f"{tool}'s answer was wrong" if is_wrong else "")

    yield Outcome(Row(f"{name}: the answer", SECONDS, "hyperfine"),
                  *(side.map(partial(judged, tool))
                    for tool, side in zip(("Weir", "hyperfine"), sides)))
    yield Outcome(Row(f"{name}: the figure for a run", MILLISECONDS, "hyperfine"),
                  *(side.figures(lambda answer: answer.old_seconds) for side in sides))


def main() -> int:
    arguments = parse_with_runs(parser_for(__doc__), usual=3, quick=1)
    weir = arguments.build / "bin" / "weir"
    return print_outcomes(outcome for name in filter(arguments.only.search, PAIRS)
                          for outcome in outcomes(weir, name, arguments.runs))


if __name__ == "__main__":
    exit_with(main)
