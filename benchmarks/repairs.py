#!/usr/bin/python3
"""Acts on verdicts, and sets the real gain beside the one that was predicted.

The blamed stage does half the work, or gets another worker.
"""

import contextlib
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from harness.cost import cost_of
from harness.process import Command
from harness.script import MET, exit_with, parse_with_runs, parser_for
from harness.table import print_header, print_row
from pipeline_targets.numbers import write_numbers

RECOMPRESS = "`recompress`, with a second compressor"


@dataclass(frozen=True)
class Repair:
    """`text` has a {} that is `before`, and then `after`."""

    text: str
    before: object
    after: object
    change: str
    stage: int


SQUARES = "awk '{{ for (i = 0; i < {}; i++) s += i * $1; print }}'"
REPAIRS = {
    "`seq | awk | gzip | wc`, half the work": Repair(
        f"seq 30000 | {SQUARES} | gzip -1 | wc -c", 1000, 500, "twice_as_fast", 1),
    "`zcat | head | awk | gzip | wc`, half the work": Repair(
        f"zcat numbers.gz | head -700000 | {SQUARES} | gzip -9 | wc", 30, 15, "twice_as_fast", 2),
    "`seq | awk | sort | xz | wc`, half the work": Repair(
        f"seq 600000 | {SQUARES} | sort --parallel=1 | xz -1 | wc -c", 40, 20, "twice_as_fast", 1),
    "`xargs gzip -t`, with `-P2`": Repair(
        "yes numbers.gz | head -8 | xargs -P{} -n1 gzip -t | wc", 1, 2, "another_worker", 2),
    "A `while read` loop, half the sleep": Repair(
        "seq 20 | while read x; do sleep {}; echo $x; done | tail -1", 0.05, 0.025,
        "twice_as_fast", 1),
}


class Gain(NamedTuple):
    was_blamed: bool
    predicted: float
    real: float


def watched(*command: object) -> Any:
    cost_of([*command, "--out", "run.json"])
    return json.loads(Path("run.json").read_text())["runs"][0]


def gain_of(before: Command, after: Command, change: str, position: int) -> Gain:
    first, second = watched(*before), watched(*after)
    stage = first["stages"][position]["name"]
    [predicted] = (one["gain_percent"] for one in first["what_if"]
                   if (one.get("stage"), one["change"]) == (stage, change))
    return Gain(first["verdict"]["stage"] == stage, predicted,
                100 * (first["metrics"]["seconds"] / second["metrics"]["seconds"] - 1))


def all_repairs(build: Path) -> dict[str, Callable[[], Gain]]:
    def in_shell(repair: Repair) -> Gain:
        before, after = ([build / "bin" / "weir", "pipe", repair.text.format(value)]
                         for value in (repair.before, repair.after))
        return gain_of(before, after, repair.change, repair.stage)

    recompress = [build / "examples" / "recompress", "--lines", 1_200_000, "--compressors"]
    return {RECOMPRESS: partial(gain_of, [*recompress, 1], [*recompress, 2], "another_worker", 3),
            **{name: partial(in_shell, repair) for name, repair in REPAIRS.items()}}


def main() -> int:
    arguments = parse_with_runs(parser_for(__doc__), usual=5, quick=1)
    print_header("Pipeline and change", "Right stage", "Predicted", "Real")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_numbers()
        for name, measure in all_repairs(arguments.build).items():
            if arguments.only.search(name):
                blamed, predicted, real = zip(*(measure() for _ in range(arguments.runs)))
                print_row(name, f"{sum(blamed)} of {len(blamed)}", f"{median(predicted):+.0f}%",
                          f"{median(real):+.0f}%")
    return MET


if __name__ == "__main__":
    exit_with(main)
