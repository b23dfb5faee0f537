"""Writing a textured head as glTF, OBJ or PLY. All three have y up and face +z."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from enface.errors import BadArgumentError
from enface.head.export.rig import METRES, Y_UP, Rig, add_rig
from enface.head.rendering import TexturedMesh
from enface.imaging.warps import sample
from enface.support.outputs import write_outputs

FORMATS = (".glb", ".obj", ".ply")


def check_head_path(path: Path, rig: bool = False) -> None:
    if path.suffix.lower() not in FORMATS:
        raise BadArgumentError(f"{path.name} must end in one of {', '.join(FORMATS)}")
    if rig and path.suffix.lower() != ".glb":
        raise BadArgumentError(f"only a .glb file holds a rig, and {path.name} isn't one")


def save_mesh(mesh: TexturedMesh, path: Path, inputs: Iterable[Path] = (), rig: Rig | None = None) -> None:
    check_head_path(path, rig is not None)
    files = mesh_files(mesh, path.name, rig)
    write_outputs({path.with_name(name): content for name, content in files.items()}, inputs)


def mesh_files(mesh: TexturedMesh, name: str, rig: Rig | None = None) -> dict[str, bytes]:
    """Return the file of that name, and those that go beside it. glTF is in metres, and the others in mm."""
    import trimesh
    from trimesh.visual import TextureVisuals, material

    suffix, mesh = Path(name).suffix.lower(), replace(mesh, vertices=rig.neutral) if rig else mesh
    if suffix == ".ply":
        uv = np.zeros((len(mesh.vertices), 2))
        uv[mesh.triangles] = mesh.corner_uv
        colours = sample(mesh.texture, uv[None] * mesh.texture.shape[1::-1] - 0.5)[0]
        coloured = trimesh.Trimesh(mesh.vertices * Y_UP, mesh.triangles, vertex_colors=colours, process=False)
        return {name: trimesh.exchange.ply.export_ply(coloured)}

    # These formats give a vertex one texture coordinate, so those on the seam are doubled.
    corners = np.column_stack([mesh.triangles.ravel(), mesh.corner_uv.reshape(-1, 2)])
    distinct, triangles = np.unique(corners, axis=0, return_inverse=True)
    source, picture = distinct[:, 0].astype(int), Image.fromarray(mesh.texture)
    # An OBJ's references end at a space or a #. The suffix keeps the texture from replacing a photo.
    stem = re.sub(r"[^\w.-]", "_", Path(name).stem)
    surface = (
        material.PBRMaterial(
            "skin", baseColorTexture=picture, metallicFactor=0.0, roughnessFactor=0.9, doubleSided=True
        )
        if suffix == ".glb"
        else material.SimpleMaterial(picture, diffuse=[255] * 4, specular=[0, 0, 0, 255], name=f"{stem}_texture")
    )
    split = trimesh.Trimesh(
        mesh.vertices[source] * Y_UP * (METRES if suffix == ".glb" else 1),
        triangles.reshape(-1, 3),
        vertex_normals=mesh.normals[source] * Y_UP,
        visual=TextureVisuals(np.column_stack([distinct[:, 1], 1 - distinct[:, 2]]), surface),
        process=False,
    )
    if suffix == ".glb":
        rigging = partial(add_rig, rig, source) if rig else None
        return {name: trimesh.exchange.gltf.export_glb(split, include_normals=True, buffer_postprocessor=rigging)}
    text, beside = trimesh.exchange.obj.export_obj(split, return_texture=True, mtl_name=f"{stem}.mtl", header=None)
    return {name: text.encode(), **beside}
