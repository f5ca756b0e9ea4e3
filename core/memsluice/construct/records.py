"""Turns an extractor's drafts into an entry's records."""

from collections.abc import Sequence
from dataclasses import replace

from memsluice.domain.entry import Entry, Record
from memsluice.domain.identity import record_id
from memsluice.extract.draft import Draft
from memsluice.settings import Settings
from memsluice.support import metrics
from memsluice_schemas.memories import Dimensions
from memsluice_schemas.turns import Decision


def evolves_at_once(decision: Decision) -> bool:
    return decision.route == "evolve" or (decision.route == "construct" and decision.repeat)


def attributed(statement: str, speaker: str | None) -> str:
    return f"{speaker}: {statement}" if speaker and not statement.startswith(speaker) else statement


def with_records(entry: Entry, drafts: Sequence[Draft], settings: Settings) -> Entry:
    """The entry once extracted. Record ids derive from the turn, so extracting it again makes no new ones."""
    if "dimensions" in settings.disable:
        drafts = [replace(draft, dimensions=Dimensions()) for draft in drafts]
    records = tuple(
        Record(id=record_id(entry.key, position), text=attributed(draft.statement, entry.speaker), **vars(draft))
        for position, draft in enumerate(drafts)
    )
    work = "evolution" if evolves_at_once(entry.decision) else "consolidation"
    return entry.replace(records=records, awaiting=work if records else None, error=None)


def count_records(entry: Entry) -> None:
    for record in entry.records:
        metrics.RECORDS.labels(record.type).inc()
