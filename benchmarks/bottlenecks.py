#!/usr/bin/python3
"""Scores Weir's verdicts on generated pipelines, beside the pressure rule and utilisation.

Each pipeline runs under the probes for a verdict. For the truth it runs without them: as it is, and
with each stage in turn really 20% faster. A pick is right if it gains at least 90% of what the best
stage gains; with a rate-limited source, only blaming no stage is right. A lock, a pool,
tokens or a buffer must also be named as the limit where its repair really gains 5 points more than
the best stage and 15% or more, and must not be where that gains under 5%. Runs can be kept with
--keep, so the work can be cut short and taken up again.
"""

import json
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.process import Failed, run
from harness.script import MET, absolute, count, exit_with, parser_for
from harness.table import print_header, print_row

# The cores that pipelines which run at the same time may use in all. One that only sleeps counts
# for more than it uses, so that few wake at the same instant.
CPU_BUDGET = 1.2
SLEEPER_CPU = 0.07
PROBES_CPU = 0.08
RULES = ("Weir right", "Greatest pressure", "Greatest utilisation")
FAMILIES = 18
FASTER = "faster_20_percent"
# The limits that lie between the stages, and the change that repairs each.
REPAIRS = {"lock": "unshared_lock", "pool": "larger_pool", "tokens": "more_tokens",
           "buffer": "deeper_queue"}

Json = dict[str, Any]
# A what-if's change, its subject, and for some the new capacity.
Change = tuple[str, ...]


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


class Pipeline:
    def __init__(self, design: Json, cache: Path) -> None:
        self.seed = str(design["seed"])
        self.family: str = design["family"]
        self.stages: list[str] = design["stages"]
        self.cpu: float = design["cpu"]
        self.tokens: int = design["tokens"]
        self.cache = cache
        self.watch = Job(("watch", self.seed), cache / f"{self.seed}.seen.json",
                         self.cpu + SLEEPER_CPU + PROBES_CPU)

    def timings(self, *change: str) -> list[Job]:
        """The scheduler now and then slows CPU work, so that runs twice and the faster counts."""
        return [Job(("time", self.seed, *change),
                    self.cache / ".".join((self.seed, *change, str(repeat), "json")),
                    self.cpu + SLEEPER_CPU) for repeat in range(2 if self.cpu else 1)]

    def first_jobs(self) -> list[Job]:
        return [self.watch, *self.timings(),
                *(job for stage in self.stages for job in self.timings(FASTER, stage))]

    def rate(self, *change: str) -> float:
        return max(float(job.file.read_text()) for job in self.timings(*change))

    def true_gain(self, *change: str) -> float:
        return 100 * (self.rate(*change) / self.rate() - 1)

    def seen(self) -> Json:
        seen: Json = json.loads(self.watch.file.read_text())["runs"][0]
        return seen

    def predictions(self) -> dict[Change, float]:
        def change_of(entry: Json) -> Change:
            subject = entry["channel"] if entry["change"] == "deeper_queue" else entry.get("stage")
            capacity = [str(entry["capacity"])] if "capacity" in entry else []
            return entry["change"], subject or "-", *capacity

        return {change_of(entry): entry["gain_percent"] for entry in self.seen()["what_if"]}

    def repairs(self) -> dict[str, Change]:
        """By limit: the one that was planted, and the one that Weir names."""
        predicted = self.predictions()
        best = {limit: max(keys, key=predicted.__getitem__) for limit, change in REPAIRS.items()
                if (keys := [key for key in predicted if key[0] == change])}
        named = self.seen()["verdict"]["limit"]
        found = {named: best[named]} if named in best else {}
        if self.family == "lock":
            found["lock"] = (REPAIRS["lock"], "-")
        if self.tokens:
            found[self.family] = (REPAIRS[self.family], "-", str(2 * self.tokens))
        if self.family == "taking-turns" and "buffer" in best:
            found["buffer"] = best["buffer"]
        return found

    def names_the_right_limit(self, best: float) -> bool:
        gains = {limit: self.true_gain(*change) for limit, change in self.repairs().items()}
        named = self.seen()["verdict"]["limit"]
        if named in REPAIRS:
            return named in gains and gains[named] >= max(5, max(gains.values()) - 5)
        return all(gain < max(15, best + 5) for gain in gains.values())

    def other_predictions(self) -> dict[Change, float]:
        """For one that only sleeps: the named stage's other changes, and the repairs."""
        named, predicted = self.seen()["verdict"]["stage"], self.predictions()
        if self.cpu or named is None:
            return {}
        changes = (("twice_as_fast", named), ("another_worker", named), *self.repairs().values())
        return {key: predicted[key] for key in changes if key in predicted}

    def score(self, verbose: bool) -> Score:
        def greatest(metric: str) -> str:
            figures: dict[str, float] = {each["name"]: each["metrics"][metric]
                                         for each in seen["stages"]}
            return max(figures, key=figures.__getitem__)

        def is_right(pick: str | None) -> bool:
            if self.family == "rate-limited":
                return pick is None
            return pick is not None and truth[pick] >= 0.9 * best

        seen, predicted = self.seen(), self.predictions()
        truth = {stage: self.true_gain(FASTER, stage) for stage in self.stages}
        best = max(truth.values())
        named = seen["verdict"]["stage"]
        picks = (named, greatest("pressure_percent"), greatest("working_percent"))
        right = dict(zip(RULES, map(is_right, picks)))
        right[RULES[0]] &= self.names_the_right_limit(best)
        gains = {stage: predicted.get((FASTER, stage), 0) for stage in truth}
        errors = {stage: abs(gains[stage] - truth[stage]) for stage in truth}
        if verbose:
            print(f"{self.seed:>5} {self.family:14} {'ok  ' if right[RULES[0]] else 'MISS'}",
                  f"{named or '-'} {seen['verdict']['limit']:7} {seen['verdict']['evidence']:6}",
                  *(f" {each} {gains[each]:4.1f}/{truth[each]:4.1f}" for each in truth),
                  *(f" {limit} {predicted.get(change, 0):.0f}/{self.true_gain(*change):.0f}"
                    for limit, change in self.repairs().items()))
        probed = seen["parameters"]["true_items_per_second"]
        return Score(right, errors[named] if named else abs(best),
                     list(errors.values()), 100 * abs(probed / self.rate() - 1))


def run_missing(program: Path, jobs: list[Job], deadline: float) -> None:
    waiting = sorted((job for job in jobs if not job.file.exists()), key=lambda job: -job.cpu)
    running: dict[subprocess.Popen[bytes], Job] = {}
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
                raise Failed(f"{' '.join(job.arguments)}: status {process.returncode}")
            job.file.with_suffix(".part").rename(job.file)
    if waiting:
        raise Failed(f"{len(waiting)} of {len(jobs)} runs are left; go on without --again")


def print_family(name: str, scores: list[Score]) -> None:
    means = (statistics.mean(score.named_error for score in scores),
             statistics.mean(error for score in scores for error in score.errors),
             statistics.mean(score.noise for score in scores))
    print_row(name, len(scores), *(sum(score.right[rule] for score in scores) for rule in RULES),
              *(f"{mean:.1f}" for mean in means))


def print_scores(pipelines: list[Pipeline], verbose: bool) -> None:
    families = defaultdict(list)
    changes = defaultdict(list)
    for pipeline in pipelines:
        families[pipeline.family].append(pipeline.score(verbose))
        for change, predicted in pipeline.other_predictions().items():
            changes[change[0]].append((predicted, pipeline.true_gain(*change)))
    print_header("Family", "Pipelines", *RULES, "Error of the gain, points", "For any stage",
                 "Noise")
    for family, scores in families.items():
        print_family(family, scores)
    print_family("all", [score for scores in families.values() for score in scores])
    print_header("Change", "Pipelines", "True gain", "Mean error, points", "Worst")
    for kind, pairs in changes.items():
        errors = [abs(predicted - true) for predicted, true in pairs]
        print_row(f"`{kind}`", len(pairs), f"{statistics.mean(true for _, true in pairs):.1f}%",
                  f"{statistics.mean(errors):.1f}", f"{max(errors):.1f}")


def main() -> int:
    parser = parser_for(__doc__, "families")
    parser.add_argument("--keep", type=absolute, metavar="DIR", help="a folder for the runs")
    parser.add_argument("--first-seed", type=int, default=18000)
    parser.add_argument("--count", type=count, help="default: 11 of each family; with --quick, 1")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    parser.add_argument("--again", action="store_true", help="forget the verdicts, not the truth")
    parser.add_argument("--verbose", action="store_true", help="predicted/true gain of each stage")
    options = parser.parse_args()

    deadline = time.monotonic() + options.seconds
    program = options.build / "benchmarks" / "generated_pipeline"
    how_many = options.count or FAMILIES * (1 if options.quick else 11)
    seeds = range(options.first_seed, options.first_seed + how_many)
    designs = map(json.loads, run([program, "describe", *seeds]).splitlines())
    with tempfile.TemporaryDirectory() as scratch:
        cache = options.keep or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        pipelines = [Pipeline(design, cache) for design in designs
                     if options.only.search(design["family"])]
        if not pipelines:
            parser.error("no family matches --only")
        for pipeline in pipelines if options.again else ():
            pipeline.watch.file.unlink(missing_ok=True)
        run_missing(program, [job for each in pipelines for job in each.first_jobs()], deadline)
        run_missing(program, [job for each in pipelines
                              for change in {*each.other_predictions(), *each.repairs().values()}
                              for job in each.timings(*change)], deadline)
        print_scores(pipelines, options.verbose)
    return MET


if __name__ == "__main__":
    exit_with(main)
