"""Results kept between runs, each under a digest of everything that it depends on."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic_core import to_json

from memsluice.errors import InvalidInput

FORMAT = 1


def digest(*parts: Any) -> str:
    return hashlib.sha256(to_json([FORMAT, *parts])).hexdigest()[:32]


def digest_files(files: Iterable[Path]) -> str:
    """By names and contents, so that it is the same wherever the files lie."""
    return digest(sorted((file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files))


def versions(*packages: str) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for package in packages:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            found[package] = None
    return found


class Cache:
    """JSON values in a folder that one run uses at a time. A value is durable once it is put."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = FileLock(folder / "lock")
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
            # It holds dialogue, and by default lies wherever the command was run.
            if not any(path.name != "lock" for path in folder.iterdir()):
                (folder / ".gitignore").write_text("*\n")
            self._database = sqlite3.connect(folder / "results.db", isolation_level=None)
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)"
            )
        except Timeout:
            raise InvalidInput(f"another run is using {folder}: wait for it, or pass another --cache") from None
        except (OSError, sqlite3.Error) as error:
            self._lock.release()
            raise InvalidInput(f"cannot keep results in {folder}: {error}") from None

    def get(self, key: str) -> Any:
        """None if there is none."""
        row = self._database.execute("SELECT value FROM results WHERE key = ?", [key]).fetchone()
        return json.loads(zlib.decompress(row[0])) if row else None

    def put(self, key: str, value: Any) -> None:
        self._database.execute("REPLACE INTO results VALUES (?, ?)", [key, zlib.compress(to_json(value), 1)])

    def through(self, key: str, compute: Callable[[], Any]) -> Any:
        """The value as JSON gives it back, whether or not it had to be computed."""
        if self.get(key) is None:
            self.put(key, compute())
        return self.get(key)

    def close(self) -> None:
        self._database.close()
        self._lock.release()
