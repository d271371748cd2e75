#!/usr/bin/python3
"""What a simulated fleet's verdict and report cost, and how often the verdict is right.

The program is tests/fleet/simulated_fleet.cpp. Its times leave out the simulation; its memory
does not. Each fleet is measured by all pairs. The Must is 10 s and 1 GB for 1,024 hosts.
"""

import json
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.cost import cost_of, with_peak
from harness.script import MET, MISSED, count, exit_with, parse_with_runs, parser_for
from harness.table import print_header, print_row

Json = dict[str, Any]

SLOW_HOST = {"sender": 3, "speed": 0.5}
LOSSY_LINK = {"sender": 4, "receiver": 5, "loss": 0.02}
CONDITIONS: dict[str, Json] = {
    "8 hosts": {},
    "8 hosts, paced, 10% of runs spoilt": {"paced": True, "flukes": 0.1},
    "8 hosts; 10%, 3% and 5%": {"noise": 0.1, "lasting_noise": 0.03, "flukes": 0.05},
    "8 hosts, latency that varies by 5%": {"latency": True, "noise": 0.05},
    "32 hosts in 4 racks": {"hosts": 32, "racks": [8, 16, 24], "far_speed": 0.7},
    "32 hosts in 4 racks, `ring`": {"hosts": 32, "racks": [8, 16, 24], "far_speed": 0.7,
                                    "pattern": "ring"},
}
FAULTS: list[tuple[list[Json], list[tuple[str, bool, str]]]] = [
    ([], []), ([SLOW_HOST], [("host", True, "node3")]), ([LOSSY_LINK], [("link", True, "node4")])]


def is_right(program: Path, model: Json, expected: list[tuple[str, bool, str]]) -> bool:
    findings = json.loads(cost_of([program, json.dumps(model)]).output)["verdict"]["findings"]
    return expected == [(one["kind"], one["confirmed"], "".join(one["senders"]))
                        for one in findings]


def print_accuracy(program: Path, seeds: int) -> None:
    print_header("Fleet", "Nothing wrong", "A host at half speed", "A link that loses 2%")
    for name, model in CONDITIONS.items():
        right = [sum(is_right(program, {**model, "faults": faults, "seed": seed}, expected)
                     for seed in range(1, seeds + 1)) for faults, expected in FAULTS]
        print_row(name, *(f"{times} of {seeds}" for times in right))


def steps(program: Path, weir: Path, model: Json) -> Iterator[tuple[str, float, int, int]]:
    """Each with its seconds, peak bytes and bytes written."""
    with tempfile.TemporaryDirectory() as folder:
        document = Path(folder, "fleet.json")
        cost, peak = with_peak([program, json.dumps({**model, "out": str(document)})])
        times = json.loads(cost.output)
        size = document.stat().st_size
        yield "taking in the runs, round by round", times["record_seconds"], peak, size
        yield "verdict and final document", (
            times["verdict_seconds"] + times["finish_seconds"]), peak, size
        for ending in ("html", "csv"):
            report = document.with_suffix("." + ending)
            cost, peak = with_peak([weir, "report", document, "--out", report])
            yield f"`weir report` to {ending.upper()}", cost.seconds, peak, report.stat().st_size


def print_costs(program: Path, weir: Path, model: Json, runs: int) -> bool:
    kind = "Latency" if model["latency"] else "Throughput"
    print_header(f"{model['hosts']:,} hosts", "Time", "Memory", "File")
    times, most = [], 0
    for tries in zip(*(list(steps(program, weir, model)) for _ in range(runs))):
        name, _, _, size = tries[0]
        peak = max(step[2] for step in tries)
        times.append(statistics.median(step[1] for step in tries))
        most = max(most, peak)
        print_row(f"{kind}: {name}", f"{times[-1]:.1f} s", f"{peak / 1e6:.0f} MB",
                  f"{size / 1e6:.0f} MB")
    total = sum(times[:-1])
    print_row(f"{kind}: from the runs to the page", f"{total:.1f} s", f"{most / 1e6:.0f} MB", "")
    allowance: float = max(model["hosts"] / 1024, 1) ** 2
    return total < 10 * allowance and most < 1e9 * allowance


def main() -> int:
    parser = parser_for(__doc__, only="tables (accuracy, throughput, latency)")
    parser.add_argument("--hosts", type=count, default=1024, metavar="N")
    arguments = parse_with_runs(parser, usual=3, quick=1)
    program, weir = arguments.build / "tests/simulated_fleet", arguments.build / "bin/weir"
    met = True
    if arguments.only.search("accuracy"):
        print_accuracy(program, 10 if arguments.quick else 100)
    for kind in filter(arguments.only.search, ("throughput", "latency")):
        model = {"hosts": arguments.hosts, "latency": kind == "latency",
                 "faults": [SLOW_HOST, LOSSY_LINK]}
        met = print_costs(program, weir, model, arguments.runs) and met
    return MET if met else MISSED


if __name__ == "__main__":
    exit_with(main)
