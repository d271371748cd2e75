#!/usr/bin/python3
"""`weir profile` on programs from Debian, and what it costs. Run it as root.

Each program has a limit that one setting moves: an option, or a library call that is slowed. A
verdict is right if it names that limit, and the change really gains 5% or more.
"""

import os
import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from harness.compiler import compile_once
from harness.process import run
from harness.script import MET, MISSED, exit_with, parse_with_runs, parser_for
from harness.table import print_header, print_row
from profile_targets.generated import FLAGS, PARTS
from profile_targets.profilers import WAYS, Json, profile
from profile_targets.real import CASES, Case, write_inputs

LEAST_GAIN = 5
ROUNDS_IN_A_SECOND = 5000


def command_for(case: Case, setting: object) -> list[str]:
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")
    os.chmod("out", 0o777)
    return ["sh", "-c", case.script.format(setting)]


def seconds_of(case: Case, setting: object) -> float:
    command = command_for(case, setting)
    start = time.monotonic()
    run(command)
    return time.monotonic() - start


def score(case: Case, build: Path, runs: int) -> bool:
    times = [(seconds_of(case, case.usual), seconds_of(case, case.changed)) for _ in range(runs)]
    gain = 100 * (min(usual for usual, _ in times) / min(changed for _, changed in times) - 1)
    verdicts = [profile(build, way, "--", *command_for(case, case.usual))["verdict"]
                for way in WAYS[:2]]

    def is_right(verdict: Json) -> bool:
        named = f"{verdict['limit']} {verdict['thread']} {verdict['label']}"
        return gain >= LEAST_GAIN and bool(re.match(case.expected, named))

    root = verdicts[0]
    print_row(case.name, f"{root['limit']}: `{root['label']}`",
              *("right" if is_right(verdict) else "wrong" for verdict in verdicts),
              f"{root.get('gain_percent', 0):.1f}%" if case.is_a_fifth else "", f"{gain:.1f}%")
    return is_right(root)


def slow_down(build: Path, way: str, command: list[Any], count: int) -> tuple[float, float]:
    """The context switches a second, and the median share by which watching slows them."""
    pairs = [(float(run(command).split()[0]), profile(build, way, "--", *command))
             for _ in range(count)]
    return (2 * command[1] / statistics.median(alone for alone, _ in pairs),
            statistics.median(float(seen["output"].split()[0]) / alone - 1
                              for alone, seen in pairs))


def print_costs(build: Path, runs: int, seconds: int) -> None:
    program = compile_once(Path("handover").absolute(), *FLAGS, PARTS / "handover.c")
    turns = max(int(run([program, 1]).split()[2]) for _ in range(10))
    short, usual = ([program, round(ROUNDS_IN_A_SECOND * time), turns] for time in (0.2, 2))
    print_header("Watched", "Context switches a second", "Slow-down of 2 s", "Of 0.2 s",
                 f"Report after {seconds} s")
    for way in WAYS:
        rate, cost = slow_down(build, way, usual, 3 * runs)
        _, short_cost = slow_down(build, way, short, 6 * runs)
        long = profile(build, way, "--", program, round(seconds * rate / 2), turns)
        delay = time.monotonic() - float(long["output"].split()[1])
        print_row(f"Two threads in turn, {way}", f"{rate:,.0f}", f"{cost:.1%}",
                  f"{short_cost:.1%}", f"{delay:.2f} s")


def main() -> int:
    options = parse_with_runs(parser_for(__doc__), usual=3, quick=1)
    cases = [case for case in CASES if options.only.search(case.name)]
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)
        os.chdir(scratch)
        right = []
        if cases:
            write_inputs(Path(scratch))
            compile_once(Path(scratch, "slow_call.so"), *FLAGS, "-shared", "-fPIC",
                         PARTS / "slow_call.c")
            print_header("Program", "Verdict", "As root", "As a user", "Predicted gain",
                         "Real gain")
            right = [score(case, options.build, options.runs) for case in cases]
        if options.only.search("costs"):
            print_costs(options.build, options.runs, 1 if options.quick else 10)
    return MET if sum(right) >= 0.8 * len(right) else MISSED


if __name__ == "__main__":
    exit_with(main)
