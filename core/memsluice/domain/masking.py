"""Takes words out of a stored turn."""

from collections.abc import Collection, Iterable, Set
from typing import TypeVar

from memsluice.domain.entry import REMOVED, Echo, Entry, Record
from memsluice.domain.resends import content_hash
from memsluice.text.sentences import Span, split_sentences
from memsluice.text.terms import terms
from memsluice_schemas.messages import Sentence

Spanned = TypeVar("Spanned", Record, Echo)


def without_words(entry: Entry, ids: Collection[str]) -> Entry:
    """The entry with those records' spans masked. The records stay, each pointing at its mask."""
    for id in ids:
        record = next((record for record in entry.records if record.id == id), None)
        if record and record.start < record.end and entry.text[record.start : record.end] != REMOVED:
            entry = masked(entry, record.start, record.end)
    return entry


def without_withheld(entry: Entry) -> Entry:
    """The entry as recall may show it."""
    withheld = [record for record in entry.records if record.withheld]
    if not (spans := [(one.start, one.end) for own in (withheld, entry.echoes, entry.targets) for one in own]):
        return entry
    return without_spans(entry.replace(records=tuple(one for one in entry.records if not one.withheld)), spans)


def without_spans(entry: Entry, spans: Iterable[Span]) -> Entry:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    for start, end in reversed(joined):
        entry = masked(entry, start, end) if start < end else entry
    return entry


def without_restatement(reply: Entry, erased: Set[str]) -> Entry:
    """The reply without each sentence that holds one of these terms."""
    for start, end in reversed(split_sentences(reply.text)):
        if not erased.isdisjoint(terms(reply.text[start:end].replace(REMOVED, " "))):
            reply = masked(reply, start, end)
    return reply


def masked(entry: Entry, start: int, end: int, placeholder: str = REMOVED) -> Entry:
    shift = len(placeholder) - (end - start)

    def moved(offset: int, inside: int) -> int:
        """Where an offset lies once the span is masked. One within the span goes to `inside`."""
        if offset <= start:
            return offset
        return offset + shift if offset >= end else inside

    sentences: list[Sentence] = []
    for sentence in entry.sentences:
        before, after = (sentence.start, min(sentence.end, start)), (max(sentence.start, end), sentence.end)
        for first, last in (before, after):
            if any(map(str.isalnum, entry.text[first:last])):
                # A vector still holds the meaning of the words that it was made from.
                vector = sentence.vector if (first, last) == (sentence.start, sentence.end) else None
                span = {"start": moved(first, first), "end": moved(last, last), "vector": vector}
                sentences.append(sentence.model_copy(update=span))

    def following(part: Spanned) -> Spanned:
        return part.model_copy(update={"start": moved(part.start, start), "end": moved(part.end, end + shift)})

    text = entry.text[:start] + placeholder + entry.text[end:]
    return entry.replace(
        text=text,
        content_hash=content_hash(entry.role, text),
        resend_keys=(),
        sentences=tuple(sentences),
        records=tuple(map(following, entry.records)),
        echoes=tuple(map(following, entry.echoes)),
    )
