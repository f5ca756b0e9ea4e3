"""Scores the candidates. It is shared by both engines, which is why they answer alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from memsluice.recall.learned import weights
from memsluice.recall.matching import Matches
from memsluice.recall.neighbours import Neighbours
from memsluice.recall.signals import Signals
from memsluice.support.vectors import Matrix

_K1, _B = 1.2, 0.75
_RRF_OFFSET = 60
# Spreads reciprocal ranks over about the range of the linear score, so that one rule can cut off both.
_RRF_SCALE = 200
_DIMENSIONS = ("speaker", "type", "answers", "time", "phrases")


@dataclass(frozen=True)
class Ranking:
    matches: Matches
    near: Neighbours
    signals: Signals
    parts: Signals
    """Each signal's part in the scores, which are log-odds: a point more is e times as likely to be the answer."""

    @cached_property
    def scores(self) -> Matrix:
        total: Matrix = np.sum(list(self.parts.values()), axis=0)
        return total


def linear(signals: Signals) -> Signals:
    return {name: weight * signals[name] for name, weight in weights("ranking").items() if name in signals}


def reciprocal_ranks(matches: Matches, signals: Signals) -> Signals:
    """D-MEM's fusion, over the three routes."""
    lengths = np.array([turn.counts.total() for turn in matches.turns])[:, None]
    damping = _K1 * (1 - _B + _B * lengths / max(lengths.mean(), 1))
    routes = {
        "keywords": (matches.counts * (_K1 + 1) / (matches.counts + damping)) @ matches.term_weights,
        "dense": matches.cosine,
    }
    if "type" in signals:
        routes["dimensions"] = np.sum([part for name, part in linear(signals).items() if name in _DIMENSIONS], axis=0)
    return {name: _reciprocal_ranks(scores) for name, scores in routes.items()}


def _reciprocal_ranks(scores: Matrix) -> Matrix:
    ranks = np.searchsorted(np.sort(-scores), -scores)
    return np.asarray((scores > 0) * _RRF_SCALE / (_RRF_OFFSET + ranks), np.float32)
