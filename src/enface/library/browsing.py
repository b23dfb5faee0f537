"""An index as someone looks through it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
from PIL import Image
from typing_extensions import TypedDict

from enface.errors import UnreadableImageError
from enface.library.catalogue import Catalogue, record_of
from enface.library.deciding import summary_of
from enface.library.face_records import FaceRecord, pictures_with
from enface.library.group_names import Names, names_for
from enface.library.scanning import is_unchanged
from enface.recognition.normalisation import TERMS
from enface.storage.index import IndexStore
from enface.support.arrays import Indices

ENROLLED_FACES = 12
YAW_BINS = (-60, -20, 20, 60)  # part the profiles, the three-quarter views and the front


class GroupOverview(TypedDict):
    number: int | None  # None for a person's faces that are in no group
    name: str | None
    enrolled: bool
    faces: list[int]  # the most typical first, so that mistakes gather at the end


class LastStep(TypedDict):
    step: int
    summary: str


class Overview(TypedDict):
    groups: list[GroupOverview]  # the largest first
    recognised: list[GroupOverview]  # those of the ungrouped faces that the gallery names
    ungrouped: list[int]  # poor faces last
    ignored: list[int]
    undo: LastStep | None


class IndexedPersonLine(TypedDict):
    name: str
    photos: int  # files
    faces: int
    groups: list[int]
    enrolled: bool


def overview(catalogue: Catalogue) -> Overview:
    table = catalogue.table
    names = _all_names(catalogue)

    def entry(number: int | None, name: str | None, rows: Indices) -> GroupOverview:
        faces = table.ids[_most_typical_first(catalogue, rows)].tolist()
        return {"number": number, "name": name, "enrolled": _is_enrolled(catalogue, name, number), "faces": faces}

    groups = [entry(number, names.of_groups.get(number), rows) for number, rows in _rows_by_group(names).items()]
    lone = defaultdict[str, list[int]](list)
    for row, name in names.of_lone_faces.items():
        lone[name].append(row)
    rest = np.flatnonzero((names.groups == 0) & ~catalogue.is_ignored)
    step = catalogue.store.log.last_step()
    return {
        "groups": sorted(groups, key=lambda group: -len(group["faces"])),
        "recognised": [entry(None, name, np.array(lone[name])) for name in sorted(lone)],
        "ungrouped": table.ids[rest[np.argsort(table.is_poor[rest], kind="stable")]].tolist(),
        "ignored": table.ids[catalogue.is_ignored].tolist(),
        "undo": {"step": step.id, "summary": summary_of(catalogue.store, step.id)} if step else None,
    }


def people_in(catalogue: Catalogue) -> list[IndexedPersonLine]:
    """Return everyone whose name a face has, in order of name."""
    names = _all_names(catalogue)
    rows_of = defaultdict[str, list[int]](list)
    for number, rows in _rows_by_group(names).items():
        if number in names.of_groups:
            rows_of[names.of_groups[number]] += rows.tolist()
    for row, name in names.of_lone_faces.items():
        rows_of[name].append(row)

    def line(name: str, rows: list[int]) -> IndexedPersonLine:
        groups = sorted(set(names.groups[rows].tolist()) - {0})
        return IndexedPersonLine(
            name=name,
            photos=len(np.unique(catalogue.table.files[rows])),
            faces=len(rows),
            groups=groups,
            enrolled=any(_is_enrolled(catalogue, name, group) for group in groups or [0]),
        )

    return [line(name, rows_of[name]) for name in sorted(rows_of, key=lambda name: (name.casefold(), name))]


def files_of(store: IndexStore, faces: Sequence[int]) -> list[str]:
    return sorted({path for path, _ in store.faces(faces).values()})


def views_to_enrol(store: IndexStore, faces: Sequence[int]) -> list[int]:
    """Return a few of these faces, from every angle that there is, and of each the first. Their files are in place."""
    held = store.faces(faces)
    by_angle = defaultdict[int, list[int]](list)
    for face in sorted((face for face in faces if face in held), key=lambda face: held[face][1].is_poor):
        path, stored = held[face]
        views = by_angle[int(np.digitize(FaceRecord.unpacked(stored.numbers).pose.yaw, YAW_BINS))]
        if len(views) < ENROLLED_FACES and is_unchanged(path, store.file_at(path)):
            views.append(face)
    front_first = sorted(by_angle, key=lambda angle: abs(angle - len(YAW_BINS) / 2))
    in_turn = chain.from_iterable(zip_longest(*(by_angle[angle] for angle in front_first)))
    return [face for face in in_turn if face][:ENROLLED_FACES]


def picture_of(store: IndexStore, face: int) -> tuple[Path, FaceRecord, Image.Image]:
    """Return the picture that a face was found in. Any other file that now has its path is refused."""
    path, record = record_of(store, face)
    if is_unchanged(str(path), store.file_at(str(path))):
        for _, picture, _ in pictures_with(path, [record]):
            return path, record, picture
    raise UnreadableImageError("the file was changed or moved since it was indexed; run `enface group` again")


def _all_names(catalogue: Catalogue) -> Names:
    return names_for(catalogue, np.ones(len(catalogue.table.ids), bool))


def _rows_by_group(names: Names) -> dict[int, Indices]:
    order = np.flatnonzero(names.groups)
    order = order[np.argsort(names.groups[order], kind="stable")]
    numbers, starts = np.unique(names.groups[order], return_index=True)
    return dict(zip(numbers.tolist(), np.split(order, starts)[1:], strict=True))


def _most_typical_first(catalogue: Catalogue, rows: Indices) -> Indices:
    embeddings = catalogue.table.keys[rows, :-TERMS]
    return rows[np.argsort(-embeddings @ embeddings.mean(axis=0), kind="stable")]


def _is_enrolled(catalogue: Catalogue, name: str | None, group: int | None) -> bool:
    lasting_id = catalogue.lasting_id_of(name) if name else None
    person = catalogue.verdicts.person_of.get(group or 0)
    return lasting_id is not None and (person is None or lasting_id in catalogue.people[person].links)
