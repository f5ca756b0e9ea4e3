"""Weak labels from two public data sets, read where they lie.

Memora (geniesinc/Memora, Apache-2.0) and Synthetic-Persona-Chat (Google Research, CC BY 4.0) are both model-written.
"""

import csv
import json
import random
from itertools import pairwise
from pathlib import Path

from memsluice.models.utility.features import tokens
from memsluice.text.terms import terms
from memsluice_lab.utility.examples import LASTING_LABELS, WEAK_WEIGHT, Example

_FIRST_PERSON = {"i", "im", "ive", "id", "ill", "my", "me", "we", "our"}


def memora_examples(path: Path, each: int = 500) -> list[Example]:
    """Flagged turns hold a memory. Unflagged ones can too, so only those that never say "I" count as empty."""
    flagged, empty = {}, {}
    with path.open(encoding="utf-8-sig") as lines:
        sessions = [json.loads(line) for line in lines if line.strip()]
    for session in sessions:
        for before, turn in pairwise(session["conversation"]):
            if turn["speaker"] != "user_agent":
                continue
            text, previous = turn["message"], before["message"][-300:]
            personal = not _FIRST_PERSON.isdisjoint(tokens(text))
            if turn["share_memory"] and personal:
                flagged[text] = Example(LASTING_LABELS, previous, text, "memora", weight=WEAK_WEIGHT)
            elif session["session_type"] == "no_memory" and not personal:
                empty[text] = Example(("filler", "tangent", "request"), previous, text, "memora", weight=WEAK_WEIGHT)
    return _sample(flagged, each) + _sample(empty, each)


def persona_examples(path: Path, most: int = 1000) -> list[Example]:
    """Turns in which speakers tell of themselves in the words of their personas."""
    found = {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))[1:]
    for first, second, dialogue in rows:
        personas = {"User 1": first, "User 2": second}
        turns = [line.partition(": ") for line in dialogue.splitlines()]
        for (_, _, previous), (speaker, _, text) in pairwise(turns):
            said = set(terms(text))
            traits = [set(terms(trait)) for trait in personas.get(speaker, "").splitlines()]
            if not _FIRST_PERSON.isdisjoint(tokens(text)) and any(len(trait & said) >= 2 for trait in traits):
                found[text] = Example(LASTING_LABELS, previous, text, "persona", weight=WEAK_WEIGHT)
    return _sample(found, most)


def _sample(examples: dict[str, Example], most: int) -> list[Example]:
    return random.Random(0).sample(list(examples.values()), min(most, len(examples)))
