"""The evolution worker: links, merges and supersedes, and consolidates the short-term tier."""

from collections.abc import Collection

from memsluice.domain.identity import Subject
from memsluice.jobs.consolidation.schedules import EvolutionSchedule
from memsluice.settings import Settings
from memsluice_schemas.messages import EvolveJob
from memsluice_workers.inbox import Delivery, parse
from memsluice_workers.sweeping import SweepingStage


class EvolveWorker(SweepingStage[EvolveJob]):
    """A job only says "now". That the turn awaits evolution is stored with it, so a job may be committed at once."""

    name = "evolve"
    work = ("evolution", "consolidation")
    background: EvolutionSchedule

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.background = self.runtime.evolution_schedule()

    @property
    def overloaded(self) -> bool:
        # Leaving jobs on the topic is what makes its lag show the need for more workers.
        return self.background.scheduler.overloaded

    def assigned(self, partitions: Collection[int]) -> None:
        self.background.take_over()
        super().assigned(partitions)

    def problem(self) -> str | None:
        return super().problem() or self.background.scheduler.outage

    def decode(self, delivery: Delivery) -> EvolveJob:
        return parse(delivery, EvolveJob)

    def process(self, jobs: list[tuple[Delivery, EvolveJob]]) -> None:
        for _, job in jobs:
            subject = Subject(job.tenant, job.user_id)
            if job.key is None:
                self.background.consolidate(subject)
            else:
                self.background.expect(subject, job.key)
