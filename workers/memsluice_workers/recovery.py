"""Stores again what the turns topic still holds, after an index or the construct topic was lost."""

from datetime import datetime

from memsluice.domain.arrivals import Arrival, Entrance
from memsluice.domain.identity import Subject, digest
from memsluice.engine.runtime import Runtime
from memsluice.errors import InvalidInput
from memsluice.ingest.kafka.admin import Admin
from memsluice.jobs.dead_letters import letter_for
from memsluice.jobs.poison import LocalAttempts, PoisonHandler
from memsluice.support.clock import now
from memsluice_schemas.messages import DeadLetter, TurnMessage
from memsluice_workers.inbox import delivery_of, parse, received_at, unusable


def replay_turns(admin: Admin, runtime: Runtime, since: datetime, index_was_lost: bool) -> int:
    """Returns how many were missing. The stages run here, so no consumer has to be stopped or moved."""
    settings, stored = runtime.settings, 0
    entrance, poison, seen = (
        Entrance(settings.mask_secrets),
        PoisonHandler("construct", LocalAttempts()),
        set[Subject](),
    )

    def store(arrivals: list[Arrival]) -> None:
        nonlocal stored
        jobs = runtime.critic.route(arrivals)
        stored += len(jobs) - len(runtime.constructor.store(jobs))

    def set_aside(arrivals: list[Arrival], cause: str) -> None:
        for arrival in arrivals:
            runtime.dead_letters.keep(letter_for(arrival, "construct", cause, arrival.key))

    for batch in admin.read(settings.topics.turns):
        arrivals = {}
        for delivery in (each for each in map(delivery_of, batch) if each.appended_at >= since):
            try:
                arrivals[delivery.origin] = entrance.admit(parse(delivery, TurnMessage), received_at(delivery))
            except InvalidInput as error:
                if index_was_lost:
                    runtime.dead_letters.keep(unusable(delivery, "critic", str(error), settings))
        # The critic's state tells of the end of each dialogue, and the replay starts at its beginning.
        for subject in {arrival.subject for arrival in arrivals.values()} - seen if index_was_lost else ():
            runtime.states.erase(subject)
            seen.add(subject)
        poison.run(arrivals, store, set_aside)
    runtime.index.refresh()
    return stored


def report_loss(runtime: Runtime, topic_id: str) -> str:
    """Nothing holds the turns that were unread on the turns topic. `status` fails until this letter is discarded."""
    topic, tenant = runtime.settings.topics.turns, runtime.settings.tenant
    cause = f"{topic} was recreated, and its unread turns are lost: their producers must publish them again"
    runtime.dead_letters.keep(
        DeadLetter(
            id=digest(topic_id, size=8), tenant=tenant, stage="critic", cause=cause, received_at=now(), origin=topic
        )
    )
    return cause
