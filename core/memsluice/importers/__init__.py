"""Reads chat logs and exports as turns."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from memsluice.arrivals import IdDeriver
from memsluice_schemas.fields import describe
from memsluice_schemas.turns import Turn


@dataclass(frozen=True)
class ReadOptions:
    user_id: str | None = None
    day_first: bool | None = None
    timezone: str | None = None


@dataclass(frozen=True)
class BadRecord:
    place: str
    cause: str


def json_lines(path: Path) -> Iterator[tuple[int, Any | BadRecord]]:
    with path.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield number, json.loads(line)
            except ValueError:
                yield number, BadRecord(f"line {number}", "is not valid JSON")


def read_turns(
    path: Path, options: ReadOptions, progress: Callable[[int], None] = lambda _: None
) -> Iterator[Turn | BadRecord]:
    with_id = IdDeriver()
    for number, row in json_lines(path):
        if not isinstance(row, dict):
            yield BadRecord(f"line {number}", "is not a JSON object")
            continue
        try:
            yield with_id(Turn.model_validate({"user_id": options.user_id} | row))
        except ValidationError as error:
            yield BadRecord(f"line {number}", describe(error))
    progress(path.stat().st_size)
