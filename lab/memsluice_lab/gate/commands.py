"""The gate's lab commands. Each prints its figures as JSON."""

import json
from pathlib import Path
from typing import Annotated

import typer

from memsluice.errors import InvalidInput, Misconfigured


def distill(
    traffic: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Turns, as JSON Lines.")],
    out: Annotated[Path, typer.Option(dir_okay=False, help="Where to write the weights.")] = Path("utility.npz"),
    max_turns: Annotated[int, typer.Option(min=100, help="The most turns to send to the LLM.")] = 5000,
) -> None:
    """Label your traffic with the LLM judge, train a classifier on it, and see how the two agree."""
    from memsluice.extract.reading import Reader
    from memsluice.models.encoder import minilm
    from memsluice.models.llm import load_llm
    from memsluice.models.reader.tagger import shipped_tagger
    from memsluice.settings import load_settings
    from memsluice_lab.gate.distill import label, read_traffic, teach

    settings = load_settings()
    llm = load_llm(settings)
    if llm is None:
        raise Misconfigured("distill needs a judge: set MEMSLUICE_LLM_URL and MEMSLUICE_LLM_MODEL")
    out = writable(out)
    exchanges = read_traffic(traffic, max_turns, settings.mask_secrets)
    typer.echo(f"Labelling {len(exchanges)} turns with {settings.llm_model}.", err=True)
    kinds = label(exchanges, llm, out.with_name(f"{out.name}.labels"))
    reader = Reader(shipped_tagger(), minilm(1), settings.threads)
    distilled, report = teach(exchanges, kinds, reader)
    distilled.save(out)
    typer.echo(json.dumps(report, indent=2))
    typer.echo(f"To use it, set MEMSLUICE_UTILITY_MODEL={out.resolve()}", err=True)


def bench_gate(
    redis_url: Annotated[str | None, typer.Option(help="Also measure on this Redis, under keys of its own.")] = None,
    early: Annotated[int, typer.Option(min=1, help="Turns that the younger subject has had.")] = 1000,
    late: Annotated[int, typer.Option(min=1, help="Turns that the older subject has had.")] = 10_000,
    samples: Annotated[int, typer.Option(min=1, max=2000, help="Turns to time for each.")] = 300,
) -> None:
    """Compare what a subject's 10,000th turn costs the critic with its 1,000th."""
    from memsluice_lab.gate.benchmark import measure

    typer.echo(json.dumps(measure(early, late, samples, redis_url), indent=2))


def writable(path: Path) -> Path:
    if not path.parent.is_dir():
        raise InvalidInput(f"--out: the folder {path.parent} does not exist")
    return path
