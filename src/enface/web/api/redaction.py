"""Copies of an upload in which faces are hidden, and their plans."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NotRequired

import numpy as np
from fastapi import File, Form, Response, UploadFile
from typing_extensions import TypedDict

from enface.errors import BadPlanError
from enface.imaging.reading import read_photo
from enface.imaging.video import Clip, Frame
from enface.json_lines import Cover, PlanLine
from enface.redaction.choice import Choice
from enface.redaction.plan import Media, Place
from enface.redaction.redactor import Redactor, media_of
from enface.support.arrays import Pixels
from enface.web.api.caller import Caller
from enface.web.api.fields import Flag, ServedGallery, Upload, new_router
from enface.web.api.files import BINARY, download, returns
from enface.web.api.pictures import PICTURE_SIDE, data_url, jpeg

EVEN_STILLS = 120  # of a video, and as many again for the tracks that fall between them
STILL_SIDE = 960
router = new_router()

Keep = Annotated[list[str], Form(default_factory=list, description="Someone who stays visible.")]
Hide = Annotated[list[str], Form(default_factory=list, description="Someone who alone is hidden.")]
PlanFile = Annotated[
    UploadFile | None, File(description="Cover exactly what this plan says.", json_schema_extra={"format": "binary"})
]


class Still(TypedDict):
    picture: str  # a data URL of the upright photo or frame, with nothing covered
    size: list[int]  # the width and the height that the plan's boxes refer to
    frame: NotRequired[int]
    time: NotRequired[float]


class Planned(TypedDict):
    plan: list[PlanLine]
    doubtful: list[PlanLine]  # what may be a face, and is left bare
    unsure: list[str]  # who was named, but not surely enough to be kept
    stills: list[Still]


@router.post("/redact", **returns(BINARY))
def redact(
    gallery: ServedGallery,
    caller: Caller,
    photo: Upload,
    keep: Keep,
    hide: Hide,
    keep_enrolled: Flag = False,
    cover: Annotated[Cover, Form()] = Cover.blur,
    plan: PlanFile = None,
) -> Response:
    """Give a copy of a photo or a short video, in its own format, with faces hidden."""
    redactor = Redactor(gallery.engine, Choice(gallery, keep, keep_enrolled, hide), cover)
    media = media_of(photo.file.read())
    if isinstance(media, Clip):
        caller.expect(media, readings=1 if plan else 2)
    if plan:
        plans = list(redactor.given_plans(plan.file.read()).values())
        if len(plans) != 1:
            raise BadPlanError(f"the plan must be for one file, and is for {len(plans)}")
        followed = plans[0]
        followed.check_fit(media)
    else:
        followed = redactor.plan(media)
    name = _name_of(photo)
    copy = io.BytesIO()
    redactor.copy(media, followed, name, copy)
    return download(copy.getvalue(), name)


@router.post("/preview/redact")
def preview_redact(
    gallery: ServedGallery, caller: Caller, photo: Upload, keep: Keep, hide: Hide, keep_enrolled: Flag = False
) -> Planned:
    """Give the plan for a photo or a short video, with pictures to check it by."""
    redactor = Redactor(gallery.engine, Choice(gallery, keep, keep_enrolled, hide))
    media = media_of(photo.file.read())
    plan = redactor.plan(caller.expect(media, readings=2) if isinstance(media, Clip) else media)
    name = _name_of(photo)
    return Planned(
        plan=list(plan.as_json(name)),
        doubtful=[place.as_json(name) for place in plan.doubtful],
        unsure=list(plan.unsure),
        stills=_stills(media, [*plan.places, *plan.doubtful]),
    )


def _name_of(upload: UploadFile) -> str:
    return Path(upload.filename or "").name or "copy"


def _stills(media: Media, places: Sequence[Place]) -> list[Still]:
    if not isinstance(media, Clip):
        return [_still(read_photo(media).pixels, PICTURE_SIDE)]
    wanted = set(np.linspace(0, media.count_frames() - 1, EVEN_STILLS).round().astype(int).tolist())
    tracks: dict[int | None, list[int]] = {}
    for place in places:
        tracks.setdefault(place.track, []).extend(place.frames or ())
    for frames in tracks.values():
        if wanted.isdisjoint(frames) and len(wanted) < 2 * EVEN_STILLS:
            wanted.add(frames[len(frames) // 2])
    stills = []
    for frame in media.frames():
        if frame.number in wanted:
            stills.append(_still_of_frame(frame))
    # The count may include packets that give no picture, and an added cover lasts only to the last still.
    if frame.number not in wanted:
        stills.append(_still_of_frame(frame))
    return stills


def _still_of_frame(frame: Frame) -> Still:
    return {**_still(frame.pixels, STILL_SIDE), "frame": frame.number, "time": round(frame.time, 3)}


def _still(pixels: Pixels, side: int) -> Still:
    return Still(picture=data_url(jpeg(pixels, side)), size=[pixels.shape[1], pixels.shape[0]])
