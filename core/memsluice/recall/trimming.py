"""Chooses which turns to show, in what order, and which of their passages are worth their words."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from memsluice.domain.identity import turn_key_of
from memsluice.recall.matching import Matches
from memsluice.recall.parsing import Parsed
from memsluice.recall.passages import AnalysedTurn, Passage
from memsluice.recall.ranking import Ranking
from memsluice.recall.timing import held_during
from memsluice.recall.updates import later_figure
from memsluice.recall.view import IndexView
from memsluice.support.vectors import Matrix
from memsluice_schemas.turns import Voice

# For each point that a turn scores below the best, it must be this much more like the query to be shown.
_COSINE_PER_POINT = 0.06
_LEAST_POINTS = 2
# Less will do if it shares a term with the query, or is beside a good match or in a dialogue with a very good one.
_BACKED = 0.4
_GOOD_MATCH = 0.2
_VERY_GOOD_MATCH = 0.5
# Or it must hold this share of the query's terms, answer a question like it, or fall in its period.
_LEAST_COVERAGE = 0.2
_LIKE_QUESTION = 0.32
_IN_PERIOD = 0.7
# It must also be within this many points of the best turn.
_WIDEST_GAP = 8.0
# A passage is shown if its chance of holding the answer, for each of its words, is at least this.
_LEAST_VALUE = 5e-4
# Past this budget there is room for less valuable passages too.
_TIGHT_BUDGET = 2000
_HEADING_WORDS = 4
_SUPERSEDED_PENALTY = 1.0
_ASIDE_PENALTY = 1.0


@dataclass
class Excerpt:
    """Passages of one turn that are in one voice, and all current or all superseded, the most valuable first."""

    row: int
    turn: AnalysedTurn
    passages: list[Passage]
    score: float
    priority: float
    share: float = 1.0
    """The most of the budget that it may take."""
    is_superseded: bool = False
    burst: tuple[int, ...] = ()
    """The rows of the messages that its speaker sent just before and after it."""
    held_then: bool = False
    """Though superseded, it was true in the period that the query asks about."""

    @property
    def is_stale(self) -> bool:
        return self.is_superseded and not self.held_then


def relevant_rows(ranking: Ranking, allowed: np.ndarray) -> np.ndarray:
    matches, signals, scores = ranking.matches, ranking.signals, ranking.scores
    beside = np.maximum.reduce([signals["before"], signals["after"], signals.get("links", signals["after"])])
    is_backed = (beside >= _GOOD_MATCH) | (signals["dialogue"] >= _VERY_GOOD_MATCH) | (matches.coverage > 0)
    gaps = scores[allowed].max(initial=-np.inf) - scores
    least_cosines = np.where(is_backed, _BACKED, 1) * _COSINE_PER_POINT * np.maximum(gaps, _LEAST_POINTS)
    related = (
        (matches.cosine >= least_cosines)
        | (matches.best(matches.passage_coverage) >= _LEAST_COVERAGE)
        | (signals["question"] >= _LIKE_QUESTION)
        | (signals["reply"] >= 1 + _GOOD_MATCH)
        | (signals.get("time", 0) >= _IN_PERIOD)
    )
    rows = np.flatnonzero(related & allowed)
    return np.asarray(rows[scores[rows] >= scores[rows].max(initial=-np.inf) - _WIDEST_GAP])


def excerpts_of(ranking: Ranking, rows: np.ndarray, view: IndexView, budget: int, parsed: Parsed) -> Iterator[Excerpt]:
    """Best first, by their chance of holding the answer for each word."""
    if not len(rows):
        return
    matches, scores = ranking.matches, ranking.scores
    chances = np.exp(np.minimum(scores - scores[rows].max(), 0))
    chances /= chances[rows].sum()
    shares = _passage_shares(matches)
    least_value = _LEAST_VALUE * min(_TIGHT_BUDGET / budget, 1) ** 2
    is_worth_it = np.repeat(chances, matches.sizes) * shares >= least_value * matches.passage_words
    is_worth_it |= shares == np.repeat(matches.best(shares), matches.sizes)
    share = np.add.reduceat(shares * is_worth_it, matches.starts)
    words = np.minimum(np.add.reduceat(matches.passage_words * is_worth_it, matches.starts), 40) + _HEADING_WORDS
    priorities = scores + 0.5 * np.log(share) - 0.7 * np.log(words)

    period = parsed.dimensions.time
    if not (period or parsed.wants_earliest) and (pair := later_figure(matches, rows, priorities, parsed.anchor)):
        priorities[pair[1]] = priorities[pair[0]] + 0.01

    before, after = (ranking.near.own(rows).tolist() for rows in (ranking.near.previous, ranking.near.next))

    def excerpts(row: int) -> list[Excerpt]:
        """One of the turn's current passages, one of its superseded, and one of those that are not its own."""
        turn, start = matches.turns[row], int(matches.starts[row])
        groups: dict[tuple[bool, Voice | None], list[Passage]] = {}
        for position in np.argsort(-shares[start : start + len(turn.passages)], kind="stable").tolist():
            passage = turn.passages[position]
            if not passage.record and _is_beside_ended(passage, turn, view):
                continue
            if view.shows(passage.record) and (not groups or is_worth_it[start + position]):
                ended = bool(passage.record and passage.record.superseded_at(view.as_of))
                groups.setdefault((ended, passage.voice), []).append(passage)
        score, priority = float(scores[row]), float(priorities[row])
        allowance, burst = 0.15 + 0.6 * float(chances[row]), (before[row], after[row])
        found: list[Excerpt] = []
        for (ended, _), passages in groups.items():
            # A second group is not what the turn was found for.
            held = bool(held_during(passages[0].record, turn.entry.time, period))
            penalty = _SUPERSEDED_PENALTY * (ended and not held) + _ASIDE_PENALTY * len(found)
            found.append(Excerpt(row, turn, passages, score, priority - penalty, allowance, ended, burst, held))
        return found

    def by_priority(excerpt: Excerpt) -> float:
        return -excerpt.priority

    ordered = rows[np.argsort(-priorities[rows], kind="stable")].tolist()
    changed = [excerpt for row in ordered if matches.turns[row].has_ended for excerpt in excerpts(row)]
    changed = sorted([*_successors(changed, matches, view), *changed], key=by_priority)
    # The budget is full long before the last row, so the rest are made as they are needed.
    settled = (excerpt for row in ordered if not matches.turns[row].has_ended for excerpt in excerpts(row))
    yield from _current_first(heapq.merge(changed, settled, key=by_priority))


def _is_beside_ended(passage: Passage, turn: AnalysedTurn, view: IndexView) -> bool:
    """What is left of a superseded fact's sentence must not pass for current."""
    records = [
        one.record for one in turn.passages if turn.has_ended and one.record and passage.sentences[0] in one.sentences
    ]
    return bool(records) and all(record.superseded_at(view.as_of) for record in records)


def _current_first(excerpts: Iterator[Excerpt]) -> Iterator[Excerpt]:
    held_back = []
    for excerpt in excerpts:
        if not excerpt.is_stale:
            yield excerpt
            break
        held_back.append(excerpt)
    yield from held_back
    yield from excerpts


def _passage_shares(matches: Matches) -> Matrix:
    """Each passage's chance of holding the answer if its turn does."""
    fit = 5 * matches.passage_cosine + matches.passage_keywords
    best = np.repeat(matches.best(fit), matches.sizes)
    # What follows a match tends to go on about it: the items under a heading, or "It was called...".
    # One running maximum does it for all turns, since the offsets keep a turn from spilling into the next.
    fading = 0.2 * np.arange(len(fit)) + 1000.0 * np.repeat(np.arange(len(matches.sizes)), matches.sizes)
    spilled = np.maximum(fit, np.maximum.accumulate(fit + fading) - fading - 0.8)
    logits = spilled - best + 1.2 * matches.passage_worth - matches.passage_asks
    odds = (np.exp(logits) * np.minimum(matches.passage_words, 25) ** 0.7).astype(np.float32)
    shares: Matrix = odds / np.repeat(np.add.reduceat(odds, matches.starts), matches.sizes)
    return shares


def _successors(excerpts: list[Excerpt], matches: Matches, view: IndexView) -> list[Excerpt]:
    """What replaced each superseded fact, placed ahead of it however little it resembles the query."""
    ahead: list[Excerpt] = []
    for excerpt in excerpts:
        for passage in excerpt.passages if excerpt.is_stale else ():
            record, priority, seen = passage.record, excerpt.priority + _SUPERSEDED_PENALTY + 0.01, set()
            while record and record.superseded_by and record.superseded_at(view.as_of) and record.id not in seen:
                seen.add(record.id)
                successor = record.superseded_by.id
                row = matches.rows.get(turn_key_of(successor))
                passages = matches.turns[row].passages if row is not None else ()
                stating = [one for one in passages if one.record and one.record.id == successor]
                record = stating[0].record if stating else None
                if row is not None and record and view.shows(record) and not record.superseded_at(view.as_of):
                    ahead.append(Excerpt(row, matches.turns[row], stating, excerpt.score, priority))
    return ahead
