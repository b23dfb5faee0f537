"""The people whom a photo manager has named, with their faces, to be enrolled."""

import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from enface.engine import Engine
from enface.errors import BadArgumentError, BadSidecarError, PhotoError
from enface.faces.finder import Box
from enface.gallery.names import clean_name
from enface.library.sidecars import Tags, read_tags
from enface.support.progress import bar

MAX_REGIONS = 50  # that are enrolled for one person


@dataclass(frozen=True)
class Boxed:
    """The face in one box of a photo."""

    path: Path
    box: Box


@dataclass(frozen=True)
class NamedRegions:
    people: list[tuple[str, list[Boxed]]]  # in order of name
    photos_without: int
    left_out: int  # regions beyond a person's MAX_REGIONS
    own_names: int  # regions that enface named


def named_regions(engine: Engine, photos: Sequence[Path], failed: Callable[[PhotoError, Path], None]) -> NamedRegions:
    """Gather each name's regions from all the photos. Those that can't be used go to `failed`."""
    tags: dict[Path, Tags] = {}
    with bar("Reading regions", len(photos)) as advance:
        for photo in photos:
            try:
                tags[photo] = read_tags(photo)
            except PhotoError as error:
                failed(error, photo)
            advance(1)
    people = defaultdict[str, list[Boxed]](list)
    for photo, held in tags.items():
        for name, box in held.named:
            with suppress(BadArgumentError):  # enrolment reports such a name
                name = clean_name(name)
            people[name].append(Boxed(photo, box))
    left_out = sum(max(len(regions) - MAX_REGIONS, 0) for regions in people.values())
    samples = {name: _sample(people[name]) for name in sorted(people)}

    # With one region, enrolment itself finds out whether it holds a face.
    used = dict.fromkeys(region.path for regions in samples.values() for region in regions)
    crowded = [photo for photo in used if len(tags[photo].boxes) > 1]
    problems = engine.in_threads(lambda photo: _misfit(engine, photo, tags[photo]), crowded, "Checking regions")
    refused = set[Path]()
    for photo, problem in zip(crowded, problems, strict=True):
        if problem:
            failed(problem, photo)
            refused.add(photo)
    usable = [(name, [each for each in regions if each.path not in refused]) for name, regions in samples.items()]
    return NamedRegions(
        people=[(name, regions) for name, regions in usable if regions],
        photos_without=sum(not (held.named or held.own_names) for held in tags.values()),
        left_out=left_out,
        own_names=sum(held.own_names for held in tags.values()),
    )


def _misfit(engine: Engine, photo: Path, tags: Tags) -> PhotoError | None:
    """Refuse regions that were drawn before the photo was cropped. The few that hold a face hold a neighbour's."""
    try:
        faces = engine.faces_in(photo, tags.boxes)
    except PhotoError as error:
        return error.detached()
    # A region that has slipped often catches part of a head, which is no sign that it fits.
    empty = len(tags.boxes) - sum(face.landmarks.is_measured for face in faces)
    half = len(tags.boxes) / 2
    if empty > half or (empty == half and tags.is_for_another_size):
        return BadSidecarError(
            f"{empty} of its {len(tags.boxes)} face regions hold no face, as if it was cropped after they were drawn;"
            " tag it again"
        )
    return None


def _sample(regions: list[Boxed]) -> list[Boxed]:
    """Return at most MAX_REGIONS.

    They are chosen by a hash of the file's name, so that they span the years and change little with new photos.
    """
    chosen = set(sorted(regions, key=lambda region: zlib.crc32(os.fsencode(region.path.name)))[:MAX_REGIONS])
    return [region for region in regions if region in chosen]
