"""Names for the kinds of array, and two small functions on them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
Array = NDArray[Any]
Arrays = dict[str, Array]


def unit(vectors: Floats) -> Floats:
    """Return the vectors along the last axis, at length 1. A zero vector stays zero."""
    if vectors.ndim == 1:
        return vectors / max(math.sqrt(vectors @ vectors), 1e-12)
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def ramp(values: Floats, start: float, end: float) -> Floats:
    """Return 0 at `start` and 1 at `end`, with a smooth step between."""
    along = np.clip((values - start) / (end - start), 0.0, 1.0)
    smooth: Floats = along * along * (3 - 2 * along)
    return smooth
