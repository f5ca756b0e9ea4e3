"""Narrows a new record's candidates step by step, so that the judge sees few pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memsluice import metrics
from memsluice.evolve.pool import Placed
from memsluice.evolve.screen import conflict_scores
from memsluice.evolve.verdicts import Statement
from memsluice.vectors import unpack

_SHORTLIST = 12
_JUDGED = 4
_LEAST_COSINE = 0.2
_COSINE_WITHOUT_KEYWORD = 0.45
_REPEAT_COSINE = 0.8
_SUSPECT = 0.2
_LINK_COSINE = 0.6
_LINKS = 3


@dataclass(frozen=True)
class Narrowed:
    pairs: list[tuple[int, int]]
    """(earlier, later) positions in the pool, for the judge."""
    related: dict[int, list[int]]
    """For each new record, the records near enough to link, nearest first."""


def narrow(pool: Sequence[Placed], statements: Sequence[Statement], new: Sequence[int], filtered: bool) -> Narrowed:
    """`pool` is in the order things were said, and `new` holds positions in it.

    Unfiltered, each new record's nearest go to the judge whatever they are, as in A-MEM.
    """
    vectors = unpack([placed.record.vector or b"" for placed in pool])
    turns = _codes([placed.entry.key for placed in pool])
    speakers = _codes([placed.entry.speaker for placed in pool])
    arrival = _codes(*_with_order([(placed.entry.received_at, placed.entry.sequence) for placed in pool]))
    waiting = np.array([placed.entry.awaiting is not None for placed in pool])
    holders: dict[str, list[int]] = {}
    for position, placed in enumerate(pool):
        for word in _words(placed):
            holders.setdefault(word, []).append(position)

    pairs: dict[tuple[int, int], None] = {}
    related = {}
    for own in new:
        # A record that arrived later and still awaits evolution will look back at this one itself.
        others = (turns != turns[own]) & ~(waiting & (arrival > arrival[own]))
        cosines = np.where(others, np.einsum("ij,j->i", vectors, vectors[own]), -1)
        related[own] = _best(cosines, cosines >= _LINK_COSINE, _LINKS)
        _count("fetched", others)
        if filtered:
            comparable = _count("type", others & (speakers == speakers[own]))
            shares_word = np.zeros(len(pool), bool)
            shares_word[[position for word in _words(pool[own]) for position in holders[word]]] = True
            # A pair with no keyword or tag in common still passes if it is close enough in meaning.
            plausible = _count("keywords", comparable & (shares_word | (cosines >= _COSINE_WITHOUT_KEYWORD)))
            near = _count("vectors", plausible & (cosines >= _LEAST_COSINE))
            chosen = _suspects(own, _best(cosines, near, _SHORTLIST), cosines, statements)
        else:
            chosen = _best(cosines, others, 5)
        pairs.update(((min(own, other), max(own, other)), None) for other in chosen)
    metrics.CANDIDATES.labels("judged").inc(len(pairs))
    return Narrowed(list(pairs), related)


def _suspects(own: int, shortlist: list[int], cosines: NDArray[np.float32], statements: Sequence[Statement]) -> list[int]:
    earlier = [other for other in shortlist if other < own]
    scores = dict(zip(earlier, conflict_scores([statements[at] for at in earlier], statements[own]), strict=True))
    scores |= {other: conflict_scores([statements[own]], statements[other])[0] for other in shortlist if other > own}
    suspects = [other for other in shortlist if scores[other] >= _SUSPECT or cosines[other] >= _REPEAT_COSINE]
    # The values just before and just after decide a history, however many others are worded more alike.
    adjacent = [max((at for at in suspects if at < own), default=None), min((at for at in suspects if at > own), default=None)]
    return [*suspects[:_JUDGED], *(at for at in adjacent if at is not None)]


def _words(placed: Placed) -> set[str]:
    return {*placed.record.tags, *(word for phrase in placed.record.dimensions.keywords for word in phrase.lower().split())}


def _with_order(values: list[object]) -> tuple[list[object], list[object]]:
    return values, sorted(set(values))  # type: ignore[type-var]


def _codes(values: Sequence[object], order: Sequence[object] = ()) -> NDArray[np.int64]:
    codes = {value: code for code, value in enumerate(order or dict.fromkeys(values))}
    return np.array([codes[value] for value in values])


def _count(step: str, left: NDArray[np.bool_]) -> NDArray[np.bool_]:
    metrics.CANDIDATES.labels(step).inc(int(left.sum()))
    return left


def _best(scores: NDArray[np.float32], allowed: NDArray[np.bool_], count: int) -> list[int]:
    positions = np.flatnonzero(allowed)
    return [int(position) for position in positions[np.argsort(-scores[positions], kind="stable")[:count]]]
