#!/usr/bin/python3
"""Runs `weir capacity` against `tc tbf` bottlenecks, beside a plain bisection.

Both search below the same ceiling, with the same final trial and width. The bisection runs every
trial at full length, and passes a rate that is reached with no loss. Prints a Markdown table, and
exits 1 if Weir is off by over 1% or takes over half of the bisection's trial time.
"""

import argparse
import json
import os
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from link_targets.namespace import INSIDE, enter_namespace
from link_targets.process import Command, run, started

SERVER = "198.18.0.2"
CEILING = 1e9
WIDTH = 0.005
HEADERS = 42


@dataclass(frozen=True)
class Bottleneck:
    megabits: int
    queue: str
    size: int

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
    with started([*command, "--json"]) as child:
        return json.loads(child.finish((0, 1)))["runs"][0]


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
    options = [SERVER, "--transport", "udp", "--size", link.size, "--seconds", seconds]
    search = first_run([weir, "capacity", *options, "--rate", CEILING, "--width", WIDTH])
    metrics = search["metrics"]
    errors = [metrics.get(f"capacity_{bound}_bits_per_second", float("nan")) /
              link.true_payload_rate - 1 for bound in ("low", "high")]
    found, spent = bisect(weir, options, seconds)
    share: float = metrics["trial_seconds"] / spent
    print(f"| {link.megabits} Mbit/s, queue {link.queue}, {link.size} B "
          f"| {errors[0]:+.2%} to {errors[1]:+.2%} | {metrics['trial_seconds']:.1f} s "
          f"| {found / link.true_payload_rate - 1:+.2%} | {spent:.0f} s | {share:.2f} |",
          flush=True)
    return all(abs(error) <= 0.01 for error in errors) and share <= 0.5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), metavar="DIR")
    parser.add_argument("--seconds", type=float, default=2, help="the final trial (default: 2)")
    parser.add_argument(INSIDE, action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    enter_namespace()

    weir = arguments.build / "bin" / "weir"
    os.environ["WEIR_TOKEN"] = secrets.token_hex()
    with started(["unshare", "--net", weir, "serve", "--bind", "0.0.0.0"]) as server:
        server.read_line()
        run(["ip", "link", "add", "near", "type", "veth", "peer", "name", "far",
             "netns", server.pid])
        far_side: Command = ["nsenter", "--net", "--target", server.pid]
        for side, name, address in (((), "near", "198.18.0.1"), (far_side, "far", SERVER)):
            run([*side, "ip", "address", "add", f"{address}/24", "dev", name])
            run([*side, "ip", "link", "set", name, "up"])
        print("| Bottleneck | Weir's bounds, off the truth | Trial time | Bisection, off the truth "
              "| Trial time | Weir ÷ bisection |\n|---|--:|--:|--:|--:|--:|")
        return int(not all([compare(weir, link, arguments.seconds) for link in BOTTLENECKS]))


if __name__ == "__main__":
    sys.exit(main())
