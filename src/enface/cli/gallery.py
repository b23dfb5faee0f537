"""The commands that keep the gallery."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from enface.cli import options as opt
from enface.cli.inputs import photos_at
from enface.cli.library import list_indexed, report_erasure
from enface.cli.live import filmed_views, live_address
from enface.cli.output import ANGLES, Column, Output, reporting
from enface.errors import BadArgumentError, NoSuchPersonError
from enface.json_lines import ForgetLine, MergeLine, RenameLine
from enface.support.outputs import write_outputs
from enface.support.text import counted
from enface.video.addresses import is_live

if TYPE_CHECKING:
    from enface.engine import Engine
    from enface.faces.face import Face
    from enface.library.tagged_people import Boxed


def enroll(
    name: Annotated[str | None, Argument(metavar="NAME", show_default=False)] = None,
    photos: Annotated[list[str] | None, Argument(metavar="PHOTO...", show_default=False)] = None,
    folder: Annotated[Path | None, Option(metavar="DIR", help="Enrol each subfolder, under its name.")] = None,
    from_xmp: Annotated[
        bool, Option("--from-xmp", help="Give no NAME: enrol the face regions that are named in the photos' XMP.")
    ] = False,
    gallery: opt.GalleryAt = None,
    consent: Annotated[str | None, Option(metavar="TEXT", help="Why this person may be held.")] = None,
    expires: Annotated[
        str | None, Option(metavar="YYYY-MM-DD", help="The last day on which they may be named.")
    ] = None,
    face: opt.FaceNumber = None,
    track: opt.TrackNumber = None,
    force: opt.Force = False,
    landmarks: opt.Landmarks = None,
    method: opt.Method = None,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
    scheduler: opt.Scheduler = None,
) -> None:
    """Add a person, or more photos of one."""
    from enface.gallery.gallery import Gallery
    from enface.imaging.folders import labelled_media, media_in
    from enface.subjects import Pick
    from enface.workflows.batches import FailedResult, enroll_people

    with reporting(as_json) as output:
        passed_over = Counter[str]()
        engine = opt.engine_for(jobs, device, descriptor, scheduler, landmarks)
        if is_live(name):
            raise BadArgumentError("give the person's NAME first, and then the live source")
        address = live_address(photos or (), folder=folder, landmarks=landmarks, scheduler=scheduler)
        people: Sequence[tuple[str, Sequence[Path | Boxed | Face]]]
        if address and name is not None:
            people = [(name, filmed_views(output, address, engine, Pick(face, track, method=method)))]
        elif from_xmp:
            if face or landmarks:
                raise BadArgumentError("the regions say where each face is; leave out --face and --landmarks")
            people = _named_in_xmp(output, engine, [Path(each) for each in (name, *(photos or ()), folder) if each])
        elif folder and name is None:
            people = labelled_media(folder, passed_over)
        elif name is not None and photos and not folder:
            people = [(name, list(media_in(map(Path, photos), passed_over)))]
        else:
            raise BadArgumentError("give a NAME and photos, or --folder DIR, or --from-xmp PATH...")
        output.passed_over(passed_over)
        with Gallery(gallery, engine=engine) as opened:
            incomplete = 0
            for result in enroll_people(
                opened, people, opened.enrol_options(method, consent, expires, face, force, track=track)
            ):
                if isinstance(result, FailedResult):
                    output.failure(result.error, result.path)
                    continue
                lacking = f" Still lacking: {', '.join(result.missing_angles)}." if result.missing_angles else ""
                if len(people) > 1:
                    incomplete = incomplete + bool(lacking)
                    lacking = ""
                output.result(result.as_json(), f"{result.name}: {result.added} added, {result.photos} held.{lacking}")
            if incomplete and not as_json:
                output.remark(
                    f"Still lacking some angles: {incomplete} of {len(people)} people. See `enface photos NAME`."
                )


def _named_in_xmp(output: Output, engine: "Engine", paths: list[Path]) -> list[tuple[str, list["Boxed"]]]:
    from enface.library.tagged_people import MAX_REGIONS, named_regions

    if not paths:
        raise BadArgumentError("give --from-xmp the photos, or folders of them")
    found = named_regions(engine, photos_at(output, paths), output.failure)
    output.passed_over(Counter({"with no named face region": found.photos_without}))
    if found.own_names:
        output.remark(f"Passed over {counted(found.own_names, 'region')} that enface named, and not a person.")
    if found.left_out:
        output.remark(f"Passed over {counted(found.left_out, 'region')}: {MAX_REGIONS} of one person are enough.")
    if not found.people and not output.failed:
        raise BadArgumentError("nobody has named a face in these photos' XMP; have your photo manager write its tags")
    return found.people


def list_people(
    gallery: opt.GalleryAt = None,
    index: Annotated[Path | None, Option(metavar="FILE", help="List the people in this index instead.")] = None,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    as_csv: opt.Csv = False,
) -> None:
    """List the people in the gallery, or in an index."""
    from rich.cells import cell_len

    from enface.gallery.gallery import Gallery

    with (
        reporting(as_json, as_csv) as output,
        Gallery(gallery, must_exist=bool(gallery or not index), descriptor=descriptor) as opened,
    ):
        if index:
            from enface.library.index import Index

            with Index(index, gallery=opened) as library:
                list_indexed(output, library)
            return
        people = opened.people()
        width = max((cell_len(person.name) for person in people), default=0)
        output.columns = [
            Column("name", max(width, 4)),
            Column("photos", 6, 0),
            Column("expires", 10),
            Column("consent"),
        ]
        for person in people:
            output.result(person.as_json())
        if not people:
            output.remark("The gallery is empty.")


def photos(
    name: str,
    folder: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="Write each as ID.jpg here.")] = None,
    gallery: opt.GalleryAt = None,
    as_json: opt.Json = False,
    as_csv: opt.Csv = False,
) -> None:
    """List the photos that are held of a person."""
    from enface.gallery.gallery import Gallery

    columns = [Column("photo", 8), *ANGLES, Column("name")]
    with reporting(as_json, as_csv, columns) as output, Gallery(gallery, must_exist=True) as opened:
        held = opened.photos(name)
        if folder:
            write_outputs({folder / f"{each.photo}.jpg": each.jpeg for each in held}, private=True)
        for each in held:
            output.result(each.as_json())
        if unchecked := [each.photo for each in held if each.unchecked]:
            output.remark(f"Not known to show this person: {', '.join(unchecked)}.")


def rename(
    old: str, new: str, gallery: opt.GalleryAt = None, force: opt.Force = False, as_json: opt.Json = False
) -> None:
    """Give a person another name."""
    from enface.gallery.gallery import Gallery

    with reporting(as_json) as output, Gallery(gallery, must_exist=True) as opened:
        opened.rename(old, new, force=force)
        output.result(RenameLine(renamed=old, name=new), f"{old} is now {new}.")


def merge(
    old: str, into: str, gallery: opt.GalleryAt = None, force: opt.Force = False, as_json: opt.Json = False
) -> None:
    """Move a person's photos to another name of theirs, and drop the old one."""
    from enface.gallery.gallery import Gallery

    with reporting(as_json) as output, Gallery(gallery, must_exist=True) as opened:
        person = opened.merge(old, into, force=force)
        line: MergeLine = {"merged": old, **person.as_json()}
        output.result(line, f"{old} is merged into {person.name}, who has {counted(person.photos, 'photo')}.")


def forget(
    name: str,
    photo: Annotated[str | None, Option(metavar="ID", help="Erase only this photo; `photos` lists them.")] = None,
    gallery: opt.GalleryAt = None,
    index: Annotated[
        Path | None, Option(metavar="FILE", help="Erase their faces and name from this index too.")
    ] = None,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
) -> None:
    """Erase a person or one of their photos, and all that was derived from that."""
    from enface.gallery.gallery import Gallery

    with (
        reporting(as_json) as output,
        Gallery(gallery, must_exist=bool(gallery or not index), descriptor=descriptor) as opened,
    ):
        if index and photo is not None:
            raise BadArgumentError("--index erases the whole person; leave out --photo")
        if index:
            from enface.library.index import Index

            with Index(index, gallery=opened) as library:
                report_erasure(output, library.erase(name), index)
        else:
            try:
                opened.forget(name, photo=photo)
            except NoSuchPersonError as error:  # the usual advice is to enrol them
                raise NoSuchPersonError(f"{error}; add --index FILE to erase a name that an index has") from error
        if photo is None:
            output.result(ForgetLine(forgotten=name), f"{name} is erased.")
        else:
            output.result(ForgetLine(forgotten=name, photo=photo), f"Photo {photo} of {name} is erased.")


def export(
    name: str,
    folder: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A folder that is new or empty.")],
    gallery: opt.GalleryAt = None,
    as_json: opt.Json = False,
) -> None:
    """Write out all that is held about a person."""
    from enface.gallery.gallery import Gallery

    with reporting(as_json) as output, Gallery(gallery, must_exist=True) as opened:
        files = opened.export(name, folder)
        output.result({"name": name, "files": list(map(str, files))}, f"Wrote {len(files)} files to {folder}.")


def backup(file: Path, gallery: opt.GalleryAt = None, as_json: opt.Json = False) -> None:
    """Write a consistent copy of the gallery to a new file."""
    from enface.gallery.gallery import Gallery

    with reporting(as_json) as output, Gallery(gallery, must_exist=True) as opened:
        opened.backup(file)
        output.result({"output": str(file)}, f"Wrote {file}.")


def copy(
    source: Annotated[str, Argument(metavar="FROM")],
    target: Annotated[str, Argument(metavar="TO")],
    as_json: opt.Json = False,
) -> None:
    """Copy everyone from one gallery to another, file or PostgreSQL."""
    from enface.gallery.gallery import Gallery
    from enface.storage.transfer import copy_people

    with reporting(as_json) as output, Gallery(source, must_exist=True) as origin, Gallery(target) as destination:
        copied = copy_people(origin.store, destination.store)
        people = counted(copied, "person", "people")
        output.result({"copied": copied}, f"Copied {people} to {destination.store.location}.")
