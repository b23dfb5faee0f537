"""Embeddings confirm that a track still shows one person, and join a new track to one that was just lost."""

import itertools
from collections.abc import Container
from dataclasses import dataclass

from enface.faces.face import Face
from enface.faces.subject import merit_of
from enface.recognition.consistency import agreement
from enface.recognition.recogniser import Probe, Recogniser
from enface.support.parallel import side_by_side

SURE_RATE = 1e-6  # the chance that a track is joined to a stranger's
REMEMBERED_SECONDS = 3.0
# Tracks keep the numbers that they have without embeddings, so that a number means one face to every command.
FIRST_SPLIT_NUMBER = 1001


@dataclass(eq=False)
class _Person:
    clearest: Probe
    latest: Probe
    time: float


class Reidentifier:
    """Maps the numbers that tracks get from their positions to numbers that stay with one person."""

    def __init__(self, checker: Recogniser, jobs: int) -> None:
        self._jobs = jobs
        self._checker, self._sure = checker, checker.calibration.threshold(SURE_RATE)
        self._people: dict[int, _Person] = {}
        self._numbers: dict[int, int] = {}
        self._unused = itertools.count(FIRST_SPLIT_NUMBER)

    def __call__(
        self, faces: dict[int, Face], looked_at: Container[int], time: float
    ) -> dict[int, tuple[int, Probe | None]]:
        """Return each track's number, and its probe if it was `looked_at` or had to be."""
        self._people = {n: each for n, each in self._people.items() if 0 <= time - each.time <= REMEMBERED_SECONDS}
        self._numbers = {track: number for track, number in self._numbers.items() if number in self._people}
        due = {track: face for track, face in faces.items() if track in looked_at or track not in self._numbers}
        probes = dict(zip(due, side_by_side(self._checker.probe, list(due.values()), self._jobs), strict=True))
        split = {track for track, probe in probes.items() if self._is_someone_else(track, probe)}
        numbers = {track: self._numbers[track] for track in faces if track in self._numbers and track not in split}
        for track in (each for each in faces if each not in numbers):
            own = track if track < FIRST_SPLIT_NUMBER and track not in split else None
            numbers[track] = self._joined(probes[track], set(numbers.values())) or own or next(self._unused)
        self._numbers = {track: n for track, n in self._numbers.items() if n not in numbers.values()} | numbers
        for track, number in numbers.items():
            if probe := probes.get(track):
                person = self._people.setdefault(number, _Person(probe, probe, time))
                person.clearest = max(person.clearest, probe, key=lambda each: merit_of(each.face))
                person.latest = probe if probe.face.landmarks.is_measured else person.latest
            self._people[number].time = time
        return {track: (numbers[track], probes.get(track)) for track in faces}

    def _is_someone_else(self, track: int, probe: Probe) -> bool:
        """A good view must match the clearest one, which a dissolve fails. A poor one may match the latest instead."""
        if track not in self._numbers or not probe.face.landmarks.is_measured:
            return False
        person = self._people[self._numbers[track]]
        with_clearest, with_latest = agreement(self._checker, [probe, person.clearest, person.latest])[0, 1:] >= 0
        is_poor = probe.face.is_poor or person.clearest.face.is_poor
        return person.clearest.face.landmarks.is_measured and not (with_clearest or (is_poor and with_latest))

    def _joined(self, probe: Probe, present: set[int]) -> int | None:
        scores = {
            number: float(self._checker.pair_scores([probe, person.clearest, person.latest])[0, 1:].max())
            for number, person in self._people.items()
            if number not in present and probe.face.landmarks.is_measured
        }
        return max((number for number in scores if scores[number] >= self._sure), key=scores.__getitem__, default=None)
