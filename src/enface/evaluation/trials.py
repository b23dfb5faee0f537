"""Running probes against a gallery, as the product would. Labels and file names never reach a method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from enface.arrays import Floats, Pixels
from enface.errors import PhotoError, UnsupportedRateError
from enface.evaluation.datasets import Sample, by_person
from enface.faces.face import Shot
from enface.faces.finder import find_shots
from enface.gallery.decision import decide
from enface.storage.records import StoredPhoto
from enface.imaging.reading import read_photo
from enface.imaging.warps import Square, cut_patch
from enface.recognition.calibration import DEFAULT_RATE, calibration_of
from enface.recognition.method import Enrolment, Method, Probe
from enface.progress import in_parallel

THUMBNAIL = 112


@dataclass(frozen=True)
class Trial:
    sample: Sample
    group: str  # the row of the results that it counts in
    change: Callable[[Pixels], Pixels] | None = None

    def pixels(self) -> Pixels:
        pixels = read_photo(self.sample.path).pixels
        return self.change(pixels) if self.change else pixels

    def shot(self) -> Shot | None:
        """The largest face. None is a miss."""
        try:
            return next(iter(find_shots(self.pixels())), None)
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

    @property
    def person(self) -> str:
        return self.trial.sample.person

    @property
    def rank(self) -> float:
        """The true person's place from 1, with ties counted against them."""
        if not len(self.scores) or self.person not in self.names:
            return np.inf
        return float((self.scores >= self.scores[self.names.index(self.person)]).sum())


class Bench:
    """A gallery in memory, for one method."""

    def __init__(self, method: Method, people: Mapping[str, Enrolment]) -> None:
        self.method, self.names = method, list(people)
        self._photos = sum(len(person.shots) for person in people.values())
        built = in_parallel(method.template, people.values(), f"Building {method.name} templates")
        self.templates = [template.numbers for template in built]
        self.matcher = method.matcher(self.templates)

    def outcome(self, trial: Trial, probe: Probe | None) -> Outcome:
        if probe is None:
            return Outcome(trial, None, self.names, np.zeros(0))
        scores = self.matcher(probe)
        try:
            calibration = calibration_of(self.method)
            threshold = calibration.threshold(probe.condition, DEFAULT_RATE, len(self.names), self._photos, scores)
        except UnsupportedRateError:  # the ranking is still worth having
            return Outcome(trial, probe.face.pose.yaw, self.names, scores)
        match = decide(probe.face, self.method.name, self.names, scores, threshold, calibration.margin, 1)
        return Outcome(trial, probe.face.pose.yaw, self.names, scores, match.name, threshold)


def stored_shots(samples: Sequence[Sample]) -> dict[Sample, Shot]:
    """Each photo's face as a gallery would store it, where one was found."""

    def stored(sample: Sample) -> Shot | None:
        return (shot := Trial(sample, "").shot()) and StoredPhoto.of(shot).shot()

    found = zip(samples, in_parallel(stored, samples, "Finding faces"), strict=True)
    return {sample: shot for sample, shot in found if shot}


def enrolments(shots: Mapping[Sample, Shot]) -> dict[str, Enrolment]:
    return {person: Enrolment.of([shots[sample] for sample in samples]) for person, samples in by_person(shots).items()}


def run_trials(benches: Sequence[Bench], trials: Sequence[Trial]) -> list[list[Outcome]]:
    """The outcomes on each bench. Each face is found once, and probed once by each method."""

    def outcomes(trial: Trial) -> list[Outcome]:
        shot = trial.shot()
        probes = {method: method.probe(shot) if shot else None for method in {bench.method for bench in benches}}
        return [bench.outcome(trial, probes[bench.method]) for bench in benches]

    return [list(column) for column in zip(*in_parallel(outcomes, trials, "Identifying"), strict=True)]


def upright_crop(shot: Shot, size: int = THUMBNAIL, share: float = 1.0) -> Pixels:
    """The face's region, with no correction of its roll."""
    frame = shot.face.frame
    return cut_patch(shot.pixels, Square(frame.x, frame.y, share * frame.side).photo_from_patch(size), (size, size))
