"""A subject's lasting facts and preferences, with no query."""

import math
from collections import Counter
from datetime import timedelta

from memsluice.entry import Entry
from memsluice.evolve.weights import load_weights
from memsluice.recall.passages import Passage, Reading
from memsluice.recall.scope import Scope
from memsluice.recall.trimming import Excerpt
from memsluice.stores import labels
from memsluice.stores.index import Search, Where

PASSING_STATES_LAST = timedelta(days=7)
_NEWEST = 200
_NEWEST_OF_A_TOPIC = 25
# What an assistant can least afford not to know.
_VITAL_TOPICS = frozenset(("identity", "health", "diet", "instruction", "home", "work", "family", "partner"))
_LASTING = Where().having(labels.memory_type("fact"), labels.memory_type("profile"))


def fetch_lasting(scope: Scope) -> dict[str, Entry]:
    """The newest of each topic too, so that an old allergy is not crowded out by years of other talk."""
    topics = load_weights("topics")["names"].tolist()
    searches = [Search(_LASTING.having(labels.current_tag(topic)), _NEWEST_OF_A_TOPIC) for topic in topics]
    found = scope.search([Search(_LASTING, _NEWEST), *searches])
    return {entry.key: entry for hits in found.hits for entry in hits}


def profile_excerpts(readings: list[Reading], scope: Scope) -> list[Excerpt]:
    """Best first. Each further fact of a topic counts for less, so that a small budget still covers many."""
    lasting = [
        Excerpt(row, reading, [passage], score=_importance(passage), priority=_importance(passage))
        for row, reading in enumerate(readings)
        for passage in reading.passages
        if _belongs(passage, reading, scope)
    ]
    lasting.sort(key=lambda excerpt: (excerpt.priority, excerpt.reading.order), reverse=True)
    seen: Counter[object] = Counter()
    for excerpt in lasting:
        record = excerpt.passages[0].record
        topic = (excerpt.reading.voice, record.tags[:1] if record else ())
        excerpt.priority -= 0.7 * math.log1p(seen[topic])
        seen[topic] += 1
    return sorted(lasting, key=lambda excerpt: -excerpt.priority)


def _belongs(passage: Passage, reading: Reading, scope: Scope) -> bool:
    record = passage.record
    if not record or record.type == "episodic" or record.superseded_at(scope.as_of) or not scope.shows(record):
        return False
    return not record.passing or scope.now - reading.entry.time <= PASSING_STATES_LAST


def _importance(passage: Passage) -> float:
    record = passage.record
    assert record is not None
    is_lasting = record.edited or any(one.label in ("fact", "profile", "milestone") for one in passage.sentences)
    is_vital = not _VITAL_TOPICS.isdisjoint(record.tags[:1])
    repeated = math.log1p(len(record.repeats) + bool(record.merged_into))
    return passage.worth + is_lasting + 0.7 * is_vital + 0.5 * repeated - record.passing - 0.02 * passage.words
