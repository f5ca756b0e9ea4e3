"""The way from an accepted turn to the index: through Kafka, or through the same stages in this process."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, Protocol

from memsluice.arrivals import Arrival
from memsluice.background import Evolution, Extraction, Sweeper
from memsluice.chunks import chunks
from memsluice.dead_letters import letter_for
from memsluice.gate.state import SentencesByText
from memsluice.guard import Guard, LocalAttempts
from memsluice.identity import Subject
from memsluice.runtime import Runtime
from memsluice_schemas.api import Check

_BATCH = 100
_STOP_SECONDS = 5


class Pipeline(Protocol):
    def submit(self, arrivals: Sequence[Arrival]) -> None:
        """Returns once the turns are durable."""

    def catch_up(self, subject: Subject) -> None:
        """See that all the subject's background work is done soon."""

    def require_ready(self) -> None:
        """Raises if `submit` would fail."""

    def checks(self) -> tuple[list[Check], dict[str, int]]:
        """What is wrong with it, if anything, and each stage's lag."""

    def close(self) -> None: ...


class Background(NamedTuple):
    extraction: Extraction
    evolution: Evolution
    sweeper: Sweeper


class InlinePipeline:
    """Turns are searchable when `submit` returns. Only work that needs an LLM is left to the background."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._guard = Guard("construct", LocalAttempts())
        self._writing = threading.Lock()
        self._background: Background | None = None

    def submit(self, arrivals: Sequence[Arrival]) -> None:
        self._runtime.manifests.require_writable()
        batches = list(chunks(arrivals, _BATCH))
        # The encoder needs no interpreter lock, so it reads later batches while this thread stores earlier ones.
        with ThreadPoolExecutor(1) as ahead:
            readings = [ahead.submit(self._runtime.critic.read, batch) for batch in batches]
            for batch, reading in zip(batches, readings, strict=True):
                # If reading failed, the guarded attempt reads again and finds the turn to blame.
                read = None if reading.exception() else reading.result()
                with self._writing:
                    named = {str(place): arrival for place, arrival in enumerate(batch)}
                    self._guard.run(named, partial(self._store, read), self._set_aside)
        subjects = dict.fromkeys(arrival.subject for arrival in arrivals)
        if self._runtime.settings.llm_url:
            self.start().extraction.stored(subjects)
            return
        for subject in subjects:
            self._runtime.backlog.evolve(subject, consolidate=True)
        self.start()

    def catch_up(self, subject: Subject) -> None:
        while self._runtime.backlog.extract(subject) is not None:
            pass
        self._runtime.backlog.evolve(subject, consolidate=True)

    def start(self) -> Background:
        """Begin background work. A process that only reads never pays for it."""
        with self._writing:
            if self._background is None:
                evolution = Evolution(self._runtime)
                extraction = Extraction(self._runtime, then=evolution.scheduler.wake)
                sweeper = Sweeper(partial(_sweep, extraction, evolution), self._runtime.settings.consolidate_seconds)
                self._background = Background(extraction, evolution, sweeper)
            return self._background

    def require_ready(self) -> None:
        self._runtime.manifests.require_writable()

    def checks(self) -> tuple[list[Check], dict[str, int]]:
        return [], {}

    def close(self) -> None:
        if self._background:
            extraction, evolution, sweeper = self._background
            for running in (sweeper, extraction.scheduler, evolution.scheduler):
                running.stop(_STOP_SECONDS)

    def _store(self, read: SentencesByText | None, arrivals: list[Arrival]) -> None:
        # A taken id needs no dead letter here: the caller is waiting, and its receipt says so.
        self._runtime.constructor.store(self._runtime.critic.route(arrivals, read))

    def _set_aside(self, arrivals: list[Arrival], cause: str) -> None:
        for arrival in arrivals:
            self._runtime.dead_letters.keep(letter_for(arrival, "construct", cause, arrival.key))


def _sweep(*stages: Extraction | Evolution) -> None:
    for stage in stages:
        stage.sweep(lambda subject: True)
