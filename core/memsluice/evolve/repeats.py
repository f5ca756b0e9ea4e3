"""Verdicts that need no model, whichever one judges."""

from collections.abc import Callable, Sequence

import regex

from memsluice.domain.verdicts import Statement, Verdict
from memsluice.text.dates import find_period
from memsluice.text.tense import tense_of

Pairs = Sequence[tuple[Statement, Statement]]

_FULL_STOP = regex.compile(r"(?r)[\s.!。！]*$")


def wording(text: str) -> str:
    """The same for texts that differ only in case, spacing or the final stop. Other signs count: "C#" is not "C"."""
    return " ".join(_FULL_STOP.sub("", text, count=1).casefold().replace("’", "'").split())


def other_occasion(earlier: Statement, later: Statement) -> bool:
    """Whether they name different times, as "I ran today" does when it is said on two days."""
    first, second = (find_period(side.text, side.time) if side.time else None for side in (earlier, later))
    if first is None or second is None:
        return False
    one, other = first.period, second.period
    # "My birthday is 3 May" names another year once the day has passed.
    anniversary = (one.start.month, one.start.day) == (other.start.month, other.start.day) and one.precision != "year"
    if anniversary and tense_of(later.text) != "past":
        return False
    return one.end < other.start or other.end < one.start


def judge_distinct(pairs: Pairs, judge: Callable[[Pairs], list[Verdict]]) -> list[Verdict]:
    """Settles the pairs that are worded alike, and has `judge` decide the rest."""
    verdicts: dict[int, Verdict] = {
        at: "keep_both" if other_occasion(earlier, later) else "merge"
        for at, (earlier, later) in enumerate(pairs)
        if wording(earlier.text) == wording(later.text)
    }
    if distinct := [at for at in range(len(pairs)) if at not in verdicts]:
        verdicts.update(zip(distinct, judge([pairs[at] for at in distinct]), strict=True))
    return [verdicts[at] for at in range(len(pairs))]
