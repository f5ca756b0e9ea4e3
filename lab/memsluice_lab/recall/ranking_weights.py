"""Chooses the weight of each ranking signal on some conversations, and confirms them on the others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from memsluice.domain.identity import Subject
from memsluice.engine.operations import Engine
from memsluice.text.terms import terms
from memsluice_lab.bench.datasets import Conversation
from memsluice_lab.recall.fitting import Array, fit_choices
from memsluice_schemas.recall import Query

# What each signal should count for by its meaning. The fit moves a weight only as far as the questions insist.
PRIOR = {
    "dense": 2.0, "dense_relative": 1.5, "dense_turn": 2.0, "keywords_together": 0.8, "keywords_nearby": 1.5,
    "substance": 0.3, "names": 0.3, "event": 0.2, "asks": -0.3,
    "question": 1.5, "before": 0.7, "after": 0.3, "burst": 0.5, "dialogue": 1.5,
    "speaker": 2.0, "type": 0.3, "topic": 0.3, "answers": 1.5, "time": 5.0, "phrases": 0.2, "links": 0.3,
    "passed": -0.7, "recent": 1.0, "not_own": -2.5, "reply": 2.0,
}  # fmt: skip
# LoCoMo cannot judge these: it has no replies, pastes or bursts, and seldom asks what still holds or for exact words.
_UNJUDGED = ("passed", "reply", "not_own", "burst", "links", "phrases", "keywords_together", "topic")
# The candidates are the nearest turns to begin with, which hides from the fit how much nearness matters.
_FIXED = (*_UNJUDGED, "dense", "dense_relative")
_STIFFNESS = 4.0
_TOP = 20


@dataclass(frozen=True)
class Asked:
    signals: Array
    """A row for each candidate, and a column for each signal of PRIOR."""
    targets: Array
    """Each candidate's share of the question's evidence."""


def in_bursts(conversation: Conversation) -> Conversation:
    """As if typed in a messenger, a sentence a message. The evidence is the messages closest to the answer."""
    user = f"{conversation.id} in bursts"
    messages = {
        turn.id: [
            turn.model_copy(
                update={
                    "user_id": user,
                    "id": f"{turn.id}.{place}",
                    "text": text.rstrip(".") or text,
                    "time": turn.time and turn.time + timedelta(milliseconds=place),
                }
            )
            for place, text in enumerate(re.split(r"(?<=[.!?])\s+", turn.text.strip()))
        ]
        for turn in conversation.turns
    }
    names = set(terms(" ".join({turn.speaker or "" for turn in conversation.turns})))
    questions = []
    for question in conversation.questions:
        answer, asked, evidence = set(terms(question.answer)), set(terms(question.question)) - names, []
        for burst in (messages[id] for id in question.evidence):
            held = [set(terms(message.text)) for message in burst]
            fits = [2 * len(own & answer) + len(own & asked) + len(own) / 100 for own in held]
            evidence += [message.id for message, fit in zip(burst, fits, strict=True) if fit >= 0.6 * max(fits)]
        questions.append(question.model_copy(update={"evidence": tuple(evidence)}))
    return Conversation(user, [message for burst in messages.values() for message in burst], questions)


def ask(engine: Engine, conversation: Conversation) -> list[Asked]:
    """The conversation must be stored already."""
    asked = []
    for question in conversation.questions:
        query = Query(user_id=conversation.id, query=question.question, now=question.now, max_tokens=2000)
        ranking = engine.runtime.recaller.inquire(Subject(engine.tenant, conversation.id), query).ranking
        if ranking and question.evidence:
            kept = ~ranking.matches.is_skipped
            signals = np.array([ranking.signals.get(name, np.zeros(len(kept))) for name in PRIOR]).T
            targets = np.array([turn.entry.id in question.evidence for turn in ranking.matches.turns])
            asked.append(Asked(signals[kept], targets[kept] / len(question.evidence)))
    return asked


def choose_weights(asked: Sequence[Asked]) -> dict[str, float]:
    stiffness = np.array([1e6 if name in _FIXED else _STIFFNESS for name in PRIOR])
    choices = [(one.signals, one.targets) for one in asked if one.targets.any()]
    return dict(zip(PRIOR, fit_choices(choices, np.array(list(PRIOR.values())), stiffness).tolist(), strict=True))


def measure(asked: Sequence[Asked], weights: dict[str, float]) -> dict[str, float]:
    column = np.array([weights[name] for name in PRIOR])
    best = [one.targets[np.argsort(-one.signals @ column)[:_TOP]].sum() for one in asked]
    return {
        "questions": len(asked),
        "evidence among the candidates": round(float(np.mean([one.targets.sum() for one in asked])), 3),
        f"evidence in the first {_TOP}": round(float(np.mean(best)), 3),
    }
