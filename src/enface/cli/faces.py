"""The commands that find, name and compare faces."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from enface.cli import options as opt
from enface.cli.inputs import Exclude, media_at
from enface.cli.live import identify_live, live_address
from enface.cli.output import reporting
from enface.errors import BadArgumentError, NoSuchPersonError, PhotoError
from enface.json_lines import MethodName

if TYPE_CHECKING:
    from enface.engine import Engine
    from enface.faces.face import Face
    from enface.gallery.gallery import Gallery


def identify(
    sources: opt.Sources,
    gallery: opt.GalleryAt = None,
    method: opt.Method = None,
    false_accept_rate: opt.Rate = 0.01,
    top: Annotated[int, Option(min=1, metavar="K", help="How many candidates to list.")] = 5,
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="List only this person's photos and times. Repeat for more.")
    ] = None,
    summary: Annotated[
        bool, Option("--summary", help="For videos: who is on screen when. Live: who arrives and leaves.")
    ] = False,
    xmp: Annotated[bool, Option("--xmp", help="Add the named faces to XMP sidecars, for photo managers.")] = False,
    index: opt.IndexAt = None,
    exclude: Exclude = None,
    min_face: opt.MinFace = None,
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
    from enface.cli.report import SUMMARY, Report, identify_columns
    from enface.gallery.gallery import Gallery
    from enface.workflows.batches import identify_files, identify_indexed, read_pipes
    from enface.workflows.drawing import Drawings

    if index:  # it brings SciPy, which takes as long as naming a face
        from enface.library.index import Index

    with reporting(as_json, as_csv) as output:
        address = live_address(sources, xmp=xmp, index=index, draw=draw, landmarks=landmarks, scheduler=scheduler)
        paths = [Path(each) for each in sources]
        engine = opt.engine_for(jobs, device, descriptor, scheduler, landmarks, min_face)
        if index and min_face:
            raise BadArgumentError("an index remembers every face; leave out --min-face")
        if index and method not in (None, MethodName.fusion):
            raise BadArgumentError("an index is made with fusion; leave out --method")
        with (
            Gallery(gallery, engine=engine, must_exist=bool(gallery or not (index and index.exists()))) as people,
            Index(index, gallery=people) if index else nullcontext() as library,
        ):
            names = ((library and library.given_name(each)) or _enrolled_name(people, each) for each in only or ())
            identifier = people.identifier(MethodName.fusion if index else method, false_accept_rate, top)
            wanted = [*dict.fromkeys(names)]
            if address:
                identify_live(output, address, identifier.tracker(), wanted, summary)
                return
            media = media_at(output, paths, exclude, may_be_none=bool(index and index.exists()))
            pipes = read_pipes(engine, media)
            report = Report(
                output,
                pipes,
                Drawings(draw, [*paths, *media]) if draw else None,
                only=wanted,
                xmp=xmp,
                summary=summary,
                refutes=identifier.refutes,
            )
            output.columns = SUMMARY if summary else identify_columns(as_csv, report.time_columns(media), not wanted)
            report.write(
                identify_indexed(identifier, library, media, paths, exclude or ())
                if library
                else identify_files(identifier, media, pipes)
            )


def verify(
    first: Annotated[Path, Argument(metavar="A", readable=False)],
    second: Annotated[Path | None, Argument(metavar="[B]", readable=False)] = None,
    name: Annotated[
        str | None, Option("--as", metavar="NAME", help="In place of B: the enrolled person whom A should show.")
    ] = None,
    gallery: Annotated[
        str | None, Option("--gallery", "-g", metavar="FILE", help="The gallery for --as, or whose calibration to use.")
    ] = None,
    face: Annotated[
        list[int] | None,
        Option(min=1, metavar="N", help="Pick one of several faces; 1 is the largest. Twice: for A, and for B."),
    ] = None,
    method: opt.Method = None,
    false_accept_rate: opt.Rate = 0.01,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """Say whether two photos show one person, or whether one shows an enrolled person."""
    from enface.gallery.gallery import Gallery

    with reporting(as_json) as output:
        engine = opt.engine_for(jobs, device, descriptor)
        if (second is None) == (name is None):
            raise BadArgumentError("give two photos, or one photo and --as NAME")
        # An uncalibrated descriptor has no thresholds but a gallery's.
        needs_gallery = gallery or name is not None or not engine.recogniser(method).calibration.fitted
        location, must_exist = gallery if needs_gallery else ":memory:", bool(gallery) or name is not None
        with Gallery(location, engine=engine, must_exist=must_exist) as people:
            if name is not None:
                name, [probe] = _enrolled_name(people, name), _picked(engine, [first], face) if face else [first]
                verdict = people.verify_as(probe, name, method=method, false_accept_rate=false_accept_rate)
            elif second:
                a, b = _picked(engine, [first, second], face) if face else (first, second)
                verdict = people.verify(a, b, method=method, false_accept_rate=false_accept_rate)
        if name is None:
            answer = "The same person" if verdict.same else "Not shown to be the same person"
        else:
            answer = f"{'Shown' if verdict.same else 'Not shown'} to be {name}"
        answer += ", and a face is poor" * (verdict.reason == "poor_face")
        output.result(
            verdict.as_json(),
            f"{answer}: score {verdict.score:.2f}, threshold {verdict.threshold:.2f}, {verdict.method}",
        )


def _enrolled_name(gallery: "Gallery", name: str) -> str:
    """Return a name as the gallery has it. A slip of the keyboard must not look like a person who is in no photo."""
    from enface.gallery.consent import refuse_expired

    try:
        person = gallery.record(name).person
    except NoSuchPersonError as error:
        if alike := gallery.store.namesakes(name):
            raise NoSuchPersonError(f"{error}, but {alike[0]} is") from error
        raise
    refuse_expired(person)
    return person.name


def _picked(engine: "Engine", paths: list[Path], numbers: list[int]) -> list["Face"]:
    """Return the face of each photo. Of two, one number is for the photo that has several faces."""
    from enface.faces.subject import subject_among

    if len(numbers) > len(paths):
        raise BadArgumentError("give --face once, or with two photos twice: for A and then for B")
    found, faces = [], []
    try:
        for path in paths:
            found.append(engine.faces_in(path))
        if len(numbers) < len(paths) and min(map(len, found)) > 1:
            raise BadArgumentError("both photos have several faces; give --face twice, for A and then for B")
        if len(numbers) < len(paths):
            numbers = [*numbers, 1] if len(found[0]) > 1 else [1, *numbers]
        for path, among, number in zip(paths, found, numbers, strict=True):  # noqa: B007 - the error names the path
            faces.append(subject_among(among, number))
    except PhotoError as error:
        raise error.about(path, 0) from error
    return faces
