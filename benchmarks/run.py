#!/usr/bin/python3
"""Runs every benchmark beside its peer, and prints Markdown. Under each row stands what
docs/performance.md states for it. scripts/bench installs and builds first, and then calls this.

A ratio is the median over pairs, with its 95% interval (the range, below six pairs). A verdict goes
by the median; "unsure" means that the interval reaches across the bound.
"""

import argparse
import math
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from harness.report import print_notes
from harness.script import FAILED, MET, MISSED, PEERS, exit_with, parser_for, pattern
from harness.stated import Stated


@dataclass(frozen=True)
class Benchmark:
    """`program` is a script here, or one that is built. The times are for two cores, with peers."""

    name: str
    program: str
    seconds: float
    quick_seconds: float
    flags: tuple[str, ...] = ()

    def command(self, arguments: argparse.Namespace) -> list[str]:
        if not self.program.endswith(".py"):
            return [str(arguments.build / "benchmarks" / self.program)]
        peers = {name: getattr(arguments, name) for name in PEERS}
        return [sys.executable, str(Path(__file__).with_name(self.program)), *self.flags,
                f"--build={arguments.build}", f"--only={arguments.rows.pattern}",
                *(["--quick"] if arguments.quick else []),
                *(f"--{name}={path}" for name, path in peers.items() if path)]


BENCHMARKS = [
    Benchmark("links", "links.py", 465, 70),
    Benchmark("connections", "connections.py", 150, 15),
    Benchmark("iperf3", "stand_in.py", 180, 60),
    Benchmark("engine", "engine", 3, 3),
    Benchmark("capacity", "capacity.py", 140, 25),
    Benchmark("paths", "path_scores.py", 700, 70),
    Benchmark("fleet", "fleet.py", 1200, 60),
    Benchmark("fleet-verdict", "fleet_verdict.py", 150, 35),
    Benchmark("functions", "functions.py", 170, 35),
    Benchmark("planted", "planted.py", 140, 20),
    Benchmark("planted-loaded", "planted.py", 200, 25, ("--load",)),
    Benchmark("compiling", "compiling.py", 35, 5),
    Benchmark("fronts", "fronts.py", 35, 4),
    Benchmark("counters", "counters", 4, 4),
    Benchmark("compare", "compare.py", 1500, 50),
    Benchmark("compare-loaded", "compare.py", 2400, 80, ("--load",)),
    Benchmark("compare-rare", "compare_rare.py", 1500, 80),
    Benchmark("compare-rare-loaded", "compare_rare.py", 2400, 150, ("--load",)),
    Benchmark("compare-changes", "compare_changes.py", 1800, 150),
    Benchmark("commands", "commands.py", 60, 20),
    Benchmark("identical", "identical_commands.py", 600, 30),
    Benchmark("bottlenecks", "bottlenecks.py", 900, 80),
    Benchmark("analysis", "pipeline_analysis", 3, 3),
    Benchmark("probes", "probes.py", 70, 12),
    Benchmark("watched", "watched_pipelines.py", 190, 20),
    Benchmark("repairs", "repairs.py", 80, 16),
    Benchmark("profiles", "profiles.py", 500, 60),
    Benchmark("real-profiles", "real_profiles.py", 200, 60),
    Benchmark("costs", "command_costs.py", 240, 20),
]


def about(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{math.ceil(seconds / 60)} minutes"


def run_one(benchmark: Benchmark, arguments: argparse.Namespace, stated: Stated) -> int:
    with subprocess.Popen(benchmark.command(arguments), stdout=subprocess.PIPE,
                          text=True) as process:
        assert process.stdout is not None
        try:
            for line in stated.beside(line.rstrip("\n") for line in process.stdout):
                print(line, flush=True)
        except BaseException:
            process.terminate()
            raise
    is_verdict = process.returncode == MISSED and benchmark.program.endswith(".py")
    return process.returncode if process.returncode == MET or is_verdict else FAILED


def main() -> int:
    parser = parser_for(__doc__, "benchmarks")
    parser.add_argument("--rows", type=pattern, default="", metavar="REGEX",
                        help="within those, what each script's own --only chooses")
    parser.add_argument("--list", action="store_true", help="say what would run, and stop")
    arguments = parser.parse_args()
    chosen = {one: one.quick_seconds if arguments.quick else one.seconds
              for one in BENCHMARKS if arguments.only.search(one.name)}
    if not chosen:
        parser.error(f"--only matches none of: {', '.join(one.name for one in BENCHMARKS)}")
    print(f"This takes up to about {about(sum(chosen.values()))}, and wants the machine to itself.")
    print_notes(f"{one.name}: {about(seconds)}" for one, seconds in chosen.items())
    if arguments.list:
        return MET

    stated = Stated()
    statuses = {}
    for benchmark in chosen:
        print(f"\n## {benchmark.name}\n", flush=True)
        start = time.monotonic()
        statuses[benchmark.name] = run_one(benchmark, arguments, stated)
        print(f"\nThat took {about(time.monotonic() - start)}.")

    print("\n## In all")
    words = {MET: "Missed no Must", MISSED: "Missed a Must", FAILED: "Failed"}
    by_status = {word: [name for name in statuses if statuses[name] == status]
                 for status, word in words.items()}
    if len(chosen) == len(BENCHMARKS) and not arguments.rows.pattern:
        by_status["Stated, but not measured here"] = stated.unseen()
    print_notes(f"{word}: {'; '.join(names)}." for word, names in by_status.items() if names)
    return max(statuses.values())


if __name__ == "__main__":
    exit_with(main)
