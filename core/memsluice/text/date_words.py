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
# "Last" counts from today in "I saw her last year", but not in "my last year of school" or "when did I last fall".
NOT_OWNED = (
    r"(?<!\b(?:the|my|our|his|their|your|its|every|at|very|(?-i:a)) )"
    r"(?<!(?:^|[.!?] |\b(?:is|was|in|on|during|spent) |['’]s )her )(?<!(?:\bI|\bwe|(?<!\bit|\bthat)['’]s) (?=last))"
)
WHICH = rf"{NOT_OWNED}(?P<which>this past|this coming|last|next|this)"
COUNT = (
    rf"(?P<count>[0-9]{{1,3}}|(?:a )?couple(?: of)?|(?:a )?few|several"
    rf"|{any_of(TENS)}(?:[- ]{any_of(ONES)})?|{any_of(ONES)})"
)
# These may follow a bare day, as "floor" may not follow "on the 3rd".
DAY_ENDS = (
    r"(?= ?(?:[.,!?;)–-]|$)| (?:at|by|for|from|to|in|with|until|till|through|before|after|and(?! final| last)|so|but|if"
    r"|because|when|i|we|my|(?:of )?(?:last|this|next) month)\b)"
)

CALENDAR_WORDS = frozenset([*MONTHS, *WEEKDAYS, *SEASONS, "christmas", "xmas", "easter", "halloween"])


def number_of(words: str) -> int:
    """The value of "3rd", "third" or "twenty-three"."""
    digits = regex.match(r"[0-9]+", words)
    return int(digits.group()) if digits else sum(_NUMBERS[word] for word in regex.split("[- ]", words))


def bounds_of(count: str) -> tuple[int, int]:
    """The least and the most that a `COUNT` can mean."""
    if "few" in count or count == "several":
        return 2, 5
    number = 2 if "couple" in count else number_of(count or "1")
    return number, number
