"""Pairs to learn from: what the product makes of a side view, and the same head with its true frontal texture."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count, cycle
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from enface.arrays import Floats, Pixels, ramp
from enface.faces.face import Face
from enface.geometry.alignment import Similarity
from enface.head.canvas import PLANES, SAMPLED_SIZE, Canvas, planes_of
from enface.head.correction import corrected, strength_at
from enface.head.reconstruction import fit_shape, weighted_overlays
from enface.head.texture import bake_texture, reference_photo
from enface.imaging.warps import Square
from enface.models.generic_head import generic_head
from training.camera_effects import with_hard_light, with_lost_detail
from training.restoration.photos import PackedPhoto, Photos
from training.restoration.recipes import Recipe
from training.restoration.sitters import Sitter, face_in, whole_texture

# An example is the network's planes, and then these.
TRUTH, KNOWN = slice(PLANES, PLANES + 3), PLANES + 3
DRAWN_PAIRS = 2  # of each frontal photo
NOISE = np.random.default_rng(0).normal(size=(832, 832, 3)).astype(np.float32)


def write_examples(photos: Photos, recipe: Recipe, work: Path, jobs: int) -> None:
    """Write `real.npy`, from the sittings' side views, and `drawn.npy`, from renders of frontal photos."""
    # Forked workers hang on the locks of the threads that found the faces.
    with ProcessPoolExecutor(jobs, get_context("spawn"), cv2.setNumThreads, (1,)) as pool:
        textures, real, drawn = zip(*pool.map(partial(_of_sitting, recipe), photos.sittings, count()), strict=True)
        np.save(work / "real.npy", [pair for pairs in real for pair in pairs])
        everyday = photos.everyday[: recipe.everyday_photos]
        drawn += tuple(pool.map(partial(_of_stranger, recipe), everyday, cycle(textures), count(len(textures))))
        np.save(work / "drawn.npy", [pair for pairs in drawn for pair in pairs])


def _of_sitting(recipe: Recipe, photos: list[PackedPhoto], seed: int) -> tuple[Pixels, list[Pixels], list[Pixels]]:
    """Return the whole head's texture, its real pairs and its drawn ones."""
    random, scenes = np.random.default_rng(seed), [photo.scene() for photo in photos]
    faces = [face_in(*scene, random) for scene in scenes]
    texture = whole_texture(faces)
    sitter, pairs = Sitter.of(faces[0], texture), []
    least, most = recipe.yaws
    sides = [scene for scene, face in zip(scenes, faces, strict=True) if least < abs(face.pose.yaw) < most]
    for number in range(recipe.real_pairs if sides else 0):
        shown = [sides[(number + each) % len(sides)] for each in range(2 if random.random() < 0.1 else 1)]
        pairs.append(_pair([_shot(*scene, random) for scene in shown], sitter))
    return texture, pairs, _drawn(sitter, recipe, random)


def _of_stranger(recipe: Recipe, photo: PackedPhoto, lent: Pixels, seed: int) -> list[Pixels]:
    random = np.random.default_rng(seed)
    return _drawn(Sitter.of(face_in(*photo.scene(), random), lent), recipe, random)


def _drawn(sitter: Sitter, recipe: Recipe, random: np.random.Generator) -> list[Pixels]:
    heads = (sitter.varied(random) for _ in range(DRAWN_PAIRS))
    return [_pair([_shot(*head.photographed(recipe.yaws, random), random)], head) for head in heads]


def degraded(pixels: Pixels, random: np.random.Generator) -> Pixels:
    return with_lost_detail(with_hard_light(pixels, random) if random.random() < 0.3 else pixels, NOISE, random)


def _shot(pixels: Pixels, frame: Square, random: np.random.Generator) -> Face:
    """Return the face in a scene, which may first be put in hard light, blurred or tightly cropped."""
    if random.random() < 0.35:
        pixels = degraded(pixels, random)
        if random.random() < 0.5:
            box = frame.side * random.uniform(0.36, 0.6, 4) * [-1, -1, 1, 1] + [frame.x, frame.y] * 2
            left, top, right, bottom = np.maximum(box, 0).astype(int).tolist()
            pixels = np.ascontiguousarray(pixels[top:bottom, left:right])
            frame = replace(frame, x=frame.x - left, y=frame.y - top)
    return face_in(pixels, frame, random)


def _pair(faces: list[Face], truth: Sitter) -> Pixels:
    fit = fit_shape(faces)
    neutral, overlays = corrected(fit, weighted_overlays(faces, fit))
    reference, vertices = overlays[place := reference_photo(overlays)], neutral + fit.expression_offsets[place]
    planes = planes_of(Canvas.facing(reference, vertices), bake_texture(overlays, SAMPLED_SIZE), reference)
    # A corrected head has its features where the frontal photo has them. Any other has them where its own fit does.
    true = Canvas.facing(reference, vertices + strength_at(reference) * _offsets_to(truth.vertices, vertices))
    return np.dstack([planes, true.showing(truth.texture), true.showing(truth.known)])


def _offsets_to(true: Floats, vertices: Floats) -> Floats:
    """Return how the front of the face must move across the canvas. The outline stays."""
    _, y, z = generic_head().vertices.T
    inner = ramp(z, 35, 12) * ramp(y, 72, 52)
    placed = Similarity.fit(true[inner > 0.5, :2], vertices[inner > 0.5, :2])(true[:, :2])
    return np.pad(inner[:, None] * (placed - vertices[:, :2]), ((0, 0), (0, 1)))
