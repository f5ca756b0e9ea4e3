"""Noisy copies of files."""

import json
from collections.abc import Callable
from pathlib import Path

from memsluice.errors import InvalidInput
from memsluice_lab.bench.datasets import public_format, read_locomo, read_log, read_samples
from memsluice_schemas.turns import Turn

AddNoise = Callable[[list[Turn]], list[Turn]]


def noisy_copy(path: Path, add_noise: AddNoise) -> str:
    """LoCoMo stays LoCoMo, with its questions. Any other chat log becomes JSON Lines."""
    name = public_format(path)
    if name == "LoCoMo":
        return _locomo(path, add_noise)
    if name:
        raise InvalidInput(f"there is no noisy {name} format: `memsluice bench noise` reads the clean file")
    turns = [turn for own in read_log(path).values() for turn in add_noise(own)]
    return "".join(turn.model_dump_json(exclude_defaults=True) + "\n" for turn in turns)


def _locomo(path: Path, add_noise: AddNoise) -> str:
    samples = read_samples(path)
    for sample, conversation in zip(samples, read_locomo(path), strict=True):
        sessions = sample["conversation"]
        names = {f"session_{turn.session_id}" for turn in conversation.turns}
        real = {str(said["dia_id"]): said for name in names for said in sessions[name]}
        sessions.update({name: [] for name in names})
        for turn in add_noise(conversation.turns):
            said = real.get(str(turn.id)) or {"speaker": turn.speaker, "dia_id": turn.id, "text": turn.text}
            sessions[f"session_{turn.session_id}"].append(said)
    return json.dumps(samples, indent=1) + "\n"
