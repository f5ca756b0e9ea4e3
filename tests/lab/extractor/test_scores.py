import json

import pytest

from memsluice_lab.extractor.bundled import bundled_windows
from memsluice_lab.extractor.scores import score
from memsluice_lab.extractor.windows import Labelled

MOVE = {"turn": 1, "quote": "I moved to Oslo", "text": "I moved to Oslo.", "type": "episodic", "time": "2023"}
WINDOW = Labelled.model_validate(
    {
        "dialogue": "d",
        "turns": [
            {"time": "2024-05-15T12:00Z", "text": "I moved to Oslo last year."},
            {"time": "2024-05-15T12:00Z", "text": "Thanks!"},
        ],
        "records": [MOVE],
    }
)


def scored(*records):
    return score([WINDOW], [json.dumps({"records": records})])


def test_the_labels_themselves_score_one():
    windows = bundled_windows()
    scores = score(windows, [window.answer() for window in windows])
    assert [scores[name] for name in ("valid_json", "grounding", "record_f1", "field_f1")] == [1, 1, 1, 1]
    assert set(scores["by_field"].values()) == {1}


@pytest.mark.parametrize("answer", ["", "Sure!", "[]", WINDOW.answer()[:-2], '{"records":[{"turn":1}]}'])
def test_an_invalid_answer_misses_its_records(answer):
    scores = score([WINDOW, WINDOW], [answer, WINDOW.answer()])
    assert (scores["valid_json"], scores["record_f1"], scores["field_f1"]) == (0.5, 0.667, 0.667)


def test_saying_nothing_is_valid_and_earns_nothing():
    scores = scored()
    assert (scores["valid_json"], scores["field_f1"], scores["grounding"]) == (1, 0, None)


def test_each_field_is_scored_alone():
    scores = scored(MOVE | {"time": "2023-05", "reason": "work", "text": "I moved to Oslo city."})
    assert scores["record_f1"] == 1
    assert {field: f1 for field, f1 in scores["by_field"].items() if f1 is not None} == {
        "text": 0.8,
        "type": 1,
        "time": 0,
        "reason": 0,
    }
    assert scores["field_f1"] == round(2 * 1.8 / 7, 3)


def test_a_repeat_counts_against_the_model():
    assert scored(MOVE, MOVE)["record_f1"] == 0.667


def test_a_record_of_another_turn_or_point_matches_nothing():
    scores = scored(MOVE | {"turn": 2}, MOVE | {"text": "I like trains."})
    assert (scores["record_f1"], scores["field_f1"], scores["grounding"]) == (0, 0, 0.5)
