"""Pairs from timelines, in the format of data/timelines/README.md."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from memsluice.support.vectors import Matrix
from memsluice_lab.pairs.groups import DATA, Pair, is_held_out

_LINE = re.compile(r"^(\S+) ([:>=]) (.+)$", re.M)
_LOOKALIKES = 3


def timeline_pairs(held_out: bool, vectors: Callable[[list[str]], Matrix]) -> list[Pair]:
    texts = (path.read_text("utf-8") for path in sorted((DATA / "timelines").glob("*.txt")))
    timelines = [one for text in texts for one in re.split(r"(?m)^# ", text) if one.strip()]
    chosen = (one for one in timelines if is_held_out(one.partition("\n")[0]) == held_out)
    return [pair for timeline in chosen for pair in _pairs(_LINE.findall(timeline), vectors)]


def _pairs(lines: list[tuple[str, str, str]], vectors: Callable[[list[str]], Matrix]) -> Iterator[Pair]:
    """Each statement after what its key last said, and after the nearest statements with other keys."""
    embedded = vectors([text for _, _, text in lines])
    standing: dict[str, list[str]] = {}
    for at, (key, sign, text) in enumerate(lines):
        yield from (Pair(earlier, text, "M" if sign == "=" else "S") for earlier in standing.get(key, ()))
        standing[key] = [*standing.get(key, ()), text] if sign == "=" else [text]
        nearest = [lines[other] for other in np.argsort(-embedded[:at] @ embedded[at]) if lines[other][0] != key]
        yield from (Pair(earlier, text, "K") for _, _, earlier in nearest[:_LOOKALIKES])
