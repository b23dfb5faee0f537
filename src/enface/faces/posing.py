"""A face's pose from its dense points, starting from the rotation that the landmark network's depths give."""

import math

import numpy as np

from enface.arrays import Floats
from enface.geometry.camera import Camera, View

TOLERANCE_RADIANS, MAX_STEPS = 1e-3, 20  # the step after one this small would be far smaller
EYE = np.eye(3)
CROSS = np.cross(EYE[:, None], EYE).transpose(0, 2, 1)  # CROSS[k] @ v is axis k × v


def view_near(model: Floats, points: Floats, weights: Floats, camera: Camera, start: Floats) -> View:
    """Return what `geometry.ray_pose.pose_from_rays` converges to from `start`, without any compiled loop.

    With the translation at its best, Eq. 3's cost is a quadratic form in the rotation's nine entries. So the points
    are summed once, and a few Gauss-Newton steps on a 9 × 9 matrix do the rest.
    """
    rays, total = camera.rays(points), weights.sum()
    centre = weights @ model / total
    centred = model - centre
    along = (rays[:, :, None] * centred[:, None, :]).reshape(-1, 9)  # along @ R.ravel() is ray · (R @ point)
    weighted = weights[:, None] * along
    spread = (EYE[:, None, :, None] * ((weights * centred.T) @ centred)[:, None]).reshape(9, 9) - along.T @ weighted
    pull = rays.T @ weighted
    shifts = np.linalg.solve(total * EYE - (weights * rays.T) @ rays, pull)
    cost, rotation = spread - pull.T @ shifts, start
    for _ in range(MAX_STEPS):
        tangents = (CROSS @ rotation).reshape(3, 9)
        slopes = tangents @ cost
        turn = np.linalg.solve(slopes @ tangents.T, -slopes @ rotation.ravel())
        rotation = _cayley(turn) @ rotation
        if math.hypot(*turn.tolist()) < TOLERANCE_RADIANS:
            break
    entries = rotation.ravel()
    whole, left = entries @ spread @ entries, entries @ cost @ entries
    slide = whole / max(whole - left, 1e-12)  # as in `solve_pose`: Eq. 3 alone puts a noisy face too near
    return View(camera, rotation, slide * (shifts @ entries) - rotation @ centre)


def _cayley(turn: Floats) -> Floats:
    """Return the rotation about a vector, by nearly its length in radians."""
    cross = (turn @ CROSS.reshape(3, 9)).reshape(3, 3)
    rotation: Floats = EYE + (cross + cross @ cross / 2) / (1 + turn @ turn / 4)
    return rotation
