"""What the date rules of every language share: a matched phrase, and the way that it points in time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import regex

from memsluice.text import periods
from memsluice.text.periods import Direction
from memsluice.text.tense import Tense, is_habit, tense_at
from memsluice_schemas.memories import Period

# Cues that stand for any digit, and for any letter outside ASCII.
DIGIT, NOT_ASCII = "<digit>", "<not ascii>"

STEPS = {"last": -1, "this": 0, "next": 1}
PUT_OFF = (
    r"(?<=\b(?:moved|pushed|postponed|rescheduled|delayed|changed|booked|scheduled|planned|set)\b"
    r"[^.!?]{0,60} (?:to|for) (?:the )?)"
)
# "I booked it for Friday" looks ahead, though its verb is in the past.
_ARRANGED = regex.compile(PUT_OFF, regex.I)
# In "I was asked to speak on Friday", the day may be that of the asking or of the speaking.
_UNDERTAKEN = regex.compile(
    r"(?<=\b(?:asked|invited|agreed|promised|offered|volunteered)(?: me| us)? to (?:(?!and |but |I )\w+ ){1,6})",
    regex.I,
)
_DEADLINE = regex.compile(r"(?<=\b(?:by|until|till|til) )", regex.I)


def numbered(names: str, first: int = 1) -> dict[str, int]:
    """Numbers the words in order. Spellings of one word are joined by "|"."""
    return {name: number for number, group in enumerate(names.split(), first) for name in group.split("|")}


def any_of(names: Iterable[str]) -> str:
    return "(?:" + "|".join(sorted(names, key=len, reverse=True)) + ")"


@dataclass
class Phrase:
    """A match, with what is needed to place it."""

    match: "regex.Match[str]"
    today: date
    query: bool
    assumed: Tense | None

    def __getitem__(self, group: str) -> str:
        return (self.match[group] or "").lower() if group in self.match.re.groupindex else ""

    @cached_property
    def tense(self) -> Tense | None:
        text, (start, end) = self.match.string, self.match.span()
        if text[max(0, start - 6) : start].lower() == "since ":
            return "past"
        if not self.query and _ARRANGED.match(text, start):
            return "future"
        tense = tense_at(text, start, end) or self.assumed
        if tense == "past" and not self.query and _UNDERTAKEN.match(text, start):
            tense = None
        return tense or ("future" if _DEADLINE.match(text, start) else None)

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
            return in_year(int(self["year"] or self.today.year + STEPS[self["step"]]))
        direction = self.direction or (None if is_habit(self.match.string, *self.match.span()) else otherwise)
        return periods.recurring(lambda offset: in_year(self.today.year + offset), self.today, direction)


Resolver = Callable[[Phrase], Period | None]


@dataclass
class Rule:
    cues: frozenset[str]
    """The pattern is tried only on a text that holds one of these words."""
    source: str
    resolve: Resolver

    @cached_property
    def pattern(self) -> "regex.Pattern[str]":
        return regex.compile(self.source, regex.I)


class Rules:
    """Collects rules, as a decorator. Each names one of the sets of cue words given here."""

    def __init__(self, **cues: Iterable[str]) -> None:
        self._cues = {name: frozenset(words) for name, words in cues.items()}
        self.all: list[Rule] = []

    def __call__(self, cue: str, source: str) -> Callable[[Resolver], Resolver]:
        def register(resolve: Resolver) -> Resolver:
            self.all.append(Rule(self._cues[cue], source, resolve))
            return resolve

        return register
