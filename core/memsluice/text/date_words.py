"""The English words of the calendar."""

import regex

from memsluice.text.phrases import any_of, numbered

MONTHS = numbered(
    """january|jan february|feb march|mar april|apr may june|jun july|jul august|aug september|sept|sep october|oct
    november|nov december|dec"""
)
WEEKDAYS = numbered(
    "monday|mon tuesday|tues|tue wednesday|weds|wed thursday|thurs|thur|thu friday|fri saturday|sat sunday|sun", 0
)
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
ONES = numbered(
    """one|a|an two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen"""
)
TENS = {name: 10 * tens for name, tens in numbered("twenty thirty forty fifty sixty seventy eighty ninety", 2).items()}
ORDINALS = numbered(
    """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
) | {"thirtieth": 30}
_NUMBERS = ONES | TENS | ORDINALS

WEEKDAY = rf"(?P<weekday>{any_of(WEEKDAYS)})\b"
# In "my last year of school", "last" is not counted from today.
WHICH = r"(?<!\b(?:the|my|our|his|her|their|your|its|every|at) )(?P<which>this past|this coming|last|next|this)"

CALENDAR_WORDS = frozenset([*MONTHS, *WEEKDAYS, *SEASONS, "christmas", "xmas", "easter", "halloween"])


def number_of(words: str) -> int:
    """The value of "3rd", "third" or "twenty-three"."""
    digits = regex.match(r"[0-9]+", words)
    return int(digits.group()) if digits else sum(_NUMBERS[word] for word in regex.split("[- ]", words))
