"""Photos of a known head, laid on with its true shape, and what its textures show."""

from dataclasses import replace
from unittest.mock import patch

import cv2
import numpy as np

import enface
from enface.faces.measurement import HEAD_CENTRE
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.head.fitting.overlay import Overlay
from enface.head.reconstruction import fit_head
from enface.head.rendering import over
from enface.head.synthetic import synthetic_head
from enface.head.texture.baking import bake_texture
from enface.models.generic_head import generic_head
from enface.recognition.alignment import aligned_face
from tests.support import SEEDS

HEAD, SIZE, PIXELS_PER_MM = synthetic_head(SEEDS["Head A"]), (480, 480), 1.5
POINTS = HEAD.vertices[generic_head().landmarks]
PUPILS = POINTS[[[37, 38, 40, 41], [43, 44, 46, 47]]].mean(axis=1)
CHEEKS = PUPILS + np.array([[-8, 38, 0], [8, 38, 0]])
FOREHEAD, CROWN = np.array([0, -85.0, -8]), np.array([0, -135.0, 45])


def view_at(yaw):
    return View.framing(Pose(yaw), HEAD_CENTRE, SIZE, PIXELS_PER_MM)


def photo(yaw, light=None, mesh=HEAD):
    return Overlay.of(over(mesh.render(view_at(yaw), SIZE, light, 1), 200), view_at(yaw), mesh.vertices)


def with_disc(overlay, centre, radius_mm, colour):
    x, y, _ = overlay.view.project(centre[None])[0].round().astype(int).tolist()
    pixels = cv2.circle(overlay.pixels.copy(), (x, y), round(radius_mm * PIXELS_PER_MM), colour, -1)
    return Overlay.of(pixels, overlay.view, overlay.vertices)


def in_grey(overlay):
    return replace(overlay, pixels=cv2.cvtColor(overlay.pixels, cv2.COLOR_RGB2GRAY)[:, :, None].repeat(3, axis=2))


def baked(*overlays):
    return replace(HEAD, texture=bake_texture(overlays, 384).pixels)


def colours_at(mesh, points, yaw=0):
    x, y, _ = view_at(yaw).project(np.atleast_2d(points)).round().astype(int).T
    return cv2.blur(photo(yaw, mesh=mesh).pixels, (3, 3))[y, x].astype(float)


def aligned(picture):
    face = enface.find_faces(picture)[0]
    return aligned_face(face.pixels, face.landmarks.ibug, face.pose)


def unrestored(faces, size):
    """Return the head of real photos as it is before the restoring network."""
    with patch("enface.head.reconstruction.restored", lambda texture, *_: texture):
        return fit_head(faces, size)
