"""The commands that fit a head."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from enface.cli import options as opt
from enface.cli.inputs import media_at
from enface.cli.output import Output, reporting
from enface.errors import BadArgumentError
from enface.json_lines import MethodName
from enface.support.outputs import check_output, write_outputs

if TYPE_CHECKING:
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
        bool, Option("--as-printed", help="With a paper's method: follow the paper to the letter.")
    ] = False,
    face: opt.FaceNumber = None,
    track: opt.TrackNumber = None,
    force: opt.Force = False,
    landmarks: opt.Landmarks = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Show a face from the front, or from any other direction."""
    from enface.head.reconstruction import fit_head
    from enface.imaging.encoding import encoded
    from enface.papers.methods import paper_of
    from enface.subjects import Pick

    with reporting(as_json) as output:
        if target.suffix.lower() not in PICTURE_FORMATS:
            raise BadArgumentError(f"{target.name} must end in .png, .jpg or .webp")
        paper = paper_of(method, as_printed)
        engine = opt.engine_for(jobs, device, landmarks=landmarks)
        check_output(target, paths := media_at(output, photos))
        if not (faces := engine.subjects.views_of_one_person(paths, Pick(face, track), force, output.failure)):
            return
        if paper and method == MethodName.waveletface:  # its view needs no textured head
            head = None
            picture = paper.portrait(faces, yaw, pitch, size)
        else:
            picture = (head := (paper.head if paper else fit_head)(faces)).render(yaw, pitch, size)
        write_outputs({target: encoded(picture, PICTURE_FORMATS[target.suffix.lower()], quality=95)}, paths)
        if head:
            _report_head(output, head, target)
        else:
            output.result({"output": str(target), "poses": [each.pose.as_json() for each in faces]}, f"Wrote {target}.")


def reconstruct(
    photos: Photos,
    target: Annotated[Path, Option("--output", "-o", metavar="HEAD.glb", help="A .glb, .obj or .ply file to write.")],
    rig: Annotated[bool, Option("--rig", help="Add expressions and the photos' cameras to a .glb.")] = False,
    animate: Annotated[bool, Option("--animate", help="With --rig and one clip: add its motion.")] = False,
    draw: Annotated[Path | None, Option(metavar="DIR", help="Draw the mesh on each photo, into this folder.")] = None,
    probe: Annotated[
        list[Path] | None, Option(metavar="PATH", help="With --draw: pose the head on these other photos too.")
    ] = None,
    method: opt.Method = None,
    face: opt.FaceNumber = None,
    track: opt.TrackNumber = None,
    force: opt.Force = False,
    landmarks: opt.Landmarks = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Fit a textured 3D head."""
    from enface.head.export.files import check_head_path, save_model
    from enface.head.reconstruction import fit_head
    from enface.papers.methods import paper_of
    from enface.subjects import Pick
    from enface.workflows.drawing import Drawings

    with reporting(as_json) as output:
        check_head_path(target, rig)
        if animate and not rig:
            raise BadArgumentError("--animate goes with --rig")
        if probe and not draw:
            raise BadArgumentError("--probe goes with --draw")
        paper = paper_of(method)
        engine = opt.engine_for(jobs, device, landmarks=landmarks)
        check_output(target, paths := media_at(output, photos))
        if animate:
            head = engine.reconstruct(paths, method=method, face=face, track=track, animate=True)
        elif faces := engine.subjects.views_of_one_person(paths, Pick(face, track), force, output.failure):
            head = (paper.head if paper else fit_head)(faces)
        else:
            return
        save_model(head.model, target, paths, rig)
        _report_head(output, head, target)
        if draw:
            drawings = Drawings(draw, paths := [*paths, *(media_at(output, probe) if probe else ())])
            for path in paths:
                for each in engine.subjects.views_of_one_person(path, Pick(face, track), True, output.failure):
                    drawings.mesh(path, each, head)


def _report_head(output: Output, head: "Head", target: Path) -> None:
    seen = f"the photos showed {head.face_seen_share:.0%} of the face and {head.seen_share:.0%} of the head"
    output.result({"output": str(target), **head.as_json()}, f"Wrote {target}; {seen}.")
