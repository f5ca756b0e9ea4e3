"""The time that a recall has left."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from memsluice.errors import Unavailable

Value = TypeVar("Value")

_MOST_CALLS_IN_FLIGHT = 16


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        """Seconds, to pass on as a timeout. Raises Unavailable when there are none."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise Unavailable(f"recall passed its deadline of {self._seconds:g} s (MEMSLUICE_RECALL_DEADLINE_SECONDS)")
        return left


class OptionalCall:
    """Calls a part that recall can do without, and stops waiting for it while there is still time to answer."""

    def __init__(self) -> None:
        # An abandoned call runs on, so a part that hangs could otherwise pile up threads.
        self._slots = threading.BoundedSemaphore(_MOST_CALLS_IN_FLIGHT)

    def call(self, work: Callable[[], Value], deadline: Deadline) -> Value:
        """Raises what `work` raises, or Unavailable once half of the time left has passed."""
        patience = deadline.left() / 2
        if not self._slots.acquire(blocking=False):
            raise Unavailable("too many earlier calls have not returned")
        outcome: Future[Value] = Future()
        threading.Thread(target=self._run, args=(work, outcome), daemon=True).start()
        try:
            return outcome.result(patience)
        except TimeoutError:
            raise Unavailable(f"no answer within {patience:.2g} s") from None

    def _run(self, work: Callable[[], Value], outcome: Future[Value]) -> None:
        try:
            outcome.set_result(work())
        except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
            outcome.set_exception(error)
        finally:
            self._slots.release()
