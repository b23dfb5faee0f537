"""Points that a user marked, in place of the landmark network's."""

import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from enface.errors import BadArgumentError, BadPointsError
from enface.faces.framing import camera_facing
from enface.faces.landmarks import MARKED, Landmarks
from enface.geometry.camera import View
from enface.geometry.ray_pose import MIN_POINTS, is_seen_from_behind, pose_from_rays
from enface.geometry.rbf import rbf_matrix
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Indices

MARKED_SIGMA_MM, GUESSED_SIGMA_MM, OUTLINE_SIGMA_MM = 1.0, 4.0, 20.0
CERTAIN_LOGIT = 20.0
REACH_MM = 40.0  # how far a marked point pulls the unmarked ones with it
WORST_MISFIT_MM = 15.0  # real faces are within 6 of the generic head; points in another order are far beyond
MAX_FILE_CHARACTERS, LARGEST_COORDINATE = 100_000, 1e6
JAW_POINTS, OUTLINE_FROM_YAW = 17, 10.0


def landmarks_from_points(points: ArrayLike, photo_size: tuple[int, int]) -> Landmarks:
    """Return dense landmarks that pass through the marked points. The others come from the generic head."""
    given, generic = _checked(points, photo_size), generic_head()
    marked = np.flatnonzero(np.isfinite(given).all(axis=1))
    view = _posed(given, marked)
    # iBUG marks the far side's jaw on the outline, wherever the turn has put that. Those points say little of the pose.
    far_side = generic.points[marked, 0] * view.eye[0] < 0
    on_outline = (marked < JAW_POINTS) & far_side & (abs(view.pose.yaw) > OUTLINE_FROM_YAW)
    fitted = marked[~on_outline] if (~on_outline).sum() >= 2 * MIN_POINTS else marked
    view = _posed(given, fitted) if len(fitted) < len(marked) else view

    dense, pixels_per_mm = view.project(generic.dense_points), view.pixels_per_mm
    misses = given[fitted] - dense[fitted, :2]
    fits = np.sqrt(np.square(misses).sum(axis=1).mean()) < WORST_MISFIT_MM * pixels_per_mm
    if not fits or is_seen_from_behind(generic.points[fitted], given[fitted], np.ones(len(fitted)), view.camera):
        raise BadPointsError(
            "these points don't form a face; x comes first, y runs down, and iBUG's order starts on the picture's left"
        )
    dense[:, :2] += rbf_matrix(generic.points[fitted], generic.dense_points, REACH_MM, affine=False) @ misses
    dense[marked, :2] = given[marked]
    dense[:, 2] = (dense[:, 2] - view.translation[2]) * pixels_per_mm
    sigma_mm = np.full(len(dense), GUESSED_SIGMA_MM)
    sigma_mm[marked] = OUTLINE_SIGMA_MM
    sigma_mm[fitted] = MARKED_SIGMA_MM
    return Landmarks(dense, sigma_mm * pixels_per_mm, CERTAIN_LOGIT, MARKED)


def _posed(given: Floats, used: Indices) -> View:
    model, seen = generic_head().points[used], given[used]
    pixels_per_mm = float(np.sqrt(seen.var(axis=0).sum() / model[:, :2].var(axis=0).sum()))
    for _ in range(2):  # the first fit gives the scale, which places the camera for the second
        view = pose_from_rays(model, seen, np.ones(len(used)), camera_facing(seen, pixels_per_mm))
        pixels_per_mm = view.pixels_per_mm
    return view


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
            text = file.read(MAX_FILE_CHARACTERS)
    except OSError as error:
        raise BadPointsError(f"can't read its points in {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BadPointsError(f"{path} is not UTF-8 text") from error
    if not (body := re.search(r"^([^{]*\{)([^}]*)\}", text)):
        raise BadPointsError(f"{path} is not an iBUG file, which has its points between {{ and }}")
    rows = []
    for number, line in enumerate(body[2].split("\n"), 1 + body[1].count("\n")):
        if numbers := line.partition("#")[0].strip():
            rows.append(_point(numbers, f"line {number} of {path}"))
    if len(rows) != 68:
        raise BadPointsError(f"{path} holds {len(rows)} points and not 68; write `nan nan` for each that is unmarked")
    points: Floats = np.array(rows)
    points[(points == 0).all(axis=1) | (points == -1).all(axis=1)] = np.nan
    return points - 1


def _point(text: str, where: str) -> tuple[float, float]:
    problem = BadPointsError(f"{where} is {text[:40]!r}, and must be two numbers with decimal points, as in 12.5 40")
    try:
        x, y = map(float, text.split())
    except ValueError as error:
        raise problem from error
    if abs(x) > LARGEST_COORDINATE or abs(y) > LARGEST_COORDINATE:
        raise problem
    return x, y


class PointFiles:
    """Finds each photo's points in a folder: STEM.pts, or the same under the names of the photo's own folders."""

    def __init__(self, folder: Path) -> None:
        if not os.path.isdir(folder):  # noqa: PTH112 - unlike Path.is_dir, it never raises
            raise BadArgumentError(f"the landmarks' folder {folder} doesn't exist")
        self._folder, self._owners = folder, dict[Path, Path]()

    def points_of(self, photo: str | os.PathLike[str]) -> Floats:
        """Return the points from the file that shares most of the photo's path. No file serves two photos."""
        path = Path(os.path.abspath(photo))  # noqa: PTH100, since a link keeps its own name
        parents = path.parts[1:-1]
        files = [self._folder.joinpath(*parents[start:], f"{path.stem}.pts") for start in range(len(parents) + 1)]
        file = next(filter(os.path.isfile, files), files[-1])
        points = read_pts(file)
        if (owner := self._owners.setdefault(file, path)) != path:
            raise BadPointsError(
                f"{file} holds the points of {owner}; rename one photo, or keep their points in subfolders like theirs"
            )
        return points
