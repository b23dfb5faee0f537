"""The commands that fit a head."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from enface.cli import options as opt
from enface.cli.inputs import media_at
from enface.cli.output import Output, reporting
from enface.errors import BadArgumentError, PhotoError
from enface.json_lines import MethodName
from enface.outputs import check_output, write_outputs

if TYPE_CHECKING:
    from PIL.Image import Image

    from enface.engine import Engine
    from enface.engine.heads import Views
    from enface.head.reconstruction import Head

PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
Photos = Annotated[list[Path], Argument(help="Photos or clips of one person.", metavar="PHOTO...", readable=False)]


def frontalize(
    photos: Photos,
    target: Annotated[Path, Option("--output", "-o", metavar="OUT.png", help="The picture to write.")],
    yaw: Annotated[float, Option(help="Degrees; positive turns the nose to the left.")] = 0.0,
    pitch: Annotated[float, Option(help="Degrees; positive raises the nose.")] = 0.0,
    size: Annotated[int, Option(help="The picture's side, in pixels.")] = 640,
    method: opt.Method = None,
    as_printed: Annotated[
        bool, Option("--as-printed", help="With waveletface: follow the paper to the letter.")
    ] = False,
    face: opt.FaceNumber = None,
    force: opt.Force = False,
    landmarks: opt.Landmarks = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Show a face from the front, or from any other direction."""
    from enface.engine.heads import faces_of_one_person, head_of
    from enface.head.frontal import paper_view

    with reporting(as_json) as output:
        if target.suffix.lower() not in PICTURE_FORMATS:
            raise BadArgumentError(f"{target.name} must end in .png, .jpg or .webp")
        if as_printed and method != MethodName.waveletface:
            raise BadArgumentError("--as-printed goes with --method waveletface")
        check_output(target, paths := media_at(output, photos))
        engine = opt.engine_for(jobs, device, landmarks=landmarks)
        if not (views := _usable_views(output, engine, paths, method, face)):
            return
        if method == MethodName.waveletface:
            faces = faces_of_one_person(engine, views, force)
            _write_picture(paper_view(faces, yaw, pitch, size, as_printed), target, paths)
            output.result({"output": str(target), "poses": [each.pose.as_json() for each in faces]}, f"Wrote {target}.")
        else:
            head = head_of(engine, views, method, force)
            _write_picture(head.render(yaw, pitch, size), target, paths)
            _report_head(output, head, target)


def reconstruct(
    photos: Photos,
    target: Annotated[Path, Option("--output", "-o", metavar="HEAD.glb", help="A .glb, .obj or .ply file to write.")],
    rig: Annotated[bool, Option("--rig", help="Add expressions and the photos' cameras to a .glb.")] = False,
    method: opt.Method = None,
    face: opt.FaceNumber = None,
    force: opt.Force = False,
    landmarks: opt.Landmarks = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Fit a textured 3D head."""
    from enface.engine.heads import head_of
    from enface.head.export import check_head_path, save_mesh

    with reporting(as_json) as output:
        check_head_path(target, rig)
        check_output(target, paths := media_at(output, photos))
        engine = opt.engine_for(jobs, device, landmarks=landmarks)
        if views := _usable_views(output, engine, paths, method, face):
            head = head_of(engine, views, method, force)
            save_mesh(head.mesh, target, paths, head.rig if rig else None)
            _report_head(output, head, target)


def _usable_views(
    output: Output, engine: "Engine", paths: list[Path], method: str | None, face: int | None
) -> "list[Views]":
    """Return each photo that can be used, with its place and its faces, and report the others."""
    from enface.engine.heads import check_head_request
    from enface.engine.subjects import views_of

    check_head_request(len(paths), method)
    views: list[Views] = []
    for place, path in enumerate(paths):
        try:
            views.append((path, place, views_of(engine, path, face)))
        except PhotoError as error:
            output.failure(error, path)
    return views


def _write_picture(picture: "Image", target: Path, inputs: list[Path]) -> None:
    from enface.imaging.encoding import encoded

    write_outputs({target: encoded(picture, PICTURE_FORMATS[target.suffix.lower()], quality=95)}, inputs)


def _report_head(output: Output, head: "Head", target: Path) -> None:
    seen = f"the photos showed {head.face_seen_share:.0%} of the face and {head.seen_share:.0%} of the head"
    output.result({"output": str(target), **head.as_json()}, f"Wrote {target}; {seen}.")
