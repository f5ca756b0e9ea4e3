"""What callers pass to `remember`, as turns."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from memsluice.errors import InvalidInput
from memsluice.ingest.ids import exchange_of, with_ids
from memsluice_schemas.fields import describe
from memsluice_schemas.turns import Turn

Message = str | Mapping[str, Any] | BaseModel
Messages = Message | Sequence[Message]
Built = TypeVar("Built", bound=BaseModel)


def build(model: type[Built], **fields: Any) -> Built:
    """Fields that are None take their defaults."""
    try:
        return model.model_validate({name: value for name, value in fields.items() if value is not None})
    except ValidationError as error:
        raise InvalidInput(describe(error)) from None


def as_turns(messages: Messages, user_id: str, history: bool | None, **defaults: Any) -> tuple[list[Turn], str | None]:
    """The turns, and `Publish.exchange`. Ids are fixed on the caller's side, so that a retry stores nothing twice."""
    lone = isinstance(messages, str | Mapping | BaseModel)
    listed: list[Message] = [messages] if isinstance(messages, str | Mapping | BaseModel) else list(messages)
    shared = build(Turn, user_id=user_id, text="", **defaults)
    turns = []
    for place, message in enumerate(listed):
        try:
            turns.append(_as_turn(message, shared))
        except InvalidInput as error:
            raise InvalidInput(str(error) if lone else f"messages[{place}]: {error}") from None

    # A time for the whole call is set last: it differs each time a history is resent, and must not change its ids.
    history = not lone if history is None else history
    dated = [turn.model_copy(update={"time": turn.time or shared.time}) for turn in with_ids(turns, history)]
    return dated, exchange_of(turns, history)


def _as_turn(message: Message, shared: Turn) -> Turn:
    if isinstance(message, BaseModel):
        message = message.model_dump()
    if not isinstance(message, str | Mapping):
        raise InvalidInput(f"a message is a string or a mapping, not {type(message).__name__}")
    own = {"text": message} if isinstance(message, str) else dict(message)
    if str(own.get("user_id") or shared.user_id) != shared.user_id:
        raise InvalidInput("user_id: the message names another user than the call")
    # LangChain's messages name their role so.
    if "role" not in own and own.get("type") in ("human", "ai", "system", "tool", "function"):
        own["role"] = own["type"]
    try:
        turn = Turn.model_validate(own | {"user_id": shared.user_id})
    except ValidationError as error:
        raise InvalidInput(describe(error)) from None
    wishes = (turn.remember, shared.remember)
    return build(
        Turn,
        **dict(turn)
        | {
            "session_id": turn.session_id or shared.session_id,
            "metadata": shared.metadata | turn.metadata,
            "remember": next((wish for wish in ("never", "always") if wish in wishes), "auto"),
        },
    )
