#!/usr/bin/python3
"""Runs `weir capacity` against `tc tbf` bottlenecks, beside a plain bisection.

Both search below the same ceiling, with the same final trial and width. The bisection runs every
trial at full length, and passes a rate that is reached with no loss. Weir must be within 1%, in
half of the bisection's trial time.
"""

import json
import os
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.namespace import enter_namespace
from harness.process import Command, run, started
from harness.script import MET, MISSED, exit_with, parser_for
from harness.table import print_header, print_row
from harness.veth import FAR, across_veth

CEILING = 1e9
WIDTH = 0.005
HEADERS = 42


@dataclass(frozen=True)
class Bottleneck:
    megabits: int
    queue: str
    size: int

    @property
    def name(self) -> str:
        return f"{self.megabits} Mbit/s, queue {self.queue}, {self.size} B"

    @property
    def true_payload_rate(self) -> float:
        return self.megabits * 1e6 * self.size / (self.size + HEADERS)


BOTTLENECKS = [
    Bottleneck(10, "64kb", 1472),
    Bottleneck(37, "64kb", 200),
    Bottleneck(100, "128kb", 1472),
    Bottleneck(200, "4mb", 1000),
]


def first_run(command: Command) -> Any:
    return json.loads(run([*command, "--json"], (0, 1)))["runs"][0]


def bisect(weir: Path, options: Command, seconds: float) -> tuple[float, float]:
    """The rate found, and the trial time that it took."""
    low, high, spent = 0.0, CEILING, 0.0
    while low < high * (1 - WIDTH) and spent < 30 * seconds:
        rate = (low + high) / 2
        trial = first_run([weir, "throughput", *options, "--rate", rate])
        spent += seconds
        if trial["status"] == "valid" and trial["metrics"]["lost_packets"] == 0:
            low = rate
        else:
            high = rate
    return low, spent


def compare(weir: Path, link: Bottleneck, seconds: float) -> bool:
    run(["tc", "qdisc", "replace", "dev", "near", "root", "tbf", "rate", f"{link.megabits}mbit",
         "burst", max(8192, link.megabits * 500), "limit", link.queue])
    options = [FAR, "--transport", "udp", "--size", link.size, "--seconds", seconds]
    search = first_run([weir, "capacity", *options, "--rate", CEILING, "--width", WIDTH])
    metrics = search["metrics"]
    errors = [metrics.get(f"capacity_{bound}_bits_per_second", float("nan")) /
              link.true_payload_rate - 1 for bound in ("low", "high")]
    found, spent = bisect(weir, options, seconds)
    share: float = metrics["trial_seconds"] / spent
    print_row(link.name, f"{errors[0]:+.2%} to {errors[1]:+.2%}",
              f"{metrics['trial_seconds']:.1f} s", f"{found / link.true_payload_rate - 1:+.2%}",
              f"{spent:.0f} s", f"{share:.2f}")
    return all(abs(error) <= 0.01 for error in errors) and share <= 0.5


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--seconds", type=float,
                        help="the final trial (default: 2; with --quick, 0.2)")
    arguments = parser.parse_args()
    seconds = arguments.seconds or (0.2 if arguments.quick else 2)
    enter_namespace()

    weir = arguments.build / "bin" / "weir"
    os.environ["WEIR_TOKEN"] = secrets.token_hex()
    with across_veth() as there, started([*there, weir, "serve", "--bind", FAR]) as server:
        server.read_line()
        print_header("Bottleneck", "Weir's bounds, off the truth", "Weir's trials",
                     "Bisection, off the truth", "Its trials", "Weir ÷ bisection")
        met = [compare(weir, link, seconds) for link in BOTTLENECKS
               if arguments.only.search(link.name)]
    return MET if all(met) else MISSED


if __name__ == "__main__":
    exit_with(main)
