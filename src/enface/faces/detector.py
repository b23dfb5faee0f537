"""Where faces may be, from MediaPipe's two BlazeFace networks."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from enface.arrays import Floats, Pixels
from enface.imaging.warps import Square, cut_patch
from enface.jit import compiled
from enface.models.fetch import obtain
from enface.models.litert import LiteNetwork
from enface.models.manifest import FAR_DETECTOR, NEAR_DETECTOR, ModelFile

MIN_LOGIT = -1.0  # low, because the landmark network has the last word
SURE_LOGIT, GUESS_LOGIT = 0.8, -1.5
GUESSED_SHARE = 0.65  # of a photo's shorter side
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
        self._network, self._size = LiteNetwork(obtain(model).read_bytes()), size
        self._recentring = np.array([1.0, 0, up / 2, up / 2, forward, -up, -forward / 2, -forward / 2])
        cells = [
            np.repeat((np.mgrid[:cells, :cells][::-1].reshape(2, -1).T + 0.5) * size / cells - 0.5, each, axis=0)
            for cells, each in grids
        ]
        self._anchors = np.vstack(cells)

    def __call__(self, pixels: Pixels, tile: Square) -> list[Detection]:
        photo_from_patch = tile.photo_from_patch(self._size)
        patch = cut_patch(pixels, photo_from_patch, (self._size, self._size), repeat_edge=False)
        boxes, logits = self._network(cv2.addWeighted(patch, 1 / 127.5, patch, 0, -1, dtype=cv2.CV_32F))
        found = _merged(boxes, logits, self._anchors, self._recentring)
        step, (to_x, to_y) = tile.side / self._size, photo_from_patch.tolist()
        return [
            Detection(
                Square(
                    to_x[0] * x + to_x[1] * y + to_x[2],
                    to_y[0] * x + to_y[1] * y + to_y[2],
                    max(SQUARE_PER_BOX * side * step, 1.0),
                    tile.angle + angle,
                ),
                logit,
            )
            for x, y, side, angle, logit in found
        ]


@compiled
def _merged(
    boxes: Floats, logits: Floats, anchors: Floats, recentring: Floats
) -> list[tuple[float, float, float, float, float]]:
    """Average the anchors that fired on one face. Gives each face's x, y, side, angle and logit, in the patch."""
    hits = np.flatnonzero(logits > MIN_LOGIT)
    # Each row of a box: the centre, the size, then both eyes, the nose, the mouth and both ears.
    points = np.empty((len(hits), 8), np.complex128)
    for place, hit in enumerate(hits):
        for row in range(8):
            points[place, row] = complex(
                boxes[hit, 2 * row] + anchors[hit, 0], boxes[hit, 2 * row + 1] + anchors[hit, 1]
            )
        points[place, 1] = boxes[hit, 2]
    remaining, faces = 1 / (1 + np.exp(-logits[hits, 0])), []
    while len(hits) and remaining.max() > 0:
        best, mean, total = remaining.argmax(), np.zeros(8, np.complex128), 0.0
        for place in range(len(hits)):
            if place == best or abs(points[place, 0] - points[best, 0]) <= 0.45 * abs(points[best, 1]):
                mean += remaining[place] * points[place]
                total, remaining[place] = total + remaining[place], 0
        _, side, right_eye, left_eye, _, mouth, right_ear, left_ear = mean / total
        # The lines between the eyes and the ears vanish at profile, where eyes to mouth still gives the roll.
        across = left_eye - right_eye + 0.3 * (left_ear - right_ear) - 0.12j * (mouth - (right_eye + left_eye) / 2)
        centre, angle = (recentring * mean).sum() / total, math.degrees(math.atan2(across.imag, across.real))
        faces.append((centre.real, centre.imag, side.real, angle, float(logits[hits[best], 0])))
    return faces


class Detector:
    def __init__(self) -> None:
        self._far = _BlazeFace(FAR_DETECTOR, 192, [(48, 1)], forward=-0.1, up=0.0)
        self._near = _BlazeFace(NEAR_DETECTOR, 128, [(16, 2), (8, 6)], forward=0.22, up=0.15)

    def __call__(self, pixels: Pixels, angle: float = 0.0, thorough: bool = False) -> list[Detection]:
        """Return detections, the surest first, in the photo turned by a multiple of 90°. A face may come twice.

        Tiles finer than usual are searched around small faces and, if `thorough`, all over a small photo.
        """
        height, width = pixels.shape[:2]
        longest = max(width, height)
        found: list[Detection] = []
        usual = min(USUAL_TILE, max(longest / 2, FINEST_TILE)) if thorough else USUAL_TILE
        steps = max(math.ceil(math.log(longest / usual, TILE_STEP)), 0)
        sides = [longest * (usual / longest) ** (step / max(steps, 1)) for step in range(steps + 1)]
        for side in sides:
            latest = [each for tile in _tiles(width, height, side, angle) for each in self._far(pixels, tile)]
            found += latest
        if not any(each.logit > SURE_LOGIT for each in found):
            # A face that fills the frame is only seen by the near network, and with a margin around it.
            found += self._near(pixels, Square((width - 1) / 2, (height - 1) / 2, 1.5 * longest, angle))
        while side > FINEST_TILE and (
            small := [each.square for each in latest if each.square.side < SMALL_SHARE * side]
        ):
            side = max(side / 1.8, FINEST_TILE)
            tiles = _tiles(width, height, side, angle)
            near = (
                tile for tile in tiles if any(max(abs(tile.x - at.x), abs(tile.y - at.y)) < 1.5 * side for at in small)
            )
            latest = [each for tile in near for each in self._far(pixels, tile)]
            found += latest
        if thorough:
            # The detectors miss a profile behind long hair, which the landmark network can find from a rough guess.
            side = GUESSED_SHARE * min(width, height)
            found += [
                Detection(Square(width / 2 + shift * side, height / 2, side), GUESS_LOGIT) for shift in (0, -0.25, 0.25)
            ]
        return sorted(found, key=lambda detection: -detection.logit)


def _tiles(width: int, height: int, side: float, angle: float) -> list[Square]:
    def centres(length: int) -> list[float]:
        if side >= length:
            return [(length - 1) / 2]
        count = math.ceil((length - side) / (side * (1 - TILE_OVERLAP))) + 1
        return [side / 2 + (length - side) * index / (count - 1) - 0.5 for index in range(count)]

    return [Square(x, y, side, angle) for y in centres(height) for x in centres(width)]
