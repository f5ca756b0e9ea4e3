"""A cheap guess, from stored vectors alone, at which earlier statements a later one bears on."""

from collections.abc import Sequence

import numpy as np

from memsluice.evolve.verdicts import Statement
from memsluice.evolve.weights import load_weights
from memsluice.vectors import Matrix, unpack

CONFLICT = 0.5
"""The conflict score from which the gate should treat a statement as a correction."""


def pair_scores(earlier: Sequence[Statement], later: Statement) -> Matrix:
    """A row for each earlier statement: the chances that the later one supersedes it, and that it repeats it."""
    if not earlier:
        return np.zeros((0, 2), dtype=np.float32)
    weights = load_weights("screen")
    vectors = unpack([*(statement.vector for statement in earlier), later.vector])
    projected = vectors @ weights["projection"]
    hidden = (
        projected[:-1] @ (projected[-1][:, None] * weights["product"] + weights["earlier"])
        + (vectors[:-1] @ vectors[-1])[:, None] * weights["cosine"]
        + (vectors[-1] @ weights["later"] + weights["bias"])
    )
    odds = np.exp(np.maximum(hidden, 0) @ weights["output"] + weights["output_bias"])
    scores: Matrix = odds / (1 + odds.sum(axis=1, keepdims=True))
    return scores


def conflict_scores(earlier: Sequence[Statement], later: Statement) -> Matrix:
    """For each earlier statement, from 0 to 1, how likely it is that the later one supersedes it."""
    return pair_scores(earlier, later)[:, 0]
