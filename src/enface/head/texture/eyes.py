"""One gaze for both eyes, straight ahead.

Eyes are a part of the texture. Photos look in different directions, and a mirrored eye looks the opposite way.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from enface.geometry.mesh import SurfacePoints
from enface.geometry.raster import rasterise
from enface.head.texture.irises import (
    ACROSS,
    DOWN,
    HEIGHT,
    IRIS_MM,
    PIXEL_MM,
    PUPIL_MM,
    WIDTH,
    iris_contrasts,
    iris_offsets,
)
from enface.head.texture.layout import TEXTURE_SPAN_MM, texels
from enface.imaging.warps import blurred, sample
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Indices, Mask, ramp

IRIS_CENTRE_MM = (-0.9, -0.6)  # outward and down from the middle of the lids, when the gaze is straight
SUNGLASSES = 0.6  # how much darker than the skin even the bright parts of an eye and its lids are, behind a lens
MIN_CLARITY = 0.78  # from further to the side, an iris is a sliver and the pupil is lost
SHUT_MM2 = 50.0  # an open eye shows about 170
STEADY_MM = 1.0  # a smaller offset is within the error of finding it
MAX_SHIFT_MM = 5.0  # further from the middle, an iris has no white beside it to stretch


@dataclass(frozen=True, eq=False)
class Eye:
    """An eye from the front, with the nose to the left and the middle of the patch where its pupil belongs."""

    in_texture: Floats  # (HEIGHT, WIDTH, 2) the texel that each pixel of the patch shows
    opening: Floats  # (HEIGHT, WIDTH): 1 between the lids
    texels: tuple[Indices, Indices]  # the rows and columns of the texture's own eye
    in_patch: Floats  # (1, N, 2) where each of those lies

    @classmethod
    def of(cls, vertices: Floats, side: int, texture_size: int) -> "Eye":
        """`side` is −1 for the eye at negative x, and 1 for the other."""
        generic, (around, is_eyeball, places) = generic_head(), _parts(side, texture_size)
        middle = vertices[generic.landmarks[np.array([37, 38, 40, 41]) + 3 * (side + 1)]].mean(axis=0)
        projected = (vertices - middle) * [side, 1, 1]
        projected[:, :2] = (projected[:, :2] - IRIS_CENTRE_MM - [ACROSS[0], DOWN[0]]) / PIXEL_MM
        drawn = rasterise(projected, generic.triangles[around], (WIDTH, HEIGHT))
        in_texture = drawn.interpolate_corners(generic.corner_uv[around] * texture_size - 0.5)
        layout = texels(texture_size)
        in_patch = SurfacePoints(generic.triangles[layout.triangle[places]], layout.barycentric[places]).on(projected)
        return cls(
            in_texture, (is_eyeball[drawn.triangle] & drawn.covered).astype(np.float32), places, in_patch[None, :, :2]
        )

    def cut(self, texture: Floats) -> Floats:
        return sample(texture, self.in_texture)

    def paste(self, texture: Floats, patch: Floats) -> None:
        """Write the part of a patch that lies between the lids into the texture."""
        share = sample(ramp(blurred(self.opening, 0.6 / PIXEL_MM), 0.4, 0.8), self.in_patch).T
        new = sample(blurred(patch, max(TEXTURE_SPAN_MM / len(texture) / 4 / PIXEL_MM, 0.3)), self.in_patch)[0]
        texture[self.texels] += share * (new - texture[self.texels])


def straighten_gaze(texture: Floats, seen: Floats, vertices: Floats, clarity: Floats, skin: Floats) -> None:
    """Make both eyes of a texture, in `illumination`'s logarithms, look ahead. What is painted is taken out of `seen`.

    `clarity` says how squarely each texel was seen. Eyes that are shut, or behind sunglasses, stay as they are.
    """
    eyes = [Eye.of(vertices, side, len(texture)) for side in (-1, 1)]
    if min(eye.opening.sum() for eye in eyes) * PIXEL_MM**2 < SHUT_MM2:
        return
    patches = [eye.cut(texture) for eye in eyes]
    clarities = [float(np.average(eye.cut(clarity), weights=eye.opening)) for eye in eyes]
    better = int(np.argmax(clarities))
    if np.quantile(patches[better][HEIGHT // 3 :, WIDTH // 6 : -WIDTH // 6, 0], 0.9) < skin[0] - SUNGLASSES:
        return
    # An eye that the nose half hid gives way to its twin.
    sources = [side if clarities[side] > 0.4 * clarities[better] else better for side in (0, 1)]
    views = [(patches[source], eyes[source].opening) for source in sources]
    offsets = iris_offsets(iris_contrasts(*views[0]), iris_contrasts(*views[1]), twins=sources[0] == sources[1])
    looks_aside = offsets is not None and np.abs(offsets).mean() > MAX_SHIFT_MM
    repainted = clarities[better] < MIN_CLARITY or looks_aside
    # A gaze moves one iris outward and the other inward. What they share is how far apart this person's pupils are.
    spacing = 0.0 if offsets is None or sources[0] == sources[1] else float(np.clip(np.mean(offsets), -1.2, 1.2))
    for side, (eye, source) in enumerate(zip(eyes, sources, strict=True)):
        if repainted:
            eye.paste(texture, painted(patches[better], eye.opening, skin))
        elif offsets is not None and (source != side or abs(offsets[side] - spacing) > STEADY_MM):
            eye.paste(texture, with_iris_moved(*views[side], offsets[side], spacing))
        if repainted or source != side:
            seen[eye.texels] = 0


@cache
def _parts(side: int, texture_size: int) -> tuple[Indices, Mask, tuple[Indices, Indices]]:
    """Return the triangles around an eye, which of those are the eyeball, and the eyeball's texels."""
    generic, layout = generic_head(), texels(texture_size)
    hub = len(generic.vertices) - 3 + (side > 0)  # the last three vertices close the eyes and the mouth
    is_eyeball = np.any(generic.triangles == hub, axis=1)
    near = np.linalg.norm(generic.vertices - generic.vertices[hub], axis=1) < 34
    around = np.flatnonzero(near[generic.triangles].any(axis=1))
    rows, columns = np.nonzero(is_eyeball[layout.triangle] & layout.covered)
    return around, is_eyeball[around], (rows, columns)


def with_iris_moved(patch: Floats, opening: Floats, offset: float, target: float) -> Floats:
    """Slide the iris from `offset` to `target`, stretching the white on one side and squeezing it on the other."""
    heights = opening.sum(axis=0) + 1
    middles, (inner, outer) = DOWN @ opening / heights, ACROSS[heights > 1][[0, -1]]
    edges = np.array([-IRIS_MM, IRIS_MM])
    ends = min(inner, min(offset, target) - IRIS_MM - 1), max(outer, max(offset, target) + IRIS_MM + 1)
    source = np.interp(ACROSS, [ends[0], *(edges + target), ends[1]], [ends[0], *(edges + offset), ends[1]])
    # The lids curve, so a column that comes from where they are closer is stretched to fill its new place.
    squeeze = np.minimum(np.interp(source, ACROSS, heights) / heights, 1)
    down = np.interp(source, ACROSS, middles) + (DOWN[:, None] - middles) * squeeze
    where = np.dstack(np.broadcast_arrays(source - ACROSS[0], down - DOWN[0])) / PIXEL_MM
    return sample(patch, where)


def painted(patch: Floats, opening: Floats, skin: Floats) -> Floats:
    """Return a plain eye, in the colours of the white and the iris of one that was seen badly."""
    colours = patch[opening > 0]
    colours = colours[np.argsort(colours[:, 0])]
    iris, white = (
        colours[int(low * len(colours)) : int(high * len(colours)) + 1].mean(axis=0)
        for low, high in ((0.08, 0.38), (0.85, 0.97))
    )
    lids = np.quantile(patch[opening == 0, 0], 0.75)
    white = np.array([max(white[0], lids), *(0.4 * skin[1:])])
    iris[0] = min(iris[0], white[0] - 0.7)
    radius = np.hypot(ACROSS, DOWN[:, None])
    eye = white + ramp(radius, IRIS_MM + 0.5, IRIS_MM - 0.5)[:, :, None] * (iris - white)
    limbus = ramp(np.abs(radius - IRIS_MM + 0.7), 1.3, 0)
    below_lid = np.cumsum(opening, axis=0) * PIXEL_MM
    eye[:, :, 0] -= 0.2 * limbus + 0.55 * ramp(below_lid, 3.5, 0) + 0.4 * ramp(np.abs(ACROSS), 7, 15)
    pupil = np.array([min(iris[0] - 0.5, white[0] - 1.7), 0, 0])
    eye += ramp(radius, PUPIL_MM + 0.5, PUPIL_MM - 0.4)[:, :, None] * (pupil - eye)
    eye += 0.8 * ramp(np.hypot(ACROSS, DOWN[:, None] + 1.3), 0.9, 0.2)[:, :, None] * (white - eye)  # a catchlight
    return np.asarray(eye, np.float32)
