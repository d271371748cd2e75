#!/usr/bin/python3
"""How often `weir time` and hyperfine (`-N`) tell a command from itself, under bursts of load.

Weir does so if it gives two ranks, or a verdict of slower or faster. hyperfine gives no verdict,
so it is scored as in commands.py. The last row is `weir compare`, with no load.
"""

import json
from pathlib import Path

from commands import READ, by_hyperfine
from compare_targets.load import bursty_load
from harness.cost import cost_of
from harness.process import run
from harness.script import MET, MISSED, count, exit_with, parser_for
from harness.table import print_header, print_row

COMMAND = READ.format(1000)
GATE_ROW = "Identical commands of half a millisecond, compared"
ROWS: dict[str, tuple[list[str], int]] = {
    "Identical commands, 30 runs each": (["--runs", "30"], 100),
    "Identical commands, default options": ([], 40)}


def weir_tells_apart(weir: Path, flags: list[str]) -> bool:
    runs = json.loads(cost_of([weir, "time", "--json", *flags, COMMAND, COMMAND]).output)["runs"]
    return any(one["rank"] > 1 or one.get("verdict") in ("slower", "faster") for one in runs)


def gate_tells_apart(weir: Path) -> bool:
    """So short a command can fall in step with the machine's own rhythms."""
    printed = run([weir, "compare", "--commands", "true", "true", "--filter=time", "--json"],
                  (0, 1))
    return any(one["verdict"] in ("slower", "faster") for one in json.loads(printed)["runs"])


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--runs", type=count, help="of each tool, for each row")
    arguments = parser.parse_args()
    status = MET
    print_header("Work", "Told apart by Weir", "By hyperfine")
    with bursty_load():
        for name in filter(arguments.only.search, ROWS):
            flags, usual = ROWS[name]
            runs = arguments.runs or (2 if arguments.quick else usual)
            ours = theirs = 0
            for _ in range(runs):
                ours += weir_tells_apart(arguments.build / "bin" / "weir", flags)
                theirs += by_hyperfine(COMMAND, COMMAND, *flags).apart
            print_row(name, f"{ours} of {runs}", f"{theirs} of {runs}")
            if ours > min(0.05 * runs, theirs / 2):
                status = MISSED
    if arguments.only.search(GATE_ROW):
        runs = arguments.runs or (2 if arguments.quick else 60)
        ours = sum(gate_tells_apart(arguments.build / "bin" / "weir") for _ in range(runs))
        print_row(GATE_ROW, f"{ours} of {runs}", "")
        status = MISSED if ours > 0.05 * runs else status
    return status


if __name__ == "__main__":
    exit_with(main)
