"""A face in a photo, with the pixels that show it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import TypeVar

from enface.faces.framing import camera_facing, square_around
from enface.faces.landmarks import MARKED, Landmarks
from enface.faces.marked import landmarks_from_points
from enface.faces.measurement import HEAD_CENTRE, HEAD_MM, Measurement, PixelBox
from enface.faces.quality import POOR, quality_of
from enface.geometry.camera import View
from enface.geometry.mesh import facing, unoccluded
from enface.geometry.pose import Pose
from enface.geometry.ray_pose import pose_from_rays
from enface.imaging.reading import Photo, PhotoLike, read_photo
from enface.imaging.region import Region
from enface.imaging.warps import Square, cut_patch
from enface.json_lines import PoseLine
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels, ramp

SURE_MM = 1.5  # a point this certain has weight 1
# A stored photo is known by its crop's pixels, so with other values the same photo would be enrolled twice.
CROP_MM = 340.0
CROP_PIXELS_PER_MM = 1.8


@dataclass(frozen=True, eq=False, repr=False)
class Face:
    """Where a face is and how it is turned.

    `box` and `points` are in the pixels of the upright photo. All other lengths refer to `pixels`, which is that
    photo or a `region` of it.
    """

    landmarks: Landmarks
    pixels: Pixels
    region: Region
    focal: float | None = None  # in the photo's pixels, where it is known
    photo: Photo | None = None  # that it was found in. A crop has let go of it.

    @classmethod
    def of(cls, photo: Photo, landmarks: Landmarks) -> "Face":
        return cls(landmarks, photo.pixels, Region.whole(*photo.size), photo.focal, photo)

    @classmethod
    def in_half_of(cls, photo: Photo, landmarks: Landmarks) -> "Face":
        """Return the face at landmarks that were read in `photo.halved`."""
        region = Region.whole(*photo.size).part(0, 0, *photo.size, photo.halved.size)
        return cls(landmarks, photo.halved.pixels, region, photo.focal, photo)

    @classmethod
    def from_points(cls, photo: PhotoLike, points: ArrayLike) -> "Face":
        """Return the face at a user's own 68 points (x, y), with NaN where one is unmarked. No network runs."""
        read = read_photo(photo)
        return cls.of(read, landmarks_from_points(points, read.size))

    @cached_property
    def confidence(self) -> float:
        """How clearly this is a face, from 0 to 1. It is a score, not a probability.

        A clear face has over 0.9. From 0.5 to 0.9 it is covered, blurred or dark, or may be no person's. Under 0.5 a
        head was found but its face is hidden, and it can't be enrolled.
        """
        return self.landmarks.confidence

    @property
    def is_measured(self) -> bool:
        """Whether enough of the face shows for its points and its pose to be more than a guess."""
        return self.landmarks.is_measured

    @cached_property
    def quality(self) -> float:
        """How well the photo shows who this is, from 0 to 1. It falls as a face is small, blurred, dark or covered."""
        return quality_of(self.pixels, self.landmarks, self.pose.profile_share)

    @property
    def is_poor(self) -> bool:
        """Whether the quality is too low for the face to be enrolled or grouped."""
        return self.quality < POOR

    @property
    def points(self) -> Floats:
        """The usual 68 points (68, 2), in iBUG order. A hidden one is where it would be seen through the head."""
        return self.region.to_photo(self.landmarks.ibug)

    @cached_property
    def weights(self) -> Floats:
        """How far to trust each point (68,): from 1 when it is sure, to 0 when it is hidden or off the photo."""
        generic = generic_head()
        view = self.view
        points = self.landmarks.ibug
        projected = view.project(generic.vertices)
        visible = unoccluded(projected[generic.landmarks], projected, generic.triangles)
        visible *= ramp(facing(generic.points, generic.dense_normals[:68], view), -0.5, -0.2)
        visible *= ((points >= -0.5) & (points <= np.array(self.region.size) - 0.5)).all(axis=1)
        sureness: Floats = np.minimum(SURE_MM * self.pixels_per_mm / self.landmarks.sigma[:68], 1) ** 2
        return visible * (sureness.round() if self.landmarks.model == MARKED else sureness)  # unmarked is unknown

    @cached_property
    def box(self) -> PixelBox:
        """(x0, y0, x1, y1) from forehead to chin, within the photo."""
        points = self.region.to_photo(self.landmarks.points[generic_head().dense_on_face, :2])
        (x0, y0), (x1, y1) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        width, height = self.region.photo_size
        return max(round(x0), 0), max(round(y0), 0), min(round(x1), width), min(round(y1), height)

    @property
    def area(self) -> int:
        x0, y0, x1, y1 = self.box
        return (x1 - x0) * (y1 - y0)

    @cached_property
    def pose(self) -> Pose:
        """The pose from the points' rays, which follow a tilt better than the network's own depths do."""
        return self.view.pose

    @property
    def pixels_per_mm(self) -> float:
        """The face's size in `pixels`, taking it to be as large as the generic head's."""
        return self.landmarks.photo_from_head.scale

    @property
    def photo_pixels_per_mm(self) -> float:
        return self.pixels_per_mm * self.region.step[0]

    @cached_property
    def frame(self) -> Square:
        """The square around the face that the landmark network reads best."""
        return square_around(self.landmarks.photo_from_head)

    @cached_property
    def photo_frame(self) -> Square:
        """The same square, in the photo's pixels."""
        frame = self.frame
        x, y = self.region.to_photo(np.array([frame.x, frame.y])).tolist()
        return Square(x, y, frame.side * self.region.step[0], frame.angle)

    @cached_property
    def view(self) -> View:
        """The generic head on this face, before a camera aimed at it."""
        found = self.landmarks
        camera = camera_facing(found.ibug, self.pixels_per_mm)
        start = found.photo_from_head.rotation
        return pose_from_rays(generic_head().dense_points, found.points[:, :2], found.sigma**-2, camera, start)

    def in_full_detail(self) -> "Face":
        """Return the same face with every pixel of its photo, if it was found in a large JPEG at half its size."""
        found = self.landmarks
        zoom = self.region.step[0]
        if self.photo is None or zoom == 1:
            return self
        points = np.column_stack([self.region.to_photo(found.points[:, :2]), zoom * found.points[:, 2]])
        return Face.of(self.photo, found.moved_to(points, zoom))

    def cropped(self) -> "Face":
        """Return the same face with its own copy of the head's pixels, at a bounded size. It doesn't hold the photo."""
        if self.photo is None:
            return self
        found = self.landmarks
        reach = CROP_MM / 2 * self.pixels_per_mm
        centre = found.photo_from_head(HEAD_CENTRE)[:2]
        corner = np.clip(centre - reach, 0, np.array(self.region.size) - 1).astype(int)
        left, top = corner.tolist()
        right, bottom = np.clip(centre + reach, corner + 1, self.region.size).astype(int).tolist()
        zoom = min(CROP_PIXELS_PER_MM / self.pixels_per_mm, 1.0)
        size = (max(round((right - left) * zoom), 1), max(round((bottom - top) * zoom), 1))
        region = self.region.part(left, top, right, bottom, size)
        points = np.column_stack(
            [region.from_photo(self.region.to_photo(found.points[:, :2])), zoom * found.points[:, 2]]
        )
        pixels = np.asarray(
            cv2.resize(self.pixels[top:bottom, left:right], size, interpolation=cv2.INTER_AREA), np.uint8
        )
        return Face(found.moved_to(points, zoom), pixels, region, self.focal)

    def upright_crop(self, size: int = 112, share: float = 1.0) -> Pixels:
        """Return a square picture of this `share` of the face's frame, with no correction of its roll."""
        square = Square(self.frame.x, self.frame.y, share * self.frame.side)
        return cut_patch(self.pixels, square.photo_from_patch(size), (size, size))

    @cached_property
    def measurement(self) -> Measurement:
        x, y = self.region.to_photo(self.landmarks.photo_from_head(HEAD_CENTRE)[:2]).tolist()
        head = (x, y, HEAD_MM * self.photo_pixels_per_mm)
        return Measurement(self.box, self.region.photo_size, self.pose, self.confidence, self.quality, head)

    def as_json(self, points: bool = False) -> PoseLine:
        line = self.measurement.as_json()
        if points:
            line["points"] = self.points.round(2).tolist()
            line["weights"] = self.weights.round(2).tolist()
        return line

    def __repr__(self) -> str:
        return f"Face(box={self.box}, pose={self.pose})"


Source = PhotoLike | Face  # a face goes wherever a photo goes
# A result is about a `Face`, unless it comes from an index or a whole video, which keep only measurements.
Found = TypeVar("Found", bound=Face | Measurement, default=Face, covariant=True)
