"""The eyes' weights, which come straight from the gap between the lids and from the gaze."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from statistics import median

from enface.geometry.pose import Pose
from enface.head.expressions import EYE_TURN_DEGREES
from enface.json_lines import GazeLine
from enface.support.arrays import Floats

EYE_WEIGHTS = ("eyeBlink", "eyeWide", "eyeLookIn", "eyeLookOut", "eyeLookUp", "eyeLookDown")
ENOUGH_FRAMES = 15  # for a person's usual gap to be known, even if they blink
SHUT_MM = 0.5
WIDE_MM = 3.0  # more than open, at a weight of 1
NARROWEST_USUAL_MM = 5.0  # a sleeper's usual gap must not count as open
NOISE_SHARE = 0.15


@dataclass(frozen=True)
class Gaze:
    """Where the eyes look, in degrees from where the head points, and signed as a pose is."""

    yaw: float
    pitch: float

    @classmethod
    def of(cls, direction: Floats, pose: Pose) -> "Gaze":
        """Return the gaze of a head with this pose, from a unit vector in the same frame as the pose."""
        x, y, z = (direction @ pose.rotation).tolist()
        return cls(math.degrees(math.atan2(-x, math.hypot(y, z))), math.degrees(math.atan2(-y, -z)))

    def direction(self, rotation: Floats) -> Floats:
        """Return the unit vector along which the eyes look, given the head's rotation."""
        return rotation @ -Pose(self.yaw, self.pitch).rotation[:, 2]

    def as_json(self) -> GazeLine:
        return GazeLine(yaw=round(self.yaw, 1) + 0.0, pitch=round(self.pitch, 1) + 0.0)


@dataclass(frozen=True)
class OpenEyes:
    """The gaps between the lids that are neither a blink nor wide. The defaults hold most people's."""

    least_mm: float = 6.0
    most_mm: float = 10.5

    @classmethod
    def of_person(cls, gaps_mm: Collection[float]) -> "OpenEyes":
        if len(gaps_mm) < ENOUGH_FRAMES:
            return cls()
        usual = max(median(gaps_mm), NARROWEST_USUAL_MM)
        return cls((1 - NOISE_SHARE) * usual, (1 + NOISE_SHARE) * usual)


def eye_weights(side: str, gap_mm: float, open_eyes: OpenEyes, gaze: Gaze | None) -> dict[str, float | None]:
    """Return the weights of the "Left" or the "Right" eye. Its gap is NaN if it is hidden."""
    weights: dict[str, float] = {}
    if math.isfinite(gap_mm):
        weights["eyeBlink"] = (open_eyes.least_mm - gap_mm) / (open_eyes.least_mm - SHUT_MM)
        weights["eyeWide"] = (gap_mm - open_eyes.most_mm) / WIDE_MM
        if gaze:
            inward = gaze.yaw if side == "Left" else -gaze.yaw
            weights["eyeLookIn"] = inward / EYE_TURN_DEGREES
            weights["eyeLookOut"] = -inward / EYE_TURN_DEGREES
            weights["eyeLookUp"] = gaze.pitch / EYE_TURN_DEGREES
            weights["eyeLookDown"] = -gaze.pitch / EYE_TURN_DEGREES
    return {name + side: min(max(weights[name], 0.0), 1.0) if name in weights else None for name in EYE_WEIGHTS}
