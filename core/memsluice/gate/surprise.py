"""How a turn stands to a subject's recent notes: new, a repeat, or a correction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from memsluice.domain.gate_state import MAX_SIMILARITIES, Note
from memsluice.domain.verdicts import Statement
from memsluice.models.screen import conflict_scores
from memsluice.support.vectors import unpack

MIN_HISTORY = 5
MIN_DEVIATION = 0.01
REPEAT_COSINE = 0.9
CONFLICT_CANDIDATES = 6


@dataclass(frozen=True)
class Comparison:
    similarity: float | None = None
    """The cosine of the turn's sentences to their nearest notes, on average. None if either side is empty."""
    conflict: float = 0.0
    repeat: bool = False


def compare(said: Sequence[Note], notes: Sequence[Note], *, seek_conflict: bool) -> Comparison:
    """`said` are the sentences of one turn. Only a speaker's own notes can be repeated or corrected."""
    if not said or not notes:
        return Comparison()
    cosines = unpack([note.vector for note in said]) @ unpack([note.vector for note in notes]).T
    similarity = float(cosines.max(axis=1).mean())
    own = [at for at, note in enumerate(notes) if note.speaker == said[0].speaker]
    if not own:
        return Comparison(similarity)
    conflict = 0.0
    for sentence, row in zip(said, cosines[:, own], strict=True) if seek_conflict else ():
        nearest = [notes[own[at]] for at in row.argsort()[-CONFLICT_CANDIDATES:].tolist()]
        earlier = [Statement(note.text, note.vector) for note in nearest]
        conflict = max(conflict, float(conflict_scores(earlier, Statement(sentence.text, sentence.vector)).max()))
    return Comparison(similarity, conflict, repeat=bool(cosines[:, own].max() >= REPEAT_COSINE))


def observe_surprise(similarity: float | None, history: list[float], *, record: bool, notes: int) -> float:
    """D-MEM's S: how far the similarity lies below the latest ones. With `record` it joins `history`."""
    if similarity is None:
        return 1.0
    latest = [*history[1 - MAX_SIMILARITIES :], round(similarity, 3)]
    if record:
        history[:] = latest
    if min(notes, len(latest)) < MIN_HISTORY:
        return 1.0
    mean = sum(latest) / len(latest)
    deviation = math.sqrt(sum((value - mean) ** 2 for value in latest) / len(latest))
    return 1 / (1 + math.exp((latest[-1] - mean) / max(deviation, MIN_DEVIATION)))
