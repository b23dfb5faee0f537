"""Real photos laid on a fitted head and seen from other angles, where MediaPipe can't label them.

Some keep the photo's own eyes. Others get drawn eyeballs and lids that close, whose gaze and blink are exact.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from enface.faces.framing import camera_facing
from enface.faces.parts import EYES, LOWER_LIDS, MOUTH, UPPER_LIDS, Part
from enface.geometry.alignment import Similarity
from enface.geometry.camera import View
from enface.geometry.mesh import SurfacePoints, vertex_normals
from enface.geometry.pose import Pose
from enface.geometry.raster import Fragments, rasterise
from enface.geometry.ray_pose import pose_from_rays
from enface.head.fitting.dense_fit import DenseFit, Measurements, fit_dense
from enface.imaging.reading import read_photo
from enface.imaging.warps import inverted, sample, transformed
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels, ramp, unit
from training.features.cutouts import STORED_SIZE, Cutout, Truth, photo_from_cutout
from training.features.eyeballs import RADIUS_MM, Eyeball
from training.features.portraits import Portrait
from training.features.truths import FORWARD

OVERSAMPLE = 2
LABEL_SIGMA_MM = 0.25
EYE_BULGE_MM = 2.0
OPEN_MM = 6.0
FARTHEST_EYE_YAW = 55.0  # beyond it, the nose hides the far eye
ADDED = ("brow", "mouthSmile", "mouthFrown", "mouthLeft", "mouthRight", "mouthPucker", "mouthStretch", "eyeSquint")


class Sitter:
    def __init__(self, portrait: Portrait, truth: Truth) -> None:
        generic = generic_head()
        found = portrait.landmarks
        scale = found.photo_from_head.scale
        points = found.points[:, :2].copy()
        sigma = 2 * found.sigma
        fine = np.r_[17:27, 36:68]
        points[fine] = truth.points[fine]
        sigma[fine] = LABEL_SIGMA_MM * scale
        camera = camera_facing(found.ibug, scale)
        start = pose_from_rays(generic.dense_points, points, found.sigma**-2, camera, found.photo_from_head.rotation)
        measured = Measurements.of_points(SurfacePoints.at_vertices(generic.dense), points, sigma)
        fit = fit_dense([measured], DenseFit.starting_at([start]), 3)

        [view] = fit.views
        self._pose = view.pose
        self._pixels = read_photo(portrait.path).pixels
        self._vertices = fit.vertices_in(0).astype(np.float64)
        # Each eye's hole is capped by a fan of triangles around one vertex.
        self._apexes = [_apex_between(generic.landmarks[eye.points[:6]]) for eye in EYES]
        self._bulge(self._vertices)
        projected = view.project(self._vertices)
        self._in_photo = projected[:, :2]
        labels = projected[[*generic.landmarks, *self._apexes]]
        labels[fine, :2] = truth.points[fine]
        labels[68:, :2] = truth.points[68:]
        self._points = view.to_head(view.camera.unproject(labels))
        self._iris_weights = 0.5 * truth.weights[68:]
        self._skin = sample(self._pixels, found.ibug[None, [28, 29, 31, 35]])[0].mean(axis=0) + 1.0
        self.has_open_eyes = bool(portrait.lid_gaps_mm.min() > OPEN_MM and self._pose.turn < 30)

    def cutouts(self, random: np.random.Generator, with_eyeballs: bool) -> Iterator[Cutout]:
        """Yield one eye from a new angle, and the mouth too if the eyes are the photo's own."""
        generic = generic_head()
        side = np.sign(self._pose.yaw) if abs(self._pose.yaw) > 10 else random.choice([-1, 1])
        least = 0 if with_eyeballs else 35
        pose = Pose(side * random.uniform(max(least, abs(self._pose.yaw) - 10), 95), random.normal(0, 14))
        view = View.framing(pose, np.zeros(3), (1, 1), 1.0, random.uniform(400, 2000))
        index = random.integers(2) if abs(pose.yaw) < FARTHEST_EYE_YAW else int(pose.yaw > 0)

        may_add = np.array([name.startswith(ADDED) for name in generic.expression_names])
        added = random.uniform(0, 0.8, len(may_add)) * may_add * (random.random(len(may_add)) < 0.08)
        offsets = generic.expression_offsets(added)
        vertices = self._vertices + offsets
        points = self._points + offsets[[*generic.landmarks, *self._apexes]]
        weights = np.append(np.ones(68), self._iris_weights)
        eyeball = None
        gaze = FORWARD
        gaze_weight = 0.0
        if with_eyeballs:
            eyeball = self._looking(vertices, index, random)
            points = np.vstack([vertices[generic.landmarks], eyeball.iris, eyeball.iris])
            gaze_weight = float(ramp(_gap(points, index), 1.5, 4))
            weights[68:] = gaze_weight
            gaze = view.rotation @ eyeball.gaze.rotation @ FORWARD

        truth = Truth(view.project(points)[:, :2], weights, gaze, gaze_weight)
        for part in [EYES[index]] if with_eyeballs else [EYES[index], MOUTH]:
            affine = framed(part, truth, view)
            seen = fragments(view, vertices, generic.triangles, affine)
            picture = self._painted(seen, vertices, view, random, eyeball, index)
            yield Cutout.of(finished(picture, seen, random), affine, part, truth)

    def _looking(self, vertices: Floats, index: int, random: np.random.Generator) -> Eyeball:
        """Return an eyeball that looks anywhere, and move its lids to follow it, and perhaps to blink."""
        generic = generic_head()
        lids = vertices[generic.landmarks[EYES[index].points[:6]]]
        centre = lids.mean(axis=0) + random.normal([0, -0.6, 0], 0.35)
        centre[0] += 0.5 * np.sign(centre[0])
        centre[2] = lids[[1, 2, 4, 5], 2].mean() - EYE_BULGE_MM + RADIUS_MM
        gaze = any_gaze(random)

        def mode(name: str) -> Floats:
            return generic.expression_modes[generic.expression_names.index(f"{name}_{'RL'[index]}")]

        following = mode("eyeLookDown") * max(-gaze.pitch, 0) / 45 + mode("eyeLookUp") * max(gaze.pitch, 0) / 35
        vertices += following + mode("eyeWide") * random.uniform(0, 1) * (random.random() < 0.15)
        gap = _gap(vertices[generic.landmarks], index)
        vertices += mode("eyeBlink") * any_blink(random) * gap / -_gap(mode("eyeBlink")[generic.landmarks], index)
        self._bulge(vertices)
        return Eyeball(centre, gaze)

    def _bulge(self, vertices: Floats) -> None:
        points = vertices[generic_head().landmarks]
        for index, apex in enumerate(self._apexes):
            vertices[apex] = points[[*UPPER_LIDS[index], *LOWER_LIDS[index]]].mean(axis=0)
            vertices[apex, 2] -= EYE_BULGE_MM * min(_gap(points, index) / OPEN_MM, 1)

    def _painted(
        self,
        seen: Fragments,
        vertices: Floats,
        view: View,
        random: np.random.Generator,
        eyeball: Eyeball | None,
        index: int,
    ) -> Floats:
        triangles = generic_head().triangles
        picture = sample(self._pixels, seen.interpolate(self._in_photo, triangles)).astype(np.float32)
        lamp = vertex_normals(vertices, triangles) @ unit(random.normal([0, -0.4, -0.6], 0.7) @ view.rotation)
        shade = 1 + random.uniform(0, 0.7) * (np.maximum(lamp, 0)[:, None] - 0.6)
        if eyeball is not None:
            is_cap = (triangles == self._apexes[index]).any(axis=1)[seen.triangle] & seen.covered
            on_cap = seen.interpolate(vertices, triangles)[is_cap]
            drawn = picture.copy()
            drawn[is_cap] = eyeball.colours(on_cap, view.eye, self._skin, random)
            # The upper lid and its lashes shade the ball.
            opening = cv2.GaussianBlur(is_cap.astype(np.float32), (0, 0), random.uniform(1, 3.5))
            drawn *= 1 - random.uniform(0.3, 0.9) * (1 - np.roll(opening, 2, axis=0))[:, :, None]
            picture[is_cap] = drawn[is_cap]
        return picture * seen.interpolate(shade, triangles)


def any_gaze(random: np.random.Generator) -> Pose:
    return Pose(np.clip(random.normal(0, 18), -42, 42), np.clip(random.normal(-2, 12), -32, 26))


def any_blink(random: np.random.Generator) -> float:
    return float(random.choice([0, random.random(), 1], p=[0.68, 0.17, 0.15]))


def framed(part: Part, truth: Truth, view: View) -> Floats:
    """Return the map from a part's cutout to the picture of a view."""
    placed = Similarity(view.pixels_per_mm, view.rotation, np.zeros(3))
    return photo_from_cutout(part.square(truth.points, placed), part)


def fragments(view: View, vertices: Floats, triangles: Floats, photo_from_picture: Floats) -> Fragments:
    projected = view.project(vertices)
    projected[:, :2] = (transformed(inverted(photo_from_picture), projected[:, :2]) + 0.5) * OVERSAMPLE - 0.5
    return rasterise(projected, triangles, (OVERSAMPLE * STORED_SIZE,) * 2)


def finished(picture: Floats, seen: Fragments, random: np.random.Generator) -> Pixels:
    """Return an oversampled picture at the stored size, before a blotchy backdrop."""
    blotches = random.uniform(0, 255) + random.normal(0, 25, 3) + random.normal(0, random.uniform(0, 50), (5, 5, 1))
    backdrop = cv2.resize(blotches.astype(np.float32), picture.shape[:2])
    whole = np.where(seen.covered[:, :, None], picture, backdrop)
    return cv2.resize(whole, (STORED_SIZE, STORED_SIZE), interpolation=cv2.INTER_AREA).clip(0, 255).astype(np.uint8)


def _gap(points: Floats, index: int) -> float:
    return (points[LOWER_LIDS[index], 1] - points[UPPER_LIDS[index], 1]).mean()


def _apex_between(lids: Floats) -> int:
    """Return the vertex amid an eye's points."""
    vertices = generic_head().vertices
    return int(np.abs(vertices - vertices[lids[[1, 2, 4, 5]]].mean(axis=0)).dot([1, 1, 0.1]).argmin())
