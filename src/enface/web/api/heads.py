"""3D heads and portraits, from uploads or of an enrolled person."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import Form, Response
from PIL import Image

from enface.errors import BadArgumentError
from enface.head.export.files import check_head_path, model_files
from enface.head.reconstruction import Head
from enface.head.rendering import MAX_PORTRAIT_SIZE
from enface.imaging.encoding import encoded
from enface.support.text import file_stem
from enface.web.api.fields import FaceNumber, Flag, Method, ServedGallery, Text, Uploads, contents, new_router
from enface.web.api.files import BINARY, download, returns, zipped

Degrees = Annotated[float, Form(ge=-180, le=180)]
Side = Annotated[int, Form(ge=16, le=MAX_PORTRAIT_SIZE)]
HeadFormat = Annotated[Literal["glb", "obj", "ply"], Form(alias="format", description="An OBJ comes zipped.")]
router = new_router()


@router.post("/frontalize", **returns("image/png"))
def frontalize(
    gallery: ServedGallery,
    photos: Uploads,
    yaw: Degrees = 0,
    pitch: Degrees = 0,
    size: Side = 640,
    method: Method = None,
    face: FaceNumber = None,
    force: Flag = False,
    as_printed: Flag = False,
) -> Response:
    """Show a face from the front, or from any other direction."""
    picture = gallery.engine.frontalize(
        contents(photos), yaw=yaw, pitch=pitch, size=size, method=method, face=face, force=force, as_printed=as_printed
    )
    return _png(picture)


@router.post("/reconstruct", **returns(BINARY))
def reconstruct(
    gallery: ServedGallery,
    photos: Uploads,
    ending: HeadFormat = "glb",
    method: Method = None,
    face: FaceNumber = None,
    force: Flag = False,
    rig: Flag = False,
    animate: Flag = False,
) -> Response:
    """Fit a textured 3D head. `rig` adds expressions and cameras to a GLB, and `animate` one clip's motion."""
    if animate and not rig:
        raise BadArgumentError("animate goes with rig")
    check_head_path(Path(f"head.{ending}"), rig)
    fitted = gallery.engine.reconstruct(contents(photos), method=method, face=face, force=force, animate=animate)
    return _head_file(fitted, "head", ending, rig)


@router.post("/head", **returns(BINARY))
def head(gallery: ServedGallery, name: Text, ending: HeadFormat = "glb", rig: Flag = False) -> Response:
    """Give an enrolled person's textured 3D head."""
    check_head_path(Path(f"head.{ending}"), rig)
    return _head_file(gallery.head(name), file_stem(name), ending, rig)


@router.post("/portrait", **returns("image/png"))
def portrait(gallery: ServedGallery, name: Text, yaw: Degrees = 0, pitch: Degrees = 0, size: Side = 640) -> Response:
    """Show an enrolled person's head from any direction."""
    return _png(gallery.head(name, texture_size=512 if size <= 400 else 1024).render(yaw, pitch, size))


def _png(picture: Image.Image) -> Response:
    return Response(encoded(picture, "PNG"), media_type="image/png")


def _head_file(fitted: Head, stem: str, ending: str, rig: bool) -> Response:
    files = model_files(fitted.model, name := f"{stem}.{ending}", rig)
    return download(files[name], name) if len(files) == 1 else download(zipped(files), f"{stem}.zip")
