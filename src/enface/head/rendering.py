"""Drawing a textured mesh."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real

import cv2
import numpy as np

from enface.errors import BadArgumentError
from enface.geometry.camera import View
from enface.geometry.mesh import vertex_normals
from enface.geometry.raster import rasterise
from enface.imaging.warps import sample
from enface.support.arrays import Floats, Indices, Pixels

BACKDROP, MAX_PORTRAIT_SIZE = 226, 2048


def check_portrait(yaw: float, pitch: float, size: int) -> None:
    finite = all(isinstance(angle, Real) and math.isfinite(angle) for angle in (yaw, pitch))
    if not (finite and isinstance(size, Integral) and 16 <= size <= MAX_PORTRAIT_SIZE):
        raise BadArgumentError(f"the angles must be finite, and the size from 16 to {MAX_PORTRAIT_SIZE}")


@dataclass(frozen=True, eq=False)
class Light:
    """A distant lamp and the light from all around. Each strength is a number or an RGB triple."""

    toward_lamp: Floats  # a unit vector in the camera's frame
    lamp: Floats | float
    ambient: Floats | float


@dataclass(frozen=True, eq=False)
class TexturedMesh:
    vertices: Floats  # (V, 3) mm
    triangles: Indices  # (T, 3)
    corner_uv: Floats  # (T, 3, 2) in [0, 1], v downward
    texture: Pixels

    @cached_property
    def normals(self) -> Floats:
        return vertex_normals(self.vertices, self.triangles)

    def render(self, view: View, size: tuple[int, int], light: Light | None = None, oversample: int = 2) -> Pixels:
        """A (width, height) RGBA picture, its colour premultiplied by its coverage."""
        projected = view.project(self.vertices)
        projected[:, :2] = (projected[:, :2] + 0.5) * oversample - 0.5
        seen = rasterise(projected, self.triangles, (size[0] * oversample, size[1] * oversample))
        colour = sample(self.texture, seen.interpolate_corners(self.corner_uv * self.texture.shape[1::-1] - 0.5))
        if light is not None:
            lit = np.maximum(self.normals @ (light.toward_lamp @ view.rotation), 0)[:, None]
            shade = seen.interpolate(np.ones(3) * light.ambient + lit * light.lamp, self.triangles)
            colour = cv2.multiply(colour, shade, dtype=cv2.CV_8U)
        picture = cv2.cvtColor(colour, cv2.COLOR_RGB2RGBA)
        picture = cv2.bitwise_and(picture, picture, mask=seen.covered.view(np.uint8))
        return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def over(rendered: Pixels, background: Pixels | int) -> Pixels:
    """Lay a picture from `render` over an RGB picture or a grey level."""
    showing = cv2.cvtColor(255 - rendered[:, :, 3], cv2.COLOR_GRAY2RGB)
    behind = np.broadcast_to(np.asarray(background, np.uint8), showing.shape)
    front = cv2.cvtColor(rendered, cv2.COLOR_RGBA2RGB)
    return np.asarray(cv2.add(front, cv2.multiply(showing, behind, scale=1 / 255)), np.uint8)
