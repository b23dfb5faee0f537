"""A model's pose from the rays through its points in a photo (multi-view paper, §3.1).

The paper repeats three stages: the best translation (Eq. 6), depths (Eq. 7) and rotation (Eq. 8). The first two are
linear in the rotation, so they are solved once, which makes the cost a quadratic form in its nine entries. A few
Gauss–Newton steps then reach the rotation that Eq. 8 converges to.
"""

from itertools import product

import numpy as np

from enface.errors import BadArgumentError
from enface.geometry.camera import Camera, View
from enface.geometry.pose import Pose
from enface.support.arrays import Floats, unit

MIN_POINTS = 4
TOLERANCE_RADIANS, MAX_STEPS = 1e-3, 50
FROM_BEHIND_DEGREES = 125.0  # well past a profile
# Near-orthographic views admit a depth-flipped pose, so a cold start tries both sides of each axis, each way up.
COLD_STARTS = np.array([Pose(*angles).rotation for angles in product((-60, 0, 60), (-25, 25), (0, 90, 180, -90))])
EYE = np.eye(3)
CROSS = np.cross(EYE[:, None], EYE).transpose(0, 2, 1)  # CROSS[k] @ v is axis k × v


def solve_poses(
    models: Floats, rays: Floats, weights: Floats, starts: Floats, frontal_pull: float = 0.0, damping: float = 1.0
) -> tuple[Floats, Floats, Floats]:
    """Minimise Σ weight · |distance of R · model + t from its ray|² (Eq. 3), from the rotations `starts` (M, 3, 3).

    `models` (N, 3) in mm, unit `rays` (N, 3) and `weights` (N,) may each have a first axis of M too. `frontal_pull`,
    in mm², adds that much of the squared distance between the head's z axis and the line of sight. `damping` times the
    cost shortens each step, which keeps it from overshooting where the points fit badly.
    Returns each R and t, and the cost over the squared distance, which measures the error in the photo.
    """
    weights = weights[..., None]
    total = weights.sum(axis=-2, keepdims=True)
    centre = weights.mT @ models / total
    centred = models - centre
    along = rays[..., None] * centred[..., None, :]
    along = along.reshape(*along.shape[:-2], 9)  # along @ R.ravel() is ray · (R @ point)
    weighted, scatter = weights * along, (weights * centred).mT @ centred
    spread = (EYE[:, None, :, None] * scatter[..., None, :, None, :]).reshape(-1, 9, 9) - along.mT @ weighted
    pull = rays.mT @ weighted
    shifts = np.linalg.solve(total * EYE - (weights * rays).mT @ rays, pull)  # Eq. 6, with the sum inverted
    form, rotations = spread - pull.mT @ shifts, starts
    sight = unit(weights.mT @ rays).mT
    for _ in range(MAX_STEPS):
        entries, tangents = rotations.reshape(-1, 9, 1), (CROSS @ rotations[:, None]).reshape(-1, 3, 9)
        slopes = form @ entries
        curvature = tangents @ form @ tangents.mT + (damping * entries.mT @ slopes + 1e-6) * EYE
        if frontal_pull:
            slopes[:, 2::3] -= frontal_pull * sight
            curvature += frontal_pull * EYE
        turns = np.linalg.solve(curvature, -tangents @ slopes)
        cross, squares = (turns.mT @ CROSS.reshape(3, 9)).reshape(-1, 3, 3), turns.mT @ turns
        rotations = (EYE + (cross + cross @ cross / 2) / (1 + squares / 4)) @ rotations  # Cayley's formula
        if squares.max() < TOLERANCE_RADIANS**2:
            break
    # Rays draw together toward the camera, so Eq. 3 puts a noisy face too near. Slide it to where the error in the
    # photo is least; otherwise an adapted model gets deeper at every pass.
    entries = rotations.reshape(-1, 9, 1)
    whole, left = entries.mT @ spread @ entries, entries.mT @ form @ entries
    slide = whole / np.maximum(whole - left, 1e-12)
    shift = slide * (shifts @ entries)
    return rotations, (shift - rotations @ centre.mT)[:, :, 0], (left * slide / (shift.mT @ shift)).ravel()


def pose_from_rays(model: Floats, points: Floats, weights: Floats, camera: Camera, start: Floats | None = None) -> View:
    """Return the view that best shows `model` (N, 3) at `points` (N, 2), from a rotation near it if one is known."""
    return _best(model, points, weights, camera, start)[0]


def is_seen_from_behind(model: Floats, points: Floats, weights: Floats, camera: Camera) -> bool:
    """Return whether the points fit the model best from behind, as they do when they or its axes are mirrored."""
    (front, cost), (back, back_cost) = (_best(each, points, weights, camera) for each in (model, model * [-1, 1, -1]))
    return (front.pose.turn if cost < back_cost else 180 - back.pose.turn) > FROM_BEHIND_DEGREES


def _best(
    model: Floats, points: Floats, weights: Floats, camera: Camera, start: Floats | None = None
) -> tuple[View, float]:
    if start is None and len(np.unique(points[weights > 0], axis=0)) < MIN_POINTS:
        raise BadArgumentError(f"a pose needs at least {MIN_POINTS} distinct visible points")
    starts = COLD_STARTS if start is None else start[None]
    rotations, translations, costs = solve_poses(
        model, camera.rays(points), weights, starts, damping=float(start is None)
    )
    best = np.lexsort((costs, translations[:, 2] <= 0))[0]  # a head upside down behind the camera fits the rays too
    return View(camera, rotations[best], translations[best]), float(costs[best])
