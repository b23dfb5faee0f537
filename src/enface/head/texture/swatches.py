"""The pictures of the eyeballs and the mouth's parts. They lie in two corners of the texture that the skin leaves free.

Colours are `illumination`'s logarithms.
"""

from dataclasses import dataclass

import numpy as np

from enface.head.anatomy import EYEBALL_MM, IRIS_MM
from enface.head.texture.illumination import BRIGHTNESS, from_log
from enface.support.arrays import Floats, Pixels, ramp

SIDE = 0.16  # of each corner, as a share of the texture's side
MARGIN = 0.08  # of a corner's side, which keeps its edge from mixing with the skin
SWATCHES = ("lids", "teeth", "gums", "mouth")  # rows, each of which runs from deep shade to full light
PUPIL_MM = 1.9
FLESH = np.array([-0.2, 0.3, 0.05])  # beside the skin
USUAL_TINT = 0.3  # the length of a skin's redness and yellowness in a colour photo


@dataclass(frozen=True, eq=False)
class EyeColours:
    iris: Floats
    white: Floats


def eyeball_uv(directions: Floats) -> Floats:
    """Return where the points (N, 3) of a unit ball lie. Their distance from the pupil is kept, up to the equator."""
    angle = np.arccos(np.abs(directions[:, 2:]))
    across = directions[:, :2] / np.maximum(np.linalg.norm(directions[:, :2], axis=1, keepdims=True), 1e-9)
    across[(directions[:, 2] > 0) & ~across.any(axis=1)] = (0, -1)
    radius = np.where(directions[:, 2:] > 0, 1, angle / (np.pi / 2))
    uv: Floats = SIDE * (0.5 + (0.5 - MARGIN) * radius * across) + np.array([0, 1 - SIDE])
    return uv


def swatch_uv(name: str, exposure: Floats) -> Floats:
    """Return where points (N,) lie that get this share of the light."""
    u = 1 - SIDE + SIDE * (MARGIN + (1 - 2 * MARGIN) * exposure)
    return np.column_stack([u, np.full_like(u, 1 - SIDE + SIDE * (SWATCHES.index(name) + 0.5) / len(SWATCHES))])


def with_swatches(texture: Pixels, eyes: EyeColours, skin: Floats) -> Pixels:
    painted = texture.copy()
    side = max(round(SIDE * len(texture)), 1)
    places = ((np.arange(side) + 0.5) / side - MARGIN) / (1 - 2 * MARGIN)
    painted[-side:, :side] = from_log(_eyeball(places, eyes).astype(np.float32))
    painted[-side:, -side:] = from_log(_swatches(places, eyes, skin).astype(np.float32))
    return painted


def _eyeball(places: Floats, eyes: EyeColours) -> Floats:
    x, y = np.meshgrid(*[(places - 0.5) * np.pi * EYEBALL_MM] * 2)  # mm along the surface
    radius = np.hypot(x, y)
    angle = np.arctan2(y, x)

    def disc(distance: Floats, edge_mm: float) -> Floats:
        return ramp(distance, edge_mm + 0.45, edge_mm - 0.45)[:, :, None]

    fibres = 0.05 * np.sin(23 * angle) + 0.05 * np.sin(14 * angle + 1)
    limbus = 0.4 * ramp(radius, IRIS_MM - 1.8, IRIS_MM)
    eye = eyes.white + disc(radius, IRIS_MM) * (
        eyes.iris + (fibres + 0.08 - limbus)[:, :, None] * BRIGHTNESS - eyes.white
    )
    shade = 0.7 * ramp(y, 1.5, -5.0) + 0.45 * ramp(radius, 7, 17)  # the upper lid's, and the corners'
    eye -= shade[:, :, None] * BRIGHTNESS
    eye += disc(radius, PUPIL_MM) * (min(eyes.iris[0] - 0.4, 3.3) * BRIGHTNESS - eye)
    catchlight = 0.8 * disc(np.hypot(x, y + 1.4), 0.55)
    lit: Floats = eye + catchlight * ((eyes.white[0] + 0.25) * BRIGHTNESS - eye)
    return lit


def _swatches(places: Floats, eyes: EyeColours, skin: Floats) -> Floats:
    colourfulness = min(float(np.linalg.norm(skin[1:])) / USUAL_TINT, 1)  # a grey photo's head stays grey
    flesh = skin + FLESH * [1, colourfulness, colourfulness]
    teeth = np.array([np.clip(skin[0] + 0.4, 5.2, 5.45), 0.12 * colourfulness, 0.15 * colourfulness])
    lids = (flesh + skin) / 2
    lids[0] = min(lids[0], eyes.white[0]) - 0.45
    rows = np.array([lids, teeth, flesh, flesh])[np.arange(len(places)) * len(SWATCHES) // len(places)]
    shade = np.log(0.12 + 0.88 * np.sqrt(np.clip(places / 0.85, 0, 1)))
    swatches: Floats = rows[:, None] + shade[:, None] * BRIGHTNESS
    return swatches
