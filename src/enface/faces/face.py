"""A face in a photo."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from enface.arrays import Floats, Pixels, ramp
from enface.faces.framing import camera_facing, square_around
from enface.faces.landmarks import Landmarks
from enface.geometry.camera import View
from enface.geometry.mesh import facing, unoccluded
from enface.geometry.pose import Pose
from enface.geometry.ray_pose import pose_from_rays
from enface.imaging.warps import Square
from enface.models.generic_head import generic_head

SURE_MM = 1.5  # a point this certain has weight 1


@dataclass(frozen=True, eq=False, repr=False)
class Face:
    """Where a face is and how it is turned, in the pixels of the upright photo."""

    landmarks: Landmarks
    photo_size: tuple[int, int]  # width, height

    @property
    def points(self) -> Floats:
        """The usual 68 points (68, 2), in iBUG order. A hidden one is where it would be seen through the head."""
        return self.landmarks.points[:68, :2]

    @cached_property
    def weights(self) -> Floats:
        """How far to trust each point (68,): from 1 when it is sure, to 0 when it is hidden or off the photo."""
        generic, view = generic_head(), self.view
        projected = view.project(generic.vertices)
        visible = unoccluded(projected[generic.landmarks], projected, generic.triangles)
        visible *= ramp(facing(generic.points, generic.dense_normals[:68], view), -0.5, -0.2)
        visible *= ((self.points >= -0.5) & (self.points <= np.array(self.photo_size) - 0.5)).all(axis=1)
        sureness: Floats = np.minimum(SURE_MM * self.pixels_per_mm / self.landmarks.sigma[:68], 1) ** 2
        return visible * sureness

    @cached_property
    def box(self) -> tuple[int, int, int, int]:
        """(x0, y0, x1, y1) from forehead to chin, within the photo."""
        points = self.landmarks.points[generic_head().dense_on_face, :2]
        (x0, y0), (x1, y1) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        width, height = self.photo_size
        return max(round(x0), 0), max(round(y0), 0), min(round(x1), width), min(round(y1), height)

    @property
    def area(self) -> int:
        x0, y0, x1, y1 = self.box
        return (x1 - x0) * (y1 - y0)

    @cached_property
    def pose(self) -> Pose:
        """From the rays, which follow a tilt better than the network's own depths do."""
        return self.view.pose

    @property
    def pixels_per_mm(self) -> float:
        """The face's size in the photo, taking it to be as large as the generic head's."""
        return self.landmarks.photo_from_head.scale

    @cached_property
    def frame(self) -> Square:
        """The region around the face that the landmark network reads best."""
        return square_around(self.landmarks.photo_from_head)

    @cached_property
    def view(self) -> View:
        """The generic head on this face, before a camera aimed at it."""
        generic, found = generic_head(), self.landmarks
        model, camera = generic.dense_points, camera_facing(self.points, self.pixels_per_mm)
        start = found.photo_from_head.rotation
        return pose_from_rays(model, found.points[:, :2], found.sigma**-2, camera, start).view

    def as_json(self, points: bool = False) -> dict[str, object]:
        line: dict[str, object] = {"box": list(self.box), "pose": self.pose.as_json()}
        if points:
            line |= {"points": self.points.round(2).tolist(), "weights": self.weights.round(2).tolist()}
        return line

    def __repr__(self) -> str:
        return f"Face(box={self.box}, pose={self.pose})"


@dataclass(frozen=True, eq=False)
class Shot:
    """A face with the pixels that show it: what heads are fitted to, and what the methods compare."""

    pixels: Pixels
    face: Face
    focal: float | None = None  # in pixels, about the photo's centre, where it is known
