"""`fusion` built up from plain SFace, one step at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.profiles import protocols
from enface import Engine, Face
from enface.evaluation.results import Figure
from enface.evaluation.trials import Trial, enrolments, stored_faces
from enface.geometry.alignment import Similarity
from enface.imaging.warps import cut_patch
from enface.recognition.alignment import ARCFACE_POINTS, SIZE, aligned_face, five_points
from enface.recognition.normalisation import conditions_of
from enface.recognition.recogniser import Recogniser
from enface.support.arrays import Floats, unit


@dataclass(frozen=True, eq=False)
class Steps:
    """One face's embedding after each step."""

    face: Face
    five_points: Floats
    aligned: Floats
    mirrored: Floats
    corrected: Floats

    @classmethod
    def of(cls, recogniser: Recogniser, face: Face) -> "Steps":
        points = face.landmarks.ibug
        photo_from_patch = Similarity.fit(five_points(points), ARCFACE_POINTS).inverse.matrix  # as OpenCV fits it
        plain = cut_patch(face.pixels, photo_from_patch, (SIZE, SIZE), repeat_edge=False)
        five, aligned = recogniser.method.descriptor([plain, aligned_face(face.pixels, points, face.pose)])
        mirrored = recogniser.method.embed(face)
        corrected = recogniser.normalisation.corrected(mirrored, conditions_of(face))
        return cls(face, unit(five), unit(aligned), mirrored, corrected)


def ablation(engine: Engine, data: Path, validation: bool = False) -> list[Figure]:
    recogniser, figures = engine.recogniser("fusion"), []
    for protocol in protocols(data, validation):
        if protocol.name not in ("CFP profile, one photo", "London profile, one photo"):
            continue
        people = enrolments(stored_faces(engine, protocol.enrolled))
        found = {each: face.cropped() for each in protocol.probes if (face := Trial(each, "").face(engine))}
        cells = np.ix_([each in found for each in protocol.probes], [name in people for name in protocol.people])
        for step, scores in _scores(engine, recogniser, list(people.values()), list(found.values())).items():
            whole = np.full((len(protocol.probes), len(protocol.people)), -np.inf)
            whole[cells] = scores
            figures += protocol.figures(step, whole)
    return figures


def _scores(
    engine: Engine, recogniser: Recogniser, people: Sequence[Sequence[Face]], faces: Sequence[Face]
) -> dict[str, Floats]:
    def each(work: Callable, items: Sequence) -> list:
        return list(engine.in_threads(work, items, "Ablating"))

    held = each(lambda person: Steps.of(recogniser, person[0]), people)
    shown, templates = each(lambda face: Steps.of(recogniser, face), faces), each(recogniser.template, people)

    def stacked(steps: Sequence[Steps], step: str) -> Floats:
        return np.array([getattr(one, step) for one in steps])

    def cosines(step: str) -> Floats:
        return stacked(shown, step) @ stacked(held, step).T

    fusion = np.array(list(map(recogniser.matcher(templates), map(recogniser.probe, faces))))
    return {
        "SFace on five of our landmarks": cosines("five_points"),
        "+ aligned on the 3D head": cosines("aligned"),
        "+ the mirror image": cosines("mirrored"),
        "+ the correction by pose": cosines("corrected"),
        "+ normalisation, which is fusion": fusion,
    }
