#!/usr/bin/python3
"""Measures `weir iperf3` in the place of iperf3: its flags, its JSON, its rates, and a crowd.

All traffic stays in a new network namespace. Flags and keys are tried against the installed iperf3
and that of --iperf3; the rest against that of --iperf3, if it is given.
"""

import os
from collections.abc import Iterator
from functools import partial

from harness.namespace import enter_namespace
from harness.pairs import Contest
from harness.process import Failed
from harness.report import run_contests
from harness.row import PERCENT, Row, Target, Unit
from harness.script import exit_with, parse_with_runs, parser_for
from link_targets.setting import Setting
from link_targets.stand_in import Program, bit_rate, clients_at_once, present_keys, working_flags

GBPS = Unit(" Gbit/s", 1e9)
ALL = Target("figure", "≥", 100)
CROWD = 256
TRAFFIC = {"TCP": "", "TCP reverse": "-R", "UDP 1472 B": "-u -b 0 -l 1472",
           "UDP 1472 B reverse": "-u -b 0 -l 1472 -R"}


def contests(weir: Program, releases: dict[str, Program], setting: Setting) -> Iterator[Contest]:
    for name, iperf3 in releases.items():
        for work, figure in ("Flags that work", working_flags), ("Keys of the JSON", present_keys):
            yield Contest(Row(f"{work}, {name} iperf3", PERCENT, must=ALL),
                          partial(figure, weir, iperf3), share_of_pairs=0)
    iperf3 = list(releases.values())[-1]
    row = Row("Clients at once with the right counts", Unit(""), "iperf3",
              Target("figure", "≥", 64), Target("figure", "≥", CROWD))
    yield Contest(row, partial(clients_at_once, iperf3, weir, CROWD),
                  partial(clients_at_once, iperf3, iperf3, 2), share_of_pairs=0)
    for traffic, flags in TRAFFIC.items():
        for end, pair in ("client", (weir, iperf3)), ("server", (iperf3, weir)):
            row = Row(f"{traffic}, Weir as the {end}", GBPS, "iperf3", Target("ratio", "≥", 0.98))
            yield Contest(row, partial(bit_rate, setting, *pair, flags),
                          partial(bit_rate, setting, iperf3, iperf3, flags))


def main() -> int:
    arguments = parse_with_runs(parser_for(__doc__), usual=8, quick=1)
    enter_namespace()
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        raise Failed("each end needs a core of its own, and only one is available")
    releases: dict[str, Program] = {"installed": ("iperf3",)}
    if arguments.iperf3:
        releases["newer"] = (str(arguments.iperf3),)
    weir = (str(arguments.build / "bin" / "weir"), "iperf3")
    setting = Setting(seconds=1, client_cpu=cpus[0], server_cpu=cpus[1])
    return run_contests(contests(weir, releases, setting), arguments.only, arguments.runs)


if __name__ == "__main__":
    exit_with(main)
