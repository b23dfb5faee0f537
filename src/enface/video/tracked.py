"""One face in one frame."""

import math
from dataclasses import dataclass, field, replace
from typing import Generic

from enface.faces.face import Face, Found
from enface.faces.measurement import Measurement, PixelBox, place_in_video
from enface.geometry.pose import Pose
from enface.json_lines import PoseLine
from enface.recognition.decision import AnyMatch, Match
from enface.recognition.recogniser import Recogniser
from enface.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class Key:
    """A probe's key, with the recogniser that can compare it with another."""

    vector: Floats
    recogniser: Recogniser


@dataclass(frozen=True)
class Tracked(Generic[Found]):
    """One face in one frame. `match` is the answer that its track has so far, where a gallery is asked."""

    track: int
    frame: int
    time: float
    face: Found
    match: Match[Found] | None = None
    since: float = math.inf  # the time from which every view that was asked about could be the named person
    key: Key | None = field(default=None, repr=False)  # in the frames where it was embedded
    tracklet: int = field(default=0, repr=False)  # the number that `pose` gives it, from its position alone

    @property
    def box(self) -> PixelBox:
        return self.face.box

    @property
    def pose(self) -> Pose:
        return self.face.pose

    @property
    def name(self) -> str | None:
        return self.match.name if self.match else None

    def answered(self, match: AnyMatch | None) -> "Tracked[Found]":
        """Return the same face with this answer, which may have been given for another."""
        if match is None:
            return self
        placed = replace(match.about(self.face), track=self.track, frame=self.frame, time=self.time)
        return replace(self, match=placed)

    def without_pixels(self) -> "Tracked[Measurement]":
        measurement = self.face.measurement if isinstance(self.face, Face) else self.face
        light = Tracked(self.track, self.frame, self.time, measurement, None, self.since, self.key, self.tracklet)
        return light.answered(self.match)

    def as_json(self, points: bool = False) -> PoseLine:
        if self.match:
            return self.match.as_json()
        line = self.face.as_json(points) if isinstance(self.face, Face) else self.face.as_json()
        place_in_video(line, self.frame, self.time, self.track)
        return line


AnyTracked = Tracked[Face | Measurement]
