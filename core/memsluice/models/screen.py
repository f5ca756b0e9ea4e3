"""A cheap guess, from stored vectors and a few words, at which earlier statements a later one bears on."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from memsluice.domain.verdicts import Statement
from memsluice.models.weights import load_weights
from memsluice.support import caches
from memsluice.support.vectors import Matrix, unpack
from memsluice.text.terms import terms, words

_WEIGHTS = Path(__file__).with_name("screen.npz")
# Keeps the words from learning faster than the vectors, which generalise better.
_WORD_SCALE = 0.3


def bag_of_words(text: str, vocabulary: Mapping[str, int]) -> Matrix:
    """Which common words occur, since a vector barely shows "not" or "now"; and last, the length."""
    found = words(text)
    bag = np.zeros(len(vocabulary) + 1, dtype=np.float32)
    bag[[vocabulary[word] for word in found if word in vocabulary]] = _WORD_SCALE
    bag[-1] = _WORD_SCALE * (math.log1p(len(found)) - 2)
    return bag


def overlap(earlier: Sequence[frozenset[str]], later: frozenset[str]) -> Matrix:
    """For each earlier statement's terms, how many the later one repeats, and what share."""
    shared = np.array([len(own & later) for own in earlier], dtype=np.float32)
    sizes = np.array([len(own) for own in earlier], dtype=np.float32)
    return np.array([np.minimum(shared, 2) / 2, shared / (1 + sizes)], dtype=np.float32).T


@cache
def _vocabulary() -> dict[str, int]:
    return {word: column for column, word in enumerate(load_weights(_WEIGHTS)["vocabulary"].tolist())}


@lru_cache(maxsize=8192)
def _wording(text: str) -> tuple[Matrix, Matrix, frozenset[str]]:
    """What the words add to the hidden layer as the earlier side and as the later, and their terms."""
    as_earlier, as_later = bag_of_words(text, _vocabulary()) @ load_weights(_WEIGHTS)["wording"]
    return as_earlier, as_later, frozenset(terms(text))


caches.holds_text(_wording.cache_clear)


def pair_scores(earlier: Sequence[Statement], later: Statement) -> Matrix:
    """A row for each earlier statement: the chances that the later one supersedes it, and that it repeats it."""
    if not earlier:
        return np.zeros((0, 2), dtype=np.float32)
    weights = load_weights(_WEIGHTS)
    earlier_words, _, earlier_terms = zip(*(_wording(statement.text) for statement in earlier), strict=True)
    _, later_words, later_terms = _wording(later.text)
    vectors = unpack([*(statement.vector for statement in earlier), later.vector])
    projected = vectors @ weights["projection"]
    hidden = (
        projected[:-1] @ (projected[-1][:, None] * weights["product"] + weights["earlier"])
        + (vectors[:-1] @ vectors[-1])[:, None] * weights["cosine"]
        + overlap(earlier_terms, later_terms) @ weights["overlap"]
        + np.array(earlier_words)
        + (vectors[-1] @ weights["later"] + later_words + weights["bias"])
    )
    odds = np.exp(np.maximum(hidden, 0) @ weights["output"] + weights["output_bias"])
    scores: Matrix = odds / (1 + odds.sum(axis=1, keepdims=True))
    return scores


def conflict_scores(earlier: Sequence[Statement], later: Statement) -> Matrix:
    """For each earlier statement, from 0 to 1, how likely it is that the later one supersedes it."""
    return pair_scores(earlier, later)[:, 0]
