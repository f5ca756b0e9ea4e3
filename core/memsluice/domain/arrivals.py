"""A turn's entry into the system: its time and its masking."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from pydantic import ValidationError

from memsluice.domain.entry import Entry
from memsluice.domain.identity import Subject, digest
from memsluice.errors import InvalidInput
from memsluice.text.secrets import mask, mask_values
from memsluice_schemas.fields import describe
from memsluice_schemas.messages import TurnMessage
from memsluice_schemas.turns import Turn

AnyTurn = TypeVar("AnyTurn", bound=Turn)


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


def conflicts(entry: Entry, arrival: Arrival) -> bool:
    """Whether the turn's id is taken by other text. One that was never to be remembered has no text to compare."""
    withheld = entry.erased or entry.decision.override == "never" or arrival.turn.remember == "never"
    return not withheld and entry.content_hash != arrival.content_hash


def protected(turn: AnyTurn, mask_secrets: bool) -> AnyTurn:
    """The turn without anything that must not be stored."""
    if turn.remember == "never" or turn.role in ("system", "tool"):
        return turn.model_copy(update={"text": "", "metadata": {}})
    if not mask_secrets:
        return turn
    masked = turn.model_copy(update={"text": mask(turn.text), "metadata": mask_values(turn.metadata)})
    try:
        # A mask can be longer than its secret.
        return turn if masked == turn else type(turn).model_validate(dict(masked))
    except ValidationError as error:
        raise InvalidInput(f"once its secrets are masked, {describe(error)}") from None


def arrive(turn: TurnMessage, received_at: datetime, mask_secrets: bool) -> Arrival:
    dated = turn if turn.time else turn.model_copy(update={"time": received_at})
    return Arrival(protected(dated, mask_secrets), received_at)


def as_message(turn: Turn, tenant: str) -> TurnMessage:
    """For a validated turn that has its id."""
    return TurnMessage.model_construct(**{**dict(turn), "tenant": tenant})
