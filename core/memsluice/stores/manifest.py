"""What a store records of itself, checked before it is used."""

import threading
from typing import Any

from cachetools import TTLCache, cachedmethod
from pydantic import Field

from memsluice.domain.entry import FORMAT
from memsluice.errors import Misconfigured, Unavailable
from memsluice.settings import Settings
from memsluice.stores.key_value import DocumentCollection, KeyValueStore
from memsluice_schemas.fields import Model

# A running process notices a change within this time.
RECHECK_SECONDS = 2.0
_ID = "store"


class Manifest(Model):
    format: int
    created_in: int = Field(1, description="The store's first format, which needs no migration up to itself.")
    migrations: tuple[str, ...] = Field((), description="Those that are finished.")
    encoder: str
    previous_encoder: str | None = Field(None, description="Set while a reindex is under way.")
    keyed: bool = Field(False, description="It has had API keys, so a server stays closed even with none left.")
    topics: dict[str, str] = Field(default_factory=dict, description="Each topic's id, which a new topic lacks.")
    recovering: bool = Field(False, description="An index was lost, and `memsluice init` has not yet filled it again.")


class Manifests:
    def __init__(self, key_values: KeyValueStore, settings: Settings) -> None:
        self._documents = DocumentCollection(key_values, "manifest", Manifest)
        self._encoder = settings.encoder
        self._is_cluster = bool(settings.opensearch_url)
        self._cache: TTLCache[object, Manifest] = TTLCache(1, RECHECK_SECONDS)
        self._lock = threading.Lock()
        self.is_recoverer = False
        """Set in the one process that may use a store while it is recovered."""

    def stored(self) -> Manifest | None:
        manifest = self._documents.find(_ID)
        if manifest and manifest.format > FORMAT:
            raise Misconfigured(f"the store has format {manifest.format} and this memsluice reads {FORMAT}: upgrade it")
        return manifest

    @cachedmethod(lambda self: self._cache, lock=lambda self: self._lock)
    def current(self) -> Manifest:
        """An embedded store with no manifest is new. A cluster without one may have lost it."""
        if manifest := self.stored():
            return manifest
        if self._is_cluster:
            raise Unavailable("OpenSearch has no memsluice manifest: run `memsluice init`")
        return self.change()

    def change(self, **fields: Any) -> Manifest:
        """A new store takes this process's model."""
        manifest = self.stored() or Manifest(format=FORMAT, created_in=FORMAT, encoder=self._encoder)
        manifest = manifest.model_copy(update=fields)
        self._documents.put(_ID, manifest)
        with self._lock:
            self._cache.clear()
        return manifest

    def require_current(self) -> Manifest:
        """Before any write, since processes of an earlier version could not read it."""
        manifest = self._whole()
        if manifest.format < FORMAT:
            raise Unavailable(f"the store has format {manifest.format}: run `memsluice init` to migrate it")
        return manifest

    def require_writable(self) -> None:
        self._require_encoder(self.require_current())

    def require_readable(self) -> bool:
        """Returns whether a reindex is under way, in which case only some entries have this model's vectors."""
        manifest = self._whole()
        if manifest.previous_encoder != self._encoder:
            self._require_encoder(manifest)
        return manifest.previous_encoder is not None

    def _whole(self) -> Manifest:
        manifest = self.current()
        if manifest.recovering and not self.is_recoverer:
            raise Unavailable("an index was lost and is not recovered yet: let `memsluice init` finish")
        return manifest

    def _require_encoder(self, manifest: Manifest) -> None:
        if (stored := manifest.encoder) != self._encoder:
            raise Misconfigured(
                f"the store is embedded with {stored}, but MEMSLUICE_ENCODER is {self._encoder}: "
                f"set it to {stored}, or run `memsluice reindex` to change the store's model"
            )
