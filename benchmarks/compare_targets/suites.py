"""Builds switched_suite.cpp in each way that the rows need, once."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.compiler import Library, compile_once, google_front, google_library
from harness.script import ROOT

SOURCE = Path(__file__).with_name("switched_suite.cpp")

# Edits that change no instruction: bytes of padding before the code, and whether the linker puts
# the functions in another order.
LAYOUTS = [(16, False), (32, False), (48, False), (208, False), (1056, False), (4144, False),
           (0, True), (16, True), (96, True), (2096, True)]


def alignment_flags() -> list[str]:
    return re.findall(r"-falign-\w+=\d+", (ROOT / "cmake" / "weir-align.cmake").read_text())


@dataclass(frozen=True)
class Suites:
    build: Path
    google: Path | None
    folder: Path

    @property
    def weir(self) -> Path:
        return self.build / "bin" / "weir"

    def library(self, on_weir: bool) -> Library:
        return google_front(self.build) if on_weir else google_library(self.google)

    def compiled(self, name: str, on_weir: bool, *flags: str) -> Path:
        return compile_once(self.folder / f"{name}.o", "-std=c++17",
                            *self.library(on_weir).compile_flags, *flags, "-c", SOURCE)

    def linked(self, target: Path, on_weir: bool, *inputs: object, source: str = "") -> Path:
        return self.library(on_weir).build(target, *inputs, source=source)

    def switched(self, on_weir: bool, percent: int) -> tuple[Path, Path]:
        """One program under two names."""
        name = "weir" if on_weir else "google"
        program = self.linked(self.folder / name / "suite", on_weir, self.compiled(name, on_weir))
        before, after = (program.with_name(f"work{calls}") for calls in (100, 100 + percent))
        for link in before, after:
            if not link.exists():
                link.symlink_to(program.name)
        return before, after

    def relinked(self, aligned: bool, layout: int) -> tuple[Path, Path]:
        """Two programs from one object file, whose kernels have no alignment of their own."""
        name = "aligned" if aligned else "unaligned"
        code = self.compiled(name, True, "-ffunction-sections",
                             "-DKERNEL_FUNCTION=[[gnu::noinline]]",
                             *(alignment_flags() if aligned else []))

        def link(padding: int, reordered: bool) -> Path:
            return self.linked(self.folder / f"{name}-{padding:04}-{reordered:d}" / "work100", True,
                               "-Wa,--noexecstack", "-xassembler", "-", "-xnone", code,
                               *(["-Wl,--sort-section=name"] if reordered else []),
                               source=f".text\n.fill {padding}\n")

        return link(0, False), link(*LAYOUTS[layout])
