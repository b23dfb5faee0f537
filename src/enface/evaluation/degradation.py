"""Photos made worse, as everyday ones are."""

from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

from enface.evaluation.occlusion import OCCLUDERS, occluded
from enface.faces.face import Face
from enface.faces.framing import FACE_WIDTH_MM
from enface.imaging.encoding import encoded
from enface.imaging.reading import read_photo
from enface.recognition.alignment import five_points
from enface.support.arrays import Array, Floats, Pixels

KINDS = ("small", "blurred", "dark", "grey")
FIXED_WIDTH = 120  # pixels of a face, for the sizes in FIXED_KINDS


def degraded(face: Face, kind: str, random: np.random.Generator) -> Pixels:
    """Return the face's photo in one of the KINDS, at a random strength."""
    pixels, pixels_per_mm = face.pixels, face.pixels_per_mm
    if kind == "small":  # the face is 22 to 55 pixels wide
        return _resized(pixels, min(random.uniform(22, 55) / (FACE_WIDTH_MM * pixels_per_mm), 1))
    if kind == "blurred":
        return np.asarray(cv2.GaussianBlur(pixels, (0, 0), random.uniform(1.5, 5.5) * pixels_per_mm), np.uint8)
    if kind == "dark":
        noise = random.normal(0, random.uniform(0, 4), pixels.shape)
        return np.clip(pixels * random.uniform(0.1, 0.35) + noise, 0, 255).astype(np.uint8)
    return np.asarray(cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)


def fitted_copy(face: Face, number: int) -> Pixels:
    """Return the photo with one of the faults that scores are fitted to. Numbers take them in turn."""
    kinds, random = (*KINDS, *OCCLUDERS), np.random.default_rng(number)
    kind = kinds[number % len(kinds)]
    return occluded(face, OCCLUDERS[kind], random) if kind in OCCLUDERS else degraded(face, kind, random)


def with_fixed_fault(face: Face, kind: str, seed: int) -> Pixels:
    """Return the face's photo at FIXED_WIDTH in one of the FIXED_KINDS, which are the same for everybody."""
    zoom = FIXED_WIDTH / (FACE_WIDTH_MM * face.pixels_per_mm)
    return np.asarray(FIXED_KINDS[kind](_resized(face.pixels, zoom), zoom * face.landmarks.ibug, seed), np.uint8)


def _resized(pixels: Pixels, zoom: float) -> Pixels:
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=method), np.uint8)


def _dark(pixels: Pixels, _: Floats, seed: int) -> Array:
    return np.clip(pixels / 10 + np.random.default_rng(seed).normal(0, 2, pixels.shape), 0, 255)


def _crushed(pixels: Pixels, *_: object) -> Array:
    return read_photo(encoded(Image.fromarray(_resized(pixels, 0.5)), "JPEG", quality=5)).pixels


def _in_spectacles(pixels: Pixels, points: Floats, _: int) -> Array:
    right, left = five_points(points)[:2]
    apart = float(np.linalg.norm(left - right))
    for eye in (right, left):
        cv2.ellipse(pixels, (eye.tolist(), (0.9 * apart, 0.65 * apart), 0), (15, 15, 15), 6, cv2.LINE_AA)
    return pixels


# Each takes the pixels, the 68 points and a seed. Scores are fitted to none of the last five.
FIXED_KINDS: dict[str, Callable[[Pixels, Floats, int], Array]] = {
    "blur of 4 px": lambda pixels, *_: cv2.GaussianBlur(pixels, (0, 0), 4),
    "blur of 7 px": lambda pixels, *_: cv2.GaussianBlur(pixels, (0, 0), 7),
    "16 px wide": lambda pixels, *_: _resized(pixels, 16 / FIXED_WIDTH),
    "a tenth of the light": _dark,
    "shaken sideways": lambda pixels, *_: cv2.blur(pixels, (15, 1)),
    "JPEG at quality 5": _crushed,
    "red overexposed": lambda pixels, *_: np.minimum(pixels * np.array([2.5, 1, 1]), 255),
    "thick spectacles": _in_spectacles,
    "cut at the nose": lambda pixels, points, _: pixels[: max(round(points[30, 1]), 8)],
}
