"""Blending the photos, mirroring them, and filling the rest. Colours are `illumination`'s logarithms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from enface.head.texture.illumination import BRIGHTNESS, to_log
from enface.head.texture.layout import regions, resized
from enface.head.texture.unwrapping import Unwrapped
from enface.imaging.warps import blurred
from enface.support.arrays import Floats, ramp


@dataclass(frozen=True, eq=False)
class Layers:
    """A texture as a sum: shares of the photos, of their mirror image and of the pattern, and a smooth offset."""

    photos: Floats  # (N, GRID, GRID), adding up to 1
    direct: Floats
    mirrored: Floats
    offset: Floats  # (GRID, GRID, 3)


def blended(colours: Floats, raw: Floats, weights: Floats, visible: Floats, usual: Floats, pattern: Floats) -> Layers:
    """Take each part from the photo that shows it best, or else from its twin on the other side, or else fill it.

    `colours` are the photos (N, GRID, GRID, 3) as corrected, and `raw` as they were. `usual` is the guess at this
    person without any photo: their hair, and their skin with the `pattern` on it.
    """
    best = weights.max(axis=0)
    shares = np.square(np.square(weights / (best + 1e-9))) + 1e-9
    shares /= shares.sum(axis=0)
    corrected = _summed(colours, shares)
    gain = corrected - _summed(raw, shares)
    # What was seen only at a glancing angle is smeared, so a much better view of its twin replaces it.
    smooth_best = blurred(best, 1.0) + 1e-6
    enough = 0.04 - 0.037 * regions().front  # a smeared lip is still theirs, but a smeared cheek is worse than the fill
    known = visible * best**2 / (best**2 + enough**2)
    direct = known * ramp(smooth_best / smooth_best[:, ::-1], 0.05, 0.3)
    mirrored = (1 - direct) * known[:, ::-1]
    twin = mirrored / (direct + mirrored + 1e-6)
    fill = _filled(mixed(corrected, corrected[:, ::-1], twin) - pattern, direct + mirrored, usual - pattern)
    return Layers(shares, direct, mirrored, mixed(fill, mixed(gain, gain[:, ::-1], twin), direct + mirrored))


def _filled(found: Floats, known: Floats, usual: Floats) -> Floats:
    """Return the usual colours, with a gap down the middle of the face bridged, since lips or a beard cross it."""
    sums, weight = (
        np.asarray(cv2.GaussianBlur(each, (0, 0), 4.5, sigmaY=1.0), np.float32)
        for each in (_scaled(found, known**2), known**2)
    )
    return mixed(usual, _scaled(sums, 1 / (weight + 1e-5)), regions().front * ramp(weight, 0.002, 0.04))


def composed(photos: Sequence[Unwrapped], layers: Layers, pattern: Floats, light: Floats) -> Floats:
    """Return the texture at the size of the `pattern`, under a `light` (GRID, GRID)."""
    size, so_far = len(pattern), np.cumsum(layers.photos, axis=0)
    blend = to_log(photos[0].pixels)
    for photo, share, total in zip(photos[1:], layers.photos[1:], so_far[1:], strict=True):
        blend = mixed(blend, to_log(photo.pixels), resized(share / total, size))
    direct, mirrored = resized(layers.direct, size), resized(layers.mirrored, size)
    blend = mixed(blend, np.asarray(cv2.flip(blend, 1), np.float32), mirrored / (direct + mirrored + 1e-6))
    texture: Floats = mixed(pattern, blend, direct + mirrored) + resized(
        layers.offset + light[:, :, None].astype(np.float32) * BRIGHTNESS, size
    )
    return texture


def _summed(colours: Floats, shares: Floats) -> Floats:
    return reduce(np.add, map(_scaled, colours, shares))


def _scaled(colours: Floats, factor: Floats) -> Floats:
    """Return (H, W, 3) times (H, W), several times faster than by broadcasting."""
    return np.asarray(cv2.multiply(colours, cv2.merge([factor] * 3), dtype=cv2.CV_32F), np.float32)


def mixed(first: Floats, second: Floats, share: Floats) -> Floats:
    """Return `first` (H, W, 3) where `share` (H, W) is 0, and `second` where it is 1."""
    first, second, share = (np.ascontiguousarray(each, np.float32) for each in (first, second, share))
    return np.asarray(cv2.blendLinear(first, second, 1 - share, share), np.float32)
