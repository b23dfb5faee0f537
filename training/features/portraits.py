"""Model-made labels for the eyes, brows and lips of real photos, from MediaPipe's finer mesh."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from enface.faces.face import Face
from enface.faces.framing import square_around
from enface.faces.landmarks import LandmarkReader, Landmarks
from enface.faces.occlusion import occlusion_of
from enface.faces.parts import LOWER_LIDS, UPPER_LIDS
from enface.geometry.pose import Pose
from enface.imaging.reading import read_photo
from enface.imaging.warps import Square
from enface.support.arrays import Floats

# For iBUG's points from 17 to 26 and from 36 to 67, and then the irises: the two points of the mesh that it is between.
BROWS = [(70, 46), (63, 53), (105, 52), (66, 65), (107, 55), (336, 285), (296, 295), (334, 282), (293, 283), (300, 276)]
LIDS = [33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380]
LIPS = [61, 40, 37, 0, 267, 270, 291, 321, 405, 17, 181, 91, 78, 81, 13, 311, 308, 402, 14, 178]
IRISES = [468, 473]
MESH_PAIRS = np.array(BROWS + [(point, point) for point in LIDS + LIPS + IRISES])
FINE = np.r_[17:27, 36:70]


@dataclass(frozen=True, eq=False)
class Portrait:
    """A photo, with what the landmark network and MediaPipe make of it."""

    path: Path
    landmarks: Landmarks
    pose: Pose
    occlusion: Floats  # of the eyes and of the mouth
    points: Floats  # (70, 2): MediaPipe's where it has them, and NaN there if it found no face

    @property
    def has_mesh(self) -> bool:
        return bool(np.isfinite(self.points).all())

    @cached_property
    def axes(self) -> Floats:
        """(2, 3): the pixels that a millimetre along each of the head's axes moves a point."""
        return self.landmarks.photo_from_head.scale * self.pose.rotation[:2]

    @cached_property
    def lid_gaps_mm(self) -> Floats:
        down = self.axes[:, 1]
        return (self.points[LOWER_LIDS] - self.points[UPPER_LIDS]).mean(axis=1) @ down / (down @ down)


def fine_points(meshes: Floats) -> Floats:
    """Return (N, 70, 2) points from MediaPipe's (N, 478, 2). Those of the jaw and the nose are zero."""
    points = np.zeros((len(meshes), 70, 2))
    points[:, FINE] = meshes[:, MESH_PAIRS].mean(axis=2)
    return points


def rarity(points: Floats) -> Floats:
    """Return how unusual each face's lids, lips, brows and irises are, as its largest standard score."""

    def apart(first: int, second: int) -> Floats:
        return np.linalg.norm(points[:, first] - points[:, second], axis=1)

    lengths = [
        apart(37, 41) + apart(44, 46),
        apart(37, 41) - apart(44, 46),
        apart(62, 66),
        apart(48, 54),
        apart(19, 41) + apart(24, 46),
        apart(68, 36) - apart(69, 45),
    ]
    measures = np.array(lengths) / apart(36, 45)
    scores = (measures - np.nanmedian(measures, axis=1, keepdims=True)) / np.nanstd(measures, axis=1, keepdims=True)
    return np.abs(scores).max(axis=0)


def read_portrait(reader: LandmarkReader, path: Path, points: Floats) -> Portrait | None:
    """Return the photo's labels, unless the landmark network finds no face. Each set frames its faces alike."""
    photo = read_photo(path)
    width, height = photo.size
    is_tight = "fairface" in path.parts
    square = Square(width / 2, height / 2, (1.15 if is_tight else 0.65) * height)
    for _ in range(2 if is_tight else 4):
        found = reader(photo.pixels, square)
        square = square_around(found.photo_from_head)
    if not found.is_measured:
        return None
    face = Face.of(photo, found)
    merged = np.vstack([found.ibug, np.zeros((2, 2))])
    merged[FINE] = points[FINE]
    return Portrait(path, found, face.pose, occlusion_of(face), merged)
