"""Chooses which turns to show, in what order, and which of their passages are worth their words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from memsluice.identity import turn_key_of
from memsluice.recall.matching import Matches
from memsluice.recall.neighbours import at
from memsluice.recall.passages import Passage, Reading
from memsluice.recall.ranking import Ranking
from memsluice.recall.scope import Scope
from memsluice.vectors import Matrix

# A turn is shown if it is this like the query, shares a term with it, or is next to a turn that matches well.
_LEAST_COSINE = 0.17
_LEAST_SUPPORT = 0.25
# It must also be within this many points of the best turn.
_WIDEST_GAP = 9.0
# A passage is shown if its chance of holding the answer, for each of its words, is at least this.
_LEAST_VALUE = 3e-4
_HEADING_WORDS = 4
_SUPERSEDED_PENALTY = 1.0


@dataclass
class Excerpt:
    """Passages of one turn that are all current or all superseded, the most valuable first."""

    row: int
    reading: Reading
    passages: list[Passage]
    priority: float
    share: float = 1.0
    """The most of the budget that it may take."""
    is_superseded: bool = False


def relevant_rows(ranking: Ranking, allowed: np.ndarray) -> np.ndarray:
    matches, signals, scores = ranking.matches, ranking.signals, ranking.scores
    support = np.maximum.reduce([signals["before"], signals["after"], signals["question"] - 0.1])
    support += at(matches.coverage, ranking.near.skipped_question) * matches.is_reply
    related = (matches.cosine >= _LEAST_COSINE) | (matches.coverage > 0) | (signals.get("time", 0) >= 0.7)
    related |= (support >= _LEAST_SUPPORT) & (
        (matches.cosine >= _LEAST_COSINE / 2) | matches.is_reply | (signals["question"] > 0.3)
    )
    rows = np.flatnonzero(related & allowed)
    return rows[scores[rows] >= scores[rows].max(initial=-np.inf) - _WIDEST_GAP]


def excerpts_of(ranking: Ranking, rows: np.ndarray, scope: Scope) -> list[Excerpt]:
    """Best first, by their chance of holding the answer for each word."""
    if not len(rows):
        return []
    matches, scores = ranking.matches, ranking.scores
    chances = np.exp(scores - scores[rows].max())
    chances /= chances[rows].sum()
    shares = _passage_shares(matches)
    values = (np.repeat(chances, matches.sizes) * shares / matches.passage_words).tolist()
    shares_of, starts = shares.tolist(), matches.starts.tolist()

    def excerpts(row: int) -> Iterator[Excerpt]:
        reading, start = matches.readings[row], starts[row]
        groups: dict[bool, list[int]] = {}
        for position in sorted(range(start, start + len(reading.passages)), key=shares_of.__getitem__, reverse=True):
            record = reading.passages[position - start].record
            if scope.shows(record) and (not groups or values[position] >= _LEAST_VALUE):
                groups.setdefault(bool(record and record.superseded_at(scope.as_of)), []).append(position)
        for is_superseded, positions in groups.items():
            passages = [reading.passages[position - start] for position in positions]
            share = sum(shares_of[position] for position in positions)
            words = min(sum(passage.words for passage in passages), 40) + _HEADING_WORDS
            priority = float(scores[row] + 0.5 * np.log(share / words**0.5)) - _SUPERSEDED_PENALTY * is_superseded
            yield Excerpt(row, reading, passages, priority, 0.15 + 0.6 * float(chances[row]), is_superseded)

    found = [excerpt for row in rows.tolist() for excerpt in excerpts(row)]
    found += _successors(found, matches, scope)
    found.sort(key=lambda excerpt: -excerpt.priority)
    first_current = next((at for at, excerpt in enumerate(found) if not excerpt.is_superseded), 0)
    return [found.pop(first_current), *found] if found else []


def _passage_shares(matches: Matches) -> Matrix:
    """Each passage's chance of holding the answer if its turn does."""
    fit = 4 * matches.passage_cosine + 1.0 * matches.passage_keywords
    best = np.repeat(matches.best(fit), matches.sizes)
    # What follows a match tends to go on about it: the items under a heading, or "It was called...".
    spilled = fit.copy()
    for step in range(1, 8):
        same_turn = (np.arange(len(fit)) - np.repeat(matches.starts, matches.sizes))[step:] >= step
        spilled[step:] = np.maximum(spilled[step:], np.where(same_turn, fit[:-step] - 0.8 - 0.2 * step, -np.inf))
    logits = spilled - best + 1.5 * matches.passage_worth - 1.0 * matches.passage_asks
    odds = np.exp(logits) * np.minimum(matches.passage_words, 25) ** 0.7
    shares: Matrix = odds / np.repeat(np.add.reduceat(odds, matches.starts), matches.sizes)
    return shares


def _successors(excerpts: list[Excerpt], matches: Matches, scope: Scope) -> list[Excerpt]:
    """What replaced each superseded fact, placed ahead of it however little it resembles the query."""
    ahead: list[Excerpt] = []
    for excerpt in excerpts:
        for passage in excerpt.passages if excerpt.is_superseded else ():
            record, priority, seen = passage.record, excerpt.priority + _SUPERSEDED_PENALTY, set()
            while record and record.superseded_by and record.superseded_at(scope.as_of) and record.id not in seen:
                seen.add(record.id)
                successor = record.superseded_by.id
                row = matches.rows.get(turn_key_of(successor))
                passages = matches.readings[row].passages if row is not None else ()
                stating = [one for one in passages if one.record and one.record.id == successor]
                record = stating[0].record if stating else None
                if row is not None and record and scope.shows(record) and not record.superseded_at(scope.as_of):
                    ahead.append(Excerpt(row, matches.readings[row], stating, priority))
    return ahead
