"""What callers pass to `remember`, as turns."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from memsluice.arrivals import with_ids
from memsluice.errors import InvalidInput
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


def as_turns(messages: Messages, user_id: str, history: bool | None, **defaults: Any) -> list[Turn]:
    """Ids are fixed here, on the caller's side, so that a retry cannot store a turn twice."""
    lone = isinstance(messages, str | Mapping | BaseModel)
    listed: list[Message] = [messages] if isinstance(messages, str | Mapping | BaseModel) else list(messages)
    turns = []
    for place, message in enumerate(listed):
        try:
            turns.append(_as_turn(message, user_id, defaults))
        except InvalidInput as error:
            raise InvalidInput(str(error) if lone else f"messages[{place}]: {error}") from None

    # A time for the whole call is set last: it differs each time a history is resent, and must not change its ids.
    time = build(Turn, user_id=user_id, text="", time=defaults.get("time")).time
    turns = with_ids(turns, not lone if history is None else history)
    return [turn if turn.time else turn.model_copy(update={"time": time}) for turn in turns]


def _as_turn(message: Message, user_id: str, defaults: dict[str, Any]) -> Turn:
    if isinstance(message, BaseModel):
        message = message.model_dump()
    if not isinstance(message, str | Mapping):
        raise InvalidInput(f"a message is a string or a mapping, not a {type(message).__name__}")
    own = {"text": message} if isinstance(message, str) else dict(message)
    if str(own.get("user_id") or user_id) != str(user_id):
        raise InvalidInput("user_id: the message names another user than the call")
    if "content" in own and own["content"] is None:
        own["content"] = ""
    shared = {name: value for name, value in defaults.items() if name != "time"}
    return build(
        Turn, **(shared | {name: value for name, value in own.items() if value is not None} | {"user_id": user_id})
    )
