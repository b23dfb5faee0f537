"""Pose alignment (multi-view paper, §4): the frontal view of one photo, through any person's head."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from PIL import Image

from enface.faces.face import Face
from enface.geometry.camera import View
from enface.geometry.mesh import facing, unoccluded, vertex_normals
from enface.geometry.pose import Pose
from enface.geometry.raster import draw_triangles, rasterise
from enface.geometry.ray_pose import solve_poses
from enface.head.rendering import BACKDROP, check_portrait
from enface.imaging.warps import Square, blurred, cut_patch, inverted, sample, transformed
from enface.models.generic_head import generic_head
from enface.papers.multi_view.s3_mblpe import ImagePoints, deformed_head, fit_faces
from enface.papers.multi_view.settings import DEFAULT, Settings
from enface.support.arrays import Floats, Indices, Mask, Pixels, ramp
from enface.support.jit import compiled

SIZE = (112, 168)
PIXEL_MM = 1.35
CENTRE_Y_MM = -25.0
PATCH_MM = 340.0
PIVOT_Z_MM = 30.0  # a turned view stays in the middle of the picture


@dataclass(frozen=True, eq=False)
class _Front:
    """The part of the generic head that can show in the frontal view, or hide what does."""

    vertices: Indices
    triangles: Indices
    mirror: Indices
    landmarks: Indices
    normals: Floats


@cache
def _front() -> _Front:
    generic = generic_head()
    _, y, z = generic.vertices.T
    triangles = generic.triangles[((z < 75) & (y < 100))[generic.triangles].all(axis=1)]
    used = np.unique(triangles)
    index = np.searchsorted(used, np.arange(len(y)))
    return _Front(
        used,
        index[triangles].astype(np.int32),
        index[generic.mirror[used]],
        index[generic.landmarks],
        vertex_normals(generic.vertices, generic.triangles)[used],
    )


@cache
def _kernel(sigma_e_mm: float) -> Floats:
    """Return Eq. 17's Θ (V, 68), over the distance on the head."""
    distances = np.linalg.norm(front_of(generic_head().vertices)[:, None] - generic_head().points, axis=2)
    return np.asarray(np.exp(-distances / sigma_e_mm), np.float32)


def front_of(vertices: Floats) -> Floats:
    """Return the vertices of a head that `frontal_views` needs."""
    return vertices[_front().vertices].astype(np.float32)


def frontal_views(face: Face, heads: Floats, shrink: int = 1, settings: Settings = DEFAULT) -> tuple[Floats, Mask]:
    """Pose each of the heads (M, V, 3) on the face, and turn it to the front with the photo on it.

    Returns the (M, 168 / shrink, 112 / shrink) views, and where the head covers them.
    """
    front, camera, pixel_mm = _front(), face.view.camera, PIXEL_MM * shrink
    patch, patch_from_photo = _patch(face, pixel_mm)
    poses, shift_x, shift_y = _placed(face, heads, settings)
    return _texture_mapped(
        heads,
        poses,
        shift_x,
        shift_y,
        camera.focal,
        patch_from_photo @ np.array([[1, 0, camera.centre[0]], [0, 1, camera.centre[1]], [0, 0, 1]]),
        blurred(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32), 0.6),
        front.triangles,
        front.mirror,
        _mirror_shares(face, settings),
        pixel_mm,
        (SIZE[0] // shrink, SIZE[1] // shrink),
    )


def frontal_view(face: Face, settings: Settings = DEFAULT) -> Floats:
    """Return a face from the front, through the generic head: 168 × 112 grey levels, and 0 around the head."""
    return np.asarray(frontal_views(face, front_of(generic_head().vertices)[None], 1, settings)[0][0])


def paper_view(
    faces: Sequence[Face], yaw: float = 0.0, pitch: float = 0.0, size: int = 640, settings: Settings = DEFAULT
) -> Image.Image:
    """Return the paper's view of the most frontal face, through the head that MBLPE adapts to them all.

    It is square, and in the photo's colours. From the front, its middle two thirds are what `frontal_views` gives.
    """
    check_portrait(yaw, pitch, size)
    front, head = _front(), front_of(deformed_head(fit_faces(faces, settings).points))
    face, pixel_mm = min(faces, key=lambda each: each.pose.turn), PIXEL_MM * SIZE[1] / size
    [pose], [shift_x], [shift_y] = _placed(face, head[None], settings)
    view = View(face.view.camera, pose[:, :3], pose[:, 3])
    in_photo = view.project(head) + np.column_stack([shift_x, shift_y, np.zeros(len(head))])
    adjusted = view.to_head(view.camera.unproject(in_photo))

    drawn = (2 * size, 2 * size)  # for smooth edges
    orthographic = View.framing(Pose(yaw, pitch), np.array([0, CENTRE_Y_MM, PIVOT_Z_MM]), drawn, 2 / pixel_mm, 1e5)
    seen = rasterise(orthographic.project(adjusted), front.triangles, drawn)
    patch, patch_from_photo = _patch(face, max(pixel_mm, 1 / face.pixels_per_mm))
    in_patch = transformed(patch_from_photo, in_photo[:, :2])
    own, twin = (sample(patch, seen.interpolate(each, front.triangles)) for each in (in_patch, in_patch[front.mirror]))
    share = seen.interpolate(_mirror_shares(face, settings)[:, None], front.triangles)
    picture = np.where(seen.covered[:, :, None], (1 - share) * own + share * twin, BACKDROP)
    return Image.fromarray(picture.round().astype(np.uint8)).reduce(2)


def _patch(face: Face, pixel_mm: float) -> tuple[Pixels, Floats]:
    """Return the head's part of the photo, and the map into it. At a view's resolution, it is its low-pass filter."""
    size = round(1.5 * PATCH_MM / pixel_mm)
    x, y, _ = face.view.project(np.array([[0.0, -20.0, 40.0]]))[0]
    photo_from_patch = Square(x, y, PATCH_MM * face.pixels_per_mm).photo_from_patch(size)
    return cut_patch(face.pixels, photo_from_patch, (size, size)), inverted(photo_from_patch)


def _placed(face: Face, heads: Floats, settings: Settings) -> tuple[Floats, Floats, Floats]:
    """Return each head's pose (M, 3, 4), and the pixels (M, V) along x and along y that adjust it onto the photo."""
    seen, points = ImagePoints.of(face), heads[:, _front().landmarks]
    starts = np.tile(face.view.rotation, (len(heads), 1, 1))
    poses = np.dstack(solve_poses(points, seen.camera.rays(seen.points), seen.weights, starts)[:2])
    in_camera = points @ poses[:, :, :3].transpose(0, 2, 1) + poses[:, None, :, 3]  # Eq. 16
    misses = seen.points - seen.camera.project(in_camera.reshape(-1, 3))[:, :2].reshape(len(heads), 68, 2)
    along_x, along_y = _adjustment(face, settings)
    return poses, misses[:, :, 0].astype(np.float32) @ along_x.T, misses[:, :, 1].astype(np.float32) @ along_y.T


def _adjustment(face: Face, settings: Settings) -> list[Floats]:
    """Return, for x and for y, the (V, 68) matrix that spreads the landmarks' misses over the head."""
    front = _front()
    if not settings.adjusts_each_axis:
        # Rule (i): sure points are met exactly. Rule (ii): the rest of the head follows smoothly.
        kernel, slack = _kernel(settings.sigma_e_mm), np.diag(0.02 / (face.weights + 1e-6))
        return [kernel @ np.linalg.inv(kernel[front.landmarks] + slack).astype(np.float32)] * 2
    projected, visible = face.view.project(front_of(generic_head().vertices)), face.weights > 0
    matrices = []
    for along in projected.T[:2] / face.pixels_per_mm:
        theta = visible * np.exp(-np.abs(along[:, None] - along[front.landmarks]) / settings.sigma_e_mm)
        theta[front.landmarks[visible]] = np.eye(68)[visible]
        matrices.append((theta / np.maximum(theta.sum(axis=1, keepdims=True), 1e-12)).astype(np.float32))
    return matrices


def _mirror_shares(face: Face, settings: Settings) -> Floats:
    """Return how much of each vertex's colour is its twin's. What is hidden hardly depends on whose head it is."""
    front, vertices, view = _front(), front_of(generic_head().vertices), face.view
    if settings.mirror_from_degrees is not None:
        return (vertices[:, 0] * view.pose.yaw < 0) * float(abs(view.pose.yaw) > settings.mirror_from_degrees)
    projected = view.project(vertices)
    seen = unoccluded(projected, projected, front.triangles) * ramp(facing(vertices, front.normals, view), 0.0, 0.55)
    seen *= ((projected[:, :2] >= 0) & (projected[:, :2] <= np.array(face.region.size) - 1)).all(axis=1)
    return np.maximum(1 - (seen + 1e-3) / (seen[front.mirror] + 1e-3), 0)


@compiled
def _texture_mapped(
    heads: Floats,
    poses: Floats,
    shift_x: Floats,
    shift_y: Floats,
    focal: float,
    to_patch: Floats,
    grey: Floats,
    triangles: Indices,
    mirror: Indices,
    mirror_shares: Floats,
    pixel_mm: float,
    size: tuple[int, int],
) -> tuple[Floats, Mask]:
    width, height = size
    views, covered = (
        np.zeros((len(heads), height, width), np.float32),
        np.zeros((len(heads), height, width), np.bool_),
    )
    frontal, in_patch = np.empty((heads.shape[1], 3)), np.empty((heads.shape[1], 2))
    for head in range(len(heads)):
        (r00, r01, r02, tx), (r10, r11, r12, ty), (r20, r21, r22, tz) = (poses[head, 0], poses[head, 1], poses[head, 2])
        for j in range(heads.shape[1]):
            x, y, z = heads[head, j, 0], heads[head, j, 1], heads[head, j, 2]
            zoom = focal / (r20 * x + r21 * y + r22 * z + tz)
            u = (r00 * x + r01 * y + r02 * z + tx) * zoom + shift_x[head, j]
            v = (r10 * x + r11 * y + r12 * z + ty) * zoom + shift_y[head, j]
            for k in range(2):
                in_patch[j, k] = to_patch[k, 0] * u + to_patch[k, 1] * v + to_patch[k, 2]
            across, down = shift_x[head, j] / zoom, shift_y[head, j] / zoom  # the adjustment keeps the depth
            frontal[j, 0] = (x + r00 * across + r10 * down) / pixel_mm + (width - 1) / 2
            frontal[j, 1] = (y + r01 * across + r11 * down - CENTRE_Y_MM) / pixel_mm + (height - 1) / 2
            frontal[j, 2] = z + r02 * across + r12 * down

        seen, barycentric, _ = draw_triangles(frontal, triangles, width, height)
        for row in range(height):
            for column in range(width):
                if seen[row, column] < 0:
                    continue
                u = v = twin_u = twin_v = share = 0.0
                for corner in range(3):
                    j, part = triangles[seen[row, column], corner], barycentric[row, column, corner]
                    u, v = u + part * in_patch[j, 0], v + part * in_patch[j, 1]
                    twin_u, twin_v = (twin_u + part * in_patch[mirror[j], 0], twin_v + part * in_patch[mirror[j], 1])
                    share += part * mirror_shares[j]
                views[head, row, column] = (1 - share) * _bilinear(grey, u, v) + share * _bilinear(grey, twin_u, twin_v)
                covered[head, row, column] = True
    return views, covered


@compiled
def _bilinear(grey: Floats, x: float, y: float) -> float:
    last = len(grey) - 1.001
    x, y = (min(x, last) if x > 0 else 0.0), (min(y, last) if y > 0 else 0.0)
    left, top = int(x), int(y)
    upper = grey[top, left] + (x - left) * (grey[top, left + 1] - grey[top, left])
    lower = grey[top + 1, left] + (x - left) * (grey[top + 1, left + 1] - grey[top + 1, left])
    return float(upper + (y - top) * (lower - upper))
