"""API keys. Only their hashes are stored."""

import hashlib
import hmac
import secrets
import threading
import time
from collections.abc import Callable
from datetime import datetime
from typing import Generic, Literal, TypeVar

from cachetools import LRUCache

from memsluice.engine.runtime import Runtime
from memsluice.errors import InvalidInput, NotFound, Unavailable
from memsluice.sdk.messages import build
from memsluice.stores.key_value import DocumentCollection
from memsluice.support.clock import now
from memsluice_schemas.fields import Identifier, Model, Tenant

Scope = Literal["read", "write", "admin"]
Answer = TypeVar("Answer")

# A revoked key stops working within this time.
RECHECK_SECONDS = 5
# A key's id is the start of its hash.
_ID_CHARS = 12
_RANKS: dict[Scope, int] = {"read": 0, "write": 1, "admin": 2}


class ApiKey(Model):
    format: Literal[1] = 1
    id: str
    name: Identifier | None = None
    tenant: Tenant
    scope: Scope
    created_at: datetime
    hash: str = ""

    def allows(self, scope: Scope) -> bool:
        """Each scope includes those before it."""
        return _RANKS[self.scope] >= _RANKS[scope]


def _hash(secret: str) -> str:
    # A key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


class _LastKnown(Generic[Answer]):
    """A cache whose answers outlast an outage of the index, so that publishing goes on. No key can change meanwhile."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._answers: LRUCache[str, tuple[float, Answer]] = LRUCache(10_000)
        self._lock = threading.Lock()

    def get(self, name: str, look_up: Callable[[], Answer]) -> Answer:
        with self._lock:
            known = self._answers.get(name)
        if known and time.monotonic() - known[0] < self._seconds:
            return known[1]
        try:
            answer = look_up()
        except Unavailable:
            if known is None:
                raise
            answer = known[1]
        with self._lock:
            self._answers[name] = time.monotonic(), answer
        return answer


class Keys:
    def __init__(self, runtime: Runtime) -> None:
        self._settings = runtime.settings
        self._documents = DocumentCollection(runtime.key_values, "key", ApiKey)
        self._manifests = runtime.manifests
        self._by_id = _LastKnown[ApiKey | None](RECHECK_SECONDS)
        self._any = _LastKnown[bool](1)

    def create(self, tenant: str, scope: Scope, name: str | None) -> tuple[str, ApiKey]:
        secret = f"msk_{secrets.token_urlsafe(32)}"
        hashed = _hash(secret)
        key = build(ApiKey, id=hashed[:_ID_CHARS], name=name, tenant=tenant, scope=scope, created_at=now(), hash=hashed)
        self._manifests.current()  # on a cluster, this fails before `init`
        self._manifests.change(keyed=True)
        self._documents.put(key.id, key)
        return secret, key

    def all(self) -> list[ApiKey]:
        return sorted(self._documents.scan(), key=lambda key: key.created_at)

    def revoke(self, id: str) -> None:
        if self._documents.find(id) is None:
            raise NotFound("there is no key with that id; see `memsluice keys list`")
        self._manifests.change(keyed=True)
        self._documents.delete(id)

    def open(self) -> None:
        """Lets a loopback server with no keys answer anyone again."""
        if self._documents.count():
            raise InvalidInput("keys exist: revoke them first")
        self._manifests.change(keyed=False)

    def exist(self) -> bool:
        return self._settings.admin_key is not None or self._any.get("", lambda: self._documents.count() > 0)

    def are_required(self) -> bool:
        """Once there has been a key, having none opens nothing."""
        return self.exist() or self._any.get("ever", lambda: self._manifests.current().keyed)

    def find(self, secret: str) -> ApiKey | None:
        hashed, admin = _hash(secret), self._settings.admin_key
        if admin and hmac.compare_digest(hashed, _hash(admin.get_secret_value())):
            return ApiKey(id="admin", tenant=self._settings.tenant, scope="admin", created_at=now())
        key = self._by_id.get(hashed[:_ID_CHARS], lambda: self._documents.find(hashed[:_ID_CHARS]))
        return key if key and hmac.compare_digest(key.hash, hashed) else None
