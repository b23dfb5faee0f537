"""Groups as folders of heads, which `enroll --folder` takes, and contact sheets to check them by."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from enface.engine import Engine
from enface.errors import BadArgumentError, EnfaceError, PhotoError, writing_to
from enface.faces.face import Source
from enface.imaging.contact_sheets import Section, pages, sheet
from enface.imaging.encoding import encoded
from enface.imaging.folders import (
    CONTACT_SHEET,
    IS_CONTACT_SHEET,
    IS_UNNAMED_GROUP,
    UNGROUPED,
    UNNAMED_GROUP,
    is_hidden,
)
from enface.library.face_records import FaceRecord, pictures_with
from enface.support.outputs import write_outputs
from enface.support.text import counted, file_stem, name_key

MAX_HEADS = 100  # of one group, so that two groups' folders together are within what a person may have enrolled
MAX_UNGROUPED = 3000
UNGROUPED_ON_A_SHEET = 300
# What some system forbids in a folder's name.
NOT_A_FOLDER = re.compile(r'[<>:"/\\|?*]|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)

Head = tuple[int, FaceRecord]  # with its source's index


def check_folder(folder: Path) -> None:
    """Refuse a folder that holds anything, since an earlier run's groups have other numbers."""
    with writing_to(folder):
        if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
            raise BadArgumentError(f"{folder} exists, and isn't an empty folder; name a new one")
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):  # found now, and not after hours of work
            raise PermissionError(f"{nearest} isn't a folder that may be written to")


def write_groups(
    engine: Engine,
    folder: Path,
    groups: Sequence[tuple[int, str | None, Sequence[Head]]],
    rest: Sequence[Head],
    sources: Sequence[Source],
) -> dict[int, EnfaceError]:
    """Write each (number, name, heads) as a folder, then the rest, and the contact sheets. A failure leaves nothing.

    Return the errors of the files that can't be read.
    """
    check_folder(folder)
    wanted = defaultdict[int, list[tuple[FaceRecord, Path]]](list)
    sections = []

    def add(title: str, heading: str, is_named: bool, heads: Sequence[Head], first: int = 1) -> None:
        tiles = []
        for number, (index, head) in enumerate(heads, first):
            stem = f" {file_stem(Path(source).stem)}" if isinstance(source := sources[index], str | os.PathLike) else ""
            tiles.append((f"{number:03}", file := folder / title / f"{number:03}{stem}.jpg"))
            wanted[index].append((head, file))
        sections.append(Section(heading, is_named, tiles))

    for title, (_, name, heads) in zip(folder_names({each[0]: each[1] for each in groups}), groups, strict=True):
        known = f", known as {name}" if name and name != title else ""
        add(title, f"{title}{known} — {_counted(len(heads), MAX_HEADS)}", name is not None, _spread(heads))
    clearest = sorted(rest, key=lambda each: -each[1].quality)[:MAX_UNGROUPED]
    for start in range(0, len(clearest), UNGROUPED_ON_A_SHEET):
        heading = f"{UNGROUPED} — {_counted(len(rest), MAX_UNGROUPED)}"
        add(UNGROUPED, heading, False, clearest[start : start + UNGROUPED_ON_A_SHEET], start + 1)

    def write_heads(index: int) -> PhotoError | None:
        records, files = zip(*wanted[index], strict=True)
        try:
            for row, picture, region in pictures_with(sources[index], records):
                write_outputs(
                    {files[row]: encoded(records[row].cut(picture, region), "JPEG", quality=95)}, private=True
                )
        except PhotoError as error:
            return error.detached()
        return None

    with _emptied_on_failure(folder):
        errors = zip(wanted, list(engine.in_threads(write_heads, wanted, "Writing heads")), strict=True)
        for number, drawn in enumerate(engine.in_threads(sheet, list(pages(sections)), "Drawing contact sheets"), 1):
            write_outputs({folder / CONTACT_SHEET.format(f"-{number}" if number > 1 else ""): drawn}, private=True)
    return {index: error for index, error in errors if error}


@contextmanager
def _emptied_on_failure(folder: Path) -> Iterator[None]:
    """Make a folder, and take back what was put into it if that fails, so that the same command can be run again."""
    with writing_to(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for each in folder.iterdir():
            shutil.rmtree(each, ignore_errors=True) if each.is_dir() else each.unlink()
        raise


def _counted(faces: int, most: int) -> str:
    return counted(faces, "face") + f", {most} shown" * (faces > most)


def folder_names(names: Mapping[int, str | None]) -> list[str]:
    """Return a folder's name for each group: its person's, if `enroll --folder` would read exactly that from it.

    Of several groups with one name, only the first gets it.
    """
    titles = []
    taken = set[str]()
    for number, name in names.items():
        if name and _is_folder_name(name) and name_key(name) not in taken:
            titles.append(name)
            taken.add(name_key(name))
        else:
            titles.append(UNNAMED_GROUP.format(number))
    return titles


def _is_folder_name(name: str) -> bool:
    is_reserved = is_hidden(name) or IS_UNNAMED_GROUP(name.lower()) or IS_CONTACT_SHEET(name.lower())
    loses_its_dot = os.name == "nt" and name.endswith(".")
    return not (is_reserved or loses_its_dot or NOT_A_FOLDER.search(name) or len(name.encode()) > 255)


def _spread(heads: Sequence[Head]) -> list[Head]:
    """Return at most MAX_HEADS, from one profile through the front to the other."""
    ordered = sorted(heads, key=lambda head: head[1].pose.yaw)
    return [ordered[round(index)] for index in np.linspace(0, len(heads) - 1, min(len(heads), MAX_HEADS))]
