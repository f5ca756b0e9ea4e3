"""The model-written, model-labelled statements that the judge learns from."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).parent.parent / "data"
LABELS = ("K", "S", "M")
"""Keep both, supersede, merge: the order of every model's outputs."""


class Pair(NamedTuple):
    earlier: str
    later: str
    label: str


@dataclass
class Group:
    """An earlier statement, and later ones as (label, text)."""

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


def read_groups(path: Path) -> list[Group]:
    groups: list[Group] = []
    for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
        mark, _, text = line.strip().partition(" ")
        if mark == "#" and " | " in text:
            topic, _, earlier = text.partition(" | ")
            groups.append(Group(topic, earlier, []))
        elif mark in LABELS and text and groups:
            groups[-1].later.append((mark, text))
        elif mark:
            raise ValueError(
                f"{path.name}, line {number}: expected `# topic | statement`, or S, M or K and a statement"
            )
    return groups


def written_groups(held_out: bool, files: str = "*.txt") -> list[Group]:
    groups = [group for path in sorted((DATA / "pairs").glob(files)) for group in read_groups(path)]
    return [group for group in groups if is_held_out(group.earlier) == held_out]


def chat_turns(held_out: bool) -> list[tuple[str, str]]:
    """The gate's English training turns, as (class, text)."""
    paths = [path for path in sorted((DATA / "utility").glob("*.tsv")) if not path.name.startswith("languages")]
    rows = [line.split("\t") for path in paths for line in path.read_text("utf-8").splitlines()]
    return [(row[0], row[-1]) for row in rows if len(row[-1].split()) >= 4 and is_held_out(row[-1]) == held_out]
