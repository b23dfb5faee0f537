"""What a head's file holds."""

from dataclasses import dataclass

import numpy as np

from enface.geometry.camera import View
from enface.head.motion import Motion
from enface.head.parts import Part
from enface.head.rendering import TexturedMesh
from enface.support.arrays import Floats, Indices, Pixels

Y_UP = np.array([1.0, -1.0, -1.0])  # from our axes to a file's, for a head and for a camera alike
METRES = 0.001


@dataclass(frozen=True, eq=False)
class Photo:
    camera: View
    size: tuple[int, int]
    expression: dict[str, float]


@dataclass(frozen=True, eq=False)
class Model:
    parts: dict[str, Part]
    texture: Pixels
    expression: dict[str, float]  # the one that the head wears when the file is opened
    photos: list[Photo]
    motion: Motion | None

    @property
    def meshes(self) -> dict[str, TexturedMesh]:
        """The parts, wearing the expression."""
        return {name: part.wearing(self.expression, self.texture) for name, part in self.parts.items()}


def split_at_seams(mesh: TexturedMesh) -> tuple[Indices, Indices, Floats]:
    """Return the source of each vertex, the triangles and the texture coordinates, with the seams' vertices doubled.

    glTF and OBJ give a vertex only one texture coordinate.
    """
    corners = np.column_stack([mesh.triangles.ravel(), mesh.corner_uv.reshape(-1, 2)])
    distinct, triangles = np.unique(corners, axis=0, return_inverse=True)
    return distinct[:, 0].astype(int), triangles.reshape(-1, 3), distinct[:, 1:]
