"""English ways to name a time by its distance from today."""

from memsluice.text import periods
from memsluice.text.date_words import ONES, TENS, WEEKDAY, WEEKDAYS, WHICH, number_of
from memsluice.text.periods import Unit
from memsluice.text.phrases import STEPS, Phrase, Rules, any_of
from memsluice_schemas.memories import Period

_UNITS: dict[str, tuple[Unit, int]] = {
    "day": ("day", 1), "night": ("day", 1), "week": ("week", 1), "wk": ("week", 1), "fortnight": ("week", 2),
    "month": ("month", 1), "mo": ("month", 1), "year": ("year", 1), "yr": ("year", 1), "decade": ("year", 10),
}  # fmt: skip
_NEAR_DAYS = {
    "day before yesterday": -2, "night before last": -2, "yesterday": -1, "yday": -1, "last night": -1, "today": 0,
    "tonight": 0, "tonite": 0, "this morning": 0, "this afternoon": 0, "this evening": 0, "tomorrow": 1, "tmrw": 1,
    "tmr": 1, "tomoz": 1, "tommorow": 1, "tomorow": 1, "tommorrow": 1, "day after tomorrow": 2, "hours ago": 0,
    "hour ago": 0, "minutes ago": 0,
}  # fmt: skip

_COUNT = (
    rf"(?P<count>[0-9]{{1,3}}|(?:a )?couple(?: of)?|(?:a )?few|several"
    rf"|{any_of(TENS)}(?:[- ]{any_of(ONES)})?|{any_of(ONES)})"
)
_UNIT = rf"(?P<unit>{any_of(_UNITS)})s?\b"

rule = Rules(
    near=["night", *(words.split()[-1] for words in _NEAR_DAYS)],
    unit=[*_UNITS, *(f"{unit}s" for unit in _UNITS)],
    weekend=["weekend", "weekends"],
    weekday=[*WEEKDAYS, *(f"{name}s" for name in WEEKDAYS)],
)


def _counts(phrase: Phrase) -> tuple[Unit, int, int]:
    """The unit, and the least and most of it that the phrase can mean."""
    unit, size = _UNITS[phrase["unit"]]
    if "few" in phrase["count"] or phrase["count"] == "several":
        return unit, 2 * size, 5 * size
    count = 2 if "couple" in phrase["count"] else number_of(phrase["count"] or "1")
    return unit, count * size, count * size


@rule("near", rf"\b(?<!\b(?:the|my|our|his|her|their) (?=last))(?P<word>{any_of(_NEAR_DAYS)})\b")
def _near_day(phrase: Phrase) -> Period:
    return periods.shifted(phrase.today, "day", _NEAR_DAYS[phrase["word"]])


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


@rule("unit", r"\bhalf a year ago\b")
def _half_a_year_ago(phrase: Phrase) -> Period:
    return periods.shifted(phrase.today, "month", -6)


@rule("unit", rf"\b{_COUNT} {_UNIT} from (?P<sure>now|today)\b")
@rule("unit", r"\b(?P<count>a) (?P<unit>week|fortnight) (?P<sure>today)\b")
@rule("unit", rf"\bin (?:about |around |exactly |just |like )?{_COUNT} {_UNIT}")
def _ahead(phrase: Phrase) -> Period | None:
    # "I read it in two days" is how long it took.
    if not phrase["sure"] and phrase.direction != "future":
        return None
    unit, least, most = _counts(phrase)
    return periods.spanning(periods.distant(phrase.today, unit, least), periods.distant(phrase.today, unit, most))


@rule(
    "unit",
    rf"\bfor (?<=(?:['’]ve|\bhave|\bhas|\bive|['’]s) (?:been|had|known|\w+ed)\b[^.!?]{{0,80}})"
    rf"(?:about |around |over |almost |nearly )?{_COUNT} {_UNIT}",
)
def _lasting(phrase: Phrase) -> Period | None:
    unit, least, most = _counts(phrase)
    began = periods.distant(phrase.today, unit, -most)
    return periods.spanning(began, periods.day(phrase.today)) if least == most else None


@rule("weekend", rf"\b(?:{WHICH}|(?<=\b(?:over|at|on|for|during) )the) weekend\b(?! of\b)")
@rule("weekend", rf"\b{_COUNT} weekends? ago\b")
def _weekend(phrase: Phrase) -> Period | None:
    if phrase["count"]:
        return periods.weekend(phrase.today, -(2 if "couple" in phrase["count"] else number_of(phrase["count"])))
    if phrase["which"] == "next":
        return periods.weekend(phrase.today, 1)
    return periods.recurring(lambda weeks: periods.weekend(phrase.today, weeks), phrase.today, phrase.direction)


@rule("weekday", rf"\b(?P<step>last|this|next) week,? (?:on )?{WEEKDAY}")
@rule("weekday", rf"\b{WEEKDAY},? (?:of )?(?P<step>last|this|next) week\b")
@rule(
    "weekday",
    rf"\b(?:{WHICH} |(?<=\b(?:on|until|till|by|since) )(?!sun\b)"
    r"|(?<!\b(?:good|black|cyber|happy|an?|the|that|one|my|easter|first|last) )(?=\w+day\b))"
    rf"{WEEKDAY}(?! (?:school|roast|league|club|class))",
)
def _weekday(phrase: Phrase) -> Period | None:
    number, direction = WEEKDAYS[phrase["weekday"]], phrase.direction
    if phrase["step"]:
        return periods.weekday(phrase.today, number, STEPS[phrase["step"]])
    if not phrase["which"] and direction:
        # On a Friday, people call that day "today".
        direction = "last" if direction == "past" else "next"
    return periods.recurring(lambda weeks: periods.weekday(phrase.today, number, weeks), phrase.today, direction)


@rule("weekday", rf"\b{_COUNT} (?P<weekday>{any_of(WEEKDAYS)})s (?P<ago>ago)\b")
@rule("weekday", rf"\b{_COUNT} weeks? (?:on|from) {WEEKDAY}")
def _counted_weekday(phrase: Phrase) -> Period:
    number, count, today = WEEKDAYS[phrase["weekday"]], number_of(phrase["count"]), phrase.today
    if phrase["ago"]:
        return periods.weekday(today, number, (number < today.weekday()) - count)
    return periods.weekday(today, number, (number <= today.weekday()) + count)
