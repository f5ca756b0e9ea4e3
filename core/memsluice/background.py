"""When background work runs. Workers and the embedded engine share these."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from datetime import timedelta

from cachetools import TTLCache

from memsluice.arrivals import now
from memsluice.errors import Unavailable
from memsluice.guard import cause_of
from memsluice.identity import Subject
from memsluice.runtime import Runtime
from memsluice.scheduler import Scheduler
from memsluice.stores import labels
from memsluice.stores.index import Where, scan_subjects

log = logging.getLogger(__name__)

_TRACKED_SUBJECTS = 100_000
_AWAITED_TURNS = 64
_AWAIT_SECONDS = 300
_RETENTION_SWEEP_SECONDS = 3600

Owns = Callable[[Subject], bool]


class Extraction:
    """Closes each subject's windows when they fill or the subject falls idle."""

    def __init__(self, runtime: Runtime, then: Callable[[Subject], None] = lambda subject: None) -> None:
        self._runtime = runtime
        self._then = then
        self._lock = threading.Lock()
        idle = runtime.settings.window_idle_seconds + runtime.index.search_lag
        self._last_turn: TTLCache[Subject, float] = TTLCache(_TRACKED_SUBJECTS, idle + 1)
        self.scheduler = Scheduler("extract", self._work, runtime.settings.llm_concurrency)

    def stored(self, subjects: Iterable[Subject]) -> None:
        for subject in subjects:
            with self._lock:
                self._last_turn[subject] = time.monotonic()
            self.scheduler.wake(subject, self._runtime.index.search_lag)

    def sweep(self, owns: Owns) -> None:
        """Finds windows that another process left open."""
        for subject in filter(owns, scan_subjects(self._runtime.index, Where().having(labels.awaiting("extraction")))):
            self.scheduler.wake(subject)

    def _work(self, subject: Subject) -> float | None:
        with self._lock:
            idle = time.monotonic() - self._last_turn.get(subject, float("-inf"))
        wait = self._runtime.backlog.extract(subject, idle)
        self._then(subject)
        # The latest turns may not have been visible to that run.
        lag = self._runtime.index.search_lag
        return min(lag, wait or lag) if idle < 1.5 * lag else wait


class Evolution:
    """Evolves turns once search can see them, consolidates, and applies the retention period."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Lock()
        self._awaited: dict[Subject, dict[str, float]] = {}
        self._consolidating: set[Subject] = set()
        self._next_expiry = 0.0
        threads = runtime.settings.llm_concurrency if runtime.settings.llm_url else 1
        self.scheduler = Scheduler("evolve", self._work, threads)

    def expect(self, subject: Subject, key: str) -> None:
        """Evolve this turn as soon as its construction shows, which may be later. The sweep is the backstop."""
        with self._lock:
            if subject in self._awaited or len(self._awaited) < _TRACKED_SUBJECTS:
                awaited = self._awaited.setdefault(subject, {})
                awaited[key] = time.monotonic()
                if len(awaited) > _AWAITED_TURNS:
                    del awaited[next(iter(awaited))]
        self.scheduler.wake(subject, self._runtime.index.search_lag / 2)

    def consolidate(self, subject: Subject) -> None:
        with self._lock:
            self._consolidating.add(subject)
        self.scheduler.wake(subject)

    def sweep(self, owns: Owns) -> None:
        index, days = self._runtime.index, self._runtime.settings.retention_days
        for subject in filter(owns, scan_subjects(index, Where().having(*labels.AWAITING_EVOLUTION))):
            self.consolidate(subject)
        if days and time.monotonic() >= self._next_expiry:
            self._next_expiry = time.monotonic() + _RETENTION_SWEEP_SECONDS
            cut_off = now() - timedelta(days=days)
            self._runtime.eraser.expire(filter(owns, scan_subjects(index, Where(until=cut_off))), cut_off)

    def take_over(self) -> None:
        """The process owns other subjects now, whose retention may be overdue."""
        self._next_expiry = 0.0

    def _work(self, subject: Subject) -> float | None:
        with self._lock:
            # With no LLM to pay, earlier turns go first, so that the result does not depend on the sweep's timing.
            consolidate = subject in self._consolidating or not self._runtime.settings.llm_url
            self._consolidating.discard(subject)
            keys = list(self._awaited.get(subject, ()))
        self._runtime.backlog.evolve(subject, consolidate)
        entries = self._runtime.index.get([(subject, key) for key in keys])
        with self._lock:
            awaited = self._awaited.pop(subject, {})
            done = {entry.key for entry in entries if entry and entry.awaiting not in ("extraction", "evolution")}
            ages = {key: time.monotonic() - since for key, since in awaited.items() if key not in done}
            left = {key: awaited[key] for key, age in ages.items() if age < _AWAIT_SECONDS}
            if not left:
                return None
            self._awaited[subject] = left
        # The longer construction has taken, the less often it is worth asking.
        return min(5.0, 0.2 + max(ages.values()) / 4)


class Sweeper:
    """Calls `sweep` at once, and again every `seconds` until stopped."""

    def __init__(self, sweep: Callable[[], None], seconds: float) -> None:
        self._sweep = sweep
        self._seconds = seconds
        self._stopped = False
        self.error: BaseException | None = None
        self._soon = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sweep", daemon=True)
        self._thread.start()

    def soon(self) -> None:
        self._soon.set()

    def stop(self, patience: float) -> None:
        self._stopped = True
        self._soon.set()
        self._thread.join(patience)

    def _run(self) -> None:
        while not self._stopped:
            try:
                self._sweep()
            except Unavailable as error:
                log.warning("sweep postponed", extra={"cause": str(error)})
            except Exception as error:  # noqa: BLE001
                self.error = error
                log.error("sweep failed", extra={"cause": cause_of(error)})
            self._soon.wait(self._seconds)
            self._soon.clear()
