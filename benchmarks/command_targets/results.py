"""Stored results of any size, for `weir report` and `weir compare`."""

import json
import random
from pathlib import Path
from typing import Any

from harness.process import run

Json = dict[str, Any]

SAMPLES = [
    ["throughput", "--transport", "udp", "--size", "1472", "--seconds", "1"],
    ["latency", "--count", "1000"],
    ["throughput", "--transport", "tcp", "--streams", "2", "--seconds", "1"],
    ["latency", "--transport", "udp", "--seconds", "1"],
]
REPETITIONS = 10


def take_samples(weir: Path) -> list[Json]:
    return [json.loads(run([weir, *arguments, "--json"], (0, 1))) for arguments in SAMPLES]


def copies(samples: list[Json], count: int) -> list[Json]:
    """Documents of one run. Each has its own name, so that each is a row of a report."""
    def copy(index: int) -> Json:
        document = samples[index % len(samples)]
        one = document["runs"][0]
        return {**document, "runs": [{**one, "name": f"{one['name']}/copy:{index}",
                                      "status": "valid",
                                      "parameters": {**one["parameters"], "size": 64 + index}}]}

    return [copy(index) for index in range(count)]


def write_as_one(file: Path, documents: list[Json]) -> Path:
    file.write_text(json.dumps({**documents[0], "runs": [one["runs"][0] for one in documents]}))
    return file


def write_apart(folder: Path, documents: list[Json]) -> Path:
    folder.mkdir()
    for index, document in enumerate(documents):
        (folder / f"{index:06}.json").write_text(json.dumps(document))
    return folder


def write_google_results(file: Path, cases: int) -> Path:
    """In Google Benchmark's format, which its compare.py reads too."""
    chance = random.Random(file.name)

    def row(case: int, repetition: int) -> Json:
        time = (100 + case) * chance.lognormvariate(0, 0.01)
        return {"name": f"add/{case}", "run_name": f"add/{case}", "run_type": "iteration",
                "family_index": 0, "per_family_instance_index": case, "repetitions": REPETITIONS,
                "repetition_index": repetition, "threads": 1, "iterations": 1000,
                "real_time": time, "cpu_time": time, "time_unit": "ns"}

    rows = [row(case, repetition) for case in range(cases) for repetition in range(REPETITIONS)]
    file.write_text(json.dumps({"context": {"num_cpus": 2}, "benchmarks": rows}))
    return file
