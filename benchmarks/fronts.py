#!/usr/bin/env python3
"""Times small kernels through each front, in turn with a plain loop in the same language.

    benchmarks/fronts.py build/test
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from harness.estimate import estimate

LUA_SCRIPT = str(Path(__file__).resolve().parent / "fronts" / "lua_front.lua")


def output_of(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def compare(label: str, command: list[str], rounds: int) -> None:
    plain: dict[str, list[float]] = defaultdict(list)
    front: dict[str, list[float]] = defaultdict(list)
    for _ in range(rounds):
        for line in output_of(*command, "plain").splitlines():
            name, *times = line.split()
            plain[name].append(statistics.median(map(float, times)))
        for run in json.loads(output_of(*command, "--json", "--benchmark_min_time=0.07s"))["runs"]:
            front[run["name"]].append(run["metrics"]["real_time_ns"])
    for name in plain:
        ratio = estimate([ours / bare for ours, bare in zip(front[name], plain[name])])
        print(f"| {label} | {name} | {statistics.median(plain[name]):.2f} "
              f"| {statistics.median(front[name]):.2f} "
              f"| {ratio.median:.3f} ({ratio.low:.2f} to {ratio.high:.2f}) |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=11)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    os.environ["LUA_PATH"] = f"{build}/share/lua/5.1/?.lua"
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Front | Kernel | Plain loop, ns | Weir, ns | Ratio (95% interval) |")
    print("|---|---|---|---|---|")
    compare("C", [f"{build}/benchmarks/c_front"], arguments.rounds)
    compare("C++", [f"{build}/benchmarks/cpp_front"], arguments.rounds)
    compare("LuaJIT", ["luajit", LUA_SCRIPT], arguments.rounds)
    compare("LuaJIT -joff", ["luajit", "-joff", LUA_SCRIPT], arguments.rounds)


if __name__ == "__main__":
    main()
