"""The cluster's way in: turns go on Kafka, and the critic and the workers take them from there."""

import threading
from collections.abc import Sequence

from cachetools import TTLCache, cachedmethod

from memsluice.domain.arrivals import Arrival
from memsluice.domain.identity import Subject
from memsluice.errors import MemsluiceError, Throttled
from memsluice.ingest.kafka.admin import Admin, Progress
from memsluice.ingest.kafka.sender import Outgoing, Sender
from memsluice.settings import Settings
from memsluice.support import metrics
from memsluice_schemas.api import Check
from memsluice_schemas.messages import EvolveJob, Stage

# A request with more new turns than this is an import, not a chat.
LIVE_TURNS = 50
_COMMANDS: dict[Stage, str] = {"critic": "critic", "construct": "worker construct", "evolve": "worker evolve"}


class KafkaPipeline:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sender = Sender(settings)
        self._admin = Admin(settings)
        self._lag: TTLCache[object, int] = TTLCache(1, 1.0)
        self._lock = threading.Lock()

    def submit(self, arrivals: Sequence[Arrival]) -> None:
        if len(arrivals) > LIVE_TURNS and (queued := self._queued()) > self._settings.max_lag:
            metrics.RATE_LIMITED.inc()
            raise Throttled(f"{queued:,} messages are queued, so bulk publishing must wait", retry_after=2)
        self._sender.send_turns(arrivals)

    def catch_up(self, subject: Subject) -> None:
        job = EvolveJob(tenant=subject.tenant, user_id=subject.user_id)
        self._sender.send([Outgoing(self._settings.topics.evolve, subject.message_key, job)])

    def require_ready(self) -> None:
        self._admin.retention_seconds("critic")

    def checks(self) -> tuple[list[Check], dict[str, int]]:
        try:
            progress, members = self._admin.progress(*_COMMANDS), self._admin.members(*_COMMANDS)
        except MemsluiceError as error:
            return [Check(name="Kafka", ok=False, detail=str(error))], {}
        checks = [self._check(stage, list(progress[stage].values()), members[stage]) for stage in _COMMANDS]
        lag: dict[str, int] = {stage: sum(each.lag for each in progress[stage].values()) for stage in _COMMANDS}
        return [Check(name="Kafka", ok=True, detail=f"{len(progress['critic'])} partitions"), *checks], lag

    def close(self) -> None:
        self._sender.close()
        self._admin.close()

    @cachedmethod(lambda self: self._lag, lock=lambda self: self._lock)
    def _queued(self) -> int:
        progress = self._admin.progress("critic", "construct")
        return sum(each.lag for partitions in progress.values() for each in partitions.values())

    def _check(self, stage: Stage, partitions: list[Progress], members: int) -> Check:
        lag, expired = sum(each.lag for each in partitions), sum(each.expired for each in partitions)
        problem = None
        if expired:
            problem = f"{expired:,} messages expired unread"
        elif not members:
            problem = f"start one with `memsluice {_COMMANDS[stage]}`"
        elif lag > 2 * self._settings.max_lag:
            problem = "it is falling behind: add processes, or see its log for an outage"
        detail = f"{members} running, lag {lag:,}" + (f"; {problem}" if problem else "")
        return Check(name=stage, ok=problem is None, detail=detail)
