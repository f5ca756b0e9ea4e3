"""Finds the time that a text names, as a span of days. It finds none rather than guess."""

from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

import regex

from memsluice.text import absolute_dates, foreign_dates, periods, relative_dates
from memsluice.text.phrases import DIGIT, NOT_ASCII, Phrase
from memsluice.text.tense import Tense
from memsluice_schemas.memories import Period

_RULES = [*absolute_dates.rule.all, *relative_dates.rule.all, *foreign_dates.rule.all]
_WORD = regex.compile(r"[a-z]+")
_DIGIT = regex.compile(r"[0-9]")
_NOT_ASCII = regex.compile(r"[\p{L}--\p{ASCII}]", regex.V1)
_RANGE_OPENING = regex.compile(r"(?<=\b(?:from|between) )", regex.I)
_RANGE_JOINT = regex.compile(r"\s?(?:-|–|to|until|till|through|(?P<and>and))\s?", regex.I)
_CHANGED = regex.compile(r"(?<=\b(?:moved|pushed|postponed|rescheduled|changed|switched)\b[^.!?]{0,60})", regex.I)
_DENIED = regex.compile(r"(?<=\b(?:not|instead of|rather than) (?:on |in )?)", regex.I)
_SINCE = regex.compile(r"(?<=\b(?:since|seit|depuis|desde|dal) (?:the )?)", regex.I)


@dataclass(frozen=True)
class Found:
    period: Period
    start: int
    """Where the words that name it lie in the text. A preposition before them is left out."""
    end: int


def find_period(text: str, anchor: datetime, *, query: bool = False, tense: Tense | None = None) -> Found | None:
    """The first time that `text` names, for someone who says it at `anchor`, in the anchor's own offset.

    A `query` looks back unless its verbs look ahead, and takes "two weeks ago" as a week around that day.
    `tense` places a phrase such as "on Monday" when no verb does.
    """
    return next(iter(find_periods(text, anchor, query=query, tense=tense)), None)


def find_periods(text: str, anchor: datetime, *, query: bool = False, tense: Tense | None = None) -> list[Found]:
    today = anchor.date()
    found: list[Found] = []
    for one in _candidates(text, today, query, "past" if query else tense):
        if found and (joined := _range(text, found[-1], one)):
            found[-1] = joined
        elif not _DENIED.match(text, one.start):
            found.append(one)
    return [replace(one, period=_extended(text, one, today, query)) for one in found]


def _candidates(text: str, today: date, query: bool, tense: Tense | None) -> list[Found]:
    """In order. Of two phrases that overlap, the longer counts, even if it names no time."""
    cues = set(_WORD.findall(text.lower()))
    cues |= {cue for cue, pattern in ((DIGIT, _DIGIT), (NOT_ASCII, _NOT_ASCII)) if pattern.search(text)}
    rules = [rule for rule in _RULES if not rule.cues.isdisjoint(cues)]
    matches = [(match, rule) for rule in rules for match in rule.pattern.finditer(text)]
    found, taken = [], bytearray(len(text))
    for match, rule in sorted(matches, key=lambda pair: pair[0].start() - pair[0].end()):
        start, end = match.span()
        if any(taken[start:end]):
            continue
        taken[start:end] = b"\1" * (end - start)
        try:
            period = rule.resolve(Phrase(match, today, query, tense))
        except (ValueError, KeyError, OverflowError):  # 31 February, or a count that is no number
            continue
        if period:
            found.append(Found(period, start, end))
    return sorted(found, key=lambda one: one.start)


def _range(text: str, first: Found, last: Found) -> Found | None:
    joint = _RANGE_JOINT.fullmatch(text, first.end, last.start)
    if not joint or (joint["and"] and not _RANGE_OPENING.match(text, first.start)):
        return None
    if _CHANGED.match(text, first.start):
        return last
    # Each end was placed alone, so the first can be a whole cycle off: "from Friday to Monday".
    is_weekday = text[first.start : first.end].lower().endswith("day")
    start, end = first.period.start, last.period.end
    if is_weekday and start > end:
        start, end = (start, end + timedelta(weeks=1)) if (start - end).days < 7 else (end, end)
    elif not is_weekday and not regex.search(r"\d{4}", text[first.start : first.end]):
        start = periods.moved(start, "year", end.year - start.year - ((start.month, start.day) > (end.month, end.day)))
    if start > end:
        return None
    period = Period(start=start, end=end, precision=periods.spanning(first.period, last.period).precision)
    return Found(period, first.start, last.end)


def _extended(text: str, found: Found, today: date, query: bool) -> Period:
    period = found.period
    if period.start <= today and _SINCE.match(text, found.start):
        return Period(start=period.start, end=today, precision=period.precision)
    if query and period.precision == "week" and period.start == period.end:
        return Period(start=period.start - timedelta(3), end=period.end + timedelta(3), precision="week")
    return period
