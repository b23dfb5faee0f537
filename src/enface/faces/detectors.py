"""The two networks that propose faces: OpenCV's YuNet, and our own, which also finds those that aren't upright."""

import itertools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from enface.imaging.reading import Photo
from enface.imaging.warps import Square
from enface.models.fetch import file_sha256
from enface.models.runtime import OnnxNetwork
from enface.support.arrays import Array, Floats, Pixels
from enface.support.folders import derived

STRIDE, USUAL_SIDE = 8, 48.0  # pixels of our own detector's cells, and of the square that it gives as 0
SIZE_MULTIPLE = 32
# A network's memory grows with its picture, so a larger one is searched in tiles, which overlap by a margin.
TILE_SIDE = 1152
TILE_MARGIN = 64
LEVEL_RATIO = 4  # between the scales at which a photo is searched
SAME_FACE = 0.3  # of a square's side, between the middles of two proposals of one face


@dataclass(frozen=True)
class Detection:
    square: Square  # framed as the landmark network expects
    logit: float  # above the faintest that its detector reports
    roll_sureness: float = 1.0  # the length of the mean of the rolls that it may have, as unit vectors


class Detector(ABC):
    largest_side: float  # of the squares that it finds well, in pixels
    faintest_logit: float

    def __call__(self, photo: Photo, scale: float) -> list[Detection]:
        """Search a photo at this scale and at coarser ones, up to a face that fills it. The surest come first."""
        (width, height), rows = photo.size, []
        whole = self.largest_side / (1.3 * min(width, height))  # the scale for a face that fills the photo
        picture = _shrunk(photo, scale)
        while True:
            rows.append(self._in_level(picture, width, height))
            if scale <= whole:
                return _merged(np.vstack(rows))
            picture = _shrunk(Photo(picture), (coarser := max(scale / LEVEL_RATIO, min(whole, scale / 2))) / scale)
            scale = coarser

    def _in_level(self, picture: Pixels, width: int, height: int) -> Floats:
        rows, columns = picture.shape[:2]
        down, across = -rows % SIZE_MULTIPLE, -columns % SIZE_MULTIPLE
        top, left = down // 2, across // 2
        padded = cv2.copyMakeBorder(picture, top, down - top, left, across - left, cv2.BORDER_CONSTANT)
        found = self._in_tiles(np.asarray(padded, np.uint8))
        found[:, :2] = (found[:, :2] - [left, top] + 0.5) * [width / columns, height / rows] - 0.5
        found[:, 2] *= width / columns
        found[:, 5] -= self.faintest_logit
        return found

    def _in_tiles(self, picture: Pixels) -> Floats:
        if picture.shape[0] * picture.shape[1] <= TILE_SIDE**2:
            return self._proposals(picture)
        found = []
        for (top, bottom), (left, right) in itertools.product(*map(_spans, picture.shape[:2])):
            corner = max(left - TILE_MARGIN, 0), max(top - TILE_MARGIN, 0)
            tile = picture[corner[1] : bottom + TILE_MARGIN, corner[0] : right + TILE_MARGIN]
            rows = self._proposals(np.ascontiguousarray(tile))
            rows[:, :2] += corner
            middles = rows[:, :2].clip(0, np.array(picture.shape[1::-1]) - 1)
            found.append(rows[((middles >= (left, top)) & (middles < (right, bottom))).all(axis=1)])
        return np.vstack(found)

    @abstractmethod
    def _proposals(self, picture: Pixels) -> Floats:
        """Return a row for each cell that fired: x, y, the side, the roll's cosine and sine, and the logit."""


class OwnDetector(Detector):
    largest_side, faintest_logit = 150.0, -1.5

    def __init__(self, path: Path) -> None:
        self._network = OnnxNetwork(path.read_bytes(), "cpu")

    def _proposals(self, picture: Pixels) -> Floats:
        [cells] = self._network(picture[None])[0]
        rows, columns = np.nonzero(cells[0] > self.faintest_logit)
        logit, across, down, size, cos, sin = cells[:, rows, columns]
        side, middle = USUAL_SIDE * np.exp(size), (STRIDE - 1) / 2
        x, y = STRIDE * columns + middle + across * side, STRIDE * rows + middle + down * side
        return np.column_stack([x, y, side, cos, sin, logit])


class YuNet(Detector):
    """Its boxes run from forehead to chin. It also gives both eyes, the nose and the corners of the mouth."""

    largest_side, faintest_logit = 280.0, -0.4
    STRIDES = (8, 16, 32)

    def __init__(self, path: Path) -> None:
        self._network = OnnxNetwork(derived(f"yunet-2-{file_sha256(path)[:16]}.bin", lambda: _converted(path)), "cpu")

    def _proposals(self, picture: Pixels) -> Floats:
        red, green, blue = cv2.split(picture)
        outputs = self._network(np.array([[blue, green, red]], np.float32))
        least = 1 / (1 + math.exp(-self.faintest_logit))
        cells = []
        for level, stride in enumerate(self.STRIDES):
            is_face, is_object, boxes, points = (each[0] for each in outputs[level :: len(self.STRIDES)])
            hits = np.flatnonzero((scores := np.sqrt(is_face * is_object)) > least)
            rows, columns = np.divmod(hits, picture.shape[1] // stride)
            cells.append(
                np.column_stack([np.full(len(hits), stride), columns, rows, scores[hits], boxes[hits], points[hits]])
            )
        stride, column, row, score, x, y, log_width, log_height, *five = np.vstack(cells).T
        right_eye, left_eye, _, right_corner, left_corner = np.array(five[::2]) + 1j * np.array(five[1::2])
        # The line between the eyes vanishes at profile, where the one from the eyes to the mouth still gives the roll.
        roll = left_eye - right_eye - 0.25j * (right_corner + left_corner - right_eye - left_eye)
        roll /= np.abs(roll) + 1e-9
        side = 1.25 * np.exp(np.maximum(log_width, log_height))
        centre = stride * (column + x + 1j * (row + y))
        logit = np.log(score / (1.001 - score))
        return np.column_stack([centre.real, centre.imag, stride * side, roll.real, roll.imag, logit])


def _spans(length: int) -> list[tuple[int, int]]:
    """Cut a length into equal parts, which with their margins are about a tile's side at most."""
    parts = math.ceil((length - 2 * TILE_MARGIN) / (TILE_SIDE - 2 * TILE_MARGIN)) if length > TILE_SIDE else 1
    step = SIZE_MULTIPLE * math.ceil(length / parts / SIZE_MULTIPLE)
    return [(start, min(start + step, length)) for start in range(0, length, step)]


def _converted(path: Path) -> bytes:
    import onnx

    from enface.models.onnx_graph import fold_weights, free_shapes

    fold_weights(model := onnx.load(path))
    free_shapes(model)
    content: bytes = model.SerializeToString()
    return content


def _shrunk(photo: Photo, scale: float) -> Pixels:
    """Resize by way of the photo's halves, which is quick, doesn't alias, and spares a large JPEG its full decoding."""
    width, height = (max(round(scale * length), 1) for length in photo.size)
    while photo.size[0] >= 1.9 * width and min(photo.size) > 1:
        photo = photo.halved
    if photo.size == (width, height):
        return photo.pixels
    return np.asarray(cv2.resize(photo.pixels, (width, height)), np.uint8)


def _merged(rows: Array) -> list[Detection]:
    """Average the cells that fired on each face, by their weight."""
    rows, found = rows[np.argsort(-rows[:, 5])], []
    while len(rows):
        x, y, side, _, _, logit = rows[0].tolist()
        same = (np.hypot(rows[:, 0] - x, rows[:, 1] - y) < SAME_FACE * side) & (np.abs(np.log(rows[:, 2] / side)) < 0.6)
        weights = np.exp(2 * (rows[same, 5] - logit))
        x, y, side, cos, sin, _ = (weights @ rows[same] / weights.sum()).tolist()
        found.append(Detection(Square(x, y, side, math.degrees(math.atan2(sin, cos))), logit, math.hypot(cos, sin)))
        rows = rows[~same]
    return found
