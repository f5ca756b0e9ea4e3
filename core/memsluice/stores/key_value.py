"""The index's small documents: erasure markers, dead letters, API keys and the manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from pydantic import BaseModel

Document = TypeVar("Document", bound=BaseModel)


class KeyValueStore(Protocol):
    """Durable, and visible to every method as soon as a write returns."""

    def put(self, kind: str, id: str, body: str, owner: str) -> None: ...

    def get(self, kind: str, ids: Sequence[str]) -> dict[str, str]: ...

    def scan(self, kind: str, owner: str | None, after: str) -> Iterator[str]:
        """In the order of their ids."""

    def count(self, kind: str) -> int: ...

    def delete(self, kind: str, ids: Sequence[str]) -> None: ...


@dataclass(frozen=True)
class DocumentCollection(Generic[Document]):
    """The documents of one kind."""

    key_values: KeyValueStore
    kind: str
    model: type[Document]

    def put(self, id: str, document: Document, owner: str = "") -> None:
        self.key_values.put(self.kind, id, document.model_dump_json(), owner)

    def get(self, *ids: str) -> dict[str, Document]:
        found = self.key_values.get(self.kind, ids) if ids else {}
        return {id: self.model.model_validate_json(body) for id, body in found.items()}

    def find(self, id: str) -> Document | None:
        return self.get(id).get(id)

    def scan(self, owner: str | None = None, after: str = "") -> Iterator[Document]:
        return map(self.model.model_validate_json, self.key_values.scan(self.kind, owner, after))

    def count(self) -> int:
        return self.key_values.count(self.kind)

    def delete(self, *ids: str) -> None:
        if ids:
            self.key_values.delete(self.kind, ids)
