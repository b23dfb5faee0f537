"""A textured head seen from the front, as the planes that the restoring network reads."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from enface.geometry.mesh import vertex_normals
from enface.geometry.raster import Fragments, rasterise
from enface.head.fitting.overlay import Overlay
from enface.head.texture.baking import Texture
from enface.head.texture.layout import GRID, mixed, on_grid, regions, resized, texels
from enface.imaging.warps import filled, sample
from enface.models.appearance import mean_texture
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels, ramp

WIDTH = 160
HEIGHT = 192
PIXEL_MM = 1.25
TOP_MM = -138.0
SAMPLED_SIZE = 384  # of the textures that a canvas is drawn from

# The planes. The first nine are RGB: the texture, the photo as it was taken, and that photo's mirror image.
BAKED = slice(0, 3)
PHOTO = slice(3, 6)
MIRRORED_PHOTO = slice(6, 9)
SKIN, REACH, VISIBLE, MIRRORED_VISIBLE, SHARPNESS, SEEN, MEAN_FACE, TURN = range(9, 17)
PLANES = 20  # the last three are the normals
FULL_TURN_DEGREES = 100.0


@dataclass(frozen=True, eq=False)
class Canvas:
    """A head from the front, without perspective. It is mirrored so that the side that was seen is on the left."""

    projected: Floats  # (V, 3): pixels, and the depth in mm
    drawn: Fragments
    uv: Floats  # (HEIGHT, WIDTH, 2)
    normals: Floats  # (HEIGHT, WIDTH, 3)

    @classmethod
    def facing(cls, reference: Overlay, vertices: Floats) -> "Canvas":
        generic = generic_head()
        mirror = [-1 if reference.view.pose.yaw > 0 else 1, 1, 1]
        projected = (vertices - [0, TOP_MM, 0]) * mirror / [PIXEL_MM, PIXEL_MM, 1] + [(WIDTH - 1) / 2, 0, 0]
        drawn = rasterise(projected, generic.triangles, (WIDTH, HEIGHT))
        uv = drawn.interpolate_corners(generic.corner_uv)
        normals = vertex_normals(vertices, generic.triangles) * mirror
        return cls(projected, drawn, uv, drawn.interpolate(normals, generic.triangles))

    def showing(self, texture: Pixels) -> Pixels:
        """Return a map in the texture's layout as (HEIGHT, WIDTH, C), black around the head."""
        small = resized(np.ascontiguousarray(texture), min(len(texture), SAMPLED_SIZE))
        picture: Pixels = sample(small, self.uv * len(small) - 0.5).reshape(HEIGHT, WIDTH, -1)
        return picture * self.drawn.covered[:, :, None]

    def unwrapped(self, planes: Floats, size: int) -> Floats:
        """Return planes (HEIGHT, WIDTH, 4 at most) in the texture's layout. They fade to 0 out of the front's reach."""
        triangles = generic_head().triangles
        drawn = self.drawn
        cells = texels(GRID).interpolate(self.projected, triangles)
        surface = filled(np.where(drawn.covered, drawn.depth, 0)[:, :, None], drawn.covered * 1.0)
        behind = cells[:, :, 2] - sample(surface, cells[:, :, :2])
        picture = reach() * ramp(behind, 30, 12) * ramp(cells[:, :, 1], HEIGHT - 1, HEIGHT - 12)
        extended = filled(planes, drawn.covered * 1.0)
        spread: Floats = sample(extended, texels(size).interpolate(self.projected[:, :2], triangles))
        return spread * resized(picture.astype(np.float32), size)[:, :, None]


@cache
def reach() -> Floats:
    """Return (GRID, GRID): 1 on the front of the head, falling to 0 at the sides, which a side view shows best."""
    return on_grid(ramp(generic_head().vertices[:, 2:], 85, 55))[:, :, 0]


def as_levels(shares: Floats) -> Pixels:
    return np.asarray(np.clip(255 * shares + 0.5, 0, 255), np.uint8)


def planes_of(canvas: Canvas, texture: Texture, reference: Overlay) -> Pixels:
    """Return (HEIGHT, WIDTH, PLANES)."""
    photo = texture.reference
    turn = np.full((GRID, GRID), abs(reference.view.pose.yaw) / FULL_TURN_DEGREES)
    visible = photo.visible * texture.accepted
    shares = (regions().skin, reach(), visible, visible[:, ::-1], photo.sharpness, texture.seen)
    # What was masked in the photo is hidden from the network, or it would draw a hat or a collar back in.
    kept = np.maximum(photo.visible, regions().face) * texture.accepted
    masked = mixed(*(resized(each, SAMPLED_SIZE) for each in (texture.pixels, photo.pixels, kept)))
    picture = masked.round().astype(np.uint8)
    colours = (texture.pixels, picture, picture[:, ::-1])
    maps = (*colours, *map(as_levels, shares), mean_texture()[:, :, 1], as_levels(turn))
    return np.dstack([*map(canvas.showing, maps), as_levels(canvas.normals / 2 + 0.5)])
