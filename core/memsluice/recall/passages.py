"""A stored turn as recall reads it: a row of passages, each a record's statement or a sentence that no record covers."""

import threading
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from cachetools import LRUCache

from memsluice.entry import Entry, Record
from memsluice.erase.masking import REMOVED
from memsluice.stores.labels import terms_of
from memsluice.text.sentences import split_sentences
from memsluice.text.terms import terms
from memsluice_schemas.messages import Sentence

_CACHE_CHARACTERS = 1_000_000


@dataclass(frozen=True, eq=False)
class Passage:
    text: str
    start: int
    worth: float
    vector: bytes | None
    record: Record | None = None

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @cached_property
    def is_question(self) -> bool:
        return self.text.rstrip().endswith(("?", "？", "؟"))


class Reading:
    """What recall derives from an entry whatever the query is."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.kept = entry.decision.route in ("construct", "evolve")
        self.passages = _passages(entry)
        self.counts = Counter(terms_of(entry))
        self.length = self.counts.total()


def _passages(entry: Entry) -> list[Passage]:
    sentences = entry.sentences
    if entry.role != "user" or not sentences:
        sentences = tuple(Sentence(start=start, end=end, worth=0) for start, end in split_sentences(entry.text))
    passages = [Passage(record.statement, record.start, 1.0, record.vector, record) for record in entry.records]
    for sentence in sentences:
        text = entry.text[sentence.start : sentence.end]
        covered = any(record.start < sentence.end and sentence.start < record.end for record in entry.records)
        if not covered and text != REMOVED:
            passages.append(Passage(text, sentence.start, sentence.worth, sentence.vector))
    return sorted(passages, key=lambda passage: passage.start)


class Reader:
    """Remembers the readings of recently recalled entries."""

    def __init__(self) -> None:
        self._cache: LRUCache[str, Reading] = LRUCache(_CACHE_CHARACTERS, lambda known: len(known.entry.text) + 100)
        self._lock = threading.Lock()

    def read(self, entry: Entry) -> Reading:
        with self._lock:
            known = self._cache.get(entry.key)
        if known is None or (known.entry is not entry and known.entry != entry):
            known = Reading(entry)
            with self._lock:
                self._cache[entry.key] = known
        return known
