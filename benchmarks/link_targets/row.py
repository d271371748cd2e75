"""One line of the table: what is measured, beside what, and what it has to reach."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from .setting import Reading

Measurement = Callable[[], Reading]

_RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt, "≤": operator.le, "≥": operator.ge, ">": operator.gt}


@dataclass(frozen=True)
class Unit:
    suffix: str
    size: float = 1

    def format(self, value: float) -> str:
        return f"{round(value / self.size, 4):.4g}{self.suffix}"


@dataclass(frozen=True)
class Target:
    """A bound on Weir's own figure, or on its ratio to the peer's."""

    subject: Literal["figure", "ratio"]
    relation: Literal["<", "≤", "≥", ">"]
    bound: float

    def holds_for(self, value: float) -> bool:
        return _RELATIONS[self.relation](value, self.bound)


@dataclass(frozen=True)
class Peer:
    name: str
    measurement: Measurement


@dataclass(frozen=True)
class Row:
    work: str
    unit: Unit
    weir: Measurement
    peer: Peer | None = None
    must: Target | None = None
    aim: Target | None = None
    share_of_pairs: float = 1  # For slow rows. Every row gets at least one pair.

    @property
    def name(self) -> str:
        return f"{self.work} vs {self.peer.name}" if self.peer else self.work
