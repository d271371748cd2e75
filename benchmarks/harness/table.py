"""Markdown tables, printed a row at a time."""

from collections.abc import Iterable


def line_of(cells: Iterable[object]) -> str:
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


def print_header(*titles: str) -> None:
    print(f"\n{line_of(titles)}\n|---|{'--:|' * (len(titles) - 1)}", flush=True)


def print_row(*cells: object) -> None:
    print(line_of(cells), flush=True)
