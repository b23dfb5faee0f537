"""What was measured of a face. It holds no pixels and no landmarks, so a library or a long video can keep many."""

from dataclasses import dataclass

import numpy as np

from enface.faces.framing import square_around
from enface.faces.quality import POOR
from enface.geometry.alignment import Similarity
from enface.geometry.pose import Pose
from enface.imaging.warps import Square
from enface.json_lines import PoseLine

HEAD_CENTRE = np.array([0.0, -15.0, 60.0])
HEAD_MM = 290.0  # the side of a square that holds a head with its hair

PixelBox = tuple[int, int, int, int]  # x0, y0, x1, y1


@dataclass(frozen=True, slots=True)
class Measurement:
    """Lengths are in the upright photo's pixels. `Face` describes the fields that it has too."""

    box: PixelBox
    size: tuple[int, int]  # the upright photo's
    pose: Pose
    confidence: float
    quality: float
    head: tuple[float, float, float]  # its centre, and the side of a square around it

    @property
    def is_poor(self) -> bool:
        return self.quality < POOR

    @property
    def is_measured(self) -> bool:
        return self.confidence >= 0.5

    @property
    def photo_pixels_per_mm(self) -> float:
        return self.head[2] / HEAD_MM

    @property
    def photo_from_head(self) -> Similarity:
        """The generic head on this face, as a scaled orthographic view."""
        x, y, _ = self.head
        scale = self.photo_pixels_per_mm
        rotation = self.pose.rotation
        return Similarity(scale, rotation, np.array([x, y, 0.0]) - scale * rotation @ HEAD_CENTRE)

    @property
    def photo_frame(self) -> Square:
        return square_around(self.photo_from_head)

    def as_json(self) -> PoseLine:
        return PoseLine(
            box=list(self.box),
            pose=self.pose.as_json(),
            confidence=round(self.confidence, 3),
            quality=round(self.quality, 3),
            size=list(self.size),
        )


def place_in_video(line: PoseLine, frame: int, time: float, track: int) -> None:
    """Add to a face's line the keys that it has in a video."""
    line["frame"] = frame
    line["time"] = round(time, 3)
    line["track"] = track
