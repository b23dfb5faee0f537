"""Covers: where one lies on a head, and how it is drawn."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from enface.errors import BadPlanError
from enface.imaging.planes import Plane
from enface.imaging.warps import Square
from enface.json_lines import Cover
from enface.redaction.plan import Place
from enface.support.arrays import Array, Floats, ramp

# A head's ellipse, in sides of its face's square. It holds the hair, and most of the back of a head in profile.
HEAD_WIDTH = 1.2
HEAD_HEIGHT = 1.42
HEAD_RISE = 0.06
# Edges, as the shares of that ellipse's radius between which something fades out.
EDGES = {Cover.blur: (0.8, 1.0), Cover.pixelate: (0.9, 0.92), Cover.solid: (0.9, 0.92)}
FACE_EDGE = (0.62, 0.72)
RIGHT_BEHIND = 0.35  # of that radius, between the middles of two heads
CELLS = 4  # across a cover's shorter side, which on a head leaves about two across the face
# Even a head's mean colour tells people apart in photos of one sitting. So the cells lose some of their contrast, and
# each is changed at random by about these shares, in brightness and in each colour.
CONTRAST = 0.5
BRIGHTNESS_NOISE = 0.1
COLOUR_NOISE = 0.02
NOISE_CELLS = 8  # across, after which the noise repeats
BLURRED_CELL = 8  # pixels, at which size the cells are blurred
SHARE_SAMPLES = 200
STRIP_PIXELS = 2**20  # that are blended at once, which bounds the memory for a close-up


def head_place(square: Square, size: tuple[int, int], hide: bool, name: str | None = None) -> Place | None:
    """Return the place of the head around a face's square, unless it lies outside a picture of this size."""
    cos = math.cos(math.radians(square.angle))
    sin = math.sin(math.radians(square.angle))
    centre = np.array([square.x + HEAD_RISE * square.side * sin, square.y - HEAD_RISE * square.side * cos])
    width = math.hypot(HEAD_WIDTH * cos, HEAD_HEIGHT * sin)
    height = math.hypot(HEAD_WIDTH * sin, HEAD_HEIGHT * cos)
    reach = square.side / 2 * np.array([width, height])
    whole = np.rint([centre - reach, centre + reach]).astype(int)
    within = whole.clip(0, size)
    x0, y0, x1, y1 = within.ravel().tolist()
    left, top, right, bottom = np.abs(whole - within).ravel().tolist()
    return Place((x0, y0, x1, y1), hide, name, True, (left, top, right, bottom)) if x0 < x1 and y0 < y1 else None


def behind_faces(cover: Place, places: Sequence[Place]) -> Place | None:
    """Return a cover whose own face isn't clear, put behind the visible faces. Right behind one, it is needless."""
    visible = [place for place in places if not place.hide]
    x0, y0, x1, y1 = cover.whole_box
    if any(_radii(place.whole_box, (x0 + x1) / 2, (y0 + y1) / 2) < RIGHT_BEHIND for place in visible):
        return None
    return replace(cover, is_behind=any(_overlap(cover, place) for place in visible))


def draw(plane: Plane, places: Sequence[Place], style: Cover, seed: int = 0) -> None:
    """Draw one picture's covers. A head's cover spares the visible faces, except where its own face is before them.

    Whoever knew the `seed` could take the noise out of the covers again.
    """
    visible = [place for place in places if not place.hide]
    width, height = plane.shown_size
    for cover in places:
        x0, y0, x1, y1 = cover.box
        if x0 >= width or y0 >= height or x1 <= 0 or y1 <= 0:
            raise BadPlanError(f"the plan's box {list(cover.box)} lies outside the picture, of {width} x {height}")
        if cover.hide:
            _draw_one(plane, cover, [place for place in visible if _overlap(cover, place)], style, seed)


def covered_share(places: Sequence[Place], size: tuple[int, int]) -> float:
    """Return the share of a picture that the covers hide, from drawing them small."""
    samples = np.zeros((SHARE_SAMPLES, SHARE_SAMPLES), np.uint8)
    draw(Plane(samples, size, 255), places, Cover.solid)
    return float(samples.mean()) / 255


def _draw_one(plane: Plane, cover: Place, spared: Sequence[Place], style: Cover, seed: int) -> None:
    samples_per_pixel = np.divide(plane.samples.shape[1::-1], plane.shown_size)
    corners = np.reshape(cover.box, (2, 2)) * samples_per_pixel
    left, top = np.floor(corners[0]).clip(0).astype(int).tolist()
    right, bottom = np.ceil(corners[1]).astype(int).tolist()
    region = plane.samples[top:bottom, left:right]
    if style is Cover.solid:
        filling = np.broadcast_to(np.array(plane.grey, region.dtype), region.shape)
    else:
        filling = _enlarged(_disguised(_cells(region, cover), cover, plane, seed), region.shape, style)
    if not cover.is_ellipse:
        region[:] = filling
        return
    height, width = region.shape[:2]
    xs = ((left + 0.5 + np.arange(width)) / samples_per_pixel[0]).astype(np.float32)
    ys = ((top + 0.5 + np.arange(height)) / samples_per_pixel[1]).astype(np.float32)
    step = math.ceil(STRIP_PIXELS / width)
    for rows in (slice(start, start + step) for start in range(0, height, step)):
        opacity = _opacity(cover, spared, style, xs, ys[rows, None])
        opacity = opacity[..., None] if region.ndim == 3 else opacity
        original = region[rows].astype(np.float32)
        region[rows] = original + opacity * (filling[rows] - original) + 0.5


def _opacity(cover: Place, spared: Sequence[Place], style: Cover, xs: Floats, ys: Floats) -> Floats:
    radii = _radii(cover.whole_box, xs, ys)
    opacity = 1 - ramp(radii, *EDGES[style])
    for place in spared:
        opacity *= ramp(_radii(place.whole_box, xs, ys), *FACE_EDGE)
    return np.maximum(opacity, 1 - ramp(radii, *FACE_EDGE)) if spared and not cover.is_behind else opacity


def _cells(region: Array, cover: Place) -> Array:
    """Return the means of a few cells, which are all that a cover keeps of what it hides."""
    x0, y0, x1, y1 = cover.box
    cell = np.ptp(np.reshape(cover.whole_box, (2, 2)), axis=0).min() / CELLS
    columns, rows = np.clip(np.rint([(x1 - x0) / cell, (y1 - y0) / cell]), 1, region.shape[1::-1]).astype(int).tolist()
    return cv2.resize(np.ascontiguousarray(region), (columns, rows), interpolation=cv2.INTER_AREA)


def _disguised(cells: Array, cover: Place, plane: Plane, seed: int) -> Array:
    """Return the cells with less contrast, and with noise. A track's noise stays, so it can't be averaged away."""
    own_numbers = cover.box if cover.track is None else [cover.track]
    noise = np.random.default_rng([seed, *map(abs, own_numbers)]).normal(size=(NOISE_CELLS, NOISE_CELLS, 4))
    noise = noise[np.ix_(*(np.arange(length) % NOISE_CELLS for length in cells.shape[:2]))]
    values = np.atleast_3d(cells).astype(np.float64)
    mean = values.mean(axis=(0, 1))
    values = mean + CONTRAST * (values - mean)
    colours = values[..., :3]  # and not the opacity
    colours *= 1 + COLOUR_NOISE * noise[..., : colours.shape[2]]
    if not plane.is_chroma:
        colours *= 1 + BRIGHTNESS_NOISE * noise[..., 3:]
    return np.asarray(np.rint(values).clip(0, 2**plane.bits - 1), cells.dtype).reshape(cells.shape)


def _enlarged(cells: Array, shape: tuple[int, ...], style: Cover) -> Array:
    if style is Cover.pixelate:
        return cv2.resize(cells, shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    smooth = cv2.GaussianBlur(cv2.resize(cells, None, fx=BLURRED_CELL, fy=BLURRED_CELL), (0, 0), BLURRED_CELL / 3)
    return cv2.resize(smooth, shape[1::-1])


def _radii(box: Sequence[int], xs: Floats | float, ys: Floats | float) -> Floats:
    """Return how far points are from a box's middle: 1 on the ellipse that fits in it."""
    x0, y0, x1, y1 = box
    across = (2 * xs - x0 - x1) / max(x1 - x0, 1)
    down = (2 * ys - y0 - y1) / max(y1 - y0, 1)
    return np.asarray(np.sqrt(across**2 + down**2))


def _overlap(first: Place, second: Place) -> bool:
    return all(first.box[axis] < second.box[axis + 2] and second.box[axis] < first.box[axis + 2] for axis in (0, 1))
