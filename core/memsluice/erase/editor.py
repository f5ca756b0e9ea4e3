"""Deletes or rewords one memory, so that its old words are left nowhere."""

from collections.abc import Callable

from memsluice.construct.records import attributed
from memsluice.domain.entry import REMOVED, Entry, Record
from memsluice.domain.identity import Subject, turn_key_of
from memsluice.erase.eraser import Eraser
from memsluice.erase.masking import without_words
from memsluice.evolve.references import detach_all
from memsluice.extract.dimensions import dimensions_of
from memsluice.models.embedder import Embedder
from memsluice.stores import labels
from memsluice.stores.index import Index, Where, get_live, scan, update
from memsluice.support.chunks import chunks
from memsluice.text.terms import terms
from memsluice_schemas.api import Erased

_LABELS_AT_ONCE = 500


class Editor:
    def __init__(self, index: Index, eraser: Eraser, embedder: Embedder) -> None:
        self._index = index
        self._eraser = eraser
        self._embedder = embedder

    def delete(self, subject: Subject, head: Record) -> Erased:
        """Remove a fact with all its repeats, and mask the words that stated it."""
        ids = {head.id, *(repeat.id for repeat in head.repeats)}
        self._rewrite(subject, head, lambda entry: _without_records(entry, ids))
        return Erased(memories=len(ids))

    def resume_deletion(self, subject: Subject, id: str) -> None:
        """For a record that is gone: an earlier try may have removed it and then failed."""
        if any(REMOVED in entry.text for entry in get_live(self._index, subject, [turn_key_of(id)]).values()):
            self.finish(subject, {id})

    def edit(self, subject: Subject, head: Record, text: str) -> None:
        """The memory keeps its id and its place in time. The old words go as in a deletion, and it is judged anew."""

        def edit(entry: Entry) -> Entry:
            entry = without_words(_without_records(entry, {repeat.id for repeat in head.repeats}), [head.id])
            return _reworded(entry, {head.id: text}, edited=True)

        self._rewrite(subject, head, edit)

    def finish(self, subject: Subject, ids: set[str]) -> None:
        """The steps after the records are gone, which can be repeated if they failed."""
        detach_all(self._index, subject, ids)
        self._eraser.drop_working_state(subject, set(map(turn_key_of, ids)))
        self._eraser.finish()

    def _rewrite(self, subject: Subject, head: Record, change: Callable[[Entry], Entry]) -> None:
        repeats = {repeat.id for repeat in head.repeats}
        borrowed = self._borrowers(subject, {head.id, *repeats})
        detach_all(self._index, subject, {head.id, *borrowed})
        # The head goes last: while it stands, a failed call can be repeated.
        self._update(subject, set(borrowed), lambda entry: _reworded(entry, borrowed, edited=False))
        self._update(subject, repeats, change)
        self._update(subject, {head.id}, change)
        self.finish(subject, {head.id, *repeats, *borrowed})

    def _update(self, subject: Subject, ids: set[str], change: Callable[[Entry], Entry]) -> None:
        keys = [turn_key_of(id) for id in ids]
        update(self._index, subject, keys, lambda entry: self._embedder.tagged([change(entry)])[0])

    def _borrowers(self, subject: Subject, ids: set[str]) -> dict[str, str]:
        """Records that took words from these to stand alone, for a pronoun or a fragment, with their own words."""
        sources = get_live(self._index, subject, [turn_key_of(id) for id in ids])
        going = [(entry, record) for entry in sources.values() for record in entry.records if record.id in ids]
        words = {term for entry, record in going for term in terms(entry.text[record.start : record.end])}
        self._index.refresh()
        near = list(sources.values())
        for following in chunks(map(labels.follows, sources), _LABELS_AT_ONCE):
            near += scan(self._index, subject, Where().having(*following))

        def shares_its_span(entry: Entry, record: Record) -> bool:
            return any(
                source.key == entry.key and other.start < record.end and record.start < other.end
                for source, other in going
            )

        return {
            record.id: own
            for entry in near
            for record in entry.records
            if not record.edited and not shares_its_span(entry, record)
            for own in [entry.text[record.start : record.end]]
            if words.intersection(terms(record.statement)).difference(terms(own))
        }


def _without_records(entry: Entry, ids: set[str]) -> Entry:
    masked = without_words(entry, ids)
    return masked.replace(records=tuple(record for record in masked.records if record.id not in ids))


def _reworded(entry: Entry, wordings: dict[str, str], edited: bool) -> Entry:
    """A reworded record starts its history afresh."""
    records = tuple(
        Record(
            id=old.id,
            text=attributed(wordings[old.id], entry.speaker),
            statement=wordings[old.id],
            type=old.type,
            start=old.start,
            end=old.end,
            about=entry.speaker,
            dimensions=dimensions_of(wordings[old.id], entry.time),
            edited=edited,
        )
        if old.id in wordings
        else old
        for old in entry.records
    )
    return entry if records == entry.records else entry.replace(records=records, awaiting="evolution")
