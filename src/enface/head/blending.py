"""Blending photos whose light is out, mirroring them, and filling the rest. Colours are `illumination`'s logarithms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from enface.arrays import Floats, ramp
from enface.head.illumination import BRIGHTNESS, to_log
from enface.head.layout import GRID, regions, resized
from enface.head.unwrapping import Unwrapped
from enface.imaging.warps import blurred, filled

MAX_CORRECTION = 0.6  # of one photo's broad colours toward the blend's; more would put a halo round the hair


@dataclass(frozen=True, eq=False)
class Layers:
    """A texture as a sum: shares of the photos, of their mirror image and of the pattern, and a smooth offset."""

    photos: Floats  # (N, GRID, GRID), adding up to 1
    direct: Floats
    mirrored: Floats
    offset: Floats  # (GRID, GRID, 3)


def blended(
    colours: Floats, raw: Floats, weights: Floats, visible: Floats, usual: Floats, pattern: Floats, hair: Floats
) -> Layers:
    """Blend broad colours widely, so that no seam shows, and detail narrowly, so that nothing is doubled.

    `colours` are the photos (N, GRID, GRID, 3) as corrected, and `raw` as they were. `usual` is the guess at this
    person without any photo, which is their `hair` and their skin with the `pattern` on it.
    """
    parts, best = regions(), weights.max(axis=0)
    narrow = np.square(np.square(weights / (best + 1e-9))) + 1e-9
    narrow /= narrow.sum(axis=0)
    wide = np.array([blurred(weight, 2.0) for weight in weights]) + 1e-9
    broad = np.array(
        [
            _weighted_mean(colour - usual, np.sqrt(weight), lambda each: blurred(each, 4.0), 0.01)
            for colour, weight in zip(colours, weights, strict=True)
        ]
    )
    own_broad, own_raw = _summed(broad, narrow), _summed(raw, narrow)
    gain = _summed(colours, narrow) - own_raw

    # What was seen only at a glancing angle is smeared, so a much better view of its twin takes its place.
    total = wide.sum(axis=0)
    smooth_best = blurred(best, 1.0) + 1e-6
    advantage = smooth_best / smooth_best[:, ::-1]
    borrowed = blurred(ramp(advantage, 1.0, 0.3), 2.0) * total[:, ::-1]
    target = _summed(broad, wide / total)
    target = mixed(target, target[:, ::-1], borrowed / (borrowed + total * (1 - borrowed / total[:, ::-1]) + 1e-12))
    direct_offset = gain + _limited(target - own_broad, MAX_CORRECTION)
    mirrored_offset = gain[:, ::-1] + _limited(target - own_broad[:, ::-1], MAX_CORRECTION)

    # A smeared lip or brow is still the person's own. A smeared cheek or ear is worse than the usual one.
    enough = 0.04 - 0.037 * parts.front * parts.face + 0.08 * parts.neck
    known = visible * best**2 / (best**2 + enough**2)
    direct = known * ramp(advantage, 0.05, 0.3)
    mirrored = (1 - direct) * known[:, ::-1]
    twin = mirrored / (direct + mirrored + 1e-6)
    offset = mixed(direct_offset, mirrored_offset, twin)
    found = mixed(own_raw, own_raw[:, ::-1], twin) + offset
    fill = _filled(found, direct + mirrored, _with_hairline(usual, hair, found, direct + mirrored), pattern)
    return Layers(narrow, direct, mirrored, mixed(fill, offset, direct + mirrored))


def _with_hairline(usual: Floats, hair: Floats, found: Floats, known: Floats) -> Floats:
    """Return the usual colours, with the hair coming as low as it was found to."""
    small, typical = resized(found, GRID // 2), resized(usual, GRID // 2)
    apart, often = hair - typical, resized(regions().near_hair, GRID // 2)
    hairiness = np.clip(((small - typical) * apart).sum(axis=2) / ((apart**2).sum(axis=2) + 1e-3), 0, 1)
    is_skin = 1 - resized(regions().scalp, GRID // 2)
    spread = filled(hairiness[:, :, None], (resized(known, GRID // 2) * is_skin) ** 2)[:, :, 0]
    return mixed(usual, np.broadcast_to(hair, usual.shape), resized(ramp(spread, 0.35, 0.7) * often, GRID))


def _filled(found: Floats, known: Floats, usual: Floats, pattern: Floats) -> Floats:
    """Return colours for what is unknown, without the pattern: the usual ones, nudged to meet what was found.

    The nudge is held small, or hair beside a cheek would be smeared over it, and it fades toward the back, where the
    texture's two edges must meet. A gap down the middle is bridged instead, as lips, a beard or a fringe cross it.
    """
    near = resized(known, GRID // 4)
    nudge = filled(_weighted_mean(found - usual, known**2, lambda each: resized(each, GRID // 4)), near**2)
    nudge = _limited(blurred(nudge, 0.8), 0.25) * ramp(blurred(near, 2.0), 0.0, 0.3)[:, :, None]

    def sideways(each: Floats) -> Floats:
        return np.asarray(cv2.GaussianBlur(each, (0, 0), 4.5, sigmaY=1.0), np.float32)

    bridge = _weighted_mean(found - pattern, known**2, sideways)
    bridge = mixed(bridge, usual - pattern - 0.15 * BRIGHTNESS, regions().between_brows)  # brows seldom meet
    return mixed(
        usual - pattern + resized(nudge, GRID), bridge, regions().front * ramp(sideways(known**2), 0.002, 0.04)
    )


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


def _weighted_mean(colours: Floats, weight: Floats, smooth: Callable[[Floats], Floats], floor: float = 1e-5) -> Floats:
    """Return the local mean that `smooth` takes, which falls to 0 where the local weight is under `floor`."""
    sums = smooth(_scaled(colours, weight))
    return _scaled(sums, 1 / (smooth(weight) + floor))


def _summed(colours: Floats, shares: Floats) -> Floats:
    return reduce(np.add, map(_scaled, colours, shares))


def _scaled(colours: Floats, factor: Floats) -> Floats:
    """Return (H, W, 3) times (H, W), several times faster than by broadcasting."""
    return np.asarray(cv2.multiply(colours, cv2.merge([factor] * 3), dtype=cv2.CV_32F), np.float32)


def mixed(first: Floats, second: Floats, share: Floats) -> Floats:
    """Return `first` (H, W, 3) where `share` (H, W) is 0, and `second` where it is 1."""
    first, second, share = (np.ascontiguousarray(each, np.float32) for each in (first, second, share))
    return np.asarray(cv2.blendLinear(first, second, 1 - share, share), np.float32)


def _limited(values: Floats, limit: float) -> Floats:
    limited: Floats = limit * np.tanh(values / limit)
    return limited
