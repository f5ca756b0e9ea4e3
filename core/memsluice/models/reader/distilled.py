"""A team's own view of which turns are worth keeping: a linear layer on the reader's summary of a turn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args
from zipfile import BadZipFile

import numpy as np

from memsluice.errors import Misconfigured
from memsluice.models.weights import read_weights, save_weights
from memsluice.support.vectors import Matrix, softmax
from memsluice_schemas.turns import UtilityClass

CLASSES: tuple[UtilityClass, ...] = get_args(UtilityClass)
# How far the shipped reader's own class stands ahead before any training.
_HEAD_START = 3.0


def logits_of(weights: Matrix, summaries: Matrix, shipped: list[UtilityClass]) -> Matrix:
    own = _HEAD_START * (np.array(shipped)[:, None] == np.array(CLASSES))
    return np.asarray(own + summaries @ weights[:-1] + weights[-1], np.float32)


@dataclass(frozen=True)
class Distilled:
    weights: Matrix
    reader: int
    """The checksum of the reader whose summaries it was trained on."""

    def class_of(self, summary: Matrix, shipped: UtilityClass) -> UtilityClass:
        return CLASSES[int(softmax(logits_of(self.weights, summary[None], [shipped]))[0].argmax())]

    def save(self, path: Path) -> None:
        save_weights(path, {"weights": self.weights, "reader": np.array(self.reader)})

    @classmethod
    def load(cls, path: Path, reader: int) -> Self:
        stale = (
            f"MEMSLUICE_UTILITY_MODEL: {path} was distilled for another version's gate: run `memsluice distill` again"
        )
        try:
            stored = read_weights(path)
        except Misconfigured:
            raise Misconfigured(stale) from None
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile):
            raise Misconfigured(f"MEMSLUICE_UTILITY_MODEL: {path} holds no weights from `memsluice distill`") from None
        if stored.get("reader") != reader:
            raise Misconfigured(stale)
        return cls(stored["weights"], reader)
