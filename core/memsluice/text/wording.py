"""What the surface of a text shows: whether it asks, and whether its speaker is in it."""

import regex

_QUESTION_MARK = regex.compile(r"[?？؟]")
_FINAL_QUESTION_MARK = regex.compile(r"(?r)[?？؟][^\p{L}\p{N}]*$")
_FIRST_PERSON = regex.compile(r"\b(?:I|me|my|mine|we|our)\b", regex.I)


def has_question(text: str) -> bool:
    return bool(_QUESTION_MARK.search(text))


def ends_in_question(text: str) -> bool:
    return bool(_FINAL_QUESTION_MARK.match(text))


def has_first_person(text: str) -> bool:
    return bool(_FIRST_PERSON.search(text))


def opens_in_first_person(text: str) -> bool:
    return bool(_FIRST_PERSON.match(text))
