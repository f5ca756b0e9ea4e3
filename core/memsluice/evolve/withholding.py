"""Honours "forget what I told you about...". A model decided, so nothing is erased and it can be undone."""

from collections.abc import Iterator, Sequence

from memsluice.domain.entry import Echo, Entry
from memsluice.domain.views import ASKED_TO_FORGET
from memsluice.evolve.ledger import Ledger
from memsluice.evolve.pool import PooledRecord
from memsluice.models.embedder import Embedder
from memsluice.stores import labels
from memsluice.stores.index import Index, Search, Where, scan
from memsluice.support.vectors import unpack
from memsluice.text.sentences import split_sentences
from memsluice.text.terms import terms, words
from memsluice_schemas.turns import Change

# Words for the telling, which say nothing of what was told.
_TELLING = frozenset(
    terms("""told said mentioned shared gave wrote typed know everything anything thing stuff bit part detail info
    information fact particulars message last earlier previous ever related regarding concerning
    please forget delete erase remove wipe remember memory scrub""")
)
_CLOSE = 0.45
_NEARLY_BEST = 0.05
_STEM = 6
_JUST_SAID = 2
_ECHOES = 200


def withhold(ledger: Ledger, index: Index, embedder: Embedder, request: Entry) -> None:
    """The memories that the request names, with their repeats and earlier values, and the words that restate them."""
    index.refresh()
    said = [
        PooledRecord(entry, record)
        for entry in scan(index, request.subject, Where().having(labels.HAS_RECORDS))
        for record in entry.records
        if entry.order < request.order and entry.speaker == request.speaker
    ]
    targets = (request.text[target.start : target.end] for target in request.targets)
    facts = {pooled.record.fact_id for target in targets for pooled in _named(target, said, request, embedder)}
    for pooled in reversed(said):
        if pooled.record.superseded_by and pooled.record.superseded_by.id in facts:
            facts.add(pooled.record.fact_id)
    for pooled in said:
        id = pooled.record.id
        if pooled.record.fact_id in facts and id in ledger and ledger[id].may_be_withheld(request.received_at):
            ledger.change(id, withheld=True)
            ledger.note(request.key, Change(memory_id=ledger[id].fact_id, status="withheld", why=ASKED_TO_FORGET))
            for key, echo in _echoes(index, pooled, request):
                ledger.load([key])
                if (entry := ledger.entry(key)) and echo not in entry.echoes and entry.text[echo.start : echo.end]:
                    ledger.change_entry(key, echoes=(*entry.echoes, echo))


def _named(target: str, said: Sequence[PooledRecord], request: Entry, embedder: Embedder) -> list[PooledRecord]:
    wanted = set(terms(target)) - _TELLING
    if not wanted:
        last = next((key for key in request.before[:_JUST_SAID] if any(one.entry.key == key for one in said)), None)
        return [pooled for pooled in said if pooled.entry.key == last]
    # "My salary" is not "my sister's salary".
    is_mine = "my" in words(target)
    own = [one for one in said if not (holder := _holder(one)) or holder & wanted or not is_mine]
    if spelled := [pooled for pooled in own if _stems(wanted) <= _stems(_terms_of(pooled))]:
        return spelled
    if not own:
        return []
    vectors = unpack(embedder.base_vectors([(pooled.entry, pooled.record) for pooled in own]))
    cosines = vectors @ unpack(embedder.base.encode([target]))[0]
    least = max(_CLOSE, cosines.max() - _NEARLY_BEST)
    return [pooled for pooled, cosine in zip(own, cosines, strict=True) if cosine >= least]


def _stems(found: set[str]) -> set[str]:
    """The stemmer leaves "diagnosis" and "diagnosed" apart."""
    return {term[:_STEM] if term.isalpha() else term for term in found}


def _holder(pooled: PooledRecord) -> set[str]:
    slot = pooled.record.slot
    return set(terms(slot.holder)) if slot and slot.holder else set()


def _terms_of(pooled: PooledRecord) -> set[str]:
    record = pooled.record
    return set(terms(" ".join((record.statement, record.slot.attribute if record.slot else "", *record.tags[:1]))))


def _echoes(index: Index, pooled: PooledRecord, request: Entry) -> Iterator[tuple[str, Echo]]:
    """Sentences that hold its whole value, and those of the reply to it that hold any of its words."""
    record, source = pooled.record, pooled.entry
    stated = set(terms(record.statement))
    value = set(terms(record.slot.value or "") if record.slot else ()) or stated
    replies = Where().having(labels.follows(source.key)).having(labels.route("reply"))
    searches = [Search(Where(), _ECHOES, terms=tuple(value)), Search(replies, _JUST_SAID + 1)]
    found = {entry.key: entry for hits in index.search(request.subject, searches).hits for entry in hits}
    for entry in found.values():
        is_reply = entry.role == "assistant" and source.key in entry.before[:_JUST_SAID]
        if entry.order > request.order and request.key not in entry.before[:1]:
            continue
        for start, end in split_sentences(entry.text):
            held = set(terms(entry.text[start:end]))
            is_memory = any(one.start < end and start < one.end for one in entry.records)
            if not is_memory and held and (value <= held or (is_reply and stated & held)):
                yield entry.key, Echo(memory_id=record.id, start=start, end=end)
