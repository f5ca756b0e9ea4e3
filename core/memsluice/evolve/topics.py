"""Topic tags, learned from the default encoder's vectors."""

from collections.abc import Sequence

import numpy as np

from memsluice.evolve.weights import load_weights
from memsluice.vectors import unpack

_LEAST_CHANCE = 0.15


def topics_of(vectors: Sequence[bytes]) -> list[tuple[str, ...]]:
    """Up to two topics for each statement, the likeliest first."""
    if not vectors:
        return []
    weights = load_weights("topics")
    names = weights["names"].tolist()
    odds = np.exp(unpack(vectors) @ weights["weights"] + weights["bias"])
    chances = odds / odds.sum(axis=1, keepdims=True)
    return [
        tuple(names[topic] for topic in np.argsort(-row)[:2] if row[topic] >= _LEAST_CHANCE and names[topic] != "other")
        for row in chances
    ]
