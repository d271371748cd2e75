#!/usr/bin/python3
"""Measures Weir's link targets beside iperf3, sockperf, testpmd and bare system-call loops.

    cmake -S . -B build/bench -DWEIR_BUILD_BENCHMARKS=ON && cmake --build build/bench
    benchmarks/links.py --build build/bench

Prints a Markdown table. All traffic stays in new network namespaces. The AF_XDP row needs root.
Exit status: 0 no Must was missed; 1 one was; 2 bad arguments; 3 a measurement failed.
"""

import argparse
import os
import re
import signal
import sys
from pathlib import Path

from link_targets import report
from link_targets.bare import Bare
from link_targets.iperf3 import Iperf3
from link_targets.namespace import INSIDE, enter_namespace
from link_targets.pairs import measure
from link_targets.process import Failed
from link_targets.setting import Setting
from link_targets.sockperf import Sockperf
from link_targets.table import Tools, all_rows
from link_targets.testpmd import Testpmd
from link_targets.weir import Weir
from link_targets.wire import Wire


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"), metavar="DIR",
                        help="a build tree with the benchmarks in it (default: build)")
    parser.add_argument("--only", default="", metavar="REGEX",
                        help="measure the rows whose names match")
    parser.add_argument("--list", action="store_true", help="print the rows' names and stop")
    parser.add_argument("--pairs", type=int, default=12, metavar="N",
                        help="pairs a row; rows with long runs take a share (default: 12)")
    parser.add_argument("--seconds", type=float, default=0.3, metavar="S",
                        help="the measured part of a short run (default: 0.3)")
    parser.add_argument("--iperf3", default="iperf3", metavar="PATH", help="3.21 or newer")
    parser.add_argument("--sockperf", default="sockperf", metavar="PATH")
    parser.add_argument("--testpmd", default="dpdk-testpmd", metavar="PATH")
    parser.add_argument(INSIDE, action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.pairs < 1 or not 0.1 <= arguments.seconds <= 30:
        parser.error("--pairs takes 1 or more, and --seconds from 0.1 to 30")
    try:
        re.compile(arguments.only)
    except re.error as error:
        parser.error(f"--only: {error}")
    return arguments


def find_tools(arguments: argparse.Namespace) -> Tools:
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        raise Failed("each end needs a core of its own, and only one is available")
    setting = Setting(arguments.seconds, client_cpu=cpus[0], server_cpu=cpus[1])
    programs = arguments.build / "benchmarks"
    return Tools(setting, Weir(arguments.build / "bin" / "weir"), Bare(programs), Wire(programs),
                 Iperf3(arguments.iperf3), Sockperf(arguments.sockperf), Testpmd(arguments.testpmd))


def main() -> int:
    arguments = parse_arguments()
    tools = find_tools(arguments)
    rows = [row for row in all_rows(tools) if re.search(arguments.only, row.name, re.IGNORECASE)]
    if not rows:
        print("links.py: no row matches --only; --list prints their names", file=sys.stderr)
        return 2
    if arguments.list:
        print("\n".join(row.name for row in rows))
        return 0
    enter_namespace()

    print(report.HEADER, flush=True)
    outcomes = []
    for row in rows:
        outcomes.append(measure(row, arguments.pairs))
        print(report.table_line(outcomes[-1]), flush=True)
    print(report.footer(outcomes))
    if any(outcome.failed for outcome in outcomes):
        return 3
    return int(any(outcome.meets(outcome.row.must) is False for outcome in outcomes))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except Failed as failure:
        print(f"links.py: {failure}", file=sys.stderr)
        sys.exit(3)
    except KeyboardInterrupt:
        sys.exit(130)
