"""Builds a benchmark's program against Weir or a peer, with the same flags for both."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from .process import Absent, ended_badly
from .script import ROOT

# Or the shortest loops would differ by where they happen to lie in a cache line.
ALIGNED_LOOPS = "-falign-loops=64"


@dataclass(frozen=True)
class Library:
    name: str
    headers: Path
    folder: Path

    @property
    def compile_flags(self) -> list[str]:
        return ["-O2", "-DNDEBUG", f"-I{self.headers}"]

    @property
    def link_flags(self) -> list[str]:
        return [f"-L{self.folder}", f"-Wl,-rpath,{self.folder}", f"-l{self.name}", "-pthread"]

    def build(self, target: Path, *arguments: object, source: str = "") -> Path:
        return compile_once(target, *self.compile_flags, *arguments, *self.link_flags,
                            source=source)


def compile_once(target: Path, *arguments: object, source: str = "") -> Path:
    """`source` is the compiler's input. A target that exists is kept."""
    if not target.exists():
        target.parent.mkdir(exist_ok=True)
        done = subprocess.run(["g++", *map(str, arguments), "-o", target], input=source, text=True,
                              capture_output=True)
        if done.returncode != 0:
            raise ended_badly("g++", done.returncode, done.stderr)
    return target


def weir_library(build: Path) -> Library:
    return Library("weir", ROOT / "include", build / "lib")


def google_front(build: Path) -> Library:
    return Library("weir_benchmark", ROOT / "include" / "weir-benchmark", build / "lib")


def peer_library(prefix: Path | None, flag: str, name: str, header: str) -> Library:
    if prefix is None:
        raise Absent(f"Debian 12 has no suitable lib{name}; name one with --{flag}")
    if not (prefix / "include" / header).exists():
        raise Absent(f"{prefix} has no include/{header}")
    return Library(name, prefix / "include", prefix / "lib")


def google_library(prefix: Path | None) -> Library:
    library = peer_library(prefix, "google", "benchmark", "benchmark/benchmark.h")
    files = library.folder.glob("libbenchmark.so.*.*.*")
    if any(tuple(map(int, file.name.split(".")[2:])) < (1, 9, 5) for file in files):
        raise Absent(f"the Google Benchmark under {prefix} is older than 1.9.5")
    return library
