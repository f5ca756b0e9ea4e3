"""Erases whole turns: a tenant's, a subject's, a dialogue's, a single one, or those past the retention period."""

from collections.abc import Collection, Iterable
from datetime import datetime
from itertools import chain

from memsluice.domain.identity import Subject
from memsluice.evolve.references import detach_all
from memsluice.stores import labels
from memsluice.stores.index import Index, Where, scan, scan_subjects
from memsluice.stores.letters import LetterStore
from memsluice.stores.markers import Marker, Markers, bury, reserve
from memsluice.stores.state import StateStore
from memsluice.support.chunks import chunks
from memsluice.support.clock import now
from memsluice_schemas.api import Erased

_BURIED_AT_ONCE = 500


class Eraser:
    """Every method is safe to repeat, so one that fails half-way is finished by calling it again."""

    def __init__(self, index: Index, states: StateStore, markers: Markers, letters: LetterStore) -> None:
        self._index = index
        self._states = states
        self._markers = markers
        self._letters = letters

    def forget(self, tenant: str, marker: Marker) -> Erased:
        """Place the marker, then erase all that it covers."""
        self._markers.place(tenant, marker)
        self._index.refresh()
        where = Where().having(marker.dialogue) if marker.dialogue else Where()
        subjects = [Subject(tenant, marker.user_id)] if marker.user_id else self._everyone(tenant)
        counts = [self._erase(subject, where, marker.erased_at) for subject in subjects]

        for letter in self._letters.of_tenant(tenant, marker.user_id):
            if letter.received_at <= marker.erased_at and marker.dialogue in (None, labels.session(letter.session_id)):
                if letter.user_id and letter.turn_id:
                    subject = Subject(tenant, letter.user_id)
                    reserve(self._index, [(subject, subject.turn_key(letter.turn_id))])
                self._letters.delete(letter.id)
        self.finish()
        return Erased(turns=sum(each.turns for each in counts), memories=sum(each.memories for each in counts))

    def forget_turn(self, subject: Subject, key: str) -> Erased:
        """Its tombstone refuses it from now on, so it needs no marker."""
        reserve(self._index, [(subject, key)])
        self._index.refresh()
        erased = self._erase(subject, Where(keys=(key,)), now())
        self.drop_working_state(subject, {key})
        self.finish()
        return erased

    def expire(self, subjects: Iterable[Subject], cut_off: datetime) -> None:
        """Erase what these subjects said by then, and anyone's dead letters as old."""
        erased = sum(self._erase(subject, Where(until=cut_off), now()).turns for subject in subjects)
        letters = [letter.id for letter in self._letters.scan() if letter.received_at <= cut_off]
        self._letters.delete(*letters)
        if erased or letters:
            self.finish()

    def drop_working_state(self, subject: Subject, keys: Collection[str] = ()) -> None:
        """The critic's state, and the dead letters of these turns."""
        letters = self._letters.of(subject) if keys else []
        self._letters.delete(*(each.id for each in letters if subject.turn_key(each.turn_id or "") in keys))
        # The critic rebuilds its state by search, which must no longer find the erased words.
        self._index.refresh()
        self._states.erase(subject)

    def finish(self) -> None:
        self._index.refresh()
        self._index.purge()

    def _everyone(self, tenant: str) -> list[Subject]:
        """Those with only tombstones too: an earlier try may have failed before it dropped their state."""
        found = (scan_subjects(self._index, where, tenant) for where in (Where(), Where().having(labels.ERASED)))
        return list(dict.fromkeys(chain.from_iterable(found)))

    def _erase(self, subject: Subject, where: Where, cut_off: datetime) -> Erased:
        keys: set[str] = set()
        memories = 0
        covered = (entry for entry in scan(self._index, subject, where) if entry.received_at <= cut_off)
        for doomed in chunks(covered, _BURIED_AT_ONCE):
            ids = {record.id for entry in doomed for record in entry.records}
            # Pointers from turns that stay go first in case this fails, and again after in case evolution added some.
            if where != Where():
                detach_all(self._index, subject, ids)
            bury(self._index, [(subject, entry.key) for entry in doomed])
            keys.update(entry.key for entry in doomed)
            memories += len(ids)
            detach_all(self._index, subject, ids)
        self.drop_working_state(subject, keys)
        return Erased(turns=len(keys), memories=memories)
