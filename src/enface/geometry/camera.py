"""A pinhole camera, and a head placed before it."""

import math
from dataclasses import dataclass

import numpy as np

from enface.geometry.pose import Pose
from enface.support.arrays import Floats, unit


@dataclass(frozen=True)
class Camera:
    """Focal length and principal point, in pixels."""

    focal: float
    centre: tuple[float, float]

    def rays(self, points: Floats) -> Floats:
        """Return the unit inverse projection rays (N, 3) through pixels (N, 2): Eq. 2's Y."""
        rays = np.full((len(points), 3), self.focal, np.float64)
        rays[:, :2] = points[:, :2] - self.centre
        rays /= np.sqrt(np.einsum("nk,nk->n", rays, rays))[:, None]
        return rays

    def project(self, in_camera: Floats) -> Floats:
        """Return x and y in pixels, and the depth in mm, of points (N, 3) in mm."""
        projected = in_camera.astype(np.float64)
        projected[:, :2] = in_camera[:, :2] * (self.focal / in_camera[:, 2:]) + self.centre
        return projected

    def unproject(self, projected: Floats) -> Floats:
        """Undo `project`."""
        in_camera = projected.copy()
        in_camera[:, :2] = (projected[:, :2] - self.centre) * (projected[:, 2:] / self.focal)
        return in_camera


@dataclass(frozen=True, eq=False)
class View:
    """A camera with a head before it: a head's point p lies at `rotation @ p + translation`."""

    camera: Camera
    rotation: Floats
    translation: Floats

    @classmethod
    def framing(
        cls, pose: Pose, target: Floats, size: tuple[int, int], pixels_per_mm: float, distance_mm: float = 1000.0
    ) -> "View":
        """Return the view that puts the head's point `target` in the middle of a (width, height) picture."""
        camera = Camera(pixels_per_mm * distance_mm, ((size[0] - 1) / 2, (size[1] - 1) / 2))
        rotation = pose.rotation
        return cls(camera, rotation, np.array([0.0, 0.0, distance_mm]) - rotation @ target)

    @property
    def pose(self) -> Pose:
        """The pose as seen along the line of sight, so that it doesn't depend on the framing."""
        return Pose.from_rotation(sight_from_camera(self.translation) @ self.rotation)

    @property
    def pixels_per_mm(self) -> float:
        return float(self.camera.focal / self.translation[2])

    @property
    def eye(self) -> Floats:
        """Where the camera is, in the head's frame."""
        return -self.translation @ self.rotation

    def to_camera(self, in_head: Floats) -> Floats:
        return in_head @ self.rotation.T + self.translation

    def to_head(self, in_camera: Floats) -> Floats:
        return (in_camera - self.translation) @ self.rotation

    def project(self, in_head: Floats) -> Floats:
        """Return x and y in pixels, and the depth in mm, of points (N, 3) in mm."""
        return self.camera.project(self.to_camera(in_head))


def sight_from_camera(target: Floats) -> Floats:
    """Return the rotation into the frame of a camera that pans and tilts to look at a point."""
    x, y, z = unit(target).tolist()
    level = math.hypot(x, z)
    right = (z / level, 0.0, -x / level)
    down = (-x * y / level, level, -z * y / level)
    return np.array([right, down, (x, y, z)])
