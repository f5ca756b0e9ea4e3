"""The twelve kinds of sentence that the gate tells apart, and the paper's three classes above them."""

from typing import Literal, get_args

import numpy as np

from memsluice_schemas.turns import UtilityClass

Label = Literal[
    "filler", "status", "tangent", "reaction", "request",
    "passing", "plan", "event", "detail",
    "milestone", "fact", "profile",
]  # fmt: skip
LABELS: tuple[Label, ...] = get_args(Label)

CLASS_OF: dict[str, UtilityClass] = {
    **dict.fromkeys(("filler", "status", "tangent", "reaction", "request"), "transient"),
    **dict.fromkeys(("passing", "plan", "event", "detail"), "short_term"),
    **dict.fromkeys(("milestone", "fact", "profile"), "persistent"),
}

# What a sentence of each kind is worth on the paper's scale. With the default thresholds, a short-term
# kind needs an extreme surprise to reach evolution.
_UTILITY = {"passing": 0.5, "plan": 0.55, "event": 0.55, "detail": 0.5, "milestone": 0.8, "fact": 0.7, "profile": 0.65}

UTILITIES = np.array([_UTILITY.get(label, 0.0) for label in LABELS], dtype=np.float32)
LASTING = UTILITIES > 0
