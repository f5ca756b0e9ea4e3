from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsluice.text.sentences import MAX_SENTENCE_CHARS, MAX_UNITS, split_sentences
from memsluice_schemas.fields import MAX_TEXT_CHARS


def units(text):
    return [text[start:end] for start, end in split_sentences(text)]


def assert_covers(text):
    spans = split_sentences(text)
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())
    assert all(0 < end - start <= MAX_SENTENCE_CHARS for start, end in spans)
    assert all(first[1] <= second[0] for first, second in pairwise(spans))
    return spans


@pytest.mark.parametrize(
    "marked",
    [
        "I bake bread.| Do you?| Great!",
        "got home late.| dog was sick!!| so tired",
        "We saw Dr. Okafor at 3 p.m. on St. Mark's Road.| It cost 12.50.",
        "I flew to the U.S. last year, e.g. Ohio.| Then J. R. Smith called.",
        "See https://example.org/a.b?c=d.| It helps.",
        "I was there.|My phone was not.",
        'She said "stop!" and left.| I stayed.',
        "well... maybe not",
        "So good! 😀| [image: a dog. On a sofa]",
        "1. oats|\n2. milk",
        "Try this:|\n```\na.b(). C\n\nd()\n```|\nIt fails.",
        "我住在成都。|你呢？",
        "मैं पुणे में रहता हूँ।| आप कहाँ हैं?",
        "Wir fahren am 3. Mai nach Kiel.",
    ],
)
def test_sentences_end_where_a_reader_would_end_them(marked):
    assert units(marked.replace("|", "")) == [unit.strip() for unit in marked.split("|")]


@pytest.mark.parametrize(
    "marked",
    [
        "I rent a flat in Ghent| and I play the oboe.",
        "I'm vegan| and I live in Turku.",
        "I work as a welder| and my wife is a vet.",
        "I've lived in Cork since 2019| and I have two cats.",
        "I love my dog| and I work at a bank.",
        "I live in Graz| and work as a nurse.",
        "My brother lives in Bern| and teaches maths.",
        "I'm coeliac| and allergic to bees.",
        "I live in Ghent| and I don't smoke any more.",
        "I live in Ghent| and I quit smoking.",
        "My locker is 31| and the door code is 8812.",
        "I don't eat pork| and I live in Nice.",
        "I'm 52,| I live in Split,| my cat is called Fig",
        "I teach piano;| my husband repairs boats.",
        "ok sounds good| btw my lease ends in june",
        "i live in derby| i work at a garage",
        "我住在成都，|我对虾过敏。",
        "Ich wohne in Ulm| und ich habe zwei Hunde.",
    ],
)
def test_clauses_that_state_different_facts_are_separate(marked):
    assert units(marked.replace("|", "")) == [unit.strip() for unit in marked.split("|")]


@pytest.mark.parametrize(
    "text",
    [
        "I sold the van and bought a scooter.",
        "I left the bakery and I now work at a mill.",
        "I used to live in Ghent but I live in Lille.",
        "I took up running again, so I'm not idle any more.",
        "I moved north because my mother is ill and I want to help.",
        "If I get the grant and I find a flat, I'll move.",
        "On Sunday my wife and I went rowing.",
        "It was sunny, so Priya and I went rowing.",
        "I bought a loom and I love it.",
        "I like cheese and pickle.",
        "I want to travel and work in Peru.",
        "i love the town i live in",
        "i think i have a cold",
        'He wrote "I am well and I miss home" on the card.',
    ],
)
def test_corrections_reasons_and_conditions_stay_whole(text):
    assert units(text) == [text]


def test_a_long_sentence_is_split_between_words():
    text = " ".join(f"word{number}" for number in range(500))
    assert [word for unit in units(text) for word in unit.split()] == text.split()
    assert_covers(text)


@pytest.mark.parametrize("piece", ["a\n", "Go. ", ".", "x", "I am a and ", "[image: ", "```", "我，", "\u0301", "😀 "])
def test_the_longest_turn_has_a_bounded_number_of_units(piece):
    assert len(assert_covers(piece * (MAX_TEXT_CHARS // len(piece)))) <= MAX_UNITS


PIECES = [". ", "!", "\n", " and I live ", "I work at a mill", "```", "[image: a]", "。", "Dr.", "\x1c", " ", "w" * 150]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=6), max_size=30).map("".join))
def test_units_hold_every_character_once(text):
    assert_covers(text)
