"""The read API. It needs neither Kafka nor a worker."""

import json
from itertools import chain, islice
from typing import Annotated

from fastapi import APIRouter, Request
from fastapi import Query as InUrl
from fastapi.responses import StreamingResponse

from memsluice_schemas import api
from memsluice_schemas.memories import MemoryView
from memsluice_schemas.recall import ProfileQuery, Query, Result
from memsluice_schemas.turns import StoredTurn
from memsluice_service.api.access import Reader, require

router = APIRouter(tags=["read"])

_ROWS_A_CHUNK = 200


@router.post("/recall")
def recall(engine: Reader, query: Query) -> Result:
    """What memory holds on a question, within a token budget."""
    return engine.recall(query)


@router.post("/recall/batch")
def recall_batch(engine: Reader, batch: api.QueryBatch) -> list[Result]:
    """A result for each query, in order."""
    return engine.recall_batch(batch)


@router.post("/profile")
def profile(engine: Reader, query: ProfileQuery) -> Result:
    """A user's lasting facts and preferences, with no query."""
    return engine.profile(query)


@router.get("/users")
def users(engine: Reader, paging: Annotated[api.Paging, InUrl()]) -> api.Page[str]:
    """The tenant's user ids."""
    return engine.users(paging)


@router.get("/turns")
def turns(engine: Reader, listing: Annotated[api.TurnListing, InUrl()]) -> api.Page[StoredTurn]:
    """A user's turns with their receipts, newest first."""
    return engine.turns(listing)


@router.get("/memories")
def memories(engine: Reader, listing: Annotated[api.MemoryListing, InUrl()]) -> api.Page[MemoryView]:
    """A user's memories, newest first."""
    return engine.memories(listing)


@router.get("/memory")
def memory(engine: Reader, memory: Annotated[api.MemoryRef, InUrl()]) -> MemoryView:
    """One memory."""
    return engine.memory(memory)


@router.get("/memory/history")
def history(engine: Reader, memory: Annotated[api.MemoryRef, InUrl()]) -> list[MemoryView]:
    """A memory with those it repeats, replaced or was replaced by, oldest first."""
    return engine.history(memory)


@router.get("/export", response_class=StreamingResponse, responses={200: {"content": {"application/x-ndjson": {}}}})
def export(engine: Reader, scope: Annotated[api.TenantOrUser, InUrl()], request: Request) -> StreamingResponse:
    """Everything stored, as JSON Lines that close with an `end` row. A whole tenant needs an admin key."""
    if scope.user_id is None:
        require(request.state.key, "admin")
    rows = engine.export(scope)
    chunks = iter(lambda: "".join(json.dumps(row) + "\n" for row in islice(rows, _ROWS_A_CHUNK)), "")
    # The first chunk is read now, while an outage can still be answered with its status code.
    return StreamingResponse(chain([next(chunks)], chunks), media_type="application/x-ndjson")
