"""What `memsluice status` shows."""

from typing import get_args

from memsluice.engine.runtime import Runtime
from memsluice.errors import MemsluiceError
from memsluice.ingest.pipeline import Pipeline
from memsluice.stores import labels
from memsluice.stores.index import Where
from memsluice.stores.state import ping
from memsluice_schemas.api import Check, Health
from memsluice_schemas.turns import Route, Work


def health(runtime: Runtime, pipeline: Pipeline) -> Health:
    cluster = bool(runtime.settings.opensearch_url)
    index, checks, routes, awaiting = runtime.index, [], {}, {}
    index_name = "OpenSearch" if cluster else "store"
    try:
        reindexing = runtime.manifests.require_readable()
        routes = {name: index.count(None, Where().having(labels.route(name))) for name in get_args(Route)}
        awaiting = {name: index.count(None, Where().having(labels.awaiting(name))) for name in get_args(Work)}
        dead = runtime.letters.count()
    except MemsluiceError as error:
        checks.append(Check(name=index_name, ok=False, detail=str(error)))
    else:
        state = "a reindex is unfinished: run `memsluice reindex`" if reindexing else f"{sum(routes.values()):,} turns"
        checks.append(Check(name=index_name, ok=not reindexing, detail=state))
        advice = f"{dead:,}: see `memsluice dead list`" if dead else "none"
        checks.append(Check(name="dead letters", ok=not dead, detail=advice))
    if cluster:
        try:
            ping(runtime.states)
            checks.append(Check(name="Redis", ok=True, detail="answers"))
        except MemsluiceError as error:
            checks.append(Check(name="Redis", ok=False, detail=str(error)))
    pipeline_checks, lag = pipeline.checks()
    return Health(
        engine="cluster" if cluster else "embedded",
        checks=(*checks, *pipeline_checks),
        lag=lag,
        routes=routes,
        awaiting=awaiting,
    )
