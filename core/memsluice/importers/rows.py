"""One row of a table, or one flat JSON object, as turns: the names that logs give to our fields and roles."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from memsluice.importers.items import RawTurn

# Best first, as `plain` spells them.
_SYNONYMS = {
    "user_id": "userid customerid uid enduserid user username useremail",
    "text": "text content message messagetext messagecontent messagebody body msg utterance value parts",
    "prompt": "usermessage userinput userprompt userquery prompt question query input message user human",
    "reply": "assistantmessage assistantresponse botmessage botresponse airesponse response answer reply completion "
    "output assistant bot",
    "role": "role senderrole authorrole messagerole sendertype authortype",
    "sender": "speaker speakername sendername authorname sender author from sentby who name username user senderid",
    "role_hint": "type messagetype direction",
    "is_bot": "isbot isassistant isai frombot",
    "is_user": "isuser fromuser ishuman",
    "session_id": "sessionid conversationid chatid threadid dialogueid dialogid convid session conversation thread "
    "ticketid channelid",
    "id": "id messageid msgid turnid uuid",
    "time": "time timestamp datetime createdat sentat createtime created createdon sent senttime messagetime ts "
    "timestampms timeutc timestamputc createdatutc",
    "date": "date messagedate createddate sentdate datesent day",
    "metadata": "metadata",
    "remember": "remember",
}
_ROLE_WORDS = {
    "user": "user human customer client visitor enduser prompter inbound",
    "assistant": "assistant ai bot chatbot gpt chatgpt model llm agent support operator bard bing outbound",
    "system": "system developer",
    "tool": "tool function functioncall functionresponse observation toolcall toolresult toolresponse",
}
_ROLES = {word: role for role, words in _ROLE_WORDS.items() for word in words.split()}
SPOKEN = ("text", "prompt", "reply")
_TAKEN_AS_THEY_ARE = ("user_id", "session_id", "id", "metadata", "remember")
_BOT_NAME = re.compile(r"(?:[ _-]bot|Bot|[Aa]ssistant)$")
_CLOCK_ONLY = re.compile(r"\d{1,2}:\d\d")
_DATA_URI = re.compile(r"data:[\w.+/-]{1,100};base64,[A-Za-z0-9+/=]{32,}")
_TEXT_PARTS = (None, "text", "input_text", "output_text", "audio_transcription")
_TRUE, _FALSE = ("true", "1", "yes", "y", "t"), ("false", "0", "no", "n", "f")


def plain(name: str) -> str:
    """`User ID`, `userId` and `user_id` are one name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name[:100]).casefold()))


@lru_cache(maxsize=256)
def columns(names: tuple[str, ...]) -> dict[str, str]:
    """Which name holds each field. A row has either one `text`, or a `prompt` with its `reply`."""
    unused = {plain(name): name for name in reversed(names)}
    found: dict[str, str] = {}

    def first(field: str) -> str | None:
        return next((synonym for synonym in _SYNONYMS[field].split() if synonym in unused), None)

    is_exchange = first("prompt") and first("reply") and not first("role") and first("text") not in ("text", "content")
    spoken = ("prompt", "reply") if is_exchange else ("text",)
    for field in (*spoken, *(field for field in _SYNONYMS if field not in SPOKEN)):
        if synonym := first(field):
            found[field] = unused.pop(synonym)
    return found


def holds_dialogue(found: Mapping[str, str]) -> bool:
    return "text" in found or "prompt" in found


def picked(row: Mapping[str, Any]) -> dict[str, Any]:
    """The row's values under our names, without the empty ones."""
    return {field: row[name] for field, name in columns(tuple(row)).items() if row[name] not in (None, "")}


def row_turns(row: Mapping[str, Any], place: str, assistants: Iterable[str], is_table: bool) -> Iterator[RawTurn]:
    found, values = columns(tuple(row)), picked(row)
    fields = {name: value for name, value in values.items() if name in _TAKEN_AS_THEY_ARE}
    if isinstance(fields.get("user_id"), Mapping):
        fields["user_id"] = fields["user_id"].get("id", fields["user_id"])
    if time := _time(values):
        fields["time"] = time
    # Other logs may number the messages of every dialogue from 1.
    if (is_table or found.get("id") != "id") and "session_id" in fields and str(fields.get("id")).isdigit():
        fields["id"] = f"{fields['session_id']}:{fields['id']}"

    if "prompt" in found:
        yield RawTurn(place, fields | {"role": "user", "text": words(values.get("prompt"))})
        if "reply" in values:
            own_id = {"id": f"{fields['id']}:reply"} if "id" in fields else {}
            yield RawTurn(place, fields | own_id | {"role": "assistant", "text": words(values["reply"])})
        return

    # A `user` column may say who speaks, and not whose memory it is.
    if found.get("user_id") != "user_id" and not values.keys() & {"role", "sender"} and _role(fields.get("user_id")):
        values["role"] = fields.pop("user_id")
    role, speaker = _stated_role(values), values.get("sender")
    if isinstance(speaker, Mapping):
        role, speaker = role or _role(speaker.get("role")), speaker.get("name")
    from_sender = role is None and speaker is not None
    if from_sender:
        role = _role(speaker) or ("assistant" if _is_assistant(str(speaker), assistants) else "user")
        speaker = None if _role(speaker) else speaker
    fields |= {"role": role or "user", "speaker": speaker}

    content = values.get("text", row.get("content"))
    if role in ("system", "tool"):
        fields["text"] = ""
    elif content is not None or role == "assistant" or "content" in row or row.get(found.get("text", "")) == "":
        fields["text"] = words(content)
    is_ours = not is_table and found.get("sender") in ("speaker", "name")
    yield RawTurn(place, fields, role_from_sender=from_sender and not is_ours)


def words(content: Any) -> Any:
    """The text of a string or of a list of parts, without images, audio, tool calls and reasoning."""
    if isinstance(content, list):
        texts = (_part_text(part) for part in content)
        content = "\n".join(text for text in texts if text and isinstance(text, str))
    if isinstance(content, str):
        return unicodedata.normalize("NFC", without_images(content))
    return "" if content is None else content


def without_images(text: str) -> str:
    return _DATA_URI.sub("[attachment]", text)


def _part_text(part: Any) -> Any:
    if not isinstance(part, Mapping):
        return part
    is_spoken = part.get("type", part.get("content_type")) in _TEXT_PARTS and not part.get("thought")
    return part.get("text") if is_spoken else None


def _time(values: Mapping[str, Any]) -> Any:
    time, date = values.get("time"), values.get("date")
    if date and isinstance(time, str) and _CLOCK_ONLY.match(time):
        return f"{date} {time}"
    return time or date


def _role(word: Any) -> str | None:
    return _ROLES.get(plain(word)) if isinstance(word, str) else None


def _stated_role(values: Mapping[str, Any]) -> Any:
    if "role" in values:
        return _role(values["role"]) or values["role"]
    for field, if_true, if_false in (("is_bot", "assistant", "user"), ("is_user", "user", "assistant")):
        if (flag := str(values.get(field)).lower()) in _TRUE + _FALSE:
            return if_true if flag in _TRUE else if_false
    return _role(values.get("role_hint"))


def _is_assistant(name: str, assistants: Iterable[str]) -> bool:
    return bool(_BOT_NAME.search(name)) or name.casefold() in map(str.casefold, assistants)
