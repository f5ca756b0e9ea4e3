"""JSON values, from JSON Lines or streamed from a document of any size."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import ijson

from memsluice.errors import InvalidInput
from memsluice.importers.items import BadRecord
from memsluice.importers.rows import without_images
from memsluice.importers.source import MAX_LINE_CHARS, Source
from memsluice_schemas.fields import MAX_TEXT_CHARS

# The members under which an object lists messages, conversations or memories.
LIST_NAMES = ("messages", "conversations", "conversation", "turns", "results", "memories", "history", "chats", "data")

_MAX_DEPTH = 32
# Parsing costs memory by the value, not by the byte.
_MAX_VALUES = 2_000_000
_TOO_MANY = f"holds over {_MAX_VALUES:,} values"
_PEEK_CHARS = 2**20
_PEEK_LINES = 20

Event = tuple[str, Any]


def json_lines(path: Path) -> Iterator[tuple[int, Any | BadRecord]]:
    """The value on each line that is not blank, with the line's number."""
    return _line_values(Source(path))


def first_lines(source: Source) -> list[str]:
    lines = (line.rstrip() for _, line in source.quiet().lines(_PEEK_CHARS))
    return list(islice(filter(None, lines), _PEEK_LINES))


def json_values(source: Source, head: list[str]) -> Iterator[tuple[str, Any]] | None:
    """The top-level values with their places, or None if this is not JSON. A long list comes as an iterator."""
    if _has_a_value_per_line(head):
        is_one_list = len(head) == 1 and head[0].startswith("[")
        return (("" if is_one_list else f"line {number}", value) for number, value in _line_values(source))
    return _document_values(source) if head[0].lstrip().startswith(("[", "{")) else None


def _has_a_value_per_line(head: list[str]) -> bool:
    """The first lines may be broken ones, so this looks on until a line shows which layout it is."""
    for line in (head[0].lstrip(), *head[1:]):
        if line in ("[", "{") or line.endswith("[") or (line.startswith("[") and line.endswith((",", "{"))):
            return False
        if line.startswith(("[", "{")) and not isinstance(_parse(line, ""), BadRecord):
            return True
    return False


def _line_values(source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in source.lines():
        if len(line) > MAX_LINE_CHARS:
            yield number, BadRecord(f"line {number}", f"is longer than {MAX_LINE_CHARS // 2**20} MB")
        elif line.strip():
            yield number, _parse(line, f"line {number}")


def _parse(line: str, place: str) -> Any:
    if sum(map(line.count, ",[{")) > _MAX_VALUES:
        return BadRecord(place, _TOO_MANY)
    try:
        return json.loads(line.rstrip().removesuffix(","), strict=False)
    except json.JSONDecodeError as error:
        return BadRecord(place, f"is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}")
    except RecursionError:
        return BadRecord(place, "is nested too deeply")
    except ValueError:
        return BadRecord(place, "holds a number with too many digits")


def _document_values(source: Source) -> Iterator[tuple[str, Any]]:
    ahead = _events(source.quiet())
    if next(ahead)[0] == "start_map":
        # A user id may follow the list that it applies to, so the other members are read first.
        outline = {name: _outlined(source, name, ahead) for name in _names(ahead)}
        if next(ahead, None) is None:
            yield "", outline
            return
    events = _events(source)
    for number, event in enumerate(events, 1):
        if event[0] == "start_array":
            yield ("" if number == 1 else f"list {number}"), _items(events)
        else:
            yield f"record {number}", _value(event, events)


def _outlined(source: Source, name: str, events: Iterator[Event]) -> Any:
    event = next(events)
    if name not in LIST_NAMES or event[0] != "start_array":
        return _value(event, events)
    _skip(events)
    return _member_items(source, name)


def _member_items(source: Source, wanted: str) -> Iterator[Any]:
    events = _events(source)
    next(events)
    for name in _names(events):
        event = next(events)
        if name == wanted and event[0] == "start_array":
            yield from _items(events)
            return
        _value(event, events, _MAX_DEPTH)


def _names(events: Iterator[Event]) -> Iterator[str]:
    while (event := next(events))[0] != "end_map":
        yield event[1]


def _items(events: Iterator[Event], depth: int = 0) -> Iterator[Any]:
    while (event := next(events))[0] != "end_array":
        yield _value(event, events, depth + 1)


def _value(event: Event, events: Iterator[Event], depth: int = 0) -> Any:
    """Drops what no turn can hold: very deep values, and the bulk of very long strings."""
    kind, scalar = event
    if kind == "string" and len(scalar) > MAX_TEXT_CHARS:
        return without_images(scalar)[: MAX_TEXT_CHARS + 1]
    if kind not in ("start_map", "start_array"):
        return scalar
    if depth >= _MAX_DEPTH:
        _skip(events)
        return None
    if depth <= 1:
        events = _bounded(events)
    if kind == "start_array":
        return list(_items(events, depth))
    return {name: _value(next(events), events, depth + 1) for name in _names(events)}


def _bounded(events: Iterator[Event]) -> Iterator[Event]:
    yield from islice(events, 2 * _MAX_VALUES)
    raise InvalidInput(f"one record {_TOO_MANY}")


def _skip(events: Iterator[Event]) -> None:
    depth = 1
    while depth:
        kind = next(events)[0]
        depth += kind.startswith("start_") - kind.startswith("end_")


def _events(source: Source) -> Iterator[Event]:
    events = ijson.sendable_list()
    # The C backend gives up on a whole file at half a surrogate pair, or at a very large number.
    parser = ijson.get_backend("python").basic_parse_coro(events, multiple_values=True, use_float=True)
    number, unparsed = 1, 0
    try:
        for number, piece in source.pieces():
            if (unparsed := unparsed + len(piece)) > 2 * MAX_LINE_CHARS:
                raise InvalidInput(f"line {number}: over {2 * MAX_LINE_CHARS // 2**20} MB pass with no object ending")
            unparsed *= "}" not in piece
            data = piece.replace("\x00", "\ufffd").encode()
            # The parser lets go of what it has read only when its input ends between two tokens.
            for part in filter(None, data.rpartition(b"}")):
                parser.send(part)
            yield from events
            events.clear()
        parser.close()
    except (ijson.JSONError, json.JSONDecodeError):
        yield from events
        raise InvalidInput(f"line {number}: the JSON is broken or cut short, and cannot be read past there") from None
    finally:
        # A parser that is left early complains when it is collected.
        with suppress(ijson.JSONError, json.JSONDecodeError):
            parser.close()
    yield from events
