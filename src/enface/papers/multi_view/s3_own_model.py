"""MBLPE on bare arrays: a user's own points, generic model and camera."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from enface.errors import BadArgumentError
from enface.geometry.camera import Camera, View
from enface.geometry.ray_pose import MIN_POINTS, is_seen_from_behind
from enface.papers.multi_view.s3_mblpe import ImagePoints, MblpeFit, mblpe
from enface.papers.multi_view.settings import DEFAULT, Settings
from enface.support.arrays import Floats, Indices

RADIUS_MM = 57.0  # of a face's points about their centre. The priors are in mm, so a model is brought to this size
TWIN_TOLERANCE_MM = 3.0
LARGEST = 1e9


def fit_mblpe(
    points: ArrayLike,
    model: ArrayLike,
    *,
    focal: ArrayLike,
    centre: ArrayLike,
    symmetric: bool = True,
    settings: Settings = DEFAULT,
) -> MblpeFit:
    """Return a pose for each view, and the generic `model` adapted to them all (multi-view paper, §3).

    `points` is (views, N, 2) in pixels, with NaN where one is hidden. `model` is (N, 3) in any unit, with x right,
    y down and z away from the camera. `focal` and `centre` (x, y) are the camera's in pixels, or one for each view.
    A `symmetric` model stays so, as in the paper. The result is in the model's own unit and frame.
    """
    generic = _numbers(model, "the model must be N rows of x, y and z", (None, 3))
    seen = _numbers(points, f"the points must have the shape (views, {len(generic)}, 2)", (None, len(generic), 2), True)
    cameras = _cameras(focal, centre, len(seen))
    origin = generic.mean(axis=0)
    if len(generic) < MIN_POINTS or np.linalg.matrix_rank(generic - origin) < 2:
        raise BadArgumentError(f"the model needs at least {MIN_POINTS} points, which don't lie on one line")
    mm_per_unit = RADIUS_MM / np.sqrt(generic.var(axis=0).sum())
    in_mm = (generic - origin) * mm_per_unit

    observations = []
    for index, (view, camera) in enumerate(zip(seen, cameras, strict=True)):
        marked = ~np.isnan(view).any(axis=1)
        if len(np.unique(view[marked], axis=0)) < MIN_POINTS:
            raise BadArgumentError(f"view {index + 1} needs at least {MIN_POINTS} distinct points")
        observations.append(ImagePoints(np.where(marked[:, None], view, camera.centre), marked.astype(float), camera))
    if any(is_seen_from_behind(in_mm, each.points, each.weights, each.camera) for each in observations):
        raise BadArgumentError(
            "the points show the model from behind; its x must run right, its y down, and its nose toward −z"
        )
    fit = mblpe(observations, in_mm, _twins(in_mm) if symmetric else None, settings)
    views = [
        View(each.camera, each.rotation, each.translation / mm_per_unit - each.rotation @ origin) for each in fit.views
    ]
    return replace(fit, points=fit.points / mm_per_unit + origin, views=views)


def _numbers(value: ArrayLike, problem: str, shape: tuple[int | None, ...], gaps: bool = False) -> Floats:
    """Return an array of this shape, where None is any length but 0. It may hold NaN only if it may have `gaps`."""
    try:
        array = np.array(value, np.float64)
    except (TypeError, ValueError) as error:
        raise BadArgumentError(problem) from error
    fits = array.ndim == len(shape) and all(want in (None, has) for want, has in zip(shape, array.shape, strict=True))
    if not (fits and array.size and ((np.abs(array) < LARGEST) | (gaps & np.isnan(array))).all()):
        raise BadArgumentError(f"{problem}, all finite{' or NaN' if gaps else ''}")
    return array


def _cameras(focal: ArrayLike, centre: ArrayLike, views: int) -> list[Camera]:
    problem = BadArgumentError("focal must be a positive number and centre (x, y), or one of each for each view")
    try:
        focals = np.broadcast_to(np.array(focal, np.float64), views)
        centres = np.broadcast_to(np.array(centre, np.float64), (views, 2))
    except (TypeError, ValueError) as error:
        raise problem from error
    if not (((focals > 0) & (focals < LARGEST)).all() and (np.abs(centres) < LARGEST).all()):
        raise problem
    return [Camera(length, (x, y)) for length, (x, y) in zip(focals.tolist(), centres.tolist(), strict=True)]


def _twins(model: Floats) -> Indices:
    """Return the point that is nearest to each one's mirror image."""
    from scipy.spatial import KDTree

    distances, twins = KDTree(model).query(model * [-1, 1, 1])
    if distances.max() > TWIN_TOLERANCE_MM or (twins[twins] != np.arange(len(model))).any():
        raise BadArgumentError("the model isn't symmetric along x; give each point its twin, or pass symmetric=False")
    return np.asarray(twins)
