import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsluice.text.quantities import in_digits, numbers_in


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("two children", "2 children"),
        ("Twenty-three goats", "23 goats"),
        ("half an hour", "30 minutes"),
        ("an hour and a half", "90 minutes"),
        ("two and a half hours", "150 minutes"),
        ("a fortnight", "two weeks"),
        ("a dozen eggs at noon", "12 eggs at 12pm"),
        ("£78k", "£78,000"),
        ("twice a week", "two times a week"),
    ],
)
def test_spellings_of_one_quantity_agree(one, other):
    assert in_digits(one) == in_digits(other)


@pytest.mark.parametrize("text", ["someone often phones", "$20 an hour", "version 3.10.1", "i once lived there"])
def test_other_words_stay(text):
    assert in_digits(text) == text


@given(st.lists(st.sampled_from(["one", "twenty", "half", "an", "hour", "1.5", "9k", "3,000", ".", "-", "x"])))
def test_any_words_give_numbers_that_were_written_in_digits(words):
    text = " ".join(words)
    assert all(number in in_digits(text) for number in numbers_in(text))
