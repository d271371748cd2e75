"""Each command on an input of a given size, and a peer's command for the same job."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from harness.compiler import Library, google_front, google_library
from harness.process import Absent, Command, run

from . import results

GOOGLE_COMPARE = Path("/usr/share/benchmark/compare.py")


@dataclass(frozen=True)
class Job:
    """`weir` and `peer` prepare the input of a size, and give the command."""

    work: str  # With a {} for the size.
    sizes: tuple[int, ...]
    weir: Callable[[int], Command]
    peer_name: str = ""
    peer: Callable[[int], Command] | None = None


@dataclass
class Jobs:
    """It must be in a network namespace of its own."""

    build: Path
    scratch: Path
    google: Path | None
    iperf3: Path | str

    def __iter__(self) -> Iterator[Job]:
        weir = self.weir
        yield Job("`--version`", (1,), lambda _: [weir, "--version"], "iperf3",
                  lambda _: [self.iperf3, "--version"])
        for command in "throughput", "latency":
            yield Job(f"`{command} -n {{}}`", (1,), partial(self.link, command))
        yield Job("`latency -H`, samples: {}", (1_000_000,),
                  partial(self.link, "latency", "--transport", "unix", "-H"))
        yield Job("A suite at `1x`, cases: {}", (1, 10_000),
                  partial(self.suite, partial(google_front, self.build)), "Google Benchmark",
                  partial(self.suite, partial(google_library, self.google)))
        yield Job("`compare --max-time 0.02`, cases: {}", (1, 300), self.compare_suites)
        yield Job("`compare` of stored results, cases: {}", (1, 3000),
                  lambda cases: [weir, "compare", *self.stored(cases)], "compare.py",
                  self.google_compare)
        yield Job("`pipe`, stages: {}", (1, 250), lambda stages: [weir, "pipe", cats(stages)],
                  "bash", lambda stages: ["bash", "-c", cats(stages)])
        yield Job("`report` of a file, runs: {}", (1, 10_000),
                  partial(self.report, results.write_as_one))
        yield Job("`report` of a folder, files: {}", (10_000,),
                  partial(self.report, results.write_apart))
        yield Job("`sweep` of `echo`, cells: {}", (1, 10_000), self.sweep)
        # Last, since its interfaces stay.
        yield Job("`env --json`, interfaces: {}", (1, 5000), self.environment)

    @property
    def weir(self) -> Path:
        return self.build / "bin" / "weir"

    @cached_property
    def samples(self) -> list[results.Json]:
        return results.take_samples(self.weir)

    def fresh(self, ending: str) -> Path:
        paths = (self.scratch / f"{number}{ending}" for number in itertools.count())
        return next(path for path in paths if not path.exists())

    def link(self, *words_and_count: object) -> Command:
        *words, count = words_and_count
        return [self.weir, *words, "-n", count]

    def program(self, library: Library) -> Path:
        return library.build(self.scratch / library.name,
                             Path(__file__).resolve().with_name("many_cases.cpp"))

    def suite(self, library: Callable[[], Library], cases: int) -> Command:
        return ["env", f"CASES={cases}", self.program(library()), "--benchmark_min_time=1x"]

    def compare_suites(self, cases: int) -> Command:
        side = self.program(google_front(self.build))
        return ["env", f"CASES={cases}", self.weir, "compare", side, side, "--max-time", 0.02,
                "--all"]

    def stored(self, cases: int) -> list[Path]:
        return [results.write_google_results(self.scratch / f"{side}-{cases}.json", cases)
                for side in ("old", "new")]

    def google_compare(self, cases: int) -> Command:
        if not GOOGLE_COMPARE.exists():
            raise Absent(f"{GOOGLE_COMPARE} was not found; it is in libbenchmark-tools")
        return ["/usr/bin/python3", GOOGLE_COMPARE, "benchmarks", *self.stored(cases)]

    def report(self, write: Callable[[Path, list[results.Json]], Path], runs: int) -> Command:
        source = write(self.fresh(".json"), results.copies(self.samples, runs))
        return [self.weir, "report", source, "--out", self.scratch / "report.html"]

    def sweep(self, cells: int) -> Command:
        plan = self.fresh(".toml")
        plan.write_text(f'[a]\nprogram = ["echo", "n={{size}}"]\nsize = {list(range(cells))}\n')
        return [self.weir, "sweep", plan]

    def environment(self, interfaces: int) -> Command:
        script = self.fresh(".ip")
        script.write_text("".join(f"link add a{number} type veth peer name b{number}\n"
                                  for number in range(interfaces // 2)))
        run(["ip", "-batch", script])
        return [self.weir, "env", "--json"]


def cats(stages: int) -> str:
    return "seq 1000" + " | cat" * (stages - 1)
