"""How the reader does on marked turns, as the product runs it."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import mean

from memsluice.extract.reading import Reader
from memsluice_lab.reader.markup import Example, Mark
from memsluice_schemas.messages import Fact


def scores(reader: Reader, examples: Sequence[Example]) -> dict[str, dict[str, float]]:
    """By source: the share of turns with no fact that give none, and the share of marked facts that are found."""
    read = reader.read_all([example.utterance for example in examples])
    hits: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for example in (example for example in examples if not example.has("told")):
        found, marked = read[example.utterance].facts, [mark for mark in example.marks if mark.tag == "f"]
        for source in (example.source, "all"):
            hits[source]["left_no_memory"] += [] if marked else [not found]
            hits[source]["facts_found"] += [any(_overlap(mark, fact) for fact in found) for mark in marked]
    return {source: {name: round(mean(own), 3) for name, own in each.items() if own} for source, each in hits.items()}


def _overlap(mark: Mark, fact: Fact) -> bool:
    return mark.start < fact.end and fact.start < mark.end
