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
