"""CSV and TSV chat logs."""

import csv
import json
import unicodedata
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice
from typing import Any

from memsluice.errors import InvalidInput
from memsluice.importers.records import BadRecord, Draft, ReadOptions
from memsluice.importers.rows import SPOKEN, columns, holds_dialogue, plain, row_drafts
from memsluice.importers.source import MAX_LINE_CHARS, Source

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 30
_MAX_HEADER_CHARS = 20_000
# How databases and data frames write an empty cell.
_NULLS = frozenset({"NULL", "null", "\\N", "NaN", "nan", "NaT", "None", "N/A", "n/a", "#N/A"})


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: tuple[str, ...]


def find_header(source: Source) -> Header | None:
    """The line, and the separator, that give the most columns we know. Titles and notes may stand above it."""
    candidates = [
        Header(number, separator, tuple(name.strip() for name in _split(line, separator)))
        for number, line in islice(source.quiet().lines(_MAX_HEADER_CHARS), _LINES_ABOVE_HEADER)
        for separator in _SEPARATORS
        if len(line) <= _MAX_HEADER_CHARS and not line.lstrip().startswith(("{", "["))
    ]
    headers = [header for header in candidates if holds_dialogue(columns(header.names))]
    best = max(headers, key=lambda header: (len(columns(header.names)), len(header.names)), default=None)
    # A lone word under other lines is as likely to be a value.
    return best if best and (len(best.names) > 1 or best.line == 1) else None


def table_drafts(source: Source, header: Header, options: ReadOptions) -> Iterator[Draft | BadRecord]:
    found = columns(header.names)
    for name in found.values():
        if list(map(plain, header.names)).count(plain(name)) > 1:
            raise InvalidInput(f"line {header.line}: two columns are named {name}; rename one")
    needed = 1 + max(map(header.names.index, found.values()))
    width = max(at for at, name in enumerate(header.names, 1) if name)

    for place, cells in _rows(source, header):
        if isinstance(cells, BadRecord):
            yield cells
        elif not any(cells) or tuple(cells) == header.names:
            continue
        elif len(cells) < needed or any(cells[width:]):
            hint = "; a text that holds the separator needs quotes" if len(cells) > width else ""
            yield BadRecord(place, f"has {len(cells)} cells, but the header has {width}{hint}")
        else:
            row = dict(zip(header.names, cells, strict=False))
            known = {name: _cell(field, row[name]) for field, name in found.items()}
            yield from row_drafts(known, place, options.assistants, is_table=True)


def _split(line: str, separator: str, quoted: bool = True) -> list[str]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True, quoting=quoting), [])


def _cell(field: str, cell: str) -> Any:
    if field in SPOKEN:
        return cell
    if cell in _NULLS:
        return None
    if field == "metadata" and cell:
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            return cell
    return cell.lower() if field == "remember" else unicodedata.normalize("NFC", cell)


def _rows(source: Source, header: Header) -> Iterator[tuple[str, list[str] | BadRecord]]:
    """A stray quote swallows the lines after it, so those are read again."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_CHARS))
    lines = dropwhile(lambda line: line[0] <= header.line, source.lines())
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []
    reread_to = 0

    def feed() -> Iterator[str]:
        size = 0
        while line := again.popleft() if again else next(lines, None):
            taken.append(line)
            if (size := size + len(line[1])) > MAX_LINE_CHARS:
                raise csv.Error
            yield line[1]

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(feed(), delimiter=header.separator, skipinitialspace=True, strict=True), None)
        except csv.Error:
            (first, line), last = taken[0], taken[-1][0]
            # Each line is read again at most once, which keeps the time linear.
            if first >= reread_to:
                again.extendleft(reversed(taken[1:]))
                reread_to, last = last, first
            place = f"line {first}" if first == last else f"lines {first} to {last}"
            if len(line) > MAX_LINE_CHARS:
                yield place, BadRecord(place, f"is longer than {MAX_LINE_CHARS // 2**20} MB")
            elif header.separator == "\t" and first == last:
                # Tab-separated files are often written with no quoting at all.
                yield place, [cell.strip() for cell in _split(line, "\t", quoted=False)]
            else:
                yield place, BadRecord(place, "has a quote that is not closed, or not doubled inside a quoted text")
            continue
        if cells is None:
            return
        yield f"line {taken[0][0]}", [cell.strip() for cell in cells]
