"""Pose from projection rays: the innermost layer of MBLPE (multi-view paper, §3.1)."""

from dataclasses import dataclass

import numpy as np

from enface.arrays import Floats
from enface.errors import BadArgumentError
from enface.geometry.alignment import nearest_rotation
from enface.geometry.camera import Camera, View
from enface.geometry.pose import Pose
from enface.jit import compiled

MIN_POINTS = 4
FROM_BEHIND_DEGREES = 125.0  # well past a profile
# Near-orthographic views admit a depth-flipped pose, so a cold start tries both sides of each axis.
_COLD_STARTS = [Pose(yaw, pitch).rotation for yaw in (-60, 0, 60) for pitch in (-25, 25)]


@dataclass(frozen=True, eq=False)
class RayPose:
    view: View
    cost: float  # Eq. 3's ε² over the squared distance, so that it measures the error in the photo
    iterations: int
    converged: bool


def pose_from_rays(
    model: Floats,
    points: Floats,
    weights: Floats,
    camera: Camera,
    start: Floats | None = None,
    tolerance_degrees: float = 0.005,
    max_iterations: int = 400,
    frontal_pull: float = 0.0,
) -> RayPose:
    """Minimise Σ weight · |distance of R · model + t from its ray|² (Eq. 3).

    `model` is (N, 3) in mm, `points` (N, 2) in pixels and `weights` (N,), 0 where hidden.
    `start` is a rotation near the answer, if one is known. `frontal_pull`, in mm², adds that much
    of the squared distance between the unit vectors along the head's z axis and along the line of sight.
    """
    problem = (np.ascontiguousarray(model, np.float64), camera.rays(points), weights.astype(np.float64))
    if not _shows_enough(*problem[1:]):
        raise BadArgumentError(f"a pose needs at least {MIN_POINTS} distinct visible points")
    tolerance = np.radians(tolerance_degrees)
    solutions = [
        solve_pose(*problem, np.ascontiguousarray(rotation, np.float64), frontal_pull, tolerance, max_iterations)
        for rotation in (_COLD_STARTS if start is None else [start])
    ]
    # A ray is a whole line, so an upside-down head behind the camera fits it too.
    rotation, translation, cost, iterations = min(solutions, key=lambda found: (found[1][2] <= 0, found[2]))
    return RayPose(View(camera, rotation, translation), cost, iterations, iterations < max_iterations)


def is_seen_from_behind(model: Floats, points: Floats, weights: Floats, camera: Camera) -> bool:
    """Return whether the points fit the model best from behind, as they do when they or its axes are mirrored."""
    front, back = (pose_from_rays(each, points, weights, camera) for each in (model, model * [-1, 1, -1]))
    return (front.view.pose.turn if front.cost < back.cost else 180 - back.view.pose.turn) > FROM_BEHIND_DEGREES


@compiled
def _shows_enough(rays: Floats, weights: Floats) -> bool:
    visible = rays[weights > 0]
    return len(visible) >= MIN_POINTS and bool((visible != visible[0]).any())


@compiled
def solve_pose(
    model: Floats,
    rays: Floats,
    weights: Floats,
    rotation: Floats,
    frontal_pull: float,
    tolerance: float,
    max_iterations: int,
) -> tuple[Floats, Floats, float, int]:
    """Repeat the three linear stages, none of which can raise the cost. Return R, t, cost and iterations."""
    weighted_rays = rays * weights.reshape(-1, 1)
    # Eq. 6 prints the inverse inside this sum, where each term is singular.
    inverse = np.linalg.inv(weights.sum() * np.eye(3) - weighted_rays.T @ rays)
    centre = weights @ model / weights.sum()
    centred = model - centre
    turned = np.empty_like(model)
    iterations, step = 0, np.inf
    while True:
        pull = np.zeros(3)
        for j in range(len(model)):
            along = 0.0
            for k in range(3):
                turned[j, k] = (
                    rotation[k, 0] * centred[j, 0] + rotation[k, 1] * centred[j, 1] + rotation[k, 2] * centred[j, 2]
                )
                along += rays[j, k] * turned[j, k]
            for k in range(3):
                pull[k] += along * weighted_rays[j, k]
        shift = inverse @ pull  # Eq. 6

        cost, covariance = 0.0, np.zeros((3, 3))
        for j in range(len(model)):
            depth = 0.0  # Eq. 7
            for k in range(3):
                depth += rays[j, k] * (turned[j, k] + shift[k])
            for k in range(3):
                on_ray = depth * rays[j, k] - shift[k]  # Eq. 9
                cost += weights[j] * (on_ray - turned[j, k]) ** 2
                for m in range(3):
                    covariance[k, m] += weights[j] * on_ray * centred[j, m]
        if step < tolerance or iterations == max_iterations:
            break

        covariance[:, 2] += frontal_pull * shift / np.sqrt(shift @ shift)
        previous, rotation = rotation, np.ascontiguousarray(nearest_rotation(covariance))  # Eq. 8
        step = np.sqrt(((rotation - previous) ** 2).sum() / 2)
        iterations += 1

    # Rays draw together toward the camera, so Eq. 3 puts a noisy face too near. Slide it to where the
    # error in the photo is least; left alone, the bias makes an adapted model deeper at every pass.
    along_rays = (rays * turned).sum(axis=1)
    spread = weights @ ((turned * turned).sum(axis=1) - along_rays**2)
    slide = spread / max(spread - cost, 1e-12)
    shift *= slide
    return rotation, shift - rotation @ centre, cost * slide / (shift @ shift), iterations
