"""Runs background work for many subjects on a few threads, so that a slow one holds up no other."""

import heapq
import itertools
import logging
import threading
import time
from collections.abc import Callable

from memsluice.domain.identity import Subject
from memsluice.errors import Unavailable, cause_of
from memsluice.support import metrics
from memsluice_schemas.messages import Stage

log = logging.getLogger(__name__)

_LONGEST_BACKOFF_SECONDS = 30


class Scheduler:
    """`work` returns the seconds after which it wants to run again, or None. A subject never runs twice at once."""

    def __init__(self, stage: Stage, work: Callable[[Subject], float | None], threads: int) -> None:
        self._stage = stage
        self._work = work
        self._changed = threading.Condition()
        self._due: dict[Subject, float] = {}
        self._queue: list[tuple[float, int, Subject]] = []
        self._tickets = itertools.count()
        self._running: set[Subject] = set()
        self._failures: dict[Subject, int] = {}
        self._last_outage = ""
        self._stopped = False
        self.error: BaseException | None = None
        """Something other than an outage went wrong, and the process should stop."""
        self._threads = [threading.Thread(target=self._serve, name=stage, daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    def wake(self, subject: Subject, delay: float = 0) -> None:
        """Run it within `delay` seconds, unless it is backing off from an outage."""
        with self._changed:
            if subject not in self._failures:
                self._schedule(subject, delay)

    @property
    def outage(self) -> str | None:
        """What the subjects that are backing off last waited for."""
        return self._last_outage if self._failures else None

    @property
    def overloaded(self) -> bool:
        """More subjects are overdue or held up by an outage than the threads will get to soon."""
        with self._changed:
            now = time.monotonic()
            return sum(due <= now for due in self._due.values()) + len(self._failures) > 16 * len(self._threads)

    def stop(self, patience: float) -> None:
        """What is left undone stays marked in the index."""
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _schedule(self, subject: Subject, delay: float) -> None:
        due = time.monotonic() + delay
        if due < self._due.get(subject, float("inf")):
            self._due[subject] = due
            self._enqueue(subject)

    def _enqueue(self, subject: Subject) -> None:
        if subject in self._due and subject not in self._running:
            heapq.heappush(self._queue, (self._due[subject], next(self._tickets), subject))
            self._changed.notify()

    def _next(self) -> Subject | None:
        with self._changed:
            while not self._stopped:
                wait = self._queue[0][0] - time.monotonic() if self._queue else None
                if wait is None or wait > 0:
                    self._changed.wait(wait)
                    continue
                due, _, subject = heapq.heappop(self._queue)
                if self._due.get(subject) == due and subject not in self._running:
                    del self._due[subject]
                    self._running.add(subject)
                    self._changed.notify()
                    return subject
        return None

    def _serve(self) -> None:
        while subject := self._next():
            failures, delay = 0, None
            try:
                delay = self._work(subject)
            except Unavailable as error:
                failures, self._last_outage = self._failures.get(subject, 0) + 1, str(error)
                delay = min(_LONGEST_BACKOFF_SECONDS, 0.25 * 2 ** min(failures, 10))
                metrics.RETRIES.labels(self._stage).inc()
                log.warning("will retry", extra={"stage": self._stage, "cause": str(error)})
            except Exception as error:  # noqa: BLE001
                self.error = error
                metrics.RETRIES.labels(self._stage).inc()
                log.error("background work failed", extra={"stage": self._stage, "cause": cause_of(error)})
            with self._changed:
                self._running.discard(subject)
                self._failures.pop(subject, None)
                if failures:
                    self._failures[subject] = failures
                    self._due.pop(subject, None)
                self._enqueue(subject)
                if delay is not None:
                    self._schedule(subject, delay)
