"""Whether the shipped models can read a text. To MiniLM, any two sentences of another language look alike."""

import regex

from memsluice.models.encoder import minilm
from memsluice.models.utility.classifier import shipped_classifier
from memsluice.models.utility.features import read
from memsluice_schemas.messages import Sentence

_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]{2}", regex.V1)


def is_foreign(text: str, chance: float) -> bool:
    """`chance` is the classifier's, of another language than English."""
    return chance >= 0.5 or not (text.isascii() or _OTHER_SCRIPT.search(text) is None)


def is_english(text: str, vector: bytes) -> bool:
    """`vector` is the text's, from the default encoder."""
    whole = Sentence(start=0, end=len(text), vector=vector)
    _, foreign = shipped_classifier().predict(read(text, [whole], "", minilm(1)))
    return not is_foreign(text, float(foreign[0]))
