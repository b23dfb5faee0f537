"""All that `pose` says of one face."""

from dataclasses import dataclass

import numpy as np

from enface.expression.eyes import Gaze
from enface.faces.measurement import Measurement, PixelBox, place_in_video
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.json_lines import PosedLine
from enface.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class Points:
    """In the upright photo's pixels."""

    ibug: Floats  # (68, 2)
    weights: Floats  # (68,) as `Face.weights`
    irises: Floats  # (2, 2) the subject's right and then left, with NaN where unseen


@dataclass(frozen=True, eq=False, repr=False)
class PosedFace:
    """A head's place and turn, with whatever else was asked for. It holds no pixels."""

    measurement: Measurement
    view: View  # takes the head's points in mm to the camera's frame, and to the upright photo's pixels
    landmarks: Points | None = None
    expression: dict[str, float | None] | None = None  # by the rig's names, from 0 to 1; None for what is hidden
    gaze: Gaze | None = None  # None too where the eyes are shut or hidden
    frame: int | None = None
    time: float | None = None
    track: int | None = None

    def __repr__(self) -> str:
        return f"PosedFace(box={self.box}, pose={self.pose}, position={self.position})"

    @property
    def box(self) -> PixelBox:
        return self.measurement.box

    @property
    def pose(self) -> Pose:
        return self.view.pose

    @property
    def position(self) -> tuple[float, float, float]:
        """The head's origin in the camera's frame, in mm, taking the head to be of the usual size."""
        x, y, z = self.view.translation.tolist()
        return x, y, z

    @property
    def points(self) -> Floats | None:
        return self.landmarks.ibug if self.landmarks else None

    @property
    def irises(self) -> Floats | None:
        return self.landmarks.irises if self.landmarks else None

    def as_json(self) -> PosedLine:
        position = [round(mm, 1) + 0.0 for mm in self.position]
        line: PosedLine = {**self.measurement.as_json(), "pose": self.pose.as_json(), "position": position}  # type: ignore[typeddict-item]
        if self.frame is not None and self.time is not None and self.track is not None:
            place_in_video(line, self.frame, self.time, self.track)
        if self.expression is not None:
            line["expression"] = {name: weight and round(weight, 3) for name, weight in self.expression.items()}
            line["gaze"] = self.gaze.as_json() if self.gaze else None
        if self.landmarks:
            line["points"] = self.landmarks.ibug.round(2).tolist()
            line["weights"] = self.landmarks.weights.round(2).tolist()
            line["irises"] = [
                None if np.isnan(iris).any() else iris.round(2).tolist() for iris in self.landmarks.irises
            ]
        return line
