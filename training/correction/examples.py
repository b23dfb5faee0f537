"""Examples to learn from: what the product makes of a drawn head, and how far its fit is from that head's surface."""

from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, repeat
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from enface.arrays import Floats, Pixels
from enface.geometry.camera import View
from enface.head import canvas, correction
from enface.head.canvas import Canvas
from enface.head.reconstruction import fit_shape, weighted_overlays
from enface.head.rendering import TexturedMesh
from enface.imaging.warps import Square
from enface.models.generic_head import generic_head
from training.correction.lighting import Albedos, Lighting
from training.correction.surfaces import random_relief, random_vertices
from training.restoration.examples import degraded
from training.restoration.photos import Photos
from training.restoration.sitters import Sitter, face_in, scene_of, side_view, whole_texture

SHARD_SIZE, EVERYDAY_COUNT = 500, 900
STUDIO_SITTER_SHARE, STUDIO_LIGHT_SHARE = 0.6, 0.7
YAWS = (22.0, 60.0)


def sitters_of(photos: Photos) -> tuple[list[Sitter], list[Sitter]]:
    """Return the studios' sitters, and the everyday ones, who borrow their hair and ears."""
    random, studio = np.random.default_rng(0), []
    for sitting in photos.sittings:
        faces = [face_in(*photo.scene(), random) for photo in sitting]
        studio.append(Sitter.of(faces[0], whole_texture(faces)))
    borrowing = zip(photos.everyday[:EVERYDAY_COUNT], cycle(studio))
    return studio, [Sitter.of(face_in(*photo.scene(), random), lender.texture) for photo, lender in borrowing]


def write_examples(studio: list[Sitter], everyday: list[Sitter], count: int, work: Path, jobs: int) -> None:
    """Write `planes-N.npy` and `offsets-N.npy`, for each shard N that `work` lacks."""
    shards = [each for each in range(count // SHARD_SIZE) if not (work / f"offsets-{each}.npy").exists()]
    with ProcessPoolExecutor(jobs, get_context("spawn"), cv2.setNumThreads, (1,)) as pool:
        list(pool.map(_write_shard, shards, repeat(studio), repeat(everyday), repeat(work)))


def _write_shard(shard: int, studio: list[Sitter], everyday: list[Sitter], work: Path) -> None:
    random, albedos, examples = np.random.default_rng(shard), Albedos(studio), []
    for _ in range(SHARD_SIZE):
        sitters = studio if random.random() < STUDIO_SITTER_SHARE else everyday
        examples.append(_example(*photographed(sitters[random.integers(len(sitters))], albedos, random), random))
    for name, arrays in zip(("planes", "offsets"), zip(*examples, strict=True), strict=True):
        np.save(work / f"{name}-{shard}.npy", arrays)


def photographed(sitter: Sitter, albedos: Albedos, random: np.random.Generator) -> tuple[Pixels, Square, View, Floats]:
    """Return a side view of a new head in the sitter's colours, its frame, its camera and the head's vertices."""
    generic, studio = generic_head(), random.random() < STUDIO_LIGHT_SHARE
    vertices, view = random_vertices(sitter, random), side_view(random.uniform(*YAWS), random)
    texture = Lighting.random(view, studio, random).lit(albedos(sitter, random), vertices, random_relief(random))
    pixels, frame = scene_of(TexturedMesh(vertices, generic.triangles, generic.corner_uv, texture), view, random)
    if not studio:
        pixels = degraded(pixels, random)
    return pixels, frame, view, vertices


def _example(
    pixels: Pixels, frame: Square, view: View, true: Floats, random: np.random.Generator
) -> tuple[Pixels, Floats]:
    generic, face = generic_head(), face_in(pixels, frame, random)
    fit = fit_shape([face])
    [overlay], fitted = weighted_overlays([face], fit), fit.vertices_in(0)
    in_photo = face.region.from_photo(view.project(true)[:, :2]) - overlay.view.project(overlay.vertices)[:, :2]
    on_head = correction.placed(true, fitted) - fitted
    offsets = np.hstack([in_photo / overlay.view.pixels_per_mm, on_head]) * correction.signs(overlay)
    facing = Canvas.facing(overlay, fitted)
    drawn = facing.drawn.interpolate(offsets, generic.triangles)
    cells = drawn.reshape(canvas.HEIGHT // correction.STRIDE, correction.STRIDE, -1, correction.STRIDE, drawn.shape[2])
    return correction.photo_planes(facing, overlay), cells.mean(axis=(1, 3))
