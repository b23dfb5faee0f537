"""Whole photos, with their faces and the things in them that look like faces.

faces.csv is model-labelled. Its boxes are those of YuNet's float model, from its makers' training repository. A box is
a `face` if YuNet and our landmark network were both sure, or if a vision-language model said so on seeing it. It is
`other` if that model saw no face, or if it is a faint one in a set with hardly any people. The rest are `unsure`.
"""

import csv
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from enface.faces.framing import square_around
from enface.faces.landmarks import LandmarkReader, Landmarks
from enface.imaging.reading import read_photo
from enface.imaging.warps import Square, cut_patch
from enface.support.arrays import Floats, Pixels
from enface.support.parallel import in_threads
from training.examples.labels import agreed, label_of
from training.examples.pools import Example, Label, read_pool, write_pool

SQUARE_PER_BOX = 1.27
LABELLED_SIDE, SMALLEST_SIDE = 45, 22  # pixels of a square whose points are trusted, and of one that is learned from
HELD_OUT_EVERY = 6
FLOWERS_EVERY = 4  # or they would be most of the scenery
MINING_TRIES, MINED_LOGIT = 24, 0.0
SKIN_TRIES = 150


@dataclass(frozen=True, eq=False)
class Scene:
    pixels: Pixels
    faces: list[Square]
    unsure: list[Square]
    others: list[Square]
    is_held_out: bool  # from both networks, for fitting the score that combines them

    def shows_someone_at(self, square: Square) -> bool:
        return any(_overlap(square, each) for each in self.faces + self.unsure)


def write_scenes(more: Path, teacher: LandmarkReader, work: Path, jobs: int) -> None:
    """Write the scenes' pixels into one file, and their faces and false faces as pools."""
    boxes: dict[str, dict[str, list[Square]]] = defaultdict(lambda: defaultdict(list))
    with Path(__file__).with_name("faces.csv").open(newline="") as file:
        for photo, *corners, label in list(csv.reader(file))[1:]:
            x0, y0, x1, y1 = map(int, corners)
            boxes[photo][label].append(Square((x0 + x1) / 2, (y0 + y1) / 2, SQUARE_PER_BOX * max(x1 - x0, y1 - y0)))

    def labelled(path: Path) -> tuple[Scene, list[tuple[str, Example]]]:
        pixels, known, seed = read_photo(path).pixels, boxes[path.stem], zlib.crc32(path.stem.encode())
        readings = [_measured(teacher, pixels, square) for square in known["face"]]
        faces = [
            square_around(at.photo_from_head) if at else box for at, box in zip(readings, known["face"], strict=True)
        ]
        scene = Scene(pixels, faces, known["unsure"], known["other"], seed % HELD_OUT_EVERY == 0)
        return scene, [] if scene.is_held_out else list(_examples(teacher, scene, readings, seed))

    paths = sorted(more.glob("open-images/*")) + sorted(more.glob("flowers/*/*.jpg"))[::FLOWERS_EVERY]
    scenes, pools = [], defaultdict(list)
    with (work / "scenes.pixels").open("wb") as file:
        for scene, examples in in_threads(labelled, paths, "Reading scenes", jobs):
            file.write(scene.pixels.tobytes())
            scenes.append((scene.pixels.shape, replace(scene, pixels=scene.pixels[:0].copy())))
            for name, example in examples:
                pools[name].append(example)
    for name, members in {**pools, "scenes": scenes}.items():
        write_pool(work, name, members)


def read_scenes(work: Path, held_out: bool = False) -> list[Scene]:
    levels, start, scenes = np.asarray(np.memmap(work / "scenes.pixels", np.uint8, "r")), 0, []
    for shape, scene in read_pool(work, "scenes"):
        scenes.append(replace(scene, pixels=levels[start : (start := start + np.prod(shape))].reshape(shape)))
    return [scene for scene in scenes if scene.is_held_out == held_out]


def _measured(teacher: LandmarkReader, pixels: Pixels, square: Square) -> Landmarks | None:
    found = agreed(teacher, pixels, [square]) if square.side >= LABELLED_SIDE else None
    return found if found and _overlap(square_around(found.photo_from_head), square) else None


def _examples(
    teacher: LandmarkReader, scene: Scene, readings: list[Landmarks | None], seed: int
) -> Iterator[tuple[str, Example]]:
    def without_points(square: Square) -> Example:
        guess = Landmarks.guessed_in(square)
        return Example.cut_from(scene.pixels, Label(guess.points, np.full(len(guess.points), np.inf)))

    for square, found in zip(scene.faces, readings, strict=True):
        if found:
            yield "scene_faces", Example.cut_from(scene.pixels, label_of(found))
        elif square.side >= SMALLEST_SIDE:
            yield "hard_faces", without_points(square)
    others = {"false_faces": scene.others, "mined": _mined(teacher, scene.pixels, seed), "skin": _skin(scene, seed)}
    for name, squares in others.items():
        yield from ((name, without_points(square)) for square in squares if not scene.shows_someone_at(square))


def _mined(teacher: LandmarkReader, pixels: Pixels, seed: int) -> Iterator[Square]:
    """Yield places that the teacher, started at random, settles on as almost a face."""
    random, (height, width) = np.random.default_rng(seed), pixels.shape[:2]
    for _ in range(MINING_TRIES):
        x, y = np.clip(random.normal(0.5, 0.22, 2), 0, 1) * [width, height]
        start = Square(x, y, min(width, height) * np.exp(random.uniform(-2.2, 0)), random.normal(0, 20))
        square = square_around(teacher(pixels, start).photo_from_head)
        if square.side > SMALLEST_SIDE and teacher(pixels, square).face_logit > MINED_LOGIT:
            yield square


def _skin(scene: Scene, seed: int) -> Iterator[Square]:
    """Yield the places below each face that have most nearly its colour: hands, arms, necks and knees."""
    random, (height, width) = np.random.default_rng(seed), scene.pixels.shape[:2]

    def middle(square: Square) -> Floats:
        return cut_patch(scene.pixels, replace(square, side=0.4 * square.side).photo_from_patch(4), (4, 4)) / 1.0

    for face in (each for each in scene.faces if each.side >= LABELLED_SIDE):
        places = face.side * random.uniform([-2.5, -0.5], [2.5, 4], (SKIN_TRIES, 2)) + [face.x, face.y]
        inside = places[((places > 0) & (places < [width, height])).all(axis=1)]
        squares = [Square(x, y, face.side * random.uniform(0.6, 1.1), random.normal(0, 20)) for x, y in inside]
        colour, free = middle(face).mean(axis=(0, 1)), (each for each in squares if not scene.shows_someone_at(each))
        yield from sorted(free, key=lambda square: np.abs(middle(square) - colour).mean())[:3]


def _overlap(first: Square, second: Square) -> bool:
    apart, larger = np.hypot(first.x - second.x, first.y - second.y), max(first.side, second.side)
    return bool(apart < 0.45 * larger and larger < 2.5 * min(first.side, second.side))
