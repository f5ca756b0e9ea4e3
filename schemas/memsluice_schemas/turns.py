"""A dialogue turn, and the receipt that says what became of it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from pydantic import Field, model_validator

from memsluice_schemas.fields import Identifier, Metadata, Model, PastInstant, Text

Role = Literal["user", "assistant", "system", "tool"]
Route = Literal["skip", "construct", "evolve", "reply", "ignore"]
UtilityClass = Literal["transient", "short_term", "persistent"]
Voice = Literal["pasted", "fiction", "whatif", "machine"]
Override = Literal["warm_up", "conflict", "unsure", "language", "forget", "forced", "never", "gate_off"]
Status = Literal["pending", "stored", "skipped", "ignored", "failed", "conflict", "erased", "unknown"]
Work = Literal["extraction", "evolution", "consolidation"]

_ROLE_SYNONYMS = {"developer": "system", "function": "tool", "human": "user", "ai": "assistant"}


def _text_of(content: Any) -> Any:
    """The words of OpenAI-style content. Images, audio and files are dropped."""
    if not isinstance(content, list):
        return "" if content is None else content
    words = (part.get("text") if isinstance(part, Mapping) else part for part in content)
    return "\n".join(text for text in words if isinstance(text, str))


class Turn(Model):
    """One message of a dialogue. OpenAI-style `content` and `name` stand for `text` and `speaker`."""

    user_id: Identifier = Field(description="Whose memory this turn belongs to.")
    text: Text
    id: Identifier | None = Field(None, description="Unique within the user. Derived when missing.")
    session_id: Identifier | None = Field(None, description="The dialogue.")
    role: Role = "user"
    speaker: Identifier | None = Field(None, description="Who said it, in a group chat.")
    time: PastInstant | None = Field(None, description="When it was said. UTC unless it has an offset.")
    metadata: Metadata = Field(default_factory=dict)
    remember: Literal["auto", "always", "never"] = Field("auto", description="Overrides the gate.")
    derived_after: Identifier | None = Field(
        None,
        description="Set by memsluice with an id that it derived from the turn's place: a hash of the turn before.",
    )

    @model_validator(mode="before")
    @classmethod
    def _accept_openai_message(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        fields = {name: value for name, value in data.items() if value is not None}
        for optional in ("id", "session_id", "role", "speaker", "name", "time"):
            if fields.get(optional) == "":
                del fields[optional]
        if isinstance(role := fields.get("role"), str):
            fields["role"] = _ROLE_SYNONYMS.get(role.strip().lower(), role.strip().lower())
        if "text" not in fields and ("content" in data or fields.get("role", "user") != "user"):
            fields["text"] = _text_of(data.get("content"))
        if "speaker" not in fields and "name" in fields:
            fields["speaker"] = fields["name"]
        return fields


class Decision(Model):
    """How the gate routed a turn, and why. Scores are null for turns that are not gated."""

    route: Route
    reason: str | None = Field(None, description="What the reader took the turn for, in words.")
    utility_class: UtilityClass | None = None
    utility: float | None = None
    surprise: float | None = None
    conflict: float | None = Field(None, description="How likely the turn is to correct a recent fact.")
    rpe: float | None = None
    low_threshold: float | None = None
    high_threshold: float | None = None
    override: Override | None = Field(None, description="Why the route is not the one that the RPE gives.")
    repeat: bool = Field(False, description="The turn restates a recent fact, and is merged without delay.")


class Change(Model):
    """What a turn did to a memory."""

    memory_id: str
    status: Literal["superseded", "merged", "withheld"]
    why: str


class Receipt(Decision):
    """What became of a turn."""

    route: Route | None = None  # type: ignore[assignment]
    user_id: str
    id: str
    status: Status
    awaiting: Work | None = Field(None, description="Background work still to come. The turn is searchable already.")
    masked: tuple[str, ...] = Field((), description="The kinds of secret that were masked.")
    changes: tuple[Change, ...] = Field((), description="Complete once `awaiting` is null.")
    error: str | None = None


class StoredTurn(Model):
    """A turn as memory holds it."""

    id: str
    session_id: str | None
    role: Role
    speaker: str | None
    time: datetime
    text: str
    metadata: dict[str, Any]
    receipt: Receipt
