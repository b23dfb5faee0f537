"""Coarse-to-fine SSD optical flow on a Laplacian pyramid (single-view paper, Eq. 3; after Anandan, 1989)."""

import cv2
import numpy as np

from enface.imaging.warps import blurred, sample
from enface.support.arrays import Floats

# With more levels or less smoothing, a face's flow runs off to the hair and the collar.
LEVELS, SMOOTHING_SIGMA = 3, 4.0
WINDOW_SIGMA = 2.0  # Eq. 3's W
STEPS = [(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)]


def optical_flow(reference: Floats, picture: Floats) -> Floats:
    """Return the (H, W, 2) displacements d for which picture(p + d) matches reference(p). Both are grey."""
    pyramids = zip(_laplacian_pyramid(reference), _laplacian_pyramid(picture), strict=True)
    flow: Floats = np.zeros((1, 1, 2), np.float32)
    for reference_band, picture_band in reversed(list(pyramids)):
        flow = 2 * np.asarray(cv2.resize(flow, reference_band.shape[::-1]), np.float32)
        for _ in range(2):
            step, confidence = _best_steps(reference_band, warped(picture_band, flow))
            # Sure matches spread into flat regions, and along edges, where nothing else can be known.
            flow = blurred((flow + step) * confidence, SMOOTHING_SIGMA) / blurred(confidence, SMOOTHING_SIGMA)
    return flow


def warped(picture: Floats, flow: Floats) -> Floats:
    """Return picture(p + flow(p)): the picture in the reference's shape."""
    rows, columns = np.indices(flow.shape[:2], np.float32)
    return sample(picture, flow + np.dstack([columns, rows]))


def _laplacian_pyramid(picture: Floats) -> list[Floats]:
    bands, level = [], picture.astype(np.float32)
    for _ in range(LEVELS):
        smaller = np.asarray(cv2.pyrDown(level), np.float32)
        bands.append(level - cv2.pyrUp(smaller, dstsize=level.shape[::-1]))
        level = smaller
    return bands


def _best_steps(reference: Floats, picture: Floats) -> tuple[Floats, Floats]:
    """Return the step of least SSD within one pixel, from a parabola along each axis, and that minimum's sharpness."""
    height, width = reference.shape
    padded = np.pad(picture, 1, mode="edge")
    shifted = (padded[1 + y : 1 + y + height, 1 + x : 1 + x + width] for x, y in STEPS)
    ssd = np.array([blurred((reference - each) ** 2, WINDOW_SIGMA) for each in shifted]).reshape(3, 3, height, width)
    steps, confidences = [], []
    for along in (ssd.min(axis=0), ssd.min(axis=1)):  # x, then y
        curvature = np.maximum(along[0] + along[2] - 2 * along[1], 0)
        floor = 0.05 * ssd.mean(axis=(0, 1)) + 1e-6
        steps.append(np.clip((along[0] - along[2]) / (2 * curvature + floor), -1, 1))
        confidences.append(curvature / (along.min(axis=0) + curvature + 0.2 * ssd.mean() + 1e-6) + 0.01)
    return np.dstack(steps), np.dstack(confidences)
