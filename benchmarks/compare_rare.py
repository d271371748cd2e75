#!/usr/bin/python3
"""How often a regression of 50% that comes only now and then passes `weir compare`'s default gate.

The suites are compare_targets/rare_suite.cpp, whose four cases count together. The commands sleep
six times as long in one run of ten. With --keep, a later call goes on where this one stopped.
"""

import json
import random
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

from compare_targets.load import bursty_load
from harness.compiler import Library, google_front, google_library
from harness.process import Absent, run
from harness.report import print_notes
from harness.script import MET, MISSED, absolute, count, exit_with, parser_for
from harness.table import print_header, print_row

SOURCE = Path(__file__).with_name("compare_targets") / "rare_suite.cpp"
DEBIANS = Library("benchmark", Path("/usr/include"), Path("/usr/lib"))
MOST_PASSING = 1 / 20


def suites(library: Callable[[], Library], folder: Path) -> list[object]:
    old, new = library().build(folder / "old", "-std=c++17", SOURCE), folder / "new"
    if not new.exists():
        new.symlink_to(old.name)
    return [old, new, "--", run([old]).strip()]


def commands(seconds: float, at_random: bool, folder: Path) -> list[object]:
    """A command takes the times of its runs from a list."""
    phase = random.randrange(10)
    folder.mkdir(exist_ok=True)
    for side, factor in ("old", 1), ("new", 6):
        slow = [random.random() < 0.1 if at_random else at % 10 == phase for at in range(10_000)]
        (folder / side).write_text("".join(f"{seconds * (factor if one else 1):.3f}\n"
                                           for one in slow))
        (folder / f"{side}.count").write_text("0\n")
    line = ("read n <{0}.count; echo $((n + 1)) >{0}.count; "
            "exec sleep $(tail -c +$((6 * n + 1)) {0} | head -n 1)")
    return ["--commands", line.format(folder / "old"), line.format(folder / "new"), "--filter=wall"]


def findings(weir: Path, sides: list[object]) -> list[Any]:
    output = run([weir, "compare", "--json", "--no-causes", *sides], (0, 1))
    return list(json.loads(output)["runs"])


def passes(one: Any) -> bool:
    return bool(one["status"] == "valid" and one["verdict"] != "slower"
                and not one.get("far_past_threshold"))


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--keep", type=absolute, metavar="DIR", help="for programs and findings")
    parser.add_argument("--load", action="store_true", help="with bursts of load on every core")
    parser.add_argument("--runs", type=count, default=10, help="comparisons for each row")
    parser.add_argument("--seconds", type=float, default=float("inf"),
                        help="begin no comparison after this long")
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.seconds
    rows: dict[str, Callable[[Path], list[object]]] = {
        "Every 100 ms, on Weir": partial(suites, partial(google_front, arguments.build)),
        "Every 100 ms, on Google": partial(suites, partial(google_library, arguments.google)),
        "Every 100 ms, on Debian's Google": partial(suites, lambda: DEBIANS),
        "Every tenth run of 50 ms": partial(commands, 0.05, False),
        "One run of 50 ms in ten, at random": partial(commands, 0.05, True)}
    status, notes = MET, []

    print_header("Work", "Passed the gate", "Found slower", "Median ratio", "Time a case")
    with tempfile.TemporaryDirectory() as scratch, \
            bursty_load() if arguments.load else nullcontext():
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for number, (name, sides) in enumerate(rows.items()):
            if not arguments.only.search(name):
                continue
            name += ", with load" if arguments.load else ""
            path = folder / f"{name}.json"
            runs = json.loads(path.read_text()) if path.exists() else []
            try:
                while (len(runs) < (1 if arguments.quick else arguments.runs)
                       and time.monotonic() < deadline):
                    runs.append(findings(arguments.build / "bin" / "weir",
                                         sides(folder / str(number))))
                    path.write_text(json.dumps(runs))
            except Absent as reason:
                print_row(name, "absent", "", "", "")
                notes.append(f"Absent: {reason}.")
            if cases := [one for found in runs for one in found]:
                passed = sum(map(passes, cases))
                print_row(name, f"{passed} of {len(cases)}",
                          f"{sum(one['verdict'] == 'slower' for one in cases)} of {len(cases)}",
                          f"{median(one['metrics']['ratio'] for one in cases):.2f}",
                          f"{mean(one['metrics']['seconds'] for one in cases):.1f} s")
                status = MISSED if passed > MOST_PASSING * len(cases) else status
    print_notes(notes)
    return status


if __name__ == "__main__":
    exit_with(main)
