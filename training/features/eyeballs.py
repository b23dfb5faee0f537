"""A drawn eyeball of any colour, seen between a head's lids."""

from dataclasses import dataclass

import numpy as np

from enface.geometry.pose import Pose
from enface.support.arrays import Floats, ramp, unit

RADIUS_MM = 12.3
IRIS_FROM_CENTRE_MM = 11.2  # where the iris seems to be, through the cornea
IRIS_COLOURS = np.array([[0.16, 0.1, 0.08], [0.36, 0.21, 0.12], [0.42, 0.4, 0.25], [0.42, 0.52, 0.62]])
IRIS_SHARES = [0.45, 0.27, 0.11, 0.17]


@dataclass(frozen=True, eq=False)
class Eyeball:
    centre: Floats
    gaze: Pose

    @property
    def iris(self) -> Floats:
        return self.centre - IRIS_FROM_CENTRE_MM * self.gaze.rotation[:, 2]

    def colours(self, on_cap: Floats, eye: Floats, skin: Floats, random: np.random.Generator) -> Floats:
        """Return what the camera at `eye` sees through points (N, 3) between the lids, in the light of this skin."""
        rays = unit(on_cap - eye)
        nearest = eye + rays * (rays @ (self.centre - eye))[:, None] - self.centre
        depth = np.sqrt(np.maximum(RADIUS_MM**2 - np.square(nearest).sum(axis=1), 0))
        normals = unit(nearest - depth[:, None] * rays)
        x, y, z = (RADIUS_MM * normals @ self.gaze.rotation).T
        radius = np.where(z < 0, np.hypot(x, y), RADIUS_MM)[:, None]

        light = np.clip(random.uniform(0.8, 1.25) * skin.max() + 15, 60, 240)
        white = light * (skin / skin.max()) ** random.uniform(0.1, 0.7)
        iris_mm = random.normal(5.85, 0.3)
        pupil_mm = random.uniform(1.2, 3.2)
        iris = IRIS_COLOURS[random.choice(len(IRIS_COLOURS), p=IRIS_SHARES)] * random.uniform(0.6, 1.3)
        iris = iris * (1 - random.uniform(0.1, 0.6) * ramp(radius, iris_mm - 1.5, iris_mm - 0.3))
        iris = iris + (0.06 - iris) * ramp(radius, pupil_mm + 0.3, pupil_mm - 0.3)
        colours = white * (1 + (iris - 1) * ramp(radius, iris_mm + 0.5, iris_mm - 0.4))
        colours += (0.75 * skin - colours) * ramp(np.abs(on_cap[:, :1] - self.centre[0]), 7, random.uniform(12, 18))

        for _ in range(random.integers(3)):
            glint = unit(unit(eye - self.centre) - self.gaze.rotation[:, 2] + random.normal([0, -0.1, 0], 0.3))
            apart = RADIUS_MM * np.linalg.norm(normals - glint, axis=1, keepdims=True)
            colours += random.uniform(40, 220) * ramp(apart, random.uniform(0.6, 1.5), 0.2)
        return colours
