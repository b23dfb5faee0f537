"""Where two eyes look. Each is a patch in `illumination`'s logarithms, with the nose to the left, and its opening."""

from functools import cache

import cv2
import numpy as np

from enface.support.arrays import Floats, ramp

PIXEL_MM = 1 / 3
WIDTH, HEIGHT = 108, 60  # of the patch that shows an eye from the front
IRIS_MM, PUPIL_MM = 5.8, 2.0  # radii
MIN_CONTRAST = 0.08  # in logarithms, between the white and the iris; with less, the eye is shut or covered
MAX_SQUINT_MM = 2.0  # how far both irises can lie inward, or both outward
GAZE_SPREAD_MM = 5.0  # of an iris about its place
ACROSS, DOWN = ((np.arange(count, dtype=np.float32) - (count - 1) / 2) * PIXEL_MM for count in (WIDTH, HEIGHT))


def iris_contrasts(patch: Floats, opening: Floats) -> Floats:
    """Return, for each column, how much brighter it gets across the two sides of an iris that is centred there.

    Darkness alone would find the outer corner's lashes or eyeliner as often as the iris.
    """
    lower_half = ramp(DOWN, -3.5, -0.5)[:, None]  # the upper one is under the lid, or in its shade
    inner = cv2.erode(opening, np.ones((3, 3), np.uint8)) * lower_half
    slopes = np.gradient(patch[:, :, 0], axis=1) * inner
    contrasts: Floats = _iris_sides() @ slopes.ravel() / (2 * inner.sum(axis=0).max() + 1e-3)
    return contrasts


@cache
def _iris_sides() -> Floats:
    """Return (WIDTH, pixels): for an iris at each column, −1 along its inner side and 1 along its outer one."""
    across = (ACROSS - ACROSS[:, None])[:, None]
    sides = np.sign(across) * ramp(np.abs(np.hypot(across, DOWN[:, None]) - IRIS_MM), 2.0, 0.5)
    return np.asarray(sides.reshape(WIDTH, -1), np.float32)


def iris_offsets(first: Floats, second: Floats, twins: bool) -> tuple[float, float] | None:
    """Return how many mm outward from their places the irises lie, from their contrasts, or None if none shows.

    Two eyes look the same way. `twins` are one eye and its mirror image.
    """
    squint = np.abs(ACROSS[:, None] + ACROSS) / 2 * (not twins)
    contrasts = np.sqrt(np.outer(np.maximum(first, 0), np.maximum(second, 0))) * (squint < MAX_SQUINT_MM)
    usual = np.exp(-((ACROSS / GAZE_SPREAD_MM) ** 2) / 4)
    left, right = divmod(int((contrasts * np.outer(usual, usual)).argmax()), WIDTH)
    return (float(ACROSS[left]), float(ACROSS[right])) if contrasts[left, right] > MIN_CONTRAST else None
