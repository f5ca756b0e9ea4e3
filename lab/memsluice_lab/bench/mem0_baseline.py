"""mem0 as a baseline: no LLM, the same MiniLM, a local Qdrant, and no telemetry."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from memsluice.errors import Misconfigured
from memsluice_schemas.turns import Turn

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_MINILM_FILES = ["*.json", "vocab.txt", "model.safetensors"]


class Mem0:
    def __init__(self, memory: Any) -> None:
        self._memory = memory

    def add(self, turn: Turn) -> None:
        """With `infer=False`, mem0 stores the turn as it is."""
        message = {"role": turn.role, "content": spoken(turn)}
        self._memory.add([message], user_id=_user(turn.user_id), metadata={"turn": turn.id}, infer=False)

    def search(self, query: str, user_id: str, limit: int) -> list[str]:
        """Turn ids, best first."""
        found = self._memory.search(query, filters={"user_id": _user(user_id)}, top_k=limit)
        return [result["metadata"]["turn"] for result in found["results"]]


def spoken(turn: Turn) -> str:
    """What every baseline indexes. Questions name the speaker, whose own words say only "I"."""
    return f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text


@contextmanager
def open_mem0(folder: Path) -> Iterator[Mem0]:
    """All of its files go in `folder`."""
    # mem0 reads both when it is imported.
    os.environ["MEM0_TELEMETRY"] = "False"
    os.environ["MEM0_DIR"] = str(folder)
    try:
        from mem0 import Memory
    except ImportError:
        raise Misconfigured("the mem0 baseline needs mem0ai: install memsluice[lab]") from None

    memory = Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": {"model": minilm_folder()}},
            "vector_store": {
                "provider": "qdrant",
                "config": {"path": str(folder / "qdrant"), "embedding_model_dims": 384, "on_disk": True},
            },
            # mem0 always builds an LLM client, but calls it only to infer.
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},
            "history_db_path": str(folder / "history.db"),
        }
    )
    try:
        yield Mem0(memory)
    finally:
        memory.vector_store.client.close()
        memory.close()


def _user(user_id: str) -> str:
    """mem0 refuses an id that holds a space."""
    return user_id.encode().hex()


def minilm_folder() -> str:
    """Given a model's name instead, sentence-transformers would ask the hub about it at every start."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    # Training fetches the weights alone, and without its tokenizer the model reads every word as unknown.
    found = [try_to_load_from_cache(MINILM, name) for name in ("model.safetensors", "modules.json", "tokenizer.json")]
    if not all(isinstance(path, str) for path in found):
        return str(snapshot_download(MINILM, allow_patterns=_MINILM_FILES))
    return str(Path(str(found[0])).parent)
