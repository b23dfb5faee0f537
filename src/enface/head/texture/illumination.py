"""The light in a photo, as spherical harmonics of the fitted head's normals (Ramamoorthi and Hanrahan, 2001).

Colours are logarithms here. Light multiplies the skin's colour, with or without gamma, so in these it is added.
"""

import math

import cv2
import numpy as np

from enface.imaging.warps import blurred
from enface.support.arrays import Floats, Pixels

FLOOR = 10.0  # grey levels, which keep the noise in black from growing without bound
LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + np.float32(FLOOR))
OPPONENT_FROM_RGB = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
RGB_FROM_OPPONENT = np.linalg.inv(OPPONENT_FROM_RGB)
BRIGHTNESS = np.array([1, 0, 0], np.float32)
GAMMA = 2.2
OUTLIER = 0.12  # a misfit at which a cell counts half, since it may be a beard, a highlight or a cast shadow
STIFFNESS = 0.004 * np.diag([0, 1, 1, 1, 3, 3, 3, 3, 3])  # holds the light even where the photo shows no skin
MAX_SHADING = 0.9
MIN_CELLS = 20


def to_log(pixels: Pixels) -> Floats:
    """Return each pixel's logarithmic brightness, redness and yellowness."""
    return np.asarray(cv2.transform(cv2.LUT(pixels, LOGARITHMS), OPPONENT_FROM_RGB), np.float32)


def from_log(colours: Floats) -> Pixels:
    levels = np.exp(cv2.transform(colours, RGB_FROM_OPPONENT)) - np.float32(FLOOR - 0.5)
    return np.asarray(np.clip(levels, 0, 255), np.uint8)


def estimate_light(colours: Floats, normals: Floats, skin: Floats) -> tuple[Floats, Floats]:
    """Return the skin's colour (3,) and the shading (H, W) that best explain `colours`, weighted by `skin`.

    The skin keeps the mean light that it has in the photo.
    """
    used = np.flatnonzero(skin > 0.02)[::3]
    if len(used) < MIN_CELLS:
        return np.median(colours, axis=(0, 1)), np.zeros_like(skin)
    x, y, z = cv2.split(blurred(normals, 0.7))
    harmonics = np.array([np.ones_like(x), x, y, z, x * y, x * z, y * z, (x * x - y * y) / 2, z * z]).reshape(9, -1)
    seen, prior = colours.reshape(-1, 3)[used], skin.ravel()[used]
    harmonics[1:] -= (harmonics[1:, used] @ prior / prior.sum())[:, None]
    rows, colour, light = harmonics[:, used], np.median(seen, axis=0), np.zeros(9)
    for scale in (3, 2, 1, 1):
        misfit = seen - colour
        misfit[:, 0] -= light[1:] @ rows[1:]
        weight = prior / (1 + (misfit**2).sum(axis=1) / (scale * OUTLIER) ** 2)
        weighted = rows * (weight / weight.sum())
        light = np.linalg.solve(weighted @ rows.T + STIFFNESS, weighted @ seen[:, 0])
        colour = np.array([light[0], *(weighted[0] @ seen[:, 1:])], np.float32)
    shading = (light[1:].astype(np.float32) @ harmonics[1:]).reshape(skin.shape)
    shading = np.clip(shading, -MAX_SHADING, MAX_SHADING)
    level = _mean_light(shading, skin)
    return colour + level * BRIGHTNESS, shading - level


def evened(shading: Floats, face: Floats, turn_degrees: float) -> Floats:
    """Return the light to put back on the `face`: the photo's own, evened from side to side.

    Skin with no shading at all looks like someone else, since that is how the shape of a nose or a cheek shows. So the
    fine shading stays. Of the broad shading, only a frontal photo's stays, and only what both cheeks share.
    """
    lit, frontal = shading - _mean_light(shading, face), math.cos(math.radians(min(2 * turn_degrees, 90)))
    reach = len(lit) * (1 + frontal) / 22  # about 12 mm, and twice that from the front
    broad = blurred(lit * face, reach) / (blurred(face, reach) + 1e-3)
    light: Floats = (lit - broad + frontal * (broad + broad[:, ::-1]) / 2) * face
    return light


def _mean_light(shading: Floats, weights: Floats) -> float:
    """Return the shading of the mean light. The mean of the logarithms would let a deep shadow darken the whole."""
    return math.log(np.average(np.exp(GAMMA * shading), weights=weights)) / GAMMA
