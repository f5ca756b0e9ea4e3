"""A turn's entry into the system: its id, its time and its masking."""

import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import TypeVar

from memsluice.identity import Subject, digest
from memsluice.text.secrets import mask, mask_values
from memsluice_schemas.messages import TurnMessage
from memsluice_schemas.turns import Turn

AnyTurn = TypeVar("AnyTurn", bound=Turn)


def now() -> datetime:
    return datetime.now(UTC)


def content_hash(turn: Turn) -> str:
    return digest(turn.role, turn.text, size=8)


@dataclass(frozen=True)
class Arrival:
    """A turn with its time set and its secrets masked, and when it entered by the server's clock."""

    turn: TurnMessage
    received_at: datetime

    @cached_property
    def subject(self) -> Subject:
        return Subject(self.turn.tenant, self.turn.user_id)

    @cached_property
    def key(self) -> str:
        return self.subject.turn_key(self.turn.id)

    @cached_property
    def content_hash(self) -> str:
        return content_hash(self.turn)


def protected(turn: AnyTurn, mask_secrets: bool) -> AnyTurn:
    """The turn without anything that must not be stored."""
    if turn.remember == "never" or turn.role in ("system", "tool"):
        return turn.model_copy(update={"text": "", "metadata": {}})
    if not mask_secrets:
        return turn
    return turn.model_copy(update={"text": mask(turn.text), "metadata": mask_values(turn.metadata)})


def arrive(turn: TurnMessage, received_at: datetime, mask_secrets: bool) -> Arrival:
    dated = turn if turn.time else turn.model_copy(update={"time": received_at})
    return Arrival(protected(dated, mask_secrets), received_at)


def as_message(turn: Turn, tenant: str) -> TurnMessage:
    """For a validated turn that has its id."""
    return TurnMessage.model_construct(**{**dict(turn), "tenant": tenant})


class IdDeriver:
    """Gives the turns of dialogues, read from their start, ids that are the same every time they are read."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, str | None], tuple[int, str]] = {}
        self._timed: Counter[str] = Counter()

    def __call__(self, turn: Turn) -> Turn:
        dialogue = (turn.user_id, turn.session_id)
        position, previous = self._last.get(dialogue, (0, ""))
        # An id is stored in the clear, so it must not let anyone test guesses at a secret.
        content = turn.id or digest(turn.role, turn.speaker, protected(turn, mask_secrets=True).text)
        # Apps rewrite their system prompt between calls, which must not shift the other turns.
        if turn.role in ("user", "assistant"):
            self._last[dialogue] = (position + 1, content)
        if turn.id:
            return turn
        if turn.time:
            # Time stands in for position, so that overlapping extracts of one log agree.
            moment = digest(*dialogue, turn.time.timestamp(), content)
            self._timed[moment] += 1
            return turn.model_copy(update={"id": digest(moment, self._timed[moment])})
        return turn.model_copy(update={"id": digest(*dialogue, position, previous, content)})


def with_ids(turns: Sequence[Turn], history: bool | None) -> list[Turn]:
    if all(turn.id for turn in turns):
        return list(turns)
    if history or (history is None and len(turns) > 1):
        return list(map(IdDeriver(), turns))
    return [turn if turn.id else turn.model_copy(update={"id": uuid.uuid4().hex}) for turn in turns]
