"""A head's orientation, as angles and as a matrix."""

import math
from dataclasses import dataclass

import numpy as np

from enface.json_lines import Angles
from enface.support.arrays import Floats


@dataclass(frozen=True)
class Pose:
    """Degrees. Positive yaw turns the nose to image left, pitch raises it, and roll is clockwise."""

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0

    @property
    def rotation(self) -> Floats:
        """Camera from head: Rz(roll) · Rx(−pitch) · Ry(yaw), which is regular at full profile."""
        angles = [math.radians(angle) for angle in (self.yaw, -self.pitch, self.roll)]
        (cos_y, cos_x, cos_z), (sin_y, sin_x, sin_z) = map(math.cos, angles), map(math.sin, angles)
        unrolled = [(cos_y, sin_x * sin_y, -cos_x * sin_y), (0, cos_x, sin_x), (sin_y, -sin_x * cos_y, cos_x * cos_y)]
        return np.array([(cos_z * x - sin_z * y, sin_z * x + cos_z * y, z) for x, y, z in unrolled]).T.copy()

    @classmethod
    def from_rotation(cls, rotation: Floats) -> "Pose":
        return cls(
            yaw=math.degrees(math.atan2(-rotation[2, 0], rotation[2, 2])),
            pitch=-math.degrees(math.atan2(rotation[2, 1], math.hypot(rotation[2, 0], rotation[2, 2]))),
            roll=math.degrees(math.atan2(-rotation[0, 1], rotation[1, 1])),
        )

    @property
    def turn(self) -> float:
        """Degrees between where the face points and the camera, whatever its roll."""
        facing = math.cos(math.radians(self.yaw)) * math.cos(math.radians(self.pitch))
        return math.degrees(math.acos(facing))

    @property
    def profile_share(self) -> float:
        """How far the face is turned to the side, from 0 at the front to 1 at profile."""
        return math.sin(math.radians(min(abs(self.yaw), 90))) ** 2

    def as_json(self) -> Angles:
        yaw, pitch, roll = (round(degrees, 1) + 0.0 for degrees in (self.yaw, self.pitch, self.roll))
        return Angles(yaw=yaw, pitch=pitch, roll=roll)

    def error_from(self, truth: "Pose") -> float:
        """Return the mean absolute difference of the three angles: the multi-view paper's Δθ."""
        differences = (self.yaw - truth.yaw, self.pitch - truth.pitch, self.roll - truth.roll)
        return sum(abs((difference + 180) % 360 - 180) for difference in differences) / 3
