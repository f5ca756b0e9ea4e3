"""The default encoder with low-rank changes.

Only the changes ship. They are added to the encoder's weights in memory, so there is nothing more to download.
"""

from collections.abc import Sequence
from pathlib import Path
from zlib import crc32

import numpy as np

from memsluice.errors import Misconfigured
from memsluice.models.encoder import MINILM_REPO, minilm_file, onnx_session
from memsluice.models.weights import Weights
from memsluice.support.vectors import Matrix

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


class AdaptedEncoder:
    def __init__(self, adapter: Weights) -> None:
        self._session = onnx_session(_adapted_model(adapter))

    def states(self, ids: Sequence[int], segments: Sequence[int]) -> Matrix:
        """A row for each token. Inputs run singly: quantisation would let those of a batch interact."""
        row = np.array([ids], dtype=np.int64)
        feed = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.array([segments], np.int64)}
        states: Matrix = self._session.run(None, feed)[0][0]
        return states
