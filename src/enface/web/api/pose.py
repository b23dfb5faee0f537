"""Heads' poses, for an upload."""

from typing import Any

from enface import json_lines as lines
from enface.faces.face import Face
from enface.imaging.video import Clip
from enface.web.api.caller import MAX_VIDEO_FRAMES, Caller
from enface.web.api.fields import Flag, ServedGallery, Upload, new_router

router = new_router()


@router.post("/pose", response_model=list[lines.PoseLine])
def pose(gallery: ServedGallery, caller: Caller, photo: Upload, points: Flag = False) -> Any:
    """Give each head's yaw, pitch and roll."""

    def of_photo(faces: list[Face]) -> list[lines.PoseLine]:
        return [face.as_json(points) for face in faces]

    def of_clip(clip: Clip) -> list[lines.PoseLine]:
        frames = gallery.engine.tracker().through(caller.expect(clip), max_frames=MAX_VIDEO_FRAMES)
        return [each.as_json(points) for faces, _ in frames for each in faces]

    found = gallery.engine.subjects.by_kind(photo.file.read(), of_photo, of_clip)
    return [{"path": photo.filename, **line} for line in found]
