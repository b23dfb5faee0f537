"""Dense matches between two photos of a head, which give its depth as a stereo pair does.

Both photos are drawn into the view between them, through the head as it is fitted so far. Where that head is right the
two pictures agree, and elsewhere the optical flow between them measures its error.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from enface.geometry.camera import View
from enface.geometry.mesh import SurfacePoints, facing, unoccluded, vertex_normals
from enface.geometry.raster import Fragments, rasterise
from enface.head.anatomy import on_bare_face, openings
from enface.head.fitting.dense_fit import Measurements
from enface.imaging.warps import blurred, cut_patch, sample
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Mask, Pixels, ramp, unit

MIN_VERTICES = 100
MARGIN_MM = 8
DETAIL_MM = 1.7  # only finer things are matched, such as pores and hairs, since the shading moves as a head turns
MIN_FACING = 0.3
WINDOW_MM = 3.0
SPACING_MM = 5
MIN_CORRELATION = 0.5
LEAST_SIGMA_MM = 0.5
NOISE = 0.15  # scales the error that a weak correlation implies


@dataclass(frozen=True, eq=False)
class Sight:
    """A photo with the head on it."""

    pixels: Pixels
    view: View
    vertices: Floats


def match(first: Sight, second: Sight) -> tuple[Measurements, Measurements] | None:
    """Return measurements in each photo whose residuals are equal on the true head, or None if nothing matches."""
    triangles = generic_head().triangles
    in_both = _usable(first) * _usable(second)
    if np.count_nonzero(in_both > 0.5) < MIN_VERTICES:
        return None
    drawn = _between(first, second, in_both > 0.5)
    usable = drawn.interpolate(in_both[:, None], triangles)[:, :, 0] > 0.5
    if not usable.any():
        return None
    places = [drawn.interpolate(each.view.project(each.vertices)[:, :2], triangles) for each in (first, second)]
    pictures = [_fine_detail(*each, usable) for each in zip((first, second), places, strict=True)]
    flow = _flow(*pictures)
    followed = sample(pictures[1], np.indices(usable.shape[::-1], np.float32).T + flow)

    correlation = _windowed(pictures[0] * followed) / np.sqrt(
        _windowed(pictures[0] ** 2) * _windowed(followed**2) + 1e-6
    )
    chosen = np.zeros_like(usable)
    chosen[::SPACING_MM, ::SPACING_MM] = True
    chosen &= (cv2.erode(usable.view(np.uint8), np.ones((5, 5), np.uint8)) > 0) & (correlation > MIN_CORRELATION)
    if not chosen.any():
        return None
    whitening = _whitening(pictures[0], followed, chosen, correlation[chosen])
    anchors = SurfacePoints(triangles[drawn.triangle[chosen]], drawn.barycentric[chosen]).twice()

    def measurements(sight: Sight, in_photo: Floats, shift: Floats) -> Measurements:
        photo_from_between = np.stack([np.gradient(in_photo, axis=axis)[chosen] for axis in (1, 0)], axis=-1)
        direction = (whitening @ np.linalg.inv(photo_from_between + 1e-6 * np.eye(2))).reshape(-1, 2)
        now = (direction * sight.view.project(anchors.on(sight.vertices))[:, :2]).sum(axis=1)
        return Measurements(anchors, direction, now + (whitening @ shift[:, :, None]).ravel(), np.ones(len(now)))

    return measurements(first, places[0], 0 * flow[chosen]), measurements(second, places[1], flow[chosen])


def _between(first: Sight, second: Sight, wanted: Mask) -> Fragments:
    """Return the wanted vertices as seen from halfway between the two cameras, without perspective, at 1 mm a pixel."""
    away = -unit(unit(first.view.eye) + unit(second.view.eye))
    right = unit(np.cross([0, 1, 0], away))
    turned = ((first.vertices + second.vertices) / 2) @ np.array([right, np.cross(away, right), away]).T
    width, height, _ = (np.ptp(turned[wanted], axis=0).astype(int) + 2 * MARGIN_MM).tolist()
    return rasterise(turned - turned[wanted].min(axis=0) + MARGIN_MM, generic_head().triangles, (width, height))


def _usable(sight: Sight) -> Floats:
    """Return 1 for the vertices of the face's skin that the photo shows well. Eyes and teeth move by themselves."""
    triangles = generic_head().triangles
    projected = sight.view.project(sight.vertices)
    cosines = facing(sight.vertices, vertex_normals(sight.vertices, triangles), sight.view)
    in_photo = ((projected[:, :2] >= 0) & (projected[:, :2] < sight.pixels.shape[1::-1])).all(axis=1)
    usable: Floats = on_bare_face() * in_photo * ramp(cosines, MIN_FACING - 0.15, MIN_FACING + 0.15)
    usable[[opening.hub for opening in openings()]] = 0
    return usable * unoccluded(projected, projected, triangles)


def _fine_detail(sight: Sight, places: Floats, usable: Mask) -> Floats:
    """Return the photo's brightness at the places, less its local mean and over its local spread."""
    step = max(sight.view.pixels_per_mm / 2, 1.0)  # a large photo is shrunk first
    left, top, *span = cv2.boundingRect(places[usable])
    corner = np.array([left, top]) - 4 * step
    width, height = (np.array(span) / step).astype(int) + 9
    patch = cut_patch(sight.pixels, np.column_stack([step * np.eye(2), corner]), (width, height))
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = blurred(grey, max(0.4 * sight.view.pixels_per_mm / step, 0.3))
    brightness = np.log(sample(grey, (places - corner) / step) + 10)
    weight = blurred(usable.astype(np.float32), DETAIL_MM) + 1e-4
    detail = (brightness - blurred(brightness * usable, DETAIL_MM) / weight) * usable
    return np.asarray(detail / np.sqrt(blurred(detail**2, DETAIL_MM) / weight + 0.01**2), np.float32)


def _flow(first: Floats, second: Floats) -> Floats:
    """Return where each pixel of the first picture is in the second, by dense inverse search (Kroeger, 2016)."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(0)
    search.setPatchSize(12)
    search.setPatchStride(6)
    search.setGradientDescentIterations(8)
    search.setVariationalRefinementIterations(0)
    first_levels, second_levels = (np.clip(128 + 40 * each, 0, 255).astype(np.uint8) for each in (first, second))
    return np.asarray(search.calc(first_levels, second_levels, np.empty(0, np.float32)), np.float32)


def _windowed(picture: Floats) -> Floats:
    return blurred(picture, WINDOW_MM)


def _whitening(first: Floats, second: Floats, chosen: Mask, correlation: Floats) -> Floats:
    """Return (N, 2, 2): the axes of each match's error, over their sigmas. Along an edge a match says little."""
    slopes = [np.gradient(each)[::-1] for each in (first, second)]
    tensor = np.array([[_windowed(ours * theirs)[chosen] for ours in slopes[0]] for theirs in slopes[1]]).T
    strengths, axes = np.linalg.eigh((tensor + tensor.mT) / 2)
    correlation = np.minimum(correlation, 0.97)[:, None]
    sigmas = np.sqrt(LEAST_SIGMA_MM**2 + NOISE * (1 / correlation - 1) / np.maximum(strengths, 1e-4))
    whitening: Floats = axes.mT / sigmas[:, :, None]
    return whitening
