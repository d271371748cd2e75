#!/usr/bin/python3
"""Scores `weir throughput` and `weir diagnose` on generated paths between network namespaces.

Each seed gives a path of 1 to 500 Mbit/s and 0 to 100 ms, with CUBIC or BBR, and one planted limit
or fault. --only takes "throughput", "iperf3" (the same paths beside it) and "diagnose".
"""

import argparse
import json
import statistics
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from harness.script import MET, MISSED, absolute, count, exit_with, parser_for
from harness.table import print_header, print_row
from path_targets.planted import FAULTS, LIMITS, Planted, generate
from path_targets.site import Json, Site, site_of

MOST_STREAMS = 32
LEAST_RIGHT = 0.9
MOST_ERROR = 0.03
LEAST_OF_IPERF3 = 0.97
MOST_SECONDS = 25

Outcomes = list[tuple[Planted, Json]]


def measure_one(planted: Planted, measure: Callable[[Site], Json], name: str,
                options: argparse.Namespace) -> tuple[Planted, Json]:
    with site_of(planted, options.build, options.weir or options.build / "bin" / "weir") as site:
        seen = measure(site)
    if options.keep:
        (options.keep / f"{name}.{planted.seed}.json").write_text(json.dumps(seen))
    return planted, seen


def measure_all(paths: list[Planted], measure: Callable[[Site], Json], name: str,
                options: argparse.Namespace) -> Outcomes:
    """Several at once, but those that only the CPU limits by themselves."""
    chosen = [path for path in paths if not options.family or path.family in options.family]
    one = partial(measure_one, measure=measure, name=name, options=options)
    # Not threads: one's observer must not wait for another's hold on the interpreter.
    with ProcessPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(one, [path for path in chosen if path.way.rate]))
    return outcomes + [one(path) for path in chosen if not path.way.rate]


def print_scores(title: str, outcomes: Outcomes, is_right: Callable[[Planted, Json], bool]) -> bool:
    families = defaultdict(list)
    for planted, seen in outcomes:
        families[planted.family].append(is_right(planted, seen["run"]))
    marks = [mark for family in families.values() for mark in family]
    print_header(title, "Paths", "Right")
    for family, own in (*families.items(), ("all", marks)):
        print_row(f"{title}: {family}", len(own), sum(own))
    return sum(marks) >= LEAST_RIGHT * len(marks)


def print_spread(title: str, values: list[float], style: str,
                 is_met: Callable[[float], bool]) -> None:
    print_header("Figure", "Paths", "Least", "Median", "Greatest", "Within the target")
    figures = min(values), statistics.median(values), max(values)
    print_row(title, len(values), *map(style.format, figures), sum(map(is_met, values)))


def rate_of(seen: Json) -> float:
    return float(seen["run"]["metrics"].get("received_bits_per_second", 0))


def names_limit(planted: Planted, run: Json) -> bool:
    return bool(run.get("verdict", {}).get("limit") == planted.family)


def names_fault(planted: Planted, run: Json) -> bool:
    """That fault, in its direction, and no other."""
    found = {(each["cause"], each["direction"]) for each in run.get("findings", [])}
    if planted.family in ("mtu", "cpu"):
        return {cause for cause, _ in found} == {planted.family}
    wanted = set() if planted.family == "healthy" else {(planted.family, planted.direction)}
    return "findings" in run and found == wanted


def measure_throughput(site: Site, iperf3: object) -> Json:
    seen = site.throughput()
    return {**seen, "iperf3": site.iperf3(iperf3)} if iperf3 else seen


def score_throughput(seeds: range, options: argparse.Namespace) -> bool:
    iperf3 = options.only.search("iperf3") and (options.iperf3 or "iperf3")
    measure = partial(measure_throughput, iperf3=iperf3)
    paths = [generate(seed, LIMITS, MOST_STREAMS) for seed in seeds]
    outcomes = measure_all(paths, measure, "throughput", options)
    for planted, seen in outcomes if options.verbose else ():
        print("ok  " if names_limit(planted, seen["run"]) else "MISS", planted, "->",
              seen["run"].get("verdict", {}).get("limit"), f"{rate_of(seen) / 1e6:.4g}M",
              *(f"/{peer} {rate_of(seen) / seen[peer]:.3f}"
                for peer in ("counted", "iperf3") if seen.get(peer)),
              f"{seen['took']:.1f}s", *seen["run"]["notes"][:seen["run"]["status"] != "valid"])
    is_met = print_scores("Planted limit", outcomes, names_limit)
    errors = [abs(rate_of(seen) / seen["counted"] - 1) if seen.get("counted") else 1
              for _, seen in outcomes]
    print_spread("Error against the receiver's counts", errors, "{:.2%}",
                 lambda error: error <= MOST_ERROR)
    # Two runs on a lossy path differ by chance, so the medians are judged.
    if ratios := [rate_of(seen) / seen["iperf3"] for _, seen in outcomes if seen.get("iperf3")]:
        print_spread("Rate ÷ iperf3's", ratios, "{:.3f}", lambda ratio: ratio >= LEAST_OF_IPERF3)
        is_met &= statistics.median(ratios) >= LEAST_OF_IPERF3
    return is_met and statistics.median(errors) <= MOST_ERROR


def score_diagnosis(seeds: range, options: argparse.Namespace) -> bool:
    paths = [generate(seed, FAULTS, 1) for seed in seeds]
    outcomes = measure_all(paths, Site.diagnose, "diagnose", options)
    for planted, seen in outcomes if options.verbose else ():
        print("ok  " if names_fault(planted, seen["run"]) else "MISS", planted, "->",
              *(f"{each['cause']}/{each['direction']}" for each in seen["run"].get("findings", [])),
              f"{seen['took']:.1f}s", *seen["run"]["notes"][:seen["run"]["status"] != "valid"])
    is_met = print_scores("Planted fault", outcomes, names_fault)
    times = [seen["took"] for _, seen in outcomes]
    print_spread("Time of a diagnosis", times, "{:.1f} s", lambda time: time <= MOST_SECONDS)
    return is_met and max(times) <= MOST_SECONDS


def main() -> int:
    parser = parser_for(__doc__, "scores")
    parser.add_argument("--first-seed", type=int, default=9000)
    parser.add_argument("--count", type=count, help="default: 100; with --quick, 10")
    parser.add_argument("--family", action="append", help="only the paths with this planted")
    parser.add_argument("--jobs", type=count, default=5, help="paths at a time (default: 5)")
    parser.add_argument("--weir", type=absolute, metavar="PATH", help="if not the build's")
    parser.add_argument("--keep", type=absolute, metavar="DIR", help="a folder for the runs")
    parser.add_argument("--verbose", action="store_true", help="a line for each path")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    how_many = options.count or (10 if options.quick else 100)
    seeds = range(options.first_seed, options.first_seed + how_many)
    scores = {score_throughput: ("throughput", "iperf3"), score_diagnosis: ("diagnose",)}
    chosen = [score for score, names in scores.items() if any(map(options.only.search, names))]
    if not chosen:
        parser.error("no score matches --only")
    return MET if all([score(seeds, options) for score in chosen]) else MISSED


if __name__ == "__main__":
    exit_with(main)
