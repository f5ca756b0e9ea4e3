"""Recall's lab commands. Each prints its figures as JSON."""

import json
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from memsluice.errors import InvalidInput
from memsluice_lab.extras import require

Out = Annotated[
    Path | None, typer.Option(exists=True, file_okay=False, help="A folder. Default: replace the shipped weights.")
]


def tune_recall(
    locomo: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Conversations in LoCoMo's format.")],
    tune_on: Annotated[int, typer.Option(min=1, help="How many of them choose the weights. The rest confirm.")] = 3,
    out: Out = None,
) -> None:
    """Choose the ranking weights, on conversations as they are and split into bursts of short messages."""
    from memsluice.engine.operations import open_engine
    from memsluice.recall.learned import FOLDER
    from memsluice.sdk.bulk import ingest
    from memsluice.settings import load_settings
    from memsluice_lab.bench.datasets import read_locomo
    from memsluice_lab.recall.fitting import save_linear
    from memsluice_lab.recall.ranking_weights import ask, choose_weights, in_bursts, measure

    conversations = read_locomo(locomo)
    if len(conversations) <= tune_on:
        raise InvalidInput(f"{locomo} has {len(conversations)} conversations: --tune-on must leave one to confirm on")
    for part in (conversations[:tune_on], conversations[tune_on:]):
        if not any(question.evidence for conversation in part for question in conversation.questions):
            raise InvalidInput(f"{locomo}: both tuning and confirming need a question that cites evidence")
    whole, split = [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(open_engine(load_settings(data=folder, opensearch_url=None, retention_days=None))) as engine,
    ):
        for conversation in conversations:
            typer.echo(f"Storing and asking {conversation.id}.", err=True)
            bursts = in_bursts(conversation)
            list(ingest(engine, [*conversation.turns, *bursts.turns]))
            whole.append(ask(engine, conversation))
            split.append(ask(engine, bursts))
    weights = choose_weights([one for asked in (*whole[:tune_on], *split[:tune_on]) for one in asked])
    save_linear((out or FOLDER) / "ranking.json", weights)
    parts = {"tuned": whole[:tune_on], "confirmed": whole[tune_on:], "confirmed in bursts": split[tune_on:]}
    report = {name: measure([one for asked in part for one in asked], weights) for name, part in parts.items()}
    typer.echo(json.dumps(report, indent=2))


def train_queries(out: Out = None) -> None:
    """Rebuild the query classifier and the confidence curve, and print their cross-validated figures."""
    from memsluice.models.encoder import minilm
    from memsluice.recall.learned import FOLDER
    from memsluice.settings import load_settings
    from memsluice_lab.recall.query_models import train_confidence, train_intents

    report = {
        "intents": train_intents(minilm(load_settings().threads), (out or FOLDER) / "intents.npz"),
        "confidence": train_confidence((out or FOLDER) / "confidence.json"),
    }
    typer.echo(json.dumps(report, indent=2))


def train_relevance(
    out: Out = None,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the pairs, each a minute or two of a core.")] = 4,
) -> None:
    """Rebuild the model that reads whether a passage bears on a query, and print its held-out figures."""
    require("training", "onnx", "peft", "torch")
    from memsluice.models.weights import read_weights, save_weights
    from memsluice.recall.relevance import ADAPTER
    from memsluice_lab.recall.relevance import fit_relevance, measure_relevance

    path = (out or ADAPTER.parent) / ADAPTER.name
    save_weights(path, fit_relevance(epochs))
    typer.echo(json.dumps(measure_relevance(read_weights(path)), indent=2))
