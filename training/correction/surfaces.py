"""Heads whose surface is known exactly, and is more varied than the shape modes allow."""

from functools import cache

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from enface.arrays import Floats, ramp, unit
from enface.head.canvas import SAMPLED_SIZE
from enface.head.layout import TEXTURE_SPAN_MM, regions, resized, texels
from enface.imaging.warps import blurred
from enface.models.generic_head import generic_head
from training.restoration.sitters import Sitter

# For the nose, an eye, the mouth and a cheek: its place, and the size, count and height of its lumps, in mm.
LUMPS = (
    ((6, -12, -22), 7, 14, 0.75),
    ((28, -45, 0), 10, 8, 0.9),
    ((12, 35, -16), 10, 6, 0.8),
    ((40, 0, 8), 17, 8, 1.1),
)
# For the folds beside the nose, under an eye and above the chin: three (x, y) that steer a curve, and its depth.
FOLDS = (
    (((15, -4), (30, 8), (36, 42)), 0.9),
    (((13, -34), (26, -14), (50, -19)), 0.45),
    (((-20, 56), (0, 46), (22, 56)), 0.4),
)
FOLD_VARIANTS, FOLD_POINTS = 30, 24
LOPSIDED_SHARE = 0.3  # of a lump's height, by which its twin may differ


def on_texels(values: Floats) -> Floats:
    """Spread values (V,) or (V, C) over the texture."""
    return texels(SAMPLED_SIZE).interpolate(values.reshape(len(values), -1), generic_head().triangles).squeeze()


def near(points: Floats, far_mm: float, near_mm: float) -> Floats:
    return on_texels(ramp(KDTree(points).query(generic_head().vertices)[0], far_mm, near_mm))


@cache
def bare_skin() -> Floats:
    """Return 1 on the face, but for its brows, eyes, nostrils and lips."""
    generic, parts = generic_head(), regions()
    points, (x, y, z) = generic.points, on_texels(generic.vertices).transpose(2, 0, 1)
    brows = np.vstack([np.linspace(points[at], points[at + 1], 4) for at in range(17, 26) if at != 21])
    nostrils = ramp(np.abs(x), 15, 11) * ramp(np.abs(y - 4), 8, 4) * (z < 0)
    bare = resized(ramp(parts.lit, 0, 0.4) * (1 - 0.8 * parts.near_hair), SAMPLED_SIZE)
    for feature in (near(brows, 13, 7), near(points[36:48], 11, 6), near(points[48:], 9, 4), nostrils):
        bare = bare * (1 - feature)
    return blurred(bare.astype(np.float32), 1.0)


def random_vertices(sitter: Sitter, random: np.random.Generator) -> Floats:
    """Return a head that is a little like the sitter's, with lumps that no shape mode has."""
    generic, own = generic_head(), random.uniform(0, 0.8)
    shape = own * sitter.shape + np.sqrt(1.15 - own**2) * random.normal(size=len(sitter.shape))
    vertices = generic.shaped(shape) + generic.expression_offsets(sitter.expression)
    side = np.tanh(generic.vertices[:, :1] / 6)
    folded = np.column_stack([np.abs(generic.vertices[:, 0]), generic.vertices[:, 1:]])
    outward, strength = np.hstack([side, np.ones((len(side), 2))]), random.uniform(0.7, 1.6)
    for place, size, count, height in LUMPS:
        centres = folded[cdist(folded, random.normal(place, [size, 2 * size, size], (count, 3))).argmin(axis=0)]
        shares = np.exp(-cdist(folded, centres, "sqeuclidean") / (2 * (size * random.uniform(0.7, 1.3, count)) ** 2))
        both, apart = shares @ random.normal(0, strength * height * np.array([0.8, 0.5, 1]), (2, count, 3))
        vertices += outward * (both + LOPSIDED_SHARE * side * apart)
    return vertices


def random_relief(random: np.random.Generator) -> Floats:
    """Return heights in mm over the texture: folds, unevenness and pores, which are too fine for the mesh."""
    age = random.uniform(0.2, 1.3)
    relief = 0.012 * _noise(2, random)
    relief += age * (0.45 * random.random() * _noise(14, random) + 0.1 * random.random() * _noise(6, random))
    for variants in _folds():
        relief += age * random.exponential() * variants[random.integers(FOLD_VARIANTS)]
    return relief * bare_skin()


def _noise(grain_mm: float, random: np.random.Generator) -> Floats:
    """Return noise over the texture that is nearly the same on both sides."""
    coarse = random.normal(size=(int(TEXTURE_SPAN_MM / grain_mm),) * 2).astype(np.float32)
    noise = cv2.resize(coarse, (SAMPLED_SIZE, SAMPLED_SIZE), interpolation=cv2.INTER_CUBIC)
    return 0.67 * (noise + noise[:, ::-1]) + 0.3 * noise[::-1]


@cache
def _folds() -> list[list[Floats]]:
    random = np.random.default_rng(0)
    return [
        [depth * _fold(random.normal(curve, [[1], [3], [4]]), random) for _ in range(FOLD_VARIANTS)]
        for curve, depth in FOLDS
    ]


def _fold(steering: Floats, random: np.random.Generator) -> Floats:
    """Return a furrow with one high wall along a Bézier curve, which fades toward its ends."""
    x, y, z = on_texels(generic_head().vertices)[::2, ::2].transpose(2, 0, 1)
    along, places = np.linspace(0, 1, FOLD_POINTS), np.dstack([np.abs(x), y])
    curve = np.column_stack([(1 - along) ** 2, 2 * along * (1 - along), along**2]) @ steering
    distance, nearest = KDTree(curve).query(places)
    apart, tangent = places - curve[nearest], unit(np.gradient(curve, axis=0))[nearest]
    across = apart[:, :, 0] * tangent[:, :, 1] - apart[:, :, 1] * tangent[:, :, 0]
    width, softness = random.uniform(3, 7), random.uniform(1, 3.2)
    height = np.hypot(across, softness) / width - 1 + 0.7 * np.tanh(across / (2 * softness))
    height *= np.exp(-((distance / width) ** 2) / 2) * np.abs(np.sin(np.pi * along[nearest])) ** 0.7 * (z < 45)
    return resized(height.astype(np.float32), SAMPLED_SIZE)
