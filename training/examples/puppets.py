"""Heads to render: real people's, baked from their photos, and artists', with the generic head registered to each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from enface.evaluation.artist_heads import load_artist_head
from enface.faces.framing import PATCH_MM
from enface.faces.landmarks import LandmarkReader
from enface.geometry.alignment import Similarity
from enface.geometry.camera import View
from enface.geometry.mesh import nearest_on_surface, vertex_normals
from enface.geometry.pose import Pose
from enface.geometry.raster import rasterise
from enface.head.rendering import TexturedMesh, over
from enface.head.texture.baking import bake_texture
from enface.head.texture.layout import texels
from enface.imaging.warps import Square, blurred, filled, sample
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels, ramp
from training.examples.labels import Fitted, agreed

TEXTURE_SIZE = 256
PINNED = np.array([30, 33, *range(36, 49), 50, 51, 52, 54, 57, *range(60, 68)])  # plain to see on eyes, nose and mouth


@dataclass(frozen=True, eq=False)
class Posable:
    """A mesh to draw, and where the dense points lie on it."""

    mesh: TexturedMesh
    points: Floats


@dataclass(frozen=True, eq=False)
class BakedHead:
    texture: Pixels
    shape: Floats
    expression: Floats

    @classmethod
    def of(cls, photos: Sequence[Fitted], donor: "BakedHead | None" = None) -> "BakedHead":
        """Bake a head from photos. A `donor` lends the ears, hair and neck that a single tight photo doesn't show."""
        baked = bake_texture([photo.overlay for photo in photos], TEXTURE_SIZE, plain_fill=True)
        texture = baked.pixels
        if donor is not None:
            generic = generic_head()
            forward = ramp(generic.vertices[:, 2:], 70, 45)
            own = texels(TEXTURE_SIZE).interpolate(forward, generic.triangles)[:, :, 0]
            own *= ramp(blurred(np.maximum(baked.seen, baked.seen[:, ::-1]), 4), 0.3, 0.8)
            tint = np.exp(filled(np.log((texture + 10.0) / (donor.texture + 10.0)), 0.004 * own**2))
            lent = (donor.texture + 10.0) * blurred(tint, 12) - 10
            texture = np.clip(lent + own[:, :, None] * (texture - lent), 0, 255).astype(np.uint8)
        front = min(photos, key=lambda photo: photo.overlay.view.pose.turn)
        return cls(texture, front.shape, front.expression)

    def varied(self, random: np.random.Generator) -> Posable:
        generic, own = generic_head(), random.uniform(0, 0.9)
        shape = own * self.shape + np.sqrt(1 - own**2) * random.normal(size=len(self.shape))
        extra = random.uniform(0, 0.6, len(self.expression)) * (random.random(len(self.expression)) < 0.04)
        vertices = generic.shaped(shape) + generic.expression_offsets(self.expression + extra)
        return Posable(
            TexturedMesh(vertices, generic.triangles, generic.corner_uv, self.texture), vertices[generic.dense]
        )


class Follower:
    """Moves points as the vertices near them move."""

    def __init__(self, vertices: Floats, points: Floats) -> None:
        apart, self._nearest = KDTree(vertices).query(points, k=6)
        shares = 1 / (apart + 2) ** 2
        self._shares = (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)

    def __call__(self, offsets: Floats) -> Floats:
        followed: Floats = np.einsum("...vnk,vn->...vk", offsets[..., self._nearest, :], self._shares)
        return followed


class ArtistHead:
    def __init__(self, path: Path, teacher: LandmarkReader) -> None:
        mesh = load_artist_head(path)
        self.registered, self._points = register(mesh, teacher)
        small = cv2.resize(mesh.texture, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)
        self.mesh = replace(mesh, texture=np.asarray(small, np.uint8))
        follow = Follower(self.registered, np.vstack([mesh.vertices, self._points]))
        self._modes = follow(generic_head().shape_modes[:40])

    def varied(self, random: np.random.Generator) -> Posable:
        weights = random.normal(0, random.uniform(0.2, 0.9), len(self._modes)).astype(np.float32)
        offsets, count = np.tensordot(weights, self._modes, 1), len(self.mesh.vertices)
        return Posable(
            replace(self.mesh, vertices=self.mesh.vertices + offsets[:count]), self._points + offsets[count:]
        )


def register(mesh: TexturedMesh, teacher: LandmarkReader) -> tuple[Floats, Floats]:
    """The generic head fitted to an artist's, and the dense points on the artist's surface."""
    generic, size = generic_head(), (400, 400)
    view = View.framing(Pose(), np.zeros(3), size, 1.3)
    picture = over(mesh.render(view, size), 128)
    if (found := agreed(teacher, picture, [Square(200, 200, 1.3 * PATCH_MM)])) is None:
        raise ValueError("the teacher finds no face on this head")
    pins = found.points[PINNED]
    depth = rasterise(view.project(mesh.vertices), mesh.triangles, size).depth
    pins[:, 2] = sample(cv2.erode(depth, np.ones((3, 3), np.uint8)), pins[None, :, :2])[0]
    pins = view.to_head(view.camera.unproject(pins))

    placed = Similarity.fit(generic.points[PINNED], pins)
    neutral = placed(generic.vertices)
    rigid = [np.cross(axis, neutral) / 10 for axis in np.eye(3)] + [
        np.tile(10 * axis, (len(neutral), 1)) for axis in np.eye(3)
    ]
    modes = np.concatenate([generic.shape_modes, 0.1 * generic.expression_modes]) @ placed.rotation.T * placed.scale
    modes = np.concatenate([modes, rigid, neutral[None] / 20])
    skin = np.flatnonzero(
        (generic.vertices[:, 1] > -85) & (generic.vertices[:, 1] < 95) & (generic.vertices[:, 2] < 115)
    )
    vertices = neutral
    for reach_mm in (8, 6, 4, 3, 2, 2, 1.5, 1.5):
        nearest = nearest_on_surface(vertices[skin], mesh.vertices, mesh.triangles)
        normals = vertex_normals(vertices, generic.triangles)[skin]
        target = nearest.on(mesh.vertices)
        agree = (normals * nearest.on(mesh.normals)).sum(axis=1) > 0.6
        weight = 0.5 * agree / (1 + ((target - vertices[skin]) ** 2).sum(axis=1) / reach_mm**2)
        rows = np.vstack(
            [
                np.einsum("mvk,vk->vm", modes[:, skin], normals) * weight[:, None],
                modes[:, generic.landmarks[PINNED]].reshape(len(modes), -1).T,
            ]
        )
        wanted = np.append(
            ((target - neutral[skin]) * normals).sum(axis=1) * weight, pins - neutral[generic.landmarks[PINNED]]
        )
        vertices = neutral + np.tensordot(
            np.linalg.solve(rows.T @ rows + np.eye(len(modes)), rows.T @ wanted), modes, 1
        )

    points = vertices[generic.dense]
    surface = nearest_on_surface(points, mesh.vertices, mesh.triangles).on(mesh.vertices)
    bare = np.linalg.norm(surface - points, axis=1) < 4
    points[bare] = surface[bare]
    points[PINNED, :2] = pins[:, :2]
    return vertices, points
