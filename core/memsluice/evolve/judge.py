"""Who decides whether a later statement repeats an earlier one, ends it, or stands beside it."""

from pathlib import Path

from memsluice.domain.verdicts import Judge, Statement, Verdict
from memsluice.evolve.llm_judge import LlmJudge
from memsluice.evolve.slots import Pairs, finding, judge_open, other_occasion
from memsluice.models.cross_encoder import cross_encoder
from memsluice.models.encoder import spread
from memsluice.models.language import is_english
from memsluice.models.llm import LanguageModel
from memsluice.settings import Settings
from memsluice.text.quantities import in_digits, numbers_in

ADAPTER = Path(__file__).with_name("judge.npz")
# The chance that a verdict needs, by what the slots found. Retiring a true fact is worse than keeping a stale one.
SUPERSEDE: dict[Verdict | None, float] = {None: 0.88, "supersede": 0.3, "merge": 0.9, "keep_both": 0.95}
MERGE: dict[Verdict | None, float] = {None: 0.8, "supersede": 0.9, "merge": 0.3, "keep_both": 0.95}


class LocalJudge:
    def __init__(self, threads: int) -> None:
        self._threads = threads

    def judge(self, pairs: Pairs) -> list[Verdict]:
        return judge_open(pairs, self._verdicts)

    def _verdicts(self, pairs: Pairs) -> list[Verdict]:
        return spread(self._verdict, pairs, self._threads)

    def _verdict(self, pair: tuple[Statement, Statement]) -> Verdict:
        earlier, later = pair
        model = cross_encoder(ADAPTER)
        if not model.fits(earlier.text, later.text):
            return "keep_both"
        # The model takes "two weeks" and "14 days" for a change.
        same_numbers = numbers_in(earlier.text) and numbers_in(earlier.text) == numbers_in(later.text)
        _, supersedes, repeats = model.chances(*(in_digits(side.text) if same_numbers else side.text for side in pair))
        found = finding(earlier, later)
        expected = found.verdict if found and not found.weak else None
        ends = supersedes >= SUPERSEDE[expected] and supersedes > repeats
        if (not ends and repeats < MERGE[expected]) or not all(is_english(side.text, side.vector) for side in pair):
            return "keep_both"
        if ends:
            return "supersede"
        return "keep_both" if other_occasion(earlier, later) or _other_number(earlier, later) else "merge"


def _other_number(earlier: Statement, later: Statement) -> bool:
    """The model barely notices a number that is new or different, and a merge would hide it."""
    return not numbers_in(later.text) <= numbers_in(earlier.text)


def load_judge(settings: Settings, llm: LanguageModel | None) -> Judge:
    return LlmJudge(llm) if llm else LocalJudge(settings.threads)
