"""What the fast paths keep: the descriptor in 8 bits beside float32, and the faces that are found in large photos."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import scenes
from benchmarks.tables import table
from enface import Engine, Face
from enface.arrays import Floats, unit
from enface.evaluation import datasets
from enface.evaluation.occlusion import Occluder, occluded, with_mask, with_sunglasses
from enface.models.fetch import obtain
from enface.models.manifest import SFACE
from enface.recognition.embedder import Embedder
from enface.recognition.fusion import Fusion

SCENES, COVERED = 24, 60


def precision(engine: Engine, data: Path) -> str:
    """Return a table for CFP's validation people: two profiles each against everybody's frontal photo, by cosine."""
    people = [sample for sample in datasets.cfp(data) if sample.training]
    fronts = [sample for sample in people if sample.is_mugshot]
    profiles = [sample for sample in people if sample.view == "profile" and sample.path.stem in ("01", "02")]
    faces = list(engine.in_threads(lambda sample: engine.find_faces(sample.path)[0], fronts + profiles, "Finding"))
    is_own = np.array([[probe.person == held.person for held in fronts] for probe in profiles])

    def embeddings(exact: bool) -> Floats:
        return np.array(
            list(engine.in_threads(Fusion(Embedder(obtain(SFACE), "cpu", exact)).embed, faces, "Embedding"))
        )

    def row(name: str, vectors: Floats) -> list[str]:
        scores, exact_scores = (each[len(fronts) :] @ each[: len(fronts)].T for each in (vectors, truth))
        own, stranger = scores[is_own], np.where(is_own, -1, scores).max(axis=1)
        cosines, moves = (unit(vectors) * truth).sum(axis=1), np.abs(scores - exact_scores)
        return [
            name,
            f"{np.mean(own > stranger):.1%}",
            f"{own.mean():.4f}",
            f"{cosines.mean():.4f}, at least {cosines.min():.4f}",
            f"{moves.mean():.4f}, at most {moves.max():.4f}",
        ]

    truth = embeddings(exact=True)
    header = ["SFace", "Ranked first", "Mean score of one's own", "Cosine with float32's", "Change in a score"]
    return table(header, [row("float32", truth), row("8 bits", embeddings(exact=False))])


def finding(engine: Engine, data: Path) -> str:
    """Return a table of the faces that are found: CFP's test people as they are, covered and small; and animals."""
    animals, random = sorted((data / "animals").iterdir()), np.random.default_rng(0)
    people = [sample.path for sample in datasets.cfp(data) if not sample.training and sample.path.stem == "03"]
    backdrops = [scenes.mosaic(animals[10 * across :], across) for across in (1, 2, 3)]
    places = [tuple(random.integers(150, np.array(scenes.SIZE) - 150).tolist()) for _ in range(SCENES)]

    def in_scene(number: int, turns: int) -> list[Face]:
        scene = scenes.with_person(backdrops[number % len(backdrops)], people[number], 90, places[number])
        faces = engine.find_faces(scenes.as_a_phone_saves(np.ascontiguousarray(np.rot90(scene, turns))))
        (x, y), (width, height) = places[number], scenes.SIZE
        x, y = {0: (x, y), 1: (y, width - x), 3: (height - y, x)}[turns]
        return [face for face in faces if face.box[0] < x < face.box[2] and face.box[1] < y < face.box[3]]

    def covered(occluders: list[Occluder], number: int) -> list[Face]:
        return engine.find_faces(
            occluded(engine.find_faces(people[number])[0], occluders, np.random.default_rng(number))
        )

    def row(name: str, find: Callable[[Any], list[Face]], items: Iterable[Any]) -> list[object]:
        confidences = [
            max((face.confidence for face in faces), default=0) for faces in engine.in_threads(find, items, name)
        ]
        return [name, len(confidences), np.count_nonzero(confidences), sum(each > 0.9 for each in confidences)]

    rows = [
        row("Everyday faces", engine.find_faces, people),
        row("The same in a drawn mask", partial(covered, [with_mask]), range(COVERED)),
        row("The same in a mask and sunglasses", partial(covered, [with_sunglasses, with_mask]), range(COVERED)),
        row("One 90-pixel face in 12 MP", lambda number: in_scene(number, 0), range(SCENES)),
        row(
            "The same on its side, with no EXIF",
            lambda number: in_scene(number, 1 if number % 4 < 2 else 3),
            range(SCENES),
        ),
        row("Dogs, cats and their wild kin", engine.find_faces, animals),
    ]
    return table(["Photos", "Tried", "With a face found", "At a confidence over 0.9"], rows)
