"""Batches: parts of real scenes at any roll and scale, with more heads set into them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from enface.faces.detectors import STRIDE, USUAL_SIDE
from enface.head.rendering import over
from enface.imaging.warps import Square, cut_patch, inverted
from enface.support.arrays import Arrays, Floats, Pixels
from training.camera_effects import with_camera_effects, with_poor_quality
from training.examples.covering import Covering, any_patch, cut_out
from training.examples.pools import STORED_SIZE, read_pool
from training.examples.scenes import read_scenes

SIZE = 224
HEADS = {"fairface": 0.4, "fairface_turned": 0.24, "london": 0.03, "pointing": 0.04, "scene_faces": 0.03}
HEADS |= {"renders": 0.1, "long_hair": 0.07, "faceless": 0.03, "false_faces": 0.03, "skin": 0.03}
NO_FACE = ("faceless", "false_faces", "skin")
SIDES = (18.0, 170.0)  # of the squares that it learns to find, in pixels
WHOLE = Square(SIZE / 2, SIZE / 2, SIZE)
CELLS = np.arange(0, SIZE, STRIDE) + (STRIDE - 1) / 2


class Batches:
    def __init__(self, work: Path) -> None:
        self._pools, self._scenes = {name: read_pool(work, name) for name in HEADS}, read_scenes(work)
        self._random = np.random.default_rng(0)
        self._noise = self._random.normal(0, 1, (2 * SIZE, 2 * SIZE, 3)).astype(np.float32)
        # A crowd's faces share their scene's turns, or a few crowds would be most of what is seen.
        self._with_faces = [scene for scene in self._scenes for _ in range(round(len(scene.faces) ** 0.6))]
        self._with_others = [scene for scene in self._scenes if scene.others]

    def __call__(self, step: int, size: int) -> Arrays:
        """Return a step's batch. It is the same each time, so that a resumed run goes on as it would have."""
        self._random = np.random.default_rng(step)
        examples = [self._example() for _ in range(size)]
        return {key: np.stack([example[key] for example in examples]) for key in examples[0]}

    def _example(self) -> Arrays:
        random, roll = self._random, self._any_roll(0.3)
        picture, faces, unsure = self._part_of_a_scene(roll)
        for face in faces:  # another's face on a real person's hair and shoulders
            if SIDES[0] < face.side < SIDES[1] and _apart(face, WHOLE) < 0.7 and random.random() < 0.25:
                self._paste(picture, random.choice(["fairface", "fairface_turned"], p=[0.7, 0.3]), face)
        for kind in random.choice(list(HEADS), random.integers(5), p=list(HEADS.values())):
            angle = roll + self._any_roll(0.25)
            square = Square(*random.uniform(4, SIZE - 4, 2), self._any_side(), angle)
            if all(_apart(square, other) > 0.55 for other in faces):
                self._paste(picture, kind, square, with_shoulders=random.random() < 0.4, others=faces)
                faces += [square] * (kind not in NO_FACE)
        if random.random() < 0.04:
            picture, faces, unsure = self._tight_crop()
        effects = with_poor_quality if random.random() < 0.1 else with_camera_effects
        return {"picture": effects(picture, self._noise, random), **_targets(faces, unsure)}

    def _any_roll(self, lying_share: float) -> float:
        return self._random.uniform(-180, 180) if self._random.random() < lying_share else self._random.normal(0, 9)

    def _any_side(self) -> float:
        return SIDES[0] * (SIDES[1] / SIDES[0]) ** self._random.beta(1.2, 1.7)

    def _part_of_a_scene(self, roll: float) -> tuple[Pixels, list[Square], list[Square]]:
        """Return a picture around a face, around something that looks like one, or anywhere."""
        random, kind = self._random, self._random.random()
        scenes = self._with_faces if kind < 0.62 else self._with_others if kind < 0.78 else self._scenes
        scene = scenes[random.integers(len(scenes))]
        height, width = scene.pixels.shape[:2]
        if subjects := scene.faces if kind < 0.62 else scene.others:
            at = subjects[random.integers(len(subjects))]
            side = max(SIZE * at.side / self._any_side(), SIZE / 1.6)
            x, y = random.uniform(-0.4, 0.4, 2) * side + [at.x, at.y]
        else:
            (x, y), side = random.uniform(0.2, 0.8, 2) * [width, height], min(width, height) * random.uniform(0.2, 1.1)
        side, mirrored = min(side, 1.1 * max(width, height)), random.random() < 0.5
        x, y = (
            np.clip(at, min(0.4 * side, end / 2), max(end - 0.4 * side, end / 2))
            for at, end in ((x, width), (y, height))
        )
        photo_from_picture = Square(x, y, side, roll if mirrored else -roll).photo_from_patch(SIZE, mirrored)
        picture_from_photo = inverted(photo_from_picture)
        faces, unsure = ([square.mapped(picture_from_photo) for square in each] for each in (scene.faces, scene.unsure))
        return cut_patch(scene.pixels, photo_from_picture, (SIZE, SIZE), repeat_edge=False), faces, unsure

    def _tight_crop(self) -> tuple[Pixels, list[Square], list[Square]]:
        """Return a photo that one face fills, in the black with which the detector pads it."""
        random, pool = self._random, self._pools[self._random.choice(["fairface", "fairface_turned"])]
        head = pool[random.integers(len(pool))]
        roll = 90.0 * random.choice(4, p=[0.7, 0.1, 0.1, 0.1])
        square = Square(*random.uniform(60, SIZE - 60, 2), random.uniform(40, SIDES[1]), roll + random.normal(0, 4))
        picture = cut_patch(head.picture(), _stored_from_picture(head.square, square, False), (SIZE, SIZE), False)
        return picture[:, :, :3] * (picture[:, :, 3:] > 128), [square], []

    def _paste(
        self, picture: Pixels, kind: str, square: Square, with_shoulders: bool = False, others: Sequence[Square] = ()
    ) -> None:
        random, head = self._random, self._pools[kind][self._random.integers(len(self._pools[kind]))]
        if with_shoulders and not head.is_rendered:
            self._draw_shoulders(picture, square, others)
        size = int(np.clip(2 * square.side, 64, STORED_SIZE))
        cut, zoom = cut_out(head, size, random), size / STORED_SIZE
        if random.random() < (0.15 if kind in NO_FACE else 0.3):
            Covering(cut, zoom * head.label.points, self._scenes, random).at_random()
        gain, (left, top) = (
            math.exp(random.normal(-0.1, 0.25)),
            (max(int(at - square.side), 0) for at in (square.x, square.y)),
        )
        part = picture[top : max(int(square.y + square.side), 0), left : max(int(square.x + square.side), 0)]
        if part.size:
            stored = head.square.mapped(np.array([[zoom, 0, zoom / 2 - 0.5], [0, zoom, zoom / 2 - 0.5]]))
            placed = replace(square, x=square.x - left, y=square.y - top)
            cut = cut_patch(cut, _stored_from_picture(stored, placed, random.random() < 0.5), part.shape[1::-1], False)
            part[:] = over(cv2.multiply(cut, (gain, gain, gain, 1)), part)

    def _draw_shoulders(self, picture: Pixels, head: Square, others: Sequence[Square]) -> None:
        random, shown = self._random, np.zeros((SIZE, SIZE), np.uint8)
        down = head.side * np.array([-math.sin(math.radians(head.angle)), math.cos(math.radians(head.angle))])
        centre = [head.x, head.y] + 1.25 * down + random.normal(0, 0.1 * head.side, 2)
        cv2.ellipse(shown, (centre.tolist(), (head.side * random.uniform(1.2, 2), 1.8 * head.side), head.angle), 1, -1)
        for other in others:
            cv2.circle(shown, (round(other.x), round(other.y)), round(0.45 * other.side), 0, -1)
        cv2.copyTo(any_patch(self._scenes, SIZE, random), shown, picture)


def _stored_from_picture(stored: Square, placed: Square, mirrored: bool) -> Floats:
    """Return the map that puts a stored head's square onto one in the picture."""
    patch_from_picture = np.vstack([inverted(placed.photo_from_patch(2)), [0, 0, 1]])
    return stored.photo_from_patch(2, mirrored) @ patch_from_picture


def _apart(first: Square, second: Square) -> float:
    return math.hypot(first.x - second.x, first.y - second.y) / max(first.side, second.side)


def _targets(faces: list[Square], unsure: list[Square]) -> Arrays:
    """Return what each cell should give, and its weight. Cells near a face but off its middle don't count."""
    cells, weights = np.zeros((6, len(CELLS), len(CELLS)), np.float32), np.ones((len(CELLS),) * 2, np.float32)
    faces, unsure = ([each for each in squares if _apart(each, WHOLE) < 1.2] for squares in (faces, unsure))
    for square in faces + unsure:
        if square.side < 1.8 * SIDES[1]:  # the parts of a much larger face are no faces
            weights[np.hypot(square.x - CELLS, square.y - CELLS[:, None]) < max(0.3 * square.side, STRIDE)] = 0
    for square in sorted(faces, key=lambda each: -each.side):
        across, down = np.meshgrid(square.x - CELLS, square.y - CELLS)
        near = np.hypot(across, down) < max(0.14 * square.side, 0.75 * STRIDE)
        if 0.9 * SIDES[0] < square.side < 1.1 * SIDES[1] and near.any():
            roll = math.radians(square.angle)
            cells[:, near] = np.array([1, 0, 0, math.log(square.side / USUAL_SIDE), math.cos(roll), math.sin(roll)])[
                :, None
            ]
            cells[1:3, near] = across[near] / square.side, down[near] / square.side
            weights[near] = (2 / near.sum()) ** 0.7  # a large face has many cells, and is the easier
    return {"cells": cells, "weights": weights}
