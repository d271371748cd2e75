#!/usr/bin/python3
"""Scores `weir profile` on generated programs, beside the most CPU samples and Coz. Run it as root.

For the truth each program runs as it is, and with each of its steps in turn really 20% faster. A
pick is right if it gains 90% of what the best step gains, or is within a point of that. Where only
/proc is allowed, a thread stands for its one step that computes. Runs can be kept with --keep, so
the work can be cut short and taken up again.
"""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness.compiler import compile_once
from harness.process import Failed, run
from harness.script import MET, MISSED, absolute, count, exit_with, parser_for
from harness.table import print_header, print_row
from profile_targets.generated import FAMILIES, FLAGS, ITEMS, Design
from profile_targets.profilers import WAYS, Json, coz_line, most_sampled, profile

# Programs that only sleep run this many at a time.
SLEEPERS_AT_ONCE = 4
# A machine only ever slows a run, so the fastest counts. More are taken until two agree.
MOST_TIMINGS, AGREEMENT = 4, 0.007
COZ_SECONDS = 10
MUSTS = {"root": 0.9, "user": 0.75}


def kept(file: Path, make: Callable[[], Any]) -> Any:
    if not file.exists():
        file.write_text(json.dumps(make()))
    return json.loads(file.read_text())


class Program:
    def __init__(self, design: Design, cache: Path, build: Path) -> None:
        self.design = design
        self.build = build
        self.stem = cache / str(design.seed)
        self.source = design.source()
        self.file(".c").write_text(self.source)
        self.program = compile_once(self.stem, *FLAGS, self.file(".c"))

    def file(self, ending: str) -> Path:
        return Path(f"{self.stem}{ending}")

    def seconds(self, *change: object) -> float:
        def fastest() -> float:
            times: list[float] = []
            while len(times) < 2 or (times[1] > times[0] * (1 + AGREEMENT)
                                     and len(times) < MOST_TIMINGS):
                times = sorted([*times, float(run([self.program, ITEMS, *change]))])
            return times[0]

        return float(kept(self.file(".".join(["", *map(str, change), "time"])), fastest))

    def gain(self, step: str | None, speed: float = 1.2) -> float:
        if step not in self.design.steps:
            return 0
        return 100 * (self.seconds() / self.seconds(step, speed) - 1)

    def best_gain(self) -> float:
        return max(map(self.gain, self.design.steps))

    def is_right(self, step: str | None) -> bool:
        best = self.best_gain()
        return step in self.design.steps and self.gain(step) >= min(0.9 * best, best - 1)

    def seen(self, way: str) -> Json:
        def timed() -> Json:
            start = time.monotonic()
            seen = profile(self.build, way, "--", self.program, ITEMS)
            return {**seen, "answer_seconds": time.monotonic() - start}

        seen: Json = kept(self.file(f".{way}.seen"), timed)
        return seen

    def pick(self, way: str) -> str | None:
        verdict = self.seen(way)["verdict"]
        if way != "no perf" or verdict["activity"] != "cpu":
            return verdict["function"] and str(verdict["function"])
        bodies = [role.body for index, role in enumerate(self.design.roles)
                  if verdict["thread"].endswith((f"role_{index}", f"role-{chr(ord('a') + index)}"))]
        steps = [step for step, text in self.design.steps.items()
                 if text.startswith("COMPUTES") and any(f"{step}()" in body for body in bodies)]
        return steps[0] if len(steps) == 1 else None

    def errors(self, way: str) -> tuple[float, float] | None:
        """Of the gains that Weir predicts for its pick, in points."""
        verdict, step = self.seen(way)["verdict"], self.pick(way)
        if "gain_percent" not in verdict or (way == "no perf" and step is None):
            return None
        return (abs(verdict["gain_percent"] - self.gain(step)),
                abs(verdict["twice_gain_percent"] - self.gain(step, 2)))

    def coz_pick(self) -> str | None:
        # Coz cannot read the lines of a unit that has GCC's location views.
        program = compile_once(self.file(".coz"), *FLAGS, "-gno-variable-location-views",
                               "-DWITH_COZ", self.file(".c"), "-ldl")
        items = ITEMS * round(COZ_SECONDS / self.seconds())
        line = kept(self.file(".coz.line"),
                    lambda: coz_line([program, items], self.file(".coz.results")))
        if line is None:
            return None
        text = self.source.splitlines()[line - 1]
        return next((step for step in self.design.steps if f"({step}," in text), "")

    def describe(self) -> str:
        def verdict_of(way: str) -> str:
            verdict = self.seen(way)["verdict"]
            return (f"{'ok' if self.is_right(self.pick(way)) else 'MISS'}"
                    f"{'!' if verdict['confident'] else '?'} {verdict['limit']} "
                    f"{verdict['function']} {verdict.get('gain_percent', 0):.1f} "
                    f"{verdict.get('twice_gain_percent', 0):.0f}/"
                    f"{self.gain(self.pick(way), 2):.0f}")

        truth = " ".join(f"{self.gain(step):.1f}" for step in self.design.steps)
        return " | ".join([f"{self.design.seed} {self.design.family}", truth,
                           *map(verdict_of, WAYS)])


def measure_all(programs: list[Program], deadline: float) -> None:
    def measure(program: Program) -> None:
        if time.monotonic() > deadline:
            raise Failed("the time is up; go on without --again")
        program.describe()

    with ThreadPoolExecutor(SLEEPERS_AT_ONCE) as pool:
        list(pool.map(measure, [one for one in programs if not one.design.computes]))
    for program in programs:
        measure(program)


def print_picks(programs: list[Program]) -> None:
    print_header("Programs with", "Count", *(f"Weir, {way}" for way in WAYS), "Most CPU samples")
    groups = {family: [one for one in programs if one.design.family == family]
              for family in FAMILIES}
    groups["a best gain under 12%"] = [one for one in programs if one.best_gain() < 12]
    for name, group in {**groups, "anything": programs}.items():
        print_row(name, len(group),
                  *(sum(one.is_right(one.pick(way)) for one in group) for way in WAYS),
                  sum(one.is_right(most_sampled(one.seen("root"))) for one in group))


def print_confidence(programs: list[Program]) -> None:
    print_header("Evidence", "Confident", "Of those, wrong", "Error of the gain from 20%, points",
                 "From twice as fast")
    for way in WAYS:
        sure = [one for one in programs if one.seen(way)["verdict"]["confident"]]
        errors = [pair for one in programs if (pair := one.errors(way))]
        print_row(f"as {way}" if way != "no perf" else "with no perf", len(sure),
                  sum(not one.is_right(one.pick(way)) for one in sure),
                  *(f"{statistics.mean(each):.1f}" for each in zip(*errors)))


def print_coz(programs: list[Program]) -> None:
    print_header("Profiler", "Programs", "Answered", "Right", "Time for each")
    answer = statistics.mean(one.seen("root")["answer_seconds"] for one in programs)
    print_row("weir profile", len(programs), len(programs),
              sum(one.is_right(one.pick("root")) for one in programs), f"{answer:.2f} s")
    right = [one.is_right(pick) for one in programs if (pick := one.coz_pick()) is not None]
    print_row("Coz", len(programs), len(right), sum(right), f"{COZ_SECONDS} s")


def main() -> int:
    parser = parser_for(__doc__, "families")
    parser.add_argument("--keep", type=absolute, metavar="DIR", help="a folder for the runs")
    parser.add_argument("--first-seed", type=int, default=12000)
    parser.add_argument("--count", type=count, help="default: 100; with --quick, one a family")
    parser.add_argument("--coz", type=int, metavar="N",
                        help="give Coz the first N (default: one a family; with --quick, 1)")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    parser.add_argument("--again", action="store_true", help="forget the verdicts, not the truth")
    parser.add_argument("--verbose", action="store_true", help="each step's gain, and each verdict")
    options = parser.parse_args()

    deadline = time.monotonic() + options.seconds
    how_many = options.count or (len(FAMILIES) if options.quick else 100)
    designs = [Design(options.first_seed + index) for index in range(how_many)]
    with tempfile.TemporaryDirectory() as scratch:
        cache = options.keep or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        cache.chmod(0o755)
        programs = [Program(design, cache, options.build) for design in designs
                    if options.only.search(design.family)]
        if not programs:
            parser.error("no family matches --only")
        for program in programs if options.again else ():
            for way in WAYS:
                program.file(f".{way}.seen").unlink(missing_ok=True)
        measure_all(programs, deadline)
        for program in programs if options.verbose else ():
            print(program.describe())
        print_picks(programs)
        print_confidence(programs)
        with_coz = (1 if options.quick else len(FAMILIES)) if options.coz is None else options.coz
        if with_coz > 0:
            print_coz(programs[:with_coz])
        return MET if all(statistics.mean(one.is_right(one.pick(way)) for one in programs) >= must
                          for way, must in MUSTS.items()) else MISSED


if __name__ == "__main__":
    exit_with(main)
