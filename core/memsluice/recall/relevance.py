"""Reads the best passages beside the query, since vectors barely tell "my niece" from "my grandfather"."""

import math
from pathlib import Path

import numpy as np

from memsluice.models.cross_encoder import cross_encoder
from memsluice.models.language import is_english
from memsluice.recall.parsing import Parsed
from memsluice.recall.ranking import Ranking

ADAPTER = Path(__file__).with_name("relevance.npz")
LABELS = ("R", "A", "N")
"""Related, answers, neither: the order of the model's outputs."""

_TURNS_READ = 2
_LONGEST_QUERY_WORDS = 30
_ALL_TERMS = 0.99
# The model is never surer than this.
_SURE = 0.98
_ENOUGH = 0.5
# To say "nothing relevant" wrongly makes a caller drop a right answer, which is the worse mistake.
_BENEFIT_OF_THE_DOUBT = 1.0


def reading_odds(ranking: Ranking, rows: np.ndarray, parsed: Parsed) -> float | None:
    """The log-odds that one of the best rows is about what the query asks. None where the model is no judge of it."""
    matches = ranking.matches
    best = rows[np.argsort(-ranking.scores[rows], kind="stable")[:_TURNS_READ]]
    if (
        parsed.is_open
        or len(parsed.anchor.split()) > _LONGEST_QUERY_WORDS
        # What answers a query in a long reply, as in "the second option", is seldom in one passage.
        or matches.is_reply[best].any()
        or matches.best(matches.passage_coverage)[best].max() >= _ALL_TERMS
        or not is_english(parsed.anchor, parsed.vector)
    ):
        return None
    model, chance = cross_encoder(ADAPTER), 1 - _SURE
    for row in best.tolist():
        if not model.fits(matches.leading[row].text, parsed.anchor):
            return None
        unrelated = model.chances(matches.leading[row].text, parsed.anchor)[LABELS.index("N")]
        chance = min(max(chance, 1 - float(unrelated)), _SURE)
        if chance >= _ENOUGH:
            break
    return math.log(chance / (1 - chance)) + _BENEFIT_OF_THE_DOUBT
