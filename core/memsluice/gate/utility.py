"""Judges that may overrule the reader on how much a turn is worth."""

from collections.abc import Sequence
from typing import Protocol

from memsluice.extract.reading import UTILITIES, Reading
from memsluice.models.reader.distilled import Distilled
from memsluice.models.reader.inputs import Utterance

Read = tuple[Utterance, Reading]


class UtilityJudge(Protocol):
    def assess(self, turns: Sequence[Read]) -> list[Reading]:
        """All are of one subject."""


class DistilledJudge:
    def __init__(self, model: Distilled) -> None:
        self._model = model

    def assess(self, turns: Sequence[Read]) -> list[Reading]:
        return [self._assess(*turn) for turn in turns]

    def _assess(self, utterance: Utterance, reading: Reading) -> Reading:
        own = reading.utility_class
        found = own if reading.summary is None or reading.in_fiction else self._model.class_of(reading.summary, own)
        if found == own:
            return reading
        if found == "transient":
            return reading.dismissed()
        return reading.prized(utterance.text, found, UTILITIES["fact" if found == "persistent" else "event"])
