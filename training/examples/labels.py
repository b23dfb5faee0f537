"""Model-made labels for real photos: the mean of an earlier landmark network's readings, where they agree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from enface.evaluation.datasets import Sample
from enface.faces.framing import camera_facing, square_around
from enface.faces.landmarks import LandmarkReader, Landmarks
from enface.geometry.pose import Pose
from enface.geometry.ray_pose import pose_from_rays
from enface.head.fitting.dense_fit import DenseFit
from enface.head.fitting.overlay import Overlay
from enface.head.fitting.refine import AnnotatedPhoto, overlays_of, refine
from enface.imaging.reading import read_photo
from enface.imaging.warps import Square
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels
from training.examples.pools import Label

COPIES, MAX_DISAGREEMENT_MM = 6, 2.6
MAX_PAN_ERROR, MAX_MISFIT = 35.0, 1.4


@dataclass(frozen=True, eq=False)
class Fitted:
    """A real photo with our head on it."""

    overlay: Overlay
    shape: Floats
    expression: Floats


def agreed(reader: LandmarkReader, pixels: Pixels, guesses: Iterable[Square]) -> Landmarks | None:
    """Return the mean of jittered and mirrored readings around the best guess, unless they disagree."""
    random = np.random.default_rng(0)
    found = max((reader(pixels, guess) for guess in guesses), key=lambda each: each.face_score)
    square = square_around(reader(pixels, square_around(found.photo_from_head)).photo_from_head)
    copies = []
    for copy in range(COPIES):
        x, y = random.normal([square.x, square.y], 0.025 * square.side)
        jittered = Square(x, y, square.side * random.uniform(0.94, 1.06), square.angle + random.normal(0, 6))
        copies.append(reader(pixels, jittered, mirrored=copy % 2 == 1))
    points, sigma = np.mean([copy.points for copy in copies], axis=0), np.mean([copy.sigma for copy in copies], axis=0)
    mean = Landmarks(points, sigma, float(np.mean([copy.face_logit for copy in copies])))
    apart = np.mean([np.linalg.norm((copy.points - mean.points)[17:68, :2], axis=1) for copy in copies])
    return mean if mean.face_score > 0 and apart / mean.photo_from_head.scale < MAX_DISAGREEMENT_MM else None


def in_portrait(reader: LandmarkReader, sample: Sample) -> Landmarks | None:
    """Return the points in a photo of one person. No detector is needed, since each set frames its faces alike."""
    pixels = read_photo(sample.path).pixels
    height, width = pixels.shape[:2]
    if sample.view or sample.series:
        places = [(x, y) for x in (0.38, 0.5, 0.62) for y in (0.42, 0.56)]
        guesses = [Square(x * width, y * height, 0.65 * height) for x, y in places]
    else:
        guesses = [Square(width / 2, height / 2, 1.15 * height)]
    found = agreed(reader, pixels, guesses)
    return found if found and _is_plausible(sample, found) else None


def label_of(found: Landmarks) -> Label:
    return Label(found.points, np.clip(0.7 * found.sigma / found.photo_from_head.scale, 0.8, 6.0))


def fitted(photos: Sequence[tuple[Pixels, Landmarks]]) -> list[Fitted]:
    """Fit one head to photos of one person, and leave out those that it doesn't fit."""
    views = []
    for _, found in photos:
        rough, points = found.photo_from_head, found.points[:, :2]
        model, camera = generic_head().dense_points, camera_facing(points, rough.scale)
        views.append(pose_from_rays(model, points, found.sigma**-2, camera, rough.rotation))
    annotated = [AnnotatedPhoto(pixels, found.points[:, :2], found.sigma) for pixels, found in photos]
    fit = refine(annotated, DenseFit.starting_at(views))
    return [
        Fitted(overlay, fit.shape, fit.expressions[index])
        for index, overlay in enumerate(overlays_of(annotated, fit))
        if fit.misfit[index] <= MAX_MISFIT
    ]


def pose_of(found: Landmarks) -> Pose:
    return Pose.from_rotation(found.photo_from_head.rotation)


def _is_plausible(sample: Sample, found: Landmarks) -> bool:
    """Return whether the yaw roughly agrees with Pointing'04's pan or London's view, where there is one."""
    yaw = pose_of(found).yaw
    if "profile" in sample.view:
        return abs(yaw) > 55
    return not sample.series or abs(sample.tilt) > 30 or abs(yaw - sample.pan) < MAX_PAN_ERROR
