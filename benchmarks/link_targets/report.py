"""Outcomes as a Markdown table."""

from collections import Counter
from collections.abc import Iterator, Sequence

from .pairs import Outcome, Side
from .process import Absent
from .row import Target, Unit

HEADER = ("| Work | Runs | Weir | Peer | Peer's figure | Weir ÷ peer | Must | Aim |\n"
          "|---|--:|--:|---|--:|---|---|---|")

LEGEND = ("Figures are medians. A ratio is the median over pairs, with its 95% interval (the range,"
          " below six pairs).\nA verdict goes by the median; \"unsure\" means that the interval"
          " reaches across the bound.")


def table_line(outcome: Outcome) -> str:
    row, ratio = outcome.row, outcome.ratio
    cells = [
        row.work,
        str(max(len(outcome.weir.readings), len(outcome.peer.readings))),
        _figure(outcome.weir, row.unit),
        row.peer.name if row.peer else "",
        _figure(outcome.peer, row.unit),
        f"{ratio.median:.3f} ({ratio.low:.3f}–{ratio.high:.3f})" if ratio else "",
        _verdict(outcome, row.must),
        _verdict(outcome, row.aim),
    ]
    return f"| {' | '.join(cells)} |"


def footer(outcomes: Sequence[Outcome]) -> str:
    notes = dict.fromkeys(note for outcome in outcomes for note in _notes(outcome))
    return "\n".join(["", LEGEND, *([""] if notes else []), *(f"- {note}" for note in notes)])


def _figure(side: Side, unit: Unit) -> str:
    if side.problem:
        return "absent" if isinstance(side.problem, Absent) else "failed"
    return unit.format(side.figure.median) if side.figure else ""


def _verdict(outcome: Outcome, target: Target | None) -> str:
    if target is None:
        return ""
    unit = Unit("×") if target.subject == "ratio" else outcome.row.unit
    bound = f"{target.relation} {unit.format(target.bound)}"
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
