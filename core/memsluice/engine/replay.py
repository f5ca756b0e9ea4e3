"""Gives a dead letter another try."""

import json

from pydantic import ValidationError

from memsluice.domain.arrivals import arrive, as_message, conflicts
from memsluice.domain.entry import Entry
from memsluice.domain.identity import Subject
from memsluice.domain.views import bare_receipt
from memsluice.engine.runtime import Runtime
from memsluice.errors import InvalidInput
from memsluice.ingest.pipeline import Pipeline
from memsluice.stores.index import update
from memsluice_schemas.fields import describe
from memsluice_schemas.messages import DeadLetter, TurnMessage
from memsluice_schemas.turns import Receipt, Turn


def replay(runtime: Runtime, pipeline: Pipeline, tenant: str, letter: DeadLetter, corrected: Turn | None) -> Receipt:
    """The letter is dropped only once its turn is durable again, and comes back if the turn fails again."""
    if letter.stage in ("extract", "evolve") and letter.user_id and letter.turn_id:
        subject, turn_id = Subject(tenant, letter.user_id), letter.turn_id
        _reopen(runtime, pipeline, subject, letter)
    else:
        turn = as_message(_turn(letter, corrected), tenant)
        subject, turn_id = Subject(tenant, turn.user_id), turn.id
        _resubmit(runtime, pipeline, turn, letter)
    (receipt,) = runtime.intake.look_up(subject, [turn_id])
    return bare_receipt(subject, turn_id, "pending") if receipt.status == "unknown" else receipt


def _reopen(runtime: Runtime, pipeline: Pipeline, subject: Subject, letter: DeadLetter) -> None:
    """The turn is stored, and only its background work failed."""
    work = "extraction" if letter.stage == "extract" else "evolution"

    def reopened(entry: Entry) -> Entry:
        return entry.replace(awaiting=work, failed=False, error=None) if entry.failed else entry

    update(runtime.index, subject, [letter.origin], reopened)
    runtime.letters.delete(letter.id)
    pipeline.catch_up(subject)


def _resubmit(runtime: Runtime, pipeline: Pipeline, turn: TurnMessage, letter: DeadLetter) -> None:
    # It keeps its first time of entry, so an erasure since then still covers it.
    arrival = arrive(turn, letter.received_at, runtime.settings.mask_secrets)
    (stored,) = runtime.index.get([(arrival.subject, arrival.key)])
    if stored and conflicts(stored, arrival):
        raise InvalidInput("its id is taken by a turn with other text: replay it as a corrected turn with a new id")
    pipeline.submit([arrival], replayed=True)
    failed_again = runtime.letters.find(letter.id) != letter
    if not failed_again:
        runtime.letters.delete(letter.id)


def _turn(letter: DeadLetter, corrected: Turn | None) -> Turn:
    if corrected:
        return corrected if corrected.id else corrected.model_copy(update={"id": letter.turn_id or letter.id})
    try:
        return TurnMessage.model_validate(json.loads(letter.payload or ""))
    except (ValueError, RecursionError) as error:
        cause = describe(error) if isinstance(error, ValidationError) else letter.cause
        raise InvalidInput(
            f"it is still no valid turn ({cause}): replay it as a corrected turn, or discard it"
        ) from None
