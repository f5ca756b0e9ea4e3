"""Fits the classifier's weights, with numpy alone.

Labels belong to turns and predictions to sentences. In a transient turn every sentence is transient;
in any other, at least one sentence carries the label, and the network works out which.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from memsluice.models.utility.classifier import DIMENSIONS, Classifier, dense_inputs, sigmoid
from memsluice.models.utility.features import BUCKETS, SentenceFeatures
from memsluice.models.utility.labels import LABELS, LASTING
from memsluice.support.chunks import chunks
from memsluice.support.vectors import Matrix, softmax
from memsluice_lab.utility.examples import Example

HIDDEN = 64
BATCH_TURNS = 64
LEARNING_RATE = 2e-3
BUCKET_LEARNING_RATE = 0.08
WEIGHT_DECAY = 0.1
INPUT_DROPOUT = 0.4
WORD_DROPOUT = 0.5
HIDDEN_DROPOUT = 0.2


@dataclass(frozen=True)
class Bag:
    """A turn's sentences, and what is known of them together."""

    example: Example
    readings: list[SentenceFeatures]


def fit(bags: Sequence[Bag], epochs: int, seed: int = 0, start_from: Classifier | None = None) -> Classifier:
    random = np.random.default_rng(seed)
    trainer = _Trainer(deepcopy(start_from) if start_from else _untrained(random), random)
    steps = epochs * -(-len(bags) // BATCH_TURNS)
    for _ in range(epochs):
        for batch in chunks([bags[at] for at in random.permutation(len(bags))], BATCH_TURNS):
            trainer.step(batch, pace=1 - trainer.steps / steps)
    return trainer.model


def _untrained(random: np.random.Generator) -> Classifier:
    outputs = len(LABELS) + 1
    return Classifier(
        dense=random.standard_normal((2 * DIMENSIONS, HIDDEN), dtype=np.float32) * 0.03,
        buckets=np.zeros((BUCKETS, HIDDEN), dtype=np.float32),
        hidden_bias=np.zeros(HIDDEN, dtype=np.float32),
        output=random.standard_normal((HIDDEN, outputs), dtype=np.float32) * 0.1,
        output_bias=np.zeros(outputs, dtype=np.float32),
    )


def output_gradient(logits: Matrix, bags: Sequence[Bag]) -> Matrix:
    """The gradient of the bags' negative log-likelihood with respect to their sentences' logits."""
    sizes = np.array([len(bag.readings) for bag in bags])
    turn = np.repeat(np.arange(len(bags)), sizes)
    examples = [bag.example for bag in bags]
    allowed = np.array([[label in example.labels for label in LABELS] for example in examples])[turn]
    lasting = np.array([example.lasting for example in examples])[turn, None]

    chances = softmax(logits[:, :-1]) + 1e-9
    labelled = (chances * allowed).sum(axis=1, keepdims=True)
    # Each sentence answers for the turn's label as far as it already explains it.
    blame = labelled**2 / np.add.reduceat(labelled**2, np.cumsum(sizes) - sizes)[turn]
    as_label = chances - chances * allowed / labelled
    as_transient = chances - chances * ~LASTING / (chances * ~LASTING).sum(axis=1, keepdims=True)
    labels = blame * as_label + (1 - blame) * ~lasting * as_transient

    foreign = np.array([example.english is False for example in examples])[turn]
    known = np.array([example.english is not None for example in examples])[turn]
    language = (sigmoid(logits[:, -1]) - foreign) * known
    weights = np.array([example.weight for example in examples])[turn, None]
    gradient: Matrix = (np.column_stack([labels, language]) * weights / len(bags)).astype(np.float32)
    return gradient


class _Trainer:
    """AdamW for the dense weights, and Adagrad for the few word buckets that a batch touches."""

    def __init__(self, model: Classifier, random: np.random.Generator) -> None:
        self.random = random
        self.steps = 0
        self.model = model
        self._weights = [self.model.dense, self.model.hidden_bias, self.model.output, self.model.output_bias]
        self._moments = [(np.zeros_like(weights), np.zeros_like(weights)) for weights in self._weights]
        self._bucket_squares = np.full((BUCKETS, 1), 1e-6, dtype=np.float32)

    def step(self, bags: Sequence[Bag], pace: float) -> None:
        model = self.model
        readings = [reading for bag in bags for reading in bag.readings]
        inputs = dense_inputs(readings)
        inputs *= self._dropout(inputs.shape, INPUT_DROPOUT)
        touched, counts = self._word_counts(readings)
        hidden = inputs @ model.dense + counts @ model.buckets[touched] + model.hidden_bias
        active = (hidden > 0) * self._dropout(hidden.shape, HIDDEN_DROPOUT)
        hidden *= active

        at_output = output_gradient(hidden @ model.output + model.output_bias, bags)
        at_hidden = at_output @ model.output.T * active
        self._adam([inputs.T @ at_hidden, at_hidden.sum(axis=0), hidden.T @ at_output, at_output.sum(axis=0)], pace)
        at_buckets = counts.T @ at_hidden
        self._bucket_squares[touched] += (at_buckets**2).mean(axis=1, keepdims=True)
        model.buckets[touched] -= BUCKET_LEARNING_RATE * pace * at_buckets / np.sqrt(self._bucket_squares[touched])

    def _word_counts(self, readings: Sequence[SentenceFeatures]) -> tuple[np.ndarray, Matrix]:
        """The buckets in use, and each one's weight in each sentence."""
        bags = [bag for reading in readings for bag in (reading.words, reading.asked)]
        sizes = np.array([len(bag) for bag in bags])
        touched, columns = np.unique([bucket for bag in bags for bucket in bag], return_inverse=True)
        shares = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes) * self._dropout(columns.shape, WORD_DROPOUT)
        counts = np.zeros((len(readings), len(touched)), dtype=np.float32)
        np.add.at(counts, (np.repeat(np.arange(len(bags)) // 2, sizes), columns), shares.astype(np.float32))
        return touched, counts

    def _dropout(self, shape: tuple[int, ...], rate: float) -> Matrix:
        return ((self.random.random(shape, dtype=np.float32) >= rate) / np.float32(1 - rate)).astype(np.float32)

    def _adam(self, gradients: list[Matrix], pace: float) -> None:
        self.steps += 1
        rate = LEARNING_RATE * pace * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for weights, (mean, square), gradient in zip(self._weights, self._moments, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            weights -= rate * mean / (np.sqrt(square) + 1e-8) + LEARNING_RATE * pace * WEIGHT_DECAY * weights
