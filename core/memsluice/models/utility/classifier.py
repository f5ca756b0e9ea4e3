"""The utility classifier: one hidden layer over a sentence's embedding, its words and the question before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np

from memsluice.errors import Misconfigured
from memsluice.models.utility.features import SentenceFeatures
from memsluice.models.utility.labels import LABELS
from memsluice.support.vectors import Matrix, softmax, unpack

FORMAT = 1
SHIPPED_WEIGHTS = Path(__file__).with_name("utility.npz")
DIMENSIONS = 384
# A unit vector's components are tiny next to the other inputs.
VECTOR_SCALE = 6.0


def dense_inputs(readings: Sequence[SentenceFeatures]) -> Matrix:
    """Each sentence's embedding, then its question's or zeros."""
    vectors = [part for reading in readings for part in (reading.vector, reading.question or bytes(DIMENSIONS))]
    return unpack(vectors).reshape(len(readings), -1) * VECTOR_SCALE


def sigmoid(logits: Matrix) -> Matrix:
    return np.asarray((1 + np.tanh(logits / 2)) / 2, dtype=np.float32)


@dataclass(frozen=True)
class Classifier:
    dense: Matrix
    buckets: Matrix
    hidden_bias: Matrix
    output: Matrix
    """A column for each label, and a last one for "not English"."""
    output_bias: Matrix
    small_talk: frozenset[str] = frozenset()
    """Words of other languages that training saw in filler."""

    def logits(self, readings: Sequence[SentenceFeatures]) -> Matrix:
        hidden = dense_inputs(readings) @ self.dense + self.hidden_bias
        for row, reading in zip(hidden, readings, strict=True):
            for bag in (reading.words, reading.asked):
                if bag:
                    row += self.buckets[bag].sum(axis=0) / len(bag) ** 0.5
        logits: Matrix = np.maximum(hidden, 0) @ self.output + self.output_bias
        return logits

    def predict(self, readings: Sequence[SentenceFeatures]) -> tuple[Matrix, Matrix]:
        """For each sentence, the probability of each label, and of being in another language than English."""
        logits = self.logits(readings)
        return softmax(logits[:, :-1]), sigmoid(logits[:, -1])

    def save(self, path: Path) -> None:
        step = np.abs(self.buckets).max(axis=0) / 127 + 1e-12
        with path.open("wb") as file:
            np.savez_compressed(
                file,
                format=FORMAT,
                labels=LABELS,
                dense=self.dense.astype(np.float16),
                buckets=np.rint(self.buckets / step).astype(np.int8),
                bucket_step=step,
                hidden_bias=self.hidden_bias,
                output=self.output,
                output_bias=self.output_bias,
                small_talk=np.array(sorted(self.small_talk), dtype=str),
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open("rb") as source, np.load(source, allow_pickle=False) as file:
                if int(file["format"]) != FORMAT or tuple(file["labels"]) != LABELS:
                    raise Misconfigured(f"{path} is from another version of memsluice: run `memsluice distill` again")
                return cls(
                    dense=file["dense"].astype(np.float32),
                    buckets=file["buckets"] * file["bucket_step"].astype(np.float32),
                    hidden_bias=file["hidden_bias"],
                    output=file["output"],
                    output_bias=file["output_bias"],
                    small_talk=frozenset(file["small_talk"].tolist()),
                )
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile):
            raise Misconfigured(f"MEMSLUICE_UTILITY_MODEL: {path} holds no weights from `memsluice distill`") from None


@cache
def shipped_classifier() -> Classifier:
    return Classifier.load(SHIPPED_WEIGHTS)
