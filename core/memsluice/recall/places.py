"""The place that a query names."""

import regex

from memsluice.text.date_words import CALENDAR_WORDS
from memsluice.text.terms import STOP_WORDS

_PLACE = regex.compile(
    r"\b(?:[Ii]n|[Aa]t|near|to|from|visit(?:ed|ing)?) (?:the )?(\p{Lu}[\p{L}-]++(?: \p{Lu}[\p{L}-]++){0,3}+)(?!['’]s)"
)


def place_in(query: str) -> str | None:
    names = (match[1] for match in _PLACE.finditer(query))
    return next((name for name in names if name.split()[0].lower() not in CALENDAR_WORDS | STOP_WORDS), None)
