"""A head's expressions and its photos' cameras, for glTF."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from enface.geometry.camera import Camera, View
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Indices, unit

Y_UP = np.array([1.0, -1.0, -1.0])  # from our axes to glTF's, for a head and for a camera alike
METRES = 0.001
UNSIDED_IN_ARKIT = ("browInnerUp", "cheekPuff")  # ARKit moves both sides at once, so these halves have no name there
MIN_FOCAL_PER_OFFSET = 4.0
FLOAT = 5126  # glTF's code


@dataclass(frozen=True, eq=False)
class RigPhoto:
    camera: View
    size: tuple[int, int]
    expression: dict[str, float]


@dataclass(frozen=True, eq=False)
class Rig:
    neutral: Floats  # (V, 3) mm
    expression: dict[str, float]  # the one that the head wears when the file is opened
    photos: list[RigPhoto]


def expression_names() -> list[str]:
    """Return the names of the expression modes: ARKit's where it has one, and otherwise ICT-FaceKit's."""
    return [
        name if name.startswith(UNSIDED_IN_ARKIT) else name.replace("_L", "Left").replace("_R", "Right")
        for name in generic_head().expression_names
    ]


def centred_view(view: View, size: tuple[int, int], points: Floats) -> View:
    """Return the camera aimed at the photo's middle that shows the points (N, 3) most nearly where `view` does.

    glTF has no lens shift, whereas a camera whose focal length is unknown is taken to be aimed at the face.
    """
    from scipy.optimize import least_squares
    from scipy.spatial.transform import Rotation

    centre, target = ((size[0] - 1) / 2, (size[1] - 1) / 2), view.project(points)[:, :2]
    origin = view.project(np.zeros((1, 3)))[:, :2]
    # A small face in a wide photo would be stretched by a short lens, so the camera starts further back.
    focal = max(view.camera.focal, MIN_FOCAL_PER_OFFSET * float(np.linalg.norm(origin - centre)))
    [sight] = Camera(focal, centre).rays(origin)
    facing = Rotation.align_vectors(sight, unit(view.translation))[0].as_matrix() @ view.rotation

    def moved(step: Floats) -> View:
        camera = Camera(focal * math.exp(step[6]), centre)
        position = np.column_stack([origin + step[3:5], [camera.focal / view.pixels_per_mm * math.exp(step[5])]])
        return View(camera, Rotation.from_rotvec(step[:3]).as_matrix() @ facing, camera.unproject(position)[0])

    def misses(step: Floats) -> Floats:
        return np.append((moved(step).project(points)[:, :2] - target) / view.pixels_per_mm, step[6])

    return moved(least_squares(misses, np.zeros(7), x_scale="jac", max_nfev=30).x)


def add_rig(rig: Rig, source: Indices, buffers: dict[str, bytes], tree: dict[str, Any]) -> None:
    """Add the rig to the parts of trimesh's glTF. `source` gives the index in the head of each of its vertices."""
    generic, [mesh] = generic_head(), tree["meshes"]
    mesh["weights"], mesh["extras"] = list(rig.expression.values()), {"targetNames": list(rig.expression)}
    targets = mesh["primitives"][0]["targets"] = []
    for name, offsets in zip(
        rig.expression, (generic.expression_modes[:, source] * Y_UP * METRES).astype("<f4"), strict=True
    ):
        targets.append({"POSITION": len(tree["accessors"])})
        layout = {"bufferView": len(buffers), "componentType": FLOAT, "type": "VEC3", "count": len(offsets)}
        tree["accessors"][name] = {**layout, "min": offsets.min(axis=0).tolist(), "max": offsets.max(axis=0).tolist()}
        buffers[name] = offsets.tobytes()
    for number, photo in enumerate(rig.photos):
        lens, node = _camera(photo, rig.neutral[generic.dense], f"photo {number + 1}")
        tree["scenes"][0]["nodes"].append(len(tree["nodes"]))
        tree["nodes"].append({**node, "camera": number})
        tree.setdefault("cameras", []).append(lens)


def _camera(photo: RigPhoto, points: Floats, name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a photo's glTF camera, and the node that places it."""
    from scipy.spatial.transform import Rotation

    view, (width, height) = centred_view(photo.camera, photo.size, points), photo.size
    distance = float(np.linalg.norm(view.translation)) * METRES
    lens = {
        "aspectRatio": width / height,
        "yfov": 2 * math.atan(height / 2 / view.camera.focal),
        "znear": distance / 10,
        "zfar": distance * 10,
    }
    node = {
        "name": name,
        "rotation": Rotation.from_matrix(Y_UP[:, None] * view.rotation.T * Y_UP).as_quat().tolist(),
        "translation": (view.eye * Y_UP * METRES).tolist(),
        "extras": {"width": width, "height": height, "expression": photo.expression},
    }
    return {"name": name, "type": "perspective", "perspective": lens}, node
