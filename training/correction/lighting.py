"""Skin under a soft lamp, with cast shadows and gloss, so that its shading tells its shape as it does in a photo."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from enface.arrays import Floats, Pixels, ramp, unit
from enface.geometry.camera import View
from enface.geometry.mesh import vertex_normals
from enface.geometry.raster import rasterise
from enface.head.canvas import SAMPLED_SIZE
from enface.head.illumination import GAMMA, OPPONENT_FROM_RGB, RGB_FROM_OPPONENT, from_log, to_log
from enface.head.layout import TEXTURE_SPAN_MM, regions, resized
from enface.imaging.warps import blurred
from enface.models.generic_head import generic_head
from training.correction.surfaces import bare_skin, near, on_texels
from training.restoration.sitters import Sitter

FORWARD, STUDIO_LAMP = np.array([0.0, 0.0, -1.0]), np.array([0.0, -0.42, -1.0])  # as the camera sees them
SHADOW_RAYS, SHADOW_PIXEL_MM = 5, 1.7
MIDDLE_TONE = 5.1  # skin that is darker than this shows more of its gloss


@dataclass(frozen=True, eq=False)
class Lighting:
    """Directions are unit vectors in the head's frame."""

    lamp: Floats
    eye: Floats
    lamp_radius: float = 0.45  # as a tangent
    ambient: float = 0.15
    roughness: float = 0.2
    scatter: float = 1.5  # how far light spreads under the skin, in texels
    gloss: float = 0.25
    rim: float = 0.0  # the backdrop's reflection in the far cheek

    @classmethod
    def random(cls, view: View, studio: bool, random: np.random.Generator) -> "Lighting":
        return cls(
            lamp=unit(STUDIO_LAMP + random.normal(0, 0.22 if studio else 0.6, 3)) @ view.rotation,
            eye=FORWARD @ view.rotation,
            lamp_radius=random.uniform(0.25, 0.65),
            ambient=random.uniform(0.05, 0.3) if studio else random.uniform(0.15, 1.0),
            roughness=random.uniform(0.13, 0.28),
            scatter=random.uniform(0.8, 1.8),
            gloss=random.uniform(0.05, 0.35),
            rim=random.exponential(4),
        )

    def lit(self, albedo: Floats, vertices: Floats, relief: Floats) -> Pixels:
        """Return the texture in this light. The skin keeps its mean brightness."""
        matte, shine = self.shading(vertices, relief)
        tone = np.average(albedo[:, :, 0], weights=_skin())
        shine *= np.clip(np.exp(0.7 * GAMMA * (MIDDLE_TONE - tone)), 0.7, 4)
        light = np.exp(GAMMA * cv2.transform(albedo, RGB_FROM_OPPONENT)) * matte[:, :, None]
        light = (light + np.exp(GAMMA * tone) * shine[:, :, None]) / np.average(matte + shine, weights=_skin())
        return from_log(cv2.transform((np.log(light) / GAMMA).astype(np.float32), OPPONENT_FROM_RGB))

    def shading(self, vertices: Floats, relief: Floats) -> tuple[Floats, Floats]:
        """Return the matte and the glossy light over the texture."""
        smooth = vertex_normals(vertices, generic_head().triangles)
        slopes = [np.gradient(relief, TEXTURE_SPAN_MM / SAMPLED_SIZE, axis=axis)[:, :, None] for axis in (0, 1)]
        normals = unit(blurred(on_texels(smooth), 1.2) - slopes[0] * _tangents()[0] - slopes[1] * _tangents()[1])
        lamp, eye, halfway = np.array([self.lamp, self.eye, unit(self.lamp + self.eye)], np.float32)
        reached, cosine = blurred(on_texels(self._reaching(vertices, smooth)), 1.5), normals @ lamp
        matte = reached * (cosine + np.hypot(cosine, self.lamp_radius / 2)) / 2
        matte += self.ambient * (0.75 - 0.25 * normals[:, :, 1] - 0.2 * normals[:, :, 2])
        shine = reached * np.exp((normals @ halfway - 1) / (self.roughness**2 + self.lamp_radius**2 / 16))
        far_side = unit(FORWARD - self.eye * (FORWARD @ self.eye) + [0, -0.3, 0]).astype(np.float32)
        shine += self.rim * np.clip(1 - normals @ eye, 0, 1) ** 4 * ramp(normals @ far_side, 0.2, 0.8)
        shine *= self.gloss * _glossy()
        return blurred(matte.astype(np.float32), self.scatter), blurred(shine.astype(np.float32), 0.7)

    def _reaching(self, vertices: Floats, normals: Floats) -> Floats:
        """Return the share of the lamp that each vertex sees."""
        angles = 2 * np.pi * (np.arange(SHADOW_RAYS) + 0.25) / SHADOW_RAYS
        rays = unit(
            self.lamp + self.lamp_radius * np.column_stack([np.cos(angles), np.sin(angles)]) @ _across(self.lamp)
        )
        weights = np.maximum(rays @ normals.T, 0) + 0.02
        return np.average([_unshadowed(vertices, normals, ray) for ray in rays], axis=0, weights=weights)


class Albedos:
    """Takes a sitter's own shading off their texture, since it belongs to another surface than the one drawn."""

    def __init__(self, studio_sitters: Sequence[Sitter]) -> None:
        mean = sum(to_log(each.texture) for each in studio_sitters) / len(studio_sitters)
        self._mean, generic = (mean + mean[:, ::-1]) / 2, generic_head()
        shading = np.log(sum(Lighting(unit(STUDIO_LAMP), FORWARD).shading(generic.vertices, 0 * _skin()))) / GAMMA
        shading = np.clip(shading - np.average(shading, weights=_skin()), -0.35, 1).astype(np.float32)
        self._usual_shading = blurred(shading, 2.0) * resized(regions().lit ** 0.5, SAMPLED_SIZE)
        self._bright = np.maximum(near(generic.points[36:48], 7, 3), near(generic.points[60:], 6, 3))  # eyes and teeth
        self._beard = ramp(on_texels(generic.vertices[:, 1]), 5, 25)

    def __call__(self, sitter: Sitter, random: np.random.Generator) -> Floats:
        colours = to_log(sitter.texture)
        own = colours - self._mean
        own -= np.average(own, axis=(0, 1), weights=_skin())
        weight = bare_skin() * resized(ramp(sitter.known.astype(np.float32), 0, 127), SAMPLED_SIZE) + 1e-4
        broad = blurred(own * weight[:, :, None], 1.6) / blurred(weight, 1.6)[:, :, None]
        kept = random.uniform(0, 0.5) + 0.4 * random.random() * self._beard
        colours -= (bare_skin() * (1 - kept))[:, :, None] * broad * np.float32([1, 0.7, 0.7])
        colours[:, :, 0] -= self._usual_shading
        excess = colours[:, :, 0] - np.average(colours[:, :, 0], weights=_skin()) - 0.04
        colours[:, :, 0] -= 0.85 * (1 - self._bright) * blurred(np.maximum(excess, 0), 1.5)  # old highlights
        return colours


def _across(direction: Floats) -> Floats:
    first = unit(np.cross(direction, [0.01, 1, 0.01]))
    return np.array([first, np.cross(direction, first)])


def _unshadowed(vertices: Floats, normals: Floats, ray: Floats) -> Floats:
    axes = np.vstack([_across(ray) / SHADOW_PIXEL_MM, -ray]).T
    seen = vertices @ axes
    seen[:, :2] -= seen[:, :2].min(axis=0) - 1
    width, height = seen[:, :2].max(axis=0).astype(int) + 3
    depth = rasterise(seen, generic_head().triangles, (width, height)).depth
    lifted = seen + normals @ axes
    columns, rows = lifted[:, :2].round().astype(int).T
    return ramp(lifted[:, 2] - np.minimum(depth[rows, columns], 1e6), 2.5, 0.5)


@cache
def _skin() -> Floats:
    return resized(regions().skin, SAMPLED_SIZE) * bare_skin() + 1e-6


@cache
def _glossy() -> Floats:
    return 0.2 + 0.8 * np.maximum(bare_skin(), near(generic_head().points[48:], 9, 4))


@cache
def _tangents() -> list[Floats]:
    """Return the directions on the head of the texture's columns and rows."""
    places = blurred(on_texels(generic_head().vertices), 2.0)
    return [unit(np.gradient(places, axis=axis) + 1e-6).astype(np.float32) for axis in (0, 1)]
