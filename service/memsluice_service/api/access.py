"""Who may ask what."""

import ipaddress
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from memsluice.engine.operations import Engine
from memsluice.errors import Forbidden
from memsluice_service.keys import ApiKey, Keys, Scope

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _require_local(request: Request) -> None:
    """With no key, any web page could reach this port by DNS rebinding or a cross-site form."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    try:
        local = is_loopback(urlsplit(f"//{host}").hostname) and (origin is None or urlsplit(origin).netloc == host)
    except ValueError:
        local = False
    if not local:
        raise Forbidden("this server has no API keys, so it answers only on localhost and to its own pages")


def _key(request: Request, bearer: _Bearer) -> ApiKey | None:
    """None on a keyless local server, where the caller may do anything."""
    keys: Keys = request.app.state.keys
    if bearer and (key := keys.find(bearer.credentials)):
        return key
    # A key that is unknown is refused even here: its sender believes that it selects a tenant.
    if bearer or not request.app.state.local or keys.exist():
        cause = "the API key is unknown or revoked" if bearer else "send an API key as `Authorization: Bearer KEY`"
        raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
    _require_local(request)
    return None


def require(key: ApiKey | None, scope: Scope) -> None:
    if key and not key.allows(scope):
        raise Forbidden(f"this needs a key with the {scope} scope")


def _engine(scope: Scope) -> Callable[..., Engine]:
    def for_caller(request: Request, bearer: _Bearer) -> Engine:
        key = request.state.key = _key(request, bearer)
        require(key, scope)
        engine: Engine = request.app.state.engine
        return replace(engine, tenant=key.tenant, caller=key.id) if key else engine

    return for_caller


Reader = Annotated[Engine, Depends(_engine("read"))]
Writer = Annotated[Engine, Depends(_engine("write"))]
Admin = Annotated[Engine, Depends(_engine("admin"))]
