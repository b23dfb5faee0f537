"""The commands, under /api/. They take uploads alone, never a path or an address."""

import io
import zipfile
from collections.abc import Sequence
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, File, Form, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from PIL import Image
from pydantic import TypeAdapter

from enface import json_lines as lines
from enface.gallery.corrections import photo_of
from enface.gallery.gallery import Gallery
from enface.gallery.identification import DEFAULT_TOP
from enface.head.export import mesh_files
from enface.head.reconstruction import MAX_PORTRAIT_SIZE, Head
from enface.imaging.media import read_media
from enface.imaging.video import Clip
from enface.models.fetch import find
from enface.models.manifest import MANIFEST
from enface.recognition.calibration import DEFAULT_RATE
from enface.recognition.tracking import Tracker
from enface.storage.transfer import backup_blocks, person_files
from enface.text import file_stem
from enface.web.fields import refuse_stray_fields
from enface.workflows.videos import tracked_frames

MAX_VIDEO_FRAMES = 3600
BINARY = "application/octet-stream"
FAILURES: dict[int | str, dict[str, Any]] = {"4XX": {"model": lines.FailureLine, "description": "A failure"}}
router = APIRouter(prefix="/api", responses=FAILURES, dependencies=[Depends(refuse_stray_fields)])


async def _gallery(request: Request) -> Gallery:
    gallery: Gallery = request.app.state.gallery
    return gallery


People = Annotated[Gallery, Depends(_gallery)]
Upload = Annotated[UploadFile, File(json_schema_extra={"format": "binary"})]
Uploads = Annotated[list[UploadFile], File(json_schema_extra={"items": {"type": "string", "format": "binary"}})]
Method = Annotated[lines.MethodName | None, Form()]
Rate = Annotated[float, Form(gt=0, lt=1)]
Text = Annotated[str, Form(min_length=1)]
OptionalText = Annotated[str | None, Form()]
FaceNumber = Annotated[int | None, Form(ge=1)]
Flag = Annotated[bool, Form()]
Degrees = Annotated[float, Form(ge=-180, le=180)]
Side = Annotated[int, Form(ge=16, le=MAX_PORTRAIT_SIZE)]
HeadFormat = Annotated[Literal["glb", "obj", "ply"], Form(alias="format", description="An OBJ comes zipped.")]


def _returns(media_type: str) -> dict[str, Any]:
    content = {media_type: {"schema": {"type": "string", "format": "binary"}}}
    failures = {
        "4XX": {
            "description": "A failure",
            "content": {"application/json": {"schema": TypeAdapter(lines.FailureLine).json_schema()}},
        }
    }
    return {"response_class": Response, "responses": {200: {"content": content}, **failures}}


@router.post("/identify", response_model=list[lines.IdentifyLine])
def identify(
    gallery: People,
    photo: Upload,
    method: Method = None,
    false_accept_rate: Rate = DEFAULT_RATE,
    top: Annotated[int, Form(ge=1, le=1000)] = DEFAULT_TOP,
) -> Any:
    """Name each face in a photo or a short video, or say unknown."""
    media, identifier = read_media(photo.file.read()), gallery.identifier(method, false_accept_rate, top)
    if isinstance(media, Clip):
        return _video_lines(photo, media, identifier.tracker())
    return [{"path": photo.filename, **match.as_json()} for match in identifier.one(media)]


@router.post("/pose", response_model=list[lines.PoseLine])
def pose(gallery: People, photo: Upload, points: Flag = False) -> Any:
    """Give each head's yaw, pitch and roll."""
    if isinstance(found := gallery.engine.faces_or_clip(photo.file.read()), Clip):
        return _video_lines(photo, found, gallery.engine.tracker(), points)
    return [{"path": photo.filename, **face.as_json(points)} for face in found]


@router.post("/verify")
def verify(
    gallery: People, a: Upload, b: Upload, method: Method = None, false_accept_rate: Rate = DEFAULT_RATE
) -> lines.VerifyLine:
    """Say whether two photos show one person."""
    return gallery.verify(a.file.read(), b.file.read(), method=method, false_accept_rate=false_accept_rate).as_json()


@router.post("/frontalize", **_returns("image/png"))
def frontalize(
    gallery: People,
    photos: Uploads,
    yaw: Degrees = 0,
    pitch: Degrees = 0,
    size: Side = 640,
    method: Method = None,
    face: FaceNumber = None,
    force: Flag = False,
) -> Response:
    """Show a face from the front, or from any other direction."""
    return _png(
        gallery.engine.frontalize(
            _contents(photos), yaw=yaw, pitch=pitch, size=size, method=method, face=face, force=force
        )
    )


@router.post("/reconstruct", **_returns(BINARY))
def reconstruct(
    gallery: People,
    photos: Uploads,
    ending: HeadFormat = "glb",
    method: Method = None,
    face: FaceNumber = None,
    force: Flag = False,
) -> Response:
    """Fit a textured 3D head."""
    return _head_file(
        gallery.engine.reconstruct(_contents(photos), method=method, face=face, force=force), "head", ending
    )


@router.post("/enroll", response_model=lines.EnrollLine)
def enroll(
    gallery: People,
    name: Text,
    photos: Uploads,
    consent: OptionalText = None,
    expires: OptionalText = None,
    face: FaceNumber = None,
    force: Flag = False,
    method: Method = None,
) -> Any:
    """Add a person, or more photos of one. If any photo can't be used, nothing is stored."""
    return gallery.enroll(
        name, _contents(photos), consent=consent, expires=expires, face=face, force=force, method=method
    ).as_json()


@router.get("/list", response_model=list[lines.PersonLine])
def list_people(gallery: People) -> Any:
    """List the people in the gallery."""
    return [person.as_json() for person in gallery.people()]


@router.post("/rename")
def rename(gallery: People, old: Text, new: Text, force: Flag = False) -> lines.RenameLine:
    """Give a person another name."""
    gallery.rename(old, new, force=force)
    return {"renamed": old, "name": new}


@router.post("/merge")
def merge(gallery: People, old: Text, into: Text, force: Flag = False) -> lines.MergeLine:
    """Move a person's photos to another name of theirs, with both consents and the earlier expiry."""
    return {"merged": old, **gallery.merge(old, into, force=force).as_json()}


@router.post("/forget")
async def forget(request: Request, gallery: People, name: Text, photo: OptionalText = None) -> lines.ForgetLine:
    """Erase a person or one of their photos, and all that was derived from that."""
    if photo is None and "photo" in await request.form():  # an empty field must not widen this to the whole person
        photo = ""
    await run_in_threadpool(gallery.forget, name, photo=photo)
    return {"forgotten": name} if photo is None else {"forgotten": name, "photo": photo}


# These only read, but a name in an address would reach proxies' logs and browsers' history.


@router.post("/photos")
def photos(gallery: People, name: Text) -> list[lines.PhotoLine]:
    """List the photos that are held of a person."""
    return [photo.as_json() for photo in gallery.photos(name)]


@router.post("/photo", **_returns("image/jpeg"))
def photo(gallery: People, name: Text, photo: Text) -> Response:
    """One stored crop."""
    return Response(photo_of(gallery.record(name), photo).picture, media_type="image/jpeg")


@router.post("/export", **_returns(BINARY))
def export(gallery: People, name: Text) -> Response:
    """All that is held about a person, as a ZIP file."""
    return _download(_zipped(person_files(gallery.store, gallery.record(name))), f"{file_stem(name)}.zip")


@router.post("/head", **_returns(BINARY))
def head(gallery: People, name: Text, ending: HeadFormat = "glb") -> Response:
    """An enrolled person's textured 3D head."""
    return _head_file(gallery.head(name), file_stem(name), ending)


@router.post("/portrait", **_returns("image/png"))
def portrait(gallery: People, name: Text, yaw: Degrees = 0, pitch: Degrees = 0, size: Side = 640) -> Response:
    """An enrolled person's head, from any direction."""
    return _png(gallery.head(name, texture_size=512 if size <= 400 else 1024).render(yaw, pitch, size))


@router.get("/backup", **_returns(BINARY))
def backup(gallery: People) -> Response:
    """A consistent copy of the gallery, as an SQLite file."""
    stream = backup_blocks(gallery.store)
    return StreamingResponse(stream, media_type=BINARY, headers=_attachment("gallery.db"))


@router.get("/models", response_model=list[lines.ModelLine])
def models() -> Any:
    """List the pretrained models."""
    return [{**model.as_json(), "present": find(model) is not None} for model in MANIFEST]


def _contents(uploads: Sequence[UploadFile]) -> list[bytes]:
    return [upload.file.read() for upload in uploads]


def _video_lines(upload: UploadFile, clip: Clip, tracker: Tracker, points: bool = False) -> list[dict[str, object]]:
    frames = tracked_frames(clip, tracker, MAX_VIDEO_FRAMES)
    return [{"path": upload.filename, **tracked.as_json(points)} for faces in frames for tracked in faces]


def _png(picture: Image.Image) -> Response:
    picture.save(file := io.BytesIO(), "PNG")
    return Response(file.getvalue(), media_type="image/png")


def _head_file(fitted: Head, stem: str, ending: str) -> Response:
    files = mesh_files(fitted.mesh, name := f"{stem}.{ending}")
    return _download(files[name], name) if len(files) == 1 else _download(_zipped(files), f"{stem}.zip")


def _zipped(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def _download(content: bytes, name: str) -> Response:
    return Response(content, media_type=BINARY, headers=_attachment(name))


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
