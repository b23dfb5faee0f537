"""A small model of how heads are coloured: the mean texture of the training people and its main variations."""

from functools import cache

import numpy as np

from enface.models.shipped import trained
from enface.support.arrays import Floats, Pixels


def appearance_modes() -> int:
    return len(trained("appearance")["step"])


@cache
def mean_texture() -> Pixels:
    return appearance_texture(np.zeros(appearance_modes()))


def appearance_texture(weights: Floats) -> Pixels:
    """The texture for standard normal weights. The model holds one half, and the other is its mirror image."""
    model = trained("appearance")
    half = model["mean"] + np.einsum("m,mhwc->hwc", (weights * model["step"]).astype(np.float32), model["modes"])
    return np.asarray(np.clip(np.hstack([half, half[:, ::-1]]), 0, 255), np.uint8)
