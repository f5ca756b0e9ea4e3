"""Whole statements and broken ones, which teach the reader to check what it cuts out of a sentence."""

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from memsluice_lab.reader.markup import DATA, PART_OF, Example, Mark

_LINKS = r"(?:a|an|the|my|our|as|with|of|in|on|at|for|to|and|from|by|about)"
_LINK = re.compile(rf"(?<= ){_LINKS}(?= )")
_ONLY_LINKS = re.compile(rf"(?:\W|\b{_LINKS}\b)*", re.I)
_MARKED = 3000


class Cut(NamedTuple):
    text: str
    whole: bool


def written_cuts() -> list[Cut]:
    lines = (line for path in sorted((DATA / "cuts").glob("*.txt")) for line in path.read_text("utf-8").splitlines())
    return [Cut(line[2:], line[0] == "+") for line in lines if line]


def epoch_of_cuts(examples: Sequence[Example], random: Random) -> list[Cut]:
    """The written ones, and marked facts as they are and broken."""
    facts = [(one, mark) for one in examples for mark in one.marks if mark.tag == "f"]
    chosen = random.sample(facts, min(_MARKED, len(facts)))
    cuts = [*written_cuts(), *(cut for example, fact in chosen for cut in _cuts(example, fact, random))]
    # A closing stop says nothing about whether a cut is whole.
    return [Cut(text.rstrip(".") + "." * (random.random() < 0.3), whole) for text, whole in cuts]


def _cuts(example: Example, fact: Mark, random: Random) -> Iterator[Cut]:
    inner = [mark.moved(-fact.start) for mark in example.marks if fact.start <= mark.start < fact.end]
    if {"answer", "continues"}.intersection(fact.words.split()) or any(mark.tag == "ref" for mark in inner):
        return
    text, parts = example.text[fact.start : fact.end], [mark for mark in inner if mark.tag in PART_OF]
    unmarked = "".join(" " if any(p.start <= at < p.end for p in parts) else letter for at, letter in enumerate(text))
    # A bare phrase may be marked as a fact, and some of those hide a verb in their value: they teach nothing here.
    if _ONLY_LINKS.fullmatch(unmarked) or len(text.split()) < 3:
        return
    yield Cut(text, True)
    broken = [text[: link.end()] for link in _LINK.finditer(text)]
    broken += [text[: part.start].rstrip() for part in parts if part.tag == "v"][:1]
    broken += [text[part.start : part.end] for part in parts if part.tag == "h"]
    if (broken := [one for one in broken if " " in one]) and example.source != "languages" and random.random() < 0.6:
        yield Cut(random.choice(broken), False)
