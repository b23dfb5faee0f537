"""Synthetic sunglasses and masks, drawn on a photo's face. Two people look alike behind the same thing."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import cv2
import numpy as np

from enface.evaluation.datasets import Sample
from enface.faces.face import Face
from enface.imaging.warps import blurred
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels

CIRCLE = np.exp(2j * np.pi * np.arange(24) / 24).view(np.float64).reshape(-1, 2)
MASK_COLOURS = np.array([[150, 190, 220], [225, 228, 232], [28, 28, 32], [140, 195, 180]])
STUDIO_STYLES = 3  # few, since people are most alike behind the very same thing

Occluder = Callable[[Face, np.random.Generator], Pixels]


def occluded(face: Face, occluders: Iterable[Occluder], random: np.random.Generator) -> Pixels:
    for occluder in occluders:
        face = replace(face, pixels=occluder(face, random))
    return face.pixels


def with_sunglasses(face: Face, random: np.random.Generator) -> Pixels:
    pixels, photo_from_head = face.pixels, face.landmarks.photo_from_head
    bridge, half = generic_head().points[27] - [0, 0, 3], random.uniform([24, 16], [30, 25])
    x, y = (np.sign(CIRCLE) * np.abs(CIRCLE) ** random.uniform(0.5, 1) * half + [half[0] + 6, 6]).T
    tint, opacity = random.uniform(5, 45) + random.uniform(0, 25, 3), random.uniform(0.75, 1)
    frame = (random.uniform(0, 60) if random.random() < 0.7 else random.uniform(60, 220)) * random.uniform(0.8, 1.1, 3)
    lines = []
    for side in (-1, 1):
        rim = bridge + np.column_stack([side * x, y, x**2 / 350])
        lines.append(np.vstack([bridge, np.roll(rim, -13, axis=0), rim[13]]))
        if side * face.pose.yaw > 10:
            lines.append(np.vstack([rim[22], [side * 78, bridge[1], 90]]))
        if side * face.pose.yaw > -60:
            pixels = _painted(pixels, photo_from_head(rim)[:, :2], tint, opacity, random.uniform(0, 0.5), random)
    thickness = max(round(random.uniform(1, 5) * photo_from_head.scale), 1)
    drawn = [photo_from_head(line)[:, :2].round().astype(np.int32) for line in lines]
    return np.asarray(cv2.polylines(pixels, drawn, False, frame.tolist(), thickness, cv2.LINE_AA), np.uint8)


def with_mask(face: Face, random: np.random.Generator) -> Pixels:
    points = face.landmarks.ibug
    nose = points[28] + random.uniform(0, 1) * (points[30] - points[28])
    outline = np.vstack([points[2:15], points[[30, 33, 51, 57]], nose])
    colour = MASK_COLOURS[random.integers(len(MASK_COLOURS))] if random.random() < 0.7 else random.uniform(20, 230, 3)
    return _painted(face.pixels, outline, colour * random.uniform(0.75, 1.05), 1.0, random.uniform(0.03, 0.15), random)


OCCLUDERS: dict[str, list[Occluder]] = {
    "sunglasses": [with_sunglasses],
    "a mask": [with_mask],
    "both": [with_mask, with_sunglasses],
}


def style_of(sample: Sample) -> int:
    """Return the seed of the sunglasses or the mask that one of London's people wears."""
    return int(sample.person[-3:]) % STUDIO_STYLES


def _painted(
    pixels: Pixels, outline: Floats, colour: Floats, opacity: float, unevenness: float, random: np.random.Generator
) -> Pixels:
    """Fill the points' hull, with folds or reflections."""
    hull, alpha = cv2.convexHull(outline.round().astype(np.int32)), np.zeros(pixels.shape[:2], np.float32)
    cv2.fillConvexPoly(alpha, hull, opacity)
    size = max(cv2.boundingRect(hull)[2:])
    cells = np.array(alpha.shape) * random.uniform(2, [9, 4]) / size + 2
    pattern = random.normal(1, unevenness, cells.astype(int)).astype(np.float32)
    paint = cv2.resize(pattern, alpha.shape[::-1], interpolation=cv2.INTER_CUBIC)[:, :, None] * colour
    mixed = pixels + blurred(alpha, 0.4 + size / 200)[:, :, None] * (paint - pixels)
    return np.asarray(np.clip(mixed, 0, 255), np.uint8)
