"""Points that a user marked, in place of the landmark network's."""

import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from enface.arrays import Floats
from enface.errors import BadArgumentError, BadPointsError
from enface.faces.framing import camera_facing
from enface.faces.landmarks import MARKED, Landmarks
from enface.geometry.ray_pose import MIN_POINTS, pose_from_rays
from enface.geometry.rbf import rbf_matrix
from enface.models.generic_head import generic_head

MARKED_SIGMA_MM, GUESSED_SIGMA_MM = 1.0, 4.0
CERTAIN_LOGIT = 20.0
REACH_MM = 40.0  # how far a marked point pulls the unmarked ones with it
WORST_MISFIT_MM = 15.0  # real faces are within 6 of the generic head; points in another order are far beyond
MAX_FILE_BYTES = 100_000


def landmarks_from_points(points: ArrayLike, photo_size: tuple[int, int]) -> Landmarks:
    """Return dense landmarks that pass through the marked points. The others come from the generic head."""
    given = _checked(points, photo_size)
    marked, generic = np.flatnonzero(np.isfinite(given).all(axis=1)), generic_head()
    model, seen = generic.points[marked], given[marked]
    pixels_per_mm = float(np.sqrt(seen.var(axis=0).sum() / model[:, :2].var(axis=0).sum()))
    for _ in range(2):  # the first fit gives the scale, which places the camera for the second
        view = pose_from_rays(model, seen, np.ones(len(marked)), camera_facing(seen, pixels_per_mm)).view
        pixels_per_mm = view.pixels_per_mm
    dense = view.project(generic.dense_points)
    misses = seen - dense[marked, :2]
    if not np.sqrt(np.square(misses).sum(axis=1).mean()) < WORST_MISFIT_MM * pixels_per_mm:
        raise BadPointsError("these points don't form a face; they must be x and y, in iBUG's order")
    dense[:, :2] += rbf_matrix(model, generic.dense_points, REACH_MM, affine=False) @ misses
    dense[marked, :2] = seen
    dense[:, 2] = (dense[:, 2] - view.translation[2]) * pixels_per_mm
    sigma_mm = np.full(len(dense), GUESSED_SIGMA_MM)
    sigma_mm[marked] = MARKED_SIGMA_MM
    return Landmarks(dense, sigma_mm * pixels_per_mm, CERTAIN_LOGIT, MARKED)


def _checked(points: ArrayLike, photo_size: tuple[int, int]) -> Floats:
    problem = BadArgumentError("points must be 68 rows of x and y, with NaN where one is unmarked")
    try:
        given = np.array(points, np.float64)
    except (TypeError, ValueError) as error:
        raise problem from error
    if given.shape != (68, 2) or (np.abs(given) > 1e7).any():
        raise problem
    marked = given[np.isfinite(given).all(axis=1)]
    if len(marked) < MIN_POINTS or np.linalg.svd(marked - marked.mean(axis=0), compute_uv=False)[1] < 1:
        raise BadPointsError(f"a face needs at least {MIN_POINTS} marked points, a pixel or more off one line")
    if ((marked >= 0) & (marked < photo_size)).all(axis=1).mean() < 0.5:
        raise BadPointsError("most of these points lie outside the photo, which is {} × {}".format(*photo_size))
    return given


def read_pts(path: Path) -> Floats:
    """Return the 68 points of an iBUG file, which counts pixels from 1. `nan nan`, `0 0` and `-1 -1` are unmarked."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise BadPointsError(f"can't read its points in {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BadPointsError(f"{path} is not UTF-8 text") from error
    if not (body := re.search(r"\{([^}]*)\}", text)):
        raise BadPointsError(f"{path} is not an iBUG file, which has its points between {{ and }}")
    try:
        points = np.array([line.split() for line in body[1].splitlines() if line.strip()], np.float64)
    except ValueError as error:
        raise BadPointsError(f"each line of {path} must be two numbers with decimal points, as in 12.5 40") from error
    if points.shape != (68, 2):
        raise BadPointsError(f"{path} must hold 68 lines of x and y, with `nan nan` for a point that is unmarked")
    points[(points == 0).all(axis=1) | (points == -1).all(axis=1)] = np.nan
    return points - 1


class PointFiles:
    """Finds each photo's points in a folder: PARENT/STEM.pts where there is one, and otherwise STEM.pts."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise BadArgumentError(f"the landmarks' folder {folder} doesn't exist")
        self._folder, self._owners = folder, dict[Path, Path]()

    def points_of(self, photo: str | os.PathLike[str]) -> Floats:
        path = Path(os.path.abspath(photo))  # noqa: PTH100, since a link keeps its own name
        nested = self._folder / path.parent.name / f"{path.stem}.pts"
        file = nested if os.path.isfile(nested) else self._folder / nested.name  # noqa: PTH113, which may raise
        points = read_pts(file)
        if (owner := self._owners.setdefault(file, path)) != path:
            raise BadPointsError(f"{file} holds the points of {owner}; put this photo's in {nested}")
        return points
