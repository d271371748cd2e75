#!/usr/bin/python3
"""Whether `weir compare` knows what changed: layout, causes, and the commit to blame.

The suites are generated, on Debian's Google Benchmark. Each folder in --suites adds another's: it
has that suite's object files, and `flags`, the rest of its link line. The suite runs there.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from statistics import mean
from typing import Any

from compare_targets.load import bursty_load
from compare_targets.planted_change import MOST_CASES, Suite, compile_main
from harness.compiler import compile_once
from harness.process import run
from harness.script import MET, MISSED, absolute, count, exit_with, parser_for
from harness.table import print_header, print_row

COMMITS = 128
PADDING = '.section .note.GNU-stack,"",%progbits\n.text\nunused: .skip {}, 0xcc\n'


class Trials:
    """Each method takes a seed, and tells whether Weir was right."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.weir = options.build / "bin" / "weir"
        self.folder = folder
        self.main = compile_main(folder)
        self.suites = sorted(options.suites.iterdir()) if options.suites else []
        self.sides = [folder / side / "bench" for side in ("old", "new")]

    def compare(self, *flags: object) -> list[Any]:
        return list(json.loads(run([self.weir, "compare", "--json", *self.sides, *flags],
                                   (0, 1)))["runs"])

    def passes(self, *flags: object) -> bool:
        return not any(one["status"] != "valid" or one["verdict"] == "slower"
                       or one.get("far_past_threshold")
                       for one in self.compare("--no-causes", *flags) if not one.get("skipped"))

    def plant(self, suite: Suite, change: Callable[[Suite], Any], *flags: str) -> Any:
        suite.build(self.sides[0], self.main, *flags)
        answer = change(suite)
        suite.build(self.sides[1], self.main, *flags)
        return answer

    def relinked(self, seed: int, *flags: object) -> bool:
        suite = self.suites[seed % len(self.suites)]
        for side, length in zip(self.sides, (0, 16 * (1 + seed // len(self.suites) % 5))):
            side.unlink(missing_ok=True)
            compile_once(side, "-xassembler", "-", "-xnone", *sorted(suite.glob("*.o")),
                         *(suite / "flags").read_text().split(), source=PADDING.format(length))
        with chdir(suite):
            names = run([self.sides[0], "--benchmark_list_tests"]).split()
            chosen = random.Random(seed).sample(names, min(len(names), 3))
            escaped = ("".join(f"[{c}]" if c in "().+*" else c for c in name) for name in chosen)
            return self.passes("--filter", f"^({'|'.join(escaped)})$", *flags)

    def unrun_edit(self, seed: int) -> bool:
        self.plant(Suite(seed, 2), Suite.edit_unrun_code, "-funroll-loops")
        return self.passes()

    def one_percent(self, seed: int) -> bool:
        self.plant(Suite(seed), lambda suite: suite.add_work(0.01, "turns"))
        return bool(self.compare("--no-causes", "--threshold=0.5%")[0]["verdict"] == "slower")

    def not_layout(self, seed: int) -> bool:
        how = ("turns", "turns", "calls", "rare")[seed // 3 % 4]
        self.plant(Suite(seed), lambda suite: suite.add_work(0.05, how),
                   *(["-s"] if seed % 5 == 0 else []))
        return not self.compare("--no-causes", "--max-time=0.01")[0].get("untouched")

    def first_cause(self, seed: int, share: float) -> bool:
        how = "calls" if seed % 4 == 0 else "turns"
        planted = self.plant(Suite(seed), lambda suite: suite.add_work(share, how))
        causes = self.compare(f"--threshold={50 * share}%")[0].get("causes")
        return bool(causes and causes[0]["function"] == planted)

    def commit(self, seed: int) -> bool:
        """The other commits edit code that is not run, and so move the rest."""
        suite, slow = Suite(seed), random.Random(seed).randint(1, COMMITS)
        with tempfile.TemporaryDirectory() as repository, chdir(repository):
            git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
            run([*git, "init", "-q"])
            for number in range(COMMITS + 1):
                if number == slow:
                    suite.add_work(0.03, "turns")
                Path("suite.c").write_text(f'asm(".skip {16 * number}");\n' + suite.source())
                run([*git, "add", "."])
                run([*git, "commit", "-qm", number])
            with bursty_load():
                build = f"gcc -O2 {self.main} suite.c -o bench -lbenchmark -lstdc++"
                found = run([self.weir, "bisect", "--json", "--no-causes", f"HEAD~{COMMITS}",
                             "HEAD", "--program=bench", f"--build={build}"], (0, 1))
            planted = run([*git, "rev-parse", f"HEAD~{COMMITS - slow}"]).strip()
            return bool(json.loads(found)["runs"][0].get("commit") == planted)

    def time_against_all(self, seed: int) -> float:
        self.plant(Suite(seed, MOST_CASES), lambda suite: suite.add_work(0.05, "turns"))
        times = []
        for flags in (), ("--all",):
            start = time.monotonic()
            self.compare(*flags)
            times.append(time.monotonic() - start)
        return times[0] / times[1]


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--suites", type=absolute, metavar="DIR")
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--runs", type=count, help="for each row")
    options = parser.parse_args()
    status = MET
    print_header("Work", "Right", "Time for each", "Wrong seeds")
    with tempfile.TemporaryDirectory() as scratch:
        trials = Trials(options, Path(scratch))
        # The trial, how many, and the share that must be right.
        rows: dict[str, tuple[Callable[[int], bool], int, float]] = {
            "A public suite, relinked, passes": (trials.relinked, 40, 0.95),
            "A public suite, relinked, passes with --all":
                (lambda seed: trials.relinked(seed, "--all", "--max-time=1"), 10, 0),
            "An edit to code that no case runs passes": (trials.unrun_edit, 20, 0.95),
            "1% more work is found": (trials.one_percent, 40, 0.9),
            "A real change is not taken for layout": (trials.not_layout, 100, 1),
            "The first cause of 5% is right":
                (lambda seed: trials.first_cause(seed, 0.05), 20, 0.9),
            "The first cause of 2% is right":
                (lambda seed: trials.first_cause(seed, 0.02), 20, 0.75),
            "A 3% commit among 128 is found, with load": (trials.commit, 20, 0.9)}
        for name in filter(options.only.search, rows):
            trial, usual, must = rows[name]
            if "public" in name and not trials.suites:
                print_row(name, "absent: give --suites", "", "")
                continue
            runs = options.runs or (1 if options.quick else usual)
            start = time.monotonic()
            wrong = [seed for seed in range(options.first_seed, options.first_seed + runs)
                     if not trial(seed)]
            print_row(name, f"{runs - len(wrong)} of {runs}",
                      f"{(time.monotonic() - start) / runs:.1f} s", " ".join(map(str, wrong)))
            status = MISSED if runs - len(wrong) < must * runs else status
        if options.only.search(name := "One case of 50 is changed: the time against --all"):
            ratio = mean(trials.time_against_all(options.first_seed + at)
                         for at in range(options.runs or 1))
            print_row(name, f"{ratio:.2f}", "", "")
            status = MISSED if ratio > 0.5 else status
    return status


if __name__ == "__main__":
    exit_with(main)
