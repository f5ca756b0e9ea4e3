"""Keeps one bad message from stopping the rest, and an outage from passing for a bad message."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from memsluice.errors import BadModelOutput, Misconfigured, Unavailable, cause_of
from memsluice.support import metrics
from memsluice_schemas.messages import Stage

log = logging.getLogger(__name__)

Item = TypeVar("Item")

# A message that keeps killing its process gets this many tries in a batch, and the rest alone.
TRIES_IN_A_BATCH = 2
TRIES = 4
# So many crashes in a row mean that the worker is broken, not the messages.
CRASH_CEILING = 25


class Attempts(Protocol):
    def add(self, names: Sequence[str], step: int) -> list[int]:
        """Change each count by `step`, and return them."""

    def clear(self, names: Sequence[str]) -> None: ...


class LocalAttempts:
    """For the embedded engine, where no message is redelivered after a crash."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, names: Sequence[str], step: int) -> list[int]:
        self._counts.update(dict.fromkeys(names, step))
        return [self._counts[name] for name in names]

    def clear(self, names: Sequence[str]) -> None:
        for name in names:
            self._counts.pop(name, None)


class PoisonHandler:
    def __init__(self, stage: Stage, attempts: Attempts) -> None:
        self._stage = stage
        self._attempts = attempts
        self._crashes_in_a_row = 0

    def run(
        self,
        items: dict[str, Item],
        process: Callable[[list[Item]], object],
        set_aside: Callable[[list[Item], str], object],
    ) -> None:
        """Process every item or set it aside. The keys name the items across restarts.

        `process` must be idempotent. Unavailable and Misconfigured pass through, and count as no attempt.
        """
        if not items:
            return
        names = list(items)
        if max(self._attempts.add(names, 1)) > TRIES_IN_A_BATCH:
            self._attempts.add(names, -1)
        elif self._try(items, process, set_aside) is None:
            return
        for name, item in items.items():
            cause: str | None = "it keeps crashing the process that handles it"
            while cause and self._attempts.add([name], 1)[0] <= TRIES:
                cause = self._try({name: item}, process, set_aside)
            if cause:
                self._crashes_in_a_row += 1
                if self._crashes_in_a_row > CRASH_CEILING:
                    self._attempts.clear(names)
                    raise Misconfigured(f"{CRASH_CEILING} messages in a row crashed the {self._stage} stage: {cause}")
                set_aside([item], cause)
                self._attempts.clear([name])

    def _try(
        self,
        items: dict[str, Item],
        process: Callable[[list[Item]], object],
        set_aside: Callable[[list[Item], str], object],
    ) -> str | None:
        """Returns the cause of a crash."""
        try:
            try:
                process(list(items.values()))
            except BadModelOutput as error:
                # The model client has retried already, and a call for each item would only multiply the bill.
                set_aside(list(items.values()), str(error))
        except (Unavailable, Misconfigured):
            self._attempts.add(list(items), -1)
            raise
        except Exception as error:  # noqa: BLE001
            metrics.RETRIES.labels(self._stage).inc()
            log.warning("batch crashed", extra={"stage": self._stage, "size": len(items), "cause": cause_of(error)})
            return cause_of(error)
        self._attempts.clear(list(items))
        self._crashes_in_a_row = 0
        return None
