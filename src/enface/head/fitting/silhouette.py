"""Which pixels round a fitted head show the person, by GrabCut (Rother and others, 2004) started from the fit."""

from dataclasses import dataclass

import cv2
import numpy as np

from enface.geometry.camera import View
from enface.geometry.raster import rasterise
from enface.head.anatomy import above_hairline_mm
from enface.imaging.warps import blurred, cut_patch, sample
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Mask, Pixels

PIXEL_MM = 3.5
MARGIN_MM = 63.0  # round the fitted head
SURELY_INSIDE_MM = 24.0  # a scalp, an ear or a neck may be this far inside the fitted one
SURELY_OUTSIDE_MM = 65.0
ROUNDS = 2
HAIR_TOLERANCE = 35  # grey levels
MIN_PIXELS = 20  # of either kind, for a model of its colours


@dataclass(frozen=True, eq=False)
class Silhouette:
    """A coarse mask of the part of a photo that is round the head."""

    origin: Floats  # (2,) its first pixel's place in the photo
    step: float  # the photo's pixels for each of its own
    person: Floats  # 1 on the person, and 0 on the backdrop

    def at(self, points: Floats) -> Floats:
        """Return the mask at points (H, W, 2) of the photo."""
        return sample(self.person, (points - self.origin) / self.step)


def silhouette_of(pixels: Pixels, view: View, vertices: Floats) -> Silhouette:
    generic = generic_head()
    projected = view.project(vertices)
    step = PIXEL_MM * view.pixels_per_mm
    margin = MARGIN_MM * view.pixels_per_mm
    last = np.array(pixels.shape[1::-1]) - 1
    origin = np.clip(projected[:, :2].min(axis=0) - margin, 0, last)
    end = np.clip(projected[:, :2].max(axis=0) + np.array([margin, 0]), 0, last)
    width, height = ((end - origin) / step + 1).astype(int).tolist()

    projected[:, :2] = (projected[:, :2] - origin) / step
    drawn = rasterise(projected, generic.triangles, (width, height))
    inside_mm = PIXEL_MM * signed_distance(drawn.covered)
    on_face = drawn.covered & generic.is_face[generic.triangles[drawn.triangle]].all(axis=2)
    labels = np.where(drawn.covered, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    labels[on_face | (inside_mm > SURELY_INSIDE_MM)] = cv2.GC_FGD
    labels[inside_mm < -SURELY_OUTSIDE_MM] = cv2.GC_BGD
    if min(drawn.covered.sum(), (~drawn.covered).sum()) >= MIN_PIXELS:
        picture = cut_patch(pixels, np.column_stack([step * np.eye(2), origin]), (width, height))
        on_scalp = drawn.covered & (above_hairline_mm()[generic.triangles].min(axis=1) > 0)[drawn.triangle]
        labels[_like_hair(picture, on_scalp & (inside_mm > 8), ~drawn.covered)] = cv2.GC_PR_FGD
        cv2.setRNGSeed(0)  # for its k-means, so that the same photos give the same head
        cv2.grabCut(picture, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), ROUNDS, cv2.GC_INIT_WITH_MASK)
    person = np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD))
    return Silhouette(origin, step, blurred(person.astype(np.float32), 0.7))


def _like_hair(picture: Pixels, scalp: Mask, outside: Mask) -> Mask:
    """Return what is `outside` the head in the colour of its scalp, unless most of the backdrop has that colour.

    There is often more hair outside the bald head than inside, and GrabCut would learn it as the backdrop's colour.
    """
    if not scalp.any():
        return scalp
    alike: Mask = outside & (np.abs(picture - np.median(picture[scalp], axis=0)).max(axis=2) < HAIR_TOLERANCE)
    return alike if alike.sum() < 0.45 * outside.sum() else np.zeros_like(alike)


def signed_distance(mask: Mask) -> Floats:
    """Return how many pixels inside the mask each one lies. It is negative outside."""
    inside, outside = (cv2.distanceTransform(each.view(np.uint8), cv2.DIST_L2, 3) for each in (mask, ~mask))
    return np.asarray(np.clip(inside - outside, -1e4, 1e4), np.float32)
