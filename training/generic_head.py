"""Compute the generic head from ICT-FaceKit: `python -m training.generic_head DATA OUTPUT`."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from enface.geometry.camera import View
from enface.geometry.pose import Pose
from enface.geometry.raster import depth_behind_surface
from enface.support.arrays import Array, Arrays, Floats, Indices, ramp
from training.decimate import boundary_edges, decimate
from training.script import arguments, save_trained
from training.unwrap import unwrap_half

SKIN_VERTICES = 11248  # face, head and neck; the rest is sockets, teeth and eyeballs
FACE_VERTICES = 6706
HALF_VERTICES = 1900
NECK_CUT_MM, NECK_CUT_SLOPE = 112.0, 0.35  # a plane that rises toward the nape
EYE_BULGE_MM = 3.5
TO_OUR_AXES_MM = np.array([10.0, -10.0, -10.0])


def build(ict: Path) -> Arrays:
    source = np.load(ict / "modes.npz")
    landmarks = source["landmarks"]
    identity_count = len(source["identity"])
    # Row 0 is the neutral head and the others are offsets, so that one operation serves them all.
    shapes = np.concatenate([source["neutral"][None], source["identity"], source["expression"]])
    shapes = shapes[:, :SKIN_VERTICES] * TO_OUR_AXES_MM
    quads = np.array(read_faces(ict / "generic_neutral_mesh.obj", SKIN_VERTICES))
    shapes, triangles, rims = _closed_skin(shapes, quads, landmarks)

    neutral = shapes[0]
    mirror = KDTree(neutral).query(neutral * [-1, 1, 1])[1]
    neutral = (neutral + neutral[mirror] * [-1, 1, 1]) / 2
    neutral -= neutral[landmarks].mean(axis=0) * [0, 1, 1]
    from_features = KDTree(neutral[landmarks[17:]]).query(neutral)[0]
    nearness = ramp(from_features, 110, 25)

    half = triangles[(neutral[triangles, 0] >= 0).all(axis=1)]
    kept = np.isin(np.arange(len(neutral)), [*landmarks, *rims, *range(SKIN_VERTICES, len(neutral))])
    half = decimate(neutral, half, kept, 1 + 5 * nearness, HALF_VERTICES)
    half_uv = unwrap_half(neutral, half, 1 + 1.2 * nearness)[half] * [0.5, 1]
    triangles = np.vstack([half, mirror[half][:, ::-1]])
    corner_uv = np.vstack([half_uv, half_uv[:, ::-1] * [-1, 1]]) + np.array([0.5, 0])

    used = np.unique(triangles)
    renumber = np.zeros(len(neutral), np.int16)
    renumber[used] = np.arange(len(used))
    return {
        "vertices": neutral[used].astype(np.float32),
        "triangles": renumber[triangles],
        "corner_uv": corner_uv.astype(np.float32),
        "mirror": renumber[mirror[used]],
        "dense": _dense_points(neutral[used], renumber[triangles], renumber[mirror[used]], renumber[landmarks]),
        "is_face": (used < FACE_VERTICES) | (used >= SKIN_VERTICES),
        "expression_names": source["expression_names"],
        **quantised("shape", shapes[1 : 1 + identity_count, used]),
        **quantised("expression", shapes[1 + identity_count :, used]),
    }


def read_faces(path: Path, vertex_count: int) -> list[list[int]]:
    """Return an OBJ's faces among its first vertices."""
    lines = (line.split()[1:] for line in path.read_text().splitlines() if line.startswith("f "))
    faces = ([int(corner.split("/")[0]) - 1 for corner in line] for line in lines)
    return [face for face in faces if max(face) < vertex_count]


def _closed_skin(shapes: Floats, quads: Indices, landmarks: Indices) -> tuple[Floats, Indices, list[int]]:
    """Cut off the shoulders and what lies behind the lids and lips, and cap the eyes and the mouth."""

    def rim_near(point: Floats, reach: float) -> Indices:
        edges = boundary_edges(quads)
        return edges[np.linalg.norm(shapes[0, edges[:, 0]] - point, axis=1) < reach]

    def without(rim: Indices) -> Indices:
        remaining: Indices = quads[~np.isin(quads, rim).any(axis=1)]
        return remaining

    below_cut = shapes[0, :, 1] - (NECK_CUT_MM - NECK_CUT_SLOPE * shapes[0, :, 2])
    quads = quads[below_cut[quads].mean(axis=1) < 0]
    neck, following = rim_near(np.array([0.0, 200.0, 0.0]), 160).T
    shapes[0, neck, 1] -= below_cut[neck]
    for _ in range(4):  # the cut runs across the grid, which leaves teeth
        midpoints = (shapes[:, neck] + shapes[:, following]) / 2
        shapes[:, neck] = midpoints / 2
        shapes[:, following] += midpoints / 2
    caps = []
    rims = neck.tolist()
    for edge_points, bulge in (([37, 38, 40, 41], EYE_BULGE_MM), ([43, 44, 46, 47], EYE_BULGE_MM), ([62, 66], -2)):
        centre = shapes[0, landmarks[edge_points]].mean(axis=0)
        while not np.isin(landmarks, rim := rim_near(centre, 32)).any():
            quads = without(rim)
        middle = shapes[:, landmarks[edge_points]].mean(axis=1, keepdims=True)
        middle[0, 0, 2] -= bulge
        caps.append(np.column_stack([rim[:, ::-1], np.full(len(rim), shapes.shape[1])]))
        rims += rim[:, 0].tolist()
        shapes = np.concatenate([shapes, middle], axis=1)
    return shapes, np.vstack([quads[:, :3], quads[:, [0, 2, 3]], *caps]), rims


def _dense_points(vertices: Floats, triangles: Indices, mirror: Indices, landmarks: Indices) -> Indices:
    """The 68 landmarks, then points spread along the profile, over the face and around the ears."""
    x, y, z = vertices.T
    exposed = np.zeros(len(vertices), bool)
    for pose in (Pose(0), Pose(45), Pose(90), Pose(0, 30)):
        projected = View.framing(pose, np.zeros(3), (1, 1), 1.0).project(vertices)
        exposed |= depth_behind_surface(projected, projected, triangles, 600) < 0.3
    off_the_lines = KDTree(vertices[landmarks[[*range(36, 48), *range(60, 68)]]]).query(vertices)[0] > 6
    regions = (
        ((x == 0) & (y > -100) & (z < 25), 13),
        ((x > 3) & (x < 22) & (y > -25) & (y < 10) & (z < -8), 4),  # the nose's wings
        ((x > 8) & (y > -95) & (z < 60) & (y < 82 - 0.3 * z), 29),
        ((x > 74) & (np.abs(y + 10) < 32) & (z > 75), 7),
    )
    chosen = landmarks.tolist()
    for region, count in regions:
        candidates = np.flatnonzero(region & exposed & off_the_lines)
        for _ in range(count):
            farthest = candidates[KDTree(vertices[chosen]).query(vertices[candidates])[0].argmax()]
            chosen += sorted({farthest, mirror[farthest]})
    return np.array(chosen, np.int16)


def quantised(name: str, modes: Floats) -> dict[str, Array]:
    step = np.abs(modes).max(axis=(1, 2)).clip(1e-6) / 127
    return {
        f"{name}_modes": np.round(modes / step[:, None, None]).astype(np.int8),
        f"{name}_step": step.astype(np.float32),
    }


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    save_trained(options.output, "generic_head", build(options.data / "heads" / "ict"))
