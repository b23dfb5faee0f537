"""Pose alignment (multi-view paper, §4): a small grey frontal view of one photo, through any person's head."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from enface.arrays import Floats, Indices, compiled
from enface.faces.face import Shot
from enface.geometry.mesh import vertex_normals
from enface.geometry.raster import depth_behind_surface, rasterise
from enface.geometry.ray_pose import pose_from_rays
from enface.head.mblpe import Observation, deformed_head
from enface.imaging.warps import Square, cut_patch, inverted, sample, transformed
from enface.models.generic_head import generic_head

SIZE = (112, 168)
PIXEL_MM = 1.35
CENTRE_MM = np.array([0.0, -25.0])
ADJUSTMENT_REACH_MM = 20.0  # Eq. 17's σe
PRINTED_MIRROR_DEGREES = 15.0
PATCH_SIZE = 256


@dataclass(frozen=True, eq=False)
class _Front:
    """The part of the generic head that can show in the frontal view, or hide what does."""

    vertices: Indices
    triangles: Indices
    mirror: Indices
    landmarks: Indices
    kernel: Floats  # (V, 68) Eq. 17's Θ, over the distance on the head


@cache
def _front() -> _Front:
    generic = generic_head()
    _, y, z = generic.vertices.T
    triangles = generic.triangles[((z < 75) & (y < 100))[generic.triangles].all(axis=1)]
    used = np.unique(triangles)
    place = np.searchsorted(used, np.arange(len(y)))
    kernel = np.exp(-cdist(generic.vertices[used], generic.points) / ADJUSTMENT_REACH_MM)
    return _Front(used, place[triangles].astype(np.int32), place[generic.mirror[used]], place[generic.landmarks], kernel)


def frontal_mesh(points: Floats) -> Floats:
    """What `Frontaliser` needs of the head that has these 68 points."""
    return deformed_head(points)[_front().vertices]


class Frontaliser:
    """Holds what is the same for every head that one photo is tried with.

    `as_printed` follows the paper where we depart from it: Eq. 17's separate averages along x and y, which
    leave a spike at each landmark, and mirroring half the face past 15°, which discards what was seen.
    """

    def __init__(self, shot: Shot, as_printed: bool = False) -> None:
        face, front = shot.face, _front()
        self._face, self._seen, self._as_printed = face, Observation.of(face), as_printed
        x, y, _ = face.view.project(np.array([[0.0, -20.0, 40.0]]))[0]
        photo_from_patch = Square(x, y, PATCH_SIZE * PIXEL_MM * face.pixels_per_mm).photo_from_patch(PATCH_SIZE)
        patch = cut_patch(shot.pixels, photo_from_patch, (PATCH_SIZE, PATCH_SIZE))
        self._grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
        self._patch_from_photo = inverted(photo_from_patch)
        # Rule (i): sure points are met exactly. Rule (ii): the rest of the head follows smoothly.
        slack = np.diag(0.02 / (face.weights + 1e-6))
        self._adjustment = front.kernel @ np.linalg.inv(front.kernel[front.landmarks] + slack)

    def __call__(self, mesh: Floats) -> tuple[Floats, Floats]:
        """The (168, 112) frontal view through a `frontal_mesh`, and where the head covers it."""
        front, seen = _front(), self._seen
        view = pose_from_rays(mesh[front.landmarks], seen.points, seen.weights, seen.camera, seen.rotation, 0.05).view
        projected = view.project(mesh)  # Eq. 16
        misses = seen.points - projected[front.landmarks, :2]
        if self._as_printed:
            projected[:, :2] += self._printed_adjustment(projected[:, :2], misses)
        else:
            projected[:, :2] += self._adjustment @ misses
        adjusted = view.to_head(view.camera.unproject(projected))

        if self._as_printed:
            far_side = adjusted[:, 0] * view.pose.yaw < 0
            borrowed = (far_side & (abs(view.pose.yaw) > PRINTED_MIRROR_DEGREES)).astype(np.float64)
        else:
            behind = depth_behind_surface(projected, projected, front.triangles, 64)
            normals = vertex_normals(adjusted, front.triangles)
            borrowed = _mirror_shares(adjusted, normals, view.eye, behind, projected, self._face.photo_size, front.mirror)
        in_patch = transformed(self._patch_from_photo, projected[:, :2])
        adjusted[:, :2] = (adjusted[:, :2] - CENTRE_MM) / PIXEL_MM + (np.array(SIZE) - 1) / 2
        fragments = rasterise(adjusted, front.triangles, SIZE)
        where = fragments.interpolate(np.column_stack([in_patch, in_patch[front.mirror]]), front.triangles)
        share = fragments.interpolate(borrowed[:, None], front.triangles)[:, :, 0]
        own, other = (sample(self._grey, cv2.mixChannels([where], [np.empty((*share.shape, 2), np.float32)], pairs)[0]) for pairs in ([0, 0, 1, 1], [2, 0, 3, 1]))
        return own + share * (other - own), fragments.covered.astype(np.float32)

    def _printed_adjustment(self, projected: Floats, misses: Floats) -> Floats:
        visible = self._face.weights > 0
        landmarks = _front().landmarks[visible]
        reach = ADJUSTMENT_REACH_MM * self._face.pixels_per_mm
        shifts = np.zeros_like(projected)
        for axis in range(2):
            theta = np.exp(-np.abs(projected[:, axis, None] - projected[landmarks, axis]) / reach)
            shifts[:, axis] = theta @ misses[visible, axis] / np.maximum(theta.sum(axis=1), 1e-12)
        shifts[landmarks] = misses[visible]
        return shifts


@compiled
def _mirror_shares(
    vertices: Floats,
    normals: Floats,
    eye: Floats,
    behind: Floats,
    projected: Floats,
    photo_size: tuple[int, int],
    mirror: Indices,
) -> Floats:
    """How much of each vertex's colour comes from its twin: as much as the twin is better seen."""
    seen = np.zeros(len(vertices))
    for j in range(len(vertices)):
        if 0 <= projected[j, 0] <= photo_size[0] - 1 and 0 <= projected[j, 1] <= photo_size[1] - 1:
            x, y, z = eye[0] - vertices[j, 0], eye[1] - vertices[j, 1], eye[2] - vertices[j, 2]
            cosine = (normals[j, 0] * x + normals[j, 1] * y + normals[j, 2] * z) / np.sqrt(x * x + y * y + z * z)
            seen[j] = min(max(cosine / 0.35, 0.0), 1.0) * min(max((8 - behind[j]) / 5, 0.0), 1.0)
    twin = seen[mirror]
    shares: Floats = np.maximum(twin - seen, 0.0) / np.maximum(twin, 1e-6)
    return shares
