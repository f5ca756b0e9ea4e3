"""The store's format and embedding model, checked before it is used."""

import threading

from cachetools import TTLCache, cachedmethod

from memsluice.domain.entry import FORMAT
from memsluice.errors import Misconfigured
from memsluice.settings import Settings
from memsluice.stores.key_value import DocumentCollection, KeyValueStore
from memsluice_schemas.fields import Model

# A running process notices a reindex within this time.
RECHECK_SECONDS = 2.0
_ID = "store"


class Manifest(Model):
    format: int = FORMAT
    encoder: str
    previous_encoder: str | None = None
    """Set while a reindex is under way."""


class Manifests:
    def __init__(self, key_values: KeyValueStore, settings: Settings) -> None:
        self._documents = DocumentCollection(key_values, "manifest", Manifest)
        self._encoder = settings.encoder
        self._cache: TTLCache[object, Manifest] = TTLCache(1, RECHECK_SECONDS)
        self._lock = threading.Lock()

    @cachedmethod(lambda self: self._cache, lock=lambda self: self._lock)
    def current(self) -> Manifest:
        """A store with no manifest is new, and takes this process's model."""
        manifest = self._documents.find(_ID)
        if manifest is None:
            manifest = Manifest(encoder=self._encoder)
            self._documents.put(_ID, manifest)
        if manifest.format != FORMAT:
            raise Misconfigured(f"the store has format {manifest.format} and this memsluice reads {FORMAT}: upgrade it")
        return manifest

    def replace(self, manifest: Manifest) -> None:
        self._documents.put(_ID, manifest)
        with self._lock:
            self._cache.clear()

    def require_writable(self) -> None:
        stored = self.current().encoder
        if stored != self._encoder:
            raise Misconfigured(
                f"the store is embedded with {stored}, but MEMSLUICE_ENCODER is {self._encoder}: "
                f"set it to {stored}, or run `memsluice reindex` to change the store's model"
            )

    def require_readable(self) -> bool:
        """Returns whether a reindex is under way, in which case only some entries have this model's vectors."""
        previous = self.current().previous_encoder
        if previous != self._encoder:
            self.require_writable()
        return previous is not None
