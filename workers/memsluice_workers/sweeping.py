"""A worker that also does background work for the subjects on its partitions."""

from collections.abc import Collection
from typing import TypeVar

from memsluice.jobs.consolidation.schedules import EvolutionSchedule, ExtractionSchedule
from memsluice.jobs.sweeper import Sweeper
from memsluice.stores import labels
from memsluice.stores.index import Where
from memsluice.support import metrics
from memsluice_schemas.turns import Work
from memsluice_workers.stage import StreamStage

Job = TypeVar("Job")

_FINISH_SECONDS = 5


class SweepingStage(StreamStage[Job]):
    background: ExtractionSchedule | EvolutionSchedule
    work: tuple[Work, ...]
    _sweeper: Sweeper | None = None

    def start(self) -> None:
        super().start()
        self._sweeper = Sweeper(
            f"{self.name} sweep", self._sweep, self.settings.consolidate_seconds, self.runtime.problems
        )

    def assigned(self, partitions: Collection[int]) -> None:
        """The previous owner may have left work unfinished."""
        super().assigned(partitions)
        if self._sweeper and partitions:
            self._sweeper.soon()

    def failure(self) -> BaseException | None:
        swept = self._sweeper.error if self._sweeper else None
        return super().failure() or self.background.scheduler.error or swept

    def close(self) -> None:
        self.background.scheduler.stop(_FINISH_SECONDS)
        super().close()

    def _sweep(self) -> None:
        self.background.sweep(self.owns)
        for work in self.work:
            metrics.AWAITING.labels(work).set(self.runtime.index.count(None, Where().having(labels.awaiting(work))))
