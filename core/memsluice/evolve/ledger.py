"""Changes to one subject's records, gathered in memory and written by compare-and-set."""

from collections.abc import Iterable
from typing import Any

from memsluice.domain.entry import Entry, Mention, Record
from memsluice.domain.identity import Subject, turn_key_of
from memsluice.stores.index import Index, get_live, write_all
from memsluice_schemas.turns import Change


class Ledger:
    def __init__(self, index: Index, subject: Subject) -> None:
        self._index = index
        self._subject = subject
        self._entries: dict[str, Entry] = {}
        self._records: dict[str, Record] = {}
        self._asked: set[str] = set()
        self.changed: set[str] = set()
        """Keys of the entries with changes not yet written."""

    def load(self, ids: Iterable[str]) -> None:
        """Fetch these records, or these keys' entries, in one round trip."""
        keys = {turn_key_of(id) for id in ids} - self._asked
        self._asked |= keys
        for entry in get_live(self._index, self._subject, list(keys)).values() if keys else ():
            self._entries[entry.key] = entry
            self._records.update((record.id, record) for record in entry.records)

    def __contains__(self, id: str) -> bool:
        self.load([id])
        return id in self._records

    def __getitem__(self, id: str) -> Record:
        self.load([id])
        return self._records[id]

    def entry(self, key: str) -> Entry | None:
        return self._entries.get(key)

    def mention(self, id: str) -> Mention:
        record = self[id]
        return self._entries[turn_key_of(id)].mention(record)

    def change(self, id: str, **fields: Any) -> None:
        """A record that has been deleted stays deleted."""
        if id in self and any(getattr(self[id], name) != value for name, value in fields.items()):
            self._records[id] = self[id].model_copy(update=fields)
            self.changed.add(turn_key_of(id))

    def change_entry(self, key: str, **fields: Any) -> None:
        self.load([key])
        if (entry := self._entries.get(key)) and any(getattr(entry, name) != value for name, value in fields.items()):
            self._entries[key] = entry.replace(**fields)
            self.changed.add(key)

    def note(self, key: str, change: Change) -> None:
        """On that turn's receipt."""
        if (entry := self._entries.get(key)) and all(one.memory_id != change.memory_id for one in entry.changes):
            self.change_entry(key, changes=(*entry.changes, change))

    def mark_evolved(self, key: str) -> None:
        self.change_entry(key, awaiting=None, error=None)

    def commit(self, keys: Iterable[str]) -> None:
        """Write these entries. Raises WriteConflict if any was changed by someone else."""
        entries = [self._entries[key] for key in keys]
        updated = [entry.replace(records=tuple(self._records[each.id] for each in entry.records)) for entry in entries]
        for entry in write_all(self._index, updated):
            self._entries[entry.key] = entry
            self.changed.discard(entry.key)
