"""Runs `weir profile` with more or less privilege, and Coz."""

import json
import os
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

from harness.process import Absent, Command, ended_badly, run

Json = dict[str, Any]

WAYS = ("root", "user", "no perf")
EVIDENCE = dict(zip(WAYS, ("wakeups", "switches", "proc")))
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def profile(build: Path, way: str, *arguments: object) -> Json:
    """The run, with what the program printed as "output"."""
    prefixes: dict[str, Command] = {"root": [], "user": NOBODY if os.geteuid() == 0 else [],
                                    "no perf": [build / "tests" / "without_perf"]}
    words = [*prefixes[way], build / "bin" / "weir", "profile", "--json", *arguments]
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=300)
    if done.returncode != 0:
        raise ended_badly("weir", done.returncode, done.stderr)
    seen: Json = json.loads(done.stderr)["runs"][0]
    if seen["verdict"]["evidence"] != EVIDENCE[way]:
        raise Absent(f"as {way} the evidence was {seen['verdict']['evidence']}; run this as root, "
                     "with kernel.perf_event_paranoid at 2")
    return {**seen, "output": done.stdout}


def most_sampled(seen: Json) -> str:
    """The function that a CPU profiler would name."""
    seconds: dict[str, float] = defaultdict(float)
    for stack in seen["cpu_stacks"]:
        seconds[stack["frames"].rpartition(";")[2]] += stack["seconds"]
    return max(seconds, key=seconds.__getitem__, default="")


def coz_line(command: Command, results: Path) -> int | None:
    """The line of the source whose speed-up by a fifth gives the most progress; 0 if that is in
    another file. Coz finishes no experiment on a program that hardly runs."""
    run(["coz", "run", "--fixed-speedup", 20, "--output", results, "---", *command])
    nanoseconds: dict[str, int] = defaultdict(int)
    visits: dict[str, int] = defaultdict(int)
    line = ""
    for record in results.read_text().splitlines():
        kind, *pairs = record.split("\t")
        fields = dict(pair.split("=", 1) for pair in pairs)
        if kind == "experiment":
            line = fields["selected"]
            nanoseconds[line] += int(fields["duration"])
        elif kind == "throughput-point":
            visits[line] += int(fields["delta"])
    if not visits:
        return None
    best = max(visits, key=lambda one: visits[one] / nanoseconds[one])
    file, _, number = best.rpartition(":")
    return int(number) if file.endswith(".c") else 0
