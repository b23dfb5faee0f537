"""Which faces are found: with both detectors, with our own alone, and by OpenCV's YuNet."""

import json
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import scenes
from benchmarks.peers import peer_python
from enface import Engine, Face
from enface.evaluation import datasets
from enface.evaluation.occlusion import Occluder, occluded, with_mask, with_sunglasses
from enface.evaluation.results import Figure
from enface.evaluation.scenes import scene_figures, scene_labels
from enface.evaluation.scenes import scenes as scenes_protocol
from enface.faces.finder import FaceFinder
from enface.models.manifest import YUNET
from tests.model_folder import provide

SMALL, COVERED, FALSE_FACES = 24, 60, 0.1
ALONE, MATCHED_YUNET = "our own detector alone", "YuNet, at 0.1 false faces"


class OfflineEngine(Engine):
    """An engine on a machine that couldn't fetch YuNet."""

    def __init__(self) -> None:
        super().__init__()
        self.models.once("the face finder", lambda: FaceFinder(None))
        assert self.finder.setup == "alone"


def in_scenes(engine: Engine, data: Path, validation: bool = False) -> list[Figure]:
    figures = scenes_protocol(engine, data, validation).figures
    alone = scenes_protocol(OfflineEngine(), data, validation).figures
    figures += [replace(each, method=ALONE) for each in alone]

    labels = scene_labels(data, validation)
    job = [peer_python("opencv"), Path(__file__).parent / "peers/yunet_job.py", provide(YUNET), *labels]
    found = dict(
        zip(labels, (np.reshape(each, (-1, 5)) for each in json.loads(subprocess.check_output(job))), strict=True)
    )
    false = np.sort(np.concatenate([boxes[labels[path].false(boxes), 4] for path, boxes in found.items()]))
    for method, least in ((MATCHED_YUNET, false[-1 - int(FALSE_FACES * len(found))]), ("YuNet, at 0.6", 0.6)):
        figures += scene_figures(labels, {path: boxes[boxes[:, 4] > least] for path, boxes in found.items()}, method)
    return figures


def hard_cases(engine: Engine, data: Path, validation: bool = False) -> list[Figure]:
    """Return how many of CFP's faces are found as they are, covered, small and lying; and how many animals."""
    animals, random = sorted((data / "animals").iterdir()), np.random.default_rng(0)
    people = [each.path for each in datasets.cfp(data) if each.training == validation and each.path.stem == "03"]
    backdrops = [scenes.mosaic(animals[10 * across :], across) for across in (1, 2, 3)]
    places = [tuple(random.integers(150, np.array(scenes.SIZE) - 150).tolist()) for _ in range(SMALL)]

    def at(faces: list[Face], x: float, y: float) -> list[Face]:
        return [face for face in faces if face.box[0] < x < face.box[2] and face.box[1] < y < face.box[3]]

    def small(is_lying: bool, finding: Engine, number: int) -> list[Face]:
        scene = scenes.with_person(backdrops[number % len(backdrops)], people[number], 90, places[number])
        turns, (x, y), (width, height) = is_lying * (1 if number % 4 < 2 else 3), places[number], scenes.SIZE
        faces = finding.find_faces(scenes.as_a_phone_saves(np.ascontiguousarray(np.rot90(scene, turns))))
        return at(faces, *{0: (x, y), 1: (y, width - x), 3: (height - y, x)}[turns])

    def covered(occluders: list[Occluder], finding: Engine, number: int) -> list[Face]:
        return finding.find_faces(
            occluded(engine.find_faces(people[number])[0], occluders, np.random.default_rng(number))
        )

    def beside_an_upright_one(finding: Engine, number: int) -> list[Face]:
        grey = np.full((320, 320, 3), 128, np.uint8)
        lying, upright = (scenes.with_person(grey, people[each], 120, (160, 160)) for each in (number, -1 - number))
        faces = at(finding.find_faces(np.hstack([np.rot90(lying, turns := 1 + number % 3), upright])), 160, 160)
        return [face for face in faces if abs((face.pose.roll + 90 * turns + 180) % 360 - 180) < 45]

    cases: dict[str, tuple[Callable[[Engine, Any], list[Face]], Sequence[Any]]] = {
        "everyday faces": (Engine.find_faces, people),
        "in a drawn mask": (partial(covered, [with_mask]), range(COVERED)),
        "in a drawn mask and sunglasses": (partial(covered, [with_sunglasses, with_mask]), range(COVERED)),
        "on its side or upside down, beside an upright one": (beside_an_upright_one, range(COVERED)),
        "90 pixels tall in 12 MP": (partial(small, False), range(SMALL)),
        "the same on its side, with no EXIF": (partial(small, True), range(SMALL)),
        "dogs, cats and their wild kin": (Engine.find_faces, animals[::2] if validation else animals),
    }
    return [
        Figure(name, method, sum(map(bool, engine.in_threads(partial(find, finding), items, name))), "", len(items))
        for method, finding in (("enface", Engine()), (ALONE, OfflineEngine()))
        for name, (find, items) in cases.items()
    ]
