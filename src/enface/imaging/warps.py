"""Cutting patches out of a picture, and sampling and filling pictures."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from enface.support.arrays import Array, Floats

MAX_STEP = 1.7  # of the photo's pixels for each of a patch's, before bilinear sampling would alias


@dataclass(frozen=True)
class Square:
    """A square region of a photo, in its pixels, turned clockwise by `angle` degrees."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def photo_from_patch(self, size: int, mirrored: bool = False) -> Floats:
        """The (2, 3) affine map from the pixels of a size × size patch."""
        step, middle = self.side / size, (size - 1) / 2
        cos, sin = step * math.cos(math.radians(self.angle)), step * math.sin(math.radians(self.angle))
        a, c = (-cos, -sin) if mirrored else (cos, sin)
        return np.array([[a, -sin, self.x - (a - sin) * middle], [c, cos, self.y - (c + cos) * middle]])

    def mapped(self, similarity: Floats) -> "Square":
        """Return the square in another picture's pixels, by a (2, 3) map that turns, scales and may mirror."""
        (a, b, x), (c, d, y) = similarity.tolist()
        down_x, down_y = -math.sin(math.radians(self.angle)), math.cos(math.radians(self.angle))
        angle = math.degrees(math.atan2(-(a * down_x + b * down_y), c * down_x + d * down_y))
        return Square(a * self.x + b * self.y + x, c * self.x + d * self.y + y, math.hypot(a, c) * self.side, angle)


def transformed(affine: Floats, points: Floats) -> Floats:
    """Apply a (2, 3) affine map to points (..., 2)."""
    return points @ affine[:, :2].T + affine[:, 2]


def inverted(affine: Floats) -> Floats:
    return np.asarray(cv2.invertAffineTransform(affine), np.float64)


def cut_patch(pixels: Array, photo_from_patch: Floats, size: tuple[int, int], repeat_edge: bool = True) -> Array:
    """Resample a (width, height) patch without aliasing. Past the photo's edge it repeats, or is black."""
    (a, b, x), (c, d, y) = photo_from_patch.tolist()
    halvings = max(math.ceil(math.log2(math.sqrt(abs(a * d - b * c)) / MAX_STEP + 1e-9)), 0)
    step = 2**halvings
    if step > 1:
        xs = [x + a * across + b * down for across in (0, size[0]) for down in (0, size[1])]
        ys = [y + c * across + d * down for across in (0, size[0]) for down in (0, size[1])]
        left, top = max(int(min(xs)) - step, 0), max(int(min(ys)) - step, 0)
        columns = (min(int(max(xs)) + 2 * step, pixels.shape[1]) - left) // step
        rows = (min(int(max(ys)) + 2 * step, pixels.shape[0]) - top) // step
        if columns > 0 and rows > 0:
            pixels = pixels[top : top + rows * step, left : left + columns * step]
            for left_to_do in reversed(range(halvings)):  # OpenCV halves far faster than it shrinks by other factors
                pixels = cv2.resize(pixels, (columns << left_to_do, rows << left_to_do), interpolation=cv2.INTER_AREA)
            middle = (step - 1) / 2
            photo_from_patch = np.array([[a, b, x - left - middle], [c, d, y - top - middle]]) / step
    border = cv2.BORDER_REPLICATE if repeat_edge else cv2.BORDER_CONSTANT
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, photo_from_patch, size, flags=flags, borderMode=border)


def sample(pixels: Array, where: Floats) -> Array:
    """Bilinear samples at (H, W, 2) positions. Past the edge, the edge repeats."""
    positions = np.ascontiguousarray(where, np.float32)
    return cv2.remap(pixels, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def blurred(picture: Array, sigma: float) -> Array:
    """A Gaussian blur, worked at a smaller size when it is wide."""
    height, width = picture.shape[:2]
    shrink = max(int(sigma / 2.5), 1)
    if shrink == 1:
        return cv2.GaussianBlur(picture, (0, 0), sigma)
    small = cv2.resize(picture, (max(width // shrink, 1), max(height // shrink, 1)), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / shrink), (width, height))


def filled(picture: Floats, known: Floats) -> Floats:
    """Fill an (H, W, C) picture smoothly where `known` (H, W) falls from 1 to 0, by push and pull."""
    weight = known.astype(np.float32)[:, :, None]
    return _pulled(np.concatenate([picture.astype(np.float32) * weight, weight], axis=2))


def _pulled(weighted: Floats) -> Floats:
    colour, weight = weighted[:, :, :-1], weighted[:, :, -1:]
    height, width = weight.shape[:2]
    if max(height, width) == 1:
        return colour / np.maximum(weight, 1e-12)
    smaller = np.asarray(cv2.pyrDown(weighted), np.float32)
    smaller *= 2 / np.maximum(2 * smaller[:, :, -1:], 1)
    guess = cv2.pyrUp(_pulled(smaller), dstsize=(width, height)).reshape(colour.shape)
    return np.asarray(colour + (1 - weight) * guess, np.float32)
