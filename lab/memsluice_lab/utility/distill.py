"""Teaches the shipped classifier a team's own traffic, as the LLM judge labels it."""

import hashlib
import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from memsluice.errors import InvalidInput
from memsluice.gate.llm_judge import MAX_CALL_CHARS, MAX_CALL_TURNS, rate
from memsluice.models.encoder import Encoder
from memsluice.models.llm import LanguageModel
from memsluice.models.utility.classifier import Classifier, shipped_classifier
from memsluice.models.utility.labels import LABELS
from memsluice.support.chunks import chunks
from memsluice.text.secrets import mask
from memsluice_lab.utility.examples import Example, own_examples
from memsluice_lab.utility.network import fit
from memsluice_lab.utility.training import EPOCHS, agreement, bags_of
from memsluice_schemas.fields import describe
from memsluice_schemas.turns import Turn

MIN_TURNS = 100
PREVIOUS_CHARS = 300
# Shipped examples for each of the team's, so that what its traffic lacks is not forgotten.
REHEARSAL = 2

Exchange = tuple[str, str]
"""The end of the previous turn, and a user's turn."""


def read_traffic(path: Path, most: int, mask_secrets: bool = True) -> list[Exchange]:
    """Up to `most` distinct user turns, sampled from a JSON Lines file of turns."""
    last: dict[tuple[str, str | None], str] = {}
    exchanges: dict[Exchange, None] = {}
    with path.open("rb") as lines:
        for number, line in enumerate(lines, start=1):
            turn = _turn_in(line, f"{path.name}, line {number}")
            if turn is None or turn.role in ("system", "tool") or turn.remember == "never" or not turn.text.strip():
                continue
            dialogue = turn.user_id, turn.session_id
            text = mask(turn.text) if mask_secrets else turn.text
            if turn.role == "user":
                exchanges[last.get(dialogue, ""), text[:MAX_CALL_CHARS]] = None
            last[dialogue] = text[-PREVIOUS_CHARS:]
    if len(exchanges) < MIN_TURNS:
        raise InvalidInput(f"{path.name} holds {len(exchanges)} distinct user turns; at least {MIN_TURNS} are needed")
    return sorted(exchanges, key=_digest)[:most]


def _turn_in(line: bytes, place: str) -> Turn | None:
    if not line.strip():
        return None
    try:
        row = json.loads(line)
    except ValueError:
        raise InvalidInput(f"{place}: not JSON in UTF-8") from None
    if not isinstance(row, dict):
        raise InvalidInput(f"{place}: not a JSON object")
    if row.get("kind") == "memory":  # an export holds these beside its turns
        return None
    try:
        return Turn.model_validate({"user_id": "-", **row})
    except ValidationError as error:
        raise InvalidInput(f"{place}: {describe(error)}") from None


def label(exchanges: Sequence[Exchange], llm: LanguageModel, journal: Path) -> list[Example]:
    """The judge's labels. `journal` keeps them by hash as they come, so that a rerun pays only for the rest."""
    journal.touch()
    rows = (line.partition(" ") for line in journal.read_text("utf-8").splitlines())
    known = {digest: kind for digest, _, kind in rows if kind in LABELS}
    missing = [exchange for exchange in exchanges if _digest(exchange) not in known]
    with journal.open("a", encoding="utf-8") as file:
        for batch in chunks(missing, MAX_CALL_TURNS):
            for exchange, rating in zip(batch, rate(llm, batch), strict=True):
                known[_digest(exchange)] = rating.kind
                file.write(f"{_digest(exchange)} {rating.kind}\n")
            file.flush()
    return [Example((known[_digest(one)],), *one, source="traffic", english=None) for one in exchanges]


def teach(examples: Sequence[Example], encoder: Encoder) -> tuple[Classifier, dict[str, Any]]:
    """The new classifier, and how it and the shipped one agree with the judge on turns that neither has seen."""
    held_out = [example for example in examples if example.held_out]
    seen = [example for example in examples if not example.held_out]
    if not held_out or not seen:
        raise InvalidInput("the turns are too alike to hold any out: give more varied traffic")
    own = own_examples()
    rehearsed = random.Random(0).sample(own, min(len(own), REHEARSAL * len(seen)))
    shipped = shipped_classifier()
    classifier = fit(bags_of([*seen, *rehearsed], encoder), EPOCHS, start_from=shipped)
    return classifier, {
        "trained_on": len(seen),
        "shipped": agreement(shipped, held_out, encoder),
        "distilled": agreement(classifier, held_out, encoder),
    }


def _digest(exchange: Exchange) -> str:
    return hashlib.sha256(json.dumps(["v1", *exchange]).encode()).hexdigest()[:32]
