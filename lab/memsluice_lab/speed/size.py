"""Recall as the index grows around a subject, and as one subject grows."""

from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from itertools import cycle, islice

import numpy as np

from memsluice.domain.entry import Entry
from memsluice.domain.identity import Subject
from memsluice.sdk.memory import Client
from memsluice.stores.index import Where
from memsluice.stores.opensearch.connection import Connection, lines
from memsluice.stores.opensearch.index import OpenSearchIndex
from memsluice.stores.opensearch.mapping import document, entries_alias
from memsluice.support.chunks import chunks
from memsluice.support.vectors import pack
from memsluice_lab.deployment import Deployment
from memsluice_lab.speed.measuring import Figure, Workload, milliseconds_each, p95, wait_until
from memsluice_schemas.messages import Sentence
from memsluice_schemas.recall import Query
from memsluice_schemas.turns import Decision

_SUBJECT_TURNS = 1000


def _synthetic(work: Workload, deployment: Deployment, subject: Subject, count: int) -> Iterator[Entry]:
    """Real words, and one random vector a turn."""
    rng, start = np.random.default_rng(0), work.turns[0].time
    assert start is not None
    for number, turn in enumerate(islice(cycle(work.turns), count)):
        yield Entry(
            tenant=subject.tenant,
            user_id=subject.user_id,
            key=subject.turn_key(str(number)),
            id=str(number),
            speaker=turn.speaker,
            time=start + timedelta(minutes=number),
            text=turn.text,
            received_at=start,
            decision=Decision(route="construct"),
            encoder=deployment.settings.encoder,
            sentences=(Sentence(start=0, end=len(turn.text), vector=pack(rng.standard_normal(384, np.float32))),),
        )


def size(work: Workload, deployment: Deployment, documents: int) -> Iterator[Figure]:
    """Runs after `pipeline`, which stored the subjects that are asked about."""
    settings = deployment.settings
    with closing(Connection(settings)) as connection, Client(deployment.url) as client:
        index, alias = OpenSearchIndex(connection, settings), entries_alias(settings)

        def recall_p95(queries: list[Query]) -> float:
            index.refresh()
            wait_until(
                lambda: not connection.request("GET", f"/{alias}/_stats/merge")["_all"]["total"]["merges"]["current"]
            )
            milliseconds_each(client.backend.recall, queries)
            return p95(milliseconds_each(client.backend.recall, queries))

        # Building each document anew would take longer than indexing it, so one subject's bytes are renamed.
        model = Subject(settings.tenant, "filler-model")
        template = lines(
            line
            for entry in _synthetic(work, deployment, model, _SUBJECT_TURNS)
            for line in ({"index": {"routing": model.key}}, document(entry))
        )
        for target in (documents // 10, documents):
            for stored in range(index.count(None, Where()), target, _SUBJECT_TURNS):
                filler = Subject(settings.tenant, f"filler-{target}-{stored}")
                renamed = template.replace(model.key.encode(), filler.key.encode())
                renamed = renamed.replace(model.key[:8].encode(), filler.key[:8].encode())
                connection.bulk(alias, renamed.replace(model.user_id.encode(), filler.user_id.encode()))
            yield f"cluster recall p95 among {target:,} documents, ms", recall_p95(work.queries)

        large, turns = Subject(settings.tenant, "large"), documents // 20
        for batch in chunks(_synthetic(work, deployment, large, turns), _SUBJECT_TURNS):
            index.write(batch)
        queries = [query.model_copy(update={"user_id": large.user_id}) for query in work.queries[::3]]
        yield f"cluster recall p95 for one subject with {turns:,} turns, ms", recall_p95(queries)
