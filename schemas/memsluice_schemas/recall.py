"""A question put to memory, and its answer."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field, field_validator

from memsluice_schemas.fields import (
    MAX_CONTEXT_TOKENS,
    MAX_FILTER_KEYS,
    Identifier,
    Instant,
    Metadata,
    Model,
    QueryText,
    Request,
)
from memsluice_schemas.memories import MemoryType, Period
from memsluice_schemas.turns import Voice

# With less confidence than this, memory holds nothing relevant.
RELEVANT = 0.5


class Filters(Request):
    """Every route of a recall obeys all of these."""

    session_id: Identifier | None = None
    types: tuple[MemoryType, ...] = Field((), max_length=3)
    since: Instant | None = Field(None, description="Said at or after.")
    until: Instant | None = Field(None, description="Said at or before.")
    metadata: Metadata = Field(default_factory=dict, description="Top-level keys that must have these values.")

    @field_validator("metadata")
    @classmethod
    def _few_keys(cls, metadata: dict[str, Any]) -> dict[str, Any]:
        if len(metadata) > MAX_FILTER_KEYS:
            raise ValueError(f"a filter can have at most {MAX_FILTER_KEYS} keys")
        return metadata


class ProfileQuery(Request):
    user_id: Identifier
    now: Instant | None = Field(None, description='Anchors "last week". Default: as_of, else the present.')
    as_of: Instant | None = Field(None, description="Answer as things stood then.")
    max_tokens: int = Field(500, ge=1, le=MAX_CONTEXT_TOKENS)
    filters: Filters = Field(default_factory=Filters)


class Query(ProfileQuery):
    query: QueryText
    max_tokens: int = Field(1000, ge=1, le=MAX_CONTEXT_TOKENS)
    explain: bool = False


class Item(Model):
    kind: Literal["memory", "turn", "shadow", "reply"]
    text: str
    time: datetime = Field(description="When it was said.")
    source_ids: tuple[str, ...]
    status: Literal["current", "superseded"]
    speaker: str | None = None
    voice: Voice | None = Field(None, description="Set if the words are not the speaker's own statement.")
    happened: Period | None = None
    valid_until: datetime | None = None
    memory_ids: tuple[str, ...] = ()
    score: float = 0.0
    explanation: dict[str, float] | None = Field(None, description="Each signal's part in the score.")


class Result(Model):
    context: str = Field(description="Ready for a prompt, and within the token budget.")
    confidence: float = Field(description=f"Under {RELEVANT}, memory holds nothing relevant.")
    items: tuple[Item, ...] = Field(description="Best first.")
    degraded: tuple[str, ...] = Field((), description="What could not be searched.")
    tokens: int = 0
    explanation: dict[str, Any] | None = Field(None, description="How the query was parsed.")
