"""Small convex fits, in numpy."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsluice.models.weights import FORMAT
from memsluice.support.vectors import softmax

Array = NDArray[Any]
_FOLDS = 5


def fit_choices(choices: Sequence[tuple[Array, Array]], prior: Array, stiffness: Array) -> Array:
    """Weights under which a softmax over each choice's rows favours its targets, by Newton's method.

    A choice is a matrix with a row for each option, and how far each option is right. A weight is
    pulled towards its prior in proportion to its stiffness.
    """
    weights: Array = prior.astype(np.float64)
    for step in range(12):
        gradient, curvature = stiffness * (weights - prior), np.diag(stiffness).astype(np.float64)
        for options, targets in choices:
            chances, mass = softmax(np.dot(options, weights)), targets.sum()
            centred = options - chances @ options
            gradient -= targets @ centred
            curvature += mass * (centred.T * chances) @ centred
        weights -= np.linalg.solve(curvature, gradient) * (0.5 if step < 4 else 1)
    return weights


def fit_classes(features: Array, classes: Array, decay: float) -> Array:
    """A softmax regression, with a column of weights for each class."""
    targets = np.eye(classes.max() + 1)[classes]
    weights: Array = np.zeros((features.shape[1], targets.shape[1]))
    velocity = np.zeros_like(weights)
    for _ in range(600):
        gradient = features.T @ (softmax(features @ weights) - targets) / len(features) + decay * weights
        velocity = 0.95 * velocity - gradient
        weights += velocity
    return weights


def held_out_chances(features: Array, classes: Array, decay: float) -> Array:
    """For each row, the chances of each class by a fit that never saw it."""
    folds, chances = np.arange(len(classes)) % _FOLDS, np.zeros((len(classes), classes.max() + 1))
    for fold in range(_FOLDS):
        held = folds == fold
        chances[held] = softmax(features[held] @ fit_classes(features[~held], classes[~held], decay))
    return chances


def save_linear(path: Path, weights: Mapping[str, float]) -> None:
    rounded = {name: round(float(weight), 2) for name, weight in weights.items()}
    path.write_text(json.dumps({"format": FORMAT, "weights": rounded}, indent=2) + "\n", encoding="utf-8")
