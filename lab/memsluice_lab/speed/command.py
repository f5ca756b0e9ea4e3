"""`memsluice bench speed`."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memsluice.engine.runtime import require_cluster
from memsluice.settings import load_settings
from memsluice_lab.extras import require

if TYPE_CHECKING:
    from memsluice_lab.speed.measuring import Figure, Workload

_PARTS = ("embedded", "mem0", "start-up", "cluster", "size", "scaling")
_ON_THE_CLUSTER = {"cluster", "size", "scaling"}
_READS_THE_STORE_OF = {"start-up": "embedded", "size": "cluster"}
_LIBRARIES = {"mem0": "mem0", "start-up": "sentence_transformers"}


def _ratios(documents: int) -> list[tuple[str, str, str]]:
    """(numerator, denominator, target)."""
    among = "cluster recall p95 among {:,} documents, ms"
    return [
        ("embedded ingest, turns/s", "mem0 ingest, turns/s", "at least 4"),
        ("embedded ingest, turns/s", "bare encoder, turns/s", "the ceiling is 1"),
        ("embedded recall p95, ms", "mem0 search p95, ms", "at most 0.5"),
        ("one-off recall, s", "loading sentence-transformers, s", "at most 0.2"),
        ("cluster drain, turns/s", "embedded ingest, turns/s", "at least 0.5"),
        ("publish to searchable p95 at half load, s", "refresh interval, s", "at most 2"),
        (among.format(documents), among.format(documents // 10), "at most 1.3"),
        ("LLM extraction with 4 workers, turns/s", "LLM extraction with 1 workers, turns/s", "at least 3.4"),
    ]


def speed(
    locomo: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Conversations in LoCoMo's format.")],
    skip: Annotated[list[str] | None, typer.Option(help=f"A part to leave out: {', '.join(_PARTS)}.")] = None,
    documents: Annotated[int, typer.Option(min=1000, help="How far the index grows.")] = 1_000_000,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure ingest, recall, scaling and memory in one run, beside mem0 and the bare encoder.

    The cluster's parts start their own processes, in a throwaway namespace on the configured services.
    """
    from memsluice_lab.bench.datasets import read_locomo
    from memsluice_lab.speed.measuring import Workload

    parts = _runnable_parts(set(skip or ()))
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, value in _measure(Workload.of(read_locomo(locomo), Path(folder)), parts, documents):
            figures[name] = value
            print(f"{value:10,.2f}  {name}", file=sys.stderr if as_json else sys.stdout, flush=True)
    if as_json:
        print(json.dumps(figures))
        return
    print("\nRatios")
    for over, under, target in _ratios(documents):
        if over in figures and under in figures:
            print(f"{figures[over] / figures[under]:10.2f}  {over} / {under} ({target})")


def _runnable_parts(skipped: set[str]) -> set[str]:
    """Checked before the run, which is long."""
    if unknown := skipped - set(_PARTS):
        raise typer.BadParameter(f"there is no part named {', '.join(sorted(unknown))}")
    parts = set(_PARTS) - skipped
    for part, writer in _READS_THE_STORE_OF.items():
        if part in parts and writer in skipped:
            typer.echo(f"{part} is left out: it reads what {writer} stores", err=True)
            parts.remove(part)
    for part, library in _LIBRARIES.items():
        if part in parts:
            require(f"the {part} part", library, otherwise=f", or pass --skip {part}")
    if parts & _ON_THE_CLUSTER:
        require_cluster(load_settings())
    return parts


def _measure(work: "Workload", parts: set[str], documents: int) -> Iterator["Figure"]:
    from memsluice_lab.deployment import Deployment
    from memsluice_lab.speed import embedded

    for name, part in (("embedded", embedded.embedded), ("start-up", embedded.start_up), ("mem0", embedded.mem0)):
        if name in parts:
            yield from part(work)
    if "scaling" in parts:
        from memsluice_lab.speed.scaling import scaling

        yield from scaling(work)
    if "cluster" in parts:
        from memsluice_lab.speed.pipeline import pipeline
        from memsluice_lab.speed.size import size

        with Deployment(work.folder / "cluster") as deployment:
            yield from pipeline(work, deployment)
            if "size" in parts:
                yield from size(work, deployment, documents)
