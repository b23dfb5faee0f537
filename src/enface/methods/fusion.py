"""The default method: a learned descriptor, helped by the 3D head. docs/methods.md explains each part."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from enface.arrays import Floats, Indices, Pixels, unit
from enface.faces.cover import cover_of
from enface.faces.face import Shot
from enface.geometry.alignment import Similarity
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.head.reconstruction import Head, fit_head, fit_shape, spread_views
from enface.head.rendering import over
from enface.methods.conditions import BAND_YAWS, Condition, band_of
from enface.methods.descriptors import ArcFaceDescriptor, DlibDescriptor, dlib_chip
from enface.methods.fusion_metric import Look, PersonLooks, shipped_metric
from enface.methods.method import Enrolment, Matcher, Probe, Template, model_name
from enface.models.generic_head import generic_head

FIRST_PROFILE_BAND = 2
TILTED_DEGREES = 15.0
HEAD_VIEWS = 5
RENDERED_YAWS = (15.0, *BAND_YAWS[1:])  # a view from straight ahead would only repeat the photos
RENDER_SIZE = (220, 220)


class Observer:
    """Measures photos and people. What the measurements mean is the metric's business."""

    def __init__(self) -> None:
        self._describe = DlibDescriptor()

    def look(self, shot: Shot, mirrored_too: bool) -> Look:
        pose = shot.face.pose
        chip = dlib_chip(shot.pixels, shot.face.points, pose)
        chips = np.array([chip, cv2.flip(chip, 1)]) if mirrored_too else chip[None]
        cover = cover_of(shot)  # before the network sweeps the photo out of the processor's cache
        return Look(self._describe(chips).sum(axis=0) / len(chips), pose.yaw, cover)

    def probe(self, shot: Shot) -> Look:
        """The mirror image is worth its time only when the face is turned, and the outline only at profile."""
        band = band_of(shot.face.pose.yaw)
        if band < FIRST_PROFILE_BAND:
            return self.look(shot, mirrored_too=band > 0 or abs(shot.face.pose.pitch) > TILTED_DEGREES)
        outline = _outline(generic_head().shaped(fit_shape([shot]).shape))
        return replace(self.look(shot, mirrored_too=True), outline=outline)

    def person(self, shots: Sequence[Shot]) -> PersonLooks:
        head = fit_head(spread_views(shots, HEAD_VIEWS), texture_size=256)
        chips = np.array([_rendered_chip(head, Pose(side * yaw)) for yaw in RENDERED_YAWS for side in (-1, 1)])
        rendered = self._describe(chips).reshape(len(RENDERED_YAWS), 2, -1).mean(axis=1)
        return PersonLooks([self.look(shot, mirrored_too=True) for shot in shots], rendered, _outline(head.neutral))


class Fusion:
    name = "fusion"
    is_shipped = True

    def __init__(self) -> None:
        self._observer, self._metric = Observer(), shipped_metric()
        self.model = model_name(self.name, 4, "appearance.npz", "fusion.npz")

    def template(self, person: Enrolment) -> Template:
        keys = self._metric.person_keys(self._observer.person(person.shots))
        return Template(keys.ravel(), keys)

    def probe(self, shot: Shot) -> Probe:
        condition, key = Condition.of(shot), self._metric.probe_key(self._observer.probe(shot))
        return Probe(shot.face, condition, key, condition.band)

    def matcher(self, templates: Sequence[Floats]) -> Matcher:
        keys = np.array(templates).reshape(len(templates), len(BAND_YAWS), -1).transpose(1, 0, 2).copy()
        return lambda probe: keys[probe.band] @ probe.key

    def likeness(self, shots: Sequence[Shot]) -> Floats:
        """The score of each photo against each other, without the cost of fitting heads."""
        metric, looks = self._metric, [self._observer.look(shot, mirrored_too=True) for shot in shots]
        directions = unit(np.array([metric.corrected(look) for look in looks]) @ metric.whitening[1])
        crowding = np.array([metric.crowding(direction, 1) for direction in directions])
        scores: Floats = directions @ directions.T - crowding - crowding[:, None]
        return scores


class OwnFusion:
    """A user's descriptor, by plain cosine. What was learned for dlib's network says nothing of another."""

    name = "fusion"
    is_shipped = False

    def __init__(self, path: Path) -> None:
        self._describe = ArcFaceDescriptor(path)
        self.model = f"own-1-{self._describe.sha256[:16]}"

    def template(self, person: Enrolment) -> Template:
        key = unit(self._directions(person.shots).mean(axis=0))
        return Template(key, key[None])

    def probe(self, shot: Shot) -> Probe:
        return Probe(shot.face, Condition.of(shot), self._directions([shot])[0])

    def matcher(self, templates: Sequence[Floats]) -> Matcher:
        keys = np.array(templates)
        return lambda probe: keys @ probe.key

    def likeness(self, shots: Sequence[Shot]) -> Floats:
        directions = self._directions(shots)
        return directions @ directions.T

    def _directions(self, shots: Sequence[Shot]) -> Floats:
        return unit(np.array([self._describe(shot.pixels, shot.face.points) for shot in shots]))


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
