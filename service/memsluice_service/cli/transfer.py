"""`memsluice export` and `memsluice import`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from memsluice.errors import InvalidInput
from memsluice_service.cli.common import Json, open_memory, readable
from memsluice_service.cli.output import print_json, progress_bar, say, warn


def export(user: Annotated[str | None, typer.Option("--user", "-u", help="Default: every user.")] = None) -> None:
    """Print turns, and memories with their history, as JSON Lines. This is the backup."""
    with open_memory() as memory:
        for row in memory.export(user):
            print(json.dumps(row, ensure_ascii=False))


def restore(
    file: Annotated[Path, typer.Argument(help="From `memsluice export`; - is standard input.")], as_json: Json = False
) -> None:
    """Restore an export, from either engine. What is stored already, or was erased, stays so."""
    from memsluice.importers import json_lines

    def rows(path: Path) -> Iterator[dict[str, Any]]:
        for number, row in json_lines(path):
            if not isinstance(row, dict) or "kind" not in row:
                raise InvalidInput(
                    f"{file}: line {number} is not a row of `memsluice export`, so nothing was imported. "
                    "Chat logs go in by `memsluice ingest`"
                )
            yield row

    def counted(path: Path, total: int) -> Iterator[dict[str, Any]]:
        with progress_bar(file.name, total) as advance:
            for done, row in enumerate(rows(path)):
                advance(done)
                yield row

    with readable(file) as path, open_memory() as memory:
        result = memory.restore(counted(path, total=sum(1 for _ in rows(path))))
    if as_json:
        print_json(result)
    else:
        say(f"{result.imported:,} turns imported, {result.present:,} present already, {result.erased:,} erased")
    if result.kept:
        warn(f"{result.kept:,} turns that the export had erased are stored here, and stay until you `forget` them")
    if result.conflicts:
        raise InvalidInput(f"{result.conflicts:,} turns were left out, since their ids are taken by other text here")
