"""Heads drawn at random from the shape and appearance models. They are nobody's."""

import numpy as np

from enface.faces.measurement import HEAD_CENTRE
from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.head.rendering import Light, TexturedMesh, over
from enface.models.appearance import appearance_modes, appearance_texture
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels

SOFT_LIGHT = Light(np.array([0.0, -0.6, -0.8]), 0.25, 0.82)


def synthetic_head(seed: int) -> TexturedMesh:
    generic = generic_head()
    random = np.random.default_rng(seed)
    shape: Floats = random.normal(size=len(generic.shape_modes))
    texture = appearance_texture(random.normal(size=appearance_modes()).clip(-1.8, 1.8))
    return TexturedMesh(generic.shaped(shape), generic.triangles, generic.corner_uv, texture)


def photograph(mesh: TexturedMesh, pose: Pose, size: int = 400, backdrop: int = 150) -> Pixels:
    """A square picture of a head in soft light, from a metre away."""
    view = View.framing(pose, HEAD_CENTRE, (size, size), size / 360)
    return over(mesh.render(view, (size, size), SOFT_LIGHT), backdrop)
