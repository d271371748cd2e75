#!/usr/bin/python3
"""What watching an unmodified pipeline costs: the whole command, start-up and report included."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness.cost import cost_of, wall_time
from harness.pairs import Outcome, take_turns
from harness.process import on_core
from harness.report import print_outcomes
from harness.row import MILLISECONDS, SECONDS, Row, ratio_at_most
from harness.script import exit_with, parse_with_runs, parser_for
from pipeline_targets.numbers import write_numbers

ON_ONE_CORE = "2.5 GiB through three pipes, on one core"
SHELL_COSTS = {
    "`zcat | grep | gzip | wc`":
        "zcat numbers.gz numbers.gz numbers.gz | grep 1 | gzip -6 | wc -c",
    ON_ONE_CORE: "head -c 2500M /dev/zero | cat | cat | wc -c",
    "`xargs` with 1,200 children": "seq 1200 | xargs -n1 /bin/echo | sort | uniq | wc -l",
}
GSTREAMER_COSTS = {
    "Encoding Theora video":
        "videotestsrc num-buffers=150 ! video/x-raw,width=640,height=480 ! queue"
        " ! theoraenc ! queue ! oggmux ! fakesink",
    "200,000 pushes of empty buffers":
        "fakesrc num-buffers=50000 ! identity ! identity ! identity ! fakesink",
}


def shell_outcomes(weir: Path, name: str, runs: int) -> Iterator[Outcome]:
    # On several cores, such a pipeline's speed swings by a third with where its stages land. On
    # one, all that Weir uses is taken from it.
    with on_core(max(os.sched_getaffinity(0)) if name == ON_ONE_CORE else None):
        watched, alone = take_turns([partial(cost_of, [weir, "pipe", SHELL_COSTS[name]]),
                                     partial(cost_of, ["bash", "-c", SHELL_COSTS[name]])], runs)
    yield Outcome(Row(name, SECONDS, "alone", ratio_at_most(1.02), ratio_at_most(1.005)),
                  *(side.figures(lambda cost: cost.seconds) for side in (watched, alone)))
    yield Outcome(Row(f"{name}; Weir's CPU time", MILLISECONDS),
                  watched.figures(lambda cost: cost.own_cpu_seconds))


def gstreamer_outcomes(build: Path, name: str, runs: int) -> Iterator[Outcome]:
    command = ["gst-launch-1.0", "-q", *GSTREAMER_COSTS[name].split()]
    plugins = {"GST_PLUGIN_PATH": str(build / "lib" / "gstreamer-1.0"),
               "GST_REGISTRY": str(Path("registry").resolve())}
    tracers: list[dict[str, str]] = [
        {"GST_TRACERS": "weir"}, {},
        {"GST_TRACERS": "latency(flags=element)", "GST_DEBUG": "GST_TRACER:7"}]
    ways = [wall_time(command, variables={**plugins, **tracer}) for tracer in tracers]
    take_turns(ways[:1], 1)  # It fills the registry.
    weir, alone, stock = take_turns(ways, runs)
    yield Outcome(Row(name, SECONDS, "alone"), weir, alone)
    yield Outcome(Row(name, SECONDS, "`latency` tracer"), weir, stock)


def all_outcomes(build: Path, names: list[str], runs: int) -> Iterator[Outcome]:
    for name in names:
        if name in SHELL_COSTS:
            yield from shell_outcomes(build / "bin" / "weir", name, runs)
        else:
            yield from gstreamer_outcomes(build, name, runs)


def main() -> int:
    arguments = parse_with_runs(parser_for(__doc__), usual=11, quick=1)
    names = list(filter(arguments.only.search, [*SHELL_COSTS, *GSTREAMER_COSTS]))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_numbers()
        return print_outcomes(all_outcomes(arguments.build, names, arguments.runs))


if __name__ == "__main__":
    exit_with(main)
