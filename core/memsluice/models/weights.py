"""Files of learned weights that ship with the package."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memsluice.errors import Misconfigured

FORMAT = 1
Weights = dict[str, NDArray[Any]]


def check_format(name: str, found: int) -> None:
    if found != FORMAT:
        raise Misconfigured(f"{name} has format {found}, not {FORMAT}: reinstall memsluice")


def read_weights(path: Path) -> Weights:
    """The arrays of one file. Floats are stored in 16 bits and computed with in 32."""
    with path.open("rb") as source, np.load(source) as file:
        check_format(path.name, int(file["format"]))
        return {key: array.astype(np.float32) if array.dtype.kind == "f" else array for key, array in file.items()}


load_weights = cache(read_weights)


def save_weights(path: Path, weights: Weights) -> None:
    stored = {key: array.astype(np.float16) if array.dtype.kind == "f" else array for key, array in weights.items()}
    arrays: dict[str, Any] = {"format": FORMAT, **stored}
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)
