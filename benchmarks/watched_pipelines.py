#!/usr/bin/env python3
"""What watching an unmodified pipeline costs, and whether the gains predicted for it come true.

    watched_pipelines.py --build build/test [--only REGEX] [--runs N]

A gain is checked by making the change: the blamed stage does half the work, or gets another worker.
"""

import argparse
import json
import os
import random
import re
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.estimate import estimate

Environment = Mapping[str, str]

SHELL_COSTS = {
    "CPU-bound": "zcat numbers.gz numbers.gz numbers.gz | grep 1 | gzip -6 | wc -c",
    "pipe-heavy": "head -c 2500M /dev/zero | cat | cat | wc -c",
    "many children": "seq 1200 | xargs -n1 /bin/echo | sort | uniq | wc -l",
}
GSTREAMER_COSTS = {
    "video": "videotestsrc num-buffers=150 ! video/x-raw,width=640,height=480 ! queue"
             " ! theoraenc ! queue ! oggmux ! fakesink",
    "empty buffers": "fakesrc num-buffers=50000 ! identity ! identity ! identity ! fakesink",
}


@dataclass(frozen=True)
class Repair:
    """`text` has a {} that is `before`, and then `after`."""

    text: str
    before: object
    after: object
    change: str
    stage: int


SQUARES = "awk '{{ for (i = 0; i < {}; i++) s += i * $1; print }}'"
REPAIRS = {
    "awk": Repair(f"seq 30000 | {SQUARES} | gzip -1 | wc -c", 1000, 500, "twice_as_fast", 1),
    "awk, then gzip": Repair(
        f"zcat numbers.gz | head -700000 | {SQUARES} | gzip -9 | wc", 30, 15, "twice_as_fast", 2),
    "awk before sort": Repair(
        f"seq 600000 | {SQUARES} | sort --parallel=1 | xz -1 | wc -c", 40, 20, "twice_as_fast", 1),
    "xargs": Repair(
        "yes numbers.gz | head -8 | xargs -P{} -n1 gzip -t | wc", 1, 2, "another_worker", 2),
    "sleeping loop": Repair(
        "seq 20 | while read x; do sleep {}; echo $x; done | tail -1", 0.05, 0.025,
        "twice_as_fast", 1),
}


def timed(command: list[str], environment: Environment | None = None) -> tuple[float, float]:
    """The time to its end, and the CPU time of its first thread alone."""
    start = time.monotonic()
    with subprocess.Popen(command, env={**os.environ, **(environment or {})},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.monotonic() - start
        cpu = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9
    if process.returncode != 0:
        raise SystemExit(f"failed: {shlex.join(command)}")
    return seconds, cpu


def compare(name: str, runs: int, ways: Mapping[str, Callable[[], float]]) -> None:
    """The ways take turns in a random order. The first is what the others are divided by."""
    times: dict[str, list[float]] = {way: [] for way in ways}
    for _ in range(runs):
        for way in random.sample(list(ways), len(ways)):
            times[way].append(ways[way]())
    bare, *others = times
    for way in others:
        ratio = estimate([ours / theirs for ours, theirs in zip(times[way], times[bare])])
        print(f"{name:<16}{statistics.median(times[bare]):5.2f} s bare; with {way} "
              f"{ratio.median:.3f} ({ratio.low:.3f}-{ratio.high:.3f})")


def shell_cost(weir: str, name: str, runs: int) -> None:
    own_cpu = []

    def watched() -> float:
        seconds, cpu = timed([weir, "pipe", SHELL_COSTS[name]])
        own_cpu.append(cpu)
        return seconds

    # On several cores, such a pipeline's speed swings by a third with where its stages land. On
    # one, all that Weir uses is taken from it.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)} if name == "pipe-heavy" else cores)
    compare(name, runs, {"": lambda: timed(["bash", "-c", SHELL_COSTS[name]])[0], "Weir": watched})
    os.sched_setaffinity(0, cores)
    print(f"{'':<16}Weir's own CPU time, start-up included: "
          f"{1000 * statistics.median(own_cpu):.1f} ms")


def gstreamer_cost(build: Path, name: str, runs: int) -> None:
    def launch(**tracing: str) -> Callable[[], float]:
        command = ["gst-launch-1.0", "-q", *GSTREAMER_COSTS[name].split()]
        plugins = {"GST_PLUGIN_PATH": str(build / "lib" / "gstreamer-1.0"),
                   "GST_REGISTRY": str(Path("registry").resolve())}
        return lambda: timed(command, {**plugins, **tracing})[0]

    launch()()
    compare(name, runs, {
        "": launch(),
        "Weir": launch(GST_TRACERS="weir"),
        "the latency tracer": launch(GST_TRACERS="latency(flags=element)",
                                     GST_DEBUG="GST_TRACER:7")})


def check_repair(weir: str, name: str, runs: int) -> None:
    repair = REPAIRS[name]
    before, after = repair.text.format(repair.before), repair.text.format(repair.after)
    predicted, real, blamed = [], [], 0
    for _ in range(runs):
        seconds = timed([weir, "pipe", "--out", "run.json", before])[0]
        run = json.loads(Path("run.json").read_text())["runs"][0]
        stage = run["stages"][repair.stage]["name"]
        blamed += run["verdict"]["stage"] == stage
        predicted += [one["gain_percent"] for one in run["what_if"]
                      if (one["stage"], one["change"]) == (stage, repair.change)]
        real.append(100 * (seconds / timed([weir, "pipe", "--out", "after.json", after])[0] - 1))
    print(f"{name:<16}blamed in {blamed} of {runs} ({run['verdict']['limit']}); {repair.change}: "
          f"predicted {statistics.median(predicted):+.0f}%, real {statistics.median(real):+.0f}%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build/test"))
    parser.add_argument("--only", default="", help="a regular expression for the names")
    parser.add_argument("--runs", type=int, default=15)
    options = parser.parse_args()
    build = options.build.resolve()
    weir = str(build / "bin" / "weir")
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        subprocess.run("seq 6000000 | gzip -1 >numbers.gz", shell=True, check=True)
        for name in filter(re.compile(options.only).search,
                           [*SHELL_COSTS, *GSTREAMER_COSTS, *REPAIRS]):
            if name in SHELL_COSTS:
                shell_cost(weir, name, options.runs)
            elif name in GSTREAMER_COSTS:
                gstreamer_cost(build, name, options.runs)
            else:
                check_repair(weir, name, options.runs)


if __name__ == "__main__":
    main()
