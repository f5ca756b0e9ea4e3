import json
from datetime import UTC, datetime

import pytest

from bench_data import QUESTIONS, SESSIONS, locomo, longmemeval, saved, saved_lines
from memsluice.errors import InvalidInput
from memsluice_lab.bench.datasets import NOT_MENTIONED, read_dataset, read_locomo, read_longmemeval, read_own

LOG = [{"id": "a", "text": "I keep bees.", "time": "2024-03-01T10:00:00Z"}, {"id": "b", "text": "Thanks."}]
ASKED = {"question": "What do I keep?", "answer": "bees", "evidence": ["a"]}


def test_locomo_turns_carry_speaker_time_and_photo(tmp_path):
    samples = locomo()
    samples[0]["conversation"]["session_1"][1]["blip_caption"] = "a grey dog"
    (conversation,) = read_locomo(saved(tmp_path / "data.json", samples))
    turn = conversation.turns[1]
    assert (turn.id, turn.speaker, turn.time) == ("D1:2", "Tom", datetime(2023, 5, 8, 13, 56, 1, tzinfo=UTC))
    assert turn.text.endswith("last week. [image: a grey dog]")


def test_locomo_sessions_are_in_numeric_order(tmp_path):
    (conversation,) = read_locomo(saved(tmp_path / "data.json", locomo(SESSIONS * 6)))
    assert list(dict.fromkeys(turn.session_id for turn in conversation.turns)) == [str(n) for n in range(1, 13)]


def test_locomo_evidence_is_split_and_checked_and_the_trap_is_never_the_answer(data):
    _, year, both, adversarial = read_locomo(data)[0].questions
    assert (year.answer, year.category) == ("2023", "temporal")
    assert both.evidence == ("D1:4", "D2:2")
    assert (adversarial.answer, adversarial.evidence) == (NOT_MENTIONED, ())


def test_locomo_evidence_may_be_one_string(tmp_path):
    samples = locomo(questions=[QUESTIONS[0] | {"evidence": "D1:2"}])
    assert read_locomo(saved(tmp_path / "data.json", samples))[0].questions[0].evidence == ("D1:2",)


def test_a_byte_order_mark_changes_nothing(data, tmp_path):
    marked = tmp_path / "marked.json"
    marked.write_text(json.dumps(locomo(), indent=1), "utf-8-sig", newline="\r\n")
    assert read_dataset(marked) == read_locomo(data)


def test_longmemeval_is_put_in_date_order_and_knows_abstention(tmp_path):
    answerable, unanswerable = read_dataset(saved(tmp_path / "data.json", longmemeval()))
    assert [turn.role for turn in answerable.turns] == ["user", "user", "assistant"]
    assert answerable.questions[0].evidence == (answerable.turns[1].id,)
    assert answerable.questions[0].now == datetime(2023, 5, 30, 23, 40, tzinfo=UTC)
    assert (unanswerable.questions[0].answer, unanswerable.questions[0].evidence) == (NOT_MENTIONED, ())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "is not JSON"),
        ("[]", "one or more objects"),
        (json.dumps(longmemeval()), "sample 1, is not in LoCoMo's format: 'sample_id' is missing"),
        (json.dumps(locomo([("tomorrow", [("Tom", "Hi")])])), "'tomorrow' does not match"),
        (json.dumps(locomo([])), "no turns"),
        (json.dumps(locomo()).replace("D2:1", "D1:2"), "two different turns have the id 'D1:2'"),
        (json.dumps(locomo(questions=[QUESTIONS[0] | {"category": 9}])), "from 1 to 5"),
        (json.dumps(locomo(questions=[QUESTIONS[0] | {"question": ""}])), "question: String should have"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "bad.json").write_text(content)
    with pytest.raises(InvalidInput, match=cause):
        read_locomo(tmp_path / "bad.json")


def test_the_wrong_format_is_named(data, tmp_path):
    with pytest.raises(InvalidInput, match="not in LongMemEval's format"):
        read_longmemeval(data)
    with pytest.raises(InvalidInput, match="--questions"):
        read_dataset(saved_lines(tmp_path / "log.jsonl", LOG))
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(InvalidInput, match="is not JSON"):
        read_dataset(data)


def test_repeats_nulls_and_utf_16_change_nothing_in_own_data(tmp_path):
    clean = read_own(saved_lines(tmp_path / "log.jsonl", LOG), saved_lines(tmp_path / "q.jsonl", [ASKED]))
    untidy = ASKED | {"evidence": ["a", "a"], "user_id": None, "category": None, "now": None}
    (tmp_path / "q.jsonl").write_text(json.dumps(untidy) + "\r\n\r\n", "utf-16")
    assert read_own(saved_lines(tmp_path / "log.jsonl", LOG * 2), tmp_path / "q.jsonl") == clean


def test_own_questions_are_asked_as_of_the_latest_turn(tmp_path):
    (own,) = read_own(saved_lines(tmp_path / "log.jsonl", LOG), saved_lines(tmp_path / "q.jsonl", [ASKED]))
    assert (own.questions[0].evidence, own.questions[0].now) == (("a",), datetime(2024, 3, 1, 10, tzinfo=UTC))


@pytest.mark.parametrize(
    ("log", "questions", "cause"),
    [
        (LOG, [ASKED, ASKED | {"evidence": ["z"]}], "line 2: the evidence 'z' is no turn"),
        (LOG, [ASKED | {"evidnce": ["a"]}], "evidnce: Extra inputs"),
        (LOG, [{"question": "Why?"}], "line 1"),
        (LOG, [ASKED | {"user_id": "nobody"}], "must name a user"),
        ([LOG[0] | {"user_id": "ana"}, LOG[1] | {"user_id": "ben"}], [ASKED], "must name a user"),
        (LOG, [], "holds no question"),
        ([*LOG, {"text": "Hi", "time": "never"}], [ASKED], "line 3: time"),
        ([*LOG, {"text": "Hi", "time": "01/02/2024"}], [ASKED], "log.jsonl: line 3: .* Only `ingest` has that option"),
        ([*LOG, {"id": "a", "text": "Hi"}], [ASKED], "two different turns have the id 'a'"),
        ([{"messages": []}], [ASKED], "holds no turn"),
        (LOG, [ASKED | {"answer": None}], "'answer' is missing"),
        (LOG, [[ASKED]], "one question on each line"),
    ],
)
def test_bad_own_data_is_refused_with_its_place(tmp_path, log, questions, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_own(saved_lines(tmp_path / "log.jsonl", log), saved_lines(tmp_path / "q.jsonl", questions))
