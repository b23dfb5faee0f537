"""Model-made labels for the real training photos: from the teacher at first, then from our own network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from enface.arrays import Floats, Pixels, ramp
from enface.evaluation.datasets import Sample, fairface, london, pointing
from enface.faces.framing import camera_facing, square_around
from enface.faces.landmarks import LandmarkReader, Landmarks
from enface.geometry.alignment import Similarity
from enface.geometry.mesh import facing
from enface.geometry.pose import Pose
from enface.geometry.ray_pose import pose_from_rays
from enface.head.dense_fit import DenseFit
from enface.head.overlay import Overlay
from enface.head.refine import AnnotatedPhoto, overlays_of, refine
from enface.imaging.reading import Photo, read_photo
from enface.imaging.warps import Square
from enface.models.generic_head import generic_head
from training.landmarks.examples import Label
from training.landmarks.teacher import OURS, Teacher, detector, read_mesh

MAX_DISAGREEMENT_MM = 2.6
MAX_PAN_ERROR = 35.0


@dataclass(frozen=True, eq=False)
class Fitted:
    """A real photo with our head on it."""

    sample: Sample
    overlay: Overlay
    shape: Floats
    expression: Floats
    label: Label


def training_people(data: Path) -> list[list[Sample]]:
    samples = [sample for sample in london(data) + pointing(data) + fairface(data) if sample.training]
    samples.sort(key=lambda sample: sample.person)
    return [list(photos) for _, photos in groupby(samples, lambda sample: sample.person)]


def make_teacher(data: Path) -> Teacher:
    fronts = [sample for sample in london(data) if sample.training and sample.view == "neutral_front"]
    return Teacher([reading for sample in fronts if (reading := read_mesh(read_photo(sample.path).pixels))])


def label_by_teacher(teacher: Teacher, person: Sequence[Sample]) -> list[Fitted]:
    likely = [each for each in person if "profile" not in each.view and abs(each.pan) <= 45 and abs(each.tilt) <= 60]
    read = [(sample, read_mesh(read_photo(sample.path).pixels)) for sample in likely]
    trusted = {sample: reading for sample, reading in read if reading and teacher.trusts(reading)}
    if not trusted:
        return []
    generic = generic_head()
    base_mm = 1.2 + 4.0 * ramp(generic.vertices[generic.dense, 2], 35, 90)  # the mesh stops before the ears
    base_mm[OURS] = 0.8
    fit, overlays = teacher.fit(list(trusted.values()))
    return list(_fitted(list(trusted), fit, overlays, [base_mm] * len(overlays)))


def label_by_network(
    reader: LandmarkReader, person: Sequence[Sample], taught: dict[Path, Label], seed: int
) -> list[Fitted]:
    """Fit one head to the photos on which the network agrees with itself, and with the teacher where it spoke."""
    generic, random = generic_head(), np.random.default_rng(seed)
    kept, annotated, views, sigmas_mm = [], [], [], []
    for sample in person:
        pixels, teacher = read_photo(sample.path).pixels, taught.get(sample.path)
        if teacher is not None:
            found = _with_teacher(reader, pixels, teacher)
        elif (found := _agreed(reader, pixels, random)) is None or not _plausible(sample, found):
            continue
        rough, points = found.photo_from_head, found.points[:, :2]
        model, camera = generic.dense_points, camera_facing(points, rough.scale)
        views.append(pose_from_rays(model, points, found.sigma**-2, camera, rough.rotation).view)
        kept.append(sample)
        annotated.append(AnnotatedPhoto(pixels, points, found.sigma))
        sigmas_mm.append(np.clip(0.6 * found.sigma / rough.scale, 0.8, 4.0))
    if not kept:
        return []
    fit = refine(annotated, DenseFit.starting_at(views))
    # Where the teacher was silent the fit knows better than the network: it has the other photos and the outline.
    loosened = [
        AnnotatedPhoto(seen.pixels, seen.points, seen.sigma * (1 if sample.path in taught else 3))
        for sample, seen in zip(kept, annotated, strict=True)
    ]
    return list(_fitted(kept, fit, overlays_of(loosened, fit), sigmas_mm))


def _with_teacher(reader: LandmarkReader, pixels: Pixels, label: Label) -> Landmarks:
    generic = generic_head()
    seen = Similarity.fit(generic.dense_points, label.points)
    ours = reader(pixels, square_around(seen)).averaged(reader(pixels, square_around(seen), mirrored=True))
    theirs = label.sigma_mm * seen.scale
    share = (theirs**2 / (theirs**2 + (1.5 * ours.sigma) ** 2))[:, None]
    points = label.points + share * (ours.points - label.points) * [1, 1, 0]
    return Landmarks(points, np.minimum(theirs, 1.5 * ours.sigma), ours.face_logit)


def _agreed(reader: LandmarkReader, pixels: Pixels, random: np.random.Generator) -> Landmarks | None:
    detections = detector()(Photo(pixels)).detections
    if not detections:
        return None
    square = detections[0].square
    for _ in range(2):
        square = square_around(reader(pixels, square).photo_from_head)
    copies = []
    for copy in range(6):
        x, y = random.normal([square.x, square.y], 0.025 * square.side)
        jittered = Square(x, y, square.side * random.uniform(0.94, 1.06), square.angle + random.normal(0, 6))
        copies.append(reader(pixels, jittered, mirrored=copy % 2 == 1))
    points, sigma = np.mean([copy.points for copy in copies], axis=0), np.mean([copy.sigma for copy in copies], axis=0)
    mean = Landmarks(points, sigma, float(np.mean([copy.face_logit for copy in copies])))
    apart = np.mean([np.linalg.norm((copy.points - mean.points)[17:68, :2], axis=1) for copy in copies])
    return mean if mean.face_score > 0 and apart / mean.photo_from_head.scale < MAX_DISAGREEMENT_MM else None


def _plausible(sample: Sample, found: Landmarks) -> bool:
    """Return whether the yaw roughly agrees with Pointing'04's pan or London's view, where there is one."""
    yaw = Pose.from_rotation(found.photo_from_head.rotation).yaw
    if "profile" in sample.view:
        return abs(yaw) > 55
    return not sample.series or abs(sample.tilt) > 30 or abs(yaw - sample.pan) < MAX_PAN_ERROR


def _fitted(
    samples: Sequence[Sample], fit: DenseFit, overlays: Sequence[Overlay], sigmas_mm: Sequence[Floats]
) -> Iterator[Fitted]:
    generic = generic_head()
    for index, (sample, overlay) in enumerate(zip(samples, overlays, strict=True)):
        if fit.misfit[index] > 1.4:
            continue
        dense, view = overlay.vertices[generic.dense], overlay.view
        points = view.project(dense) * [1, 1, view.pixels_per_mm]
        hidden = ramp(facing(dense, generic.dense_normals, view), 0.1, -0.4)
        label = Label(points, sigmas_mm[index] * (1 + hidden))
        yield Fitted(sample, overlay, fit.shape, fit.expressions[index], label)
