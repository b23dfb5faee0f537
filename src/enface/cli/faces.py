"""The commands that find, name and compare faces."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from enface.cli import options as opt
from enface.cli.output import ANGLES, Column, Output, reporting
from enface.errors import BadArgumentError, PhotoError

if TYPE_CHECKING:
    from enface.workflows.batches import FileResult

WHERE = [Column("track", 5, 0), Column("time", 7, 2), Column("path")]


def identify(
    paths: opt.Paths,
    gallery: opt.GalleryAt = None,
    method: opt.Method = None,
    false_accept_rate: opt.Rate = 0.01,
    top: Annotated[int, Option(min=1, metavar="K", help="How many candidates to list.")] = 5,
    draw: opt.Draw = None,
    landmarks: opt.Landmarks = None,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    as_csv: opt.Csv = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
    scheduler: opt.Scheduler = None,
) -> None:
    """Name each face, or say unknown."""
    from enface.gallery.gallery import Gallery
    from enface.workflows.batches import identify_files

    verdict = [
        Column("name", 18, absent="unknown"),
        Column("score", 6, 2),
        Column("threshold", 9, 2),
        Column("method", 11),
    ]
    with reporting(as_json, as_csv, [*verdict, *ANGLES, *WHERE]) as output:
        engine = opt.engine_for(jobs, device, descriptor, scheduler, landmarks)
        with Gallery(gallery, engine=engine, must_exist=True) as people:
            media = media_at(output, paths)
            _report(output, identify_files(people.identifier(method, false_accept_rate, top), media), draw, False)


def pose(
    paths: opt.Paths,
    points: Annotated[bool, Option("--points", help="Add the 68 landmarks, to the JSON and the drawings.")] = False,
    draw: opt.Draw = None,
    landmarks: opt.Landmarks = None,
    as_json: opt.Json = False,
    as_csv: opt.Csv = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
    scheduler: opt.Scheduler = None,
) -> None:
    """Give each head's yaw, pitch and roll."""
    from enface.workflows.batches import pose_files

    columns = [*ANGLES, Column("box", 24), *WHERE, *[Column("points")] * points]
    with reporting(as_json, as_csv, columns) as output:
        engine = opt.engine_for(jobs, device, scheduler=scheduler, landmarks=landmarks)
        _report(output, pose_files(engine, media_at(output, paths)), draw, points)


def verify(
    first: Annotated[Path, Argument(metavar="A", readable=False)],
    second: Annotated[Path, Argument(metavar="B", readable=False)],
    gallery: Annotated[
        str | None, Option("--gallery", "-g", metavar="FILE", help="Use this gallery's calibration.")
    ] = None,
    method: opt.Method = None,
    false_accept_rate: opt.Rate = 0.01,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Say whether two photos show one person."""
    from enface.gallery.gallery import Gallery

    with reporting(as_json) as output:
        engine = opt.engine_for(jobs, device, descriptor)
        # A descriptor of the user's own has no thresholds but a gallery's.
        location = gallery if gallery or engine.settings.descriptor else ":memory:"
        with Gallery(location, engine=engine, must_exist=bool(gallery)) as calibrated:
            verdict = calibrated.verify(first, second, method=method, false_accept_rate=false_accept_rate)
        answer = "The same person" if verdict.same else "Not shown to be the same person"
        output.result(
            verdict.as_json(),
            f"{answer}: score {verdict.score:.2f}, threshold {verdict.threshold:.2f}, {verdict.method}",
        )


def media_at(output: Output, paths: list[Path]) -> list[Path]:
    """Return the photos and videos that the paths name or hold, and say which files were passed over."""
    from enface.imaging.folders import media_in

    found = list(media_in(paths, passed_over := Counter[str]()))
    output.passed_over(passed_over)
    if not found:
        raise BadArgumentError(f"there are no photos or videos in {', '.join(map(str, paths))}")
    return found


def _report(output: Output, results: Iterator["FileResult"], draw: Path | None, points: bool) -> None:
    from enface.workflows.batches import FailedResult, PhotoResult
    from enface.workflows.drawing import Drawings

    drawings, detail = Drawings(draw, points) if draw else None, {"points": True} if points else {}
    for result in results:
        try:
            if isinstance(result, FailedResult):
                output.failure(result.error, result.path)
                continue
            path, faces = str(result.path), 0
            if isinstance(result, PhotoResult):
                for found in result.found:
                    output.result({"path": path, **found.as_json(**detail)})
                    faces += 1
                if drawings:
                    drawings.photo(result.path, result.found)
            else:
                for frame in drawings.video(result.path, result.clip, result.frames) if drawings else result.frames:
                    for tracked in frame:
                        output.result({"path": path, **tracked.as_json(points)})
                        faces += 1
            output.succeeded = True
            if not faces:
                output.remark(f"{path}: no face")
        except PhotoError as error:
            output.failure(error, result.path)
