"""Blending the photos and mirroring them. Colours are `illumination`'s logarithms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from enface.head.texture.filling import Colouring, Fill
from enface.head.texture.illumination import BRIGHTNESS, to_log
from enface.head.texture.layout import mixed, regions, resized, scaled
from enface.head.texture.unwrapping import Unwrapped
from enface.imaging.warps import blurred
from enface.support.arrays import Floats, ramp

LEVELLING_CELLS = 4.0  # over which a difference in colour between two photos is spread
FEATHER_CELLS = 1.5


@dataclass(frozen=True, eq=False)
class Layers:
    """A texture as a sum: shares of the photos and of their mirror image, with a smooth gain, over the fill."""

    photos: Floats  # (N, GRID, GRID), adding up to 1
    direct: Floats
    mirrored: Floats
    gain: Floats  # (GRID, GRID, 3)
    fill: Fill


def blended(colours: Floats, raw: Floats, weights: Floats, visible: Floats, colouring: Colouring) -> Layers:
    """Take each part from the photo that shows it best, or else from its twin on the other side, or else fill it.

    `colours` are the photos (N, GRID, GRID, 3) as corrected, and `raw` as they were.
    """
    best = weights.max(axis=0)
    shares = np.square(np.square(weights / (best + 1e-9))) + 1e-9
    shares /= shares.sum(axis=0)
    corrected = _summed(_levelled(colours, shares, visible), shares)
    gain = corrected - _summed(raw, shares)
    # What was seen only at a glancing angle is smeared, so a much better view of its twin replaces it.
    smooth_best = blurred(best, 1.0) + 1e-6
    enough = 0.1 - 0.097 * regions().front  # a smeared lip is still theirs, but a smeared cheek is worse than the fill
    known = visible.max(axis=0) * best**2 / (best**2 + enough**2)
    direct = known * ramp(smooth_best / smooth_best[:, ::-1], 0.05, 0.3)
    mirrored = (1 - direct) * known[:, ::-1]
    twin = mirrored / (direct + mirrored + 1e-6)
    fill = Fill.around(mixed(corrected, corrected[:, ::-1], twin), direct + mirrored, colouring)
    feather = np.maximum(ramp(blurred(direct + mirrored, FEATHER_CELLS), 0.3, 0.9), regions().front * regions().face)
    feather *= 1 - regions().bare_neck  # it lends the fill its colour, but its detail is stray hairs and collars
    return Layers(shares, direct * feather, mirrored * feather, mixed(gain, gain[:, ::-1], twin), fill)


def _levelled(colours: Floats, shares: Floats, visible: Floats) -> Floats:
    """Return the photos with their broad colours brought together where one gives way to another, to leave no seam."""
    if len(colours) == 1:
        return colours
    broad = np.array([blurred(share * visible.max(axis=0), LEVELLING_CELLS) for share in shares]) * visible + 1e-9
    common = _summed(colours, broad / broad.sum(axis=0))
    levelled = []
    for own, weight in zip(colours, visible * np.minimum(visible.sum(axis=0) - visible, 1), strict=True):
        difference = blurred(scaled(np.clip(common - own, -0.3, 0.3), weight), LEVELLING_CELLS)
        levelled.append(own + scaled(difference, 1 / (blurred(weight, LEVELLING_CELLS) + 0.05)))
    return np.array(levelled)


def composed(photos: Sequence[Unwrapped], layers: Layers, pattern: Floats, light: Floats) -> Floats:
    """Return the texture at the size of the `pattern`, under a `light` (GRID, GRID)."""
    size = len(pattern)
    so_far = np.cumsum(layers.photos, axis=0)
    blend = to_log(photos[0].pixels)
    for photo, share, total in zip(photos[1:], layers.photos[1:], so_far[1:], strict=True):
        blend = mixed(blend, to_log(photo.pixels), resized(share / total, size))
    direct = resized(layers.direct, size)
    mirrored = resized(layers.mirrored, size)
    blend = mixed(blend, np.asarray(cv2.flip(blend, 1), np.float32), mirrored / (direct + mirrored + 1e-6))
    offset = scaled(layers.gain, layers.direct + layers.mirrored) + light[:, :, None].astype(np.float32) * BRIGHTNESS
    texture: Floats = mixed(layers.fill.drawn(pattern), blend, direct + mirrored) + resized(offset, size)
    return texture


def _summed(colours: Floats, shares: Floats) -> Floats:
    return reduce(np.add, map(scaled, colours, shares))
