"""The times in a log, however they are spelt."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any

from dateutil import parser

from memsluice.errors import InvalidInput

_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d{1,2}) ?([./ -]) ?(\d{1,2}) ?\2 ?(\d{4}|\d\d)(?![\d:])")
_NUMBER = re.compile(r"\d{1,19}(?:[.,]\d+)?")
_COMPACT_DATE = re.compile(r"(?:19|20)\d{6}(?:\d{4}|\d{6})?")
# dateutil reads GMT+1 as POSIX does, an hour behind. JavaScript adds the zone's name in brackets.
_ZONE_WORDING = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)|\([^()]*\)$")
_MAX_CHARS = 100
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_UNREADABLE = "is not a date and time that can be read, like 2024-03-25T14:30:00Z"


def day_comes_first(times: Iterable[tuple[str, Any]]) -> bool:
    """Settles, from all of a file's times and their places, whether 03/04/2024 is in April."""
    shown: dict[bool, str] = {}
    unclear = ""
    for place, value in times:
        if not (date := _numeric_date(value)):
            continue
        first, second = int(date[1]), int(date[3])
        # 24/03/05 could also begin with the year.
        if first > 12 >= second and len(date[4]) == 4:
            shown.setdefault(True, f"{place} has {date[0]}")
        elif second > 12 >= first:
            shown.setdefault(False, f"{place} has {date[0]}")
        elif first != second:
            unclear = unclear or f"{place}: the date {date[0]} can be read in more than one way"
    if len(shown) == 2:
        unclear = f"dates come in both orders ({shown[True]}, and {shown[False]})"
    if unclear and len(shown) != 1:
        raise InvalidInput(f"{unclear}: pass --day-first or --month-first")
    return False not in shown


def read_time(value: Any, zone: tzinfo, day_first: Callable[[], bool]) -> datetime:
    """Raises ValueError with a cause. `day_first` is asked only about a date that needs it."""
    if isinstance(value, datetime):
        return value
    if isinstance(value, bool) or not isinstance(value, str | int | float) or len(str(value)) > _MAX_CHARS:
        raise ValueError(_UNREADABLE)
    text = str(value).strip()
    if _NUMBER.fullmatch(text) and not _COMPACT_DATE.fullmatch(text):
        time = _from_number(float(text.replace(",", ".")))
    elif date := _numeric_date(text):
        time = _from_words(_year_first(date, day_first()), zone)
    else:
        time = _from_words(text, zone)
    return time if time.tzinfo else time.replace(tzinfo=zone)


def _numeric_date(value: Any) -> re.Match[str] | None:
    return _DAY_AND_MONTH.search(value) if isinstance(value, str) and len(value) <= _MAX_CHARS else None


def _year_first(date: re.Match[str], day_first: bool) -> str:
    """dateutil takes `dayfirst` as a hint only, and would swap a date that does not fit it."""
    day, month = (int(date[1]), int(date[3])) if day_first else (int(date[3]), int(date[1]))
    if month > 12:
        raise ValueError(f"{date[0]} is not a date with the {'day' if day_first else 'month'} first")
    year = parser.parserinfo().convertyear(int(date[4]))
    return f"{year}-{month:02}-{day:02} {date.string[: date.start()]} {date.string[date.end() :]}".strip()


def _from_number(number: float) -> datetime:
    if 20_000 <= number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 10**3, 10**6, 10**9):
        if 10**8 <= number / per_second < 10**10:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError("is a number, but neither a Unix time nor a spreadsheet date")


def _from_words(text: str, zone: tzinfo) -> datetime:
    if not text.isdigit():
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    abbreviations = []

    def zone_of(name: str | None, offset: int | None) -> tzinfo:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        abbreviations.append(name)
        return zone

    text = _ZONE_WORDING.sub("", text)
    try:
        # Whatever the text leaves out comes from the default, so two defaults show it.
        time, other = (parser.parse(text, default=datetime(n, n, n), tzinfos=zone_of) for n in (1, 3))
    except (ValueError, ArithmeticError):
        raise ValueError(_UNREADABLE) from None
    if time.date() != other.date():
        raise ValueError("lacks the day, the month or the year")
    if any(name and name != time.tzname() for name in abbreviations):
        raise ValueError("names its zone by an abbreviation: pass that zone with --timezone, like America/New_York")
    return time
