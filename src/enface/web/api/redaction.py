"""Copies of an upload in which faces are hidden."""

import io
from pathlib import Path
from typing import Annotated

from fastapi import Form, Response

from enface.imaging.video import Clip, is_video
from enface.redaction.redactor import Redactor
from enface.web.api.caller import Caller
from enface.web.api.fields import Flag, ServedGallery, Upload, new_router
from enface.web.api.files import BINARY, download, returns

router = new_router()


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
