"""Running probes against a gallery, as the product would. Labels and file names never reach a method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from enface.arrays import Floats, Pixels
from enface.engine import Engine
from enface.errors import PhotoError
from enface.evaluation.datasets import Sample, by_person
from enface.faces.face import Face
from enface.imaging.reading import read_photo
from enface.imaging.warps import Square, cut_patch
from enface.recognition.calibration import DEFAULT_RATE
from enface.recognition.decision import Ranking
from enface.recognition.method import Enrolment, Template
from enface.recognition.recogniser import Probe, Recogniser
from enface.storage.records import StoredPhoto

THUMBNAIL = 112
Key = TypeVar("Key")
Value = TypeVar("Value")
Result = TypeVar("Result")
Recognisers = Mapping[str, Recogniser]  # by the label that their figures get


@dataclass(frozen=True)
class Trial:
    sample: Sample
    group: str  # the row of the results that it counts in
    change: Callable[[Pixels], Pixels] | None = None

    def pixels(self) -> Pixels:
        pixels = read_photo(self.sample.path).pixels
        return self.change(pixels) if self.change else pixels

    def face(self, engine: Engine) -> Face | None:
        """Return the largest face. None is a miss."""
        try:
            return next(iter(engine.faces_in(self.pixels() if self.change else self.sample.path)), None)
        except PhotoError:
            return None


@dataclass(frozen=True, eq=False)
class Outcome:
    trial: Trial
    yaw: float | None  # None where no face was found
    names: Sequence[str]
    scores: Floats  # against each of the names; empty where no face was found
    name: str | None = None  # the answer at the default rate
    threshold: float = np.inf
    name_as_stranger: str | None = None  # the answer with the true person left out of the gallery

    @property
    def person(self) -> str:
        return self.trial.sample.person

    @property
    def rank(self) -> float:
        """The true person's place from 1, with ties counted against them."""
        if not len(self.scores) or self.person not in self.names:
            return np.inf
        return float((self.scores >= self.scores[self.names.index(self.person)]).sum())

    def in_group(self, group: str) -> "Outcome":
        return replace(self, trial=replace(self.trial, group=group))


class Bench:
    """A gallery in memory, for one recogniser. It has the shipped thresholds, and never a user's own."""

    def __init__(self, recogniser: Recogniser, templates: Mapping[str, Template]) -> None:
        self.recogniser, self.names = recogniser, list(templates)
        self.matcher = recogniser.matcher(list(templates.values()))

    @classmethod
    def of(cls, engine: Engine, recogniser: Recogniser, people: Mapping[str, Enrolment]) -> "Bench":
        return cls(recogniser, mapped(engine, recogniser.template, people, f"Building {recogniser.name} templates"))

    def outcome(self, trial: Trial, probe: Probe | None) -> Outcome:
        if probe is None:
            return Outcome(trial, None, self.names, np.zeros(0))
        scores, face = self.matcher(probe), probe.face
        if not self.recogniser.calibration.tails:  # the ranking is still worth having
            return Outcome(trial, face.pose.yaw, self.names, scores)
        others = [name != trial.sample.person for name in self.names]
        ranking = Ranking(face, self.names, scores, len(self.names), self.recogniser)
        without = Ranking(face, np.array(self.names)[others].tolist(), scores[others], sum(others), self.recogniser)
        match, as_stranger = ranking.decide(DEFAULT_RATE, 1), without.decide(DEFAULT_RATE, 1)
        return Outcome(trial, face.pose.yaw, self.names, scores, match.name, match.threshold, as_stranger.name)


def mapped(
    engine: Engine, work: Callable[[Value], Result], values: Mapping[Key, Value], description: str
) -> dict[Key, Result]:
    return dict(zip(values, engine.in_threads(work, values.values(), description), strict=True))


def stored_faces(engine: Engine, samples: Sequence[Sample]) -> dict[Sample, Face]:
    """Return each photo's face as a gallery would store it, where one was found."""

    def stored(sample: Sample) -> Face | None:
        return (face := Trial(sample, "").face(engine)) and StoredPhoto.of(face).face()

    found = zip(samples, engine.in_threads(stored, samples, "Finding faces"), strict=True)
    return {sample: face for sample, face in found if face}


def enrolments(faces: Mapping[Sample, Face]) -> dict[str, Enrolment]:
    return {person: Enrolment.of([faces[sample] for sample in samples]) for person, samples in by_person(faces).items()}


def run_trials(
    engine: Engine, recognisers: Recognisers, galleries: Sequence[Mapping[str, Enrolment]], trials: Sequence[Trial]
) -> list[dict[str, list[Outcome]]]:
    """Return the outcomes against each gallery, by recogniser. Each face is found once, and probed once by each."""
    benches = {label: [Bench.of(engine, each, people) for people in galleries] for label, each in recognisers.items()}

    def outcomes(trial: Trial) -> dict[str, list[Outcome]]:
        face = trial.face(engine)
        probes = {label: recogniser.probe(face) if face else None for label, recogniser in recognisers.items()}
        return {label: [bench.outcome(trial, probes[label]) for bench in benches[label]] for label in benches}

    rows = list(engine.in_threads(outcomes, trials, "Identifying"))
    return [{label: [row[label][place] for row in rows] for label in benches} for place in range(len(galleries))]


def upright_crop(face: Face, size: int = THUMBNAIL, share: float = 1.0) -> Pixels:
    """Return the face's region, with no correction of its roll."""
    frame = face.frame
    return cut_patch(face.pixels, Square(frame.x, frame.y, share * frame.side).photo_from_patch(size), (size, size))
