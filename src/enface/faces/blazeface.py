"""MediaPipe's two BlazeFace networks, each run on one picture of a size that it takes."""

import cmath
import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from enface.arrays import Array, Floats, Pixels
from enface.folders import derived
from enface.imaging.warps import Square
from enface.models.fetch import obtain
from enface.models.litert import LiteNetwork
from enface.models.manifest import ModelFile

FAINTEST_LOGIT = -1.5
MERGED_LOGITS = 2.0  # an anchor that is this much less sure than the best adds nothing to a face's place
SQUARE_PER_BOX = 1.5

Size = tuple[int, int]  # width and height
Grids = tuple[tuple[int, int], ...]  # each grid's stride, and its anchors in a cell


@dataclass(frozen=True)
class Detection:
    square: Square  # framed as the landmark network expects
    logit: float

    def mapped(self, similarity: Floats) -> "Detection":
        """Return the detection in another picture's pixels, by a (2, 3) map that turns and scales."""
        (a, b, x), (c, d, y) = similarity.tolist()
        square = self.square
        x, y = a * square.x + b * square.y + x, c * square.x + d * square.y + y
        side, angle = math.hypot(a, c) * square.side, square.angle + math.degrees(math.atan2(c, a))
        return Detection(Square(x, y, max(side, 1.0), angle), self.logit)


class BlazeFace:
    def __init__(self, model: ModelFile, size: Size, grids: Grids, forward: float, up: float) -> None:
        """Load a detector whose file takes pictures of `size`.

        `forward` and `up` move a box's centre to the landmark network's: by a share of the way from the ears to
        the nose, and of the way from the mouth to the eyes.
        """
        self._model, self._content, self._grids = model, obtain(model).read_bytes(), grids
        self._networks = {size: LiteNetwork(self._content)}
        self._recentring = np.array([1.0, 0, up / 2, up / 2, forward, -up, -forward / 2, -forward / 2])

    def __call__(self, picture: Pixels) -> list[Detection]:
        """Return the faces in a picture, down to the faintest. Its sides must be multiples of 32."""
        size = (picture.shape[1], picture.shape[0])
        boxes, logits = self._network(size)(cv2.addWeighted(picture, 1 / 127.5, picture, 0, -1, dtype=cv2.CV_32F))
        hits = np.flatnonzero(logits > FAINTEST_LOGIT)
        hits = hits[np.argsort(-logits[hits, 0])]
        # Each row: the centre, the side, then both eyes, the nose, the mouth and both ears, as x + iy.
        points = boxes[hits].view(np.complex64) + _anchors(size, self._grids)[hits, None]
        points[:, 1] = boxes[hits, 2]
        return self._merged(points, logits[hits, 0])

    def _network(self, size: Size) -> LiteNetwork:
        def build() -> bytes:
            from enface.models.litert_files import resized

            return resized(self._content, size)

        if size not in self._networks:
            name = f"detector-{self._model.sha256[:16]}-{size[0]}x{size[1]}.bin"
            self._networks.setdefault(size, LiteNetwork(derived(name, build)))
        return self._networks[size]

    def _merged(self, points: Array, logits: Floats) -> list[Detection]:
        """Average the anchors that fired on each face. They come with the surest first."""
        found = []
        while len(points):
            same = np.abs(points[:, 0] - points[0, 0]) <= 0.45 * abs(points[0, 1])
            weights = (same & (logits > logits[0] - MERGED_LOGITS)) / (1 + np.exp(-logits))
            mean = weights @ points / weights.sum()
            _, side, right_eye, left_eye, _, mouth, right_ear, left_ear = mean.tolist()
            # The lines between the eyes and the ears vanish at profile, where eyes to mouth still gives the roll.
            across = left_eye - right_eye + 0.3 * (left_ear - right_ear) - 0.12j * (mouth - (right_eye + left_eye) / 2)
            centre, angle = complex(self._recentring @ mean), math.degrees(cmath.phase(across))
            found.append(
                Detection(Square(centre.real, centre.imag, SQUARE_PER_BOX * side.real, angle), float(logits[0]))
            )
            points, logits = points[~same], logits[~same]
        return found


@cache
def _anchors(size: Size, grids: Grids) -> Array:
    """Return each anchor's centre as x + iy, in the order of the network's outputs."""
    centres = []
    for stride, each in grids:
        across, down = (np.arange(0, length, stride) + (stride - 1) / 2 for length in size)
        centres.append((across + 1j * down[:, None]).repeat(each))
    return np.concatenate(centres)
