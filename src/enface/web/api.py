"""The commands, under /api/. They take uploads alone, never a path or an address."""

import io
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, File, Form, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from PIL import Image

from enface.errors import ClipTooLongError
from enface.faces.finder import find_faces
from enface.gallery.gallery import DEFAULT_TOP, Gallery, check_question
from enface.storage.transfer import person_files
from enface.head.export import mesh_files
from enface.head.reconstruction import MAX_PORTRAIT_SIZE, Head
from enface.imaging.video import is_video
from enface.recognition.calibration import DEFAULT_RATE
from enface.models.fetch import find
from enface.models.manifest import MANIFEST
from enface.workflows import heads, verifying
from enface.workflows.videos import Moment, names_in_video, poses_in_video
from enface.text import file_stem
from enface.web import schemas

MAX_VIDEO_FRAMES = 3600
BINARY = "application/octet-stream"
FAILURES: dict[int | str, dict[str, Any]] = {"4XX": {"model": schemas.Failure, "description": "A failure"}}
router = APIRouter(prefix="/api", responses=FAILURES)


async def _gallery(request: Request) -> Gallery:
    gallery: Gallery = request.app.state.gallery
    return gallery


People = Annotated[Gallery, Depends(_gallery)]
Upload = Annotated[UploadFile, File(json_schema_extra={"format": "binary"})]
Uploads = Annotated[list[UploadFile], File(json_schema_extra={"items": {"type": "string", "format": "binary"}})]
Method = Annotated[schemas.MethodName | None, Form()]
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
            "content": {"application/json": {"schema": schemas.Failure.model_json_schema()}},
        }
    }
    return {"response_class": Response, "responses": {200: {"content": content}, **failures}}


@router.post("/identify", response_model=list[schemas.IdentifyLine], response_model_exclude_unset=True)
def identify(
    gallery: People,
    photo: Upload,
    method: Method = None,
    false_accept_rate: Rate = DEFAULT_RATE,
    top: Annotated[int, Form(ge=1, le=1000)] = DEFAULT_TOP,
) -> Any:
    """Name each face in a photo or a short video, or say unknown."""
    content = photo.file.read()
    if not is_video(content):
        matches = gallery.identify(content, method=method, false_accept_rate=false_accept_rate, top=top)
        return [{"path": photo.filename, **match.as_json()} for match in matches]
    check_question(false_accept_rate, top)
    return _video_lines(photo, names_in_video(photo.file, gallery, gallery.choice(method), false_accept_rate, top))


@router.post("/pose", response_model=list[schemas.PoseLine], response_model_exclude_unset=True)
def pose(photo: Upload, points: Flag = False) -> Any:
    """Give each head's yaw, pitch and roll."""
    if is_video(content := photo.file.read()):
        return _video_lines(photo, poses_in_video(photo.file), points=points)
    return [{"path": photo.filename, **face.as_json(points)} for face in find_faces(content)]


@router.post("/verify", response_model=schemas.Verdict)
def verify(gallery: People, a: Upload, b: Upload, method: Method = None, false_accept_rate: Rate = DEFAULT_RATE) -> Any:
    """Say whether two photos show one person."""
    choice = gallery.choice(method)
    return verifying.verify(
        *_contents([a, b]),
        method=choice.name,
        false_accept_rate=false_accept_rate,
        descriptor=choice.descriptor,
    ).as_json()


@router.post("/frontalize", **_returns("image/png"))
def frontalize(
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
        heads.frontalize(_contents(photos), yaw=yaw, pitch=pitch, size=size, method=method, face=face, force=force)
    )


@router.post("/reconstruct", **_returns(BINARY))
def reconstruct(
    photos: Uploads,
    ending: HeadFormat = "glb",
    method: Method = None,
    face: FaceNumber = None,
    force: Flag = False,
) -> Response:
    """Fit a textured 3D head."""
    return _head_file(heads.reconstruct(_contents(photos), method=method, face=face, force=force), "head", ending)


@router.post("/enroll", response_model=schemas.Enrolled)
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


@router.get("/list", response_model=list[schemas.Person], response_model_exclude_unset=True)
def list_people(gallery: People) -> Any:
    """List the people in the gallery."""
    return [person.as_json() for person in gallery.people()]


@router.post("/rename", response_model=schemas.Renamed)
def rename(gallery: People, old: Text, new: Text) -> Any:
    """Give a person another name."""
    gallery.rename(old, new)
    return {"renamed": old, "name": new}


@router.post("/forget", response_model=schemas.Forgotten)
def forget(gallery: People, name: Text) -> Any:
    """Erase a person, and all that was derived from them."""
    gallery.forget(name)
    return {"forgotten": name}


# These three only read, but a name in an address would reach proxies' logs and browsers' history.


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

    def blocks() -> Iterator[bytes]:
        with tempfile.TemporaryDirectory() as scratch:
            gallery.backup(Path(scratch) / "gallery.db")
            with (Path(scratch) / "gallery.db").open("rb") as file:
                yield b""
                yield from iter(lambda: file.read(2**20), b"")

    next(stream := blocks())  # so that a failure comes before the headers do
    return StreamingResponse(stream, media_type=BINARY, headers=_attachment("gallery.db"))


@router.get("/models", response_model=list[schemas.Model])
def models() -> Any:
    """List the pretrained models."""
    return [{**model.as_json(), "present": find(model) is not None} for model in MANIFEST]


def _contents(uploads: Sequence[UploadFile]) -> list[bytes]:
    return [upload.file.read() for upload in uploads]


def _video_lines(upload: UploadFile, moments: Iterable[Moment[Any]], **detail: bool) -> list[dict[str, object]]:
    read = list(islice(moments, MAX_VIDEO_FRAMES + 1))
    if len(read) > MAX_VIDEO_FRAMES:
        raise ClipTooLongError(f"the API takes videos of up to {MAX_VIDEO_FRAMES} frames; the command takes any length")
    return [
        {"path": upload.filename, **moment.as_json(track), **found.as_json(**detail)}
        for moment in read
        for track, found in moment.tracks.items()
    ]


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
