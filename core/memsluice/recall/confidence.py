"""The chance that memory holds something relevant to a query."""

import math

import numpy as np

from memsluice.recall.learned import weights
from memsluice.recall.ranking import Ranking

_BEST_TURNS = 5


def evidence_of(ranking: Ranking, rows: np.ndarray, total: int) -> dict[str, float]:
    """What speaks for the best of these rows. Among `total` turns, some match any query by chance."""
    matches = ranking.matches
    best = rows[np.argsort(-ranking.scores[rows], kind="stable")[:_BEST_TURNS]]
    # A question that matches is not an answer, unless the turn after it is one.
    stated = matches.best(matches.passage_cosine * (1 - 0.2 * matches.passage_asks))
    # A passage that holds all the query's terms is relevant even if they mean nothing to the encoder, like a code.
    stated = np.maximum(stated, 0.55 * matches.best(matches.passage_coverage) ** 2)
    return {
        "dense": float(np.maximum(stated, 0.9 * ranking.signals["question"])[best].max()),
        "size": math.log(1 + min(total, 2000)),
        "bias": 1.0,
    }


def closeness_of(ranking: Ranking, rows: np.ndarray, total: int, is_open: bool) -> float:
    """The chance by vectors and terms alone."""
    if not len(rows):
        return 0.0
    if is_open and "time" in ranking.signals:
        # Anything from the right days answers "what did I do last week?", and nothing else does.
        return 0.9 * float(ranking.signals["time"][rows].max()) ** 2
    evidence = evidence_of(ranking, rows, total)
    return 1 / (1 + math.exp(-sum(weight * evidence[name] for name, weight in weights("confidence").items())))


def with_reading(closeness: float, reading_odds: float | None) -> float:
    """The two opinions count equally, as log-odds."""
    if reading_odds is None:
        return closeness
    agreed = math.sqrt(closeness * math.exp(reading_odds))
    return agreed / (agreed + math.sqrt(1 - closeness))
