"""The command that sorts a pile of photos by person."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from enface.cli import options as opt
from enface.cli.inputs import Exclude, media_at
from enface.cli.output import ANGLES, Column, Output, reporting
from enface.errors import BadArgumentError, UnwritableError
from enface.support.text import counted

if TYPE_CHECKING:
    from enface.library.grouping import Grouping

TIMES = [Column("track", 5, 0), Column("time", 7, 2)]


def group(
    paths: opt.Paths,
    folder: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="Write each group's heads, and a contact sheet, to a new folder."),
    ] = None,
    gallery: opt.GalleryAt = None,
    index: opt.IndexAt = None,
    exclude: Exclude = None,
    false_accept_rate: Annotated[float, Option(help="The chance that a stranger gets a name from the gallery.")] = 0.01,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    as_csv: opt.Csv = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
    scheduler: opt.Scheduler = None,
) -> None:
    """Sort the faces of a pile of photos and videos by person."""
    from enface.gallery.gallery import Gallery
    from enface.library import grouping
    from enface.library.group_folders import check_folder
    from enface.library.index import Index
    from enface.workflows.batches import read_pipes, sources_of

    who = [Column("group", 5, 0), Column("name", 18), Column("reason", 9)]
    columns = [*who, *ANGLES, Column("face", 4, 0), *[Column("box")] * as_csv, Column("path")]
    if index:
        columns.insert(len(columns) if as_csv else 0, Column("id", 6, 0))
    with reporting(as_json, as_csv, columns) as output:
        if folder:
            check_folder(folder)
        engine = opt.engine_for(jobs, device, descriptor, scheduler)
        with Gallery(gallery, engine=engine, must_exist=bool(gallery)) as people:
            photos = media_at(output, paths, exclude, may_be_none=bool(index and index.exists()))
            if index:
                with Index(index, gallery=people) as library:
                    errors = library.scan(photos, paths, exclude=exclude or ())
                    found = library.grouping(photos, errors, false_accept_rate)
            else:
                sources = list(sources_of(photos, read_pipes(engine, photos)))
                found = grouping.group(sources, gallery=people, false_accept_rate=false_accept_rate)
        if any(face.track for faces in found.photos for face in faces):
            output.columns = [*output.columns, *TIMES] if as_csv else [*columns[:-1], *TIMES, columns[-1]]
        # Saved first, so that a reader who stops early, as `head` does, doesn't lose the work.
        unsaved = {}
        unwritable = None
        try:
            unsaved = found.save(folder) if folder and any(found.photos) else {}
        except (BadArgumentError, UnwritableError) as error:
            unwritable = error
        _list_faces(output, photos, found)
        for number, reason in unsaved.items():
            output.failure(reason, photos[number])
        if unwritable:
            raise unwritable
        if folder and any(found.photos):
            output.remark(f"Wrote {folder}. Check it, rename the folders you want, and run `enface enroll --folder`.")


def _list_faces(output: Output, photos: list[Path], found: "Grouping") -> None:
    for index, (path, faces) in enumerate(zip(photos, found.photos, strict=True)):
        if index in found.errors:
            output.failure(found.errors[index], path)
            continue
        output.succeeded = True
        for face in faces:
            output.result({"path": str(path), **face.as_json()}, face=face.number)
        if not faces and index not in found.all_hidden:
            output.remark(f"{path}: no face")
    if output.succeeded:
        grouped = sum(len(each.faces) for each in found.groups)
        total = sum(map(len, found.photos))
        output.remark(f"{counted(len(found.groups), 'group')}, with {grouped} of {counted(total, 'face')}.")
