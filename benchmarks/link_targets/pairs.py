"""Measures a row in alternating pairs, so that the machine's drift falls on both sides alike."""

from dataclasses import dataclass, field

from .estimate import Estimate, estimate, ratio
from .process import Absent, Failed
from .row import Measurement, Row, Target
from .setting import Reading


@dataclass
class Side:
    """One tool's readings. After a `problem` it is not run again, and it has no figure."""

    readings: list[Reading] = field(default_factory=list)
    problem: Failed | None = None

    def take(self, measurement: Measurement) -> None:
        if self.problem is None:
            try:
                self.readings.append(measurement())
            except Failed as problem:
                self.readings.clear()
                self.problem = problem

    @property
    def figure(self) -> Estimate | None:
        return estimate([reading.value for reading in self.readings]) if self.readings else None


@dataclass(frozen=True)
class Outcome:
    row: Row
    weir: Side
    peer: Side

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
        return self.ratio if target.subject == "ratio" else self.weir.figure

    def meets(self, target: Target | None) -> bool | None:
        """Whether the median meets `target`; None if there is no target or no figure."""
        if target is None or (judged := self.judged_by(target)) is None:
            return None
        return target.holds_for(judged.median)


def measure(row: Row, pairs: int) -> Outcome:
    outcome = Outcome(row, Side(), Side())
    turns = [(outcome.weir, row.weir)]
    if row.peer:
        turns.append((outcome.peer, row.peer.measurement))
    for _ in range(max(1, round(pairs * row.share_of_pairs))):
        for side, measurement in turns:
            side.take(measurement)
        turns.reverse()
    return outcome
