#!/usr/bin/python3
"""Small kernels through each front, in turn with a plain loop in the same language."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from harness.cost import wall_time
from harness.pairs import Contest, Outcome, Side, take_turns
from harness.process import Command, on_core, run
from harness.report import print_outcomes
from harness.row import MILLISECONDS, NANOSECONDS, Row
from harness.script import exit_with, parse_with_runs, parser_for

LUA_SCRIPT = Path(__file__).resolve().with_name("fronts") / "lua_front.lua"


def through_front(command: Command) -> dict[str, float]:
    runs = json.loads(run([*command, "--json", "--benchmark_min_time=0.07s"]))["runs"]
    return {one["name"]: one["metrics"]["real_time_ns"] for one in runs}


def in_plain_loops(command: Command) -> dict[str, float]:
    lines = map(str.split, run([*command, "plain"]).splitlines())
    return {name: median(map(float, times)) for name, *times in lines}


def outcomes(language: str, command: Command, native: Command, runs: int) -> Iterator[Outcome]:
    if command != native:
        once = ["--benchmark_filter=xorshift", "--benchmark_min_time=1x"]
        yield Contest(Row(f"{language}: start-up and one iteration", MILLISECONDS, "Weir in C++"),
                      wall_time([*command, *once]), wall_time([*native, *once])).measure(runs)
    with on_core(max(os.sched_getaffinity(0))):
        front, plain = take_turns([partial(through_front, command),
                                   partial(in_plain_loops, command)], runs)
    if problem := front.problem or plain.problem:
        yield Outcome(Row(f"{language}: the kernels", NANOSECONDS), Side(problem=problem))
    for kernel in plain.readings[0] if plain.readings else ():
        yield Outcome(Row(f"{language}: `{kernel}`", NANOSECONDS, "plain loop"),
                      *(side.figures(lambda times: times[kernel]) for side in (front, plain)))


def main() -> int:
    arguments = parse_with_runs(parser_for(__doc__, "languages"), usual=11, quick=1)
    os.environ["LUA_PATH"] = f"{arguments.build}/share/lua/5.1/?.lua"
    programs = arguments.build / "benchmarks"
    commands: dict[str, Command] = {
        "C++": [programs / "cpp_front"], "C": [programs / "c_front"],
        "LuaJIT": ["luajit", LUA_SCRIPT], "LuaJIT -joff": ["luajit", "-joff", LUA_SCRIPT]}
    return print_outcomes(
        outcome for language, command in commands.items() if arguments.only.search(language)
        for outcome in outcomes(language, command, commands["C++"], arguments.runs))


if __name__ == "__main__":
    exit_with(main)
