"""The command that gives heads' poses, positions and expressions."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from enface.cli import options as opt
from enface.cli.inputs import media_at
from enface.cli.live import following, live_address
from enface.cli.output import Output, reporting
from enface.errors import PhotoError

if TYPE_CHECKING:
    from enface.engine import Engine
    from enface.expression.posed import PosedFace
    from enface.expression.posing import PoseOptions
    from enface.workflows.drawing import Drawings


def pose(
    sources: opt.Sources,
    expression: Annotated[bool, Option("--expression", help="Add the expression's weights and the gaze.")] = False,
    points: Annotated[bool, Option("--points", help="Add the 68 landmarks and the irises.")] = False,
    fov: Annotated[
        float | None, Option(metavar="DEGREES", help="The camera's horizontal field of view; else EXIF's, or 60.")
    ] = None,
    min_face: opt.MinFace = None,
    draw: opt.Draw = None,
    landmarks: opt.Landmarks = None,
    as_json: opt.Json = False,
    as_csv: opt.Csv = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
    scheduler: opt.Scheduler = None,
) -> None:
    """Give each head's angles and position, and its expression and gaze."""
    from enface.expression.posing import PoseOptions
    from enface.workflows.drawing import Drawings

    with reporting(as_json, as_csv) as output:
        options = PoseOptions(points, expression, fov)
        engine = opt.engine_for(jobs, device, scheduler=scheduler, landmarks=landmarks, min_face=min_face)
        if address := live_address(sources, draw=draw, landmarks=landmarks, scheduler=scheduler):
            _pose_live(output, engine, options, address)
            return
        paths = [Path(each) for each in sources]
        media = media_at(output, paths)
        _pose_files(output, engine, options, media, Drawings(draw, [*paths, *media]) if draw else None)


def _pose_live(output: Output, engine: "Engine", options: "PoseOptions", address: str) -> None:
    from enface.cli.pose_table import columns_for

    output.columns = columns_for(options, output.is_csv, has_video=True)
    tracker = engine.pose_tracker(**vars(options))
    with following(address, output) as source:
        for frame in source.frames():
            _write_faces(output, source.name, tracker.follow_live(frame))


def _pose_files(
    output: Output, engine: "Engine", options: "PoseOptions", paths: Sequence[Path], drawings: "Drawings | None"
) -> None:
    from enface.batches import Failure
    from enface.cli.pose_table import columns_for
    from enface.imaging.video import Clip, is_video
    from enface.workflows.batches import read_pipes, sources_of
    from enface.workflows.posing import pose_photos

    pipes = read_pipes(engine, paths)
    if not output.is_json:
        output.columns = columns_for(options, output.is_csv, any(map(is_video, sources_of(paths, pipes))))
    for path, found in zip(paths, pose_photos(engine, sources_of(paths, pipes), options, len(paths)), strict=True):
        try:
            if isinstance(found, Failure):
                output.failure(found.error, path)
            elif isinstance(found, Clip):
                frames = engine.pose_tracker(**vars(options)).through(found)
                _write_file(output, path, drawings.video(path, found, frames) if drawings else frames)
            else:
                _write_file(output, path, [found])
                if drawings:
                    numbers = range(1, len(found) + 1) if len(found) > 1 else ()
                    drawings.photo(path, pipes.get(path, path), found, numbers)
        except PhotoError as error:
            output.failure(error, path)


def _write_file(output: Output, path: Path, frames: Iterable[Sequence["PosedFace"]]) -> None:
    has_face = False
    for faces in frames:
        _write_faces(output, str(path), faces)
        has_face = has_face or bool(faces)
    output.succeeded = True
    if not has_face:
        output.remark(f"{path}: no face")


def _write_faces(output: Output, source: str, faces: Sequence["PosedFace"]) -> None:
    """Write the faces of one photo or frame."""
    from enface.cli.pose_table import cells_of

    for number, face in enumerate(faces, 1):
        line = face.as_json()
        cells = {} if output.is_json else cells_of(line)
        output.result({"path": source, **line}, None, face=number if face.track is None else None, **cells)
