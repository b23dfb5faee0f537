"""A triangle rasteriser with a depth buffer. It needs no display and no OpenGL."""

from dataclasses import dataclass

import numpy as np

from enface.support.arrays import Floats, Indices, Mask
from enface.support.jit import compiled


@dataclass(frozen=True, eq=False)
class Fragments:
    """What each pixel of an (H, W) picture sees."""

    triangle: Indices  # (H, W), −1 where nothing is seen
    barycentric: Floats  # (H, W, 3)
    depth: Floats  # (H, W), infinite where nothing is seen

    @property
    def covered(self) -> Mask:
        return self.triangle >= 0

    def interpolate(self, values: Floats, triangles: Indices) -> Floats:
        """Spread values (V, C) at the vertices over the picture: (H, W, C), 0 where nothing is seen."""
        return _interpolate(
            self.triangle, self.barycentric, np.ascontiguousarray(values, np.float32), _as_int32(triangles)
        )

    def interpolate_corners(self, values: Floats) -> Floats:
        """The same for values (T, 3, C) at each triangle's own corners, as texture coordinates are."""
        return self.interpolate(values.reshape(-1, values.shape[2]), np.arange(3 * len(values)).reshape(-1, 3))


def rasterise(projected: Floats, triangles: Indices, size: tuple[int, int]) -> Fragments:
    """Draw both sides of each triangle into a (width, height) picture, the nearest on top.

    `projected` is (V, 3): x and y in pixels, centres on integers, and depth. Interpolation is linear
    in the picture, which suits triangles that are small beside their distance.
    """
    return Fragments(*draw_triangles(np.ascontiguousarray(projected, np.float64), _as_int32(triangles), *size))


def depth_behind_surface(points: Floats, projected: Floats, triangles: Indices, resolution: int) -> Floats:
    """How far each projected point (N, 3) lies behind the nearest surface; about 0 if it is on it."""
    low = projected.min(axis=0) * [1, 1, 0]
    zoom = (resolution - 1) / (projected[:, :2] - low[:2]).max()
    scale = np.array([zoom, zoom, 1.0])
    depth = rasterise((projected - low) * scale, triangles, (resolution, resolution)).depth
    return _depth_behind((points - low) * scale, depth)


def covers(projected: Floats, triangles: Indices, points: Floats) -> Mask:
    """Return whether the mesh covers each point (N, 2). For a few points that is far quicker than drawing it."""
    order, covered = np.argsort(points[:, 1]), np.zeros(len(points), np.bool_)
    corners, queries = (np.ascontiguousarray(each, np.float64) for each in (projected, points[order]))
    covered[order] = _covered(corners, _as_int32(triangles), queries)
    return covered


def _as_int32(triangles: Indices) -> Indices:
    return np.ascontiguousarray(triangles, np.int32)


@compiled
def draw_triangles(points: Floats, triangles: Indices, width: int, height: int) -> tuple[Indices, Floats, Floats]:
    seen = np.full((height, width), -1, np.int32)
    barycentric = np.zeros((height, width, 3), np.float32)
    depth = np.full((height, width), np.inf, np.float32)
    slack = -1e-9  # so that rounding leaves no gap along a shared edge
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        ax, ay, bx, by, cx, cy = (points[a, 0], points[a, 1], points[b, 0], points[b, 1], points[c, 0], points[c, 1])
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not 1e-12 < abs(area) < np.inf:
            continue
        left, right = max(np.ceil(min(ax, bx, cx)), 0.0), min(np.floor(max(ax, bx, cx)), width - 1.0)
        top, bottom = max(np.ceil(min(ay, by, cy)), 0.0), min(np.floor(max(ay, by, cy)), height - 1.0)
        if left > right or top > bottom:
            continue
        per_area = 1 / area
        for y in range(int(top), int(bottom) + 1):
            for x in range(int(left), int(right) + 1):
                of_a = ((bx - x) * (cy - y) - (by - y) * (cx - x)) * per_area
                of_b = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) * per_area
                of_c = 1 - of_a - of_b
                if min(of_a, of_b, of_c) < slack:
                    continue
                z = of_a * points[a, 2] + of_b * points[b, 2] + of_c * points[c, 2]
                if z < depth[y, x]:
                    depth[y, x], seen[y, x] = z, index
                    barycentric[y, x, 0], barycentric[y, x, 1], barycentric[y, x, 2] = of_a, of_b, of_c
    return seen, barycentric, depth


@compiled
def _covered(corners: Floats, triangles: Indices, points: Floats) -> Mask:
    """`points` are sorted by y."""
    covered, heights = np.zeros(len(points), np.bool_), points[:, 1].copy()
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        ay, by, cy = corners[a, 1], corners[b, 1], corners[c, 1]
        for j in range(np.searchsorted(heights, min(ay, by, cy)), len(points)):
            x, y = points[j, 0], points[j, 1]
            if not y <= max(ay, by, cy):
                break
            ax, bx, cx = corners[a, 0] - x, corners[b, 0] - x, corners[c, 0] - x
            of_a, of_b = bx * (cy - y) - (by - y) * cx, cx * (ay - y) - (cy - y) * ax
            of_c = ax * (by - y) - (ay - y) * bx
            covered[j] |= (min(of_a, of_b, of_c) >= 0) != (max(of_a, of_b, of_c) <= 0)
    return covered


@compiled
def _interpolate(seen: Indices, barycentric: Floats, values: Floats, triangles: Indices) -> Floats:
    height, width = seen.shape
    picture = np.zeros((height, width, values.shape[1]), np.float32)
    for y in range(height):
        for x in range(width):
            index = seen[y, x]
            if index < 0:
                continue
            a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
            of_a, of_b, of_c = barycentric[y, x, 0], barycentric[y, x, 1], barycentric[y, x, 2]
            for k in range(values.shape[1]):
                picture[y, x, k] = of_a * values[a, k] + of_b * values[b, k] + of_c * values[c, k]
    return picture


@compiled
def _depth_behind(points: Floats, depth: Floats) -> Floats:
    last = len(depth) - 2
    behind = np.zeros(len(points))
    for j in range(len(points)):
        x, y = min(max(int(points[j, 0]), 0), last), min(max(int(points[j, 1]), 0), last)
        # The farthest of the four neighbours, so that a slope doesn't hide itself.
        surface = max(depth[y, x], depth[y, x + 1], depth[y + 1, x], depth[y + 1, x + 1])
        behind[j] = max(points[j, 2] - surface, 0.0)
    return behind
