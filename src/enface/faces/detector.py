"""Where faces may be, from MediaPipe's two BlazeFace networks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from enface.arrays import Floats, Pixels
from enface.imaging.warps import Square, cut_patch, transformed
from enface.models.litert import LiteNetwork
from enface.models.manifest import FAR_DETECTOR, NEAR_DETECTOR, ModelFile

MIN_LOGIT = -1.0  # low, because the landmark network has the last word
# The far network is sure of faces down to an eighth of its tile, so a photo is searched in tiles of several sizes.
USUAL_TILE, FINEST_TILE = 720, 200  # pixels
TILE_STEP, TILE_OVERLAP = 2.5, 0.28
SMALL_SHARE = 0.2  # of a tile, for a face's frame; such a face may have smaller ones beside it
SQUARE_PER_BOX = 1.5


@dataclass(frozen=True)
class Detection:
    square: Square  # framed as the landmark network expects
    logit: float


class _BlazeFace:
    def __init__(self, model: ModelFile, size: int, grids: list[tuple[int, int]], forward: float, up: float) -> None:
        """A box moves to the landmark network's frame by shares of ears to nose and of mouth to eyes."""
        self._network, self._size = LiteNetwork(model), size
        self._recentring = np.array([1, 0, up / 2, up / 2, forward, -up, -forward / 2, -forward / 2])
        cells = [
            np.repeat((np.mgrid[:cells, :cells][::-1].reshape(2, -1).T + 0.5) * size / cells - 0.5, each, axis=0)
            for cells, each in grids
        ]
        self._anchors = np.vstack(cells)

    def __call__(self, pixels: Pixels, tile: Square) -> list[Detection]:
        photo_from_patch = tile.photo_from_patch(self._size)
        patch = cut_patch(pixels, photo_from_patch, (self._size, self._size), repeat_edge=False)
        boxes, logits = self._network(patch * np.float32(1 / 127.5) - np.float32(1))
        hits = np.flatnonzero(logits > MIN_LOGIT)
        if not len(hits):
            return []
        # Each row: the centre, the size, then both eyes, the nose, the mouth and both ears.
        rows = boxes[hits].reshape(-1, 8, 2)
        points = transformed(photo_from_patch, rows + self._anchors[hits, None])
        points[:, 0] = self._recentring @ points
        sides = rows[:, 1, 0] * (tile.side / self._size)
        return list(_merged(points, sides, logits[hits, 0]))


def _merged(points: Floats, sides: Floats, logits: Floats) -> Iterator[Detection]:
    """Average the anchors that fired on one face."""
    remaining = 1 / (1 + np.exp(-logits))
    while remaining[best := remaining.argmax()] > 0:
        near = np.abs(points[:, 0] - points[best, 0]).max(axis=1) <= 0.4 * abs(sides[best])
        share = remaining * near / (remaining @ near)
        centre, _, right_eye, left_eye, _, mouth, right_ear, left_ear = share @ (points @ [1, 1j])
        # The lines between the eyes and the ears vanish at profile, where eyes to mouth still gives the roll.
        down = mouth - (right_eye + left_eye) / 2
        angle = math.degrees(np.angle(left_eye - right_eye + 0.3 * (left_ear - right_ear) - 0.12j * down))
        x, y = float(centre.real), float(centre.imag)
        yield Detection(Square(x, y, max(SQUARE_PER_BOX * float(share @ sides), 1.0), angle), float(logits[best]))
        remaining[near] = 0


@cache
def _far() -> _BlazeFace:
    return _BlazeFace(FAR_DETECTOR, 192, [(48, 1)], forward=-0.1, up=0.0)


@cache
def _near() -> _BlazeFace:
    return _BlazeFace(NEAR_DETECTOR, 128, [(16, 2), (8, 6)], forward=0.22, up=0.15)


def detect(pixels: Pixels, angle: float = 0.0, thorough: bool = False) -> list[Detection]:
    """The surest first, in the photo turned by a multiple of 90°. One face may come more than once.

    Tiles finer than usual are searched around small faces and, if `thorough`, all over a small photo.
    """
    height, width = pixels.shape[:2]
    longest = max(width, height)
    # A face that fills the frame is only seen with a margin around it.
    found = _near()(pixels, Square((width - 1) / 2, (height - 1) / 2, 1.5 * longest, angle))
    usual = min(USUAL_TILE, max(longest / 2, FINEST_TILE)) if thorough else USUAL_TILE
    steps = max(math.ceil(math.log(longest / usual, TILE_STEP)), 0)
    sides = [longest * (usual / longest) ** (step / max(steps, 1)) for step in range(steps + 1)]
    for side in sides:
        latest = [each for tile in _tiles(width, height, side, angle) for each in _far()(pixels, tile)]
        found += latest
    while side > FINEST_TILE and (small := [each.square for each in latest if each.square.side < SMALL_SHARE * side]):
        side = max(side / 1.8, FINEST_TILE)
        tiles = _tiles(width, height, side, angle)
        near = (tile for tile in tiles if any(max(abs(tile.x - at.x), abs(tile.y - at.y)) < 1.5 * side for at in small))
        latest = [each for tile in near for each in _far()(pixels, tile)]
        found += latest
    return sorted(found, key=lambda detection: -detection.logit)


def _tiles(width: int, height: int, side: float, angle: float) -> list[Square]:
    def centres(length: int) -> list[float]:
        if side >= length:
            return [(length - 1) / 2]
        count = math.ceil((length - side) / (side * (1 - TILE_OVERLAP))) + 1
        return [side / 2 + (length - side) * index / (count - 1) - 0.5 for index in range(count)]

    return [Square(x, y, side, angle) for y in centres(height) for x in centres(width)]
