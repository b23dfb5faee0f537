"""`enface calibrate`: a descriptor's whole scoring from unlabelled photos, or a gallery's from labelled ones."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from enface.batches import Failure, batch
from enface.engine import Engine
from enface.errors import BadArgumentError, EnfaceError, NoFaceError
from enface.evaluation.datasets import Sample, by_person
from enface.evaluation.degradation import fitted_copy
from enface.evaluation.trials import Bench, enrolments, mapped, stored_faces
from enface.faces.face import Face
from enface.gallery.gallery import Gallery
from enface.recognition.calibration import Calibration, ImpostorDistribution
from enface.recognition.descriptor import Descriptor
from enface.recognition.fitting import SET_PHOTOS, fit
from enface.recognition.fusion import Fusion
from enface.recognition.normalisation import conditions_of
from enface.recognition.piles import Pile, people_among
from enface.recognition.scoring import Scoring, scoring_path
from enface.storage.records import OwnCalibration
from enface.support.arrays import Floats, Pixels
from enface.support.outputs import check_output, write_outputs

MIN_PEOPLE = 6
MOST_PHOTOS, FACES_PER_PHOTO = 8000, 5
DEGRADED_EVERY = 3

Skipped = Callable[[EnfaceError, Path], None]
Measured = tuple[Floats, Floats, Face | None]  # an embedding, its conditions, and the face if it is kept


def calibrate_descriptor(
    engine: Engine, photos: Sequence[Path], is_bgr: bool, skipped: Skipped
) -> tuple[Path, Scoring]:
    """Fit the scoring of the engine's descriptor, and save it beside that file."""
    assert engine.settings.descriptor is not None
    check_output(path := scoring_path(engine.settings.descriptor))
    method = Fusion(Descriptor(engine.settings.descriptor, engine.device), is_bgr)
    scoring = Scoring(*fit(pile_of(engine, method.embed, photos, skipped)), method.family, is_bgr)
    write_outputs({path: scoring.as_bytes()})
    engine.close()  # it may have loaded the descriptor with what was there before
    return path, scoring


def pile_of(
    engine: Engine,
    embed: Callable[[Face], Floats],
    photos: Sequence[Path | Pixels],
    skipped: Skipped,
    kept: list[Face] | None = None,
) -> Pile:
    """Return the faces of a sample of the photos, and then degraded copies of some. `kept` is given each of them."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(photos))[:MOST_PHOTOS]).tolist()

    def measured(face: Face) -> Measured:
        return embed(face), conditions_of(face), face if kept is not None else None

    def work(_: Engine, index: int) -> list[list[Measured]]:
        faces = [face for face in engine.find_faces(photos[index]) if face.landmarks.is_measured][:FACES_PER_PHOTO]
        copies = [[face] for face in faces]
        if faces and index % DEGRADED_EVERY == 0:
            copies[0] += engine.find_faces(fitted_copy(faces[0], index // DEGRADED_EVERY))[:1]
        return [list(map(measured, each)) for each in copies]

    found = []
    for index, result in zip(chosen, batch(engine, work, chosen, "Describing faces"), strict=True):
        if isinstance(result, Failure):
            skipped(result.error, photo if isinstance(photo := photos[index], Path) else Path())
        else:
            found += result
    if len(found) < 2:
        raise BadArgumentError("these photos show too few faces to calibrate on")
    found = found[:MOST_PHOTOS]
    rows = [(*each[0], number) for number, each in enumerate(found)]
    rows += [(*each[1], number) for number, each in enumerate(found) if each[1:]]
    embeddings, conditions, faces, originals = zip(*rows, strict=True)
    if kept is not None:
        kept += faces
    people = people_among(np.array(embeddings[: len(found)]))[list(originals)]
    return Pile(np.array(embeddings), np.array(conditions), people, np.arange(len(rows)) >= len(found))


def calibrate_gallery(gallery: Gallery, method: str | None, samples: Sequence[Sample], skipped: Skipped) -> Calibration:
    """Measure how strangers score, and keep that in the gallery.

    Everyone is enrolled from one photo, and then from three, and every photo is a stranger to the others.
    The higher of the two distributions is kept.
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
    probes, distributions = mapped(engine, recogniser.probe, faces, "Probing"), []
    strangers = np.array([[sample.person != name for name in people] for sample in probes])
    for held in {1, min(SET_PHOTOS, max(map(len, people.values())))}:
        chosen = {sample: faces[sample] for photos in people.values() for sample in photos[:held]}
        matcher = Bench.of(engine, recogniser, enrolments(chosen)).matcher
        scores = np.array(list(engine.in_threads(matcher, probes.values(), "Scoring strangers")))
        distributions.append(ImpostorDistribution.fit(scores[strangers], len(people) * (len(people) - 1)))
    own = max(distributions, key=lambda impostors: impostors.threshold(1e-3))
    if not own.spread > 0:
        raise BadArgumentError("these people all score alike; the folders must hold photos of different people")
    gallery.store.set_calibration(
        recogniser.method.family, OwnCalibration(recogniser.model, own, recogniser.calibration.fitted)
    )
    return recogniser.with_own_impostors(own).calibration


def reset_calibration(gallery: Gallery, method: str | None) -> None:
    gallery.store.set_calibration(gallery.engine.recogniser(method).method.family, None)
