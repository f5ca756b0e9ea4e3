"""Redis, set up so that an acknowledged write survives a crash."""

import socket
from pathlib import Path
from urllib.parse import quote

from launcher.ports import HOST
from launcher.service import Command, Service
from launcher.tools import install


class Redis(Service):
    name = "Redis"

    def __init__(self, data: Path | str, port: int | None = None, *, password: str | None = None) -> None:
        super().__init__(data, port)
        self.password = password

    @property
    def url(self) -> str:
        credentials = f":{quote(self.password, safe='')}@" if self.password else ""
        return f"redis://{credentials}{HOST}:{self.port}/0"

    def prepare(self) -> Command:
        settings = {
            "bind": HOST,
            "port": str(self.port),
            "dir": str(self.data),
            "appendonly": "yes",
            "appendfsync": "always",
            "save": "",
            "maxmemory-policy": "noeviction",
            "requirepass": self.password or "",
        }
        options = [word for key, value in settings.items() for word in (f"--{key}", value)]
        return Command([install().bin / "redis-server", *options])

    def answers(self) -> bool:
        with (
            socket.create_connection((HOST, self.port), timeout=2) as connection,
            connection.makefile("rb") as replies,
        ):
            if self.password:
                secret = self.password.encode()
                connection.sendall(b"*2\r\n$4\r\nAUTH\r\n$%d\r\n%s\r\n" % (len(secret), secret))
                replies.readline()
            connection.sendall(b"PING\r\n")
            return replies.readline().startswith(b"+PONG")
