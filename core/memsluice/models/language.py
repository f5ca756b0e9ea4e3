"""Whether the shipped models can read a text. To MiniLM, any two sentences of another language look alike."""

from pathlib import Path

import regex

from memsluice.models.weights import load_weights
from memsluice.support.vectors import unpack

WEIGHTS = Path(__file__).with_name("language.npz")

_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]{2}", regex.V1)


def is_english(text: str, vector: bytes) -> bool:
    """`vector` is the text's, from the default encoder."""
    if not text.isascii() and _OTHER_SCRIPT.search(text):
        return False
    weights = load_weights(WEIGHTS)["weights"]
    return bool(unpack([vector])[0] @ weights[:-1] + weights[-1] < 0)
