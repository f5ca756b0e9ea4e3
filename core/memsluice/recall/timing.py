"""The period that a query asks about."""

from dataclasses import replace
from datetime import date, timedelta

import regex

from memsluice.recall.scope import Scope
from memsluice.stores import labels
from memsluice.stores.index import Search, Where
from memsluice.text.dates import Found, find_period
from memsluice.text.periods import moved
from memsluice_schemas.memories import Period

_YEARS_BACK = 10
# "I go on Monday" is a plan, but "did I go on Monday" is not.
_AFTER_DID = regex.compile(r"(?<=\b(?:did|didn['’]t) )(?:I|we)\b", regex.I)
_YEARLY = regex.compile(
    r"\b(?:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*|spring|summer|autumn|fall|winter|christmas)\b",
    regex.I,
)
_PINNED = regex.compile(r"\d{4}|['’]\d\d|\b(?:this|last|next|past|coming|ago|year)\b", regex.I)
_SIDE = regex.compile(
    r"(?r)(?<!\b(?:day|night|week|weekend|month|year|just|right|shortly|soon)s? )\b(?:(?P<before>before)|after) ",
    regex.I,
)


def period_in(text: str, scope: Scope) -> Found | None:
    found = find_period(_AFTER_DID.sub(lambda who: "x" * len(who[0]), text), scope.now, query=True)
    if not found or scope.is_anchored or found.period.start > scope.now.date():
        return found
    phrase = text[found.start : found.end]
    if _YEARLY.search(phrase) and not _PINNED.search(phrase):
        return replace(found, period=_latest_remembered(found.period, scope))
    return found


def _latest_remembered(period: Period, scope: Scope) -> Period:
    """ "In March" is the latest March of which memory holds anything."""
    yearly = [
        period.model_copy(update={"start": moved(period.start, "year", -back), "end": moved(period.end, "year", -back)})
        for back in range(_YEARS_BACK)
    ]
    found = scope.search([Search(Where(during=one).having(*labels.KEPT), 1) for one in yearly])
    return next((one for one, hits in zip(yearly, found.hits, strict=True) if hits), period)


def on_its_side(text: str, found: Found, today: date) -> Period:
    """ "Before March" and "after March" leave March out."""
    period, side = found.period, _SIDE.match(text, 0, found.start)
    if not side or not 1000 < period.start.year <= period.end.year < 9000:
        return period
    if side["before"]:
        start, end = moved(period.start, "year", -_YEARS_BACK), period.start - timedelta(days=1)
    else:
        start, end = period.end + timedelta(days=1), max(today, moved(period.end, "year", 1))
    return Period(start=start, end=end, precision="day")
