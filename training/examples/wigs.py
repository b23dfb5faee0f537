"""The artists' long hair, taken off their heads to be worn by others. Hair hides much of a profile."""

from dataclasses import replace

import cv2
import numpy as np

from enface.evaluation.artist_heads import nose_tip, shells_of
from enface.geometry.pose import Pose
from enface.head.rendering import TexturedMesh
from enface.support.arrays import Floats, Pixels
from training.examples.puppets import ArtistHead, Follower, Posable

CROWN = np.array([0.0, -90.0, 85.0])
DYES = np.array([[18, 16, 16], [70, 45, 30], [115, 80, 50], [190, 155, 105], [140, 65, 35], [165, 165, 165]])


class Wig:
    def __init__(self, artist: ArtistHead) -> None:
        mesh, shells = artist.mesh, shells_of(artist.mesh)
        x, y, z = mesh.vertices.T
        outer = np.unique(shells[(np.abs(x) > 60) | (y < -65) | (y > 100) | (z > 120)])  # not eyes, lashes or teeth
        kept = np.isin(shells, outer[outer != shells[nose_tip(mesh)]])
        used = kept[mesh.triangles[:, 0]]
        triangles = (np.cumsum(kept, dtype=np.int32) - 1)[mesh.triangles[used]]
        self._mesh = TexturedMesh(mesh.vertices[kept], triangles, mesh.corner_uv[used], mesh.texture)
        self.owner, self._follow = artist, Follower(artist.registered, self._mesh.vertices)
        self.size = len(triangles)  # 0 for short hair, which is one piece with the skin

    def on(self, head: Posable, random: np.random.Generator) -> Posable:
        """Return a head wearing this hair, often dyed. The head must have the generic head's vertices."""
        fitted = self._mesh.vertices + self._follow(head.mesh.vertices - self.owner.registered)
        askew = Pose(*random.normal(0, [4, 3, 2])).rotation
        vertices = CROWN + (fitted - CROWN) * random.uniform(0.99, 1.06, 3) @ askew.T
        texture = self._mesh.texture if random.random() < 0.45 else self._dyed(random)
        return Posable(_joined(head.mesh, replace(self._mesh, vertices=vertices, texture=texture)), head.points)

    def _dyed(self, random: np.random.Generator) -> Pixels:
        grey = cv2.cvtColor(self._mesh.texture, cv2.COLOR_RGB2GRAY)
        u, v = (self._mesh.corner_uv.mean(axis=1) % 1 * grey.shape[::-1]).astype(int).T
        dye = DYES[random.integers(len(DYES))] * np.exp(random.normal(0, 0.2) + random.normal(0, 0.05, 3))
        strands: Floats = ((np.arange(256) + 6) / (np.median(grey[v, u]) + 6)) ** random.uniform(0.4, 0.9)
        colours = np.clip(strands[:, None] * dye, 0, 255).astype(np.uint8)
        return np.asarray(cv2.LUT(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), colours[None]), np.uint8)


def _joined(first: TexturedMesh, second: TexturedMesh) -> TexturedMesh:
    (upper, left), (lower, right) = first.texture.shape[:2], second.texture.shape[:2]
    atlas = np.zeros((upper + lower, max(left, right), 3), np.uint8)
    atlas[:upper, :left], atlas[upper:, :right] = first.texture, second.texture
    texels = np.vstack([first.corner_uv * [left, upper], second.corner_uv * [right, lower] + [0, upper]])
    triangles = np.vstack([first.triangles, second.triangles + len(first.vertices)])
    return TexturedMesh(np.vstack([first.vertices, second.vertices]), triangles, texels / atlas.shape[1::-1], atlas)
