"""OpenSearch by TLS and a password. Our build has no security plugin, so a proxy in front supplies both."""

import base64
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from memsluice import Misconfigured, Unavailable
from memsluice.domain.identity import Subject
from memsluice.engine.runtime import cluster_runtime
from memsluice.settings import Settings
from memsluice.stores.index import Where


@pytest.fixture
def guarded(bare_stores, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", *names, *files], check=True, capture_output=True
    )

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            answer = httpx.Response(401, text="Unauthorized")
            if self.headers["Authorization"] == "Basic " + base64.b64encode(b"app:right").decode():
                url = bare_stores.settings.opensearch_url + self.path
                answer = httpx.post(url, content=body, headers={"Content-Type": "application/json"})
            self.send_response(answer.status_code)
            self.send_header("Content-Length", str(len(answer.content)))
            self.end_headers()
            self.wfile.write(answer.content)

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {
            "namespace": bare_stores.settings.namespace,
            "opensearch_url": f"https://127.0.0.1:{server.server_port}",
            "opensearch_ca_file": certificate,
            "opensearch_username": "app",
            "opensearch_password": "right",
        }
        server.shutdown()


def test_the_certificate_is_verified_and_the_password_is_sent(guarded):
    def count(**changes):
        return cluster_runtime(Settings(**guarded | changes)).index.count(Subject("t", "nobody"), Where())

    assert count() == 0
    with pytest.raises(Unavailable, match="SSLError"):
        count(opensearch_ca_file=None)
    with pytest.raises(Misconfigured, match="MEMSLUICE_OPENSEARCH_USERNAME"):
        count(opensearch_password="wrong")
