"""Teaches the gate a team's own traffic, as the LLM judge labels it."""

import hashlib
import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from memsluice.errors import InvalidInput
from memsluice.extract.reading import Reader
from memsluice.gate.llm_judge import CLASS_OF, MAX_CALL_CHARS, MAX_CALL_TURNS, rate
from memsluice.models.llm import LanguageModel
from memsluice.models.reader.distilled import CLASSES, Distilled, logits_of
from memsluice.models.reader.inputs import Said, Utterance
from memsluice.models.reader.tagger import shipped_tagger
from memsluice.support.chunks import chunks
from memsluice.support.vectors import Matrix, softmax
from memsluice.text.secrets import mask
from memsluice_lab.reader.corpus import written_examples
from memsluice_schemas.fields import describe
from memsluice_schemas.turns import Turn

MIN_TURNS = 100
PREVIOUS_CHARS = 300
# Shipped examples for each of the team's, so that what its traffic lacks is not forgotten.
REHEARSAL = 2
_STEPS = 600
_DECAY = 1e-3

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


def label(exchanges: Sequence[Exchange], llm: LanguageModel, journal: Path) -> list[str]:
    """The judge's labels. `journal` keeps them by hash as they come, so that a rerun pays only for the rest."""
    journal.touch()
    rows = (line.partition(" ") for line in journal.read_text("utf-8").splitlines())
    known = {digest: kind for digest, _, kind in rows if kind in CLASS_OF}
    missing = [exchange for exchange in exchanges if _digest(exchange) not in known]
    with journal.open("a", encoding="utf-8") as file:
        for batch in chunks(missing, MAX_CALL_TURNS):
            for exchange, rating in zip(batch, rate(llm, batch), strict=True):
                known[_digest(exchange)] = rating.kind
                file.write(f"{_digest(exchange)} {rating.kind}\n")
            file.flush()
    return [known[_digest(exchange)] for exchange in exchanges]


def teach(exchanges: Sequence[Exchange], kinds: Sequence[str], reader: Reader) -> tuple[Distilled, dict[str, Any]]:
    """The new weights, and how the gate agrees with the judge, with and without them, on turns that it has not seen."""
    held_out = np.array([int(_digest(("", text)), 16) % 6 == 0 for _, text in exchanges])
    if held_out.all() or not held_out.any():
        raise InvalidInput("the turns are too alike to hold any out: give more varied traffic")
    own = written_examples()
    rehearsed = random.Random(0).sample(own, min(len(own), REHEARSAL * len(exchanges)))
    utterances = [Utterance(text, (Said("assistant", previous),) if previous else ()) for previous, text in exchanges]
    utterances += [example.utterance for example in rehearsed]
    read = reader.read_all(utterances)
    summaries = np.array([read[utterance].summary for utterance in utterances])
    shipped = [read[utterance].utility_class for utterance in utterances]
    targets = np.array([CLASSES.index(name) for name in (*map(CLASS_OF.__getitem__, kinds), *shipped[len(kinds) :])])

    seen = np.concatenate([~held_out, np.ones(len(rehearsed), bool)])
    untrained = np.zeros((summaries.shape[1] + 1, len(CLASSES)), np.float32)
    weights, inputs = untrained.copy(), np.pad(summaries, ((0, 0), (0, 1)), constant_values=1)[seen]
    rate, step = 2 / float(np.square(inputs).sum(axis=1).mean()), untrained
    for _ in range(_STEPS):
        errors = (softmax(logits_of(weights, summaries, shipped)) - np.eye(len(CLASSES))[targets])[seen]
        step = 0.95 * step - rate * (inputs.T @ errors / len(inputs) + _DECAY * weights)
        weights += step

    def agreement(tried: Matrix) -> dict[str, float | None]:
        said, right = logits_of(tried, summaries, shipped).argmax(axis=1)[~seen], targets[~seen]
        shares = {
            "lasting_kept": said[right > 0] > 0,
            "transient_skipped": said[right == 0] == 0,
            "same_class": said == right,
        }
        return {name: round(float(hits.mean()), 3) if len(hits) else None for name, hits in shares.items()}

    report = {"trained_on": int((~held_out).sum()), "shipped": agreement(untrained), "distilled": agreement(weights)}
    return Distilled(weights, shipped_tagger().checksum), report


def _digest(exchange: Exchange) -> str:
    return hashlib.sha256(json.dumps(["v1", *exchange]).encode()).hexdigest()[:32]
