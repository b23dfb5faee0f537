"""A head as binary glTF 2.0. trimesh writes neither morph targets nor animations."""

import json
import struct
from collections import defaultdict
from typing import Any

import numpy as np
from PIL import Image

from enface.head.export.cameras import photo_camera
from enface.head.export.model import METRES, Y_UP, Model, split_at_seams
from enface.head.expressions import expression_names
from enface.head.motion import Motion
from enface.head.parts import Part
from enface.imaging.encoding import encoded
from enface.models.generic_head import generic_head
from enface.support.arrays import Array, Floats, Indices

# The specification's codes.
COMPONENTS = {"<f4": 5126, "<u4": 5125}
VERTICES = 34962
INDICES = 34963
ROUGHNESS = {"skin": 0.9, "eyeLeft": 0.2, "eyeRight": 0.2}  # the other parts are moist
MOIST = 0.6


class Document:
    """The file's lists of objects, which refer to each other by index, and its one buffer."""

    def __init__(self) -> None:
        self._lists: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._buffer = bytearray()

    def add(self, kind: str, **fields: Any) -> int:
        self._lists[kind].append(fields)
        return len(self._lists[kind]) - 1

    def add_bytes(self, content: bytes, **fields: Any) -> int:
        start = len(self._buffer)
        self._buffer += content + bytes(-len(content) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(content), **fields)

    def add_array(self, values: Array, **fields: Any) -> int:
        """Add numbers (N,) or vectors (N, D), and return their accessor."""
        rows = values.astype("<f4" if values.dtype.kind == "f" else "<u4").reshape(len(values), -1)
        return self.add(
            "accessors",
            bufferView=self.add_bytes(rows.tobytes(), **fields),
            componentType=COMPONENTS[rows.dtype.str],
            type="SCALAR" if values.ndim == 1 else f"VEC{rows.shape[1]}",
            count=len(rows),
            min=rows.min(axis=0).tolist(),
            max=rows.max(axis=0).tolist(),
        )

    def as_glb(self) -> bytes:
        tree = {"asset": {"version": "2.0", "generator": "enface"}, "scene": 0, **self._lists}
        text = json.dumps({**tree, "buffers": [{"byteLength": len(self._buffer)}]}, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self._buffer), b"BIN") + self._buffer
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def glb_of(model: Model, rig: bool) -> bytes:
    """Return the file. A rig has the expressions as morph targets, the photos' cameras, and any motion."""
    document = Document()
    image = document.add_bytes(encoded(Image.fromarray(model.texture), "PNG"))
    document.add("textures", source=document.add("images", bufferView=image, mimeType="image/png"))
    targets_of_nodes = {}
    for name, part in model.parts.items():
        targets = _targets_that_move(part) if rig else np.zeros(0, int)
        node = document.add("nodes", name=name, mesh=_add_mesh(document, model, name, targets))
        targets_of_nodes[node] = targets
    roots = [document.add("nodes", name="head", children=list(targets_of_nodes))]
    if rig:
        points = model.parts["skin"].neutral[generic_head().dense]
        for number, photo in enumerate(model.photos, 1):
            lens, node_fields = photo_camera(photo, points, f"photo {number}")
            roots.append(document.add("nodes", **node_fields, camera=document.add("cameras", **lens)))
        if model.motion is not None:
            _add_animation(document, model.motion, roots[0], targets_of_nodes)
    document.add("scenes", nodes=roots)
    return document.as_glb()


def _targets_that_move(part: Part) -> Indices:
    return np.flatnonzero(part.targets.any(axis=(1, 2)))


def _add_mesh(document: Document, model: Model, name: str, targets: Indices) -> int:
    """Add a part with these morph targets. One that has none is added wearing the expression."""
    part = model.parts[name]
    mesh = part.wearing({} if len(targets) else model.expression, model.texture)
    source, triangles, uv = split_at_seams(mesh)

    def add_points(points: Floats) -> int:
        return document.add_array(points[source] * Y_UP * METRES, target=VERTICES)

    surface = {"baseColorTexture": {"index": 0}, "metallicFactor": 0.0, "roughnessFactor": ROUGHNESS.get(name, MOIST)}
    primitive: dict[str, Any] = {
        "attributes": {
            "POSITION": add_points(mesh.vertices),
            "NORMAL": document.add_array(mesh.normals[source] * Y_UP, target=VERTICES),
            "TEXCOORD_0": document.add_array(uv, target=VERTICES),
        },
        "indices": document.add_array(triangles.ravel(), target=INDICES),
        "material": document.add("materials", name=name, pbrMetallicRoughness=surface, doubleSided=True),
    }
    if not len(targets):
        return document.add("meshes", name=name, primitives=[primitive])
    primitive["targets"] = [{"POSITION": add_points(offsets)} for offsets in part.targets[targets]]
    names = [expression_names()[target] for target in targets]
    weights = [model.expression[each] for each in names]
    return document.add("meshes", name=name, primitives=[primitive], weights=weights, extras={"targetNames": names})


def _add_animation(document: Document, motion: Motion, head: int, targets_of_nodes: dict[int, Indices]) -> None:
    """Add the motion, from time 0 and about the head's usual place, so that it stays where a viewer looks."""
    from scipy.spatial.transform import Rotation

    turns = Rotation.from_matrix(Y_UP[:, None] * motion.rotations * Y_UP).as_quat()
    # A quaternion and its negative are one rotation, but a player that blends across the two spins the head.
    turns[1:] *= np.cumprod(np.where((turns[1:] * turns[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    shifts = (motion.positions - np.median(motion.positions, axis=0)) * Y_UP * METRES
    tracks = {(head, "rotation"): turns, (head, "translation"): shifts}
    tracks |= {(node, "weights"): motion.weights[:, targets].ravel() for node, targets in targets_of_nodes.items()}
    times = document.add_array(motion.times - motion.times[0])
    document.add(
        "animations",
        name="clip",
        samplers=[{"input": times, "output": document.add_array(values)} for values in tracks.values()],
        channels=[
            {"sampler": index, "target": {"node": node, "path": path}} for index, (node, path) in enumerate(tracks)
        ],
    )
