"""Spans of days on the calendar. Weeks run from Monday to Sunday, and seasons are the northern ones."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from typing import Literal

from dateutil.relativedelta import relativedelta

from memsluice_schemas.memories import Period

Unit = Literal["day", "week", "month", "year"]
# "last" and "next" leave out the period that holds today; "past" and "future" include it.
Direction = Literal["last", "past", "nearest", "future", "next"]

_COARSENESS: list[Unit] = ["day", "week", "month", "year"]


def day(when: date) -> Period:
    return Period(start=when, end=when)


def month(year: int, number: int, length: int = 1) -> Period:
    first = date(year, number, 1)
    return Period(start=first, end=first + relativedelta(months=length, days=-1), precision="month")


def year(number: int) -> Period:
    return Period(start=date(number, 1, 1), end=date(number, 12, 31), precision="year")


def moved(when: date, unit: Unit, count: int) -> date:
    if unit in ("day", "week"):
        return when + timedelta(days=count * (7 if unit == "week" else 1))
    return when + relativedelta(months=count * (12 if unit == "year" else 1))


def shifted(today: date, unit: Unit, count: int) -> Period:
    """The whole day, week, month or year that lies `count` of them from today's."""
    when = moved(today, unit, count)
    if unit == "week":
        monday = when - timedelta(days=when.weekday())
        return Period(start=monday, end=monday + timedelta(days=6), precision="week")
    return day(when) if unit == "day" else month(when.year, when.month) if unit == "month" else year(when.year)


def distant(today: date, unit: Unit, count: int) -> Period:
    """ "Two weeks ago" is 14 days ago, known only to the week; "two years ago" is that whole year."""
    if unit != "week":
        return shifted(today, unit, count)
    return Period(start=moved(today, unit, count), end=moved(today, unit, count), precision="week")


def weekday(today: date, number: int, weeks: int) -> Period:
    return day(today + timedelta(days=number - today.weekday(), weeks=weeks))


def weekend(today: date, weeks: int) -> Period:
    return spanning(weekday(today, 5, weeks), weekday(today, 6, weeks))


def spanning(first: Period, last: Period) -> Period:
    precision = max(first.precision, last.precision, key=_COARSENESS.index)
    return Period(start=first.start, end=last.end, precision=precision)


def recurring(occurrence: Callable[[int], Period], today: date, direction: Direction | None) -> Period | None:
    """Picks one occurrence of something that recurs. `occurrence(0)` is this week's, month's or year's."""
    found = []
    for offset in range(-4, 5):
        with suppress(ValueError):  # 29 February, or the 31st
            found.append(occurrence(offset))
    if direction == "nearest":
        return min(found, key=lambda one: max(one.start - today, today - one.end), default=None)
    if direction in ("last", "past"):
        earlier = [one for one in found if (one.end < today if direction == "last" else one.start <= today)]
        return earlier[-1] if earlier else None
    later = [one for one in found if (one.start > today if direction == "next" else one.end >= today)]
    return later[0] if later and direction else None
