"""Deletes or rewords one memory, so that its old words are left nowhere."""

from functools import partial

from memsluice.domain.entry import Entry, Record
from memsluice.domain.identity import turn_key_of
from memsluice.domain.masking import without_words
from memsluice.erase.retraction import Changes
from memsluice.extract.borrowing import reworded


def deletion(head: Record) -> Changes:
    """Removes a fact with all its repeats, and masks the words that stated it."""
    ids = [head.id, *(repeat.id for repeat in head.repeats)]
    return dict.fromkeys(map(turn_key_of, ids), partial(_without_records, ids=ids))


def edit(head: Record, text: str) -> Changes:
    """The memory keeps its id and its place in time. The old words go as in a deletion, and it is judged anew."""

    def edited(entry: Entry) -> Entry:
        entry = without_words(_without_records(entry, [repeat.id for repeat in head.repeats]), [head.id])
        return reworded(entry, {head.id: text}, edited=True)

    return {**deletion(head), turn_key_of(head.id): edited}


def _without_records(entry: Entry, ids: list[str]) -> Entry:
    masked = without_words(entry, ids)
    return masked.replace(records=tuple(record for record in masked.records if record.id not in ids))
