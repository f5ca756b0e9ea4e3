"""MiniLM, fine-tuned to read two texts together and choose a label.

Only the low-rank changes ship. They are added to the default encoder's weights in memory, so there is
nothing more to download.
"""

from hashlib import blake2b
from pathlib import Path
from threading import Condition, Lock
from typing import Any
from zlib import crc32

import numpy as np
from cachetools import LRUCache, cached

from memsluice.errors import Misconfigured
from memsluice.models.encoder import MINILM_REPO, minilm_file, minilm_tokenizer, onnx_session
from memsluice.models.weights import Weights, read_weights
from memsluice.support.vectors import Matrix, softmax

MAX_TOKENS = 128
REMEMBERED_PAIRS = 8192
# Like the encoder's own weights, these leave a bit unused: 8-bit products overflow on older CPUs.
_LARGEST_WEIGHT = 63


def base_model() -> bytes:
    return Path(minilm_file("onnx/model_quantized.onnx")).read_bytes()


def _adapted_model(adapter: Weights) -> bytes:
    """The encoder's file is pinned, so the adapter can say where each layer lies in it, and nothing has to parse it."""
    model = bytearray(base_model())
    if crc32(model) != adapter["base_checksum"]:
        raise Misconfigured(f"the cached copy of {MINILM_REPO} is not the one memsluice was trained on: delete it")
    for layer in (name.removesuffix(".offsets") for name in adapter if name.endswith(".offsets")):
        change = adapter[f"{layer}.down"] @ adapter[f"{layer}.up"]
        steps_at, scales_at = adapter[f"{layer}.offsets"].tolist()
        steps = np.frombuffer(model, np.int8, change.size, steps_at).reshape(change.shape)
        scales = np.frombuffer(model, "<f4", change.shape[1], scales_at)
        weight = steps * scales + change
        scales[:] = np.abs(weight).max(axis=0) / _LARGEST_WEIGHT
        steps[:] = np.rint(weight / scales)
    return bytes(model)


class CrossEncoder:
    def __init__(self, adapter: Weights) -> None:
        self._tokenizer = minilm_tokenizer(MAX_TOKENS)
        self._session = onnx_session(_adapted_model(adapter))
        self._head, self._head_bias = adapter["head"], adapter["head_bias"]
        self._known: LRUCache[bytes, Matrix] = LRUCache(REMEMBERED_PAIRS)
        self._lock = Lock()

    def fits(self, earlier: str, later: str) -> bool:
        """Whether the model can read all of the pair. What is cut off could reverse its meaning."""
        return not self._encode(earlier, later).overflowing

    def chances(self, earlier: str, later: str) -> Matrix:
        """Of each label. Recent pairs are remembered by a hash, so that no text is held."""
        key = blake2b(repr((earlier, later)).encode(), digest_size=16).digest()
        with self._lock:
            chances = self._known.get(key)
        if chances is None:
            chances = self.read(earlier, later)
            with self._lock:
                self._known[key] = chances
        return chances

    def read(self, earlier: str, later: str) -> Matrix:
        """Runs the model. Pairs run singly: quantisation would let a batch's pairs interact."""
        encoding = self._encode(earlier, later)
        ids, segments = np.array([encoding.ids], dtype=np.int64), np.array([encoding.type_ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": segments}
        states = self._session.run(None, feed)[0][0]
        split = encoding.type_ids.index(1)
        first, second = states[:split].mean(axis=0), states[split:].mean(axis=0)
        features = np.concatenate([states[0], first, second, np.abs(first - second), first * second])
        return softmax(features @ self._head + self._head_bias)

    def _encode(self, earlier: str, later: str) -> Any:
        return self._tokenizer.encode(earlier.replace("’", "'"), later.replace("’", "'"))


@cached({}, condition=Condition())
def cross_encoder(adapter: Path) -> CrossEncoder:
    """Built once, however many threads ask at first."""
    return CrossEncoder(read_weights(adapter))
