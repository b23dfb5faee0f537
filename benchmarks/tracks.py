"""How often a stranger's track gets a name, although the gallery is asked about it many times."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from enface import Engine, Face
from enface.evaluation import datasets
from enface.evaluation.results import Figure
from enface.evaluation.trials import Bench, Trial, enrolments, mapped, stored_faces
from enface.recognition.calibration import DEFAULT_RATE
from enface.recognition.decision import Ranking
from enface.video.identity import Identity, Naming
from enface.video.tracklets import Sighting

SECONDS, SECONDS_PER_PHOTO, GALLERY_SIZE = 60, 1 / 3, 25


def long_tracks(engine: Engine, data: Path) -> list[Figure]:
    """Return how often a stranger's track is named, by the tracker and by deciding on each frame alone.

    A track shows all of a test person's photos in turn. They differ more than a video's frames, so it is harder.
    """
    recogniser, figures = engine.recogniser("fusion"), []
    studio = datasets.london(data) + [each for each in datasets.pointing(data) if abs(each.tilt) <= 30]
    for label, samples in (("CFP", datasets.cfp(data)), ("London and Pointing'04", studio)):
        bench = Bench.of(engine, recogniser, enrolments(stored_faces(engine, [s for s in samples if s.is_mugshot])))
        shown = {each: Trial(each, "") for each in samples if not each.training and each.series != 1}
        faces = {s: face for s, face in mapped(engine, lambda t: t.face(engine), shown, "Finding").items() if face}
        scores = mapped(
            engine, lambda face, b=bench: b.matcher(recogniser.probe(face)), {f: f for f in faces.values()}, "Probing"
        )
        tracked, by_frame = [], []
        for person, photos in datasets.by_person(faces).items():
            others = [index for index, name in enumerate(bench.names) if name != person]
            for gallery in np.array_split(others, len(others) // GALLERY_SIZE):
                names, track = [bench.names[index] for index in gallery], [faces[photo] for photo in photos]
                ranked = {face: Ranking(names, scores[face][gallery], len(names), recogniser) for face in track}
                tracked.append((person, float(_is_ever_named(track, ranked.__getitem__))))
                by_frame.append((person, float(any(ranked[face].decide(face, DEFAULT_RATE, 1).name for face in track))))
        measure = f"strangers' tracks named within {SECONDS} s, {label}"
        figures += [
            Figure.mean_of(measure, "the tracker", tracked),
            Figure.mean_of(measure, "each frame alone", by_frame),
        ]
    return figures


def _is_ever_named(faces: Sequence[Face], rank: Callable[[Face], Ranking]) -> bool:
    naming = Naming(rank, lambda: 0, DEFAULT_RATE, 1)
    identity = Identity(1, Sighting(None, faces[0], True), 0)
    times = np.arange(0, SECONDS, SECONDS_PER_PHOTO).tolist()
    return any(identity.look(face, time, None, naming).name for time, face in zip(times, itertools.cycle(faces)))
