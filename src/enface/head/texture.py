"""One texture from all the photos of a head."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.spatial import KDTree

from enface.arrays import Floats, Pixels, ramp, unit
from enface.geometry.mesh import facing, unoccluded, vertex_normals
from enface.geometry.raster import Fragments, rasterise
from enface.head.overlay import Overlay
from enface.imaging.warps import blurred, cut_patch, filled, sample
from enface.models.generic_head import generic_head

PATTERN_FLOOR = 15  # grey levels; without it, fair hair over the usual dark hair would be many times too bright
COLLAR_MM, COLLAR_SLOPE = 125.0, 0.35  # a plane across the neck, below which photos mostly show clothes
MASK_MM = 2.0  # the size of a pixel in the masks that keep the background out


@dataclass(frozen=True, eq=False)
class Texture:
    pixels: Pixels  # square, laid out by the generic head's `corner_uv`
    seen: Floats  # for each texel, 1 where a photo saw it and 0 where it is mirrored or filled in
    seen_share: float  # of the whole head's surface
    face_seen_share: float


def bake_texture(
    overlays: Sequence[Overlay], size: int, preference: Sequence[float] | None = None, usual: Pixels | None = None
) -> Texture:
    """Blend the photos by visibility and angle, mirror what none saw, and fill the rest.

    The fill takes its pattern, such as the ears and the hairline, from the `usual` texture if there is one.
    """
    generic = generic_head()
    colours, trusts, weights, vertex_trusts = [], [], [], []
    for overlay, preferred in zip(overlays, preference or [1.0] * len(overlays), strict=True):
        colour, trust, weight, vertex_trust = _unwrapped(overlay, size)
        colours.append(colour)
        trusts.append(trust)
        weights.append(weight * preferred)
        vertex_trusts.append(vertex_trust)

    seen = np.max(trusts, axis=0)
    direct = colours[0] if len(colours) == 1 else _blended(_exposure_matched(colours, weights), weights)
    pattern = np.ones_like(direct) if usual is None else cv2.resize(usual, (size, size)) + np.float32(PATTERN_FLOOR)
    # What was seen only at a glancing angle is smeared, so a much better view of its twin takes its place.
    best = blurred(np.max(weights, axis=0), size / 150)
    kept = seen * ramp(best / best[:, ::-1], 0.12, 0.6)
    pixels = np.clip(_completed(direct, kept, pattern), 0, 255).astype(np.uint8)

    a, b, c = generic.vertices[generic.triangles].transpose(1, 0, 2)
    area = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    was_seen = np.max(vertex_trusts, axis=0)[generic.triangles].mean(axis=1) > 0.5
    face_area = area * generic.is_face[generic.triangles].all(axis=1)
    return Texture(pixels, seen, float(area @ was_seen / area.sum()), float(face_area @ was_seen / face_area.sum()))


@cache
def texels(size: int) -> Fragments:
    """Which point of the head each texel is."""
    corners = generic_head().corner_uv.reshape(-1, 2) * size - 0.5
    flat = np.column_stack([corners, np.zeros(len(corners))])
    return rasterise(flat, np.arange(len(flat)).reshape(-1, 3), (size, size))


@cache
def _choosing_normals() -> Floats:
    """Smooth normals for choosing between photos. Eyes and mouth move, so each comes whole from one photo."""
    generic = generic_head()
    neighbours = KDTree(generic.vertices).query(generic.vertices, k=24)[1]
    smooth = unit(vertex_normals(generic.vertices, generic.triangles)[neighbours].mean(axis=1))
    mobile = ramp(KDTree(generic.points[36:]).query(generic.vertices)[0], 16, 7)[:, None]
    return unit(smooth * (1 - mobile) + mobile * [0, 0, -1])


def _unwrapped(overlay: Overlay, size: int) -> tuple[Floats, Floats, Floats, Floats]:
    """One photo in the texture's layout: colour, trust from 0 to 1 and blending weight; and trust by vertex."""
    generic, view = generic_head(), overlay.view
    projected = view.project(overlay.vertices)
    cosine = facing(overlay.vertices, vertex_normals(overlay.vertices, generic.triangles), view)
    smooth_cosine = facing(overlay.vertices, _choosing_normals(), view)
    visible = unoccluded(projected, projected, generic.triangles, 256)
    _, y, z = generic.vertices.T
    above_collar = ramp(y + COLLAR_SLOPE * z, COLLAR_MM, COLLAR_MM - 15)
    trust = visible * above_collar * ramp(np.maximum(cosine, smooth_cosine - 0.45), 0.1, 0.32)
    weight = (0.02 + np.maximum(cosine + 2 * smooth_cosine, 0) / 3) ** 3

    # Sample at about the texture's own resolution, so that a large photo doesn't alias.
    step = max(view.pixels_per_mm / (size / 280), 1.0)
    corner = projected[:, :2].min(axis=0) - 1
    width, height = (np.ptp(projected[:, :2], axis=0) / step).astype(int) + 4
    patch = cut_patch(overlay.pixels, np.column_stack([step * np.eye(2), corner]), (width, height))
    at_texel = texels(size).interpolate(np.column_stack([projected[:, :2], trust, weight]), generic.triangles)
    colour = sample(patch, (at_texel[:, :, :2] - corner.astype(np.float32)) / step).astype(np.float32)

    origin, foreground = _foreground(overlay, projected)
    to_mask = np.float32(1 / (MASK_MM * view.pixels_per_mm))
    texel_trust = at_texel[:, :, 2] * sample(foreground, (at_texel[:, :, :2] - origin) * to_mask)
    texel_trust = np.minimum(texel_trust, ramp(blurred(texel_trust, size / 170), 0.35, 0.9))
    vertex_trust = trust * sample(foreground, (projected[None, :, :2] - origin) * to_mask)[0]
    return colour, texel_trust, texel_trust**2 * at_texel[:, :, 3] + 1e-9, vertex_trust


def _foreground(overlay: Overlay, projected: Floats) -> tuple[Floats, Floats]:
    """A small mask, and its corner in the photo: 0 at the head's rim, off the photo, and on the backdrop."""
    generic, step = generic_head(), MASK_MM * overlay.view.pixels_per_mm
    origin = projected[:, :2].min(axis=0) - 30 * step
    small = np.column_stack([(projected[:, :2] - origin) / step, projected[:, 2]])
    size = (int(small[:, 0].max()) + 30, int(small[:, 1].max()) + 30)
    photo_from_mask = np.column_stack([step * np.eye(2), origin])
    picture = cut_patch(overlay.pixels, photo_from_mask, size).astype(np.float32)
    where = np.mgrid[: size[1], : size[0]][::-1].transpose(1, 2, 0) * step + origin
    in_photo = ((where >= 0) & (where <= np.array(overlay.pixels.shape[1::-1]) - 1)).all(axis=2)

    seen = rasterise(small, generic.triangles, size)
    inside_mm = MASK_MM * cv2.distanceTransform(seen.covered.view(np.uint8), cv2.DIST_L2, 3)
    outside_mm = MASK_MM * cv2.distanceTransform((~seen.covered).view(np.uint8), cv2.DIST_L2, 3)
    # The fit is surest on the face, so the backdrop can reach less far into it than into scalp, ears and neck.
    on_face = seen.interpolate(generic.is_face[:, None].astype(np.float32), generic.triangles)[:, :, 0]
    beyond_hair = in_photo & (outside_mm > 35)
    suspect = np.zeros(size[::-1], np.float32)
    if beyond_hair.any():
        unlike = np.abs(picture - filled(picture, beyond_hair.astype(np.float32))).max(axis=2)
        like = (unlike < 22) & (inside_mm < 24 - 14 * on_face)
        regions = cv2.connectedComponents(like.view(np.uint8))[1]
        backdrop = like & np.isin(regions, regions[like & (outside_mm > 20)])
        suspect = cv2.dilate(backdrop.astype(np.float32), np.ones((3, 3), np.uint8)).astype(np.float32)
    kept = ramp(inside_mm, 2.0, 6.0) * (1 - suspect) * in_photo
    return origin.astype(np.float32), kept.astype(np.float32)


def _exposure_matched(colours: list[Floats], weights: list[Floats]) -> list[Floats]:
    """Scale each photo's channels so that all agree, in the least squares of the logarithms, where they overlap."""
    count = len(colours)
    system, target = 1e-3 * np.eye(count), np.zeros((count, 3))
    for first in range(count):
        for second in range(first):
            overlap = np.minimum(weights[first], weights[second])[::4, ::4].ravel()
            means = [overlap @ (colours[k][::4, ::4].reshape(-1, 3) + 1) for k in (first, second)]
            pair = np.eye(count)[first] - np.eye(count)[second]
            strength = 1000 * overlap.mean()
            system += strength * np.outer(pair, pair)
            target += strength * np.outer(pair, np.log(means[1] / means[0]))
    gains = np.exp(np.linalg.solve(system, target)).astype(np.float32)
    return [colour * gain for colour, gain in zip(colours, gains, strict=True)]


def _blended(colours: list[Floats], weights: list[Floats]) -> Floats:
    """Blend shading widely, so that no seam shows, and detail narrowly, so that nothing is doubled."""
    sigma = len(colours[0]) / 80
    shading, detail = np.zeros_like(colours[0]), np.zeros_like(colours[0])
    strongest = np.max(weights, axis=0)
    wide = [(weight / strongest)[:, :, None] for weight in weights]
    narrow = [weight**4 for weight in wide]
    for colour, weight, widely, narrowly in zip(colours, weights, wide, narrow, strict=True):
        usable = np.sqrt(np.sqrt(weight)) ** 2
        smooth = blurred(colour * usable[:, :, None], sigma) / blurred(usable, sigma)[:, :, None]
        shading += smooth * widely
        detail += (colour - smooth) * narrowly
    blend: Floats = shading / np.sum(wide, axis=0) + detail / np.sum(narrow, axis=0)
    return np.maximum(blend, 0)


def _completed(direct: Floats, seen: Floats, pattern: Floats) -> Floats:
    """Mirror what only the other side shows, relit to meet its neighbours, and fill what is left."""
    both = np.minimum(seen, seen[:, ::-1])
    relighting = np.exp(filled(np.log((direct + 8) / (direct[:, ::-1] + 8)), both * 0.02))
    mirrored = (direct[:, ::-1] + 8) * relighting - 8
    borrowed = np.maximum(seen[:, ::-1] - seen, 0)[:, :, None]
    known = seen[:, :, None] + borrowed
    colour = (direct * seen[:, :, None] + mirrored * borrowed) / np.maximum(known, 1e-6)
    # The texture's two edges meet at the back of the head, so there the fill must equal its mirror image.
    guess = filled(colour / pattern, known[:, :, 0] ** 2)
    far = ramp(blurred(known[:, :, 0], len(seen) / 25), 0.35, 0.0)[:, :, None]
    guess += far * (blurred((guess + guess[:, ::-1]) / 2, len(seen) / 60) - guess)
    guess *= pattern
    return guess + known * (colour - guess)
