"""English ways to name a time by its distance from today."""

from datetime import timedelta

import regex

from memsluice.text import periods
from memsluice.text.date_words import COUNT, NOT_OWNED, ONES, WEEKDAY, WEEKDAYS, WHICH, bounds_of, number_of
from memsluice.text.periods import Unit
from memsluice.text.phrases import STEPS, Phrase, Rules, any_of
from memsluice_schemas.memories import Period

_UNITS: dict[str, tuple[Unit, int]] = {
    "day": ("day", 1), "night": ("day", 1), "week": ("week", 1), "wk": ("week", 1), "fortnight": ("week", 2),
    "month": ("month", 1), "mo": ("month", 1), "year": ("year", 1), "yr": ("year", 1), "decade": ("year", 10),
}  # fmt: skip
_NEAR_DAYS = {
    words: days
    for days, spellings in {
        -2: "day before yesterday|night before last",
        -1: "yesterday|yday|yest|last night|last nite",
        0: "today|2day|tonight|tonite|2nite|this morning|this morn|this afternoon|this evening",
        1: "tomorrow|tmrw|tmr|tmw|tomoz|2moro|2morrow|tommorow|tomorow|tommorrow",
        2: "day after tomorrow",
    }.items()
    for words in spellings.split("|")
}

_UNIT = rf"(?P<unit>{any_of(_UNITS)})s?\b"
# "Two or three" and "less than three" reach below their count; "over two" and "two and a half" reach above it.
_FEWER = rf"(?:(?P<fewer>[0-9]{{1,3}}|{any_of(ONES)})(?: ?[-–] ?| or )|(?P<under>less than|under) )"
_A_BIT = r"(?P<bit>\.[0-9]+| or (?:two|so)|,? and (?:a half|\w+ (?:day|week|month)s?))?"
_AMOUNT = rf"(?<![.,]|half |hundred (?:and )?)(?:{_FEWER}|(?P<bit>over|more than) )?{COUNT}{_A_BIT} ?{_UNIT}{_A_BIT}"
_ANY_WEEKDAY = any_of(WEEKDAYS)
_WEEKEND = r"(?P<weekend>weekend|wknd)\b"
_TITLE = regex.compile(r"(?<=\bThe )Day [AB]|(?<=\p{Ll} \p{Lu}\p{L}+ )Today")
_NOWADAYS = regex.compile(
    r"(?<=(?<!\b(?:the|my|our|his|her|their) )\b(?:kids|children|teens|teenagers|people|society) )"
    r"today (?:are|is|have|has|do|does|can)(?:n?['’]?t)?\b(?! (?:i|we|you)\b)",
    regex.I,
)

rule = Rules(
    near=[regex.split("[ 2]", words)[-1] for words in _NEAR_DAYS],
    ago=["ago"],
    unit=[*_UNITS, *(f"{unit}s" for unit in _UNITS)],
    weekend=["weekend", "weekends", "wknd"],
    weekday=[*WEEKDAYS, *(f"{name}s" for name in WEEKDAYS)],
)


def _counts(phrase: Phrase) -> tuple[Unit, int, int]:
    """The unit, and the least and most of it that the phrase can mean."""
    unit, size = _UNITS[phrase["unit"]]
    least, most = bounds_of(phrase["count"])
    if phrase["fewer"] or phrase["under"]:
        least = min(least, number_of(phrase["fewer"] or "0"))
    return unit, least * size, (most + bool(phrase["bit"])) * size


def _away(phrase: Phrase, sign: int) -> Period:
    unit, least, most = _counts(phrase)
    if phrase["exactly"] and least == most:
        return periods.day(periods.moved(phrase.today + timedelta(_NEAR_DAYS[phrase["exactly"]]), unit, sign * least))
    first, last = sorted([sign * least, sign * most])
    return periods.spanning(periods.distant(phrase.today, unit, first), periods.distant(phrase.today, unit, last))


@rule("near", rf"\b(?:(?!last)|{NOT_OWNED})(?<!\ba (?=2))(?P<word>{any_of(_NEAR_DAYS)})\b")
def _near_day(phrase: Phrase) -> Period | None:
    if any(pattern.match(phrase.match.string, phrase.match.start()) for pattern in (_TITLE, _NOWADAYS)):
        return None
    return periods.shifted(phrase.today, "day", _NEAR_DAYS[phrase["word"]])


@rule("ago", rf"\b{COUNT} ?(?P<clock>hour|hr|minute|min)s? ago\b")
def _by_the_clock(phrase: Phrase) -> Period:
    """Its `today` is the day that it was, `elapsed` ago."""
    return periods.day(phrase.today)


def elapsed(phrase: Phrase) -> timedelta:
    """How far a phrase such as "three hours ago" turns the clock back."""
    if not phrase["clock"]:
        return timedelta()
    return timedelta(minutes=bounds_of(phrase["count"])[0] * (60 if phrase["clock"].startswith("h") else 1))


@rule("unit", r"\bthe other (?:day|night)\b")
def _the_other_day(phrase: Phrase) -> Period | None:
    """Too vague to date a record, but it narrows a search."""
    return Period(start=phrase.today - timedelta(14), end=phrase.today - timedelta(1)) if phrase.query else None


@rule("unit", rf"\b{WHICH} (?P<unit>week|wk|month|year|yr)\b(?! of\b)")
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
    return periods.shifted(phrase.today, unit, STEPS.get(phrase["which"] or "this", 1))


@rule(
    "unit",
    rf"\b(?:(?:the|these|this) |(?<=\b(?:in|over|for) )|{NOT_OWNED}(?=\w+ (?:few|couple)))"
    rf"(?P<way>last|past|next|coming) {COUNT} {_UNIT}(?! of\b)",
)
@rule(
    "unit",
    rf"\b(?:the (?P<way>past|coming)|(?<=\b(?:in|over|for|within|during) )the (?P<way>last|next)) {_UNIT}(?! of\b)",
)
def _rolling(phrase: Phrase) -> Period:
    unit, _, most = _counts(phrase)
    other = periods.moved(phrase.today, unit, most if phrase["way"] in ("next", "coming") else -most)
    return Period(start=min(other, phrase.today), end=max(other, phrase.today))


@rule("unit", rf"\b{_AMOUNT} ago(?: (?P<exactly>today|yesterday|tomorrow))?\b")
@rule("unit", rf"\b{_AMOUNT} back\b(?<!\b(?:push\w*|set|put|turn\w*|roll\w*)(?: \w+){{3,6}})")
def _ago(phrase: Phrase) -> Period:
    return _away(phrase, -1)


@rule("unit", r"\bhalf a year ago\b")
def _half_a_year_ago(phrase: Phrase) -> Period:
    return periods.shifted(phrase.today, "month", -6)


@rule("unit", rf"\b{_AMOUNT} from (?:(?P<now>now)|(?P<exactly>today|tomorrow))\b")
@rule("unit", r"\b(?P<count>a) (?P<unit>week|fortnight) (?P<exactly>today|tomorrow)\b")
@rule("unit", rf"\b(?<!\b(?:times|once|twice) )in (?:about |around |exactly |just |like )?{_AMOUNT}")
def _ahead(phrase: Phrase) -> Period | None:
    # "I read it in two days" is how long it took.
    return _away(phrase, 1) if phrase["now"] or phrase["exactly"] or phrase.direction == "future" else None


@rule(
    "unit",
    r"\bfor (?<=(?:['’]ve|\bhave|\bhas|\bive|['’]s) (?!booked|reserved|signed|(?:rent|hir)ed an? )"
    rf"(?:been|had|known|\w+ed)\b[^.!?]{{0,80}})(?:about |around |over |almost |nearly )?{COUNT} {_UNIT}(?! before)",
)
def _lasting(phrase: Phrase) -> Period | None:
    unit, least, most = _counts(phrase)
    began = periods.distant(phrase.today, unit, -most)
    return periods.spanning(began, periods.day(phrase.today)) if least == most else None


@rule("weekend", rf"\b(?:{WHICH}|(?<=\b(?:over|at|on|for|during|since) )the) {_WEEKEND}(?! of\b)")
@rule("weekend", rf"\bthe {_WEEKEND}(?= before| after)")
@rule("weekend", rf"\b{COUNT} weekends? ago\b")
def _weekend(phrase: Phrase) -> Period | None:
    if phrase["count"]:
        least, most = bounds_of(phrase["count"])
        return periods.spanning(periods.weekend(phrase.today, -most), periods.weekend(phrase.today, -least))
    if phrase["which"] == "next":
        return periods.weekend(phrase.today, 1)
    return periods.recurring(lambda weeks: periods.weekend(phrase.today, weeks), phrase.today, phrase.direction)


@rule("weekday", rf"\b{WEEKDAY}(?=,? (?:of )?(?:last|this|next) week\b)")
@rule("weekday", rf"\b(?:(?=\w+[-–]{_ANY_WEEKDAY}\b)|(?<=\b{_ANY_WEEKDAY}[-–])){WEEKDAY}")
@rule("weekday", rf"\b(?:the )?{WEEKDAY}(?<=day)(?= before| after)")
@rule(
    "weekday",
    rf"\b(?:{WHICH} (?!(?<=this )(?-i:sun|sat well)\b)"
    r"|(?<=\b(?:on|until|till|by|since|(?:last|this|next) week,?) )(?!sun\b)"
    r"|(?<!\b(?:good|black|cyber|happy|an?|the|that|one|my|easter|first|last) )"
    r"(?=\w+day\b(?!(?-i: \p{Lu}\w+ \p{Lu}\p{Ll}))))"
    rf"{WEEKDAY}(?! (?:school|roast|league|club|class|is my fav|(?:morning|afternoon|evening|night)s))",
)
def _weekday(phrase: Phrase) -> Period | None:
    number, direction = WEEKDAYS[phrase["weekday"]], phrase.direction
    if not phrase["which"] and direction:
        # On a Friday, people call that day "today".
        direction = "last" if direction in ("past", "last") else "next"
    return periods.recurring(lambda weeks: periods.weekday(phrase.today, number, weeks), phrase.today, direction)


@rule("weekday", rf"\b{COUNT} (?P<weekday>{_ANY_WEEKDAY})s (?P<ago>ago)\b")
@rule("weekday", rf"\b{COUNT} weeks? (?:on|from) {WEEKDAY}")
def _counted_weekday(phrase: Phrase) -> Period:
    number, count, today = WEEKDAYS[phrase["weekday"]], number_of(phrase["count"]), phrase.today
    if phrase["ago"]:
        return periods.weekday(today, number, (number < today.weekday()) - count)
    return periods.weekday(today, number, (number <= today.weekday()) + count)
