"""Batches: stored examples, framed as the detectors would, and covered and degraded as real scenes are."""

from pathlib import Path

import cv2
import numpy as np

from enface.faces.framing import PATCH_MM, PATCH_SIZE
from enface.head.rendering import over
from enface.imaging.warps import Square, cut_patch, inverted, transformed
from enface.models.generic_head import generic_head
from enface.support.arrays import Arrays, Floats, Pixels
from training.camera_effects import seen_from_afar, with_camera_effects, with_hard_light, with_poor_quality
from training.examples.covering import Covering, any_patch, cut_out
from training.examples.pools import STORED_SIZE, Example, read_pool
from training.examples.scenes import read_scenes

SIZE = (PATCH_SIZE, PATCH_SIZE)
FACES = {"fairface": 0.2, "fairface_turned": 0.09, "london": 0.06, "pointing": 0.05, "scene_faces": 0.05}
FACES |= {"hard_faces": 0.04, "renders": 0.21, "long_hair": 0.1}
SHARES = FACES | {
    "false_faces": 0.04,
    "mined": 0.04,
    "skin": 0.05,
    "faceless": 0.02,
    "misframed": 0.03,
    "scenery": 0.02,
}
HARD_SHARE = 0.5  # the rest are left as portraits are, so that those stay as precise


class Batches:
    def __init__(self, work: Path) -> None:
        self._pools = {name: read_pool(work, name) for name in SHARES.keys() - {"misframed", "scenery"}}
        self._scenes, self._random = read_scenes(work), np.random.default_rng(0)
        self._noise = self._random.normal(0, 1, (2 * PATCH_SIZE, 2 * PATCH_SIZE, 3)).astype(np.float32)

    def __call__(self, step: int, size: int) -> Arrays:
        """Return a step's batch. It is the same each time, so that a resumed run goes on as it would have."""
        self._random = np.random.default_rng(step)
        examples = [self._example(kind) for kind in self._random.choice(list(SHARES), size, p=list(SHARES.values()))]
        return {key: np.stack([example[key] for example in examples]) for key in examples[0]}

    def _any(self, kind: str) -> Example:
        pool = self._pools.get(kind) or self._pools[self._random.choice(list(FACES))]
        return pool[self._random.integers(len(pool))]

    def _example(self, kind: str) -> Arrays:
        random, stored = self._random, self._any(kind)
        square, mirrored = self._framing(stored.square, kind), random.random() < 0.5
        stored_from_patch = square.photo_from_patch(PATCH_SIZE, mirrored) @ np.diag([random.normal(1, 0.02), 1, 1])
        order = generic_head().dense_mirror if mirrored else slice(None)
        points = stored.label.points[order] * np.float32(PATCH_SIZE / square.side)
        points[:, :2] = transformed(inverted(stored_from_patch), stored.label.points[order, :2])

        patch = self._backdrop()
        if kind != "scenery":
            picture = cut_patch(stored.picture(), stored_from_patch, SIZE)
            if stored.is_rendered:
                patch = over(picture, patch)
            else:  # past the photo's edge lies the backdrop, or else the edge repeats
                shown = (picture[:, :, 3] >= (128 if random.random() < 0.5 else 0)).view(np.uint8)
                cv2.copyTo(cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB), shown, patch)
        patch = self._with_hardships(patch, points, kind)
        sigma = stored.label.sigma_mm[order] * np.float32(PATCH_SIZE / PATCH_MM * stored.square.side / square.side)
        return {"patch": patch, "points": points, "sigma": sigma, "is_face": np.array(kind in FACES, np.float32)}

    def _with_hardships(self, patch: Pixels, points: Floats, kind: str) -> Pixels:
        """Cover a patch in one way, degrade it in one way, or both. More would leave nothing to see.

        What is no face gets them too, or anything with a drawn mask on it would pass for one.
        """
        random = self._random
        is_hard, hardship = random.random() < (0.1 if kind == "hard_faces" else HARD_SHARE), random.random()
        cover = random.random() if is_hard and hardship < 0.6 else 1.0
        if cover < 0.7:
            Covering(patch, points, self._scenes, random).at_random()
        elif cover < 0.88:
            patch = self._with_neighbour(patch)
        elif cover < 1 or random.random() < 0.1:
            patch = _cut_by_the_frame(patch, 62 if cover < 1 else 34, random)
        if not is_hard or hardship < 0.42:
            return with_camera_effects(patch, self._noise, random)
        if random.random() < 0.45:
            return with_poor_quality(patch, self._noise, random)
        pixels, quality = int(22 * np.exp(random.uniform(0, 1.3))), int(random.integers(45, 98))
        return seen_from_afar(with_hard_light(patch, random), pixels, quality)

    def _framing(self, ideal: Square, kind: str) -> Square:
        """Return a frame as a detector would give it, or a first reading, or one that shows no upright face."""
        random = self._random
        loose = 1.0 if random.random() < 0.4 or kind not in FACES else 0.35
        *shift, zoom, turn = random.normal(0, loose * np.array([0.07, 0.07, 0.14, 22]))
        if kind == "misframed" and random.random() < 0.5:
            turn = random.uniform(100, 260)
        elif kind == "misframed":
            shift, zoom = random.uniform(-0.3, 0.3, 2), random.uniform(-1.6, -0.75)
        x, y = np.array(shift) * ideal.side + [ideal.x, ideal.y]
        return Square(x, y, ideal.side * np.exp(zoom), ideal.angle + turn)

    def _backdrop(self) -> Pixels:
        patch = any_patch(self._scenes, PATCH_SIZE, self._random)
        if self._random.random() < 0.25:  # nearly a plain wall
            return np.asarray(cv2.resize(cv2.resize(patch, (2, 2), interpolation=cv2.INTER_AREA), SIZE), np.uint8)
        return patch

    def _with_neighbour(self, patch: Pixels) -> Pixels:
        """Put someone's head, from the front or from behind, before the side or the bottom of the patch."""
        random, other = self._random, self._any(self._random.choice(["fairface", "renders", "long_hair", "faceless"]))
        way, side = random.uniform(-0.4, np.pi + 0.4), other.square.side * np.exp(random.normal(0, 0.2))
        x, y = STORED_SIZE / 2 - random.uniform(0.48, 0.8) * side * np.array([np.cos(way), 1.2 * np.sin(way)])
        stored_from_patch = Square(x, y, side, random.normal(0, 10)).photo_from_patch(PATCH_SIZE)
        return over(cut_patch(cut_out(other, STORED_SIZE, random), stored_from_patch, SIZE, repeat_edge=False), patch)


def _cut_by_the_frame(patch: Pixels, deepest: int, random: np.random.Generator) -> Pixels:
    """Repeat an edge from within the patch, as for a tight crop. One side may be cut deeper than the others."""
    cuts = random.integers(0, 34, 4) * (random.random(4) < (0.7 if deepest <= 34 else 0.2))
    cuts[random.integers(4)] = random.integers(deepest)
    top, bottom, left, right = cuts.tolist()
    kept = patch[top : PATCH_SIZE - bottom, left : PATCH_SIZE - right]
    return np.asarray(cv2.copyMakeBorder(kept, top, bottom, left, right, cv2.BORDER_REPLICATE), np.uint8)
