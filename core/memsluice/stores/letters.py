"""Dead letters, kept in the index so that they outlast topic retention and can be erased."""

from collections.abc import Iterator

from memsluice.domain.identity import Subject
from memsluice.stores.key_value import DocumentCollection, KeyValueStore
from memsluice_schemas.messages import DeadLetter


class LetterStore(DocumentCollection[DeadLetter]):
    def __init__(self, key_values: KeyValueStore) -> None:
        super().__init__(key_values, "dead", DeadLetter)

    def of(self, subject: Subject) -> list[DeadLetter]:
        return list(self.scan(subject.key))

    def of_tenant(self, tenant: str, user_id: str | None = None, after: str = "") -> Iterator[DeadLetter]:
        """By id."""
        letters = self.scan(Subject(tenant, user_id).key if user_id else None, after)
        return (letter for letter in letters if letter.tenant == tenant)
