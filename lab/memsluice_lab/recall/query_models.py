"""Trains the query classifier and the confidence curve on the model-labelled queries in data/queries."""

import random
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from memsluice.domain.identity import Subject
from memsluice.engine.operations import open_engine
from memsluice.models.encoder import Encoder
from memsluice.models.weights import save_weights
from memsluice.recall.confidence import evidence_of
from memsluice.recall.learned import INTENTS, intent_features
from memsluice.sdk.bulk import ingest
from memsluice.settings import Settings
from memsluice_lab.reader.corpus import written_examples
from memsluice_lab.recall.fitting import Array, fit_choices, fit_classes, held_out_chances, save_linear
from memsluice_schemas.recall import Query
from memsluice_schemas.turns import Turn

DATA = Path(__file__).parent.parent / "data" / "queries"
_FOLDS = 5
_DECAY = 3e-4
_MEMORY_SIZES = (1, 1, 1, 2, 2, 2, 3, 3, 5, 5, 10, 10, 10, 20, 20, 20, 35, 35, 35, 50, 50, 60)
# To say "nothing relevant" wrongly makes a caller drop a right answer, which is the worse mistake.
_KNOWN_WEIGHT = 1.5


@dataclass(frozen=True)
class Statement:
    topic: str
    text: str
    queries: tuple[str, ...]


def _lines(name: str) -> list[str]:
    return [line for line in (DATA / name).read_text("utf-8").splitlines() if line and not line.startswith("#")]


def train_intents(encoder: Encoder, out: Path) -> dict[str, float]:
    """Returns cross-validated figures."""
    features, sections = _labelled("intents.txt", encoder)
    classes = np.array([INTENTS.index(section) for section in sections])
    more_features, more_sections = _labelled("replies.txt", encoder)
    all_features = np.concatenate([features, more_features])
    needed = np.array([section == "assistant" for section in (*sections, *more_sections)])
    assistant = fit_classes(all_features, needed.astype(int), _DECAY)
    save_weights(out, {"weights": fit_classes(features, classes, _DECAY), "assistant": assistant})
    flagged = held_out_chances(all_features, needed.astype(int), _DECAY)[:, 1] >= 0.5
    types = held_out_chances(features, classes, _DECAY)[:, 1:].argmax(axis=1) + 1
    return {
        "queries": len(needed),
        "assistant queries flagged": float(flagged[needed].mean()),
        "other queries flagged": float(flagged[~needed].mean()),
        "type accuracy": float((types == classes)[classes > 0].mean()),
    }


def _labelled(name: str, encoder: Encoder) -> tuple[Array, list[str]]:
    """Each query's features, and the section that it stands in."""
    texts, sections, section = [], [], ""
    for line in _lines(name):
        if line.startswith("["):
            section = line.strip("[]")
        else:
            texts.append(line)
            sections.append(section)
    return np.array([intent_features(*pair) for pair in zip(texts, encoder.encode(texts), strict=True)]), sections


def train_confidence(out: Path) -> dict[str, float]:
    """Asks memories of several sizes for what they hold and what they do not. Returns cross-validated figures."""
    statements = [
        Statement(row[0], row[1], tuple(row[2:])) for row in (one.split("\t") for one in _lines("answers.tsv"))
    ]
    topics = sorted({statement.topic for statement in statements})
    asked = _ask_memories(statements, topics)
    names = list(next(evidence for evidence, _, _ in asked if evidence))
    # A query that finds nothing at all has no confidence, whatever the curve.
    features = np.array([[evidence.get(name, 0.0) for name in names] for evidence, _, _ in asked])
    found = features.any(axis=1)
    known = np.array([is_known for _, is_known, _ in asked])
    folds = np.array([topics.index(topic) % _FOLDS for _, _, topic in asked])
    said_known = np.zeros_like(known)
    for fold in range(_FOLDS):
        held = folds == fold
        said_known[held] = features[held] @ _fit_curve(features[~held & found], known[~held & found]) > 0
    save_linear(out, dict(zip(names, _fit_curve(features[found], known[found]), strict=True)))
    return {
        "queries": len(asked),
        "known called known": float(said_known[known].mean()),
        "unknown called unknown": float(1 - said_known[~known].mean()),
    }


def _fit_curve(features: Array, known: Array) -> Array:
    """A logistic regression is a choice between the features and nothing."""
    choices = [
        (np.array([row, np.zeros_like(row)]), np.array([_KNOWN_WEIGHT * is_known, not is_known]))
        for row, is_known in zip(features, known, strict=True)
    ]
    return fit_choices(choices, np.zeros(features.shape[1]), np.full(features.shape[1], 0.02))


def _ask_memories(statements: list[Statement], topics: list[str]) -> list[tuple[dict[str, float], bool, str]]:
    """For each query: the evidence, whether the memory holds its answer, and its topic."""
    chooser, asked = random.Random(0), []
    # Talk that states nothing about its speaker, to bring some of the memories to a real size.
    chatter = sorted(
        {one.text for one in written_examples() if one.source == "kinds" and not one.marks and len(one.text) > 40}
    )
    with tempfile.TemporaryDirectory() as folder:
        engine = open_engine(Settings(data=Path(folder), opensearch_url=None, llm_url=None))
        with closing(engine):
            for number, size in enumerate(_MEMORY_SIZES):
                user, present = str(number), chooser.sample(topics, size)
                held = [chooser.choice([one for one in statements if one.topic == topic]) for topic in present]
                turns = [
                    Turn(user_id=user, id=one.topic, session_id=one.topic, text=one.text, remember="always")
                    for one in held
                ]
                small_talk = chooser.sample(chatter, 12 * size if number % 3 == 2 else 0)
                turns += [
                    Turn(user_id=user, id=str(place), session_id=str(place // 20), text=text, remember="always")
                    for place, text in enumerate(small_talk)
                ]
                list(ingest(engine, turns))
                absent = [one for one in statements if one.topic not in present]
                for statement in held + chooser.sample(absent, min(len(absent), size + 1)):
                    for text in statement.queries:
                        query = Query(user_id=user, query=text)
                        inquiry = engine.runtime.recaller.inquire(Subject(engine.tenant, user), query)
                        ranking, rows = inquiry.ranking, inquiry.rows
                        evidence = evidence_of(ranking, rows, len(turns)) if ranking and len(rows) else {}
                        asked.append((evidence, statement in held, statement.topic))
    return asked
