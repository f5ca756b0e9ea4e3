"""The way from an accepted turn to the index: through Kafka, or through the same stages in this process."""

from collections.abc import Sequence
from typing import Protocol

from memsluice.domain.arrivals import Arrival
from memsluice.domain.identity import Subject
from memsluice_schemas.api import Check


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
