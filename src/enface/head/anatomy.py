"""Where the ears, the hairline, the neck and the openings lie on the generic head's mesh."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Indices, Mask, ramp

# Two lines round the head, from the side: depths in mm, and the height at each.
HAIRLINE = (
    (-40, 0, 22, 38, 52, 64, 73, 82, 100, 114, 122, 138, 190),
    (-108, -108, -106, -92, -62, -32, -24, -41, -45, -28, 0, 34, 50),
)
JAWLINE = ((20, 55, 78, 90, 110, 180), (88, 66, 36, 18, -5, -5))
# An ear from the side is an ellipse: its centre and its two half axes, each as height and depth in mm.
EAR_CENTRE = (-10.5, 93.5)
EAR_AXES = ((-29.0, 10.0), (5.0, 14.5))
FRINGE_MM = -80.0
SKULL_CENTRE = np.array([0.0, -45.0, 85.0])
EYEBALL_MM = 14.0  # a radius, larger than a real one since the ball has no bulging cornea
IRIS_MM = 5.8
PUPIL_OFFSET_MM = (-0.9, -0.7, 0.0)  # outward and down from the middle of the lids, when the gaze is straight


@dataclass(frozen=True, eq=False)
class Opening:
    """An eye or the mouth. The mesh closes it with a fan of triangles round one vertex."""

    hub: int
    cap: Mask  # (T,) the fan's triangles
    rim: Indices  # the vertices on the edge of the lids or the lips


@cache
def openings() -> tuple[Opening, Opening, Opening]:
    """Return the right eye, the left eye and the mouth."""
    generic = generic_head()

    def around(hub: int) -> Opening:
        cap = np.any(generic.triangles == hub, axis=1)
        return Opening(hub, cap, np.setdiff1d(generic.triangles[cap], hub))

    count = len(generic.vertices)
    return around(count - 3), around(count - 2), around(count - 1)


def pupil_place(vertices: Floats, eye: Opening) -> Floats:
    """Return where between a head's lids the pupil is, when it looks ahead."""
    outward = np.sign(generic_head().vertices[eye.hub, 0])
    place: Floats = vertices[eye.hub] + np.multiply(PUPIL_OFFSET_MM, [outward, 1, 1])
    return place


@cache
def above_hairline_mm() -> Floats:
    """Return how far each vertex lies inside the usual hairline. It is negative on bare skin."""
    from scipy.spatial import KDTree

    _, y, z = generic_head().vertices.T
    depths = np.arange(-40, 190, 0.25)
    line = np.column_stack([np.interp(depths, *HAIRLINE), depths])
    distances: Floats = KDTree(line).query(np.column_stack([y, z]))[0]
    return np.where(y < np.interp(z, *HAIRLINE), distances, -distances)


@cache
def on_bare_face() -> Mask:
    """Return the face's vertices below where a fringe usually ends."""
    generic = generic_head()
    return generic.is_face & (generic.vertices[:, 1] > FRINGE_MM)


@cache
def on_ears() -> Floats:
    """Return 1 for the vertices of the ears, and 0 for the others."""
    vertices = generic_head().vertices
    radius = np.linalg.norm((vertices[:, 1:] - EAR_CENTRE) @ np.linalg.inv(EAR_AXES), axis=1)
    return ramp(radius, 1.25, 1.05) * (np.abs(vertices[:, 0]) > 50)


@cache
def on_neck() -> Floats:
    _, y, z = generic_head().vertices.T
    return ramp(y - np.interp(z, *JAWLINE), -6, 8) * ramp(above_hairline_mm(), 0, -8) * (1 - on_ears())
