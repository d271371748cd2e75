"""Measures in alternating pairs, so that the machine's drift falls on both sides alike."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from .estimate import Estimate, estimate, ratio
from .process import Absent, Failed
from .row import Reading, Row, Target

Taken = TypeVar("Taken")
Derived = TypeVar("Derived")


@dataclass
class Side(Generic[Taken]):
    """One tool's readings. After a `problem` it is not run again, and it has no figure."""

    readings: list[Taken] = field(default_factory=list)
    problem: Failed | None = None

    def take(self, measurement: Callable[[], Taken]) -> None:
        if self.problem is None:
            try:
                self.readings.append(measurement())
            except Failed as problem:
                self.readings.clear()
                self.problem = problem

    def map(self, derive: Callable[[Taken], Derived]) -> "Side[Derived]":
        return Side([derive(reading) for reading in self.readings], self.problem)

    def figures(self, figure: Callable[[Taken], float]) -> "Side[Reading]":
        return self.map(lambda reading: Reading(figure(reading)))


def take_turns(measurements: Iterable[Callable[[], Taken]], rounds: int) -> Sequence[Side[Taken]]:
    turns = [(Side[Taken](), measurement) for measurement in measurements]
    for number in range(rounds):
        for side, measurement in reversed(turns) if number % 2 else turns:
            side.take(measurement)
    return [side for side, _ in turns]


def figure_of(side: Side[Reading]) -> Estimate | None:
    return estimate([reading.value for reading in side.readings]) if side.readings else None


@dataclass(frozen=True)
class Outcome:
    row: Row
    weir: Side[Reading]
    peer: Side[Reading] = field(default_factory=Side)

    @property
    def ratio(self) -> Estimate | None:
        pairs = zip(self.weir.readings, self.peer.readings)
        ratios = [ratio(ours.value, theirs.value) for ours, theirs in pairs]
        return estimate(ratios) if ratios else None

    @property
    def failed(self) -> bool:
        """An absent peer is no failure; an absent Weir is."""
        return self.weir.problem is not None or not isinstance(self.peer.problem, Absent | None)

    def judged_by(self, target: Target) -> Estimate | None:
        return self.ratio if target.subject == "ratio" else figure_of(self.weir)

    def meets(self, target: Target | None) -> bool | None:
        """Whether the median meets `target`; None if there is no target or no figure."""
        if target is None or (judged := self.judged_by(target)) is None:
            return None
        return target.holds_for(judged.median)


@dataclass(frozen=True)
class Contest:
    """A row that has runs of its own. Other rows take several figures from the same runs."""

    row: Row
    weir: Callable[[], Reading]
    peer: Callable[[], Reading] | None = None
    share_of_pairs: float = 1  # For slow rows. Every row gets at least one pair.

    def measure(self, pairs: int) -> Outcome:
        sides = [self.weir, self.peer] if self.peer else [self.weir]
        return Outcome(self.row, *take_turns(sides, max(1, round(pairs * self.share_of_pairs))))
