"""What `fusion` measures of photos and people. What the measurements mean is the metric's business."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import cv2
import numpy as np

from enface.arrays import Floats, Indices, Pixels
from enface.faces.cover import cover_of
from enface.faces.face import Shot
from enface.geometry.alignment import Similarity
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.head.reconstruction import Head, fit_head, fit_shape, spread_views
from enface.head.rendering import over
from enface.recognition.conditions import BAND_YAWS, band_of
from enface.recognition.descriptors import DlibDescriptor, dlib_chip
from enface.recognition.fusion_metric import Look, PersonLooks
from enface.models.generic_head import generic_head

FIRST_PROFILE_BAND = 2
TILTED_DEGREES = 15.0
HEAD_VIEWS = 5
RENDERED_YAWS = (15.0, *BAND_YAWS[1:])  # a view from straight ahead would only repeat the photos
RENDER_SIZE = (220, 220)


@dataclass(frozen=True, eq=False)
class Cutout:
    """A look that still awaits its descriptor. It doesn't hold the photo."""

    chips: list[Pixels]
    yaw: float
    cover: Floats
    outline: Floats | None = None

    @classmethod
    def of(cls, shot: Shot, mirrored_too: bool) -> "Cutout":
        chip = dlib_chip(shot.pixels, shot.face.points, shot.face.pose)
        chips = [chip, np.asarray(cv2.flip(chip, 1), np.uint8)] if mirrored_too else [chip]
        return cls(chips, shot.face.pose.yaw, cover_of(shot))

    @classmethod
    def of_probe(cls, shot: Shot) -> "Cutout":
        """The mirror image is worth its time only when the face is turned, and the outline only at profile."""
        band = band_of(shot.face.pose.yaw)
        cutout = cls.of(shot, mirrored_too=band > 0 or abs(shot.face.pose.pitch) > TILTED_DEGREES)
        if band < FIRST_PROFILE_BAND:
            return cutout
        return replace(cutout, outline=_outline(generic_head().shaped(fit_shape([shot]).shape)))


class Observer:
    def __init__(self) -> None:
        self._describe = DlibDescriptor()

    def looks(self, cutouts: Sequence[Cutout]) -> list[Look]:
        """The network takes less time for each chip when it gets many."""
        rows = iter(self._describe([chip for each in cutouts for chip in each.chips]))
        means = (np.mean(list(islice(rows, len(each.chips))), axis=0) for each in cutouts)
        return [Look(mean, each.yaw, each.cover, each.outline) for mean, each in zip(means, cutouts, strict=True)]

    def look(self, shot: Shot, mirrored_too: bool) -> Look:
        return self.looks([Cutout.of(shot, mirrored_too)])[0]

    def probe(self, shot: Shot) -> Look:
        return self.looks([Cutout.of_probe(shot)])[0]

    def person(self, shots: Sequence[Shot]) -> PersonLooks:
        head = fit_head(spread_views(shots, HEAD_VIEWS), texture_size=256)
        chips = [_rendered_chip(head, Pose(side * yaw)) for yaw in RENDERED_YAWS for side in (-1, 1)]
        rendered = self._describe(chips).reshape(len(RENDERED_YAWS), 2, -1).mean(axis=1)
        photos = self.looks([Cutout.of(shot, mirrored_too=True) for shot in shots])
        return PersonLooks(photos, rendered, _outline(head.neutral))


def _rendered_chip(head: Head, pose: Pose) -> Pixels:
    view = View.framing(pose, np.zeros(3), RENDER_SIZE, 1.0, 1500.0)
    points = view.project(head.mesh.vertices[generic_head().landmarks])[:, :2]
    return dlib_chip(over(head.mesh.render(view, RENDER_SIZE, oversample=1), 160), points, pose)


def _outline(vertices: Floats) -> Floats:
    """Height and depth along brow, nose, lips and chin, whatever the head's size and tilt."""
    middle = _middle_of_face()
    return Similarity.fit(vertices[middle], generic_head().vertices[middle])(vertices[middle])[:, 1:].ravel()


@cache
def _middle_of_face() -> Indices:
    generic = generic_head()
    return generic.dense[(np.abs(generic.dense_points[:, 0]) < 20) & (generic.dense_points[:, 1] > -70)]
