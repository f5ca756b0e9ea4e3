"""Takes back what other records drew from records that were deleted or edited."""

from collections.abc import Collection

from memsluice.domain.entry import RETIRED, Entry, Record, Successor
from memsluice.domain.masking import without_spans


def detached(entry: Entry, gone: Collection[str]) -> Entry:
    """The entry without its pointers to those records. A fact that lost its successor or its head is judged again."""
    if echoes := [(echo.start, echo.end) for echo in entry.echoes if echo.memory_id in gone]:
        # They were withheld with the memory, and must not come back because it is erased.
        standing = tuple(echo for echo in entry.echoes if echo.memory_id not in gone)
        entry = without_spans(entry.replace(echoes=standing), echoes)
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
            "superseded_by": retirement(record) if ending and ending.id in gone else ending,
        }
    )


def retirement(record: Record) -> Successor | None:
    """For a record that has lost its successor. One that a person retired stays so."""
    if record.superseded_by and record.overrule and record.overrule.action == "retire":
        return record.superseded_by.model_copy(update={"id": record.id, "turn_id": "", "why": RETIRED})
    return None
