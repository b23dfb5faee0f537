"""Sorting a pile of photos and videos by person."""

import os
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from enface.batches import Failure, batch, for_worker
from enface.engine import Engine
from enface.errors import EnfaceError
from enface.faces.face import Source
from enface.gallery.gallery import Gallery, gallery_or_empty
from enface.imaging.reading import as_iterable
from enface.imaging.sources import lasting_path
from enface.json_lines import GroupLine, MethodName, UngroupedReason
from enface.library.catalogue import Catalogue
from enface.library.face_records import FaceRecord, describe
from enface.library.group_folders import write_groups
from enface.library.group_names import NAMING_SHARE, names_for
from enface.library.regrouping import regroup
from enface.recognition.calibration import DEFAULT_RATE, check_rate
from enface.storage.index import IndexStore, StoredFile
from enface.support.arguments import checked_path


@dataclass(frozen=True, slots=True)
class GroupedFace(FaceRecord):
    photo: int  # its file's index among those given, from 0
    group: int | None
    name: str | None
    id: int | None = None  # in an index

    @property
    def reason(self) -> UngroupedReason | None:
        """Why it is in no group."""
        return None if self.group else "poor_face" if self.is_poor else "no_match"

    def as_json(self) -> GroupLine:
        line = GroupLine(**FaceRecord.as_json(self), group=self.group, name=self.name, reason=self.reason)  # type: ignore[typeddict-item]
        if self.id:
            line["id"] = self.id
        return line


@dataclass(frozen=True)
class Group:
    number: int  # from 1 for the largest. In an index, a group keeps the one that it got.
    name: str | None
    faces: list[GroupedFace]


@dataclass(frozen=True)
class Grouping:
    groups: list[Group]
    photos: list[list[GroupedFace]]  # each file's faces, the largest first
    errors: dict[int, EnfaceError]  # by the index of a file that couldn't be read
    all_hidden: set[int]  # the indices of the files whose every face is ignored or erased
    sources: Sequence[Source] = field(repr=False)
    _engine: Engine = field(repr=False)

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
        paths: Sequence[str],
        sources: Sequence[Source],
        errors: dict[int, EnfaceError],
        rate: float,
        with_ids: bool = True,
    ) -> "Grouping":
        """Return the faces of the sources, which the index has under these paths."""
        store = catalogue.store
        ids = catalogue.table.ids
        engine = catalogue.gallery.engine
        with store.reading():
            held = [
                (photo, face.id or 0, face.numbers)
                for photo, path in enumerate(paths)
                if photo not in errors
                for face in store.faces_of(path)
            ]
        is_wanted = np.isin(ids, [face for _, face, _ in held])
        names = names_for(catalogue, is_wanted, rate)
        shown = np.flatnonzero(is_wanted & ~catalogue.is_ignored)
        rows = dict(zip(ids[shown].tolist(), shown.tolist(), strict=True))

        photos: list[list[GroupedFace]] = [[] for _ in sources]
        for photo, face, packed in held:
            if (row := rows.get(face)) is not None:
                number = int(names.groups[row]) or None
                record = FaceRecord.unpacked(packed).fields()
                face_id = face if with_ids else None
                photos[photo].append(GroupedFace(**record, photo=photo, group=number, name=names.of(row), id=face_id))
        groups: dict[int, Group] = {}
        for faces in photos:
            faces.sort(key=lambda each: (each.frame, each.number))
            for each in faces:
                if each.group:
                    groups.setdefault(each.group, Group(each.group, each.name, [])).faces.append(each)
        all_hidden = {photo for photo, faces in enumerate(photos) if not faces and catalogue.sightings_in(paths[photo])}
        return cls([groups[number] for number in sorted(groups)], photos, errors, all_hidden, sources, engine)

    @property
    def ungrouped(self) -> list[GroupedFace]:
        return [face for faces in self.photos for face in faces if not face.group]

    def save(self, folder: str | os.PathLike[str]) -> dict[int, EnfaceError]:
        """Write a folder of heads for each group and for the rest, and a contact sheet, into a new or empty folder.

        The files are read again. It returns the errors of those that no longer can be, by their indices.
        """
        groups = [(each.number, each.name, [(face.photo, face) for face in each.faces]) for each in self.groups]
        rest = [(face.photo, face) for face in self.ungrouped]
        return write_groups(self._engine, checked_path(folder, "the folder"), groups, rest, self.sources)


def group(
    photos: Source | Iterable[Source],
    *,
    gallery: Gallery | None = None,
    engine: Engine | None = None,
    false_accept_rate: float = DEFAULT_RATE,
) -> Grouping:
    """Sort the faces of some photos and videos by person. Nothing is stored, and one bad file doesn't end it.

    With a `gallery`, groups get the names that it knows, and its engine does the work. `false_accept_rate` is the
    chance that a stranger gets a name.
    """
    check_rate(false_accept_rate)
    with gallery_or_empty(gallery, engine) as people, closing(IndexStore.in_memory()) as store:
        search = people.search(MethodName.fusion)
        search.checked(NAMING_SHARE * false_accept_rate)
        file = StoredFile(0, 0, b"", search.recogniser.model)
        given = as_iterable(photos)
        total = len(given) if isinstance(given, Sized) else None
        sources: list[Source] = []
        errors: dict[int, EnfaceError] = {}
        described = batch(people.engine, describe, _kept(people.engine, given, sources), "Describing faces", total)
        with store.writing():
            for index, found in enumerate(described):
                if isinstance(found, Failure):
                    errors[index] = found.error
                else:
                    store.put_file(str(index), file, [each.stored() for each in found])
        regroup(store, search.recogniser)
        paths = [str(index) for index in range(len(sources))]
        return Grouping.of(Catalogue.read(store, people), paths, sources, errors, false_accept_rate, with_ids=False)


def _kept(engine: Engine, photos: Iterable[Source], sources: list[Source]) -> Iterator[Source]:
    """Yield each photo for a worker, and add it to `sources` in a form that can be read again: a file as its path."""
    for photo in photos:
        sent = for_worker(engine, photo, reads_clips=True)
        sources.append(photo if lasting_path(photo) else sent)
        yield sent
