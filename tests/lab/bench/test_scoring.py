from datetime import UTC, date, datetime
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsluice.errors import InvalidInput
from memsluice.settings import Settings
from memsluice_lab.bench import baselines
from memsluice_lab.bench.context import Hit, TokenCounter, item_hit
from memsluice_lab.bench.datasets import NOT_MENTIONED, Question
from memsluice_lab.bench.report import Estimate, Table
from memsluice_lab.bench.scoring import answer_words, evidence_recall, token_f1
from memsluice_lab.bench.suites import ABLATIONS
from memsluice_schemas.recall import Item


@pytest.mark.parametrize(
    ("answer", "reference", "f1"),
    [
        ("The Cello.", "cello", 1),
        ("7 May", "7 May 2023", 0.8),
        ("cello cello", "cello", 2 / 3),
        ("", "cello", 0),
        ("Not mentioned in the notes.", NOT_MENTIONED, 1),
        (NOT_MENTIONED, "Not mentioned.", 1),
        ("not sesame", NOT_MENTIONED, 0),
        (NOT_MENTIONED, "not yet", 0),
    ],
)
def test_token_f1(answer, reference, f1):
    assert token_f1(answer, reference) == pytest.approx(f1)


def test_citing_a_turn_is_not_showing_its_answer():
    question = Question(question="Which pets?", answer="a parrot and a newt", evidence=("1", "2"))
    texts = {"1": "I have a parrot.", "2": "I have a newt too."}
    hits = [Hit("has a pet", ("1",)), Hit("a parrot and a newt", ("3",))]
    assert (evidence_recall(question, hits), answer_words(question, hits, texts)) == (0.5, 0)
    assert answer_words(question, [Hit("two parrots", ("1",))], texts) == 0.5


def test_an_item_is_one_line_with_its_dates_and_at_most_three_sources():
    happened = {"start": date(2023, 5, 7), "end": date(2023, 5, 7)}
    said = datetime(2023, 5, 8, tzinfo=UTC)
    item = Item(
        kind="memory", text="I\nmoved.", time=said, source_ids=tuple("abcd"), status="superseded", happened=happened
    )
    assert item_hit(item) == Hit("[8 May 2023; happened 7 May 2023; no longer true] user: I moved.", ("a", "b", "c"))


@given(st.lists(st.integers(1, 30)), st.integers(0, 100))
def test_a_context_keeps_its_order_and_budget_and_wastes_no_room(tokens, lengths, budget):
    hits = [Hit("word " * length, (str(at),)) for at, length in enumerate(lengths)]
    fitting = tokens.fit(hits, budget)
    room = budget - sum(tokens.count(hit.line) for hit in fitting)
    assert room >= 0
    assert fitting == [hit for hit in hits if hit in fitting]
    assert all(tokens.count(hit.line) > room for hit in hits if hit not in fitting)


def test_a_file_that_is_no_tokenizer_is_refused(data):
    with pytest.raises(InvalidInput, match="--tokenizer"):
        TokenCounter(str(data))


def test_each_baseline_ranks_by_its_own_signal():
    texts = ["The weather is fine.", "My puppy chews shoes.", "Invoice QX77 is overdue.", "The weather is QX77 fine."]
    assert baselines.bm25(texts)("overdue invoices QX77") == [2, 3]
    assert baselines.bm25(texts)("dog") == []
    assert baselines.dense(texts)("dog")[0] == 1
    assert [baselines.hybrid(texts)(query)[0] for query in ("dog", "overdue QX77")] == [1, 2]


def test_a_table_drops_empty_columns_and_keeps_text_in_its_cell():
    table = Table("T", [{"a|b": "x\ny", "none": None, "n": 1200, "f": Estimate(0.5, 0.01)}])
    assert table.markdown() == "T\n\n| a\\|b | n | f |\n| --- | --- | --- |\n| x y | 1,200 | 0.500 ± 0.010 |\n"


def test_every_part_that_can_be_disabled_has_an_ablation():
    (parts,) = get_args(Settings.model_fields["disable"].annotation)
    assert {part for changes in ABLATIONS.values() for part in changes.get("disable", ())} == set(get_args(parts))
