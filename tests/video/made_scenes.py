"""Scenes with known truth and no networks: people are patterns, a finder reads the script, and embeddings are drawn."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from enface.faces.face import Face
from enface.faces.finder import Proposal, same_place
from enface.faces.landmarks import Landmarks
from enface.imaging.warps import Square
from enface.json_lines import MethodName
from enface.recognition.calibration import Calibration, ImpostorDistribution
from enface.recognition.decision import Ranking
from enface.recognition.method import Method
from enface.recognition.normalisation import Normalisation
from enface.recognition.recogniser import Recogniser
from enface.support.arrays import unit
from enface.video.identity import Naming
from enface.video.tracker import Tracker, TrackerOptions

SIDE, WIDTH, HEIGHT, PEOPLE, SIZE = 80, 800, 120, 8, 64
BACKGROUND = np.linspace(0, 255, HEIGHT, dtype=np.uint8)[:, None, None] * np.ones((1, WIDTH, 3), np.uint8)


@dataclass(frozen=True)
class Figure:
    person: int
    x: float
    is_clear: bool = True  # or else too hidden to be measured

    @property
    def square(self):
        return Square(self.x, HEIGHT / 2, SIDE)


@cache
def pattern_of(person):
    noise = np.random.default_rng(person).integers(0, 256, (8, 8, 1), np.uint8).repeat(3, axis=2)
    return cv2.resize(noise, (SIDE // 2, SIDE // 2), interpolation=cv2.INTER_NEAREST)


def person_in(face):
    return int(face.landmarks.model)


class Embedder(Method):
    """Strangers score 0, but for each odd person and the one before, who score `likeness`."""

    name = MethodName.fusion
    size = SIZE

    def __init__(self, likeness):
        self._people = np.eye(SIZE)[:PEOPLE]
        self._people[1::2] = likeness * self._people[::2] + np.sqrt(1 - likeness**2) * self._people[1::2]
        self._random = np.random.default_rng(0)

    def of(self, person):
        return self._people[person]

    def embed(self, face):
        return unit(self.of(person_in(face)) + self._random.normal(0, 0.02, SIZE))


class Stage:
    """A finder and a camera in one. The earlier of two figures in one place is in front."""

    def __init__(self, enrolled, likeness=0.0, **options):
        self._figures = []
        self._frames = 0
        embedder = Embedder(likeness)
        # A name takes a score of over 0.39, a sure match 0.37, and mere agreement 0.23.
        calibration = Calibration(ImpostorDistribution(0.0, 0.1, 10**9))
        recogniser = Recogniser(embedder, Normalisation.neutral(SIZE), calibration)

        def rank(face):
            scores = np.array([embedder.of(person) @ embedder.embed(face) for person in enrolled])
            return Ranking([str(person) for person in enrolled], scores, len(enrolled), recogniser)

        self.tracker = Tracker(self, 1, TrackerOptions(recogniser, Naming(rank, int, 1e-4, 1), **options))

    def show(self, *figures):
        self._figures = []
        pixels = BACKGROUND.copy()
        for figure in figures:
            if not any(same_place(figure.square, other.square) for other in self._figures):
                self._figures.append(figure)
        for figure in reversed(self._figures):
            left = round(figure.x) - SIDE // 4
            pixels[40:80, left : left + SIDE // 2] = pattern_of(figure.person)
        self._frames += 1
        return self.tracker.update(pixels, self._frames / 25)

    def propose(self, photo, *_):
        return [Proposal(figure.square, 5.0) for figure in self._figures]

    def propose_near(self, photo, square):
        return [each for each in self.propose(photo) if abs(each.square.x - square.x) < 1.5 * SIDE]

    def passes(self, proposal, face_logit):
        return face_logit > 0

    def glimpse(self, photo, square):
        figure = next((each for each in self._figures if same_place(each.square, square)), None)
        if figure is None:
            return Face.of(photo, Landmarks.guessed_in(square, -9.0))
        points = Landmarks.guessed_in(figure.square).points
        sigma = np.full(len(points), 0.1)
        return Face.of(photo, Landmarks(points, sigma, 10.0 if figure.is_clear else 1.0, str(figure.person)))

    def find(self, photo, known, proposals):
        new = [each for each in proposals if not any(same_place(each.square, face.frame) for face in known)]
        return [*known, *(self.glimpse(photo, each.square) for each in new)]
