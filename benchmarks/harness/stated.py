"""The figures that docs/performance.md states, to be set under those just measured."""

import re
from collections.abc import Iterable, Iterator

from .script import ROOT
from .table import line_of

PAGE = ROOT / "docs" / "performance.md"

Record = dict[str, str]


def cells_of(line: str) -> list[str]:
    return [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]


def with_records(lines: Iterable[str]) -> Iterator[tuple[str, Record]]:
    """Each line, and if it is a row of a table, its cells by their columns' titles."""
    titles: list[str] = []
    for line in lines:
        is_row = bool(titles) and line.startswith("|") and not line.startswith("|--")
        yield line, dict(zip(titles, cells_of(line))) if is_row else {}
        titles = (titles or cells_of(line)) if line.startswith("|") else []


def key_of(record: Record) -> tuple[str, str]:
    return next(iter(record.values())).lower(), record.get("Peer", "")


class Stated:
    """A row is known by its first cell and its peer, and a figure by its column's title."""

    def __init__(self) -> None:
        rows = with_records(PAGE.read_text().splitlines())
        self._records = {key_of(record): record for _, record in rows if record}
        self._seen: set[tuple[str, str]] = set()

    def beside(self, lines: Iterable[str]) -> Iterator[str]:
        for line, record in with_records(lines):
            yield line
            if record and (stated := self._records.get(key_of(record))):
                self._seen.add(key_of(record))
                yield line_of(["↳ stated", *(stated.get(title, "") for title in list(record)[1:])])

    def unseen(self) -> list[str]:
        return [" vs ".join(filter(None, (next(iter(record.values())), record.get("Peer"))))
                for key, record in self._records.items() if key not in self._seen]
