"""What about a probe, besides who it shows, moves its scores."""

from bisect import bisect
from dataclasses import dataclass

from enface.faces.face import Shot
from enface.faces.quality import Quality

BAND_YAWS = (0.0, 45.0, 65.0, 85.0)  # the yaw that each band of pose stands for
BAND_EDGES = (25.0, 55.0, 75.0)


def band_of(yaw: float) -> int:
    return bisect(BAND_EDGES, abs(yaw))


@dataclass(frozen=True)
class Condition:
    band: int
    poor: bool

    @classmethod
    def of(cls, shot: Shot) -> "Condition":
        return cls(band_of(shot.face.pose.yaw), Quality.of(shot).poor)
