"""Repeats a search for unfinished work."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from memsluice.errors import MemsluiceError, Unavailable, cause_of
from memsluice.stores.key_value import DocumentCollection, KeyValueStore
from memsluice.support import metrics
from memsluice_schemas.fields import Model

log = logging.getLogger(__name__)


class Problem(Model):
    name: str
    cause: str


class Problems(DocumentCollection[Problem]):
    """The sweeps whose last run failed, for `status` in another process."""

    def __init__(self, key_values: KeyValueStore) -> None:
        super().__init__(key_values, "problem", Problem)


class Sweeper:
    """Calls `sweep` at once, and again every `seconds` until stopped."""

    def __init__(self, name: str, sweep: Callable[[], None], seconds: float, problems: Problems) -> None:
        self._name = name
        self._problems = problems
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

    def _report(self, error: Exception) -> None:
        metrics.RETRIES.labels("evolve").inc()
        with suppress(MemsluiceError):
            self._problems.put(self._name, Problem(name=self._name, cause=cause_of(error)))

    def _run(self) -> None:
        while not self._stopped:
            try:
                self._sweep()
                self._problems.delete(*self._problems.get(self._name))
            except Unavailable as error:
                log.warning("sweep postponed", extra={"cause": str(error)})
                self._report(error)
            except Exception as error:  # noqa: BLE001
                log.error("sweep failed", extra={"cause": cause_of(error)})
                self._report(error)
                self.error = error
            self._soon.wait(self._seconds)
            self._soon.clear()
