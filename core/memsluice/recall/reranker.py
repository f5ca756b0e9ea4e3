"""An optional cross-encoder, which reads the query together with each of the best turns."""

import threading
import time
from typing import Any

import numpy as np

from memsluice.errors import MemsluiceError, Unavailable
from memsluice.models.encoder import sentence_transformers_library
from memsluice.recall.ranking import Ranking
from memsluice.support.vectors import Matrix

_TURNS = 30
_CHARACTERS = 1000
_WEIGHT = 1.0
_RELOAD_SECONDS = 60


class Reranker:
    def __init__(self, name: str) -> None:
        self._name = name
        self._model: Any = None
        self._failure = ""
        self._retry_at = 0.0
        self._lock = threading.Lock()

    def load(self) -> None:
        """A failure is kept for `bonus` to raise, and the load is tried again a minute later."""
        if self._model is not None or time.monotonic() < self._retry_at:
            return
        self._retry_at = time.monotonic() + _RELOAD_SECONDS
        try:
            self._model = sentence_transformers_library("the reranker").CrossEncoder(self._name)
        except (MemsluiceError, OSError, ValueError) as error:
            self._failure = f": {error}"

    def bonus(self, query: str, ranking: Ranking) -> Matrix:
        """What to add to each score. It reorders the best turns, and keeps them ahead of the rest."""
        if self._model is None:
            raise Unavailable(f"{self._name} is not loaded{self._failure}")
        scores = ranking.scores
        rows = np.argsort(-scores, kind="stable")[:_TURNS]
        pairs = [(query, _text(ranking, row)) for row in rows]
        try:
            with self._lock:
                verdicts = np.asarray(self._model.predict(pairs, show_progress_bar=False), np.float32)
        except (RuntimeError, ValueError) as error:
            raise Unavailable(f"{self._name} failed ({type(error).__name__})") from error
        bonus = np.zeros_like(scores)
        # Models differ in scale, so only the spread of their verdicts is used.
        bonus[rows] = _WEIGHT * (verdicts - verdicts.min()) / max(float(verdicts.std()), 1e-6)
        return bonus


def _text(ranking: Ranking, row: int) -> str:
    """The turn's passages, the best ones if they are many."""
    matches, turn = ranking.matches, ranking.matches.turns[row]
    cosines = matches.passage_cosine[matches.starts[row] :][: len(turn.passages)]
    words = " ".join(turn.passages[at].text for at in sorted(np.argsort(-cosines)[:6]))[:_CHARACTERS]
    return f"{turn.entry.speaker}: {words}" if turn.entry.speaker else words
