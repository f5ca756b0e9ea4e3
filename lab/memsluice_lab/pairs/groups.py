"""Model-written, model-labelled pairs of texts, in groups that share their first text."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).parent.parent / "data"
VERDICTS = ("K", "S", "M")
"""Keep both, supersede, merge: the order of the judge's outputs."""


class Pair(NamedTuple):
    earlier: str
    later: str
    label: str


@dataclass
class Group:
    """An earlier statement, and later texts as (label, text)."""

    topic: str
    earlier: str
    later: list[tuple[str, str]]

    def texts(self, labels: str) -> list[str]:
        return [text for label, text in self.later if label in labels]

    def pairs(self) -> list[Pair]:
        return [Pair(self.earlier, text, label) for label, text in self.later]


def is_held_out(text: str) -> bool:
    """An eighth of all texts, and the same ones as the data grows."""
    return zlib.crc32(text.encode()) % 8 == 0


def read_groups(path: Path, labels: tuple[str, ...] = VERDICTS) -> list[Group]:
    groups: list[Group] = []
    for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
        mark, _, text = line.strip().partition(" ")
        if mark == "#" and " | " in text:
            topic, _, earlier = text.partition(" | ")
            groups.append(Group(topic, earlier, []))
        elif mark in labels and text and groups:
            groups[-1].later.append((mark, text))
        elif mark:
            raise ValueError(
                f"{path.name}, line {number}: expected `# topic | statement`, or one of {', '.join(labels)} and a text"
            )
    return groups


def written_groups(held_out: bool, folder: str = "pairs", labels: tuple[str, ...] = VERDICTS) -> list[Group]:
    groups = [group for path in sorted((DATA / folder).glob("*.txt")) for group in read_groups(path, labels)]
    return [group for group in groups if is_held_out(group.earlier) == held_out]
