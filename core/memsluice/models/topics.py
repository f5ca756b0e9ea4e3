"""Topic tags, learned from the default encoder's vectors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from memsluice.models.weights import load_weights
from memsluice.support.vectors import softmax, unpack

_WEIGHTS = Path(__file__).with_name("topics.npz")
_LEAST_CHANCE = 0.15


def topic_names() -> list[str]:
    return list(load_weights(_WEIGHTS)["names"].tolist())


def topics_of(vectors: Sequence[bytes]) -> list[tuple[str, ...]]:
    """Up to two topics for each statement, the likeliest first."""
    if not vectors:
        return []
    weights, names = load_weights(_WEIGHTS), topic_names()
    chances = softmax(unpack(vectors) @ weights["weights"] + weights["bias"])
    return [
        tuple(names[topic] for topic in np.argsort(-row)[:2] if row[topic] >= _LEAST_CHANCE and names[topic] != "other")
        for row in chances
    ]
