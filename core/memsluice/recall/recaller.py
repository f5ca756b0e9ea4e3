"""Answers a query from memory."""

import json
import math
import re
from datetime import UTC, datetime

from memsluice import metrics
from memsluice.construct.embedding import Embedder
from memsluice.identity import Subject
from memsluice.manifest import Manifests
from memsluice.models.llm import LanguageModel
from memsluice.recall.passages import Passage, Reader, Reading
from memsluice.settings import Settings
from memsluice.stores import labels
from memsluice.stores.index import Census, Index, Search, Where
from memsluice.stores.state import StateStore
from memsluice.text.dates import find_period
from memsluice.text.terms import terms
from memsluice.vectors import unpack
from memsluice_schemas.recall import Item, ProfileQuery, Query, Result


class Recaller:
    def __init__(
        self,
        index: Index,
        states: StateStore,
        embedder: Embedder,
        manifests: Manifests,
        llm: LanguageModel | None,
        settings: Settings,
    ) -> None:
        self._index = index
        self._embedder = embedder
        self._manifests = manifests
        self._settings = settings
        self._reader = Reader()

    @metrics.RECALL_SECONDS.time()
    def recall(self, subject: Subject, query: Query) -> Result:
        reindexing = self._manifests.require_readable()
        (vector,) = self._embedder.search.encode([query.query])
        wanted = tuple(dict.fromkeys(terms(query.query)))[:64]
        found_period = find_period(query.query, query.now or query.as_of or datetime.now(UTC), query=True)
        routes = (*labels.KEPT, *([labels.route("reply")] if re.search(r"(?i)\byour?\b", query.query) else []))
        where = _where(query)
        searches = [
            Search(where.having(*routes), 40, terms=wanted),
            Search(where.having(*routes).having(labels.encoder(self._settings.encoder)), 40, vector=vector),
            Search(where.having(labels.route("skip")), 3, terms=wanted),
        ]
        census = Census(where.having(*labels.KEPT), wanted)
        found = self._index.search(subject, searches, census, self._settings.recall_deadline_seconds)
        rarity = {term: math.log(1 + (found.total + 1) / (count + 0.5)) for term, count in found.frequencies.items()}
        scored = []
        for entry in {entry.key: entry for hits in found.hits for entry in hits}.values():
            reading = self._reader.read(entry)
            vectors = entry.vectors() if entry.encoder == self._settings.encoder else []
            score = float((unpack(vectors) @ unpack([vector])[0]).max()) if vectors else 0.0
            score += 0.6 * sum(rarity[term] for term in wanted if term in reading.counts) / (sum(rarity.values()) or 1)
            if found_period:
                days = [record.dimensions.time.start for record in entry.records if record.dimensions.time]
                period = found_period.period
                score += 0.3 * any(period.start <= day <= period.end for day in days or [entry.time.date()])
            scored.append((score, reading))
        scored.sort(key=lambda pair: -pair[0])
        best = scored[0][0] if scored else 0.0
        result = _result([pair for pair in scored if pair[0] > best / 3], query, min(1.0, max(0.0, best * 1.3)))
        return result.model_copy(update={"degraded": ("dense",) if reindexing else ()})

    def profile(self, subject: Subject, query: ProfileQuery) -> Result:
        self._manifests.require_readable()
        where = _where(query).having(labels.memory_type("fact"), labels.memory_type("profile"))
        (entries,) = self._index.search(subject, [Search(where, 300)]).hits
        return _result([(1.0, self._reader.read(entry)) for entry in entries], query, float(bool(entries)))


def _where(query: ProfileQuery) -> Where:
    filters = query.filters
    groups: list[tuple[str, ...]] = [(labels.metadata(key, value),) for key, value in filters.metadata.items()]
    groups += [(labels.session(filters.session_id),)] if filters.session_id else []
    groups += [tuple(map(labels.memory_type, filters.types))] if filters.types else []
    return Where(
        tuple(groups), since=filters.since, until=min(filter(None, (filters.until, query.as_of)), default=None)
    )


def _result(scored: list[tuple[float, Reading]], query: ProfileQuery, confidence: float) -> Result:
    items, seen = [], set()
    for score, reading in scored:
        entry = reading.entry
        groups: dict[bool, list[Passage]] = {}
        for passage in reading.passages:
            record = passage.record
            if not record or record.fact_id not in seen:
                groups.setdefault(bool(record and record.superseded_at(query.as_of)), []).append(passage)
                seen.update([record.fact_id] if record else [])
        for ended, passages in groups.items():
            records = [passage.record for passage in passages if passage.record]
            item = Item(
                kind="memory" if records else "turn" if reading.kept else "shadow" if entry.role == "user" else "reply",
                text=" ".join(passage.text for passage in passages),
                time=entry.time,
                source_ids=(entry.id,),
                status="superseded" if ended else "current",
                speaker=entry.speaker,
                memory_ids=tuple(record.id for record in records),
                score=score,
            )
            items.append(item)
    shown, lines, tokens = [], [], 0
    for item in sorted(items, key=lambda item: item.status != "current"):
        line = f"[{item.time:%Y-%m-%d} {item.status}] {json.dumps(item.text, ensure_ascii=False)}"
        if tokens + (cost := len(line.encode()) // 2) <= query.max_tokens:
            shown.append(item)
            lines.append(line)
            tokens += cost
    return Result(context="\n".join(lines), confidence=confidence, items=tuple(shown), tokens=tokens)
