"""Serves /metrics, /healthz and /readyz for a critic or a worker."""

import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from memsluice.errors import Misconfigured
from memsluice.settings import Settings
from memsluice.support import metrics


def serve_probes(settings: Settings, stage: str, problem: Callable[[], str | None]) -> None:
    metrics.READY.labels(stage).set_function(lambda: problem() is None)
    if settings.metrics_port is None:
        return

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path == "/metrics":
                self._answer(200, generate_latest(), CONTENT_TYPE_LATEST)
            elif self.path == "/readyz" and (cause := problem()):
                self._answer(503, cause.encode())
            elif self.path in ("/healthz", "/readyz"):
                self._answer(200, b"ok")
            else:
                self._answer(404, b"try /metrics, /healthz or /readyz")

        def _answer(self, status: int, body: bytes, content_type: str = "text/plain; charset=utf-8") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    try:
        server = ThreadingHTTPServer((settings.metrics_host, settings.metrics_port), Handler)
    except OSError as error:
        raise Misconfigured(f"MEMSLUICE_METRICS_PORT: cannot use {settings.metrics_port}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()
