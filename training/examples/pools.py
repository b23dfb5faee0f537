"""Labelled heads, kept compressed as patches that are wider and finer than the landmark network's."""

import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from enface.faces.framing import PATCH_MM, square_around
from enface.geometry.alignment import Similarity
from enface.imaging.warps import Square, cut_patch, inverted, transformed
from enface.models.generic_head import generic_head
from enface.support.arrays import Array, Floats, Pixels

STORED_SIZE = 208
STORED_MM = 1.3 * PATCH_MM


@dataclass(frozen=True, eq=False)
class Label:
    points: Floats  # (K, 3) pixels
    sigma_mm: Floats  # (K,) how far the label itself may be off


@dataclass(frozen=True, eq=False)
class Example:
    colour: Array  # a JPEG
    alpha: Array  # a PNG: a render's coverage, or where a photo has pixels
    label: Label
    square: Square
    is_rendered: bool

    @classmethod
    def of(cls, picture: Pixels, label: Label, is_rendered: bool) -> "Example":
        """Return the example for an RGBA picture at the stored size."""
        colour = cv2.imencode(".jpg", picture[:, :, 2::-1], [cv2.IMWRITE_JPEG_QUALITY, 96])[1]
        points = (label.points - [0, 0, label.points[:68, 2].mean()]).astype(np.float32)
        stored = Label(points, label.sigma_mm.astype(np.float32))
        return cls(colour, cv2.imencode(".png", picture[:, :, 3])[1], stored, frame_of(label.points), is_rendered)

    @classmethod
    def cut_from(cls, pixels: Pixels, label: Label) -> "Example":
        """Return the example for a photo. Past its edge the colours repeat, as they will for the product."""
        square, size = frame_of(label.points), (STORED_SIZE, STORED_SIZE)
        side = square.side * STORED_MM / PATCH_MM
        photo_from_patch = Square(square.x, square.y, side, square.angle).photo_from_patch(STORED_SIZE)
        inside = cut_patch(np.full(pixels.shape[:2], 255, np.uint8), photo_from_patch, size, repeat_edge=False)
        flat, depth = transformed(inverted(photo_from_patch), label.points[:, :2]), label.points[:, 2]
        points = np.column_stack([flat, depth * STORED_SIZE / side])
        picture = np.dstack([cut_patch(pixels, photo_from_patch, size), inside])
        return cls.of(picture, Label(points, label.sigma_mm), is_rendered=False)

    def picture(self) -> Pixels:
        """Return it as RGBA. A render's colour is premultiplied."""
        picture = cv2.cvtColor(cv2.imdecode(self.colour, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGBA)
        picture[:, :, 3] = cv2.imdecode(self.alpha, cv2.IMREAD_GRAYSCALE)
        return np.asarray(picture, np.uint8)


def frame_of(points: Floats) -> Square:
    generic = generic_head()
    return square_around(Similarity.fit(generic.dense_points, points))


def write_pool(folder: Path, name: str, examples: Iterable[object]) -> None:
    (partial := folder / f"{name}.partial").write_bytes(pickle.dumps(listed := list(examples)))
    partial.replace(folder / f"{name}.pool")
    print(f"{name}: {len(listed)} examples", flush=True)


def read_pool(folder: Path, name: str) -> list:
    return pickle.loads((folder / f"{name}.pool").read_bytes())
