"""The commands that search an index, and that record decisions in it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from enface.cli import options as opt
from enface.cli.output import ANGLES, Column, Output, reporting
from enface.errors import BadArgumentError
from enface.support.text import counted

if TYPE_CHECKING:
    from enface.library.deciding import Outcome
    from enface.library.forgetting import Erasure
    from enface.library.index import Index

IndexFile = Annotated[Path, Option("--index", metavar="FILE", help="The index that `group` or `identify` made.")]
COLUMNS = [Column("score", 6, 2), *ANGLES, Column("id", 6, 0), Column("box", 24), Column("time", 7, 2), Column("path")]


def find(
    people: Annotated[
        list[str], Argument(metavar="NAME|PHOTO...", help="Names in the index or the gallery, or photos of the people.")
    ],
    index: IndexFile,
    folder: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="Copy the originals here.")] = None,
    gallery: opt.GalleryAt = None,
    descriptor: opt.Descriptor = None,
    as_json: opt.Json = False,
    as_csv: opt.Csv = False,
    jobs: opt.Jobs = None,
    device: opt.Device = opt.DeviceName.cpu,
) -> None:
    """List the photos in an index that show all these people, the best match first."""
    from enface.gallery.gallery import Gallery
    from enface.library.finding import collect
    from enface.library.index import Index

    with (
        reporting(as_json, as_csv, COLUMNS) as output,
        Gallery(gallery, engine=opt.engine_for(jobs, device, descriptor), must_exist=bool(gallery)) as enrolled,
        Index(index, gallery=enrolled) as library,
    ):
        found = library.find(*(_name_or_photo(library, who) for who in dict.fromkeys(people)))
        if folder:
            collect((each.path for each in found), folder)
        for each in found:
            output.result(each.as_json())
        output.remark(f"{counted(len(found), 'file')}{f', copied to {folder}' if folder else ''}.")


def _name_or_photo(library: "Index", who: str) -> str | Path:
    from enface.imaging.folders import ENDINGS

    is_file = os.path.exists(who) and not os.path.isdir(who)  # noqa: PTH110, PTH112 - they never raise
    is_mistyped_path = Path(who).suffix.lower() in ENDINGS and not is_file and not library.knows(who)
    return Path(who) if is_file or is_mistyped_path else who


def decide(
    index: IndexFile,
    group: Annotated[list[int] | None, Option(min=1, metavar="N", help="A group. Repeat for more.")] = None,
    face: Annotated[list[int] | None, Option(min=1, metavar="ID", help="A face, by its id. Repeat for more.")] = None,
    name: Annotated[str | None, Option("--is", metavar="NAME", help="They are this person.")] = None,
    denied: Annotated[str | None, Option("--not", metavar="NAME|N", help="They aren't this person, or group.")] = None,
    same: Annotated[bool, Option("--same", help="They are all one person.")] = False,
    ignore: Annotated[bool, Option("--ignore", help="Leave them out of every result.")] = False,
    undo: Annotated[
        bool, Option("--undo", help="Take back the last decision or, with faces or groups, all those about them.")
    ] = False,
    gallery: opt.GalleryAt = None,
    descriptor: opt.Descriptor = None,
) -> None:
    """Name, merge or correct the groups and faces of an index. It holds for every later run."""
    from enface.gallery.gallery import Gallery
    from enface.library.index import Index

    groups = group or []
    faces = face or []
    with reporting(False) as output:
        if [name is not None, denied is not None, same, ignore, undo].count(True) != 1 or not (groups or faces or undo):
            raise BadArgumentError("give --group or --face, and one of --is, --not, --same, --ignore and --undo")
        with (
            Gallery(gallery, must_exist=bool(gallery), descriptor=descriptor) as enrolled,
            Index(index, gallery=enrolled) as library,
        ):
            if not (groups or faces):
                output.remark(f"Took back {library.undo_last().summary}.")
            elif name is not None:
                outcome = library.decide("is", faces, groups, name)
                output.remark(f"{outcome.name} is group {outcome.group}.{_followers(outcome)}")
            elif same:
                outcome = library.decide("same", faces, groups)
                output.remark(f"They are group {outcome.group}.{_followers(outcome)}")
            else:
                if denied is None:
                    outcome = library.decide("ignore" if ignore else "undo", faces, groups)
                elif denied.isdecimal() and not (library.knows(denied) or denied in enrolled):
                    outcome = library.decide("not", [*faces, *library.members(groups)], int(denied))
                else:
                    outcome = library.decide("not", faces, groups, denied)
                output.remark(f"Decided on {counted(outcome.faces, 'face')}.{_followers(outcome)}")


def _followers(outcome: "Outcome") -> str:
    return f" {counted(outcome.followed, 'other face')} moved with them." if outcome.followed else ""


def list_indexed(output: Output, library: "Index") -> None:
    from rich.cells import cell_len

    people = library.people()
    width = max((cell_len(person["name"]) for person in people), default=0)
    counts = [Column("photos", 6, 0), Column("faces", 6, 0)]
    output.columns = [Column("name", max(width, 4)), *counts, Column("enrolled", 8), Column("groups")]
    for person in people:
        groups = " ".join(map(str, person["groups"]))
        output.result(person, enrolled="yes" if person["enrolled"] else "no", groups=groups)
    if not people:
        output.remark("Nobody in the index has a name yet; `enface decide --is NAME` gives one.")


def report_erasure(output: Output, erasure: "Erasure", index: Path) -> None:
    from enface.library.forgetting import NAME_THEM_FIRST

    if erasure.faces:
        output.remark(f"Erased {counted(len(erasure.faces), 'face')} from {index}. Any that weren't recognised stay.")
    else:
        output.remark(f"Erased no face from {index}; {NAME_THEM_FIRST}.")
    if erasure.said_otherwise:
        output.remark(f"Kept {counted(erasure.said_otherwise, 'similar face')} that you said to be someone else.")
    if erasure.known_as_others:
        faces = counted(erasure.known_as_others, "face")
        output.remark(f"Kept {faces} of their group that the gallery recognises as someone else.")
    if erasure.namesakes:
        output.remark("Kept someone else of that name, whose faces differ. To erase them too, run this again.")
    if erasure.is_enrolled_elsewhere:
        output.remark("The index knew them in another gallery, which wasn't opened. Forget them there too, with -g.")
