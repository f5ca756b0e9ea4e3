"""The critic stage: reads turns, and sends each on by its route."""

import logging
from datetime import datetime

from memsluice.construct.records import evolves_at_once
from memsluice.domain.arrivals import Arrival, arrive
from memsluice.domain.identity import Subject
from memsluice.errors import InvalidInput
from memsluice.ingest.kafka.sender import Outgoing
from memsluice.jobs.dead_letters import letter_for
from memsluice_schemas.messages import RECEIVED_HEADER, DeadLetter, EvolveJob, TurnMessage
from memsluice_workers.inbox import Delivery, parse
from memsluice_workers.stage import StreamStage

log = logging.getLogger(__name__)


class CriticStage(StreamStage[Arrival]):
    name = "critic"

    def prepare(self) -> None:
        self.runtime.critic  # noqa: B018
        self.runtime.embedder.base.encode(["warm up"])

    def decode(self, delivery: Delivery) -> Arrival:
        # Masked again here, since a raw producer has not done it.
        return arrive(parse(delivery, TurnMessage), _received_at(delivery), self.settings.mask_secrets)

    def process(self, jobs: list[tuple[Delivery, Arrival]]) -> None:
        topics, outgoing = self.settings.topics, []
        for job in self.runtime.critic.route([arrival for _, arrival in jobs]):
            # Keyed here by subject, whatever key the turn came with.
            subject = Subject(job.turn.tenant, job.turn.user_id)
            outgoing.append(Outgoing(topics.construct, subject.message_key, job))
            if evolves_at_once(job.decision):
                evolve = EvolveJob(tenant=subject.tenant, user_id=subject.user_id, key=subject.turn_key(job.turn.id))
                outgoing.append(Outgoing(topics.evolve, subject.message_key, evolve))
            log.debug("routed", extra={"turn_id": job.turn.id, "route": job.decision.route})
        self.sender.send(outgoing)

    def letter(self, delivery: Delivery, job: Arrival, cause: str) -> DeadLetter:
        return letter_for(job, self.name, cause, delivery.origin)


def _received_at(delivery: Delivery) -> datetime:
    stamp = delivery.headers.get(RECEIVED_HEADER)
    if not stamp:
        return delivery.appended_at
    try:
        received_at = datetime.fromisoformat(stamp.decode())
        if abs((delivery.appended_at - received_at).days) < 36_500:
            return received_at
    except (ValueError, TypeError):
        pass
    raise InvalidInput(f"the {RECEIVED_HEADER} header is not an ISO time with an offset; producers should leave it out")
