"""From MediaPipe's points to labels that agree with the generic head, with how far each can be trusted."""

from collections.abc import Sequence

import numpy as np

from enface.faces.parts import EYES, LEFT_IRIS, LOWER_LIDS, RIGHT_IRIS, UPPER_LIDS
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, ramp, unit
from training.features.cutouts import Truth
from training.features.portraits import Portrait

FORWARD = np.array([0.0, 0.0, -1.0])
# MediaPipe leaves the lids of a shut eye up to 2.2 mm apart. The pairs are its gap and the true one.
LID_GAPS_MM = np.array([[2.2, 0.0], [5.5, 5.5], [30.0, 30.0]])
UPPER_LID_SHARE = 0.7
ROTATION_CENTRE_BEHIND_CORNERS_MM = 6.0
IRIS_FROM_CENTRE_MM = 11.0
CHECKED = [36, 39, 42, 45, 48, 51, 54, 57]
MAX_DISAGREEMENT_MM = 5.0
MAX_MESH_YAW = 55.0
MAX_OCCLUSION = 0.8
EDGES = np.r_[36:48, 60:68]  # of the lids and lips, whose heights are plain to see
IRISES = [RIGHT_IRIS, LEFT_IRIS]


class Labeller:
    """MediaPipe puts its points a little elsewhere than the generic head does. London's neutral faces show how far."""

    def __init__(self, portraits: Sequence[Portrait]) -> None:
        neutral = [each for each in portraits if "neutral_front" in each.path.parts and each.has_mesh]
        shifts = np.mean([(each.landmarks.ibug - each.points[:68]) / _scale(each) for each in neutral], axis=0)
        shifts = (shifts + shifts[generic_head().dense_mirror[:68]] * [-1, 1]) / 2
        shifts[EDGES, 1] = 0
        self._shifts_mm = np.pad(shifts, ((0, 2), (0, 1)))
        self._resting_iris_mm = np.mean([_iris_offset_mm(each) for each in neutral], axis=0)

    def __call__(self, portrait: Portrait) -> Truth | None:
        if is_trusted(portrait):
            return self._from_mesh(portrait)
        return _from_landmarks(portrait) if abs(portrait.pose.yaw) > MAX_MESH_YAW else None

    def _from_mesh(self, portrait: Portrait) -> Truth:
        points = portrait.points + self._shifts_mm @ portrait.axes.T
        gaps = np.interp(portrait.lid_gaps_mm, *LID_GAPS_MM.T)
        closing = (1 - gaps / np.maximum(portrait.lid_gaps_mm, 0.1))[:, None, None]
        apart = points[LOWER_LIDS] - points[UPPER_LIDS]
        points[UPPER_LIDS] += UPPER_LID_SHARE * closing * apart
        points[LOWER_LIDS] -= (1 - UPPER_LID_SHARE) * closing * apart

        trust = float(ramp(np.array(abs(portrait.pose.yaw)), 75, 25))
        weights = np.full(70, trust)
        weights[IRISES] *= ramp(gaps, 2, 5)
        if "london" in portrait.path.parts and "front" in portrait.path.parent.name:
            return Truth(points, weights, FORWARD, 1.0)  # they all look at the camera
        across = (_iris_offset_mm(portrait) - self._resting_iris_mm) / IRIS_FROM_CENTRE_MM
        gaze = unit(np.append(across, -np.sqrt(max(1 - across @ across, 0.1))))
        return Truth(points, weights, gaze, 0.3 * weights[IRISES].min())


def is_trusted(portrait: Portrait) -> bool:
    """Return whether MediaPipe saw the face from an angle that it knows, and roughly where our network did."""
    apart = np.linalg.norm(portrait.points[CHECKED] - portrait.landmarks.ibug[CHECKED], axis=1).mean()
    return apart < MAX_DISAGREEMENT_MM * _scale(portrait) and abs(portrait.pose.yaw) < MAX_MESH_YAW


def _from_landmarks(portrait: Portrait) -> Truth:
    """A profile has only the coarse points. In a studio its eyes are known to be open, and to look ahead."""
    points = np.vstack([portrait.landmarks.ibug, np.zeros((2, 2))])
    weights = np.append(np.full(68, 0.25), [0, 0])
    is_studio = "fairface" not in portrait.path.parts and portrait.pose.pitch > -15
    if not is_studio:
        weights[[*UPPER_LIDS.ravel(), *LOWER_LIDS.ravel(), 61, 62, 63, 65, 66, 67]] = 0
    return Truth(points, weights, portrait.pose.rotation @ FORWARD, 0.2 * is_studio)


def _iris_offset_mm(portrait: Portrait) -> Floats:
    """Return how far the irises are from the middles of the eyeballs, across and down the photo."""
    corners = portrait.points[[eye.points[corner] for eye in EYES for corner in (0, 3)]].mean(axis=0)
    centre = corners + ROTATION_CENTRE_BEHIND_CORNERS_MM * portrait.axes[:, 2]
    return (portrait.points[IRISES].mean(axis=0) - centre) / _scale(portrait)


def _scale(portrait: Portrait) -> float:
    return portrait.landmarks.photo_from_head.scale
