"""Masks the secrets in turns that were stored without it, and in their records."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import regex

from memsluice.domain.entry import Entry, Record
from memsluice.domain.identity import Subject
from memsluice.domain.masking import masked
from memsluice.text.secrets import MASKS, Secret, mask, mask_values, masked_kinds
from memsluice.text.secrets.dialogue import Watch, follow

_WORDED = {"text", "statement", "about", "location", "reason", "purpose", "keywords", "name", "holder", "value"}


def without_secrets(entries: Sequence[Entry]) -> list[Entry]:
    """`entries` are in the order said."""
    watches: dict[tuple[Subject, str | None], Watch] = defaultdict(Watch)
    secrets: dict[Subject, list[Secret]] = defaultdict(list)
    cleaned = []
    for entry in entries:
        dialogue, found = (entry.subject, entry.session_id), list[Secret]()
        _, watches[dialogue] = follow(entry.text, entry.role, watches[dialogue], found)
        secrets[entry.subject] += found
        for secret in found:
            for match in reversed(list(_occurrences(secret).finditer(entry.text))):
                entry = masked(entry, *match.span(), MASKS[secret.kind])
        cleaned.append(entry.replace(metadata=mask_values(entry.metadata)))
    return [_with_clean_records(entry, secrets[entry.subject]) for entry in cleaned]


def _occurrences(secret: Secret) -> "regex.Pattern[str]":
    return regex.compile(rf"(?<![A-Za-z\d]){regex.escape(secret.value)}(?![A-Za-z\d])")


def _with_clean_records(entry: Entry, secrets: list[Secret]) -> Entry:
    def clean(value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {key: clean(item, key) for key, item in value.items()}
        if isinstance(value, tuple):
            return tuple(clean(item, name) for item in value)
        if not isinstance(value, str) or name not in _WORDED:
            return value
        for secret in secrets:
            value = _occurrences(secret).sub(MASKS[secret.kind], value) if secret.value in value else value
            # A keyword or a value may hold only a piece of the secret.
            if name in ("keywords", "value") and any(len(part) > 3 and part in secret.value for part in value.split()):
                value = MASKS[secret.kind]
        return mask(value)

    records = []
    for record in entry.records:
        fields = record.model_dump()
        records.append(
            record if clean(fields) == fields else Record(**clean(fields) | {"vector": None, "borrowed": ()})
        )
    kinds = tuple(dict.fromkeys((*entry.masked, *masked_kinds(f"{entry.text} {entry.metadata}"))))
    return entry.replace(records=tuple(records), masked=kinds)
