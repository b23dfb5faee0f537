"""Training examples, kept on disk as patches that are wider and finer than the network's."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from enface.arrays import Array, Floats, Pixels
from enface.faces.framing import PATCH_MM, square_around
from enface.geometry.alignment import Similarity
from enface.imaging.warps import Square, cut_patch, inverted, transformed
from enface.models.generic_head import generic_head

STORED_SIZE = 208
STORED_MM = 1.3 * PATCH_MM


@dataclass(frozen=True, eq=False)
class Label:
    points: Floats  # (K, 3) pixels
    sigma_mm: Floats  # (K,) how far the label itself may be off


def record_type() -> np.dtype[np.void]:
    count = len(generic_head().dense)
    picture = ("picture", np.uint8, (STORED_SIZE, STORED_SIZE, 4))
    labels = [
        ("points", np.float32, (count, 3)),
        ("sigma_mm", np.float32, (count,)),
        ("square", np.float32, (4,)),
    ]
    return np.dtype([picture, *labels])


def frame_of(points: Floats) -> Square:
    generic = generic_head()
    return square_around(Similarity.fit(generic.dense_points, points))


def record(picture: Pixels, label: Label) -> Array:
    """Return a row of a pool, from an RGBA picture at the stored size."""
    square = frame_of(label.points)
    points = label.points - [0, 0, label.points[:68, 2].mean()]
    return np.array((picture, points, label.sigma_mm, (square.x, square.y, square.side, square.angle)), record_type())


def photo_record(pixels: Pixels, label: Label) -> Array:
    """Return a row of a pool, cut from a photo.

    Past the photo's edge the colours repeat, as they will for the product, and the alpha is 0.
    """
    square = frame_of(label.points)
    side = square.side * STORED_MM / PATCH_MM
    photo_from_patch = Square(square.x, square.y, side, square.angle).photo_from_patch(STORED_SIZE)
    size = (STORED_SIZE, STORED_SIZE)
    picture = cv2.cvtColor(cut_patch(pixels, photo_from_patch, size), cv2.COLOR_RGB2RGBA)
    picture[:, :, 3] = cut_patch(np.full(pixels.shape[:2], 255, np.uint8), photo_from_patch, size, repeat_edge=False)
    points = np.column_stack(
        [
            transformed(inverted(photo_from_patch), label.points[:, :2]),
            label.points[:, 2] * STORED_SIZE / side,
        ]
    )
    return record(np.asarray(picture, np.uint8), Label(points, label.sigma_mm))


def write_pool(path: Path, records: Iterable[Array]) -> None:
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        file.writelines(each.tobytes() for each in records)
    partial.replace(path)
    print(f"{path.name}: {len(open_pool(path))} examples", flush=True)


def open_pool(path: Path) -> Array:
    return np.memmap(path, record_type(), "r")
