"""Forgetting a tenant, a subject, a dialogue or one memory, and editing a memory."""

from collections.abc import Callable
from datetime import datetime
from itertools import islice

from memsluice.arrivals import now
from memsluice.construct.embedding import Embedder
from memsluice.construct.records import attributed
from memsluice.dead_letters import DeadLetters
from memsluice.entry import Entry, Record
from memsluice.erase.markers import Marker, Markers, bury
from memsluice.erase.masking import without_words
from memsluice.evolve.references import detach_all
from memsluice.extract.dimensions import dimensions_of
from memsluice.identity import Subject, turn_key_of
from memsluice.stores import labels
from memsluice.stores.index import Index, Where, scan, scan_subjects, update
from memsluice.stores.state import StateStore
from memsluice_schemas.api import Erased

_BURIED_AT_ONCE = 500


class Eraser:
    """Every method is safe to repeat, so one that fails half-way is finished by calling it again."""

    def __init__(
        self, index: Index, states: StateStore, markers: Markers, dead_letters: DeadLetters, embedder: Embedder
    ) -> None:
        self._index = index
        self._states = states
        self._markers = markers
        self._dead_letters = dead_letters
        self._embedder = embedder

    def forget(self, tenant: str, marker: Marker) -> Erased:
        """Place the marker, then erase all that it covers."""
        self._markers.place(tenant, marker)
        self._index.refresh()
        where = Where().having(marker.dialogue) if marker.dialogue else Where()
        subjects = [Subject(tenant, marker.user_id)] if marker.user_id else scan_subjects(self._index, tenant=tenant)
        counts = [self._erase(subject, where, marker.erased_at, partial=bool(marker.dialogue)) for subject in subjects]

        owner = Subject(tenant, marker.user_id).key if marker.user_id else None
        for letter in list(self._dead_letters.drawer.scan(owner)):
            covered = letter.tenant == tenant and marker.dialogue in (None, labels.session(letter.session_id))
            if covered and letter.received_at <= marker.erased_at:
                if letter.user_id and letter.turn_id:
                    subject = Subject(tenant, letter.user_id)
                    bury(self._index, [(subject, subject.turn_key(letter.turn_id))])
                self._dead_letters.drawer.delete(letter.id)
        self._finish()
        return Erased(turns=sum(each.turns for each in counts), memories=sum(each.memories for each in counts))

    def erase_turns(self, subject: Subject, where: Where) -> None:
        """For the retention period, which refuses nothing new and so needs no marker."""
        self._erase(subject, where, now(), partial=True)
        self._finish()

    def delete_memory(self, subject: Subject, head: Record) -> Erased:
        """Remove a fact with all its repeats, and mask the words that stated it."""
        ids = {head.id, *(repeat.id for repeat in head.repeats)}
        self._rewrite(subject, head, lambda entry: _without_records(entry, ids))
        return Erased(memories=len(ids))

    def edit_memory(self, subject: Subject, head: Record, text: str) -> None:
        """The memory keeps its id and its place in time. The old words go as in a deletion, and it is judged anew."""
        repeats = {repeat.id for repeat in head.repeats}

        def edit(entry: Entry) -> Entry:
            entry = _without_records(entry, repeats)
            if entry.key != turn_key_of(head.id):
                return entry
            entry = without_words(entry, [head.id])
            records = tuple(_reworded(each, entry, text) if each.id == head.id else each for each in entry.records)
            return entry.replace(records=records, awaiting="evolution")

        self._rewrite(subject, head, edit)

    def _rewrite(self, subject: Subject, head: Record, change: Callable[[Entry], Entry]) -> None:
        repeats = {repeat.id for repeat in head.repeats}
        # The head goes last: while it stands, a failed call can be repeated.
        detach_all(self._index, subject, {head.id})
        followers = scan(self._index, subject, Where().having(labels.follows(turn_key_of(head.id))))
        unquoted = [entry.key for entry in followers if _without_quote(entry, head.statement) != entry]
        update(self._index, subject, unquoted, lambda entry: self._tagged(_without_quote(entry, head.statement)))
        for ids in (repeats, {head.id}):
            keys = [turn_key_of(id) for id in ids]
            update(self._index, subject, keys, lambda entry: self._tagged(change(entry)))
        detach_all(self._index, subject, {head.id, *repeats})
        self._drop_working_state(subject, {turn_key_of(id) for id in (head.id, *repeats)})
        self._finish()

    def _tagged(self, entry: Entry) -> Entry:
        return self._embedder.tagged([entry])[0]

    def _erase(self, subject: Subject, where: Where, cut_off: datetime, partial: bool) -> Erased:
        """`partial` says that other turns remain, whose records may point at the erased ones."""
        keys: set[str] = set()
        memories = 0
        covered = (entry for entry in scan(self._index, subject, where) if entry.received_at <= cut_off)
        while doomed := list(islice(covered, _BURIED_AT_ONCE)):
            ids = {record.id for entry in doomed for record in entry.records}
            # Pointers go before their targets in case this fails, and again after in case evolution added some.
            if partial:
                detach_all(self._index, subject, ids)
            bury(self._index, [(subject, entry.key) for entry in doomed])
            if partial or self._index.count(subject, Where(since=cut_off)):
                detach_all(self._index, subject, ids)
            keys.update(entry.key for entry in doomed)
            memories += len(ids)
        self._drop_working_state(subject, keys)
        return Erased(turns=len(keys), memories=memories)

    def _drop_working_state(self, subject: Subject, keys: set[str]) -> None:
        letters = self._dead_letters.of(subject)
        self._dead_letters.drawer.delete(*(each.id for each in letters if subject.turn_key(each.turn_id or "") in keys))
        # The critic rebuilds its state by search, which must no longer find the erased words.
        self._index.refresh()
        self._states.erase(subject)

    def _finish(self) -> None:
        self._index.refresh()
        self._index.purge()


def _without_records(entry: Entry, ids: set[str]) -> Entry:
    masked = without_words(entry, ids)
    return masked.replace(records=tuple(record for record in masked.records if record.id not in ids))


def _without_quote(entry: Entry, statement: str) -> Entry:
    """A record that continues the turn before it repeats that turn's words. It goes back to its own."""
    quote = statement.rstrip(".!… ")

    def own_words(record: Record) -> Record:
        own = entry.text[record.start : record.end]
        if quote not in record.statement or quote in own or record.edited:
            return record
        wording = {"text": attributed(own, entry.speaker), "statement": own, "vector": None}
        return record.model_copy(update={**wording, "dimensions": dimensions_of(own, entry.time)})

    return entry.replace(records=tuple(map(own_words, entry.records)))


def _reworded(old: Record, entry: Entry, text: str) -> Record:
    return Record(
        id=old.id,
        text=attributed(text, entry.speaker),
        statement=text,
        type=old.type,
        start=old.start,
        end=old.end,
        about=entry.speaker,
        dimensions=dimensions_of(text, entry.time),
        edited=True,
    )
