"""Running probes against a gallery, as the product would. Labels and file names never reach a method."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TypeVar

import numpy as np

from enface.engine import Engine
from enface.errors import BadArgumentError, PhotoError
from enface.evaluation.datasets import Sample, by_person
from enface.faces.face import Face
from enface.imaging.reading import read_photo
from enface.recognition.calibration import DEFAULT_RATE
from enface.recognition.decision import Match, Ranking
from enface.recognition.method import Template
from enface.recognition.recogniser import Probe, Recogniser
from enface.storage.records import StoredPhoto
from enface.support.arrays import Floats, Mask, Pixels

THUMBNAIL = 112
Key = TypeVar("Key")
Value = TypeVar("Value")
Result = TypeVar("Result")
Recognisers = Mapping[str, Recogniser]  # by the label that their figures get
People = Mapping[str, Sequence[Face]]  # each one's enrolled faces
Skipped = Callable[[PhotoError, Path], None]  # is told of each photo that can't be used, which counts as a miss


@dataclass(frozen=True)
class Trial:
    sample: Sample
    group: str  # the row of the results that it counts in
    change: Callable[[Pixels], Pixels] | None = None

    def pixels(self) -> Pixels:
        pixels = read_photo(self.sample.path).pixels
        return self.change(pixels) if self.change else pixels

    def faces(self, engine: Engine) -> list[Face]:
        return engine.faces_in(self.pixels() if self.change else self.sample.path)

    def face(self, engine: Engine) -> Face | None:
        """Return the largest face. None is a miss."""
        try:
            return next(iter(self.faces(engine)), None)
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
    pitch: float | None = None
    roll: float | None = None
    claims: Mask | None = None  # whether it passes as each of the names, at the default rate for one pair
    can_name: bool = True  # false for a recogniser that has no thresholds

    @property
    def person(self) -> str:
        return self.trial.sample.person

    @property
    def rank(self) -> float:
        """The true person's rank, from 1, with ties counted against them."""
        if not len(self.scores) or self.person not in self.names:
            return np.inf
        return float((self.scores >= self.scores[self.names.index(self.person)]).sum())

    def in_group(self, group: str) -> "Outcome":
        return replace(self, trial=replace(self.trial, group=group))


class Bench:
    """A gallery in memory, for one recogniser. It has the shipped thresholds, and never a user's own."""

    def __init__(self, recogniser: Recogniser, templates: Mapping[str, Template]) -> None:
        if not templates:
            raise BadArgumentError("no face could be enrolled from the gallery's photos")
        self.recogniser, self.names = recogniser, list(templates)
        self.matcher = recogniser.matcher(list(templates.values()))

    @classmethod
    def of(cls, engine: Engine, recogniser: Recogniser, people: People) -> "Bench":
        return cls(
            recogniser, mapped(engine, recogniser.template, people, f"Building {recogniser.method.label} templates")
        )

    def outcome(self, trial: Trial, probe: Probe | None) -> Outcome:
        outcome = Outcome(
            trial, None, self.names, np.zeros(0), can_name=bool(self.recogniser.calibration.distributions)
        )
        if probe is None:
            return outcome
        scores, face = self.matcher(probe), probe.face
        outcome = replace(outcome, scores=scores, **vars(face.pose))
        if not outcome.can_name:  # the ranking is still worth having
            return outcome
        everyone = np.ones(len(self.names), bool)
        others = np.array(self.names) != trial.sample.person
        glance = self.recogniser.glance(face)
        rough_scores = self.matcher(glance) if glance else None
        match = self._answer(face, scores, rough_scores, everyone)
        as_stranger = self._answer(face, scores, rough_scores, others)
        claims = scores >= self._ranking(scores, everyone).threshold(DEFAULT_RATE, compared=1)
        return replace(
            outcome, name=match.name, threshold=match.threshold, name_as_stranger=as_stranger.name, claims=claims
        )

    def _answer(self, face: Face, scores: Floats, rough_scores: Floats | None, enrolled: Mask) -> Match:
        """Decide as `identify` does: by a glance if that leaves no doubt."""
        if rough_scores is not None and self._ranking(rough_scores, enrolled).is_plain(DEFAULT_RATE):
            scores = rough_scores
        return self._ranking(scores, enrolled).decide(face, DEFAULT_RATE, 1)

    def _ranking(self, scores: Floats, enrolled: Mask) -> Ranking:
        return Ranking(list(compress(self.names, enrolled)), scores[enrolled], int(enrolled.sum()), self.recogniser)


def mapped(
    engine: Engine, work: Callable[[Value], Result], values: Mapping[Key, Value], description: str
) -> dict[Key, Result]:
    return dict(zip(values, engine.in_threads(work, values.values(), description), strict=True))


def with_faces(
    engine: Engine,
    work: Callable[[Trial, list[Face]], Result],
    trials: Sequence[Trial],
    description: str,
    skipped: Skipped | None = None,
) -> Iterator[Result]:
    """Yield `work(trial, its faces)` in order. A photo that can't be used has no faces."""

    def attempt(trial: Trial) -> tuple[Result, PhotoError | None]:
        try:
            faces, failure = trial.faces(engine), None
        except PhotoError as error:
            faces, failure = [], error
        return work(trial, faces), failure

    for trial, (result, failure) in zip(trials, engine.in_threads(attempt, trials, description), strict=True):
        if failure and skipped:
            skipped(failure, trial.sample.path)
        yield result


def as_stored(faces: Sequence[Face]) -> Face | None:
    """Return the largest face as a gallery would store it."""
    return StoredPhoto.of(faces[0]).face() if faces else None


def stored_faces(engine: Engine, samples: Sequence[Sample], skipped: Skipped | None = None) -> dict[Sample, Face]:
    """Return each photo's face as a gallery would store it, where one was found."""
    trials = [Trial(sample, "") for sample in samples]
    found = with_faces(engine, lambda _, faces: as_stored(faces), trials, "Finding faces", skipped)
    return {sample: face for sample, face in zip(samples, found, strict=True) if face}


def probes_of(recognisers: Recognisers, faces: Sequence[Face]) -> dict[str, Probe | None]:
    """Return each recogniser's probe of the largest face. They share its crop, and so its pose and its weights."""
    crop = faces[0].cropped() if faces else None
    return {label: recogniser.probe(crop) if crop else None for label, recogniser in recognisers.items()}


def enrolments(faces: Mapping[Sample, Face]) -> dict[str, list[Face]]:
    return {person: [faces[sample] for sample in samples] for person, samples in by_person(faces).items()}


def run_trials(
    engine: Engine,
    recognisers: Recognisers,
    galleries: Sequence[People],
    trials: Sequence[Trial],
    skipped: Skipped | None = None,
) -> list[dict[str, list[Outcome]]]:
    """Return the outcomes against each gallery, by recogniser. Each face is found once, and probed once by each."""
    benches = {label: [Bench.of(engine, each, people) for people in galleries] for label, each in recognisers.items()}

    def outcomes(trial: Trial, faces: list[Face]) -> dict[str, list[Outcome]]:
        probes = probes_of(recognisers, faces)
        return {label: [bench.outcome(trial, probes[label]) for bench in benches[label]] for label in benches}

    rows = list(with_faces(engine, outcomes, trials, "Identifying", skipped))
    return [{label: [row[label][index] for row in rows] for label in benches} for index in range(len(galleries))]
