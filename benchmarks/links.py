#!/usr/bin/python3
"""Measures Weir's link targets beside iperf3, sockperf, testpmd and bare system-call loops.

All traffic stays in new network namespaces. The AF_XDP row needs root.
"""

import argparse
import os

from harness.namespace import enter_namespace
from harness.process import Failed
from harness.report import run_contests
from harness.script import exit_with, parse_with_runs, parser_for
from link_targets.bare import Bare
from link_targets.iperf3 import Iperf3
from link_targets.setting import Setting
from link_targets.sockperf import Sockperf
from link_targets.table import Tools, all_rows
from link_targets.testpmd import Testpmd
from link_targets.weir import Weir
from link_targets.wire import Wire


def parse_arguments() -> argparse.Namespace:
    parser = parser_for(__doc__)
    parser.add_argument("--seconds", type=float, default=0.3, metavar="S",
                        help="the measured part of a short run (default: 0.3)")
    parser.add_argument("--sockperf", default="sockperf", metavar="PATH")
    parser.add_argument("--testpmd", default="dpdk-testpmd", metavar="PATH")
    arguments = parse_with_runs(parser, usual=12, quick=1)
    if not 0.1 <= arguments.seconds <= 30:
        parser.error("--seconds takes from 0.1 to 30")
    return arguments


def find_tools(arguments: argparse.Namespace) -> Tools:
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        raise Failed("each end needs a core of its own, and only one is available")
    setting = Setting(arguments.seconds, client_cpu=cpus[0], server_cpu=cpus[1])
    programs = arguments.build / "benchmarks"
    return Tools(setting, Weir(arguments.build / "bin" / "weir"), Bare(programs), Wire(programs),
                 Iperf3(str(arguments.iperf3 or "iperf3")), Sockperf(arguments.sockperf),
                 Testpmd(arguments.testpmd))


def main() -> int:
    arguments = parse_arguments()
    enter_namespace()
    return run_contests(all_rows(find_tools(arguments)), arguments.only, arguments.runs)


if __name__ == "__main__":
    exit_with(main)
