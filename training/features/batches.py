"""Batches: cutouts framed as the coarse landmarks would frame them, and degraded as cameras do."""

from pathlib import Path

import cv2
import numpy as np

from enface.faces.features import turned
from enface.faces.parts import MOUTH, PATCH_SIZE
from enface.imaging.warps import Square, inverted, transformed
from enface.models.generic_head import generic_head
from enface.support.arrays import Arrays
from training.camera_effects import seen_from_afar, with_camera_effects
from training.examples.pools import read_pool
from training.features.cutouts import OUTPUT_POINTS, STORED_SIZE, Cutout

# Each pool's share of the examples, and how many of them are made small first. Most of the photos already are.
POOLS = {"photographed": (0.53, 0.15), "turned": (0.2, 0.35), "eyeballs": (0.21, 0.45), "artists": (0.06, 0.55)}
MIDDLE = (STORED_SIZE - 1) / 2
JITTER = np.array([2.2, 2.2, 0.07, 6.0])  # x and y in pixels, the logarithm of the zoom, and degrees


class Batches:
    def __init__(self, work: Path) -> None:
        self._cutouts: list[tuple[Cutout, float]] = []
        chances = []
        for name, (share, shrunk_share) in POOLS.items():
            pool = read_pool(work, name)
            frequencies = np.array([cutout.frequency for cutout in pool])
            chances.append(share * frequencies / frequencies.sum())
            self._cutouts += [(cutout, shrunk_share) for cutout in pool]
        self._cumulative = np.concatenate(chances).cumsum()
        self._noise = np.random.default_rng(0).normal(0, 0.7, (2 * PATCH_SIZE, 2 * PATCH_SIZE, 3)).astype(np.float32)
        self._mirrored_order = np.arange(OUTPUT_POINTS)
        self._mirrored_order[MOUTH.outputs] += generic_head().dense_mirror[MOUTH.points] - MOUTH.points

    def __call__(self, step: int, size: int) -> Arrays:
        """Return a step's batch. It is the same each time, so that a resumed run goes on as it would have."""
        random = np.random.default_rng(step)
        chosen = self._cumulative.searchsorted(random.uniform(0, self._cumulative[-1], size))
        examples = [self._example(*self._cutouts[index], random) for index in chosen]
        arrays = {key: np.array([example[key] for example in examples]) for key in examples[0]}
        return {key: array if key == "patch" else array.astype(np.float32) for key, array in arrays.items()}

    def _example(self, cutout: Cutout, shrunk_share: float, random: np.random.Generator) -> Arrays:
        x, y, zoom, turn = random.normal(0, JITTER).tolist()
        mirrored = cutout.is_mouth and random.random() < 0.5
        square = Square(MIDDLE + x, MIDDLE + y, PATCH_SIZE * np.exp(zoom), turn)
        patch_from_cutout = inverted(square.photo_from_patch(PATCH_SIZE, mirrored))
        size = (PATCH_SIZE, PATCH_SIZE)
        patch = cv2.warpAffine(cutout.picture, patch_from_cutout, size, borderMode=cv2.BORDER_REPLICATE)
        if random.random() < shrunk_share:
            patch = seen_from_afar(patch, int(random.integers(22, 56)), int(random.integers(60, 98)))
        order = self._mirrored_order if mirrored else slice(None)
        return {
            "patch": with_camera_effects(patch, self._noise, random) if random.random() < 0.6 else patch,
            "points": transformed(patch_from_cutout, cutout.points[order]),
            "weights": cutout.weights[order],
            "gaze": turned(cutout.gaze, patch_from_cutout),
            "gaze_weight": cutout.gaze_weight,
        }
