"""Names and embeddings for an upload, and the models that give them."""

from collections.abc import Sequence
from typing import Any

from enface import json_lines as lines
from enface.gallery.identification import DEFAULT_TOP
from enface.imaging.video import Clip
from enface.models.fetch import find
from enface.models.manifest import MANIFEST
from enface.recognition.calibration import DEFAULT_RATE
from enface.recognition.decision import AnyMatch
from enface.video.backdating import tracked_frames
from enface.web.api.caller import MAX_VIDEO_FRAMES, Caller
from enface.web.api.fields import Method, Rate, ServedGallery, Text, Top, Upload, new_router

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
    identifier = gallery.identifier(method, caller.allowed(false_accept_rate), top)

    def of_clip(clip: Clip) -> Sequence[AnyMatch]:
        frames = tracked_frames(caller.expect(clip), identifier.tracker(), MAX_VIDEO_FRAMES)
        return [each.match for faces in frames for each in faces if each.match]

    matches = gallery.engine.subjects.by_kind(photo.file.read(), identifier.together, of_clip)
    return [{"path": photo.filename, **caller.told(match.as_json())} for match in matches]


@router.post("/embed", response_model=list[lines.EmbeddingLine])
def embed(gallery: ServedGallery, photo: Upload) -> Any:
    """Give a unit vector for each face in a photo."""
    return [{"path": photo.filename, **each.as_json()} for each in gallery.engine.embed(photo.file.read())]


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
    verdict = gallery.verify_as(photo.file.read(), name, method=method, false_accept_rate=rate)
    return caller.told_of_claim(verdict.as_json())


@router.get("/models", response_model=list[lines.ModelLine])
def models() -> Any:
    """List the pretrained models."""
    return [{**model.as_json(), "present": find(model) is not None} for model in MANIFEST]
