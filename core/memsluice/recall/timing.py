"""The period that a query asks about, and what held then."""

from dataclasses import replace
from datetime import date, datetime, timedelta

import regex

from memsluice.domain.attributes import ONE_VALUE
from memsluice.domain.entry import Record
from memsluice.recall.view import IndexView
from memsluice.stores import labels
from memsluice.stores.index import Search, Where
from memsluice.text.dates import DateMention, find_period
from memsluice.text.periods import moved
from memsluice_schemas.memories import Period

_YEARS_BACK = 10
_SIDE = regex.compile(
    r"(?r)(?<!\b(?:just|right|shortly|soon|days|weeks|months) )\b(?:(?P<before>before)|after) ",
    regex.I,
)


def period_in(text: str, view: IndexView) -> DateMention | None:
    found = find_period(text, view.now, query=True)
    if not found or not found.yearly or view.is_anchored or found.period.start > view.now.date():
        return found
    return replace(found, period=_latest_remembered(found.period, view))


def _latest_remembered(period: Period, view: IndexView) -> Period:
    """ "In March" is the latest March of which memory holds anything."""
    yearly = [
        period.model_copy(update={"start": moved(period.start, "year", -back), "end": moved(period.end, "year", -back)})
        for back in range(_YEARS_BACK)
    ]
    found = view.search([Search(Where(during=one).having(*labels.KEPT), 1) for one in yearly])
    return next((one for one, hits in zip(yearly, found.hits, strict=True) if hits), period)


def held_during(record: Record | None, said: datetime, period: Period | None) -> float:
    """How sure it is that a state which has since ended held in the period."""
    if not (period and record and record.superseded_by) or record.superseded_by.time.date() <= period.start:
        return 0
    is_change = record.type == "episodic"
    if is_change and not (record.slot and record.slot.attribute in ONE_VALUE):
        return 0
    began = record.dimensions.time.start if record.dimensions.time else said.date()
    # A state may have held for some time before it was mentioned.
    return 1 if began <= period.end else 0 if is_change else 0.5


def on_its_side(text: str, found: DateMention, today: date) -> Period:
    """ "Before March" and "after March" leave March out."""
    period, side = found.period, _SIDE.match(text, 0, found.start)
    if not side or not 1000 < period.start.year <= period.end.year < 9000:
        return period
    if side["before"]:
        start, end = moved(period.start, "year", -_YEARS_BACK), period.start - timedelta(days=1)
    else:
        start, end = period.end + timedelta(days=1), max(today, moved(period.end, "year", 1))
    return Period(start=start, end=end, precision="day")
