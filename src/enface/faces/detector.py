"""Where faces may be: the detectors, run in tiles over a photo at several scales.

The far network responds to a face's share of the tile more than to its pixels. Run on 128 pixels in place of its own
192, it finds the same faces in under half the time: those from an eighth of the tile to two thirds. On larger tiles it
misses most small ones, so a level is never run whole.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from enface.arrays import Floats, Pixels
from enface.faces.blazeface import BlazeFace, Detection, Size
from enface.imaging.reading import Photo
from enface.imaging.warps import MAX_STEP, Square, cut_patch
from enface.models.manifest import FAR_DETECTOR, NEAR_DETECTOR

MIN_LOGIT = -1.0  # low, because the landmark network has the last word
SURE_LOGIT, HINTED_LOGIT, GUESS_LOGIT = 0.8, 0.25, -1.5
GUESSED_SHARE = 0.65  # of a photo's shorter side
TILE, OVERLAP = 128, 20
TILE_SIZES = ((TILE, 96), (96, TILE), (TILE, TILE))
# A level's scale is its step: the photo's pixels for each of a tile's. The usual step finds faces of 90 pixels.
USUAL_STEP, FINEST_STEP = 5.45, 1.56
LEVEL_RATIO, CLOSER_RATIO, LEAST_RATIO = 3.3, 1.8, 1.15  # between the steps of two levels
SMALL_FRAME = 26  # pixels of a tile; such a face may have smaller ones beside it
HINTS, HINT_TILE, HINT_FRAME = 16, 64, 32


@dataclass(frozen=True)
class Tile:
    x: float  # of its centre, in the photo
    y: float
    size: Size
    step: float
    angle: float = 0.0

    def photo_from_patch(self) -> Floats:
        cos, sin = self.step * math.cos(math.radians(self.angle)), self.step * math.sin(math.radians(self.angle))
        x, y = ((length - 1) / 2 for length in self.size)
        return np.array([[cos, -sin, self.x - cos * x + sin * y], [sin, cos, self.y - sin * x - cos * y]])


@dataclass(frozen=True)
class Proposals:
    """What a search found, the surest first. A face may come twice."""

    detections: list[Detection]
    hints: list[Detection]  # those, and the responses that are too faint to be worth measuring
    step: float  # of the finest level that was searched

    @classmethod
    def of(cls, found: Iterable[Detection], step: float) -> "Proposals":
        hints = sorted(found, key=lambda detection: -detection.logit)
        return cls([each for each in hints if each.logit > MIN_LOGIT], hints, step)


class Detector:
    def __init__(self) -> None:
        self._far = BlazeFace(FAR_DETECTOR, (192, 192), ((4, 1),), forward=-0.1, up=0.0)
        self._near = BlazeFace(NEAR_DETECTOR, (TILE, TILE), ((8, 2), (16, 6)), forward=0.22, up=0.15)

    def __call__(self, photo: Photo, angle: float = 0.0, finest_step: float = USUAL_STEP) -> Proposals:
        """Search the whole photo, turned by a multiple of 90°, at each level down to the finest."""
        (width, height), whole = photo.size, max(photo.size) / TILE
        steps = [min(finest_step, whole)]
        while steps[-1] < whole:
            coarser = LEVEL_RATIO * steps[-1]
            steps.append(whole if whole <= coarser else min(coarser, _second_step(photo)))
        tiles = [tile for step in steps for tile in tiles_over(photo.size, step, angle)]
        found = _run(self._far, photo, tiles)
        if not any(each.logit > SURE_LOGIT for each in found):
            # A face that fills the frame is only seen by the near network, and with a margin around it.
            found += _run(
                self._near, photo, [Tile((width - 1) / 2, (height - 1) / 2, (TILE, TILE), 1.5 * whole, angle)]
            )
        return Proposals.of(found, tiles[0].step)

    def thorough(self, photo: Photo, step: float) -> Proposals:
        """Search a small photo at the next level below `step`, and guess where a portrait's face would be."""
        (width, height), finer = photo.size, max(_second_step(photo), FINEST_STEP)
        tiles = tiles_over(photo.size, finer, 0.0) if LEAST_RATIO * finer < step else []
        found = Proposals.of(_run(self._far, photo, tiles), tiles[0].step if tiles else step)
        # The detectors miss a profile behind long hair, which the landmark network can find from a rough guess.
        side = GUESSED_SHARE * min(width, height)
        guesses = [Square(width / 2 + shift * side, height / 2, side) for shift in (0, -0.25, 0.25)]
        return Proposals([*found.detections, *(Detection(at, GUESS_LOGIT) for at in guesses)], found.hints, found.step)

    def turned(self, photo: Photo, angle: float, hints: Sequence[Detection]) -> list[Detection]:
        """Search a turned photo at its two coarsest levels, and more finely where it gave the best hints upright.

        A small face that lies on its side mostly leaves some response upright, and a whole fine level would be slow.
        """
        step = max(_second_step(photo), USUAL_STEP)
        places: list[Square] = []
        for hint in (each.square for each in hints if step > USUAL_STEP and each.square.side < SMALL_FRAME * step):
            if len(places) < HINTS and all(math.hypot(hint.x - at.x, hint.y - at.y) > at.side / 2 for at in places):
                places.append(hint)
        tiles = [Tile(at.x, at.y, (HINT_TILE, HINT_TILE), max(at.side / HINT_FRAME, 2.0), angle) for at in places]
        small = [each for each in _run(self._far, photo, tiles) if each.logit > HINTED_LOGIT]
        return Proposals.of(self(photo, angle, step).detections + small, step).detections

    def closer(self, photo: Photo, step: float, angle: float, around: Sequence[Square]) -> Proposals | None:
        """Search the next level below `step` around some faces. Return None if there is nothing left to search."""
        finer = max(step / CLOSER_RATIO, FINEST_STEP)
        if not around or LEAST_RATIO * finer > step:
            return None
        tiles = tiles_over(photo.size, finer, angle)
        reach = 1.5 * TILE * tiles[0].step
        near = [tile for tile in tiles if any(max(abs(tile.x - at.x), abs(tile.y - at.y)) < reach for at in around)]
        return Proposals.of(_run(self._far, photo, near), tiles[0].step)


def tiles_over(photo_size: Size, step: float, angle: float) -> list[Tile]:
    """Return the tiles that cover a photo with the least work, at this step or as much finer as they have room for."""

    def spans(size: Size) -> list[tuple[int, int, int]]:
        """Return the photo's length, a tile's and the number of tiles: across the photo, and then down it."""
        return [
            (length, side, max(math.ceil((length / step - OVERLAP) / (side - OVERLAP) - 1e-6), 1))
            for length, side in zip(photo_size, size[::-1] if angle % 180 else size, strict=True)
        ]

    size = min(TILE_SIZES, key=lambda each: math.prod(side * count for _, side, count in spans(each)))
    fitted = max(length / (count * (side - OVERLAP) + OVERLAP) for length, side, count in spans(size))

    def centres(length: int, side: int, count: int) -> list[float]:
        apart = (length - side * fitted) / max(count - 1, 1)
        return [(length - 1) / 2 + apart * (index - (count - 1) / 2) for index in range(count)]

    xs, ys = (centres(*span) for span in spans(size))
    return [Tile(x, y, size, fitted, angle) for y in ys for x in xs]


def _second_step(photo: Photo) -> float:
    """Return the step at which two tiles span a photo."""
    return max(photo.size) / (2 * TILE - OVERLAP)


def _run(network: BlazeFace, photo: Photo, tiles: Iterable[Tile]) -> list[Detection]:
    return [each.mapped(tile.photo_from_patch()) for tile in tiles for each in network(_cut(photo, tile))]


def _cut(photo: Photo, tile: Tile) -> Pixels:
    """Cut a tile from the smallest of the photo's halves that has the detail for it."""
    photo_from_patch, step = tile.photo_from_patch(), tile.step
    while step > MAX_STEP and min(photo.size) > 1:
        photo, photo_from_patch, step = photo.halved, (photo_from_patch - [0, 0, 0.5]) / 2, step / 2
    return cut_patch(photo.pixels, photo_from_patch, tile.size, repeat_edge=False)
