"""MediaPipe's face mesh as the first teacher: near the front it is good, and it says where our head lies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from enface.arrays import Floats, Pixels, ramp
from enface.faces.detector import Detector
from enface.faces.framing import camera_facing
from enface.geometry.alignment import Similarity
from enface.geometry.camera import View
from enface.geometry.mesh import SurfacePoints, facing, nearest_on_surface, unoccluded, vertex_normals
from enface.geometry.pose import Pose
from enface.geometry.ray_pose import pose_from_rays
from enface.geometry.rbf import rbf_matrix
from enface.head.dense_fit import DenseFit, Measurements, fit_dense
from enface.head.outline import outline_measurements
from enface.head.overlay import Overlay
from enface.imaging.reading import Photo
from enface.imaging.warps import Square, cut_patch, transformed
from enface.models.fetch import obtain
from enface.models.generic_head import generic_head
from enface.models.litert import LiteNetwork
from enface.models.manifest import MEDIAPIPE, ModelFile, Wheel

MESH = ModelFile(
    "face_landmark.tflite",
    "labels training photos",
    "Apache-2.0 (Google)",
    "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
    Wheel(*MEDIAPIPE, "mediapipe/modules/face_landmark"),
)
MESH_SIZE = 192
# iBUG point -> the mesh's point that means the same.
SAME_POINT = {
    **dict(zip(range(36, 48), (33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380), strict=True)),
    **dict(zip(range(60, 68), (78, 81, 13, 311, 308, 402, 14, 178), strict=True)),
    **{30: 4, 33: 2, 48: 61, 50: 37, 51: 0, 52: 267, 54: 291, 57: 17},
}
OURS, THEIRS = np.array(list(SAME_POINT)), np.array(list(SAME_POINT.values()))
MAX_TRUSTED_TURN = 48.0
MAX_MIRROR_DISAGREEMENT_MM = 2.5


@dataclass(frozen=True, eq=False)
class Reading:
    """The mesh (468, 3) in a photo, and in its mirror image mapped back onto the photo."""

    pixels: Pixels
    direct: Floats
    mirrored: Floats
    logit: float


@cache
def _network() -> LiteNetwork:
    return LiteNetwork(obtain(MESH).read_bytes())


@cache
def detector() -> Detector:
    return Detector()


def read_mesh(pixels: Pixels) -> Reading | None:
    """The mesh of the surest face."""
    detections = detector()(Photo(pixels)).detections
    if not detections:
        return None
    square = detections[0].square
    for _ in range(2):
        points, _ = _run(pixels, square, 1)
        angle = math.degrees(math.atan2(*(points[263] - points[33])[1::-1]))
        turn = Pose(roll=angle).rotation[:2, :2]
        upright = points[:, :2] @ turn
        x, y = turn @ (upright.min(axis=0) + upright.max(axis=0)) / 2
        square = Square(x, y, 1.5 * np.ptp(upright, axis=0).max(), angle)
    (direct, logit), (mirrored, mirrored_logit) = _run(pixels, square, 1), _run(pixels, square, -1)
    return Reading(pixels, direct, mirrored, min(logit, mirrored_logit))


def _run(pixels: Pixels, square: Square, side: int) -> tuple[Floats, float]:
    photo_from_patch = square.photo_from_patch(MESH_SIZE)
    patch = cut_patch(pixels, photo_from_patch, (MESH_SIZE, MESH_SIZE))[:, ::side]
    raw, logit = _network()(patch * np.float32(1 / 255))
    points = raw.reshape(-1, 3).astype(np.float64)
    points[:, 0] = (points[:, 0] - MESH_SIZE / 2) * side + MESH_SIZE / 2
    placed = transformed(photo_from_patch, points[:, :2] - 0.5)
    return np.column_stack([placed, points[:, 2] * square.side / MESH_SIZE]), float(logit.item())


class Teacher:
    """The mesh's points tied to places on the generic head, from its mean over neutral frontal faces."""

    def __init__(self, frontal: Sequence[Reading]) -> None:
        generic = generic_head()
        aligned = [Similarity.fit(each.direct[THEIRS], generic.points[OURS])(each.direct) for each in frontal]
        mean = np.mean(aligned, axis=0)
        for _ in range(10):  # eyes, nose and mouth alone leave the tilt and the size loose
            on_surface = nearest_on_surface(mean, generic.vertices, generic.triangles).on(generic.vertices)
            on_surface[THEIRS] = generic.points[OURS]
            mean = Similarity.fit(mean, on_surface, 1 + 10.0 * np.isin(np.arange(len(mean)), THEIRS))(mean)
        self._mean = mean
        warped = mean + rbf_matrix(mean[THEIRS], mean, 15, False, 0.02) @ (generic.points[OURS] - mean[THEIRS])
        # Beside a lid or lip line the nearest surface may be the wrong lid or lip.
        clear = KDTree(generic.points[[*range(36, 48), *range(60, 68)]]).query(warped)[0] > 5.5
        self._twins = linear_sum_assignment(cdist(mean, mean * [-1, 1, 1], "sqeuclidean"))[1]
        left = np.setdiff1d(np.flatnonzero(clear & (mean[:, 0] > -1)), THEIRS)
        others = np.union1d(left[::2], self._twins[left[::2]])
        found = nearest_on_surface(warped[others], generic.vertices, generic.triangles)
        same = SurfacePoints.at_vertices(generic.landmarks[OURS])
        self._used = np.concatenate([THEIRS, others])
        self._anchors = SurfacePoints(
            np.vstack([same.corners, found.corners]), np.vstack([same.barycentric, found.barycentric])
        )
        self._places = self._anchors.on(generic.vertices)
        self._normals = self._anchors.on(vertex_normals(generic.vertices, generic.triangles))
        self._is_same = np.arange(len(self._used)) < len(THEIRS)
        self._normals[self._is_same] = [0, 0, -1]

    def trusts(self, reading: Reading) -> bool:
        seen = Similarity.fit(self._mean, reading.direct)
        apart = np.linalg.norm((reading.direct - reading.mirrored[self._twins])[:, :2], axis=1)
        return bool(
            reading.logit > 5
            and Pose.from_rotation(seen.rotation).turn < MAX_TRUSTED_TURN
            and np.median(apart) / seen.scale < MAX_MIRROR_DISAGREEMENT_MM
        )

    def fit(self, readings: Sequence[Reading]) -> tuple[DenseFit, list[Overlay]]:
        """Fit one head to photos of one person."""
        generic = generic_head()
        points = [(each.direct + each.mirrored[self._twins])[self._used, :2] / 2 for each in readings]
        views = []
        for reading, seen in zip(readings, points, strict=True):
            rough = Similarity.fit(self._mean, reading.direct)
            camera = camera_facing(seen, rough.scale)
            views.append(pose_from_rays(self._places, seen, np.ones(len(seen)), camera, rough.rotation).view)
        fit = DenseFit.starting_at(views)
        for search_mm in (0.0, 6.0, 3.0):
            measurements = []
            for index, (reading, seen, view) in enumerate(zip(readings, points, fit.views, strict=True)):
                sigma = self._sigma_mm(view) * view.pixels_per_mm
                measurements.append(Measurements.of_points(self._anchors, seen, sigma))
                if search_mm:
                    measurements[-1] += outline_measurements(reading.pixels, view, fit.vertices_in(index), search_mm)
            fit = fit_dense(measurements, fit, 2)

        overlays = []
        for index, (reading, seen, view) in enumerate(zip(readings, points, fit.views, strict=True)):
            vertices = fit.vertices_in(index)
            target = view.project(vertices[generic.dense])[:, :2]
            sigma = np.full(len(target), 8.0)
            target[OURS] = seen[: len(OURS)]
            sigma[OURS] = self._sigma_mm(view)[: len(OURS)] / 3
            overlays.append(Overlay.onto(reading.pixels, view, vertices, target, sigma * view.pixels_per_mm))
        return fit, overlays

    def _sigma_mm(self, view: View) -> Floats:
        """Return each point's assumed error. It is wider than the true one, since neighbours err together."""
        generic = generic_head()
        visible = unoccluded(view.project(self._places), view.project(generic.vertices), generic.triangles)
        visible = visible * ramp(facing(self._places, self._normals, view), -0.2, 0.4)
        return np.where(self._is_same, 1.1, 2.5) / (0.12 + 0.88 * visible)
