#!/usr/bin/env python3
"""Scores Weir's verdicts on generated pipelines, beside the pressure rule and utilisation.

Each pipeline runs as it is, and then with each stage in turn really 20% faster. A pick is right if
it gains at least 90% of what the best stage gains. Where no stage gains 2%, the right answer is to
blame none. Every run is kept in --cache, so the work can be cut short and taken up again; the runs
that give the truth do not depend on the analysis, and --again repeats only the others.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The cores that pipelines which run at the same time may use in all. One that only sleeps counts for
# more than it uses, so that few wake at the same instant.
CPU_BUDGET = 1.2
SLEEPER_CPU = 0.07
PROBES_CPU = 0.08
NO_GAIN_PERCENT = 2
RULES = ("Weir", "pressure", "utilisation")

Json = dict[str, Any]


@dataclass(frozen=True)
class Job:
    arguments: tuple[str, ...]
    file: Path
    cpu: float


@dataclass(frozen=True)
class Score:
    right: dict[str, bool]
    # In points: for the stage that Weir names, and for each stage.
    named_error: float
    errors: list[float]
    # Between the pipeline as it is, with probes and without.
    noise: float


def jobs_for(design: Json, cache: Path) -> list[Job]:
    seed, cpu = str(design["seed"]), design["cpu"] + SLEEPER_CPU
    return [Job(("watch", seed), cache / f"{seed}.seen.json", cpu + PROBES_CPU),
            Job(("time", seed), cache / f"{seed}.base.json", cpu),
            *(Job(("time", seed, stage), cache / f"{seed}.{stage}.json", cpu)
              for stage in design["stages"])]


def run_all(program: Path, jobs: list[Job], seconds: float) -> int:
    """Starts none after `seconds`, and returns how many are left."""
    waiting = sorted(jobs, key=lambda job: -job.cpu)
    running: dict[subprocess.Popen[bytes], Job] = {}
    deadline = time.monotonic() + seconds
    while running or (waiting and time.monotonic() < deadline):
        used = sum(job.cpu for job in running.values())
        if waiting and time.monotonic() < deadline and (
                not running or used + waiting[-1].cpu <= CPU_BUDGET):
            job = waiting.pop()
            with job.file.with_suffix(".part").open("w") as output:
                running[subprocess.Popen([program, *job.arguments], stdout=output)] = job
        time.sleep(0.02)
        for process in [process for process in running if process.poll() is not None]:
            job = running.pop(process)
            if process.returncode != 0:
                raise SystemExit(f"{' '.join(job.arguments)}: status {process.returncode}")
            job.file.with_suffix(".part").rename(job.file)
    return len(waiting)


def score(design: Json, cache: Path, verbose: bool) -> Score:
    def load(name: str) -> Any:
        return json.loads((cache / f"{design['seed']}.{name}.json").read_text())

    def gain(rate: float) -> float:
        return float(100 * (rate / load("base") - 1))

    def greatest(metric: str) -> str:
        return str(max(seen["stages"], key=lambda stage: stage["metrics"][metric])["name"])

    def is_right(pick: str | None) -> bool:
        if best < NO_GAIN_PERCENT:
            return pick is None
        return pick is not None and truth[pick] >= 0.9 * best

    seen = load("seen")["runs"][0]
    truth = {stage: gain(load(stage)) for stage in design["stages"]}
    best = max(truth.values())
    predicted = {entry["stage"]: entry["gain_percent"] for entry in seen["what_if"]
                 if entry["change"] == "faster_20_percent"}
    named = seen["verdict"]["stage"]
    picks = (named, greatest("pressure_percent"), greatest("working_percent"))
    errors = {stage: abs(predicted[stage] - truth[stage]) for stage in truth}
    if verbose:
        gains = "  ".join(f"{stage} {predicted[stage]:4.1f}/{truth[stage]:4.1f}" for stage in truth)
        print(f"{design['seed']:5} {design['family']:14} {'ok  ' if is_right(named) else 'MISS'} "
              f"{named or '-'} {seen['verdict']['limit']:8} {seen['verdict']['evidence']:7} {gains}")
    return Score(dict(zip(RULES, map(is_right, picks))), errors[named] if named else abs(best),
                 list(errors.values()), abs(gain(seen["parameters"]["true_items_per_second"])))


def print_row(name: str, scores: list[Score]) -> None:
    right = [sum(score.right[rule] for score in scores) for rule in RULES]
    means = (statistics.mean(score.named_error for score in scores),
             statistics.mean(error for score in scores for error in score.errors),
             statistics.mean(score.noise for score in scores))
    print(f"{name:16}{len(scores):6}"
          + "".join(f"{count:7} {count / len(scores):5.0%}" for count in right)
          + "".join(f"{mean:13.2f}" for mean in means))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="built with -DWEIR_BUILD_BENCHMARKS=ON")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the runs")
    parser.add_argument("--first-seed", type=int, default=14000)
    parser.add_argument("--count", type=int, default=168, help="a multiple of 14 is even-handed")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    parser.add_argument("--again", action="store_true", help="forget the verdicts, not the truth")
    parser.add_argument("--verbose", action="store_true", help="predicted/true gain of each stage")
    options = parser.parse_args()

    program = options.build / "benchmarks" / "generated_pipeline"
    seeds = range(options.first_seed, options.first_seed + options.count)
    described = subprocess.check_output([program, "describe", *map(str, seeds)], text=True)
    designs = [json.loads(line) for line in described.splitlines()]
    options.cache.mkdir(parents=True, exist_ok=True)
    for seed in seeds if options.again else ():
        (options.cache / f"{seed}.seen.json").unlink(missing_ok=True)
    jobs = [job for design in designs for job in jobs_for(design, options.cache)]
    if left := run_all(program, [job for job in jobs if not job.file.exists()], options.seconds):
        raise SystemExit(f"{left} of {len(jobs)} runs are left; run it again, without --again")

    families = defaultdict(list)
    for design in designs:
        families[design["family"]].append(score(design, options.cache, options.verbose))
    print(f"{'family':16}{'count':>6}" + "".join(
        f"{title:>13}" for title in (*RULES, "error, named", "error, all", "noise")))
    for family, scores in families.items():
        print_row(family, scores)
    print_row("all", [score for scores in families.values() for score in scores])


if __name__ == "__main__":
    main()
