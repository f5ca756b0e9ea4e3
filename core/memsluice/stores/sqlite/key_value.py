"""The key-value store on SQLite."""

import json
from collections.abc import Iterator, Sequence

from memsluice.stores.sqlite.database import Database

_PAGE = 100
_BY_IDS = "kind = ? AND id IN (SELECT value FROM json_each(?))"


class SqliteKeyValueStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, kind: str, id: str, body: str, owner: str) -> None:
        with self._database.transaction(write=True) as sql:
            sql.execute("REPLACE INTO shelf VALUES (?, ?, ?, ?)", (kind, id, owner, body))

    def get(self, kind: str, ids: Sequence[str]) -> dict[str, str]:
        with self._database.transaction() as sql:
            return dict(sql.execute(f"SELECT id, body FROM shelf WHERE {_BY_IDS}", (kind, json.dumps(ids))))

    def scan(self, kind: str, owner: str | None, after: str) -> Iterator[str]:
        owned, values = ("", [kind]) if owner is None else ("AND owner = ?", [kind, owner])
        while True:
            with self._database.transaction() as sql:
                page = f"SELECT id, body FROM shelf WHERE kind = ? {owned} AND id > ? ORDER BY id LIMIT {_PAGE}"
                rows = sql.execute(page, [*values, after]).fetchall()
            yield from (body for _, body in rows)
            if len(rows) < _PAGE:
                return
            after = rows[-1][0]

    def count(self, kind: str) -> int:
        with self._database.transaction() as sql:
            return int(sql.execute("SELECT count(*) FROM shelf WHERE kind = ?", (kind,)).fetchone()[0])

    def delete(self, kind: str, ids: Sequence[str]) -> None:
        with self._database.transaction(write=True) as sql:
            sql.execute(f"DELETE FROM shelf WHERE {_BY_IDS}", (kind, json.dumps(ids)))
