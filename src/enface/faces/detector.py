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

MIN_LOGIT = -0.6  # low, because the landmark network has the last word
FINEST_TILE = 960  # pixels; the far network finds faces down to about a twentieth of its tile
TILE_OVERLAP = 0.2
SQUARE_PER_BOX = 1.5


@dataclass(frozen=True)
class Detection:
    square: Square  # framed as the landmark network expects
    score: float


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
        return list(_merged(points, sides, 1 / (1 + np.exp(-logits[hits, 0]))))


def _merged(points: Floats, sides: Floats, scores: Floats) -> Iterator[Detection]:
    """Average the anchors that fired on one face."""
    remaining = scores.copy()
    while remaining[best := remaining.argmax()] > 0:
        near = np.abs(points[:, 0] - points[best, 0]).max(axis=1) <= 0.4 * abs(sides[best])
        share = remaining * near / (remaining @ near)
        centre, _, right_eye, left_eye, _, mouth, right_ear, left_ear = share @ (points @ [1, 1j])
        # The lines between the eyes and the ears vanish at profile, where eyes to mouth still gives the roll.
        down = mouth - (right_eye + left_eye) / 2
        angle = math.degrees(np.angle(left_eye - right_eye + 0.3 * (left_ear - right_ear) - 0.12j * down))
        x, y = float(centre.real), float(centre.imag)
        yield Detection(Square(x, y, max(SQUARE_PER_BOX * float(share @ sides), 1.0), angle), float(scores[best]))
        remaining[near] = 0


@cache
def _far() -> _BlazeFace:
    return _BlazeFace(FAR_DETECTOR, 192, [(48, 1)], forward=-0.1, up=0.0)


@cache
def _near() -> _BlazeFace:
    return _BlazeFace(NEAR_DETECTOR, 128, [(16, 2), (8, 6)], forward=0.22, up=0.15)


def detect(pixels: Pixels, angle: float = 0.0) -> list[Detection]:
    """The surest first, in the photo turned by a multiple of 90°. One face may come more than once."""
    height, width = pixels.shape[:2]
    # A face that fills the frame is only seen with a margin around it.
    found = _near()(pixels, Square((width - 1) / 2, (height - 1) / 2, 1.5 * max(width, height), angle))
    found += [detection for tile in _tiles(pixels, angle) for detection in _far()(pixels, tile)]
    return sorted(found, key=lambda detection: -detection.score)


def _tiles(pixels: Pixels, angle: float) -> Iterator[Square]:
    height, width = pixels.shape[:2]

    def centres(length: int, side: float) -> list[float]:
        if side >= length:
            return [(length - 1) / 2]
        count = math.ceil((length - side) / (side * (1 - TILE_OVERLAP))) + 1
        return [side / 2 + (length - side) * index / (count - 1) - 0.5 for index in range(count)]

    longest = max(width, height)
    steps = max(math.ceil(math.log(longest / FINEST_TILE, 3)), 0)
    for step in range(steps + 1):
        side = longest if step == 0 else longest * min(FINEST_TILE / longest, 0.6) ** (step / steps)
        yield from (Square(x, y, side, angle) for y in centres(height, side) for x in centres(width, side))
