"""The long-running processes, and `memsluice init`."""

from typing import Annotated, Literal

import typer

from memsluice.engine.runtime import require_cluster
from memsluice.settings import load_settings
from memsluice_service.cli.output import print_table


def serve(
    role: Annotated[Literal["reader", "writer", "both"], typer.Option(help="Which half of the API.")] = "both",
    host: Annotated[str, typer.Option(help="Any address but loopback needs an API key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port.")] = 8420,
) -> None:
    """Serve the HTTP API and the inspector, on the embedded store or, with MEMSLUICE_OPENSEARCH_URL, the cluster."""
    from memsluice_service.api import server

    server.serve(load_settings(), role, host, port)


def init(
    partitions: Annotated[
        int | None, typer.Option(min=1, help="Of each new topic. Default: MEMSLUICE_PARTITIONS.")
    ] = None,
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="Recreate a lost index even if a replay cannot bring all of it back.")
    ] = False,
) -> None:
    """Create the topics and the indexes, migrate an older store, and recover from a lost topic or index."""
    settings = require_cluster(load_settings(**({"partitions": partitions} if partitions else {})))
    from memsluice_workers.initialise import init_cluster

    outcomes = init_cluster(settings, accept_loss)
    print_table(("name", "detail"), outcomes.items())
    if "loss" in outcomes:
        raise typer.Exit(1)


def critic() -> None:
    """Run a critic, which routes turns. Start more to scale."""
    settings = require_cluster(load_settings())
    from memsluice_streams.app import consume
    from memsluice_streams.critic import CriticStage
    from memsluice_workers.lifecycle import run_stage

    run_stage(CriticStage(settings), consume)


def worker(kind: Annotated[Literal["construct", "evolve"], typer.Argument(help="Which stage.")]) -> None:
    """Run a construct or an evolution worker. Start more to scale."""
    settings = require_cluster(load_settings())
    from memsluice_workers.construct import ConstructWorker
    from memsluice_workers.consumer import consume
    from memsluice_workers.evolve import EvolveWorker
    from memsluice_workers.lifecycle import run_stage

    run_stage(ConstructWorker(settings) if kind == "construct" else EvolveWorker(settings), consume)
