"""One texture from all the photos of a head.

Each photo's light is taken out, the photos vote on what is head, and the rest is blended, mirrored and filled.
Weights and corrections are worked out on a small grid, so only the last sum is at the texture's own size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from enface.geometry.mesh import vertex_normals
from enface.head.anatomy import on_ears
from enface.head.fitting.overlay import Overlay
from enface.head.texture import consensus
from enface.head.texture.blending import blended, composed
from enface.head.texture.filling import Colouring
from enface.head.texture.illumination import BRIGHTNESS, estimate_light, evened, from_log, to_log
from enface.head.texture.layout import GRID, cell_areas, on_grid, regions, resized, scaled
from enface.head.texture.unwrapping import Unwrapped, unwrap
from enface.imaging.warps import blurred
from enface.models.appearance import mean_texture
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels, ramp

NECK_SHADOW = 0.15  # without it the jaw merges with the neck
EAR_SHADE = np.array([-1.0, 0.25, 0.1])
TURN_SCALE_DEGREES = 25.0
DOUBT_SCALE_MM = 0.3  # a mouth behind a hand shows no expression, and that must not pass for calm


@dataclass(frozen=True, eq=False)
class Texture:
    pixels: Pixels  # square, laid out by the generic head's `corner_uv`
    seen: Floats  # 1 where a photo saw it, and 0 where it is mirrored, filled in or redrawn
    reference: Unwrapped  # the reference photo as it was taken
    accepted: Floats  # (GRID, GRID): 0 where that photo shows what isn't head, or lost the vote
    skin: Floats  # (3,) its colour, in `illumination`'s logarithms

    @property
    def seen_share(self) -> float:
        """Of the whole head's surface."""
        return float(np.average(resized(self.seen, GRID), weights=cell_areas()[0]))

    @property
    def face_seen_share(self) -> float:
        return float(np.average(resized(self.seen, GRID), weights=cell_areas()[1]))


def reference_photo(overlays: Sequence[Overlay]) -> int:
    """Return the index of the photo that gives a head its eyes, its mouth and its light: frontal, clear and calm."""
    calm = np.log([each.preference for each in overlays])
    turns = np.array([each.view.pose.turn for each in overlays])
    doubts_mm = np.array([each.doubt_mm for each in overlays])
    return int(np.argmax(calm - turns / TURN_SCALE_DEGREES - doubts_mm / DOUBT_SCALE_MM))


def bake_texture(overlays: Sequence[Overlay], size: int, plain_fill: bool = False) -> Texture:
    """Return the texture of one person's photos.

    What none saw gets the pattern of the appearance model's mean in this person's colours, or none with `plain_fill`.
    """
    parts = regions()
    reference = reference_photo(overlays)
    full_size = max(size, GRID)
    photos = [unwrap(overlay, full_size) for overlay in overlays]
    raw = np.array([to_log(resized(photo.pixels, GRID)) for photo in photos])
    visible = np.array([photo.visible for photo in photos])
    sharpness = np.array([photo.sharpness for photo in photos])
    trust = np.array([_trust(overlay, index == reference) for index, overlay in enumerate(overlays)])
    in_colour = np.array([consensus.is_in_colour(*each) for each in zip(raw, visible, strict=True)])
    pattern = _pattern(GRID, plain_fill, bool(in_colour.any()))

    bare = parts.skin * visible * np.sqrt(sharpness) * trust / trust.max(axis=(1, 2), keepdims=True)
    tones, shadings = zip(*map(estimate_light, raw - pattern, [photo.normals for photo in photos], bare), strict=True)
    skin = consensus.skin_colour(np.array(tones), (bare * trust).sum(axis=(1, 2)) + 1e-3, in_colour)
    colours = raw + (skin - np.array(tones))[:, None, None]
    hair = consensus.hair_colour(colours, visible, skin, in_colour)
    colours[..., 0] -= shadings  # after the hair, which doesn't shade as skin does
    colouring = Colouring(skin, hair, pattern)
    usual = colouring.usual

    colours[~in_colour & in_colour.any(), :, :, 1:] = usual[:, :, 1:]
    native = _widened_complement([consensus.foreign(each, skin, hair) for each in colours])
    unrooted = [consensus.unrooted(*each, skin) for each in zip(colours, visible * native, strict=True)]
    native *= _widened_complement(unrooted)
    visible *= native
    lost = consensus.outvoted(colours, visible * ramp(sharpness, 0.0, 0.5) * np.minimum(trust, 1) ** 0.5, usual)
    lost[reference] *= 1 - parts.features  # the reference keeps its own expression
    elected = _widened_complement(lost)
    visible *= elected
    weights = visible**2 * (sharpness + 0.02) ** 3 * trust

    layers = blended(colours, raw, weights, visible, colouring)
    light = evened(shadings[reference], parts.lit, overlays[reference].view.pose.turn) - NECK_SHADOW * parts.under_jaw
    texture = composed(photos, layers, _pattern(full_size, plain_fill, bool(in_colour.any())), light)

    clarity = (visible * sharpness * (weights >= weights.max(axis=0) / 2)).max(axis=0)
    seen = resized(ramp(clarity, 0.1, 0.25) * (1 - parts.bare_neck), full_size)
    accepted = native[reference] * elected[reference]
    return Texture(resized(from_log(texture), size), seen, photos[reference], accepted, skin)


def _trust(overlay: Overlay, is_reference: bool) -> Floats:
    """Return a photo's weight apart from its angle. The reference photo is preferred, most for the eyes and mouth."""
    features = regions().features
    return np.asarray(
        overlay.preference * (np.full_like(features, 2) if is_reference else 1 - 0.8 * features), np.float32
    )


@cache
def _pattern(size: int, plain: bool, in_colour: bool) -> Floats:
    """Return how the mean texture differs from its own skin colour. Its blurred hair and neck are left out."""
    if plain:
        return np.zeros((size, size, 3), np.float32)
    parts = regions()
    mean = to_log(np.asarray(cv2.resize(mean_texture(), (size, size), interpolation=cv2.INTER_CUBIC)))
    skin = np.average(resized(mean, GRID), axis=(0, 1), weights=parts.skin)
    pattern = scaled(mean - skin, resized(parts.face * (1 - parts.near_hair), size))
    pattern += resized(_ear_relief(), size)
    return pattern if in_colour else pattern * BRIGHTNESS


@cache
def _ear_relief() -> Floats:
    """Return the shade in an ear's hollows, and its flush, for an ear that no photo shows."""
    from scipy.spatial import KDTree

    generic = generic_head()
    around = generic.vertices[KDTree(generic.vertices).query(generic.vertices, 14)[1]].mean(axis=1)
    hollow_mm = ((around - generic.vertices) * vertex_normals(generic.vertices, generic.triangles)).sum(axis=1)
    shade = on_ears() * np.clip(hollow_mm / 7 + 0.12, 0, 0.6)
    return on_grid(shade[:, None] * EAR_SHADE)


def _widened_complement(masks: Sequence[Floats] | Floats) -> Floats:
    """Return 0 on each mask and around it, where a thing's edge and its shadow lie. Specks are passed over."""
    return np.array([ramp(blurred(mask, 1.6), 0.5, 0.2) for mask in masks])
