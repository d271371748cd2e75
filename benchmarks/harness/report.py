"""Outcomes as a table of ratios."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from .pairs import Contest, Outcome, Side, figure_of
from .process import Absent
from .row import Reading, Target, Unit
from .script import FAILED, MET, MISSED
from .table import print_header, print_row


def print_outcomes(coming: Iterable[Outcome]) -> int:
    """Prints each as it comes, and returns the exit status."""
    outcomes: list[Outcome] = []
    for outcome in coming:
        if not outcomes:
            print_header("Work", "Runs", "Weir", "Peer", "Peer's figure", "Weir ÷ peer", "Must",
                         "Aim")
        outcomes.append(outcome)
        row = outcome.row
        print_row(row.work, max(len(outcome.weir.readings), len(outcome.peer.readings)),
                  cell_for(outcome.weir, row.unit), row.peer, cell_for(outcome.peer, row.unit),
                  outcome.ratio or "", _verdict(outcome, row.must), _verdict(outcome, row.aim))
    print_notes(note for outcome in outcomes for note in _notes(outcome))
    if any(outcome.failed for outcome in outcomes):
        return FAILED
    return MISSED if any(outcome.meets(outcome.row.must) is False for outcome in outcomes) else MET


def run_contests(contests: Iterable[Contest], only: re.Pattern[str], pairs: int) -> int:
    return print_outcomes(one.measure(pairs) for one in contests if only.search(one.row.name))


def print_notes(notes: Iterable[str]) -> None:
    if unique := dict.fromkeys(notes):
        print("", *(f"- {note}" for note in unique), sep="\n", flush=True)


def cell_for(side: Side[Reading], unit: Unit) -> str:
    if side.problem:
        return "absent" if isinstance(side.problem, Absent) else "failed"
    figure = figure_of(side)
    return unit.format(figure.median) if figure else ""


def _verdict(outcome: Outcome, target: Target | None) -> str:
    if target is None:
        return ""
    amount = (f"{target.bound:g}×" if target.subject == "ratio" else
              outcome.row.unit.format(target.bound))
    bound = f"{target.relation} {amount}"
    judged = outcome.judged_by(target)
    if judged is None:
        return f"{bound}: not judged"
    sure = target.holds_for(judged.low) == target.holds_for(judged.high)
    word = "met" if outcome.meets(target) else "**missed**"
    return f"{bound}: {word}{'' if sure else ', unsure'}"


def _notes(outcome: Outcome) -> Iterator[str]:
    for side in outcome.weir, outcome.peer:
        if isinstance(side.problem, Absent):
            yield f"Absent: {side.problem}."
        elif side.problem:
            yield f"{outcome.row.name}: {side.problem}"
        caveats = Counter(reading.caveat for reading in side.readings if reading.caveat)
        for caveat, count in caveats.items():
            yield f"{outcome.row.name}: {caveat} ({count} of {len(side.readings)} runs)."
