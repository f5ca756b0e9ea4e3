"""What the critic knows about a subject. All of it is bounded, and can be rebuilt from the index."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from memsluice.text.secrets.dialogue import Watch
from memsluice_schemas.fields import Model
from memsluice_schemas.turns import Role

MAX_NOTES = 128
MAX_NOTE_CHARS = 400
MAX_SIMILARITIES = 50
MAX_DIALOGUES = 16
MAX_SKIPPED_TURNS = 200
MAX_DECISIONS = 1000


class Note(Model):
    """A fact from a recent kept turn."""

    text: str
    vector: bytes
    speaker: str | None = None


class Ending(Model):
    """A turn's closing words."""

    text: str = ""
    role: Role = "user"
    speaker: str | None = None
    time: datetime | None = None


class Tail(Ending):
    """The end of one dialogue: its last turn, and what else the next one is read by."""

    earlier: Ending | None = Field(None, description="The turn before the last.")
    in_fiction: bool = False
    before: tuple[tuple[str, bool], ...] = Field((), description="Recent turns' keys, and whether each was kept.")
    watch: Watch = Field(Watch(), description="The secrets to look out for in the next turn.")


class Summary(BaseModel):
    """The small part of the state, rewritten with every batch."""

    format: Literal[1] = 1
    sequence: int = 0
    gated_turns: int = 0
    similarities: list[float] = Field(default_factory=list)
    noise_rate: float = 0.0
    conflict_caution: float = Field(0.0, description="What frequent conflicts have added to the score that one needs.")
    tails: dict[str, Tail] = Field(default_factory=dict, description="By dialogue, least recently used first.")


@dataclass
class GateState:
    summary: Summary = field(default_factory=Summary)
    notes: list[Note] = field(default_factory=list)
    """Oldest first."""
    added: int = 0
    """How many notes were added since the state was loaded."""

    def add_note(self, note: Note) -> None:
        self.notes = [*self.notes[1 - MAX_NOTES :], note]
        self.added += 1

    @property
    def new_notes(self) -> list[Note]:
        return self.notes[-self.added :] if self.added else []
