"""Taking the lighting out of a grey face, for the methods that compare pixels."""

import numpy as np

from enface.arrays import Floats
from enface.imaging.warps import blurred


def standardised(grey: Floats, mask: Floats) -> Floats:
    """Zero mean and unit variance under the mask (from 0 to 1), and 0 outside it."""
    area = max(float(mask.sum()), 1.0)
    centred = (grey - float((grey * mask).sum()) / area) * mask
    return centred / (float(np.sqrt((centred**2).sum() / area)) + 1e-6)


def without_shading(grey: Floats, mask: Floats, sigma: float) -> Floats:
    """The log of each pixel over its surroundings within `sigma` pixels, standardised, with highlights tamed."""
    logarithm = np.log(grey + np.float32(12))
    shading = blurred(logarithm * mask, sigma) / (blurred(mask, sigma) + np.float32(1e-4))
    return standardised(np.tanh(standardised(logarithm - shading, mask) / 2), mask)
