"""Writing a textured head as glTF, OBJ or PLY. All three have y up and face +z."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from enface.errors import BadArgumentError
from enface.head.export.gltf import glb_of
from enface.head.export.model import Y_UP, Model, split_at_seams
from enface.head.parts import joined
from enface.imaging.warps import sample
from enface.support.outputs import write_outputs

FORMATS = (".glb", ".obj", ".ply")


def check_head_path(path: Path, rig: bool = False) -> None:
    if path.suffix.lower() not in FORMATS:
        raise BadArgumentError(f"{path.name} must end in one of {', '.join(FORMATS)}")
    if rig and path.suffix.lower() != ".glb":
        raise BadArgumentError(f"only a .glb file holds a rig, and {path.name} isn't one")


def save_model(model: Model, path: Path, inputs: Iterable[Path] = (), rig: bool = False) -> None:
    check_head_path(path, rig)
    files = model_files(model, path.name, rig)
    write_outputs({path.with_name(name): content for name, content in files.items()}, inputs)


def model_files(model: Model, name: str, rig: bool = False) -> dict[str, bytes]:
    """Return the file of that name, and those that go beside it. glTF is in metres, and the others in mm."""
    match Path(name).suffix.lower():
        case ".glb":
            return {name: glb_of(model, rig)}
        case ".ply":
            return {name: _ply_of(model)}
        case _:
            return _obj_files(model, name)


def _ply_of(model: Model) -> bytes:
    import trimesh

    mesh = joined(model.meshes.values())
    uv = np.zeros((len(mesh.vertices), 2))
    uv[mesh.triangles] = mesh.corner_uv
    colours = sample(mesh.texture, uv[None] * mesh.texture.shape[1::-1] - 0.5)[0]
    coloured = trimesh.Trimesh(mesh.vertices * Y_UP, mesh.triangles, vertex_colors=colours, process=False)
    coloured.remove_unreferenced_vertices()
    return bytes(trimesh.exchange.ply.export_ply(coloured))


def _obj_files(model: Model, name: str) -> dict[str, bytes]:
    import trimesh
    from trimesh.visual import TextureVisuals, material

    # An OBJ's references end at a space or a #. The suffix keeps the texture from replacing a photo.
    stem = re.sub(r"[^\w.-]", "_", Path(name).stem)
    picture = Image.fromarray(model.texture)
    surface = material.SimpleMaterial(picture, diffuse=[255] * 4, specular=[0, 0, 0, 255], name=f"{stem}_texture")
    scene = trimesh.Scene()
    for part, mesh in model.meshes.items():
        source, triangles, uv = split_at_seams(mesh)
        split = trimesh.Trimesh(
            mesh.vertices[source] * Y_UP,
            triangles,
            vertex_normals=mesh.normals[source] * Y_UP,
            visual=TextureVisuals(np.column_stack([uv[:, 0], 1 - uv[:, 1]]), surface),
            metadata={"name": part},
            process=False,
        )
        scene.add_geometry(split, geom_name=part)
    text, beside = trimesh.exchange.obj.export_obj(scene, return_texture=True, mtl_name=f"{stem}.mtl", header=None)
    return {name: text.encode(), **beside}
