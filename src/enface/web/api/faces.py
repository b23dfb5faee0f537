"""Names, poses, embeddings and redacted copies for an upload, and the models that give them."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from fastapi import Form, Response

from enface import json_lines as lines
from enface.gallery.identification import DEFAULT_TOP
from enface.imaging.media import read_media
from enface.imaging.video import Clip, is_video
from enface.models.fetch import find
from enface.models.manifest import MANIFEST
from enface.recognition.calibration import DEFAULT_RATE
from enface.recognition.tracking import Tracked, Tracker
from enface.redaction.redactor import Redactor
from enface.video.backdating import tracked_frames
from enface.web.api.caller import MAX_VIDEO_FRAMES, Caller
from enface.web.api.fields import Flag, Method, Rate, ServedGallery, Text, Top, Upload, new_router
from enface.web.api.files import BINARY, download, returns

router = new_router()


@router.post("/identify", response_model=list[lines.IdentifyLine])
def identify(
    gallery: ServedGallery,
    caller: Caller,
    photo: Upload,
    method: Method = None,
    false_accept_rate: Rate = DEFAULT_RATE,
    top: Top = DEFAULT_TOP,
) -> Any:
    """Name each face in a photo or a short video, or say unknown."""
    media, identifier = (
        read_media(photo.file.read()),
        gallery.identifier(method, caller.allowed(false_accept_rate), top),
    )
    if isinstance(media, Clip):
        matches = [each.match for each in _tracked(caller.expect(media), identifier.tracker()) if each.match]
    else:
        matches = identifier.one(media)
    return [{"path": photo.filename, **caller.told(match).as_json()} for match in matches]


@router.post("/pose", response_model=list[lines.PoseLine])
def pose(gallery: ServedGallery, caller: Caller, photo: Upload, points: Flag = False) -> Any:
    """Give each head's yaw, pitch and roll."""
    found = gallery.engine.faces_or_clip(photo.file.read())
    faces = _tracked(caller.expect(found), gallery.engine.tracker()) if isinstance(found, Clip) else found
    return [{"path": photo.filename, **face.as_json(points)} for face in faces]


@router.post("/embed", response_model=list[lines.EmbeddingLine])
def embed(gallery: ServedGallery, photo: Upload) -> Any:
    """Give a unit vector for each face in a photo."""
    return [{"path": photo.filename, **each.as_json()} for each in gallery.engine.embed(photo.file.read())]


@router.post("/redact", **returns(BINARY))
def redact(
    gallery: ServedGallery,
    caller: Caller,
    photo: Upload,
    keep: Annotated[list[str], Form(default_factory=list, description="Someone who stays visible.")],
    keep_enrolled: Flag = False,
) -> Response:
    """Give a copy of a photo or a short video, in its own format, with every other face hidden."""
    redactor, content, path = Redactor(gallery, keep, keep_enrolled), photo.file.read(), Path(photo.filename or "copy")
    redactor.copy(
        caller.expect(Clip(content), readings=2) if is_video(content) else content, path, copy := io.BytesIO()
    )
    return download(copy.getvalue(), path.name)


@router.post("/verify")
def verify(
    gallery: ServedGallery, a: Upload, b: Upload, method: Method = None, false_accept_rate: Rate = DEFAULT_RATE
) -> lines.VerifyLine:
    """Say whether two photos show one person."""
    return gallery.verify(a.file.read(), b.file.read(), method=method, false_accept_rate=false_accept_rate).as_json()


@router.post("/verify_as")
def verify_as(
    gallery: ServedGallery,
    caller: Caller,
    photo: Upload,
    name: Text,
    method: Method = None,
    false_accept_rate: Rate = DEFAULT_RATE,
) -> lines.VerifyLine:
    """Say whether a photo shows an enrolled person."""
    rate = caller.allowed(false_accept_rate)
    line = gallery.verify_as(photo.file.read(), name, method=method, false_accept_rate=rate).as_json()
    caller.count(line["reason"])
    return {**line, "score": None} if caller.only_identifies and not line["same"] else line


@router.get("/models", response_model=list[lines.ModelLine])
def models() -> Any:
    """List the pretrained models."""
    return [{**model.as_json(), "present": find(model) is not None} for model in MANIFEST]


def _tracked(clip: Clip, tracker: Tracker) -> Iterator[Tracked]:
    return (tracked for faces in tracked_frames(clip, tracker, MAX_VIDEO_FRAMES) for tracked in faces)
