import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from memsluice_schemas.fields import describe
from memsluice_schemas.generate import documents
from memsluice_schemas.messages import TurnMessage
from memsluice_schemas.turns import Turn

SCHEMAS = Path(__file__).parents[2] / "schemas"


@pytest.mark.parametrize("path", documents())
def test_generated_documents_are_not_stale(path):
    assert (SCHEMAS / path).read_text("utf-8") == documents()[path], "run `make generate`"


@pytest.mark.parametrize(
    ("message", "valid"),
    [
        ({"user_id": "a", "id": "1", "text": "hi"}, True),
        ({"user_id": "a", "id": "1", "content": [{"type": "text", "text": "hi"}], "role": "assistant"}, True),
        ({"user_id": "a", "text": "no id"}, False),
        ({"user_id": "a", "id": "1"}, False),
        ({"user_id": "a", "id": "1", "text": "hi", "tenant": "a/b"}, False),
        ({"user_id": "a", "id": "1", "text": "hi", "version": 2}, False),
        ({"user_id": "", "id": "1", "text": "hi"}, False),
    ],
)
def test_the_json_schema_and_the_model_agree(message, valid):
    schema = json.loads((SCHEMAS / "json/turn.json").read_text("utf-8"))
    assert jsonschema.Draft202012Validator(schema).is_valid(message) == valid
    if valid:
        assert TurnMessage.model_validate(message).text == "hi"
    else:
        with pytest.raises(ValidationError):
            TurnMessage.model_validate(message)


def test_a_time_keeps_its_offset_and_is_utc_without_one():
    assert Turn(user_id="a", text="", time="2024-03-01T23:30:00-08:00").time.day == 1
    assert Turn(user_id="a", text="", time="2024-03-01 10:00").time == datetime(2024, 3, 1, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"time": datetime.now(UTC) + timedelta(days=3)}, "time: lies more than 26 hours"),
        ({"time": "0001-01-01T00:00:00+05:00"}, "time: must lie between"),
        ({"user_id": "a\x00"}, "user_id: must not be blank, nor hold a NUL"),
        ({"time": "20240601"}, "time: could be a date or a Unix time"),
        ({"user_id": True}, "user_id"),
        ({"role": "narrator"}, "role"),
        ({"metadata": {"note": "x" * 20_000}}, "metadata: is larger than 16,384 bytes"),
        ({"metadata": {"score": float("nan")}}, "metadata: holds NaN"),
        ({"metadata": {"when": datetime.now(UTC)}}, "metadata: holds a datetime"),
    ],
)
def test_a_bad_field_is_named_without_repeating_the_text(fields, cause):
    with pytest.raises(ValidationError) as caught:
        Turn.model_validate({"user_id": "a", "text": "private words", **fields})
    assert cause in describe(caught.value)
    assert "private" not in describe(caught.value)


@given(st.text(st.characters(), max_size=40))
def test_any_text_becomes_storable_and_keeps_its_length(text):
    turn = Turn(user_id="a", text=text, metadata={text: [text]})
    assert len(turn.text) == len(text) and "\x00" not in turn.text
    assert Turn.model_validate_json(turn.model_dump_json()) == turn
