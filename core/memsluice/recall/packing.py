"""Fills a token budget with items, each fact once."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from memsluice.entry import Entry, Record
from memsluice.identity import turn_key_of
from memsluice.recall.context import HEADER, estimate_tokens, heading_tokens
from memsluice.recall.passages import Passage
from memsluice.recall.scope import Scope
from memsluice.recall.trimming import Excerpt
from memsluice_schemas.memories import Period
from memsluice_schemas.recall import Item

_HEADER_TOKENS = estimate_tokens(HEADER) + 1
# Under this budget the header would crowd out what it introduces.
_LEAST_FOR_HEADER = 100
_LEAST_ROOM = 120
_SMALLEST_ITEM = 16
_JOINT_TOKENS = 1
_ENDINGS = tuple(".!?,;:…。！？，।؟)]\"”'`")


@dataclass
class Packed:
    excerpt: Excerpt
    passages: list[Passage]
    happened: Period | None
    ended: datetime | None
    also_said_in: list[str] = field(default_factory=list)


class Packer:
    def __init__(self, scope: Scope, entries: Mapping[str, Entry], budget: int) -> None:
        """`entries` are the turns known to pass the filters, by key."""
        self.header = HEADER if budget >= _LEAST_FOR_HEADER else None
        self.packed: list[Packed] = []
        self._scope = scope
        self._entries = entries
        self._budget = budget
        self._used = _HEADER_TOKENS if self.header else 0
        self._shown: dict[Hashable, Packed] = {}

    @property
    def tokens(self) -> int:
        return self._used if self.packed else 0

    def fill(self, excerpts: Iterable[Excerpt]) -> None:
        for excerpt in excerpts:
            if self._budget - self._used < _SMALLEST_ITEM:
                return
            self._add(excerpt)

    def _add(self, excerpt: Excerpt) -> None:
        entry, best = excerpt.reading.entry, excerpt.passages[0]
        if earlier := self._showing(best, excerpt):
            earlier.also_said_in.append(entry.id)
            # The turn ranks here for what is shown already. Only its other facts could add to that.
            fresh = [one for one in excerpt.passages if one.record and not self._showing(one, excerpt)]
        else:
            fresh = [one for one in excerpt.passages if not self._showing(one, excerpt)]
        if not fresh:
            return
        records = [passage.record for passage in fresh if passage.record]
        ends = [record.superseded_by.time for record in records if record.superseded_by and excerpt.is_superseded]
        dated = [passage for passage in fresh if passage.record and passage.record.dimensions.time]
        happened, ended = _period(dated[0]) if dated else None, ends[0] if ends else None
        day, is_reply = entry.time.date(), excerpt.reading.is_reply
        cost = heading_tokens(day, entry.speaker, is_reply, happened, ended.date() if ended else None)
        room = min(self._budget - self._used, max(_LEAST_ROOM, int(excerpt.share * self._budget)))
        packed = Packed(excerpt, [], happened, ended)
        for passage in fresh:
            limit = room if packed.passages else self._budget - self._used
            if cost + passage.tokens + _JOINT_TOKENS <= limit and not self._showing(passage, excerpt):
                cost += passage.tokens + _JOINT_TOKENS
                packed.passages.append(passage)
                self._shown.update(dict.fromkeys(_identities(passage, excerpt), packed))
            elif not packed.passages:
                return
        if dated and dated[0] not in packed.passages:
            packed.happened = None
        self._used += cost
        self.packed.append(packed)

    def _showing(self, passage: Passage, excerpt: Excerpt) -> Packed | None:
        for identity in _identities(passage, excerpt):
            if identity in self._shown:
                return self._shown[identity]
        return None

    def item(self, packed: Packed, score: float, explanation: dict[str, float] | None) -> Item:
        reading, entry = packed.excerpt.reading, packed.excerpt.reading.entry
        records = [passage.record for passage in packed.passages if passage.record]
        kind: Literal["memory", "turn", "shadow", "reply"] = "memory" if records else "turn"
        sources = [entry.id, *packed.also_said_in, *(source for record in records for source in self._sources(record))]
        return Item(
            kind="reply" if reading.is_reply else "shadow" if reading.is_cold else kind,
            text=_joined(packed.passages, reading.passages, entry.text),
            time=entry.time,
            source_ids=tuple(dict.fromkeys(sources)),
            status="superseded" if packed.excerpt.is_superseded else "current",
            speaker=entry.speaker,
            happened=packed.happened,
            valid_until=packed.ended,
            memory_ids=tuple(dict.fromkeys(record.fact_id for record in records)),
            score=round(score, 3),
            explanation=explanation,
        )

    def _sources(self, record: Record) -> list[str]:
        """The other turns that state the same fact and pass the filters."""
        sources = []
        if record.merged_into and (first := self._entries.get(turn_key_of(record.merged_into))):
            sources.append(first.id)
            record = next((head for head in first.records if head.id == record.merged_into), record)
        for repeat in record.repeats:
            if self._scope.surely_holds(repeat) or turn_key_of(repeat.id) in self._entries:
                sources.append(repeat.turn_id)
        return sources


def _period(passage: Passage) -> Period | None:
    return passage.record.dimensions.time if passage.record else None


def _identities(passage: Passage, excerpt: Excerpt) -> tuple[Hashable, ...]:
    """Passages that share one of these say the same. The wording catches repeats that are not merged yet."""
    reading, record = excerpt.reading, passage.record
    if record is None:
        # Within a turn, and in a short answer, the same words can mean different things.
        return ((reading.voice, passage.text, reading.day if passage.words > 3 else reading.key, passage.start),)
    day = reading.day if record.type == "episodic" or record.passing or record.dimensions.time else None
    return record.fact_id, (reading.voice, passage.text, day, excerpt.is_superseded)


def _joined(shown: Sequence[Passage], passages: Sequence[Passage], text: str) -> str:
    """In the order said. An ellipsis marks where something between two of them is left out."""
    if len(shown) == 1:
        return shown[0].text
    pieces: list[str] = []
    chosen, previous, skipped = set(shown), None, False
    for passage in passages:
        if passage not in chosen:
            skipped = True
            continue
        if previous and skipped:
            pieces.append(" …")
        elif previous and "\n" in text[previous.end : passage.start]:
            pieces.append("\n")
        elif previous:
            pieces.append(" " if previous.text.endswith(_ENDINGS) or not passage.text[0].isupper() else ". ")
        pieces.append(passage.text)
        previous, skipped = passage, False
    return "".join(pieces)
