"""The generic head: a symmetric mesh in mm with shape and expression modes, derived from ICT-FaceKit."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from enface.geometry.mesh import vertex_normals
from enface.models.shipped import trained
from enface.support.arrays import Floats, Indices, Mask, unit


@dataclass(frozen=True, eq=False)
class GenericHead:
    """Its origin is the centre of its 68 landmarks, and it faces −z."""

    vertices: Floats  # (V, 3)
    triangles: Indices  # (T, 3)
    corner_uv: Floats  # (T, 3, 2) in [0, 1], v downward; mirroring the head sends u to 1 − u
    mirror: Indices  # (V,) each vertex's twin on the other side
    dense: Indices  # (K,) the vertices that the landmark network finds; the first 68 are iBUG's
    is_face: Mask  # (V,) the face proper, without scalp, ears or neck
    shape_modes: Floats  # (100, V, 3), for standard normal weights
    expression_modes: Floats  # (53, V, 3), for weights from 0 to 1
    expression_names: tuple[str, ...]

    @property
    def landmarks(self) -> Indices:
        return self.dense[:68]

    @property
    def points(self) -> Floats:
        return self.vertices[self.landmarks]

    @cached_property
    def dense_points(self) -> Floats:
        return self.vertices[self.dense]

    @cached_property
    def dense_on_face(self) -> Indices:
        """The indices in `dense` of all but the ears' points."""
        return np.flatnonzero(self.dense_points[:, 2] < 65)

    @cached_property
    def dense_mirror(self) -> Indices:
        """Each dense point's twin, as an index in `dense`."""
        twins: Indices = (self.mirror[self.dense][:, None] == self.dense).argmax(axis=1)
        return twins

    @cached_property
    def dense_normals(self) -> Floats:
        """Normals of the surface around each dense point, so that a lid or lip edge faces as its feature does."""
        apart = np.linalg.norm(self.vertices[self.dense, None] - self.vertices, axis=2)
        return unit(np.exp(-((apart / 6) ** 2)) @ vertex_normals(self.vertices, self.triangles))

    def shaped(self, shape: Floats) -> Floats:
        """The vertices for weights of the first shape modes."""
        return self.vertices + np.tensordot(shape.astype(np.float32), self.shape_modes[: len(shape)], 1)

    def expression_offsets(self, expression: Floats) -> Floats:
        return np.tensordot(expression.astype(np.float32), self.expression_modes, 1)


@cache
def generic_head() -> GenericHead:
    file = trained("generic_head")
    return GenericHead(
        vertices=file["vertices"].astype(np.float64),
        triangles=file["triangles"].astype(np.int32),
        corner_uv=file["corner_uv"],
        mirror=file["mirror"].astype(np.intp),
        dense=file["dense"].astype(np.intp),
        is_face=file["is_face"],
        shape_modes=file["shape_modes"] * file["shape_step"][:, None, None],
        expression_modes=file["expression_modes"] * file["expression_step"][:, None, None],
        expression_names=tuple(file["expression_names"].tolist()),
    )
