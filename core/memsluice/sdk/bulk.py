"""Long jobs over any backend: ingesting a stream of turns, consolidating, and restoring an export."""

import json
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from memsluice.errors import InvalidInput, MemsluiceError, Throttled, Unavailable
from memsluice.sdk.backend import Backend
from memsluice_schemas import api
from memsluice_schemas.turns import Receipt, Turn

Item = TypeVar("Item")

# A job fails once it has made no progress for this long.
STALL_SECONDS = 300
_BATCH_ITEMS = 500
# A character can take six bytes in JSON, and a request must stay under the server's limit.
_BATCH_CHARS = 2_000_000
_TURNS_IN_FLIGHT = 5000
_POLL_SECONDS = 0.25


def _turn_size(turn: Any) -> int:
    return len(turn.text) + len(str(turn.metadata))


def in_batches(items: Iterable[Item], size_of: Callable[[Item], int] = _turn_size) -> Iterator[tuple[Item, ...]]:
    batch: list[Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == _BATCH_ITEMS or size >= _BATCH_CHARS:
            yield tuple(batch)
            batch, size = [], 0
    if batch:
        yield tuple(batch)


def ingest(backend: Backend, turns: Iterable[Turn]) -> Iterator[Receipt]:
    """A final receipt for each turn, in order. When it ends, everything is searchable and evolved.

    The turns must have ids. Those stored already are passed over, so an interrupted ingest resumes.
    """
    in_flight: deque[tuple[tuple[Turn, ...], list[Receipt]]] = deque()
    unfinished: dict[str, None] = {}

    def land() -> list[Receipt]:
        batch, receipts = in_flight.popleft()
        if any(receipt.status == "pending" for receipt in receipts):
            receipts = _landed(backend, batch)
        unfinished.update((receipt.user_id, None) for receipt in receipts if receipt.status == "stored")
        return receipts

    for batch in in_batches(turns):
        in_flight.append((batch, _paced(backend, api.Publish(turns=batch))))
        while in_flight and (len(in_flight) * _BATCH_ITEMS > _TURNS_IN_FLIGHT or _are_final(in_flight[0][1])):
            yield from land()
    while in_flight:
        yield from land()
    await_consolidation(backend, list(unfinished))


def await_consolidation(backend: Backend, user_ids: list[str]) -> None:
    """Returns when none of these users has background work left, and raises if any of it failed."""
    causes: list[str] = []
    failed: dict[str, int] = {}

    def left() -> int:
        nonlocal user_ids, causes
        backlogs = {user_id: backend.consolidate(api.SubjectRef(user_id=user_id)) for user_id in user_ids}
        user_ids = [user_id for user_id, backlog in backlogs.items() if backlog.pending]
        causes = [backlog.error for backlog in backlogs.values() if backlog.error]
        failed.update((user_id, backlog.failed) for user_id, backlog in backlogs.items())
        return sum(backlog.pending for backlog in backlogs.values())

    _drain(left, lambda: causes[0] if causes else "are the workers running?")
    if count := sum(failed.values()):
        raise MemsluiceError(f"{count} turns are searchable, but their memories failed: see `memsluice dead list`")


def restore(backend: Backend, rows: Iterable[dict[str, Any]]) -> api.Imported:
    totals = dict.fromkeys(api.Imported.model_fields, 0)
    whole = False
    for batch in in_batches(rows, lambda row: len(json.dumps(row))):
        whole = batch[-1].get("kind") == "end"
        for name, count in backend.restore(api.Rows(rows=batch)):
            totals[name] += count
    if not whole:
        raise InvalidInput(f"the export is cut short: it has no `end` row ({totals['imported']} turns were imported)")
    return api.Imported(**totals)


def _are_final(receipts: list[Receipt]) -> bool:
    return all(receipt.status != "pending" for receipt in receipts)


def _paced(backend: Backend, request: api.Publish) -> list[Receipt]:
    """The server holds bulk work back while its queues are long, so that live chat gets through."""
    pacing = Retrying(
        retry=retry_if_exception_type(Throttled), wait=wait_fixed(1), stop=stop_after_delay(STALL_SECONDS), reraise=True
    )
    return pacing(backend.publish, request)


def _landed(backend: Backend, batch: tuple[Turn, ...]) -> list[Receipt]:
    queued: dict[str, list[str]] = defaultdict(list)
    for turn in batch:
        queued[turn.user_id].append(turn.id or "")

    def left() -> int:
        for user_id, ids in list(queued.items()):
            receipts = backend.receipts(api.ReceiptQuery(user_id=user_id, ids=tuple(ids)))
            queued[user_id] = [receipt.id for receipt in receipts if receipt.status == "unknown"]
            if queued[user_id]:
                break
            del queued[user_id]
        return sum(map(len, queued.values()))

    receipts: list[Receipt] = []

    def unsearchable() -> int:
        nonlocal receipts
        # Nothing stored is published again. Only the turn itself shows whether its id was taken by other text.
        receipts = _paced(backend, api.Publish(turns=batch, wait=True))
        return sum(receipt.status == "pending" for receipt in receipts)

    for step in (left, unsearchable):
        _drain(step, lambda: "are the critic and the workers running?")
    return receipts


def _drain(left: Callable[[], int], cause: Callable[[], str]) -> None:
    last, moved_at = -1, time.monotonic()
    while count := left():
        if count != last:
            last, moved_at = count, time.monotonic()
        elif time.monotonic() - moved_at > STALL_SECONDS:
            raise Unavailable(f"{count} accepted turns made no progress for {STALL_SECONDS} s: {cause()}")
        time.sleep(_POLL_SECONDS)
