"""Sorting a pile of photos and videos by person."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Sized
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
from enface.library.face_records import FaceRecord, describe
from enface.library.group_folders import write_groups
from enface.library.group_names import NAMING_SHARE, face_namer, name_groups
from enface.recognition.calibration import DEFAULT_RATE, check_rate
from enface.recognition.clustering import Known, cluster
from enface.support.arguments import checked_path
from enface.support.arrays import Floats, Indices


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
    sources: Sequence[Source] = field(repr=False)
    _engine: Engine = field(repr=False)

    @classmethod
    def of(
        cls, faces: Iterable[GroupedFace], errors: dict[int, EnfaceError], sources: Sequence[Source], engine: Engine
    ) -> "Grouping":
        groups, photos = dict[int, Group](), [list[GroupedFace]() for _ in sources]
        for face in faces:
            photos[face.photo].append(face)
            if face.group:
                groups.setdefault(face.group, Group(face.group, face.name, [])).faces.append(face)
        return cls([groups[number] for number in sorted(groups)], photos, errors, sources, engine)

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
    with gallery_or_empty(gallery, engine) as people:
        engine, search = people.engine, people.search(MethodName.fusion)
        search.check(NAMING_SHARE * false_accept_rate)
        given, sources = as_iterable(photos), list[Source]()
        total = len(given) if isinstance(given, Sized) else None
        faces, found_keys, errors = list[tuple[int, FaceRecord]](), list[Floats](), dict[int, EnfaceError]()
        for index, found in enumerate(
            batch(engine, describe, _kept(engine, given, sources), "Describing faces", total)
        ):
            if isinstance(found, Failure):
                errors[index] = found.error
            else:
                faces += [(index, record) for record, _ in found]
                found_keys += [key for _, key in found]
        usable = [row for row, (_, record) in enumerate(faces) if not record.is_poor]
        keys, members = np.array(found_keys), defaultdict[int, list[int]](list)
        files, frames, tracks = np.array([(i, r.frame, r.track) for i, r in faces], int).reshape(-1, 3)[usable].T
        known = Known(by_track(files, tracks), 0 * files)
        for row, label in zip(
            usable, cluster(search.recogniser, keys[usable], by_picture(files, frames), known), strict=True
        ):
            members[label].append(row)
        groups = dict(enumerate(sorted((rows for rows in members.values() if len(rows) > 1), key=len, reverse=True), 1))
        name_of = face_namer(search, false_accept_rate, keys, lambda row: faces[row][1])
        names, doubtful = name_groups(search.recogniser, false_accept_rate, groups, keys, name_of)
        numbers = {row: number for number, rows in groups.items() for row in rows if row not in doubtful}
        grouped = (
            GroupedFace(
                **record.fields(),
                photo=index,
                group=numbers.get(row),
                name=names.get(numbers[row]) if row in numbers else name_of(row),
            )
            for row, (index, record) in enumerate(faces)
        )
        return Grouping.of(grouped, errors, sources, engine)


def by_picture(files: Indices, frames: Indices) -> Indices:
    """Return a number that the faces of one photo, or of one frame, share."""
    return files << 32 | frames


def by_track(files: Indices, tracks: Indices) -> Indices:
    """Return a number that the views of one track share, and 0 for a photo's faces."""
    return np.where(tracks, (files + 1) << 32 | tracks, 0)


def _kept(engine: Engine, photos: Iterable[Source], sources: list[Source]) -> Iterator[Source]:
    """Yield each photo for a worker, and add it to `sources` in a form that can be read again: a file as its path."""
    for photo in photos:
        sent = for_worker(engine, photo, reads_clips=True)
        sources.append(photo if lasting_path(photo) else sent)
        yield sent
