"""Who decides whether a later statement repeats an earlier one, ends it, or stands beside it."""

from collections.abc import Sequence

from memsluice.evolve.screen import pair_scores
from memsluice.evolve.verdicts import Judge, Statement, Verdict
from memsluice.models.llm import LanguageModel
from memsluice.settings import Settings


class LocalJudge:
    def __init__(self, threads: int) -> None:
        self._threads = threads

    def judge(self, pairs: Sequence[tuple[Statement, Statement]]) -> list[Verdict]:
        return [self._verdict(earlier, later) for earlier, later in pairs]

    def _verdict(self, earlier: Statement, later: Statement) -> Verdict:
        if earlier.text == later.text:
            return "merge"
        supersedes, repeats = pair_scores([earlier], later)[0]
        if supersedes >= 0.7:
            return "supersede"
        return "merge" if repeats >= 0.8 else "keep_both"


def load_judge(settings: Settings, llm: LanguageModel | None) -> Judge:
    return LocalJudge(settings.threads)
