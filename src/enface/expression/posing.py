"""Faces -> their positions, expressions and gazes."""

from dataclasses import dataclass, replace

from enface.expression.eyes import EYE_WEIGHTS, Gaze, OpenEyes, eye_weights
from enface.expression.fitting import FrameFit
from enface.expression.lens import check_fov
from enface.expression.model import FITTED, SIDED
from enface.expression.person import Person
from enface.expression.posed import PosedFace
from enface.expression.reading import Details, Reading
from enface.faces.face import Face
from enface.faces.features import FeatureReader, Showing
from enface.geometry.camera import View

SIDES = ("Right", "Left")  # in the order of the features' pairs
MEASURED = tuple(sorted([*FITTED, *(name + side for name in EYE_WEIGHTS for side in SIDES)]))


@dataclass(frozen=True)
class PoseOptions:
    points: bool = False
    expression: bool = False
    fov: float | None = None  # the camera's horizontal field of view, in degrees

    def __post_init__(self) -> None:
        check_fov(self.fov)

    @property
    def needs_features(self) -> bool:
        return self.points or self.expression


@dataclass(frozen=True)
class Poser:
    options: PoseOptions
    reader: FeatureReader | None  # where the options need one

    def read(self, face: Face) -> Reading:
        reading = Reading.of(face, self.options.fov)
        return reading.refined(self.reader(face), self.options.points) if self.reader else reading

    def in_photo(self, face: Face) -> PosedFace:
        """Return a face with its own pose: one view says too little of the person's shape to better that."""
        reading = self.read(face)
        if not self.options.expression:
            return PosedFace(reading.measurement, reading.lens.placed(reading.rigid_view), reading.landmarks)
        person = Person()
        person.learn_from(reading)
        return self._posed(reading, reading.rigid_view, _own_fit(reading, person), person)

    def in_track(self, reading: Reading, person: Person) -> PosedFace:
        """Return a face with the pose of the person's own shape, which has learned from this reading too."""
        fit = _own_fit(reading, person)
        return self._posed(reading, fit.view, fit, person)

    def _posed(self, reading: Reading, view: View, fit: FrameFit, person: Person) -> PosedFace:
        posed = PosedFace(reading.measurement, reading.lens.placed(view), reading.landmarks)
        if not (self.options.expression and (details := reading.details)):
            return posed
        gaze = None if details.gaze is None else Gaze.of(details.gaze, posed.pose)
        return replace(posed, expression=_expression(fit, details, gaze, person), gaze=gaze)


def _own_fit(reading: Reading, person: Person) -> FrameFit:
    if not reading.measurement.is_measured:  # its points are a guess
        return FrameFit.neutral(reading.rigid_view)
    return reading.fitted(person.neutral_points())


def _expression(fit: FrameFit, details: Details, gaze: Gaze | None, person: Person) -> dict[str, float | None]:
    weights: dict[str, float | None] = {
        name: min(weight, 1.0) if _shows(name, details.showing) else None
        for name, weight in zip(FITTED, fit.weights.tolist(), strict=True)
    }
    open_eyes = OpenEyes.of_person(person.lid_gaps_mm)
    for side, gap_mm in zip(SIDES, details.lid_gaps_mm.tolist(), strict=True):
        weights |= eye_weights(side, gap_mm, open_eyes, gaze)
    return {name: weights[name] for name in MEASURED}


def _shows(name: str, showing: Showing) -> bool:
    pair = showing.eyes if name.startswith("brow") else showing.mouth_corners
    return pair[name.endswith("Left")] if name.startswith(SIDED) else any(pair)
