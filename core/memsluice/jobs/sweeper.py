"""Repeats a search for unfinished work."""

import logging
import threading
from collections.abc import Callable

from memsluice.errors import Unavailable, cause_of

log = logging.getLogger(__name__)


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
