"""Queries that say less than they mean, and memories with holes in them."""

from datetime import UTC, datetime, timedelta

import pytest

from support import day, said

BAKES = [
    said("I baked a rye loaf today.", 14),
    said("I baked a lemon tart today.", 71),
    said("I baked cinnamon buns today.", 140),
]


def test_a_month_without_a_year_is_the_latest_one_remembered(memory):
    memory.remember(BAKES, "u")
    assert "tart" in memory.recall("What did I bake in March?", "u").items[0].text
    for query, now in (("What did I bake last March?", None), ("What did I bake in March?", day(900))):
        assert memory.recall(query, "u", now=now, explain=True).explanation["time"]["start"] > "2025"


def test_a_questions_verb_tells_the_last_monday_from_the_next(embedded):
    memory, wednesday = embedded(), datetime(2024, 5, 15, tzinfo=UTC)
    texts = ["I went to the aquarium on Monday.", "I'm going to the dentist on Monday."]
    memory.remember([said(text, time=wednesday) for text in texts], "u")
    for query, monday in (("Where did I go on Monday?", "2024-05-13"), ("Where am I going on Monday?", "2024-05-20")):
        assert memory.recall(query, "u", now=wednesday, explain=True).explanation["time"]["start"] == monday


def test_a_recent_month_wins_over_an_older_one(embedded):
    memory, lately = embedded(), datetime.now(UTC) - timedelta(days=70)
    earlier = lately - timedelta(days=365)
    memory.remember([said("I baked a pie.", time=earlier), said("I baked a flan.", time=lately)], "u")
    assert "flan" in memory.recall(f"What did I bake in {lately:%B}?", "u").items[0].text


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("What did I bake last?", "buns"),
        ("What was the last thing I baked?", "buns"),
        ("What did I bake first?", "loaf"),
        ("What did I bake before March?", "loaf"),
        ("What did I bake after March?", "buns"),
    ],
)
def test_order_in_time(embedded, query, answer):
    memory = embedded()
    memory.remember(BAKES, "u")
    assert answer in memory.recall(query, "u", now=day(180)).items[0].text


@pytest.mark.parametrize("query", ["Where did I go on Monday?", "Who did we meet on Monday?"])
def test_a_question_with_did_looks_back(embedded, query):
    assert embedded().recall(query, "u", now=day(3), explain=True).explanation["time"]["start"] == "2024-01-01"


def test_a_reply_is_found_without_naming_the_assistant(embedded):
    memory = embedded()
    answer = said("How about Fern & Frond, or Petal Pushers?", role="assistant")
    memory.remember([said("I need a name for my flower shop."), answer], "u")
    assert "Petal Pushers" in memory.recall("What were the flower shop name ideas?", "u").context
    assert "Petal Pushers" not in memory.recall("What kind of shop do I run?", "u").context


def test_filler_that_shares_only_a_vague_verb_does_not_hide_a_skipped_turn(embedded):
    memory = embedded()
    skipped = [said(text, on, remember="auto") for on, text in enumerate(["right, got it", "brb grabbing a coffee"])]
    memory.remember([said("I collect stamps."), *skipped], "u")
    assert "coffee" in memory.recall("What drink did I get?", "u").context


@pytest.mark.parametrize("query", ["???", "👍", "\u200b"])
def test_a_query_without_words_finds_nothing(embedded, query):
    memory = embedded()
    memory.remember(BAKES, "u")
    result = memory.recall(query, "u")
    assert (result.items, result.confidence) == ((), 0)


def test_the_mask_of_a_removed_fact_is_no_item(memory):
    memory.remember([said("I drive a Skoda."), said("I drive a Skoda.", 7)], "u")
    memory.edit(memory.memories("u")[0].id, "I drive a Kia.", "u")
    context = memory.recall("What was removed?", "u").context
    assert "[removed]" not in context and "Skoda" not in context


def test_a_tiny_budget_drops_the_event_date_before_the_answer(embedded):
    memory = embedded()
    memory.remember(
        [said("I live in Leeds and I'm allergic to peanuts."), said("I moved to Porto last week.", 60)], "u"
    )
    result = memory.recall("Where do I live?", "u", max_tokens=30)
    assert "Porto" in result.context and result.tokens <= 30


def test_the_last_one_wins_over_a_slightly_closer_match(embedded):
    memory = embedded()
    books = [said(f"I finished turn {title} today.", on) for title, on in (("Dune", 40), ("Ulysses", 176))]
    memory.remember([*books, said("I bought a kettle.", 900)], "u")
    assert "Ulysses" in memory.recall("What was the last book I finished?", "u").items[0].text
