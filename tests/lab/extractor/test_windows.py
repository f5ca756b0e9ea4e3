import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsluice.errors import InvalidInput
from memsluice.extract.llm import drafts_of, extract_window
from memsluice.extract.prompt import ExtractedRecord, Extraction
from memsluice.models.llm import OpenAiCompatible
from memsluice.settings import Settings
from memsluice_lab.extractor.bundled import bundled_windows
from memsluice_lab.extractor.dialogues import cut
from memsluice_lab.extractor.windows import Labelled, Line, read_labelled, split
from memsluice_lab.scripted_llm import ScriptedLlm

NOON = datetime(2024, 5, 15, 12, tzinfo=UTC)
GOATS = {
    "dialogue": "farm",
    "turns": [
        {"time": "2024-05-15T12:00Z", "text": "I sell cheese.", "context": True},
        {"time": "2024-05-15T12:00Z", "text": "Do you keep sheep?", "role": "assistant"},
        {"time": "2024-05-15T12:00Z", "text": "No, I keep goats."},
    ],
    "records": [{"turn": 1, "quote": "I keep goats", "text": "I keep goats.", "type": "fact"}],
}


def test_bundled_windows_are_distinct_and_grounded():
    windows = bundled_windows()
    assert len({window.key for window in windows}) == len(windows) >= 250
    assert all(window.grounds(record) for window in windows for record in window.records)
    assert {record.type for window in windows for record in window.records} == {
        "fact",
        "episodic",
        "profile",
        "passing",
    }
    assert any(not window.records for window in windows)


def test_the_product_keeps_every_date_of_the_bundled_labels():
    for window in bundled_windows():
        if dated := [record for record in window.records if record.time]:
            drafts = drafts_of(Extraction(records=dated), window.parts())
            assert all(record.when for record in dated)
            assert [(draft.statement, bool(draft.dimensions.time)) for _, draft in drafts] == [
                (record.text, True) for record in dated
            ]


def test_a_student_learns_the_prompt_that_the_product_sends_and_an_answer_that_it_accepts():
    window = Labelled.model_validate(GOATS)
    with ScriptedLlm(lambda call: window.answer()) as server:
        llm = OpenAiCompatible(Settings(llm_url=server.url, llm_model="student"))
        (drafts,) = extract_window(llm, [line.entry() for line in window.turns], []).values()
    assert [call.body["messages"] for call in server.calls] == [window.prompt()]
    assert [draft.statement for draft in drafts] == ["I keep goats."]
    assert list(json.loads(window.answer())["records"][0]) == list(ExtractedRecord.model_fields)
    assert Extraction.model_validate_json(window.answer()).records == list(window.records)


@pytest.mark.parametrize(
    ("turn", "quote", "grounded"),
    [
        (1, "no i keep GOATS!", True),
        (1, "I keep sheep", False),
        (1, "I sell cheese", False),
        (1, "", False),
        (0, "I keep goats", False),
        (2, "I keep goats", False),
    ],
)
def test_a_record_is_grounded_only_in_the_new_turn_that_it_cites(turn, quote, grounded):
    record = ExtractedRecord(turn=turn, quote=quote, text="-", type="fact")
    assert Labelled.model_validate(GOATS).grounds(record) is grounded


def test_a_labelled_file_may_have_a_bom_crlf_and_blank_lines(tmp_path):
    path = tmp_path / "windows.jsonl"
    path.write_bytes(f"\ufeff{json.dumps(GOATS)}\r\n\r\n".encode())
    assert read_labelled(path) == [Labelled.model_validate(GOATS)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{oops", "line 2: "),
        (json.dumps(GOATS | {"format": 2}), "line 2: format"),
        (json.dumps(GOATS | {"records": None}), "line 2: records"),
        (json.dumps(GOATS | {"turns": GOATS["turns"][:2]}), "line 2: a record's quote is not in the turn"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    path = tmp_path / "windows.jsonl"
    path.write_text(f"{json.dumps(GOATS)}\n{line}\n")
    with pytest.raises(InvalidInput, match=cause):
        read_labelled(path)


def test_an_empty_labelled_file_is_refused(tmp_path):
    (tmp_path / "windows.jsonl").touch()
    with pytest.raises(InvalidInput, match="no windows"):
        read_labelled(tmp_path / "windows.jsonl")


@given(st.lists(st.integers(0, 12), min_size=2, max_size=30).filter(lambda names: len(set(names)) > 1))
def test_no_dialogue_is_on_both_sides_of_the_split(names):
    windows = [
        Labelled(dialogue=str(name), turns=(Line(time=NOON, text=f"turn {at}"),), records=())
        for at, name in enumerate(names)
    ]
    seen, held_out = split(windows + windows)
    assert seen and held_out
    assert len(seen) + len(held_out) == len(windows)
    assert {window.dialogue for window in seen}.isdisjoint(window.dialogue for window in held_out)


def test_one_dialogue_cannot_be_split():
    with pytest.raises(InvalidInput, match="at least 2"):
        split([Labelled.model_validate(GOATS)])


@given(st.lists(st.sampled_from(["user", "assistant"]), max_size=25), st.integers(1, 5), st.integers(0, 3))
def test_each_user_turn_is_new_in_exactly_one_window(roles, size, overlap):
    lines = [Line(role=role, time=NOON, text=f"turn {at}") for at, role in enumerate(roles)]
    windows = list(cut("d", lines, Settings(window_turns=size, window_overlap=overlap)))
    new = [[line.text for line in window.turns if line.new] for window in windows]
    assert [text for texts in new for text in texts] == [line.text for line in lines if line.role == "user"]
    assert all(1 <= len(texts) <= size for texts in new)
