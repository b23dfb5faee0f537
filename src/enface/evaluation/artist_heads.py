"""The VALID heads: artist-made, so they owe nothing to our head model and test a fit fairly."""

from pathlib import Path

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from enface.head.rendering import TexturedMesh
from enface.support.arrays import Indices

TO_OUR_AXES_MM = np.array([1000.0, -1000.0, -1000.0])
EYES_IN_OUR_FRAME = np.array([0.0, -37.0, 8.0])  # their origin lies between the eyeballs


def load_artist_head(path: Path) -> TexturedMesh:
    """Return all the parts as one mesh, with their textures stacked in one picture."""
    import trimesh

    parts = list(trimesh.load_scene(path).geometry.values())
    pictures = [np.asarray(part.visual.material.baseColorTexture.convert("RGBA"))[:, :, :3] for part in parts]
    width, height = max(picture.shape[1] for picture in pictures), sum(len(picture) for picture in pictures)
    atlas = np.zeros((height, width, 3), np.uint8)
    triangles, corner_uv, top, first_vertex = [], [], 0, 0
    for part, picture in zip(parts, pictures, strict=True):
        atlas[top : top + len(picture), : picture.shape[1]] = picture
        u, v = part.visual.uv[part.faces].transpose(2, 0, 1)
        corner_uv.append(np.dstack([u * picture.shape[1] / width, (top + (1 - v) * len(picture)) / height]))
        triangles.append(part.faces + first_vertex)
        top, first_vertex = top + len(picture), first_vertex + len(part.vertices)
    # Vertices are split along the texture's seams; joined again, they shade smoothly.
    vertices, joined = np.unique(np.vstack([part.vertices for part in parts]), axis=0, return_inverse=True)
    return TexturedMesh(
        vertices * TO_OUR_AXES_MM + EYES_IN_OUR_FRAME,
        joined.ravel()[np.vstack(triangles)].astype(np.int32),
        np.vstack(corner_uv),
        atlas,
    )


def nose_tip(mesh: TexturedMesh) -> int:
    x, y, z = mesh.vertices.T
    return int(np.where((np.abs(x) < 10) & (np.abs(y) < 25), z, np.inf).argmin())


def shells_of(mesh: TexturedMesh) -> Indices:
    """Return a number for each vertex's connected piece. Long hair and eyeballs are pieces apart from the skin."""
    edges = mesh.triangles.ravel(), np.roll(mesh.triangles, 1, axis=1).ravel()
    links = coo_matrix((np.ones(mesh.triangles.size), edges), (len(mesh.vertices),) * 2)
    shells: Indices = connected_components(links, directed=False)[1]
    return shells
