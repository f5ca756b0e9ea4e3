"""Trains the linear model that tells English from other languages by the default encoder's vector."""

from collections.abc import Sequence

import numpy as np

from memsluice.models.encoder import Encoder
from memsluice.models.weights import Weights
from memsluice.support.vectors import unpack
from memsluice_lab.reader.markup import Example

# One English example in this many is enough.
_STRIDE = 3


def train_language(written: Sequence[Example], encoder: Encoder) -> Weights:
    from sklearn.linear_model import LogisticRegression

    foreign = [example.text for example in written if example.source == "languages"]
    english = [example.text for example in written if example.source != "languages"][::_STRIDE]
    vectors = unpack(encoder.encode([*foreign, *english]))
    model = LogisticRegression(C=30, max_iter=1000).fit(vectors, [True] * len(foreign) + [False] * len(english))
    return {"weights": np.append(model.coef_[0], model.intercept_).astype(np.float32)}
