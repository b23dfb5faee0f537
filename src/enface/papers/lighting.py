"""Taking the lighting out of a grey face, for the methods that compare pixels."""

import numpy as np

from enface.imaging.warps import blurred
from enface.support.arrays import Floats


def standardised(grey: Floats, mask: Floats) -> Floats:
    """Each (..., H, W) picture at zero mean and unit variance under the mask (from 0 to 1), and 0 outside it."""
    area = np.maximum(mask.sum(axis=(-2, -1), keepdims=True), 1)
    centred = (grey - (grey * mask).sum(axis=(-2, -1), keepdims=True) / area) * mask
    scaled: Floats = centred / (np.sqrt((centred**2).sum(axis=(-2, -1), keepdims=True) / area) + 1e-6)
    return scaled


def without_shading(grey: Floats, mask: Floats, sigma: float) -> Floats:
    """The log of each pixel over its surroundings within `sigma` pixels, standardised, with highlights tamed."""
    logarithm = np.log(grey + np.float32(12))
    shading = blurred(logarithm * mask, sigma) / (blurred(mask, sigma) + np.float32(1e-4))
    return standardised(np.tanh(standardised(logarithm - shading, mask) / 2), mask)
