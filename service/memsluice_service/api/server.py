"""Runs the HTTP API."""

import logging
import socket
from contextlib import closing, suppress

import uvicorn

from memsluice.engine.inline import InlinePipeline
from memsluice.engine.operations import open_engine
from memsluice.errors import Misconfigured, Unavailable
from memsluice.settings import Settings
from memsluice.support import logs
from memsluice_service.api.access import is_loopback
from memsluice_service.api.app import Role, create_app

log = logging.getLogger(__name__)


def serve(settings: Settings, role: Role, host: str, port: int) -> None:
    logs.configure(settings.log_level)
    with closing(open_engine(settings)) as engine:
        app = create_app(engine, role, local=is_loopback(host))
        if not is_loopback(host) and not app.state.keys.exist():
            raise Misconfigured(
                f"refusing to listen on {host} without keys: run `memsluice keys create`, or set MEMSLUICE_ADMIN_KEY"
            )
        # A wrong model stops the server now. An outage only keeps it from being ready.
        with suppress(Unavailable):
            engine.runtime.manifests.require_readable()
        if role != "writer":
            engine.runtime.embedder.search.encode(["warm up"])
            engine.runtime.recaller.load_models()
        if role != "reader" and isinstance(engine.pipeline, InlinePipeline):
            engine.pipeline.start()

        with _listen(host, port) as listener:
            log.info("listening", extra={"url": f"http://{host}:{port}", "role": role})
            # The access log would hold user ids.
            config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=10)
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Misconfigured(f"cannot listen on {host}:{port}: {error.strerror}; choose another with --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
