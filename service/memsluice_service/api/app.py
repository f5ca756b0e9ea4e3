"""Assembles the HTTP API."""

import logging
from importlib.metadata import version
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memsluice.engine.operations import Engine
from memsluice.errors import STATUS_CODES, MemsluiceError, Unavailable
from memsluice.support import metrics
from memsluice_schemas.api import Problem
from memsluice_schemas.fields import describe_problems
from memsluice_service import inspector
from memsluice_service.api import operating, reading, writing
from memsluice_service.api.limits import BodyLimit, Publishers, RateLimit
from memsluice_service.keys import Keys

log = logging.getLogger(__name__)

Role = Literal["reader", "writer", "both"]

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": meaning}
    for status, meaning in {
        400: "The body is not JSON",
        401: "The API key is missing or unknown",
        403: "The key lacks the scope",
        404: "There is no such memory or dead letter",
        409: "The server's settings do not fit its store",
        413: "The body is too large",
        422: "The request is invalid",
        429: "Too fast: wait for Retry-After seconds",
        503: "A service is down: retry",
    }.items()
}


def create_app(engine: Engine, role: Role = "both", local: bool = True) -> FastAPI:
    """`local` says that it listens on loopback only, and so may run without keys."""
    app = FastAPI(
        title="memsluice",
        summary="Long-term memory for LLM agents.",
        version=version("memsluice"),
        responses=_PROBLEMS,
        redoc_url=None,
    )
    app.state.engine, app.state.role, app.state.local = engine, role, local
    app.state.keys = Keys(engine.runtime)
    app.state.publishers = Publishers()
    app.state.rate_limit = RateLimit(engine.runtime.settings.rate_limit)

    routers = [operating.router]
    routers += [reading.router] if role != "writer" else []
    routers += [writing.router, writing.admin_router] if role != "reader" else []
    for router in routers:
        app.include_router(router, prefix="/v1")
    app.include_router(operating.probes)
    if role != "writer":
        app.include_router(inspector.router)

    app.add_middleware(BodyLimit)
    app.add_middleware(_Counting)
    app.exception_handler(MemsluiceError)(_our_error)
    app.exception_handler(RequestValidationError)(_invalid_request)
    return app


async def _our_error(request: Request, error: MemsluiceError) -> JSONResponse:
    status = next((STATUS_CODES[kind] for kind in type(error).__mro__ if kind in STATUS_CODES), 500)
    headers = {"Retry-After": f"{error.retry_after or 1:.0f}"} if isinstance(error, Unavailable) else {}
    if status >= 500:
        log.warning("request failed", extra={"path": request.url.path, "cause": str(error)})
    return JSONResponse({"detail": str(error)}, status, headers)


async def _invalid_request(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer repeats the input, which can be huge, private or not encodable."""
    problems = [{**problem, "loc": problem["loc"][1:] or problem["loc"]} for problem in error.errors()[:5]]
    detail = describe_problems(problems)
    if isinstance(error.body, bytes):
        detail = "send the body as JSON, with `Content-Type: application/json`"
    return JSONResponse({"detail": detail}, 422)


class _Counting:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        status = 500

        async def watching(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, watching)
        finally:
            if scope["type"] == "http":
                # The route's pattern and never the path, which a caller could vary without end.
                metrics.HTTP_REQUESTS.labels(getattr(scope.get("route"), "path", "other"), status).inc()
