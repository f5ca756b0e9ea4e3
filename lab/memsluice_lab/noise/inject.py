"""Mixes small talk into a conversation, as LoCoMo-Noise does."""

import random
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, Protocol

from memsluice.errors import InvalidInput
from memsluice_lab.bench.datasets import NOISE_PREFIX
from memsluice_schemas.turns import Turn

Kind = Literal["filler", "status", "tangent"]

MAX_RATIO = 0.95
_CONTEXT_TURNS = 3
KINDS: tuple[Kind, ...] = ("filler", "status", "tangent")
# Taken in turn, these give 40/30/30.
_MIX = (KINDS * 4)[:10]


class Writer(Protocol):
    def write(self, kinds: Sequence[Kind], before: Sequence[Turn], rng: random.Random) -> list[str]:
        """A line of each kind, to follow the real turns `before`."""


def checked_ratio(ratio: float) -> float:
    if not 0 <= ratio <= MAX_RATIO:
        raise InvalidInput(f"--ratio is the share of all turns that are noise, from 0 to {MAX_RATIO}")
    return ratio


def inject(turns: Sequence[Turn], ratio: float, seed: int, writer: Writer) -> list[Turn]:
    """One user's turns, unchanged and in order, among noise that makes up `ratio` of the result."""
    count = round(len(turns) * checked_ratio(ratio) / (1 - ratio))
    if not count:
        return list(turns)
    if any((turn.id or "").startswith(NOISE_PREFIX) for turn in turns):
        raise InvalidInput("this conversation holds noise already: start from the clean one")
    rng = random.Random(f"{seed} {turns[0].user_id}")
    # Noise falls within sessions, unless each of them is a single turn.
    gaps = [at for at in range(len(turns) - 1) if turns[at].session_id == turns[at + 1].session_id]
    kinds: dict[int, list[Kind]] = defaultdict(list)
    mixed = [_MIX[number % len(_MIX)] for number in range(count)]
    rng.shuffle(mixed)
    for gap, kind in zip(rng.choices(gaps or range(len(turns)), k=count), mixed, strict=True):
        kinds[gap].append(kind)

    speakers: dict[str | None, list[str | None]] = defaultdict(list)
    for turn in turns:
        if turn.role == "user" and turn.speaker not in speakers[turn.session_id]:
            speakers[turn.session_id].append(turn.speaker)

    noisy = []
    for at, turn in enumerate(turns):
        noisy.append(turn)
        if at not in kinds:
            continue
        lines = writer.write(kinds[at], turns[max(0, at + 1 - _CONTEXT_TURNS) : at + 1], rng)
        following = turns[at + 1] if gaps else turn
        for place, (kind, line) in enumerate(zip(kinds[at], lines, strict=True), 1):
            noise = Turn(
                user_id=turn.user_id,
                id=f"{NOISE_PREFIX}:{kind}:{len(noisy)}",
                session_id=turn.session_id,
                speaker=rng.choice(speakers[turn.session_id] or [None]),
                time=_between(turn.time, following.time, place / (len(lines) + 1)),
                text=line,
            )
            noisy.append(noise)
    return noisy


def _between(start: datetime | None, end: datetime | None, part: float) -> datetime | None:
    return start + (end - start) * part if start and end else start
