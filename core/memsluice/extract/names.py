"""Whether a word, by itself, is a person's name: a linear model on the default encoder's vector of it."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from memsluice.models.encoder import minilm
from memsluice.models.weights import load_weights
from memsluice.support.vectors import Matrix, softmax, unpack

WEIGHTS = Path(__file__).with_name("names.npz")
# A capital letter is evidence of its own.
LEAST_IF_CAPITALISED = 0.2
LEAST_IN_LOWER_CASE = 0.5
# How much nearer a name lies to "she" than to "he". Rare and unisex names fall between these.
_MASCULINE_BELOW, _FEMININE_ABOVE = -0.025, 0.08


def word_features(vectors: list[bytes]) -> Matrix:
    return np.pad(unpack(vectors), ((0, 0), (0, 1)), constant_values=1)


@lru_cache(maxsize=16_384)
def looks_like_a_name(word: str) -> bool:
    chance = softmax(word_features(minilm(1).encode([word])) @ load_weights(WEIGHTS)["weights"])[0, 1]
    return bool(chance >= (LEAST_IN_LOWER_CASE if word.islower() else LEAST_IF_CAPITALISED))


@lru_cache(maxsize=16_384)
def could_be(name: str, pronoun: str) -> bool:
    """Whether a first name or title fits "she" or "he". It is sure enough to rule someone out, not to choose."""
    word, she, he = unpack(minilm(1).encode([name, "she", "he"]))
    leaning = float(word @ (she - he))
    return leaning > _MASCULINE_BELOW if pronoun == "she" else leaning < _FEMININE_ABOVE
