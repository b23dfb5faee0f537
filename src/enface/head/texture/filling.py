"""What no photo saw: the skin and the hair go on from where they were seen, and meet at a hairline.

Colours are `illumination`'s logarithms.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from enface.head.anatomy import SKULL_CENTRE
from enface.head.texture.illumination import BRIGHTNESS
from enface.head.texture.layout import mixed, on_grid, regions, resized, scaled, texels
from enface.imaging.warps import blurred, filled, sample
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, ramp, unit

CROWN = np.array([0.0, -135.0, 135.0])  # hair flows from the crown
FADE_CELLS = 9.0  # how far a colour that was seen carries, before the person's usual one takes over
MAX_CARRIED = np.array([0.45, 0.06, 0.06], np.float32)
HAIRLINE_WIDTH_MM = 7.0
RAGGEDNESS_MM = 2.0
ALIKE = 0.05  # the squared difference under which two colours are hard to tell apart
STRAND_CONTRASTS = (0.02, 0.1, 0.16)  # the least, that of hair that wasn't seen, and the most


@dataclass(frozen=True, eq=False)
class Colouring:
    """A person's usual colours."""

    skin: Floats  # (3,)
    hair: Floats  # (3,)
    pattern: Floats  # (GRID, GRID, 3): how a usual face differs from its skin's colour

    @property
    def usual(self) -> Floats:
        """The guess (GRID, GRID, 3) at this person without any photo."""
        return mixed(self.pattern + self.skin, np.broadcast_to(self.hair, self.pattern.shape), regions().scalp)

    @property
    def baldness(self) -> float:
        """From 0, to 1 where the scalp has the skin's own colour."""
        return float(ALIKE / (np.square(self.hair - self.skin).sum() + ALIKE))

    def hairiness(self, colours: Floats) -> Floats:
        """Return 1 where a colour is nearer the hair's than the skin's. On a bald head, the usual hairline decides."""
        apart = self.hair - self.skin
        along = (colours - self.pattern - (self.skin + self.hair) / 2) @ apart / (apart @ apart + ALIKE)
        return ramp(along + 2 * self.baldness * (regions().scalp - 0.5), -0.15, 0.15)


@dataclass(frozen=True, eq=False)
class Fill:
    """Smooth maps (GRID, GRID), to which `drawn` adds the detail."""

    skin: Floats  # without the pattern
    hair: Floats
    above_hairline_mm: Floats
    strand_contrast: float

    @classmethod
    def around(cls, found: Floats, known: Floats, colouring: Colouring) -> "Fill":
        """Return the fill that goes on from the colours that were `found`, where they are `known`."""
        parts = regions()
        is_hair = colouring.hairiness(found) * parts.near_hair
        known_hair = known * is_hair**2
        known_skin = known * (1 - is_hair) ** 2
        plain = found - colouring.pattern
        is_bare = (1 - parts.features) * (1 - parts.ears) * ramp(plain[:, :, 0] - colouring.skin[0], -0.45, -0.1)
        skin = _carried_on(plain, known_skin * is_bare, colouring.skin)
        sheen = (1 - colouring.baldness) * _sheen()
        hair = _carried_on(found, known_hair, colouring.hair + sheen[:, :, None] * BRIGHTNESS)
        # A hairline that was seen higher or lower than the usual one goes on so, for a little way.
        least = (2 * is_hair - 1) * 2 * HAIRLINE_WIDTH_MM
        usual = parts.above_hairline_mm
        seen = np.where(is_hair > 0.5, np.maximum(usual, least), np.minimum(usual, least))
        shift = blurred((seen - usual) * known, 2.5) / (blurred(known, 2.5) + 0.02)
        contrast = (1 - colouring.baldness) * _contrast(found, known_hair * parts.scalp)
        return cls(_bridged(plain, known_skin, skin), hair, usual + shift, contrast)

    def drawn(self, pattern: Floats) -> Floats:
        """Return the fill at the size of the `pattern`."""
        size = len(pattern)
        strands = _strands(size)
        hair = resized(self.hair, size)
        hair[:, :, 0] += np.float32(self.strand_contrast) * strands
        above_mm = resized(self.above_hairline_mm.astype(np.float32), size) + np.float32(RAGGEDNESS_MM) * strands
        return mixed(resized(self.skin, size) + pattern, hair, ramp(above_mm, -HAIRLINE_WIDTH_MM, HAIRLINE_WIDTH_MM))


def _carried_on(found: Floats, known: Floats, usual: Floats) -> Floats:
    """Return the colours that are known, spread outward until they fade into the usual ones."""
    nearness = ramp(blurred(known, FADE_CELLS), 0.0, 0.12)
    spread = filled(np.clip(found - usual, -MAX_CARRIED, MAX_CARRIED), 0.5 * known**2)
    return np.asarray(usual + scaled(spread, nearness), np.float32)


def _bridged(found: Floats, known: Floats, elsewhere: Floats) -> Floats:
    """Fill a gap down the middle of the face from its two sides, since lips or a beard cross it."""
    sums, weight = (
        np.asarray(cv2.GaussianBlur(each, (0, 0), 4.5, sigmaY=1.0), np.float32)
        for each in (scaled(found, known**2), known**2)
    )
    middle = regions().front * regions().face * ramp(weight, 0.002, 0.04)
    return mixed(elsewhere, scaled(sums, 1 / (weight + 1e-5)), middle)


def _contrast(found: Floats, known: Floats) -> float:
    """Return how much the brightness of the known hair varies from cell to cell."""
    least, usual, most = STRAND_CONTRASTS
    inner = cv2.erode(known.astype(np.float32), np.ones((3, 3), np.uint8)) > 0.5
    if inner.sum() < 30:
        return usual
    detail = found[:, :, 0] - blurred(found[:, :, 0], 1.5)
    return float(np.clip(2.5 * np.median(np.abs(detail[inner])), least, most))


@cache
def _sheen() -> Floats:
    """Return the brightness of hair that is lit from above, less its mean."""
    height = on_grid(generic_head().vertices)[:, :, 1]
    return np.asarray(0.35 * ramp(height, 40, -140) - 0.25, np.float32)


@cache
def _strands(size: int) -> Floats:
    """Return noise of unit spread, which is drawn out along the hair into locks and strands."""
    generic = generic_head()
    layout = texels(size)
    axis = unit(CROWN - SKULL_CENTRE)
    axes = np.array([[1, 0, 0], np.cross([1, 0, 0], axis), axis])
    x, y, z = cv2.split(layout.interpolate(unit(generic.vertices - SKULL_CENTRE) @ axes.T, generic.triangles))
    around = np.arctan2(x, y)
    down = np.arccos(np.clip(z, -1, 1))
    random = np.random.default_rng(0)
    strands = np.zeros((size, size), np.float32)
    for count, lengths, weight in ((50, 7, 0.45), (160, 12, 0.7), (420, 26, 0.85)):
        noise = random.normal(size=(lengths + 1, count)).astype(np.float32)
        noise = np.hstack([noise, noise[:, :1]])
        wave = 0.03 * np.sin(7 * down + 5 * around)
        places = np.dstack([((around + wave) / (2 * np.pi) % 1) * count, down / np.pi * lengths])
        strands += np.float32(weight) * sample(noise, places) * ramp(down, 0, count / 800).astype(np.float32)
    return strands
