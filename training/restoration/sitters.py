"""A person as their frontal photo shows them: the truth to restore, and a head to photograph from the side."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from enface.faces.face import Face
from enface.faces.framing import PATCH_CENTRE, square_around
from enface.faces.landmarks import LandmarkReader
from enface.geometry.camera import View
from enface.geometry.mesh import vertex_normals
from enface.geometry.pose import Pose
from enface.head.reconstruction import fit_shape, spread_views, weighted_overlays
from enface.head.rendering import TexturedMesh, over
from enface.head.texture.baking import bake_texture
from enface.head.texture.canvas import SAMPLED_SIZE, as_levels
from enface.head.texture.illumination import BRIGHTNESS, from_log, to_log
from enface.head.texture.layout import GRID, mixed, regions, resized, texels
from enface.head.texture.unwrapping import unwrap
from enface.imaging.reading import Photo
from enface.imaging.warps import Square, blurred, filled
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels, ramp, unit
from training.examples.pools import frame_of
from training.staging import with_body

SCENE_SIZE, SCENE_MM = 352, 320.0
SCENE = (SCENE_SIZE, SCENE_SIZE)


@cache
def _reader() -> LandmarkReader:
    return LandmarkReader.shipped(exact=True)


def face_in(pixels: Pixels, frame: Square, random: np.random.Generator) -> Face:
    """Return the face near a known frame, read twice as the finder does."""
    x, y, zoom, turn = random.normal(0, [0.015, 0.015, 0.025, 2]).tolist()
    near = Square(frame.x + x * frame.side, frame.y + y * frame.side, frame.side * (1 + zoom), frame.angle + turn)
    first = _reader()(pixels, near)
    return Face.of(Photo(pixels), first.averaged(_reader()(pixels, square_around(first.photo_from_head), True)))


def whole_texture(faces: list[Face]) -> Pixels:
    around = spread_views(faces, 5)
    return bake_texture(weighted_overlays(around, fit_shape(around)), SAMPLED_SIZE).pixels


def side_view(turn: float, random: np.random.Generator) -> View:
    pose = Pose(random.choice([-1, 1]) * turn, random.normal(0, 8))
    distance = float(np.exp(random.uniform(np.log(700), np.log(3000))))
    return View.framing(pose, PATCH_CENTRE + np.array([0, -15, 25]), SCENE, SCENE_SIZE / SCENE_MM, distance)


def scene_of(mesh: TexturedMesh, view: View, random: np.random.Generator) -> tuple[Pixels, Square]:
    """Return the head on a body before any backdrop, and its frame."""
    backdrop = random.uniform(0, 255) + random.normal(0, random.uniform(0, 50), (5, 5, 3)) + random.normal(0, 20, 3)
    backdrop = cv2.resize(np.clip(backdrop, 0, 255).astype(np.uint8), SCENE, interpolation=cv2.INTER_CUBIC)
    points = view.project(mesh.vertices[generic_head().dense]) * [1, 1, SCENE_SIZE / SCENE_MM]
    return over(with_body(mesh.render(view, SCENE), view, random), backdrop), frame_of(points)


@dataclass(frozen=True, eq=False)
class Sitter:
    texture: Pixels
    known: Pixels  # (GRID, GRID): 255 where the frontal photo showed it
    shape: Floats
    expression: Floats
    vertices: Floats  # on which the texture shows them truly from the front
    uneven: Floats  # (GRID, GRID): the side light that was taken out of the texture

    @classmethod
    def of(cls, front: Face, around: Pixels) -> "Sitter":
        """`around` is a texture that lends the ears, hair and neck that the frontal photo doesn't show."""
        fit, parts = fit_shape([front]), regions()
        [overlay] = weighted_overlays([front], fit)
        photo = unwrap(overlay, SAMPLED_SIZE)
        colours, lent = to_log(photo.pixels), to_log(resized(around, SAMPLED_SIZE))
        known = np.maximum(photo.visible, parts.front * blurred(photo.visible, 2.0) > 0.6).astype(np.float32)

        # No side view tells which cheek the lamp was on.
        small, both = resized(colours, GRID), parts.skin * known * known[:, ::-1]
        uneven = blurred((small - small[:, ::-1])[:, :, 0] * both, 6.0) / (blurred(both, 6.0) + 0.02) / 2
        colours[:, :, 0] -= resized(uneven, SAMPLED_SIZE)

        own = blurred(known * ramp(photo.sharpness, 0.15, 0.45), 1.0) ** 2
        tint = blurred(filled(small - resized(lent, GRID), 0.05 * (own * parts.skin) ** 2), 4.0)
        texture = mixed(lent + resized(tint, SAMPLED_SIZE), colours, resized(own, SAMPLED_SIZE))
        return cls(from_log(texture), as_levels(own), fit.shape, fit.expressions[0], overlay.vertices, uneven)

    def varied(self, random: np.random.Generator) -> "Sitter":
        """Return them with another head. A frontal photo leaves the depths open, so they are drawn at random."""
        generic, own = generic_head(), random.uniform(0.7, 1)
        shape = self.shape + np.sqrt(1 - own**2) * random.normal(size=len(self.shape))
        vertices = generic.shaped(shape) + generic.expression_offsets(self.expression)
        for reach_mm, height_mm in ((30.0, 1.2), (10.0, 0.8)):
            waves = np.abs(generic.vertices * [1, 0, 0]) + generic.vertices * [0, 1, 1]
            phases = waves @ random.normal(0, 1.5 / reach_mm, (3, 12)) + random.uniform(0, 2 * np.pi, 12)
            vertices[:, 2] += height_mm * np.cos(phases).sum(axis=1) / np.sqrt(6)
        return replace(self, vertices=vertices)

    def photographed(self, yaws: tuple[float, float], random: np.random.Generator) -> tuple[Pixels, Square]:
        """Return a side view and its frame."""
        generic, view = generic_head(), side_view(random.uniform(*yaws), random)
        mesh = TexturedMesh(self.vertices, generic.triangles, generic.corner_uv, self._relit(view, random))
        return scene_of(mesh, view, random)

    def _relit(self, view: View, random: np.random.Generator) -> Pixels:
        """Return the texture with its frontal light exchanged for one that belongs to the side view."""
        generic, colours = generic_head(), to_log(self.texture)
        normals = texels(GRID).interpolate(vertex_normals(self.vertices, generic.triangles), generic.triangles)
        above = np.array([0.0, -random.uniform(0, 0.7), -1.0])
        lamp = unit(above + random.normal(0, random.uniform(0, 0.7), 3)) @ view.rotation
        lamp_share = random.uniform(0.2, 0.85)
        before, after = (1 - lamp_share + lamp_share * np.maximum(normals @ each, 0) for each in (unit(above), lamp))
        shine = np.maximum(normals @ unit(lamp - view.rotation[2]), 0) ** random.uniform(8, 40)
        strength = random.uniform(0, 1.2)
        light = strength * np.log(after / before) / 2.2 + self.uneven
        gloss = resized((random.uniform(0, 0.2) * shine).astype(np.float32), SAMPLED_SIZE)
        light -= np.average(light, weights=regions().skin)

        # Creases are too fine for the mesh. Taking dark for deep, a lamp to one side lights one of their walls.
        bare = resized(regions().lit * (1 - regions().features), SAMPLED_SIZE)
        creases = np.clip(blurred(colours[:, :, 0], 1.5) - blurred(colours[:, :, 0], 7.0), -0.2, 0.2) * bare
        relief = -random.uniform(0, 3) * lamp[0] * np.gradient(creases, axis=1) - random.uniform(0, 0.4) * creases
        shading = resized(light.astype(np.float32), SAMPLED_SIZE) + strength * relief.astype(np.float32)
        return from_log(colours + (shading + gloss)[:, :, None] * BRIGHTNESS)
