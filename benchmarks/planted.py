#!/usr/bin/python3
"""Generated bodies with known means, under both fronts' default settings.

Every body is a chain of multiplications, so its true mean is a number of steps. A bare loop before
and after each suite gives the time of a step. With --load, a process on each core is busy and idle
by turns.
"""

import argparse
import json
import math
import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import mean

from compare_targets.load import bursty_load
from harness.compiler import ALIGNED_LOOPS, compile_once, google_front, weir_library
from harness.cost import cost_of
from harness.script import MET, MISSED, exit_with, parse_with_runs, parser_for
from harness.table import print_header, print_row

SOURCES = Path(__file__).resolve().with_name("functions")
STEADY, PERIODIC = 0.015, 0.05
MUST = 0.95


@dataclass(frozen=True)
class Design:
    """As in functions/planted.hpp."""

    steps: int
    extra: int = 0
    period: int = 0
    phase: int = 0
    chance: int = 0
    drift: int = 0
    setup_ms: int = 0

    def mean_steps(self, iterations: int) -> float:
        often = 1 / self.period if self.period else self.chance / 256
        return self.steps + self.extra * often + (iterations / 2 / self.drift if self.drift else 0)


def spread(chance: random.Random, least: float, most: float) -> float:
    return math.exp(chance.uniform(math.log(least), math.log(most)))


def rhythm(chance: random.Random, step_ns: float, milliseconds: float, late: bool,
           setup_ms: int = 0) -> Design:
    steps = round(spread(chance, 100, 100_000))
    whole, share = milliseconds * 1e6 / step_ns, spread(chance, 0.03, 0.7)
    period = max(round(whole * (1 - share) / steps), 2)
    return Design(steps, round(whole * share), period, 0 if late else chance.randrange(period),
                  setup_ms=setup_ms)


def drifting(chance: random.Random, step_ns: float) -> Design:
    steps = round(spread(chance, 300, 3000))
    iterations_in_watch = 0.1e9 / step_ns / steps
    return Design(steps, drift=round(iterations_in_watch / steps / spread(chance, 0.05, 0.5)))


def two_humps(chance: random.Random, _: float) -> Design:
    steps = round(spread(chance, 1000, 30_000))
    return Design(steps, round(steps * spread(chance, 0.3, 3)), chance=chance.randrange(26, 230))


def slow_path(chance: random.Random, _: float) -> Design:
    steps = round(spread(chance, 100, 10_000))
    return Design(steps, 50 * steps, 2000)


FAMILIES: dict[str, tuple[float, Callable[[random.Random, float], Design]]] = {
    "Steady": (STEADY, lambda chance, _: Design(round(spread(chance, 100, 1e7)))),
    "Steady, with a costly set-up": (STEADY, lambda chance, _: Design(
        round(spread(chance, 100, 1e6)), setup_ms=round(spread(chance, 5, 300)))),
    "Two-humped": (STEADY, two_humps),
    "A slow path of 2.5%, within 1 point": (0.01, slow_path),
    "Periodic, every 1 to 100 ms": (PERIODIC, lambda chance, step_ns: rhythm(
        chance, step_ns, spread(chance, 1, 100), late=False)),
    "Late, first after 50 to 100 ms": (PERIODIC, lambda chance, step_ns: rhythm(
        chance, step_ns, chance.uniform(50, 100), late=True)),
    "Late, with a costly set-up": (PERIODIC, lambda chance, step_ns: rhythm(
        chance, step_ns, chance.uniform(50, 100), True, round(spread(chance, 5, 300)))),
    "Drifting": (PERIODIC, drifting),
}


def errors_of(program: Path, step: Path, chance: random.Random) -> Iterator[float]:
    """One for each family."""
    step_ns = float(cost_of([step]).output)
    designs = [design(chance, step_ns) for _, design in FAMILIES.values()]
    planted = "\n".join(" ".join(map(str, (number, *astuple(design))))
                        for number, design in enumerate(designs))
    output = cost_of([program], variables={"PLANTED": planted, "WEIR_JSON": "1"}).output
    step_ns = mean([step_ns, float(cost_of([step]).output)])
    for design, run in zip(designs, json.loads(output)["runs"], strict=True):
        metrics = run["metrics"]
        yield metrics["real_time_ns"] / step_ns / design.mean_steps(metrics["iterations"]) - 1


def measure(arguments: argparse.Namespace, scratch: Path) -> list[list[float]]:
    step = compile_once(scratch / "step", "-O2", ALIGNED_LOOPS, SOURCES / "planted_step.cpp")
    programs = [library.build(scratch / name, "-std=c++20", ALIGNED_LOOPS,
                              SOURCES / f"planted_{name}.cpp")
                for name, library in (("weir", weir_library(arguments.build)),
                                      ("google", google_front(arguments.build)))]
    chance = random.Random(arguments.seed)
    with bursty_load() if arguments.load else nullcontext():
        return [list(errors_of(programs[number % 2], step, chance))
                for number in range(arguments.runs)]


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--load", action="store_true", help="beside a load on every core")
    parser.add_argument("--seed", type=int, default=1000, help="(default: 1000)")
    arguments = parse_with_runs(parser, usual=20, quick=2)
    with tempfile.TemporaryDirectory() as scratch:
        suites = measure(arguments, Path(scratch))
    print_header("Bodies" + (", with load" if arguments.load else ""), "Allowed", "Within that",
                 "Worst")
    right = 0
    for (name, (allowed, _)), errors in zip(FAMILIES.items(), zip(*suites)):
        within = sum(abs(error) <= allowed for error in errors)
        right += within
        print_row(name, f"{allowed:.1%}", f"{within} of {len(errors)}",
                  f"{max(errors, key=abs):+.1%}")
    return MET if right >= MUST * len(suites) * len(FAMILIES) else MISSED


if __name__ == "__main__":
    exit_with(main)
