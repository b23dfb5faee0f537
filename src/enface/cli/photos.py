"""The commands that look at photos."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from enface.cli import options as opt
from enface.cli.output import Column, Output, reporting
from enface.errors import BadArgumentError, PhotoError, writing_to

if TYPE_CHECKING:
    from enface.head.reconstruction import Head
    from enface.workflows.batches import Failure, PhotoResult, VideoResult

ANGLES = [Column("yaw", 6, 1), Column("pitch", 6, 1), Column("roll", 6, 1)]
WHERE = [Column("track", 5, 0), Column("time", 7, 2), Column("path")]
Photos = Annotated[list[Path], Argument(help="Photos or clips of one person.", metavar="PHOTO...", readable=False)]


def identify(
    paths: opt.Paths,
    gallery: opt.GalleryAt = None,
    method: opt.Method = None,
    false_accept_rate: opt.Rate = 0.01,
    top: Annotated[int, Option(min=1, metavar="K", help="How many candidates to list.")] = 5,
    draw: opt.Draw = None,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    as_csv: opt.Csv = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
    scheduler: opt.Scheduler = None,
) -> None:
    """Name each face, or say unknown."""
    from enface.gallery.gallery import Gallery, check_question
    from enface.workflows.batches import identify_files

    verdict = [
        Column("name", 18, absent="unknown"),
        Column("score", 6, 2),
        Column("threshold", 9, 2),
        Column("method", 11),
    ]
    with reporting(as_json, as_csv, [*verdict, *ANGLES, *WHERE]) as output:
        opt.use_machine(jobs, device)
        check_question(false_accept_rate, top)
        with Gallery(gallery, must_exist=True, descriptor=descriptor) as people:
            results = identify_files(people, _media(paths), people.choice(method), false_accept_rate, top, scheduler)
            _report(output, results, draw, points=False)


def pose(
    paths: opt.Paths,
    points: Annotated[bool, Option("--points", help="Add the 68 landmarks, to the JSON and the drawings.")] = False,
    draw: opt.Draw = None,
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
        opt.use_machine(jobs, device)
        _report(output, pose_files(_media(paths), scheduler), draw, points)


def verify(
    first: Annotated[Path, Argument(metavar="A", readable=False)],
    second: Annotated[Path, Argument(metavar="B", readable=False)],
    method: opt.Method = None,
    false_accept_rate: opt.Rate = 0.01,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Say whether two photos show one person."""
    from enface.workflows import verifying

    with reporting(as_json) as output:
        opt.use_machine(jobs, device)
        verdict = verifying.verify(
            first, second, method=method, false_accept_rate=false_accept_rate, descriptor=descriptor
        )
        answer = "The same person" if verdict.same else "Not shown to be the same person"
        output.result(
            verdict.as_json(),
            f"{answer}: score {verdict.score:.2f}, threshold {verdict.threshold:.2f}, {verdict.method}",
        )


def frontalize(
    photos: Photos,
    target: Annotated[Path, Option("--output", "-o", metavar="OUT.png", help="The picture to write.")],
    yaw: Annotated[float, Option(help="Degrees; positive turns the nose to the left.")] = 0.0,
    pitch: Annotated[float, Option(help="Degrees; positive raises the nose.")] = 0.0,
    size: Annotated[int, Option(help="The picture's side, in pixels.")] = 640,
    method: opt.Method = None,
    face: opt.FaceNumber = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Show a face from the front, or from any other direction."""
    with reporting(as_json) as output:
        opt.use_machine(jobs, device)
        if target.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
            raise BadArgumentError(f"{target.name} must end in .png, .jpg or .webp")
        if head := _fitted(output, photos, target, method, face, force):
            portrait = head.render(yaw, pitch, size)
            with writing_to(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                portrait.save(target, quality=95)
            _report_head(output, head, target)


def reconstruct(
    photos: Photos,
    target: Annotated[Path, Option("--output", "-o", metavar="HEAD.glb", help="A .glb, .obj or .ply file to write.")],
    method: opt.Method = None,
    face: opt.FaceNumber = None,
    force: opt.Force = False,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Fit a textured 3D head."""
    from enface.head.export import check_head_path

    with reporting(as_json) as output:
        opt.use_machine(jobs, device)
        check_head_path(target)
        if head := _fitted(output, photos, target, method, face, force):
            head.save(target)
            _report_head(output, head, target)


def _media(paths: list[Path]) -> list[Path]:
    from enface.imaging.folders import media_in

    if not (found := list(media_in(paths))):
        raise BadArgumentError(f"there are no photos or videos in {', '.join(map(str, paths))}")
    return found


def _report(
    output: Output,
    results: Iterator["PhotoResult[Any] | VideoResult[Any] | Failure"],
    draw: Path | None,
    points: bool,
) -> None:
    from enface.workflows.batches import Failure, PhotoResult
    from enface.workflows.drawing import Drawings

    drawings, detail = Drawings(draw, points) if draw else None, {"points": True} if points else {}
    for result in results:
        try:
            if isinstance(result, Failure):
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
                for moment in drawings.video(result.path, result.moments) if drawings else result.moments:
                    for track, found in moment.tracks.items():
                        output.result({"path": path, **moment.as_json(track), **found.as_json(**detail)})
                        faces += 1
            output.succeeded = True
            if not faces:
                output.remark(f"{path}: no face")
        except PhotoError as error:
            output.failure(error, result.path)


def _fitted(
    output: Output, photos: list[Path], target: Path, method: str | None, face: int | None, force: bool
) -> "Head | None":
    """The head from the photos that can be used, if any can."""
    from enface.faces.clips import subjects_of
    from enface.workflows.heads import check_request, head_of

    paths, shots = _media(photos), []
    check_request(len(paths), method)
    if target.resolve() in map(Path.resolve, paths):
        raise BadArgumentError(f"{target} is one of the photos; write the result elsewhere")
    for place, path in enumerate(paths):
        try:
            shots += [(place, shot) for shot in subjects_of(path, face)]
        except PhotoError as error:
            output.failure(error, path)
    return head_of(shots, paths, method, force) if shots else None


def _report_head(output: Output, head: "Head", target: Path) -> None:
    seen = f"the photos showed {head.face_seen_share:.0%} of the face and {head.seen_share:.0%} of the head"
    output.result({"output": str(target), **head.as_json()}, f"Wrote {target}; {seen}.")
