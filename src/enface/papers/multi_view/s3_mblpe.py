"""Model-based linear pose estimation (multi-view paper, §3): a pose for each photo and one adapted model.

The three layers take turns lowering one cost, so no pass can undo another's work:

    Σ weight · |distance of R · (S · generic + local) + t from its ray|² / noise²
        + |S − 1|² / spread² + |local|² / spread² + Σ turn² / spread²

The paper has the first term alone, and drifts on noisy points. The last term is there because a flatter
head that turns further fits almost equally well. Size and origin can't be seen, so they are held.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from enface.errors import BadArgumentError
from enface.faces.face import Face
from enface.geometry.camera import Camera, View
from enface.geometry.pose import Pose
from enface.geometry.ray_pose import pose_from_rays, solve_poses
from enface.geometry.rbf import rbf_matrix
from enface.models.generic_head import generic_head
from enface.papers.multi_view.settings import DEFAULT, Settings
from enface.support.arrays import Floats, Indices, unit

OPEN_MOUTH_RATIO = 6.0
BROWS_EYES_AND_NOSE = slice(17, 48)
DEFORMATION_REACH_MM = 40.0
MAX_SCALINGS, TOLERANCE_MM = 8, 0.03
NO_PRIOR_PULL = 1e-3  # one photo leaves each point's depth open, so without any pull there is no solution
MIN_NOISE_MM = 1.5  # a network's errors are smooth, so its residuals understate them


@dataclass(frozen=True, eq=False)
class ImagePoints:
    """The model's points in one photo."""

    points: Floats  # (N, 2) pixels
    weights: Floats  # (N,) the paper's λ: 0 where a point is hidden or not rigid
    camera: Camera
    rotation: Floats | None = None  # a first guess, if there is one

    @classmethod
    def of(cls, face: Face) -> "ImagePoints":
        """Return the 68 points under the paper's rule that an open mouth leaves the rigid body, with the jaw."""
        weights = face.weights
        if mouth_is_open(face.landmarks.points):
            upper = np.zeros(68)
            upper[BROWS_EYES_AND_NOSE] = weights[BROWS_EYES_AND_NOSE]
            weights = upper
        if np.count_nonzero(weights > 0.01) < 8:  # nearly all is off the photo: the network's guesses must do
            weights = weights + 0.01
        return cls(face.landmarks.ibug, weights, face.view.camera, face.view.rotation)


@dataclass(frozen=True, eq=False)
class MblpeFit:
    points: Floats  # (N, 3) the adapted model
    scale: Floats  # (3,) the paper's S
    views: list[View]
    residuals: list[float]  # for each photo, the weighted root mean square error in pixels
    costs: list[float]  # before the first outer pass, and after each
    converged: bool

    @property
    def poses(self) -> list[Pose]:
        return [view.pose for view in self.views]


def mouth_is_open(points: Floats) -> bool:
    """Return the paper's test. Give it points with depth, because a profile's mouth has no width in the photo."""
    width, gap = np.linalg.norm(points[[48, 62]] - points[[54, 66]], axis=1)
    return bool(width < OPEN_MOUTH_RATIO * gap)


def fit_faces(faces: Sequence[Face], settings: Settings = DEFAULT) -> MblpeFit:
    """Adapt the generic head's 68 points to one person's faces."""
    generic = generic_head()
    return mblpe([ImagePoints.of(face) for face in faces], generic.points, generic.dense_mirror[:68], settings)


def deformed_head(points: Floats) -> Floats:
    """Return the whole mesh (V, 3) through the adapted 68 points, by radial basis functions (§3.3)."""
    generic = generic_head()
    return generic.vertices + _deformation() @ (points - generic.points)


@cache
def _deformation() -> Floats:
    generic = generic_head()
    return rbf_matrix(generic.points, generic.vertices, DEFORMATION_REACH_MM, affine=True)


def mblpe(
    observations: Sequence[ImagePoints],
    generic: Floats,
    mirror: Indices | None,
    settings: Settings = DEFAULT,
    noise_mm: float | None = None,
) -> MblpeFit:
    """Adapt the points `generic` (N, 3), in mm, to the observations, and pose them in each.

    `mirror` (N,) gives each point's twin across x = 0, which keeps the model symmetric. With None, it is free.
    `noise_mm` is the error of a point with weight 1, and is measured if it isn't given.
    """
    if not observations:
        raise BadArgumentError("a head needs at least one photo")
    scale_pull, local_pull, frontal_pull = NO_PRIOR_PULL, NO_PRIOR_PULL, 0.0
    if prior := settings.prior:
        noise_mm = noise_mm or _measured_noise_mm(observations, generic, mirror)
        spreads = (prior.scale, prior.local_mm, np.radians(prior.turn_degrees))
        scale_pull, local_pull, frontal_pull = (float(noise_mm / spread) ** 2 for spread in spreads)
    rays = np.array([seen.camera.rays(seen.points) for seen in observations])
    weights = np.array([seen.weights for seen in observations], np.float64)
    off_ray = weights[:, :, None, None] * (np.eye(3) - rays[:, :, :, None] * rays[:, :, None, :])
    origin: Floats = generic.mean(axis=0)
    centred = generic - origin
    scale: Floats = np.ones(3)
    local: Floats = np.zeros_like(centred)

    def model() -> Floats:
        return origin + scale * centred + local

    def posed(starts: Floats) -> tuple[Floats, Floats, Floats]:
        return solve_poses(model(), rays, weights, starts, frontal_pull)

    def centres() -> Floats:
        return np.asarray(rotations @ origin + translations)

    def quadratics() -> tuple[Floats, Floats]:
        in_photo = first_distances / np.square(centres()).sum(axis=1)
        return _quadratics(off_ray * in_photo[:, None, None, None], rotations, translations)

    def cost() -> float:
        pulls = scale_pull * ((scale - 1) ** 2).sum() + local_pull * (local**2).sum()
        turns = np.square(rotations[:, :, 2] - unit(centres())).sum()
        return float(first_distances @ errors + pulls + frontal_pull * turns)

    starts = [pose_from_rays(generic, s.points, s.weights, s.camera, s.rotation).rotation for s in observations]
    rotations, translations, errors = posed(np.array(starts))
    first_distances = np.square(centres()).sum(axis=1)  # they turn errors in the photos into mm on the face
    costs, converged = [cost()], False
    while len(costs) <= settings.passes and not converged:
        before, kept = model(), (scale, local, rotations, translations, errors)
        for _ in range(MAX_SCALINGS):
            previous, scale = scale, _scaled(*quadratics(), centred, origin + local, scale_pull)
            rotations, translations, errors = posed(rotations)
            if np.abs((scale - previous) * centred).max() < 3 * TOLERANCE_MM:
                break
        local = _local(*quadratics(), centred, origin + scale * centred, mirror, local_pull)
        rotations, translations, errors = posed(rotations)
        if cost() > costs[-1]:  # the inner layer's own tolerance has been reached
            scale, local, rotations, translations, errors = kept
        costs.append(cost())
        converged = bool(np.abs(model() - before).max() < TOLERANCE_MM)
    views = [View(seen.camera, *pose) for seen, *pose in zip(observations, rotations, translations, strict=True)]
    residuals = [
        float(
            np.sqrt(np.average(((view.project(model())[:, :2] - seen.points) ** 2).sum(axis=1), weights=seen.weights))
        )
        for view, seen in zip(views, observations, strict=True)
    ]
    return MblpeFit(model(), scale, views, residuals, costs, converged)


def _measured_noise_mm(observations: Sequence[ImagePoints], generic: Floats, mirror: Indices | None) -> float:
    """Return the points' noise: the residual of a short and loosely held fit, over its degrees of freedom."""
    loose = mblpe(observations, generic, mirror, replace(DEFAULT, passes=2), noise_mm=2.0)
    squares = sum(
        (residual / view.pixels_per_mm) ** 2 * seen.weights.sum()
        for residual, view, seen in zip(loose.residuals, loose.views, observations, strict=True)
    )
    measurements = sum(2 * np.count_nonzero(seen.weights) - 6 for seen in observations)
    return max(float(np.sqrt(squares / max(measurements - 1.3 * len(generic), measurements / 4))), MIN_NOISE_MM)


def _quadratics(off_ray: Floats, rotations: Floats, translations: Floats) -> tuple[Floats, Floats]:
    """Return H (N, 3, 3) and b (N, 3): with the poses held, point j at v costs vᵀ H v − 2 bᵀ v and a constant.

    These are Eq. 10 and 14 with each depth at its best (Eq. 7) instead of its last value.
    """
    turned_back = rotations.mT[:, None] @ off_ray
    return (turned_back @ rotations[:, None]).sum(axis=0), -(turned_back @ translations[:, None, :, None]).sum(axis=0)[
        ..., 0
    ]


def _scaled(curvature: Floats, slope: Floats, centred: Floats, rest: Floats, pull: float) -> Floats:
    """Return the best S for the model `S · centred + rest`, at the generic model's size (§3.2, Eq. 11 to 13)."""
    size = (centred**2).sum(axis=0)
    system = np.zeros((4, 4))
    system[:3, :3] = (centred[:, :, None] * curvature * centred[:, None, :]).sum(axis=0) + pull * np.eye(3)
    system[3, :3] = system[:3, 3] = size
    target = (centred * (slope - (curvature @ rest[:, :, None])[:, :, 0])).sum(axis=0) + pull
    return np.linalg.solve(system, np.append(target, size.sum()))[:3]


def _local(
    curvature: Floats, slope: Floats, centred: Floats, scaled: Floats, mirror: Indices | None, pull: float
) -> Floats:
    """Return the best offsets from the scaled model that neither move nor resize it (§3.3, Eq. 15)."""
    flip, shifts = np.array([-1.0, 1.0, 1.0]), np.eye(3)
    slope = slope - (curvature @ scaled[:, :, None])[:, :, 0]
    if mirror is not None:
        slope = (slope + slope[mirror] * flip) / 2
        curvature = (curvature + curvature[mirror] * np.outer(flip, flip)) / 2
        shifts = shifts[:, 1:]  # symmetric offsets can't move the model along x
    inverse = np.linalg.inv(curvature + pull * np.eye(3))
    held = np.concatenate([centred[:, :, None], np.broadcast_to(shifts, (len(centred), *shifts.shape))], axis=2)
    free, response = (inverse @ slope[:, :, None]).ravel(), (inverse @ held).reshape(-1, held.shape[2])
    constraints = held.reshape(-1, held.shape[2]).T
    offsets: Floats = free - response @ np.linalg.solve(constraints @ response, constraints @ free)
    return offsets.reshape(-1, 3)
