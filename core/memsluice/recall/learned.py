"""Recall's fitted numbers: the query classifier, the confidence curve and the ranking weights."""

import json
from functools import cache
from pathlib import Path
from typing import Any, get_args

import numpy as np
import regex

from memsluice.models.weights import check_format, load_weights
from memsluice.support.vectors import Matrix, softmax, unpack
from memsluice_schemas.memories import MemoryType

FOLDER = Path(__file__).parent
_INTENTS = FOLDER / "intents.npz"
TYPES: tuple[MemoryType, ...] = get_args(MemoryType)
INTENTS = ("assistant", *TYPES)

# A sentence's vector barely tells "you told me" from "I told you", so word order is given beside it.
_CUES = [
    regex.compile(pattern, regex.I)
    for pattern in (
        r"\b(?:did|had|have) (?:you|u)\b|\b(?:you|u)(?:['’](?:d|ve)| had| have)? (?:\w+ly |also |once |just )?"
        r"(?:\w+[^e\W]ed|said|told|gave|given|wrote|written|made|sent|came|drew|found|put|brought|thought|taught)\b",
        r"\b(?:your|ur|assistant|bot|AI|from you)\b",
        r"\b(?:previous|earlier|last|our|past) (?:\w+ )?(?:chat|conversation|discussion|session|answer)"
        r"|\bwe (?:\w+ )?(?:talked|discussed|spoke|chatted)\b",
        r"\b(?:can|could|would|will|do) you\b",
        r"\bI (?:told|tell|say|said|mention(?:ed)?|ask(?:ed)?)\b",
        r"\b(?:did|was|were)\b",
    )
]


def intent_features(text: str, vector: bytes) -> Matrix:
    cues = [0.5 * bool(cue.search(text)) for cue in _CUES]
    return np.concatenate([unpack([vector])[0], [*cues, 1.0]], dtype=np.float32)


def intents_of(text: str, vector: bytes) -> tuple[float, dict[MemoryType, float]]:
    """The chance that a query needs the assistant's words, and otherwise each type's of holding the answer."""
    logits = intent_features(text, vector) @ load_weights(_INTENTS)["weights"]
    return float(softmax(logits)[0]), dict(zip(TYPES, softmax(logits[1:]).tolist(), strict=True))


def implies_reply(text: str, vector: bytes) -> float:
    """The chance that a query needs the assistant's words, even unnamed, as in "what was the second option?"."""
    return float(softmax(intent_features(text, vector) @ load_weights(_INTENTS)["assistant"])[1])


@cache
def weights(name: str) -> dict[str, float]:
    """The weights of one linear score, by signal."""
    stored: dict[str, Any] = json.loads((FOLDER / f"{name}.json").read_text("utf-8"))
    check_format(f"{name}.json", stored["format"])
    return dict(stored["weights"])
