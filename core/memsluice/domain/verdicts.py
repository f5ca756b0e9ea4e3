"""What a judge is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

Verdict = Literal["merge", "supersede", "keep_both"]


@dataclass(frozen=True)
class Statement:
    text: str
    vector: bytes
    """From the default encoder, whichever model embeds for search."""
    time: datetime | None = None


class Judge(Protocol):
    def judge(self, pairs: Sequence[tuple[Statement, Statement]]) -> list[Verdict]:
        """A verdict on each (earlier, later) pair of one subject's statements."""
