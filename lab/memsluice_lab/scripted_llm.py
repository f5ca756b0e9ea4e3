"""An OpenAI-compatible server on loopback whose answers come from a function, for benchmarks and tests."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass(frozen=True)
class Call:
    body: dict[str, Any]

    @property
    def answer_type(self) -> str:
        """The name of the JSON schema that the answer must follow; empty if there is none."""
        return str(self.body.get("response_format", {}).get("json_schema", {}).get("name", ""))

    @property
    def prompt(self) -> str:
        return "\n".join(message["content"] for message in self.body["messages"])

    @property
    def data(self) -> Any:
        return json.loads(self.body["messages"][1]["content"])


@dataclass(frozen=True)
class Refusal:
    status: int
    headers: dict[str, str] = field(default_factory=dict)


class ScriptedLlm:
    """`script` returns a Refusal, the answer's exact text, or a value to send as JSON."""

    def __init__(
        self, script: Callable[[Call], Any], count_tokens: Callable[[str], int] = lambda text: len(text.split())
    ) -> None:
        self.script = script
        self.calls: list[Call] = []
        self._count_tokens = count_tokens
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                status, headers, body = answer(Call(json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
                with suppress(ConnectionError):  # the caller may have timed out
                    self.send_response(status)
                    for name, value in {"Content-Type": "application/json", **headers}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(json.dumps(body).encode())

            def log_message(self, format: str, *args: Any) -> None:
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, call: Call) -> tuple[int, dict[str, str], Any]:
        self.calls.append(call)
        reply = self.script(call)
        if isinstance(reply, Refusal):
            return reply.status, reply.headers, {"error": {"message": "refused by the script"}}
        text = reply if isinstance(reply, str) else json.dumps(reply)
        usage = {"prompt_tokens": self._count_tokens(call.prompt), "completion_tokens": self._count_tokens(text)}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        return 200, {}, {"object": "chat.completion", "model": call.body["model"], "choices": [choice], "usage": usage}
