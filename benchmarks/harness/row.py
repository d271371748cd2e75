"""One line of a table of ratios: what is measured, beside what, and what it has to reach."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

_RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt, "≤": operator.le, "≥": operator.ge, ">": operator.gt}


@dataclass(frozen=True)
class Reading:
    """One run's figure. A `caveat` is the tool's own doubt about it."""

    value: float
    caveat: str = ""


@dataclass(frozen=True)
class Unit:
    suffix: str
    size: float = 1

    def format(self, value: float) -> str:
        return f"{float(f'{round(value / self.size, 4):.3g}'):g}{self.suffix}"


NANOSECONDS = Unit(" ns")
MILLISECONDS = Unit(" ms", 1e-3)
SECONDS = Unit(" s")
PERCENT = Unit("%")
MEBIBYTES = Unit(" MiB", 1 << 20)


@dataclass(frozen=True)
class Target:
    """A bound on Weir's own figure, or on its ratio to the peer's."""

    subject: Literal["figure", "ratio"]
    relation: Literal["<", "≤", "≥", ">"]
    bound: float

    def holds_for(self, value: float) -> bool:
        return _RELATIONS[self.relation](value, self.bound)


def ratio_at_most(bound: float) -> Target:
    return Target("ratio", "≤", bound)


@dataclass(frozen=True)
class Row:
    work: str
    unit: Unit
    peer: str = ""
    must: Target | None = None
    aim: Target | None = None

    @property
    def name(self) -> str:
        return f"{self.work} vs {self.peer}" if self.peer else self.work
