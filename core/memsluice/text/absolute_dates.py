"""English and numeric ways to name a place on the calendar."""

from datetime import date, timedelta

import regex
from dateutil.easter import easter

from memsluice.text import periods
from memsluice.text.date_words import DAY_ENDS, MONTHS, ORDINALS, SEASONS, WEEKDAY, WEEKDAYS, WHICH, number_of
from memsluice.text.phrases import DIGIT, PUT_OFF, Phrase, Rules, any_of
from memsluice_schemas.memories import Period

_HOLIDAYS = {
    "christmas eve": (12, 24), "christmas": (12, 25), "xmas": (12, 25), "boxing day": (12, 26), "halloween": (10, 31),
    "new years eve": (12, 31), "new years day": (1, 1), "valentines day": (2, 14),
}  # fmt: skip

_MONTH = rf"(?P<month>{any_of(MONTHS)})\b(?!['’]s)"
_SEASON = rf"(?P<season>{any_of(SEASONS)})\b"
_DAY = rf"(?:[0-3]?[0-9](?:st|nd|rd|th)?|(?:twenty[- ]|thirty[- ])?{any_of(ORDINALS)})\b"
_YEAR = r"(?:19|20)[0-9]{2}\b"
_NO_MEASURE = (
    r"(?![.,:/]\d|\s?(?:%|[ap]\.?m\b|k?m\b|kg|hours|hrs|min|miles|steps|words|times|people|dollars|euros|calories"
    r"|days|weeks|months|years|shares\b|pieces|\w+ (?:street|road|avenue)\b))"
)
_NO_SUM = (
    r"(?<!\b(?:spen[dt]|costs?|earn\w*|pa(?:y|ys|id)|saved?|owe|budget|price|rent|salary)(?: \w+)? (?:around|between) "
    r"|\b(?:went|rose|fell|dropped|up|down) from (?:\d+ to )?)"
)
_OF_YEAR = (
    rf"(?:\.?,? (?:of |in )?(?P<year>{_YEAR}){_NO_MEASURE}| (?:of )?(?P<step>last|this|next) year\b"
    r"| ['’](?P<year>[0-9]{2})\b)"
)
_PART = r"(?:early|late|mid|(?:beginning|start|middle|end) of)[- ]"
_IN = r"(?<=\b(?:in|during|since|until|till|til|through|before|after|around|between|starting|as of|due|expires) )"
_TO = r"\s?(?:-|–|to|until|till|through)\s?"
_TO_OR_AND = rf"(?:{_TO}|(?<=\bbetween (?:the )?\w+) and )"
_RANGE_END = r"(?<=\bfrom (?:\w+ ){1,3}to )"
_NO_FLOOR = r"(?<!\b(?:(?:i|we|they) live|live[sd]|living|(?:flat|apartment|office|room|desk)(?: is| was|['’]s)) on )"
# As the subject of a sentence, "this spring" may be a coil and "this fall" a tumble.
_A_THING = regex.compile(r"(?<=^|[.!?,] |\b(?:but|and|think) )this (?:spring|fall) (?:is|was|has|broke)\b", regex.I)
_SHOPPING_DAYS = 45

rule = Rules(
    digit=[DIGIT],
    month=MONTHS,
    season=SEASONS,
    feast=["christmas", "xmas", "boxing", "halloween", "easter", "valentine", "valentines", "new"],
)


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
@rule("digit", rf"(?<=\b(?:on|until|since|due) )(?!24/7)(?P<a>[0-3]?[0-9])/(?P<b>[0-3]?[0-9]){DAY_ENDS}")
def _numeric(phrase: Phrase) -> Period | None:
    day, month = int(phrase["a"]), int(phrase["b"])
    if month > 12:
        day, month = month, day
    elif day <= 12 and day != month and phrase["mark"] != ".":
        return None  # 03/04 is March or April, by country
    return phrase.yearly(lambda year: periods.day(date(year, month, day)), "nearest")


@rule(
    "month",
    rf"\b(?:{WEEKDAY},? )?(?:the )?(?<![\d:.,$£€])(?P<day>{_DAY})(?:{_TO_OR_AND}(?:the )?(?P<last>{_DAY}))?"
    rf"(?: of |[ -])?{_MONTH}{_OF_YEAR}?",
)
@rule(
    "month",
    rf"\b(?:{WEEKDAY},? )?{_MONTH}\.? (?:the )?(?P<day>{_DAY})(?:{_TO_OR_AND}(?P<last>{_DAY}))?"
    rf"{_NO_MEASURE}{_OF_YEAR}?",
)
def _day_of_month(phrase: Phrase) -> Period | None:
    month, first = MONTHS[phrase["month"]], number_of(phrase["day"])
    last = max(first, number_of(phrase["last"] or phrase["day"]))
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
    is_plain = regex.search(
        r"\d[a-z]| of |(?<!\b(?:i|we|you|they) )\b(?:may|mar\w*) \d", before + phrase.match.group(), regex.I
    )
    return bool(introduced or phrase["year"] or phrase["weekday"] or is_plain)


@rule("month", rf"\b{_MONTH}{_OF_YEAR}")
@rule("month", rf"\b(?:{_IN}|{PUT_OFF}|{_RANGE_END}|{_PART}|{WHICH} ){_MONTH}{_OF_YEAR}?")
def _month(phrase: Phrase) -> Period | None:
    def in_year(year: int) -> Period:
        return periods.month(year, MONTHS[phrase["month"]])

    if phrase["which"] == "this" and phrase.match["month"] == "may":
        return None
    if phrase["which"] == "this" and phrase.tense is None:
        return periods.recurring(lambda offset: in_year(phrase.today.year + offset), phrase.today, "nearest")
    return phrase.yearly(in_year)


@rule("month", rf"(?<=\bfrom )(?!april|may|june|august|jan\b){_MONTH}")  # those are people's names too
def _from_month(phrase: Phrase) -> Period | None:
    # "It is the book from March" looks back, and "I am free from March" ahead.
    return None if phrase.tense == "present" else _month(phrase)


@rule("month", rf"(?<=\b(?:from|between) ){_MONTH}(?:{_TO}| and )(?P<last>{any_of(MONTHS)})\b{_OF_YEAR}?")
def _months(phrase: Phrase) -> Period | None:
    first = MONTHS[phrase["month"]]
    return phrase.yearly(lambda year: periods.month(year, first, (MONTHS[phrase["last"]] - first) % 12 + 1))


@rule("month", rf"\b(?P<nth>first|second|third|last) week(?P<end>end)? (?:of|in) {_MONTH}{_OF_YEAR}?")
def _week_of_month(phrase: Phrase) -> Period | None:
    def in_year(year: int) -> Period:
        whole = periods.month(year, MONTHS[phrase["month"]])
        is_last = phrase["nth"] == "last"
        start = whole.end - timedelta(6) if is_last else whole.start + timedelta(weeks=number_of(phrase["nth"]) - 1)
        if phrase["end"]:
            return periods.weekend(start + timedelta(1), 0)
        return Period(start=start, end=start + timedelta(6), precision="week")

    return phrase.yearly(in_year, "nearest")


@rule("digit", rf"\b{WEEKDAY},? the (?P<day>[0-3]?[0-9])(?:st|nd|rd|th)\b")
@rule("digit", r"\bthe (?P<day>[0-3]?[0-9])(?:st|nd|rd|th)(?= of (?:last|this|next) month)")
@rule(
    "digit",
    r"(?<=\b(?:on|from|to|until|till|by|since|due|for|(?:birthday|date|deadline)(?: is|['’]s)) )"
    rf"{_NO_FLOOR}the (?P<day>[0-3]?[0-9])(?:st|nd|rd|th){DAY_ENDS}",
)
def _day_alone(phrase: Phrase) -> Period | None:
    def in_month(offset: int) -> Period:
        when = periods.moved(phrase.today, "month", offset).replace(day=int(phrase["day"]))
        if phrase["weekday"] and (WEEKDAYS[phrase["weekday"]] != when.weekday() or abs(offset) > 1):
            raise ValueError("not in this month")
        return periods.day(when)

    return periods.recurring(in_month, phrase.today, "nearest" if phrase["weekday"] else phrase.direction)


@rule(
    "digit",
    rf"\b(?:{_IN}|{_RANGE_END}|{_PART}|(?<=\b(?:class of|year|circa) )"
    r"|(?<=\bfrom )(?=\d+ (?:to|until) (?:last|this|today)))"
    rf"(?P<year>{_YEAR})(?<={_NO_SUM}\d{{4}}){_NO_MEASURE}(?!-\d| (?:and|to) \d{{4}})",
)
@rule("digit", r"(?<=\b(?:in|since) )['’](?P<year>[0-9]{2})\b")
def _year(phrase: Phrase) -> Period | None:
    # "I finish around 1930" is a time of day.
    is_rough = phrase.match.string.endswith("around ", 0, phrase.match.start())
    return None if is_rough and phrase.tense != "past" else phrase.yearly(periods.year)


@rule(
    "digit",
    rf"(?:{_IN}|(?<=\bfrom |\()){_NO_SUM}(?P<year>{_YEAR})(?:{_TO}| and )(?P<last>{_YEAR})"
    rf"{_NO_MEASURE}(?! a day| per )",
)
def _years(phrase: Phrase) -> Period | None:
    first, last = int(phrase["year"]), int(phrase["last"])
    return (
        periods.spanning(periods.year(first), periods.year(last)) if first <= last <= phrase.today.year + 10 else None
    )


@rule("season", rf"\b{_SEASON}{_OF_YEAR}")
@rule("season", rf"\bthe {_SEASON}(?= before last| after next)")
@rule("season", rf"\b(?:{WHICH} |(?<=\b(?:in|over|during|since|until) )(?:the )?){_SEASON}{_OF_YEAR}?")
def _season(phrase: Phrase) -> Period | None:
    def in_year(year: int) -> Period:
        return periods.month(year, SEASONS[phrase["season"]], 3)

    if _A_THING.match(phrase.match.string, phrase.match.start()):
        return None
    if phrase["which"] == "this" and phrase.tense in (None, "present") and phrase["season"] != "winter":
        return in_year(phrase.today.year)
    if phrase.tense == "present" and not (phrase["which"] or phrase["year"] or phrase["step"]):
        return None  # "it is cold in winter"
    return phrase.yearly(in_year)


@rule(
    "feast",
    rf"\b(?:{WHICH} |(?<=\b(?:on|at|over|for|since|until|before|after|spent|spending) ))"
    r"(?P<feast>christmas(?: eve)?|xmas|boxing day|halloween|easter|new year['’]?s (?:eve|day)|valentine['’]?s day)"
    rf"\b(?! island){_OF_YEAR}?",
)
def _holiday(phrase: Phrase) -> Period | None:
    def in_year(year: int) -> Period:
        name = regex.sub("['’]", "", phrase["feast"])
        return periods.day(easter(year) if name == "easter" else date(year, *_HOLIDAYS[name]))

    # In December, "I bought a tree for Christmas" looks ahead.
    is_for = not phrase.query and phrase.match.string.endswith("for ", 0, phrase.match.start())
    if is_for and phrase.match.group() == phrase.match["feast"] and phrase.direction:
        coming = periods.recurring(lambda offset: in_year(phrase.today.year + offset), phrase.today, "future")
        if coming and (coming.start - phrase.today).days <= _SHOPPING_DAYS:
            return coming
    return phrase.yearly(in_year)
