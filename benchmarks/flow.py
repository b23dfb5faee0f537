"""The optical flow against known warps."""

import cv2
import numpy as np

from enface.papers.single_view.s2b_flow import optical_flow, warped
from enface.support.arrays import Pixels

LARGEST_SHIFT = 8.0
TEXTURED_GRADIENT = 3.0  # grey levels for each pixel


def flow_error(pixels: Pixels, seed: int) -> float:
    """Return the mean error in pixels, on textured ones, for a smooth random warp whose longest shift is 8."""
    picture = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    coarse = np.random.default_rng(seed).normal(size=(3, 3, 2)).astype(np.float32)
    truth = np.asarray(cv2.resize(coarse, picture.shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)
    truth *= LARGEST_SHIFT / np.linalg.norm(truth, axis=2).max()
    reference = warped(picture, truth)
    textured = np.hypot(*np.gradient(reference)) > TEXTURED_GRADIENT
    return float(np.linalg.norm(optical_flow(reference, picture) - truth, axis=2)[textured].mean())
