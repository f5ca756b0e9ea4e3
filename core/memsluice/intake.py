"""Accepts turns, and tells what became of them."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from memsluice.arrivals import Arrival, arrive, as_message, now, with_ids
from memsluice.dead_letters import ID_TAKEN
from memsluice.entry import Entry
from memsluice.errors import Unavailable
from memsluice.identity import Subject
from memsluice.pipeline import Pipeline
from memsluice.runtime import Runtime
from memsluice.stores import labels
from memsluice.stores.index import Where
from memsluice.views import bare_receipt, receipt_of
from memsluice_schemas.api import Publish
from memsluice_schemas.messages import DeadLetter
from memsluice_schemas.turns import Receipt

_LOOKUP_SECONDS = 1.0
_POLL_SECONDS = 0.1


def publish(runtime: Runtime, pipeline: Pipeline, tenant: str, request: Publish) -> list[Receipt]:
    received_at, settings = now(), runtime.settings
    turns = with_ids(request.turns, request.history)
    arrivals = [arrive(as_message(turn, tenant), received_at, settings.mask_secrets) for turn in turns]

    # Looking first keeps a resent history off the topics. It is only a saving, so an index outage does not stop it.
    stored: list[Entry | None] = [None] * len(arrivals)
    with suppress(Unavailable):
        stored = runtime.index.get([(arrival.subject, arrival.key) for arrival in arrivals], _LOOKUP_SECONDS)
    firsts = {(arrival.subject, arrival.key): arrival for arrival in reversed(arrivals)}
    new = [
        arrival
        for arrival, entry in zip(arrivals, stored, strict=True)
        if entry is None and firsts[arrival.subject, arrival.key] is arrival
    ]
    if new:
        pipeline.submit(new)

    if request.wait or not runtime.index.search_lag:
        return _wait(runtime, arrivals, request.wait)
    return [
        _receipt(arrival, entry, firsts[arrival.subject, arrival.key].content_hash)
        for arrival, entry in zip(arrivals, stored, strict=True)
    ]


def look_up(runtime: Runtime, subject: Subject, ids: Sequence[str]) -> list[Receipt]:
    entries = runtime.index.get([(subject, subject.turn_key(id)) for id in ids])
    letters = {} if all(entries) else {letter.turn_id: letter for letter in runtime.dead_letters.of(subject)}
    return [
        receipt_of(entry, id)
        if entry
        else _failed(subject, id, letters.get(id)) or bare_receipt(subject, id, "unknown")
        for id, entry in zip(ids, entries, strict=True)
    ]


def _receipt(arrival: Arrival, entry: Entry | None, first_hash: str) -> Receipt:
    if entry and entry.erased:
        return receipt_of(entry, arrival.turn.id)
    if arrival.content_hash != (entry.content_hash if entry else first_hash):
        return bare_receipt(arrival.subject, arrival.turn.id, "conflict", ID_TAKEN)
    return receipt_of(entry) if entry else bare_receipt(arrival.subject, arrival.turn.id, "pending")


def _failed(subject: Subject, id: str, letter: DeadLetter | None) -> Receipt | None:
    if letter is None:
        return None
    return bare_receipt(subject, id, "failed", f"{letter.cause}; run `memsluice dead replay {letter.id}`")


def _wait(runtime: Runtime, arrivals: list[Arrival], patient: bool) -> list[Receipt]:
    """Receipts once the turns are searchable. Any that is not by the deadline is still "pending"."""
    deadline = time.monotonic() + (runtime.settings.wait_seconds if patient else 0)
    receipts = [bare_receipt(arrival.subject, arrival.turn.id, "pending") for arrival in arrivals]
    waiting: dict[Subject, list[int]] = defaultdict(list)
    for place, arrival in enumerate(arrivals):
        waiting[arrival.subject].append(place)
    for subject, places in waiting.items():
        own = [arrivals[place] for place in places]
        while not (settled := _settled(runtime, subject, own)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        for place, receipt in zip(places, settled, strict=False):
            receipts[place] = receipt
    return receipts


def _settled(runtime: Runtime, subject: Subject, arrivals: list[Arrival]) -> list[Receipt]:
    """All their receipts, or none while any is on its way."""
    index = runtime.index
    keys = tuple({arrival.key: None for arrival in arrivals})
    # Evolution by an LLM can take long, and is not waited for.
    unevolved = () if runtime.settings.llm_url else (labels.awaiting("evolution"),)
    visible = index.count(subject, Where(keys=keys, without=unevolved)) if index.search_lag else len(keys)
    letters = {}
    if visible < len(keys) or not index.search_lag:
        letters = {letter.turn_id: letter for letter in runtime.dead_letters.of(subject)}
        erased = index.count(subject, Where(keys=keys).having(labels.ERASED))
        if visible + erased + sum(arrival.turn.id in letters for arrival in arrivals) < len(keys):
            return []
    receipts = []
    for arrival, entry in zip(arrivals, index.get([(subject, arrival.key) for arrival in arrivals]), strict=True):
        failed = None if entry else _failed(subject, arrival.turn.id, letters.get(arrival.turn.id))
        receipts.append(failed or _receipt(arrival, entry, arrival.content_hash))
    return [] if any(receipt.status == "pending" for receipt in receipts) else receipts
