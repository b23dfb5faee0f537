"""Correcting the surface of a face that was only seen from the side. docs/correction.md describes the network.

Landmarks leave the fit a mm or two off the true surface. From the front that hardly shows, but from the side each mm
of depth moves a brow or a nostril sideways in the texture. The photo's shading and its two halves tell what is left.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from enface.arrays import Floats, Pixels, ramp
from enface.geometry.alignment import Similarity
from enface.head.canvas import HEIGHT, Canvas, planes_of
from enface.head.dense_fit import DenseFit
from enface.head.overlay import Overlay
from enface.head.texture import bake_texture, reference_photo
from enface.imaging.warps import blurred, filled, sample
from enface.models.generic_head import generic_head
from enface.models.runtime import OnnxNetwork
from enface.models.shipped import TRAINED

RISING_YAWS, FALLING_YAWS = (20.0, 30.0), (68.0, 55.0)  # in a profile, the far half no longer shows
STRIDE = 4  # pixels of the canvas to a cell of the network's answer
TEXTURE_SIZE = 256
STRENGTH = 0.8


def corrected(fit: DenseFit, overlays: Sequence[Overlay]) -> tuple[Floats, list[Overlay]]:
    """Return the head's vertices without expression, and its overlays moved to where their photos show them."""
    strengths = [strength_at(overlay) for overlay in overlays]
    if strengths[reference_photo(overlays)] == 0:
        return fit.neutral, list(overlays)
    moved, changes = list(overlays), []
    for photo in np.flatnonzero(strengths).tolist():
        vertices = fit.vertices_in(photo)
        moved[photo] = _moved(overlays[photo], strengths[photo] * _offsets(overlays[photo], vertices))
        changes.append(strengths[photo] / STRENGTH * _reach() * (placed(moved[photo].vertices, vertices) - vertices))
    return fit.neutral + np.mean(changes, axis=0), moved


def strength_at(overlay: Overlay) -> float:
    turn = np.abs(overlay.view.pose.yaw)
    return STRENGTH * float(ramp(turn, *RISING_YAWS) * ramp(turn, *FALLING_YAWS))


def photo_planes(canvas: Canvas, overlay: Overlay) -> Pixels:
    return planes_of(canvas, bake_texture([overlay], TEXTURE_SIZE), overlay)


def signs(overlay: Overlay) -> Floats:
    """Return what takes the network's five offsets to and from the canvas, which may be mirrored."""
    mirror = -1 if overlay.view.pose.yaw > 0 else 1
    return np.array([mirror, 1, mirror, 1, 1])


def placed(vertices: Floats, onto: Floats) -> Floats:
    """Return a head moved, turned and scaled until its face lies on another's."""
    front = generic_head().is_face & (generic_head().vertices[:, 2] < 35)
    return Similarity.fit(vertices[front], onto[front])(vertices)


def _offsets(overlay: Overlay, vertices: Floats) -> Floats:
    """Return (V, 5) mm: how far each vertex must move along the photo's x and y, and along the head's x, y and z."""
    canvas = Canvas.facing(overlay, vertices)
    [answer] = _network()(photo_planes(canvas, overlay)[None])
    on_head = canvas.drawn.covered.reshape(HEIGHT // STRIDE, STRIDE, -1, STRIDE).all(axis=(1, 3))
    cells = blurred(filled(answer[0].transpose(1, 2, 0), np.asarray(on_head, np.float32)), 0.6)
    where = (canvas.projected[None, :, :2] + 0.5) / STRIDE - 0.5
    offsets = np.column_stack([sample(plane, where)[0] for plane in np.ascontiguousarray(cells.transpose(2, 0, 1))])
    faded: Floats = offsets * signs(overlay) * _reach()
    return faded


def _moved(overlay: Overlay, offsets: Floats) -> Overlay:
    """The photo's offsets say where each vertex shows, and the head's how far away it is."""
    view = overlay.view
    projected = view.project(overlay.vertices)
    projected += np.column_stack([offsets[:, :2] * view.pixels_per_mm, offsets[:, 2:] @ view.rotation[2]])
    return replace(overlay, vertices=view.to_head(view.camera.unproject(projected)))


def _reach() -> Floats:
    """Return (V, 1): 1 on the face, falling to 0 toward the ears and the neck."""
    _, y, z = generic_head().vertices.T
    return (ramp(z, 85, 45) * ramp(y, 105, 85))[:, None]


@cache
def _network() -> OnnxNetwork:
    return OnnxNetwork((TRAINED / "correction.onnx").read_bytes(), "cpu")
