"""Compute light teeth, gums and a lining for the mouth from ICT-FaceKit: `python -m training.mouth DATA OUTPUT`."""

from itertools import product
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from enface.geometry.camera import View
from enface.geometry.mesh import vertex_normals
from enface.geometry.pose import Pose
from enface.geometry.raster import depth_behind_surface
from enface.head.anatomy import openings
from enface.models.generic_head import generic_head
from enface.support.arrays import Arrays, Floats, Indices, ramp
from training.decimate import decimate
from training.generic_head import SKIN_VERTICES, TO_OUR_AXES_MM, quantised, read_faces
from training.script import arguments, save_trained

GUMS, TEETH, EYEBALLS = 14062, 17039, 21451  # the first vertex of each
VERTEX_COUNTS = {"teeth": 1500, "gums": 500, "mouth": 330}
SHADES = {"teeth": 1.0, "gums": 0.8, "mouth": 0.35}  # the lining shows mostly as the line between closed lips
SWELLING_MM = 0.3
# ICT-FaceKit's open jaw hides both rows of teeth behind the lips, where most people show some of each.
LOWERING_MM = 1.3
JAW_SHARE = 0.84


def build(ict: Path) -> Arrays:
    source = np.load(ict / "modes.npz")
    generic = generic_head()
    neutral = source["neutral"] * TO_OUR_AXES_MM
    neutral -= neutral[source["landmarks"]].mean(axis=0) * [0, 1, 1]
    modes = source["expression"] * TO_OUR_AXES_MM
    faces = read_faces(ict / "generic_neutral_mesh.obj", EYEBALLS)
    triangles = np.array([[face[0], *face[k : k + 2]] for face in faces for k in range(1, len(face) - 1)])

    # The lining shares the edge of the lips with the skin, so that no gap opens between them.
    lips = openings()[2].rim
    rim = KDTree(neutral[:SKIN_VERTICES]).query(generic.vertices[lips])[1]
    neutral[rim] = generic.vertices[lips]
    modes[:, rim] = generic.expression_modes[:, lips]
    first = triangles.min(axis=1)
    whole = {
        "teeth": triangles[first >= TEETH],
        "gums": triangles[(first >= GUMS) & (first < TEETH)],
        "mouth": _behind(rim, triangles[first < GUMS], neutral),
    }
    is_kept = np.isin(np.arange(len(neutral)), rim)
    importance = 1 + 8 * ramp(neutral[:, 2], 25, -5)
    light = {name: decimate(neutral, whole[name], is_kept, importance, count) for name, count in VERTEX_COUNTS.items()}
    jaw = generic.expression_names.index("jawOpen")
    gaping = neutral + 0.7 * modes[jaw]
    # The lips move, so their shade can't be baked in. In its place the light fails toward the back of the mouth.
    exposure = _exposure(gaping, np.vstack([whole["teeth"], whole["gums"]])) * ramp(neutral[:, 2], 42, -14) ** 1.5

    # Simplifying shaves each tooth, which would leave gaps between them.
    neutral += SWELLING_MM * vertex_normals(neutral, light["teeth"])
    neutral[GUMS:EYEBALLS, 1] += LOWERING_MM
    modes[jaw, GUMS:EYEBALLS] *= JAW_SHARE

    arrays: Arrays = {}
    for name, kept in light.items():
        used, renumbered = np.unique(kept, return_inverse=True)
        arrays[f"{name}_vertices"] = neutral[used].astype(np.float32)
        arrays[f"{name}_triangles"] = renumbered.reshape(-1, 3).astype(np.int16)
        arrays[f"{name}_exposure"] = (exposure[used] * SHADES[name]).astype(np.float16)
        arrays |= quantised(f"{name}_expression", modes[:, used])
    return arrays


def _behind(rim: Indices, triangles: Indices, vertices: Floats) -> Indices:
    """Return the triangles that the rim of the lips cuts off from the skin."""
    apart = triangles[~np.isin(triangles, rim).any(axis=1)]
    edges = apart.ravel(), np.roll(apart, 1, axis=1).ravel()
    links = sparse.coo_matrix((np.ones(apart.size), edges), (len(vertices),) * 2)
    pieces = connected_components(links, directed=False)[1]
    inside: Indices = triangles[(pieces[triangles] == pieces[SKIN_VERTICES]).any(axis=1)]
    return inside


def _exposure(vertices: Floats, triangles: Indices) -> Floats:
    """Return how much of the light from the front reaches each vertex (ambient occlusion), from 0 to 1."""
    lit = []
    for yaw, pitch in product(range(-60, 61, 15), range(-30, 31, 10)):
        projected = View.framing(Pose(yaw, pitch), np.zeros(3), (1, 1), 1.0).project(vertices)
        lit.append(ramp(depth_behind_surface(projected, projected, triangles, 900), 1.0, 0.2))
    exposure: Floats = np.mean(lit, axis=0)
    return exposure


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    save_trained(options.output, "mouth", build(options.data / "heads" / "ict"))
