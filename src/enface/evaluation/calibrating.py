"""`enface calibrate`: fitting the tail of strangers' scores to a gallery owner's own photos."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from enface.errors import BadArgumentError, EnfaceError, NoFaceError
from enface.evaluation.datasets import Sample, by_person
from enface.evaluation.trials import Bench, enrolments, mapped, stored_faces
from enface.gallery.gallery import Gallery
from enface.recognition.calibration import Calibration, Tail
from enface.storage.records import OwnCalibration

MIN_PEOPLE = 6
SET_PHOTOS = 3


def calibrate(
    gallery: Gallery, method: str | None, samples: Sequence[Sample], skipped: Callable[[EnfaceError, Path], None]
) -> Calibration:
    """Measure how strangers score, and keep that in the gallery.

    Everyone is enrolled from one photo, and then from three, and every photo is a stranger to the others.
    The higher of the two tails is kept.
    """
    engine = gallery.engine
    recogniser, faces = engine.recogniser(method), stored_faces(engine, samples)
    for sample in samples:
        if sample not in faces:
            skipped(NoFaceError("no face could be read in it"), sample.path)
    if len(people := by_person(faces)) < MIN_PEOPLE:
        raise BadArgumentError(
            f"too few people to calibrate on: it takes at least {MIN_PEOPLE}, and hundreds are better"
        )
    probes, tails = mapped(engine, recogniser.probe, faces, "Probing"), []
    strangers = np.array([[sample.person != name for name in people] for sample in probes])
    for held in {1, min(SET_PHOTOS, max(map(len, people.values())))}:
        chosen = {sample: faces[sample] for photos in people.values() for sample in photos[:held]}
        matcher = Bench.of(engine, recogniser, enrolments(chosen)).matcher
        scores = np.array(list(engine.in_threads(matcher, probes.values(), "Scoring strangers")))
        tails.append(Tail.fit(scores[strangers], len(people) * (len(people) - 1)))
    own = max(tails, key=lambda tail: tail.threshold(1e-3))
    if not own.spread > 0:
        raise BadArgumentError("these people all score alike; the folders must hold photos of different people")
    gallery.store.set_calibration(recogniser.method.family, OwnCalibration(recogniser.model, **vars(own)))
    return recogniser.with_own_tail(own).calibration


def reset_calibration(gallery: Gallery, method: str | None) -> None:
    if gallery.store.exists():
        gallery.store.set_calibration(gallery.engine.recogniser(method).method.family, None)
