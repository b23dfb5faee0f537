"""Pairs to learn from: what the product makes of a side view, and the same head with its true frontal texture."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import count, cycle
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from enface.faces.face import Face
from enface.head.reconstruction import fit_shape, weighted_overlays
from enface.head.texture.baking import bake_texture, reference_photo
from enface.head.texture.canvas import PLANES, SAMPLED_SIZE, Canvas, planes_of
from enface.imaging.warps import Square
from enface.support.arrays import Pixels
from training.camera_effects import with_hard_light, with_lost_detail
from training.restoration.photos import PackedPhoto, Photos
from training.restoration.sitters import Sitter, face_in, whole_texture

# An example is the network's planes, and then these.
TRUTH, KNOWN = slice(PLANES, PLANES + 3), PLANES + 3
YAWS = (28, 98)
REAL_PAIRS, DRAWN_PAIRS = 24, 2  # of each sitting, and of each frontal photo
NOISE = np.random.default_rng(0).normal(size=(832, 832, 3)).astype(np.float32)


def write_examples(photos: Photos, work: Path, jobs: int) -> None:
    """Write `real.npy`, from the sittings' side views, and `drawn.npy`, from renders of frontal photos."""
    # Forked workers hang on the locks of the threads that found the faces.
    with ProcessPoolExecutor(jobs, get_context("spawn"), _use_one_core) as pool:
        textures, real, drawn = zip(*pool.map(_of_sitting, photos.sittings, count()), strict=True)
        np.save(work / "real.npy", [pair for pairs in real for pair in pairs])
        drawn += tuple(pool.map(_of_stranger, photos.everyday, cycle(textures), count(len(textures))))
        np.save(work / "drawn.npy", [pair for pairs in drawn for pair in pairs])


def _use_one_core() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)


def _of_sitting(photos: list[PackedPhoto], seed: int) -> tuple[Pixels, list[Pixels], list[Pixels]]:
    """Return the whole head's texture, its real pairs and its drawn ones."""
    random, scenes = np.random.default_rng(seed), [photo.scene() for photo in photos]
    faces = [face_in(*scene, random) for scene in scenes]
    texture = whole_texture(faces)
    sitter, pairs = Sitter.of(faces[0], texture), []
    least, most = YAWS
    sides = [scene for scene, face in zip(scenes, faces, strict=True) if least < abs(face.pose.yaw) < most]
    for number in range(REAL_PAIRS if sides else 0):
        shown = [sides[(number + each) % len(sides)] for each in range(2 if random.random() < 0.1 else 1)]
        pairs.append(_pair([_shot(*scene, random) for scene in shown], sitter))
    return texture, pairs, _drawn(sitter, random)


def _of_stranger(photo: PackedPhoto, lent: Pixels, seed: int) -> list[Pixels]:
    random = np.random.default_rng(seed)
    return _drawn(Sitter.of(face_in(*photo.scene(), random), lent), random)


def _drawn(sitter: Sitter, random: np.random.Generator) -> list[Pixels]:
    heads = (sitter.varied(random) for _ in range(DRAWN_PAIRS))
    return [_pair([_shot(*head.photographed(YAWS, random), random)], head) for head in heads]


def _shot(pixels: Pixels, frame: Square, random: np.random.Generator) -> Face:
    """Return the face in a scene, which may first be put in hard light, blurred or tightly cropped."""
    if random.random() < 0.35:
        pixels = with_lost_detail(with_hard_light(pixels, random) if random.random() < 0.3 else pixels, NOISE, random)
        if random.random() < 0.5:
            box = frame.side * random.uniform(0.36, 0.6, 4) * [-1, -1, 1, 1] + [frame.x, frame.y] * 2
            left, top, right, bottom = np.maximum(box, 0).astype(int).tolist()
            pixels = np.ascontiguousarray(pixels[top:bottom, left:right])
            frame = replace(frame, x=frame.x - left, y=frame.y - top)
    return face_in(pixels, frame, random)


def _pair(faces: list[Face], truth: Sitter) -> Pixels:
    overlays = weighted_overlays(faces, fit := fit_shape(faces))
    reference = overlays[index := reference_photo(overlays)]
    canvas = Canvas.facing(reference, fit.vertices_in(index))
    planes = planes_of(canvas, bake_texture(overlays, SAMPLED_SIZE), reference)
    return np.dstack([planes, canvas.showing(truth.texture), canvas.showing(truth.known)])
