"""Accuracy and cost of each possible judge, on the groups that training never sees."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from memsluice.domain.verdicts import Statement
from memsluice.evolve.judge import ADAPTER, LocalJudge
from memsluice.extract.reading import Reader
from memsluice.gate.policy import CONFLICT_FROM
from memsluice.models.cross_encoder import cross_encoder
from memsluice.models.encoder import minilm
from memsluice.models.reader.inputs import Utterance
from memsluice.models.reader.tagger import shipped_tagger
from memsluice.models.screen import pair_scores
from memsluice.settings import load_settings
from memsluice.support.vectors import Matrix, softmax
from memsluice_lab.judge.corpus import Vectors
from memsluice_lab.judge.teacher import NliModel
from memsluice_lab.judge.timelines import timeline_pairs
from memsluice_lab.pairs.groups import VERDICTS, written_groups

_NAMES = ("keep_both", "supersede", "merge")
_TOLERATED = 0.01

Scorer = Callable[[Statement, Statement], Matrix]
"""The chances of keep both, supersede and merge."""


def _screen(earlier: Statement, later: Statement) -> Matrix:
    scores = pair_scores([earlier], later)[0]
    return np.array([1 - scores.sum(), *scores], dtype=np.float32)


def _fine_tuned(earlier: Statement, later: Statement) -> Matrix:
    return cross_encoder(ADAPTER).read(earlier.text, later.text)


def _nli() -> Scorer:
    model = NliModel()
    return lambda earlier, later: softmax(model.logits([(earlier.text, later.text)])[0])


def _share(hits: Any) -> float:
    return round(float(np.mean(hits)), 3)


def _figures(score: Scorer, pairs: list[tuple[Statement, Statement]], labels: Any) -> dict[str, float]:
    score(*pairs[0])
    started = time.process_time()
    chances = np.array([score(*pair) for pair in pairs])
    figures = {
        "cpu_ms_a_pair": round(1000 * (time.process_time() - started) / len(pairs), 2),
        "accuracy": _share(chances.argmax(axis=1) == labels),
    }
    for column in (1, 2):
        threshold = np.quantile(chances[labels == 0, column], 1 - _TOLERATED)
        name = f"{_NAMES[column]}_found_at_{_TOLERATED:.0%}_of_keeps_lost"
        figures[name] = _share(chances[labels == column, column] > threshold)
    return figures


def _as_read(texts: list[str], vectors: Vectors) -> dict[str, Statement]:
    """Each with the slot that the reader gives it, if it finds one fact there."""
    threads, distinct = load_settings().threads, list(dict.fromkeys(texts))
    read = Reader(shipped_tagger(), minilm(1), threads).read_all([Utterance(text) for text in distinct])
    statements = {}
    for text, vector, reading in zip(distinct, vectors.packed(distinct), read.values(), strict=True):
        fact = reading.facts[0] if len(reading.facts) == 1 else None
        is_event = fact is not None and fact.kind in ("event", "plan", "milestone")
        statements[text] = Statement(text, vector, slot=fact.slot if fact else None, is_event=is_event)
    return statements


def _right(pairs: list[tuple[Statement, Statement]], labels: Any) -> dict[str, dict[str, float]]:
    """The share of each label that gets its verdict."""
    bare = [(replace(earlier, slot=None), replace(later, slot=None)) for earlier, later in pairs]
    verdicts = {"with_slots": np.array(LocalJudge(1).judge(pairs)), "without": np.array(LocalJudge(1).judge(bare))}
    return {
        variant: {name: _share(given[labels == label] == name) for label, name in enumerate(_NAMES)}
        for variant, given in verdicts.items()
    }


def compare(vectors: Vectors, with_nli: bool) -> dict[str, Any]:
    held_out = [pair for group in written_groups(held_out=True) for pair in group.pairs()]
    timelines = timeline_pairs(True, vectors)
    read = _as_read([text for pair in (*held_out, *timelines) for text in pair[:2]], vectors)
    pairs = [(read[pair.earlier], read[pair.later]) for pair in held_out]
    labels = np.array([VERDICTS.index(pair.label) for pair in held_out])
    scorers = {"screen": _screen, "fine_tuned": _fine_tuned} | ({"nli": _nli()} if with_nli else {})
    flagged = np.array([_screen(*pair)[1] >= CONFLICT_FROM for pair in pairs])
    return {
        "pairs": {verdict: int((labels == label).sum()) for label, verdict in enumerate(_NAMES)},
        **{name: _figures(score, pairs, labels) for name, score in scorers.items()},
        "shipped_judge_right": _right(pairs, labels),
        "on_timelines": _right(
            [(read[pair.earlier], read[pair.later]) for pair in timelines],
            np.array([VERDICTS.index(pair.label) for pair in timelines]),
        ),
        "changes_flagged_for_the_gate": _share(flagged[labels == 1]),
    }
