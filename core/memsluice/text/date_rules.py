"""English and numeric ways to name a time. Each rule is a pattern, and the period that a match means."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import cast

import regex
from dateutil.easter import easter

from memsluice.text import periods
from memsluice.text.periods import Direction, Unit
from memsluice.text.tense import Tense, is_habit, tense_at
from memsluice_schemas.memories import Period


def numbered(names: str, first: int = 1) -> dict[str, int]:
    """Numbers the words in order. Spellings of one word are joined by "|"."""
    return {name: number for number, group in enumerate(names.split(), first) for name in group.split("|")}


def any_of(names: dict[str, int] | list[str]) -> str:
    return "(?:" + "|".join(sorted(names, key=len, reverse=True)) + ")"


MONTHS = numbered(
    """january|jan february|feb march|mar april|apr may june|jun july|jul august|aug september|sept|sep october|oct
    november|nov december|dec"""
)
WEEKDAYS = numbered(
    "monday|mon tuesday|tues|tue wednesday|weds|wed thursday|thurs|thur|thu friday|fri saturday|sat sunday|sun", 0
)
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_ONES = numbered(
    """one|a|an two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen"""
)
_TENS = {name: 10 * tens for name, tens in numbered("twenty thirty forty fifty sixty seventy eighty ninety", 2).items()}
_ORDINALS = numbered(
    """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
) | {"thirtieth": 30}
_NUMBERS = _ONES | _TENS | _ORDINALS
_UNITS: dict[str, tuple[Unit, int]] = {
    "day": ("day", 1), "night": ("day", 1), "week": ("week", 1), "wk": ("week", 1), "fortnight": ("week", 2),
    "month": ("month", 1), "mo": ("month", 1), "year": ("year", 1), "yr": ("year", 1), "decade": ("year", 10),
}  # fmt: skip
_HOLIDAYS = {
    "christmas eve": (12, 24), "christmas": (12, 25), "xmas": (12, 25), "boxing day": (12, 26), "halloween": (10, 31),
    "new years eve": (12, 31), "new years day": (1, 1), "valentines day": (2, 14),
}  # fmt: skip
_STEPS = {"last": -1, "this": 0, "next": 1}

_MONTH = rf"(?P<month>{any_of(MONTHS)})\b(?!['’]s)"
_WEEKDAY = rf"(?P<weekday>{any_of(WEEKDAYS)})\b"
_SEASON = rf"(?P<season>{any_of(SEASONS)})\b"
_DAY = rf"(?:[0-3]?[0-9](?:st|nd|rd|th)?|(?:twenty[- ]|thirty[- ])?{any_of(_ORDINALS)})\b"
_YEAR = r"(?:19|20)[0-9]{2}\b"
_NO_MEASURE = r"(?![.,:/]\d|\s?(?:%|[ap]\.?m\b|k?m\b|kg|hours|hrs|min|miles|steps|words|times|people|dollars|euros|calories|days|weeks|months|years))"
_OF_YEAR = rf"(?:\.?,? (?:of |in )?(?:(?P<year>{_YEAR}){_NO_MEASURE}|(?P<step>last|this|next) year\b)| ['’](?P<year>[0-9]{{2}})\b)"
_COUNT = rf"(?P<count>[0-9]{{1,3}}|(?:a )?couple(?: of)?|(?:a )?few|several|{any_of(_TENS)}(?:[- ]{any_of(_ONES)})?|{any_of(_ONES)})"
_UNIT = rf"(?P<unit>{any_of(list(_UNITS))})s?\b"
_WHICH = r"(?<!\b(?:the|my|our|his|her|their|your|its|every|at) )(?P<which>this past|this coming|last|next|this)"
_PART = r"(?:early|late|mid|(?:beginning|start|middle|end) of)[- ]"
_IN = r"(?<=\b(?:in|during|since|until|till|til|through|before|after|around|between|starting|as of|due|expires) )"
_PUT_OFF = r"(?<=\b(?:moved|pushed|postponed|rescheduled|delayed|changed|booked|scheduled|planned|set)\b[^.!?]{0,40} (?:to|for) )"
_TO = r"\s?(?:-|–|to|until|till|through)\s?"
_ARRANGED = regex.compile(rf"{_PUT_OFF}|(?<=\b(?:for|to) (?:the )?)", regex.I)


@dataclass
class Phrase:
    """A match, with what is needed to place it."""

    match: "regex.Match[str]"
    today: date
    query: bool

    def __getitem__(self, group: str) -> str:
        return (self.match[group] or "").lower() if group in self.match.re.groupindex else ""

    @cached_property
    def tense(self) -> Tense | None:
        text, (start, end) = self.match.string, self.match.span()
        if text[max(0, start - 6) : start].lower() == "since ":
            return "past"
        if not self.query and _ARRANGED.match(text, start):
            return "future"
        return tense_at(text, start, end) or ("past" if self.query else None)

    @property
    def direction(self) -> Direction | None:
        """Which occurrence of a weekday, month or season is meant; None for a habit, or if nothing tells."""
        if self["which"] in ("last", "this past"):
            return "last"
        if self["which"] in ("next", "this coming"):
            return "next"
        if not self["which"] and is_habit(self.match.string, *self.match.span()):
            return None
        if self.tense is None:
            return "future" if self["which"] else None
        return "past" if self.tense == "past" else "future"

    def yearly(self, in_year: Callable[[int], Period], otherwise: Direction | None = None) -> Period | None:
        if len(self["year"]) == 2:
            return in_year(self.today.year + 10 - (self.today.year + 10 - int(self["year"])) % 100)
        if self["year"] or self["step"]:
            return in_year(int(self["year"] or self.today.year + _STEPS[self["step"]]))
        direction = self.direction or (None if is_habit(self.match.string, *self.match.span()) else otherwise)
        return periods.recurring(lambda offset: in_year(self.today.year + offset), self.today, direction)


Resolver = Callable[[Phrase], Period | None]


@dataclass
class Rule:
    cue: str
    """The kind of word that a text must hold for the pattern to be worth trying."""
    source: str
    resolve: Resolver

    @cached_property
    def pattern(self) -> "regex.Pattern[str]":
        return regex.compile(self.source, regex.I)


RULES: list[Rule] = []
CUES = {
    **dict.fromkeys(MONTHS, "month"),
    **dict.fromkeys(WEEKDAYS, "weekday"),
    **dict.fromkeys(SEASONS, "season"),
    **dict.fromkeys([*_UNITS, *(f"{unit}s" for unit in _UNITS), "weekend", "weekends"], "unit"),
    **dict.fromkeys(["christmas", "xmas", "boxing", "halloween", "eve", "valentine", "valentines", "easter"], "feast"),
}
_NEAR_DAYS = {
    "day before yesterday": -2, "night before last": -2, "yesterday": -1, "yday": -1, "last night": -1, "today": 0,
    "tonight": 0, "tonite": 0, "this morning": 0, "this afternoon": 0, "this evening": 0, "tomorrow": 1, "tmrw": 1,
    "tmr": 1, "tomoz": 1, "tommorow": 1, "tomorow": 1, "tommorrow": 1, "day after tomorrow": 2, "hours ago": 0,
    "hour ago": 0, "minutes ago": 0,
}  # fmt: skip


def rule(cue: str, source: str) -> Callable[[Resolver], Resolver]:
    def register(resolve: Resolver) -> Resolver:
        RULES.append(Rule(cue, source, resolve))
        return resolve

    return register


def _number(words: str) -> int:
    digits = regex.match(r"[0-9]+", words)
    return int(digits.group()) if digits else sum(_NUMBERS[word] for word in regex.split("[- ]", words))


def _counts(phrase: Phrase) -> tuple[Unit, int, int]:
    """The unit, and the least and most of it that the phrase can mean."""
    unit, size = _UNITS[phrase["unit"]]
    if "few" in phrase["count"] or phrase["count"] == "several":
        return unit, 2 * size, 5 * size
    count = 2 if "couple" in phrase["count"] else _number(phrase["count"] or "1")
    return unit, count * size, count * size


@rule(
    "digit",
    rf"(?<![\w/.-])(?P<year>{_YEAR})(?P<mark>[-/.])(?P<month>[01]?[0-9])(?P=mark)(?P<day>[0-3]?[0-9])(?![\d/-])",
)
def _year_first(phrase: Phrase) -> Period:
    return periods.day(date(int(phrase["year"]), int(phrase["month"]), int(phrase["day"])))


@rule(
    "digit",
    rf"(?<![\w/.-])(?P<a>[0-3]?[0-9])(?P<mark>[-/.])(?P<b>[0-3]?[0-9])(?P=mark)(?P<year>{_YEAR}|(?<=/)[0-9]{{2}}\b)",
)
@rule("digit", r"(?<=\b(?:on|until|since|due) )(?!24/7)(?P<a>[0-3]?[0-9])/(?P<b>[0-3]?[0-9])(?![\d/]| (?:of|inch))")
def _numeric(phrase: Phrase) -> Period | None:
    day, month = int(phrase["a"]), int(phrase["b"])
    if month > 12:
        day, month = month, day
    elif day <= 12 and day != month and phrase["mark"] != ".":
        return None  # 03/04 is March or April, by country
    return phrase.yearly(lambda year: periods.day(date(year, month, day)), "nearest")


@rule(
    "month",
    rf"\b(?:{_WEEKDAY},? )?(?:the )?(?<![\d:.,$£€])(?P<day>{_DAY})(?:{_TO}(?:the )?(?P<last>{_DAY}))?(?: of |[ -])?{_MONTH}{_OF_YEAR}?",
)
@rule(
    "month",
    rf"\b(?:{_WEEKDAY},? )?{_MONTH}\.? (?:the )?(?P<day>{_DAY})(?:{_TO}(?P<last>{_DAY}))?{_NO_MEASURE}{_OF_YEAR}?",
)
def _day_of_month(phrase: Phrase) -> Period | None:
    month, first = MONTHS[phrase["month"]], _number(phrase["day"])
    last = max(first, _number(phrase["last"] or phrase["day"]))
    if phrase.match["month"] in ("may", "march", "mar") and not _surely_a_date(phrase):
        return None
    if (
        regex.fullmatch(r"[a-z]+ [a-z]+", phrase.match.group().lower())
        and phrase.match.start("day") == phrase.match.start()
    ):
        return None  # "my first March in Oslo"
    return phrase.yearly(lambda year: Period(start=date(year, month, first), end=date(year, month, last)), "nearest")


def _surely_a_date(phrase: Phrase) -> bool:
    """Tells "on 12 may" from "12 may come"."""
    before = phrase.match.string[max(0, phrase.match.start() - 8) : phrase.match.start()]
    introduced = regex.search(r"\b(?:on|from|until|till|since|by|is|for|to|due) $", before, regex.I)
    return bool(
        introduced or phrase["year"] or phrase["weekday"] or regex.search(r"\d[a-z]| of ", phrase.match.group())
    )


@rule("month", rf"\b{_MONTH}{_OF_YEAR}")
@rule("month", rf"\b(?:{_IN}|{_PUT_OFF}|{_PART}|{_WHICH} ){_MONTH}{_OF_YEAR}?")
def _month(phrase: Phrase) -> Period | None:
    if phrase["which"] == "this" and phrase.match["month"] == "may":
        return None
    return phrase.yearly(lambda year: periods.month(year, MONTHS[phrase["month"]]))


@rule("month", rf"(?<=\b(?:from|between) ){_MONTH}(?:{_TO}| and )(?P<last>{any_of(MONTHS)})\b{_OF_YEAR}?")
def _months(phrase: Phrase) -> Period | None:
    first = MONTHS[phrase["month"]]
    return phrase.yearly(lambda year: periods.month(year, first, (MONTHS[phrase["last"]] - first) % 12 + 1))


@rule("month", rf"\b(?P<nth>first|second|third|last) week(?P<end>end)? (?:of|in) {_MONTH}{_OF_YEAR}?")
def _week_of_month(phrase: Phrase) -> Period | None:
    def in_year(year: int) -> Period:
        whole = periods.month(year, MONTHS[phrase["month"]])
        is_last = phrase["nth"] == "last"
        start = whole.end - timedelta(6) if is_last else whole.start + timedelta(weeks=_number(phrase["nth"]) - 1)
        if phrase["end"]:
            return periods.weekend(start + timedelta(1), 0)
        return Period(start=start, end=start + timedelta(6), precision="week")

    return phrase.yearly(in_year, "nearest")


@rule(
    "digit",
    r"(?<=\b(?:on|until|till|by|since|due|for|to) )the (?P<day>[0-3]?[0-9])(?:st|nd|rd|th)(?= ?(?:[.,!?]|$)| (?:at|and|so|for|to|but|in|with|i)\b)",
)
def _day_alone(phrase: Phrase) -> Period | None:
    def in_month(offset: int) -> Period:
        return periods.day(periods.moved(phrase.today, "month", offset).replace(day=int(phrase["day"])))

    return periods.recurring(in_month, phrase.today, phrase.direction)


@rule("digit", rf"\b(?:{_IN}|{_PART}|(?<=\b(?:class of|year|circa) ))(?P<year>{_YEAR}){_NO_MEASURE}(?!-\d)")
@rule("digit", r"(?<=\b(?:in|since) )['’](?P<year>[0-9]{2})\b")
def _year(phrase: Phrase) -> Period | None:
    return phrase.yearly(periods.year)


@rule("digit", rf"(?:{_IN}|(?<=\bfrom |\())(?P<year>{_YEAR})(?:{_TO}| and )(?P<last>{_YEAR}){_NO_MEASURE}")
def _years(phrase: Phrase) -> Period | None:
    first, last = int(phrase["year"]), int(phrase["last"])
    return (
        periods.spanning(periods.year(first), periods.year(last)) if first <= last <= phrase.today.year + 10 else None
    )


@rule("any", rf"\b(?<!\b(?:the|my|our|his|her|their) (?=last))(?P<word>{any_of(_NEAR_DAYS)})\b")
def _near_day(phrase: Phrase) -> Period:
    return periods.shifted(phrase.today, "day", _NEAR_DAYS[phrase["word"]])


@rule("unit", rf"\b{_WHICH} (?P<unit>week|wk|month|year|yr)\b(?! of\b)")
@rule("unit", r"\bthe (?P<unit>week|month|year) (?P<twice>before last|after next)\b(?! (?:week|month|year))")
@rule("unit", r"\b(?:end|start|beginning|rest) of the (?P<unit>week|month|year)\b")
def _calendar_unit(phrase: Phrase) -> Period | None:
    unit = _UNITS[phrase["unit"]][0]
    if phrase["twice"]:
        return periods.shifted(phrase.today, unit, -2 if phrase["twice"] == "before last" else 2)
    if phrase["which"] == "this past":
        return _rolling(phrase)
    if not phrase["which"] and phrase.direction != "future":
        return None
    return periods.shifted(phrase.today, unit, _STEPS.get(phrase["which"] or "this", 1))


@rule("unit", rf"\b(?:the|these|this) (?P<way>last|past|next|coming) {_COUNT} {_UNIT}(?! of\b)")
@rule(
    "unit",
    rf"\b(?:the (?P<way>past|coming)|(?<=\b(?:in|over|for|within|during) )the (?P<way>last|next)) {_UNIT}(?! of\b)",
)
def _rolling(phrase: Phrase) -> Period:
    unit, _, most = _counts(phrase)
    other = periods.moved(phrase.today, unit, most if phrase["way"] in ("next", "coming") else -most)
    return Period(start=min(other, phrase.today), end=max(other, phrase.today))


@rule("unit", rf"\b(?<![.,]|half ){_COUNT} ?{_UNIT}(?: and a half)? (?:ago|back)\b")
def _ago(phrase: Phrase) -> Period:
    unit, least, most = _counts(phrase)
    return periods.spanning(periods.distant(phrase.today, unit, -most), periods.distant(phrase.today, unit, -least))


@rule("unit", rf"\b{_COUNT} {_UNIT} from (?P<sure>now|today)\b")
@rule("unit", rf"\bin (?:about |around |exactly |just |like )?{_COUNT} {_UNIT}")
def _ahead(phrase: Phrase) -> Period | None:
    # "I read it in two days" is how long it took.
    if not phrase["sure"] and phrase.direction != "future":
        return None
    unit, least, most = _counts(phrase)
    return periods.spanning(periods.distant(phrase.today, unit, least), periods.distant(phrase.today, unit, most))


@rule(
    "unit",
    rf"\bfor (?<=(?:['’]ve|\bhave|\bhas|\bive|['’]s) (?:been|had|known|\w+ed)\b[^.!?]{{0,80}})(?:about |around |over |almost |nearly )?{_COUNT} {_UNIT}",
)
def _lasting(phrase: Phrase) -> Period | None:
    unit, least, most = _counts(phrase)
    began = periods.distant(phrase.today, unit, -most)
    return periods.spanning(began, periods.day(phrase.today)) if least == most else None


@rule("unit", rf"\b(?:{_WHICH}|(?<=\b(?:over|at|on|for|during) )the) weekend\b(?! of\b)")
@rule("unit", rf"\b{_COUNT} weekends? ago\b")
def _weekend(phrase: Phrase) -> Period | None:
    if phrase["count"]:
        return periods.weekend(phrase.today, -(2 if "couple" in phrase["count"] else _number(phrase["count"])))
    if phrase["which"] == "next":
        return periods.weekend(phrase.today, 1)
    return periods.recurring(lambda weeks: periods.weekend(phrase.today, weeks), phrase.today, phrase.direction)


@rule("weekday", rf"\b(?P<step>last|this|next) week,? (?:on )?{_WEEKDAY}")
@rule("weekday", rf"\b{_WEEKDAY},? (?:of )?(?P<step>last|this|next) week\b")
@rule(
    "weekday",
    rf"\b(?:{_WHICH} |(?<=\b(?:on|until|till|by|since) )(?!sun\b)|(?<!\b(?:good|black|cyber|happy|an?|the|that|one|my|easter|first|last) )(?=\w+day\b)){_WEEKDAY}(?! (?:school|roast|league|club|class))",
)
def _weekday(phrase: Phrase) -> Period | None:
    number, direction = WEEKDAYS[phrase["weekday"]], phrase.direction
    if phrase["step"]:
        return periods.weekday(phrase.today, number, _STEPS[phrase["step"]])
    if not phrase["which"] and direction:
        # On a Friday, people call that day "today".
        direction = "last" if direction == "past" else "next"
    return periods.recurring(lambda weeks: periods.weekday(phrase.today, number, weeks), phrase.today, direction)


@rule("season", rf"\b{_SEASON}{_OF_YEAR}")
@rule("season", rf"\b(?:{_WHICH} |(?<=\b(?:in|over|during|since|until) )(?:the )?){_SEASON}{_OF_YEAR}?")
def _season(phrase: Phrase) -> Period | None:
    def in_year(year: int) -> Period:
        return periods.month(year, SEASONS[phrase["season"]], 3)

    if phrase["which"] == "this" and phrase.tense in (None, "present") and phrase["season"] != "winter":
        return in_year(phrase.today.year)
    if phrase.tense == "present" and not (phrase["which"] or phrase["year"] or phrase["step"]):
        return None  # "it is cold in winter"
    return phrase.yearly(in_year)


@rule(
    "any",
    rf"\b(?:{_WHICH} |(?<=\b(?:on|at|over|for|since|until) ))(?P<feast>christmas(?: eve)?|xmas|boxing day|halloween|easter|new year['’]?s (?:eve|day)|valentine['’]?s day)\b{_OF_YEAR}?",
)
def _holiday(phrase: Phrase) -> Period | None:
    name = regex.sub("['’]", "", phrase["feast"])
    return phrase.yearly(
        lambda year: periods.day(cast(date, easter(year)) if name == "easter" else date(year, *_HOLIDAYS[name]))
    )
