#!/usr/bin/python3
"""Times `weir report` on many runs, and measures its peak memory.

    benchmarks/reports.py --weir build/release/bin/weir

The runs are copies of real ones, taken on loopback: half throughput, half latency, each with its
own name, so that each is a row of the report. Prints a Markdown table.
Exit status: 0 all within 2 s and 500 MB for each 10,000 runs; 1 not.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SAMPLES = [
    ["throughput", "--transport", "udp", "--size", "1472", "--seconds", "1"],
    ["latency", "--count", "1000"],
    ["throughput", "--transport", "tcp", "--streams", "2", "--seconds", "1"],
    ["latency", "--transport", "udp", "--seconds", "1"],
]


def take_samples(weir: str) -> list[Json]:
    documents = []
    for arguments in SAMPLES:
        done = subprocess.run([weir, *arguments, "--json"], capture_output=True, text=True)
        if done.returncode > 1:
            sys.exit(done.stderr)
        documents.append(json.loads(done.stdout))
    return documents


def many_runs(samples: list[Json], count: int) -> Iterator[Json]:
    for index in range(count):
        run = samples[index % len(samples)]["runs"][0]
        size = 64 + index
        yield {**run, "name": f"{run['name']}/copy:{index}", "status": "valid",
               "parameters": {**run["parameters"], "size": size}}


def document(environment: Json, runs: list[Json]) -> Json:
    return {"schema_version": 1, "environment": environment, "runs": runs}


def write_inputs(folder: Path, samples: list[Json], count: int) -> dict[str, Path]:
    environment = samples[0]["environment"]
    inputs = {"one file": folder / "one.json", "one file, a number to a line": folder / "tall.json",
              "a sweep's folder": folder / "sweep", "a folder of result files": folder / "plain"}
    whole = document(environment, list(many_runs(samples, count)))
    (folder / "one.json").write_text(json.dumps(whole))
    with open(folder / "tall.json", "w") as file:
        json.dump(whole, file, indent=2)
    (folder / "sweep" / "cells").mkdir(parents=True)
    (folder / "sweep" / "environment.json").write_text(json.dumps(document(environment, [])))
    (folder / "plain").mkdir()
    for index, run in enumerate(whole["runs"]):
        name = f"{index:06}.json"
        (folder / "sweep" / "cells" / name).write_text(json.dumps(document({}, [run])))
        own = samples[index % len(samples)]["environment"]
        (folder / "plain" / name).write_text(json.dumps(document(own, [run])))
    return inputs


def time_report(weir: str, source: Path, output: Path) -> tuple[float, float]:
    """The median seconds and the peak megabytes of three reports."""
    command = ["/usr/bin/time", "-f", "%e %M", weir, "report", str(source), "--out", str(output)]
    tries = [subprocess.run(command, check=True, capture_output=True, text=True).stderr.split()
             for _ in range(3)]
    return (statistics.median(float(seconds) for seconds, _ in tries),
            max(int(kibibytes) for _, kibibytes in tries) * 1024 / 1e6)


def megabytes(path: Path) -> float:
    files = path.rglob("*.json") if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files) / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--weir", default="weir", metavar="PATH")
    parser.add_argument("--runs", type=int, default=10_000, metavar="N")
    arguments = parser.parse_args()
    allowance = max(arguments.runs / 10_000, 1)
    met = True
    print("| Input | Size | Output | Size | Time | Memory |\n|---|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        inputs = write_inputs(folder, take_samples(arguments.weir), arguments.runs)
        for name, source in inputs.items():
            for ending in ("html", "md", "csv") if name == "one file" else ("html",):
                output = folder / f"report.{ending}"
                seconds, memory = time_report(arguments.weir, source, output)
                met = met and seconds <= 2 * allowance and memory <= 500 * allowance
                print(f"| {name} | {megabytes(source):.0f} MB | {ending} "
                      f"| {megabytes(output):.1f} MB | {seconds:.2f} s | {memory:.0f} MB |",
                      flush=True)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
