"""Triangle meshes: normals, what a view sees, and points on the surface."""

from dataclasses import dataclass

import numpy as np

from enface.geometry.camera import View
from enface.geometry.raster import depth_behind_surface
from enface.support.arrays import Floats, Indices, ramp, unit
from enface.support.jit import compiled


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """Points fixed to a mesh, which follow it as it deforms."""

    corners: Indices  # (N, 3) vertices
    barycentric: Floats  # (N, 3)

    @classmethod
    def at_vertices(cls, vertices: Indices) -> "SurfacePoints":
        return cls(vertices[:, None].repeat(3, axis=1), np.tile([1.0, 0.0, 0.0], (len(vertices), 1)))

    def twice(self) -> "SurfacePoints":
        """Return each point twice in a row."""
        return SurfacePoints(self.corners.repeat(2, axis=0), self.barycentric.repeat(2, axis=0))

    def on(self, values: Floats) -> Floats:
        """Values at the vertices (V, C) -> values at these points (N, C)."""
        shares = self.barycentric.astype(values.dtype)
        found: Floats = values[self.corners[:, 0]] * shares[:, :1]
        for corner in (1, 2):
            if shares[:, corner].any():
                found += values[self.corners[:, corner]] * shares[:, corner, None]
        return found


@compiled
def vertex_normals(vertices: Floats, triangles: Indices) -> Floats:
    """Unit normals (V, 3), outward for triangles that run anticlockwise seen from outside."""
    normals = np.zeros((len(vertices), 3))
    for index in range(len(triangles)):
        a = triangles[index, 0]
        b = triangles[index, 1]
        c = triangles[index, 2]
        for k in range(3):
            m = (k + 1) % 3
            n = (k + 2) % 3
            part = (vertices[b, m] - vertices[a, m]) * (vertices[c, n] - vertices[a, n])
            part -= (vertices[b, n] - vertices[a, n]) * (vertices[c, m] - vertices[a, m])
            normals[a, k] += part
            normals[b, k] += part
            normals[c, k] += part
    for j in range(len(normals)):
        length = max(np.sqrt(normals[j, 0] ** 2 + normals[j, 1] ** 2 + normals[j, 2] ** 2), 1e-12)
        for k in range(3):
            normals[j, k] /= length
    return normals


def facing(points: Floats, normals: Floats, view: View) -> Floats:
    """The cosine between each normal and the direction to the camera."""
    cosines: Floats = np.einsum("ij,ij->i", normals, unit(view.eye - points))
    return cosines


def unoccluded(points: Floats, projected: Floats, triangles: Indices, resolution: int = 96) -> Floats:
    """1 for projected points (N, 3) that nothing covers, falling to 0 for those some mm behind the mesh."""
    return ramp(depth_behind_surface(points, projected, triangles, resolution), 8.0, 3.0)


def nearest_on_surface(points: Floats, vertices: Floats, triangles: Indices) -> SurfacePoints:
    """The mesh's closest point to each of the points (N, 3)."""
    from scipy.spatial import KDTree
    from trimesh.triangles import closest_point, points_to_barycentric

    corners = vertices[triangles]
    shortlist = KDTree(corners.mean(axis=1)).query(points, k=min(16, len(triangles)))[1].reshape(len(points), -1)
    repeated = np.repeat(points, shortlist.shape[1], axis=0)
    closest = closest_point(corners[shortlist.ravel()], repeated)
    best = np.linalg.norm(closest - repeated, axis=1).reshape(shortlist.shape).argmin(axis=1)
    rows = np.arange(len(points))
    chosen = shortlist[rows, best]
    position = closest.reshape(*shortlist.shape, 3)[rows, best]
    return SurfacePoints(triangles[chosen], np.nan_to_num(points_to_barycentric(corners[chosen], position), nan=1 / 3))
