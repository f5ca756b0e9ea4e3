"""Who decides whether a later statement repeats an earlier one, ends it, or stands beside it."""

from pathlib import Path

import regex

from memsluice.domain.verdicts import Judge, Statement, Verdict
from memsluice.evolve.llm_judge import LlmJudge
from memsluice.evolve.repeats import Pairs, judge_distinct, other_occasion
from memsluice.models.cross_encoder import cross_encoder
from memsluice.models.encoder import spread
from memsluice.models.language import is_english
from memsluice.models.llm import LanguageModel
from memsluice.settings import Settings

ADAPTER = Path(__file__).with_name("judge.npz")
# Well above a half: retiring a true fact is worse than keeping a stale one.
SUPERSEDE = 0.8
MERGE = 0.8
# The model learned mostly from short statements, and is too sure of itself on long ones.
SUPERSEDE_IF_LONG = 0.9
_SHORT_PAIR_WORDS = 20

_NUMBER = regex.compile(r"\d+")


class LocalJudge:
    def __init__(self, threads: int) -> None:
        self._threads = threads

    def judge(self, pairs: Pairs) -> list[Verdict]:
        return judge_distinct(pairs, self._verdicts)

    def _verdicts(self, pairs: Pairs) -> list[Verdict]:
        return spread(self._verdict, pairs, self._threads)

    def _verdict(self, pair: tuple[Statement, Statement]) -> Verdict:
        earlier, later = pair
        model = cross_encoder(ADAPTER)
        if not model.fits(earlier.text, later.text):
            return "keep_both"
        _, supersedes, repeats = model.chances(earlier.text, later.text)
        short = len(earlier.text.split()) + len(later.text.split()) <= _SHORT_PAIR_WORDS
        ends = supersedes >= (SUPERSEDE if short else SUPERSEDE_IF_LONG)
        if (not ends and repeats < MERGE) or not all(is_english(side.text, side.vector) for side in pair):
            return "keep_both"
        if ends:
            return "supersede"
        return "keep_both" if other_occasion(earlier, later) or _other_number(earlier, later) else "merge"


def _other_number(earlier: Statement, later: Statement) -> bool:
    """The model barely notices a number that is new or different, and a merge would hide it."""
    before, after = (set(_NUMBER.findall(statement.text)) for statement in (earlier, later))
    return not after <= before


def load_judge(settings: Settings, llm: LanguageModel | None) -> Judge:
    return LlmJudge(llm) if llm else LocalJudge(settings.threads)
