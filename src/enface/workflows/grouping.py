"""Sorting a pile of photos by person. Only a key and a few numbers are kept of each face, and no pixels."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field, replace

import numpy as np

from enface.arguments import checked_path, wrong_type
from enface.arrays import Floats
from enface.batches import Failure, batch_then, for_worker
from enface.engine import Engine
from enface.errors import BadArgumentError, EnfaceError
from enface.faces.face import PixelBox, Source
from enface.gallery.gallery import Gallery
from enface.geometry.pose import Pose
from enface.imaging.reading import as_iterable
from enface.imaging.sources import lasting_path
from enface.json_lines import GroupLine, MethodName, UngroupedReason
from enface.recognition.calibration import DEFAULT_RATE, check_rate
from enface.recognition.clustering import cluster
from enface.recognition.decision import decide_together
from enface.recognition.recogniser import Probe, Recogniser
from enface.workflows.group_folders import HeadCrop, write_groups

# A group takes the name that this share of its faces get. Each is asked at this share of the false-accept rate, so by
# Markov's inequality the rate holds for a stranger's group, however alike its faces are.
NAMING_SHARE = 1 / 3


@dataclass(frozen=True, slots=True)
class GroupedFace:
    photo: int  # the photo's index among those given, from 0
    number: int  # in its photo, from 1 for the largest
    box: PixelBox
    pose: Pose
    confidence: float
    quality: float
    size: tuple[int, int]  # the upright photo's
    group: int | None
    name: str | None
    reason: UngroupedReason | None  # why it is in no group
    _head: HeadCrop = field(repr=False)

    def as_json(self) -> GroupLine:
        return GroupLine(
            box=list(self.box),
            pose=self.pose.as_json(),
            confidence=round(self.confidence, 3),
            quality=round(self.quality, 3),
            size=list(self.size),
            group=self.group,
            name=self.name,
            reason=self.reason,
        )


@dataclass(frozen=True)
class Group:
    number: int  # from 1 for the largest
    name: str | None
    faces: list[GroupedFace]


@dataclass(frozen=True)
class Grouping:
    groups: list[Group]
    photos: list[list[GroupedFace]]  # each photo's faces, the largest first
    errors: dict[int, EnfaceError]  # by the index of a photo that couldn't be read
    _sources: Sequence[Source] = field(repr=False)
    _engine: Engine = field(repr=False)

    def save(self, folder: str | os.PathLike[str]) -> dict[int, EnfaceError]:
        """Write a folder of heads for each group, and a contact sheet, into a folder that is new or empty.

        The photos are read again. It returns the errors of those that no longer can be, by their indices.
        """
        groups = [(group.name, [face._head for face in group.faces]) for group in self.groups]
        return write_groups(self._engine, checked_path(folder, "the folder"), groups, self._sources)


def group(
    photos: Source | Iterable[Source],
    *,
    gallery: Gallery | None = None,
    engine: Engine | None = None,
    false_accept_rate: float = DEFAULT_RATE,
) -> Grouping:
    """Sort the faces of some photos by person. Nothing is stored, and one bad photo doesn't end it.

    With a `gallery`, groups get the names that it knows, and its engine does the work. `false_accept_rate` is the
    chance that a stranger's group gets a name.
    """
    if not isinstance(gallery, Gallery | None):
        raise wrong_type("the gallery", "a Gallery", gallery)
    if gallery is None:
        with Gallery(":memory:", engine=engine) as empty:
            return group(photos, gallery=empty, false_accept_rate=false_accept_rate)
    if engine not in (None, gallery.engine):
        raise BadArgumentError("a gallery has its own engine; pass one or the other")
    check_rate(false_accept_rate)
    engine, search, rate = gallery.engine, gallery.search(MethodName.fusion), NAMING_SHARE * false_accept_rate
    search.check(rate)

    def summaries(probes: list[Probe]) -> list[tuple[GroupedFace, Floats]]:
        matches = decide_together([search.rank(probe) for probe in probes], rate, 1)
        heads = HeadCrop.of_each([probe.face for probe in probes])
        return [(_summary(*each), each[0].key) for each in zip(probes, heads, (m.name for m in matches), strict=True)]

    given, sources = as_iterable(photos), list[Source]()
    total = len(given) if isinstance(given, Sized) else None
    results = batch_then(engine, _probes, summaries, _kept(engine, given, sources), "Describing faces", total)
    faces, keys, errors = list[GroupedFace](), list[Floats](), dict[int, EnfaceError]()
    for index, found in enumerate(results):
        if isinstance(found, Failure):
            errors[index] = found.error
            continue
        for number, (face, key) in enumerate(found, 1):
            faces.append(replace(face, photo=index, number=number, _head=replace(face._head, photo=index)))
            keys.append(key)
    groups, faces = _sorted(search.recogniser, faces, keys)
    by_photo: list[list[GroupedFace]] = [[] for _ in sources]
    for face in faces:
        by_photo[face.photo].append(face)
    return Grouping(groups, by_photo, errors, sources, engine)


def _kept(engine: Engine, photos: Iterable[Source], sources: list[Source]) -> Iterator[Source]:
    """Yield each photo for a worker, and add it to `sources` in a form that can be read again: a file as its path."""
    for photo in photos:
        sent = for_worker(engine, photo)
        sources.append(photo if lasting_path(photo) else sent)
        yield sent


def _probes(engine: Engine, source: Source) -> list[Probe]:
    return [engine.recogniser(MethodName.fusion).probe(face) for face in engine.faces_in(source)]


def _summary(probe: Probe, head: HeadCrop, name: str | None) -> GroupedFace:
    face = probe.face
    reason: UngroupedReason = "poor_face" if face.is_poor else "no_match"
    return GroupedFace(
        0, 0, face.box, face.pose, face.confidence, face.quality, face.region.photo_size, None, name, reason, head
    )


def _sorted(
    recogniser: Recogniser, faces: list[GroupedFace], keys: list[Floats]
) -> tuple[list[Group], list[GroupedFace]]:
    """Return the groups, the largest first, and all the faces with their groups' numbers and names."""
    usable = [index for index, face in enumerate(faces) if face.reason != "poor_face"]
    photos = np.array([faces[index].photo for index in usable])
    members, groups, faces = defaultdict[int, list[int]](list), list[Group](), list(faces)
    for index, label in zip(
        usable, cluster(recogniser, np.array([keys[each] for each in usable]), photos), strict=True
    ):
        members[label].append(index)
    for number, indices in enumerate(
        sorted((each for each in members.values() if len(each) > 1), key=len, reverse=True), 1
    ):
        name = group_name([faces[index].name for index in indices])
        for index in indices:
            faces[index] = replace(faces[index], group=number, name=name, reason=None)
        groups.append(Group(number, name, [faces[index] for index in indices]))
    return groups, faces


def group_name(names: Sequence[str | None]) -> str | None:
    """Return the one name that enough of a group's faces got, if there is just one."""
    enough = [name for name, count in Counter(names).items() if name and count >= NAMING_SHARE * len(names)]
    return enough[0] if len(enough) == 1 else None
