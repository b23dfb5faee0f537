"""The feature network, which reads a face's eyes, brows and lips in detail. training/README.md describes it."""

from dataclasses import dataclass, replace

import numpy as np

from enface.faces.face import Face
from enface.faces.landmarks import MARKED
from enface.faces.occlusion import occlusion_of
from enface.faces.parts import LOWER_LIDS, PARTS, PATCH_SIZE, UPPER_LIDS
from enface.imaging.warps import cut_patch, transformed
from enface.models.runtime import OnnxNetwork
from enface.models.shipped import TRAINED
from enface.support.arrays import Floats, unit

FAR_SIDE_YAW = 45.0  # beyond it, the far eye is behind the nose, and the far corner of the mouth behind the lips
MOUTH_CORNERS = [48, 54]
COVERED = 1.0  # the top of `occlusion_of`, since deep shadow comes near it
COVERED_EYE_MM = 1.6  # the coarse points' sigma, where a hand or hair hides only one eye
IRIS_SHOWS_MM = 3.0  # between the lids


@dataclass(frozen=True)
class Showing:
    """Whether each is in the photo, faces the camera and is bare: the subject's right one, and then the left."""

    eyes: tuple[bool, bool]
    mouth_corners: tuple[bool, bool]


@dataclass(frozen=True, eq=False)
class Features:
    """What the feature network saw. Pairs are the subject's right eye and then the left, with NaN where unseen."""

    face: Face  # with finer points for the brows, lids and lips that show
    showing: Showing
    irises: Floats  # (2, 2) their centres, in the face's pixels
    lid_gaps_mm: Floats  # (2,)
    gaze: Floats | None  # a unit vector, which is (0, 0, −1) for a look into the camera


class FeatureReader:
    def __init__(self, device: str = "cpu") -> None:
        self._network = OnnxNetwork((TRAINED / "features.onnx").read_bytes(), device)

    def __call__(self, face: Face) -> Features:
        if face.pixels_per_mm < 1:
            face = face.in_full_detail()
        found = face.landmarks
        squares = [part.square(found.points, found.photo_from_head) for part in PARTS]
        maps = [square.photo_from_patch(PATCH_SIZE, part.mirrored) for part, square in zip(PARTS, squares, strict=True)]
        patches = np.array([cut_patch(face.pixels, each, (PATCH_SIZE, PATCH_SIZE)) for each in maps])
        in_patches, _, gazes, gaze_sigmas = self._network(patches)

        showing = _showing(face)
        fine = np.vstack([found.ibug, np.full((2, 2), np.nan)])
        for index in np.flatnonzero([*showing.eyes, any(showing.mouth_corners)]):
            fine[PARTS[index].points] = transformed(maps[index], in_patches[index, PARTS[index].outputs])
        points = found.points.copy()
        if found.model != MARKED:  # nothing may replace a user's own points
            points[:68, :2] = fine[:68]

        gaps = np.where(showing.eyes, _lid_gaps_mm(face, points), np.nan)
        is_open = gaps > IRIS_SHOWS_MM
        looks = [turned(gazes[eye], maps[eye]) / gaze_sigmas[eye] ** 2 for eye in np.flatnonzero(is_open)]
        return Features(
            face=replace(face, landmarks=found.moved_to(points)),
            showing=showing,
            irises=np.where(is_open[:, None], fine[68:], np.nan),
            lid_gaps_mm=gaps,
            gaze=unit(np.sum(looks, axis=0)) if looks else None,
        )


def turned(direction: Floats, similarity: Floats) -> Floats:
    """Return a direction in space as it is after its picture is turned, scaled and perhaps mirrored by a (2, 3) map."""
    across = similarity[:, :2] @ direction[:2] / np.hypot(*similarity[:, 0])
    return unit(np.append(across, direction[2]))


def _showing(face: Face) -> Showing:
    points = face.landmarks.ibug
    places = np.array([points[UPPER_LIDS].mean(axis=1), points[MOUTH_CORNERS]])  # by feature, and then by side
    shows = ((places >= 0) & (places < face.region.size)).all(axis=2) & face.is_measured
    shows &= np.array([face.pose.yaw, -face.pose.yaw]) < FAR_SIDE_YAW
    if face.landmarks.model != MARKED:  # a point that wasn't marked isn't therefore hidden
        shows &= occlusion_of(face)[:, None] < COVERED
        shows[0] &= face.landmarks.sigma[UPPER_LIDS].mean(axis=1) < COVERED_EYE_MM * face.pixels_per_mm
    eyes, mouth_corners = map(tuple, shows.tolist())
    return Showing(eyes, mouth_corners)


def _lid_gaps_mm(face: Face, points: Floats) -> Floats:
    down = face.pose.rotation[:2, 1]
    apart = (points[LOWER_LIDS, :2] - points[UPPER_LIDS, :2]).mean(axis=1)
    gaps: Floats = np.maximum(apart @ unit(down), 0) / face.pixels_per_mm
    return gaps
