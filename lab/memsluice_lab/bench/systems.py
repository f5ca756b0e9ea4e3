"""What the benchmarks need from a memory system."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from pydantic import BaseModel

from memsluice.support import metrics
from memsluice_lab.bench.context import Hit
from memsluice_lab.bench.datasets import Conversation, Question

BUDGETS = (250, 500, 1000, 2000)
HEADLINE_BUDGET = 1000

Search = Callable[[Question], list[Hit]]


class Written(BaseModel):
    """What storing one conversation did and cost."""

    routes: dict[str, str]
    """By turn id."""
    cost: dict[str, int]
    """As `metered` names it."""


class System(Protocol):
    name: str
    identity: str
    """A digest of the code and settings that decide its results."""

    def written(self, conversation: Conversation) -> Written | None:
        """None for a system that just keeps every turn."""

    def open(self, conversation: Conversation) -> AbstractContextManager[Search]: ...


@contextmanager
def metered() -> Iterator[Counter[str]]:
    """On exit, holds what the product's metrics counted meanwhile.

    Its keys are `prompt` and `completion` (LLM tokens), the same by purpose (`judge prompt`), and `pairs` judged.
    """
    spent: Counter[str] = Counter()
    before = _totals()
    yield spent
    spent.update(_totals() - before)


def _totals() -> Counter[str]:
    totals: Counter[str] = Counter()
    for family in (*metrics.LLM_TOKENS.collect(), *metrics.CANDIDATES.collect()):
        for sample in family.samples:
            labels = sample.labels
            if not sample.name.endswith("_total"):
                continue
            if direction := labels.get("direction"):
                totals[direction] += int(sample.value)
                totals[f"{labels['purpose']} {direction}"] += int(sample.value)
            elif labels["step"] == "judged":
                totals["pairs"] += int(sample.value)
    return totals
