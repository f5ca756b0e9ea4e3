"""API keys. Only their hashes are stored."""

import hashlib
import hmac
import secrets
import threading
from datetime import datetime
from typing import Literal

from cachetools import TTLCache, cachedmethod

from memsluice.arrivals import now
from memsluice.errors import NotFound
from memsluice.messages import build
from memsluice.runtime import Runtime
from memsluice.stores.shelf import Drawer
from memsluice_schemas.fields import Identifier, Model, Tenant

Scope = Literal["read", "write", "admin"]

# A revoked key stops working within this time.
RECHECK_SECONDS = 5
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


class Keys:
    def __init__(self, runtime: Runtime) -> None:
        self._settings = runtime.settings
        self._drawer = Drawer(runtime.shelf, "key", ApiKey)
        self._known: TTLCache[object, ApiKey | None] = TTLCache(10_000, RECHECK_SECONDS)
        self._counted: TTLCache[object, bool] = TTLCache(1, 1)
        self._lock = threading.Lock()

    def create(self, tenant: str, scope: Scope, name: str | None) -> tuple[str, ApiKey]:
        secret = f"msk_{secrets.token_urlsafe(32)}"
        hashed = _hash(secret)
        key = build(ApiKey, id=hashed[:12], name=name, tenant=tenant, scope=scope, created_at=now(), hash=hashed)
        self._drawer.put(key.id, key)
        return secret, key

    def all(self) -> list[ApiKey]:
        return sorted(self._drawer.scan(), key=lambda key: key.created_at)

    def revoke(self, id: str) -> None:
        if not self._drawer.get(id):
            raise NotFound("there is no key with that id; see `memsluice keys list`")
        self._drawer.delete(id)

    @cachedmethod(lambda self: self._counted, lock=lambda self: self._lock)
    def exist(self) -> bool:
        return self._settings.admin_key is not None or self._drawer.count() > 0

    def find(self, secret: str) -> ApiKey | None:
        hashed, admin = _hash(secret), self._settings.admin_key
        if admin and hmac.compare_digest(hashed, _hash(admin.get_secret_value())):
            return ApiKey(id="admin", tenant=self._settings.tenant, scope="admin", created_at=now())
        return self._stored(hashed)

    @cachedmethod(lambda self: self._known, lock=lambda self: self._lock)
    def _stored(self, hashed: str) -> ApiKey | None:
        key = self._drawer.get(hashed[:12]).get(hashed[:12])
        return key if key and hmac.compare_digest(key.hash, hashed) else None
