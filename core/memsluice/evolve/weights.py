"""The learned weights that ship beside this file."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsluice.errors import Misconfigured

FORMAT = 1
FOLDER = Path(__file__).parent
Weights = dict[str, NDArray[Any]]


@cache
def load_weights(name: str) -> Weights:
    """The arrays of one file. Floats are stored in 16 bits and computed with in 32."""
    with np.load(FOLDER / f"{name}.npz") as file:
        if file["format"] != FORMAT:
            raise Misconfigured(f"{name}.npz has format {file['format']}, not {FORMAT}: reinstall memsluice")
        return {key: array.astype(np.float32) if array.dtype.kind == "f" else array for key, array in file.items()}


def save_weights(path: Path, weights: Weights) -> None:
    stored = {key: array.astype(np.float16) if array.dtype.kind == "f" else array for key, array in weights.items()}
    arrays: dict[str, Any] = {"format": FORMAT, **stored}
    np.savez_compressed(path, **arrays)
