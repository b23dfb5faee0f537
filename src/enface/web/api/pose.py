"""Heads' poses, positions and expressions, for an upload or for a camera's frames."""

from functools import partial
from typing import Annotated, Any

from fastapi import Form, Request
from fastapi.concurrency import run_in_threadpool

from enface import json_lines as lines
from enface.expression.lens import MAX_FOV, MIN_FOV
from enface.expression.posed import PosedFace
from enface.expression.posing import PoseOptions
from enface.faces.face import Face
from enface.imaging.video import Clip
from enface.web.api.caller import MAX_VIDEO_FRAMES, Caller
from enface.web.api.fields import Flag, ServedGallery, Upload, new_router
from enface.web.api.live import CameraName, FrameTime, Trackers

FieldOfView = Annotated[float | None, Form(ge=MIN_FOV, le=MAX_FOV, description="The horizontal one, in degrees.")]
router = new_router()


@router.post("/pose", response_model=list[lines.PosedLine])
def pose(
    gallery: ServedGallery,
    caller: Caller,
    photo: Upload,
    points: Flag = False,
    expression: Flag = False,
    fov: FieldOfView = None,
) -> Any:
    """Give each head's angles and position in a photo or a short video, and its expression and gaze."""
    engine = gallery.engine

    def of_photo(faces: list[Face]) -> list[PosedFace]:
        return list(map(engine.poser(PoseOptions(points, expression, fov)).in_photo, faces))

    def of_clip(clip: Clip) -> list[PosedFace]:
        tracker = engine.pose_tracker(points=points, expression=expression, fov=fov)
        return [face for faces in tracker.through(caller.expect(clip), MAX_VIDEO_FRAMES) for face in faces]

    found = engine.subjects.by_kind(photo.file.read(), of_photo, of_clip)
    return [{"path": photo.filename, **face.as_json()} for face in found]


@router.post("/pose/track", response_model=list[lines.PosedLine])
async def track_poses(
    request: Request,
    gallery: ServedGallery,
    camera: CameraName,
    photo: Upload,
    time: FrameTime = None,
    points: Flag = False,
    expression: Flag = False,
    fov: FieldOfView = None,
) -> Any:
    """Give the same for a camera's next frame, with what its earlier frames showed of each person's shape."""
    trackers: Trackers = request.app.state.trackers
    make = partial(gallery.engine.pose_tracker, points=points, expression=expression, fov=fov)
    async with trackers.borrowed((camera, PoseOptions(points, expression, fov)), make) as tracker:
        faces = await run_in_threadpool(lambda: tracker.update(photo.file.read(), time))
    return [face.as_json() for face in faces]
