"""Batches: stored examples, framed as the detector would and degraded as everyday photos are."""

import string

import cv2
import numpy as np

from enface.arrays import Array, Arrays, Pixels
from enface.faces.framing import PATCH_SIZE
from enface.head.rendering import over
from enface.imaging.warps import Square, cut_patch, inverted, transformed
from enface.models.generic_head import generic_head
from training.camera_effects import with_camera_effects
from training.landmarks.examples import STORED_SIZE

SIZE = (PATCH_SIZE, PATCH_SIZE)
NOT_A_FACE_SHARE = 0.07
RENDERED = ("renders", "long_hair", "faceless")  # the pools that need a backdrop


class Batches:
    def __init__(self, pools: dict[str, Array], shares: dict[str, float], seed: int) -> None:
        self._pools, self._shares, self._seed = pools, shares, seed
        self._random = np.random.default_rng(seed)
        self._scenes = [self._scene() for _ in range(1500)]
        self._noise = self._random.normal(0, 1, (2 * PATCH_SIZE, 2 * PATCH_SIZE, 3)).astype(np.float32)

    def batch(self, step: int, size: int) -> Arrays:
        """Return a step's batch. It is the same each time, so that a resumed run goes on as it would have."""
        self._random = np.random.default_rng([self._seed, step])
        names = self._random.choice(list(self._shares), size, p=list(self._shares.values()))
        examples = [self._example(name) for name in names]
        return {key: np.stack([example[key] for example in examples]) for key in examples[0]}

    def _any(self, pool: str) -> Array:
        chosen: Array = self._pools[pool][self._random.integers(len(self._pools[pool]))]
        return chosen

    def _example(self, pool: str) -> Arrays:
        random, stored = self._random, self._any(pool)
        x, y, side, angle = stored["square"].tolist()
        is_face, blank = random.random() > NOT_A_FACE_SHARE, False
        # A first pass is framed by the detector, and a second by the first.
        loose = 1.0 if random.random() < 0.4 else 0.35
        shift, zoom, turn = (
            random.normal(0, 0.07 * loose, 2),
            random.normal(0, 0.14 * loose),
            random.normal(0, 22 * loose),
        )
        if pool == "faceless":
            is_face = False
        elif not is_face:
            kind = random.random()
            if kind < 0.3:
                turn = random.uniform(100, 260)
            elif kind < 0.55:
                shift, zoom = random.uniform(-0.3, 0.3, 2), random.uniform(-1.6, -0.75)
            else:
                blank = True
        square = Square(x + shift[0] * side, y + shift[1] * side, side * np.exp(zoom), angle + turn)
        stretch, mirrored = np.diag([random.normal(1, 0.02), 1, 1]), random.random() < 0.5
        stored_from_patch = square.photo_from_patch(PATCH_SIZE, mirrored) @ stretch
        order = generic_head().dense_mirror if mirrored else np.arange(len(stored["points"]))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(
            stored["picture"], stored_from_patch, SIZE, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        patch = self._backdrop() if blank else self._composed(np.asarray(picture, np.uint8), pool in RENDERED)
        points = stored["points"][order] * np.float32(PATCH_SIZE / square.side)
        points[:, :2] = transformed(inverted(stored_from_patch), stored["points"][order, :2])
        return {
            "patch": with_camera_effects(self._occluded(patch), self._noise, random),
            "points": points,
            "sigma": stored["sigma_mm"][order] * np.float32(0.57 * side / square.side),
            "is_face": np.array(is_face, np.float32),
        }

    def _composed(self, picture: Pixels, rendered: bool) -> Pixels:
        random = self._random
        if rendered:
            patch = over(picture, self._backdrop())
        else:
            patch = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB), np.uint8)
            if random.random() < 0.4:
                cv2.copyTo(self._backdrop(), (picture[:, :, 3] < 128).view(np.uint8), patch)
        if random.random() < 0.15:  # a tight crop, or a face cut by the photo's edge
            top, bottom, left, right = (random.integers(0, 34, 4) * (random.random(4) < 0.7)).tolist()
            kept = patch[top : PATCH_SIZE - bottom, left : PATCH_SIZE - right]
            patch = np.asarray(cv2.copyMakeBorder(kept, top, bottom, left, right, cv2.BORDER_REPLICATE), np.uint8)
        return patch

    def _backdrop(self) -> Pixels:
        scene = self._scenes[self._random.integers(len(self._scenes))]
        top, left = self._random.integers(0, len(scene) - PATCH_SIZE, 2)
        return scene[top : top + PATCH_SIZE, left : left + PATCH_SIZE, self._random.permutation(3)].copy()

    def _scene(self) -> Pixels:
        """Something with no face in it: a wall, clouds, clutter, print, or a corner of a photo."""
        random, size, kind = self._random, (192, 192), self._random.random()
        if kind < 0.25:
            x, y = STORED_SIZE / 2 + random.choice([-1, 1], 2) * random.uniform(45, 80, 2)
            corner = Square(x, y, random.uniform(40, 90), random.uniform(0, 360)).photo_from_patch(192)
            return cut_patch(self._any(random.choice(["london", "pointing", "fairface"]))["picture"], corner, size)[
                :, :, :3
            ]
        scene = np.full((*size, 3), random.uniform(0, 255) + random.normal(0, 25, 3), np.float32)
        for cells in (2, 5, 12, 30, 90)[: random.integers(1, 6)]:
            noise = random.normal(size=(cells, cells, 1)) + random.normal(0, 0.4, (cells, cells, 3))
            scene += cv2.resize(noise.astype(np.float32), size, interpolation=cv2.INTER_CUBIC) * random.uniform(0, 35)
        drawn = np.clip(scene, 0, 255).astype(np.uint8)
        for _ in range(random.integers(3, 30) if kind > 0.55 else 0):
            colour = np.clip(random.uniform(0, 255) + random.normal(0, 40, 3), 0, 255).tolist()
            first, second = random.integers(-20, 212, (2, 2)).tolist()
            shape = random.integers(4)
            if shape == 0:
                cv2.rectangle(drawn, first, second, colour, int(random.choice([-1, 2])))
            elif shape == 1:
                cv2.line(drawn, first, second, colour, int(random.integers(1, 9)), cv2.LINE_AA)
            elif shape == 2:
                cv2.circle(drawn, first, int(random.integers(3, 50)), colour, -1, cv2.LINE_AA)
            else:
                text = "".join(random.choice(list(string.ascii_letters + string.digits), 12))
                cv2.putText(drawn, text, first, cv2.FONT_HERSHEY_SIMPLEX, random.uniform(0.4, 2), colour, 2)
        return np.asarray(cv2.GaussianBlur(drawn, (0, 0), random.uniform(0.3, 2)), np.uint8)

    def _occluded(self, patch: Pixels) -> Pixels:
        random, kind = self._random, self._random.random()
        x, y = random.uniform(15, 113, 2)
        if kind < 0.08:  # a hand, in the face's own colour
            skin, angle = patch[58:72:3, 58:72:3].mean(axis=(0, 1)), random.uniform(0, 2 * np.pi)
            along, across = (
                np.array([np.cos(angle), np.sin(angle)]),
                np.array([-np.sin(angle), np.cos(angle)]),
            )
            for finger in range(random.integers(2, 6)):
                tip = np.array([x, y + 15]) + across * 9 * finger + along * random.uniform(-6, 6)
                ends = tip.astype(int).tolist(), (tip + 70 * along).astype(int).tolist()
                cv2.line(patch, *ends, (skin * 0.7).tolist(), 10, cv2.LINE_AA)
                cv2.line(patch, *ends, (skin * random.uniform(0.9, 1.2)).tolist(), 7, cv2.LINE_AA)
        elif kind < 0.2:
            mask = np.zeros(SIZE, np.uint8)
            cv2.ellipse(mask, ((x, y), random.uniform(12, 65, 2).tolist(), random.uniform(0, 180)), 1, -1)
            cv2.copyTo(self._backdrop(), mask, patch)
        return patch
