"""Takes back what other records drew from records that were deleted or edited."""

from collections.abc import Collection

from memsluice.domain.entry import Entry, Record


def detached(entry: Entry, gone: Collection[str]) -> Entry:
    """The entry without its pointers to those records. A fact that lost its successor or its head is judged again."""
    records = tuple(_detached(record, gone) for record in entry.records)
    reopened = any(
        old.status != new.status or old.superseded_by != new.superseded_by
        for old, new in zip(entry.records, records, strict=True)
    )
    return entry.replace(records=records, awaiting="evolution" if reopened else entry.awaiting)


def _detached(record: Record, gone: Collection[str]) -> Record:
    ending = record.superseded_by
    return record.model_copy(
        update={
            "links": tuple(link for link in record.links if link.id not in gone),
            "repeats": tuple(repeat for repeat in record.repeats if repeat.id not in gone),
            "merged_into": None if record.merged_into in gone else record.merged_into,
            "superseded_by": None if ending and ending.id in gone else ending,
        }
    )
