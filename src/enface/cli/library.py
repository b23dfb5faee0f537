"""The commands that search an index, and that record decisions in it."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from enface.cli import options as opt
from enface.cli.output import ANGLES, Column, reporting
from enface.errors import BadArgumentError
from enface.support.text import counted

IndexFile = Annotated[Path, Option("--index", metavar="FILE", help="The index that `group` or `identify` made.")]
COLUMNS = [Column("score", 6, 2), *ANGLES, Column("id", 6, 0), Column("box", 24), Column("time", 7, 2), Column("path")]


def find(
    who: Annotated[str, Argument(metavar="NAME|PHOTO", help="A name in the index or the gallery, or a photo of them.")],
    index: IndexFile,
    folder: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="Copy the originals here.")] = None,
    gallery: opt.GalleryAt = None,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    as_csv: opt.Csv = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """List a person's photos in an index, the best match first."""
    from enface.gallery.gallery import Gallery
    from enface.imaging.folders import ENDINGS
    from enface.library.finding import collect
    from enface.library.index import Index

    with (
        reporting(as_json, as_csv, COLUMNS) as output,
        Gallery(gallery, engine=opt.engine_for(jobs, device, descriptor), must_exist=bool(gallery)) as people,
        Index(index, gallery=people) as library,
    ):
        is_photo = os.path.exists(who) and not os.path.isdir(who)  # noqa: PTH110, PTH112 - they never raise
        is_photo |= Path(who).suffix.lower() in ENDINGS and not library.knows(who)  # so a mistyped path is called one
        found = library.find(Path(who) if is_photo else who)
        if folder:
            collect((each.path for each in found), folder)
        for each in found:
            output.result(each.as_json())
        output.remark(f"{counted(len(found), 'file')}{f', copied to {folder}' if folder else ''}.")


def decide(
    index: IndexFile,
    group: Annotated[list[int] | None, Option(min=1, metavar="N", help="A group. Repeat for more.")] = None,
    face: Annotated[list[int] | None, Option(min=1, metavar="ID", help="A face, by its id. Repeat for more.")] = None,
    name: Annotated[str | None, Option("--is", metavar="NAME", help="They are this person.")] = None,
    denied: Annotated[str | None, Option("--not", metavar="NAME|N", help="They aren't this person, or group.")] = None,
    same: Annotated[bool, Option("--same", help="They are all one person.")] = False,
    ignore: Annotated[bool, Option("--ignore", help="Leave them out of every result.")] = False,
    undo: Annotated[bool, Option("--undo", help="Take back what was decided about them.")] = False,
) -> None:
    """Name, merge or correct the groups and faces of an index. It holds for every later run."""
    from enface.library.index import Index

    with reporting(False) as output, Index(index) as library:
        if [name is not None, denied is not None, same, ignore, undo].count(True) != 1 or not (group or face):
            raise BadArgumentError("give --group or --face, and one of --is, --not, --same, --ignore and --undo")
        groups, faces = group or [], face or []
        if name is not None:
            output.remark(f"{name} is group {library.name(name, faces=faces, groups=groups)}.")
        elif same:
            output.remark(f"They are group {library.merge(groups, faces=faces)}.")
        else:
            faces = [*faces, *library.members(groups)]
            if denied is None:
                (library.ignore if ignore else library.undo)(faces)
            else:
                library.deny(int(denied) if denied.isdecimal() and not library.knows(denied) else denied, faces)
            output.remark(f"Decided on {counted(len(faces), 'face')}.")
