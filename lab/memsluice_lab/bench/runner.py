"""Puts a data set's questions to a system, and scores what comes back."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from memsluice.errors import InvalidInput
from memsluice_lab.bench.cache import Cache, digest
from memsluice_lab.bench.context import Hit, TokenCounter
from memsluice_lab.bench.datasets import NOISE_PREFIX, Conversation, Question
from memsluice_lab.bench.readers import Endpoint, Reader
from memsluice_lab.bench.scoring import answer_words, evidence_recall, token_f1
from memsluice_lab.bench.systems import BUDGETS, HEADLINE_BUDGET, System, Written, metered

Place = tuple[int, int]
"""A conversation's position in the data set, and a question's within it."""


@dataclass
class Scored:
    """One question. The figures of a step that was not taken for it stay empty."""

    conversation: str
    question: Question
    reading_tokens: int
    evidence: dict[int, float] = field(default_factory=dict)
    answer_words: float | None = None
    answer: str | None = None
    f1: float | None = None
    correct: bool | None = None
    judging_tokens: int = 0


@dataclass
class Run:
    """One system on one data set."""

    name: str
    questions: list[Scored] = field(default_factory=list)
    routes: dict[str, Counter[str]] = field(default_factory=dict)
    """For `all` turns, and for the `real`, the `noise` and the `evidence` among them."""
    cost: Counter[str] = field(default_factory=Counter)

    def add(self, conversation: Conversation, written: Written) -> None:
        self.cost.update(written.cost)
        evidence = {id for question in conversation.questions for id in question.evidence}
        for id, route in written.routes.items():
            groups = ["all", "noise" if id.startswith(NOISE_PREFIX) else "real", *["evidence"] * (id in evidence)]
            for group in groups:
                self.routes.setdefault(group, Counter())[route] += 1


def sample_questions(conversations: Sequence[Conversation], size: int | None, seed: int) -> frozenset[Place]:
    places = [(at, number) for at, each in enumerate(conversations) for number in range(len(each.questions))]
    return frozenset(places if size is None or size >= len(places) else random.Random(seed).sample(places, size))


@dataclass(frozen=True)
class Runner:
    cache: Cache
    tokens: TokenCounter
    progress: Callable[[str], None] = lambda message: None
    reader: Reader | None = None
    judge: Endpoint | None = None
    to_answer: frozenset[Place] = frozenset()

    def run(self, system: System, conversations: Sequence[Conversation]) -> Run:
        if not (self.to_answer or any(question.evidence for each in conversations for question in each.questions)):
            raise InvalidInput("nothing can be scored: no question cites evidence, and none is put to a reader")
        run = Run(system.name)
        for at, conversation in enumerate(conversations):
            self.progress(f"{system.name}: {at + 1} of {len(conversations)}")
            if written := system.written(conversation):
                run.add(conversation, written)
            asked = {
                (at, number): question
                for number, question in enumerate(conversation.questions)
                if question.evidence or (at, number) in self.to_answer
            }
            texts = {turn.id: turn.text for turn in conversation.turns}
            found = self._retrieve(system, conversation, list(asked.values()))
            for (place, question), (hits, tokens) in zip(asked.items(), found, strict=True):
                scored = Scored(conversation.id, question, tokens)
                if question.evidence:
                    shown = {budget: self.tokens.fit(hits, budget) for budget in BUDGETS}
                    scored.evidence = {budget: evidence_recall(question, shown[budget]) for budget in BUDGETS}
                    scored.answer_words = answer_words(question, shown[HEADLINE_BUDGET], texts)
                if place in self.to_answer:
                    self._answer(scored, hits)
                run.questions.append(scored)
        return run

    def _retrieve(
        self, system: System, conversation: Conversation, questions: list[Question]
    ) -> Iterator[tuple[list[Hit], int]]:
        """Each question's hits, and the LLM tokens that finding them took. The system starts only if it is needed."""
        scope = digest(system.identity, conversation.turns)
        keys = [digest(scope, question.question, question.now) for question in questions]
        with ExitStack() as stack:
            search = None
            for key, question in zip(keys, questions, strict=True):
                if self.cache.get(key) is None:
                    search = search or stack.enter_context(system.open(conversation))
                    with metered() as spent:
                        hits = search(question)
                    self.cache.put(key, (hits, spent["prompt"] + spent["completion"]))
        for found, tokens in map(self.cache.get, keys):
            yield [Hit(line, tuple(sources)) for line, sources in found], tokens

    def _answer(self, scored: Scored, hits: list[Hit]) -> None:
        if self.reader is None:
            return
        notes = [hit.line for hit in self.tokens.fit(hits, self.reader.budget)]
        scored.answer, tokens = self.reader.answer(scored.question, notes)
        scored.reading_tokens += tokens
        scored.f1 = token_f1(scored.answer, scored.question.answer)
        if self.judge:
            scored.correct, scored.judging_tokens = self.judge.judge(scored.question, scored.answer)
