"""Upright boxes, as rows that start with x0, y0, x1, y1."""

import numpy as np

from enface.support.arrays import Floats


def iou(first: Floats, second: Floats) -> Floats:
    """Return the intersection over the union of each of some boxes with each of some others."""
    sides = np.minimum(first[:, None, 2:4], second[:, 2:4]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = sides.clip(0).prod(axis=2)
    own, other = ((each[:, 2:4] - each[:, :2]).prod(axis=1) for each in (first, second))
    return np.asarray(shared / np.maximum(own[:, None] + other - shared, 1e-9))
