"""A window of dialogue and its labels: what one extraction call shows, and what it should answer."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import AwareDatetime, Field, ValidationError

from memsluice.domain.entry import Entry
from memsluice.errors import InvalidInput
from memsluice.extract.prompt import INSTRUCTIONS, ExtractedRecord, Extraction, Part, prompt_data
from memsluice.importers import BadRecord, json_lines
from memsluice.models.llm import prompt_messages
from memsluice.text.terms import words
from memsluice_schemas.fields import Model, describe
from memsluice_schemas.turns import Decision

HELD_OUT_SHARE = 0.15

Row = TypeVar("Row", bound=Model)


class Line(Model):
    """A turn of a window."""

    role: Literal["user", "assistant"] = "user"
    speaker: str | None = None
    time: AwareDatetime
    text: str
    context: bool = False

    @property
    def new(self) -> bool:
        return self.role == "user" and not self.context

    def entry(self) -> Entry:
        return Entry(
            tenant="-",
            user_id="-",
            key="-",
            id="-",
            role=self.role,
            speaker=self.speaker,
            time=self.time,
            text=self.text,
            received_at=self.time,
            decision=Decision(route="construct" if self.role == "user" else "reply"),
            awaiting="extraction" if self.new else None,
        )


class Window(Model):
    format: Literal[1] = 1
    dialogue: str
    turns: tuple[Line, ...] = Field(min_length=1)

    @property
    def key(self) -> str:
        return digest("".join(line.model_dump_json() for line in self.turns))

    def parts(self) -> list[Part]:
        return [Part(line.entry(), 0, len(line.text), line.new) for line in self.turns]

    def prompt(self) -> list[Any]:
        return prompt_messages(INSTRUCTIONS, prompt_data(self.parts()))

    def grounds(self, record: ExtractedRecord) -> bool:
        """Whether the record cites a new turn, and quotes words of that turn."""
        new = [line for line in self.turns if line.new]
        quote = " ".join(words(record.quote))
        return bool(quote) and 1 <= record.turn <= len(new) and quote in " ".join(words(new[record.turn - 1].text))


class Labelled(Window):
    records: tuple[ExtractedRecord, ...]

    def answer(self) -> str:
        """Every field is written, null or not, as a server that enforces the schema demands."""
        return Extraction(records=list(self.records)).model_dump_json()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def stand_in_time(seed: str) -> datetime:
    """For dialogue that has no time: always the same for one seed, and varied so that no date is learnt by heart."""
    ten_years = 10 * 365 * 24 * 3600
    return datetime.fromtimestamp(1_500_000_000 + int(digest(seed), 16) % ten_years, UTC)


def read_rows(path: Path, kind: type[Row]) -> Iterable[tuple[str, Row]]:
    """Each line of a JSON Lines file, with its place."""
    for number, value in json_lines(path):
        place = f"{path.name}, line {number}"
        if isinstance(value, BadRecord):
            raise InvalidInput(f"{place}: {value.cause}")
        try:
            yield place, kind.model_validate(value)
        except ValidationError as error:
            raise InvalidInput(f"{place}: {describe(error)}") from None


def read_labelled(path: Path) -> list[Labelled]:
    windows = []
    for place, window in read_rows(path, Labelled):
        if not all(map(window.grounds, window.records)):
            raise InvalidInput(f"{place}: a record's quote is not in the turn it cites (new user turns count from 1)")
        windows.append(window)
    if not windows:
        raise InvalidInput(f"{path.name} holds no windows")
    return windows


def split(windows: Sequence[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """Windows to train on, and held-out ones. No dialogue is on both sides, since its windows overlap."""
    distinct = {window.key: window for window in windows}.values()
    dialogues = sorted({window.dialogue for window in distinct}, key=digest)
    if len(dialogues) < 2:
        raise InvalidInput("at least 2 labelled dialogues are needed, so that one can be held out")
    held_out = set(dialogues[: math.ceil(HELD_OUT_SHARE * len(dialogues))])
    return (
        [window for window in distinct if window.dialogue not in held_out],
        [window for window in distinct if window.dialogue in held_out],
    )
