"""An index as someone looks through it."""

from pathlib import Path

import numpy as np
from PIL import Image
from typing_extensions import TypedDict

from enface.errors import UnreadableImageError
from enface.library.face_records import FaceRecord, pictures_with
from enface.library.index import Index
from enface.library.scanning import is_unchanged
from enface.recognition.normalisation import TERMS


class GroupOverview(TypedDict):
    number: int
    name: str | None
    faces: list[int]  # the most typical first, so that mistakes gather at the end


class Overview(TypedDict):
    groups: list[GroupOverview]  # the largest first
    ungrouped: list[int]  # poor faces last
    ignored: list[int]


def overview(index: Index) -> Overview:
    table, groups = index.table(), list[GroupOverview]()
    names, _ = index.names(table, set(table.groups.tolist()))
    ignored = table.rows_of(each.face for each in index.store.decisions() if each.verdict == "ignored")
    order = np.flatnonzero(table.groups)
    order = order[np.argsort(table.groups[order], kind="stable")]
    for rows in filter(len, np.split(order, np.flatnonzero(np.diff(table.groups[order])) + 1)):
        keys, number = table.keys[rows, :-TERMS], int(table.groups[rows[0]])
        faces = table.ids[rows[np.argsort(-keys @ keys.mean(axis=0), kind="stable")]].tolist()
        groups.append({"number": number, "name": names.get(number), "faces": faces})
    rest = np.setdiff1d(np.flatnonzero(table.groups == 0), ignored)
    return {
        "groups": sorted(groups, key=lambda group: -len(group["faces"])),
        "ungrouped": table.ids[rest[np.argsort(table.is_poor[rest], kind="stable")]].tolist(),
        "ignored": table.ids[ignored].tolist(),
    }


def picture_of(index: Index, face: int) -> tuple[Path, FaceRecord, Image.Image]:
    """Return the picture that a face was found in. Any other file that now has its path is refused."""
    path, record = index.record(face)
    if is_unchanged(str(path), index.store.file_at(str(path))):
        for _, picture, _ in pictures_with(path, [record]):
            return path, record, picture
    raise UnreadableImageError("the file was changed or moved since it was indexed; run `enface group` again")
