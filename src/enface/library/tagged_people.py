"""The people whom a photo manager has named, with their faces, to be enrolled."""

import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from enface.errors import BadArgumentError, PhotoError
from enface.faces.finder import Box
from enface.gallery.names import clean_name
from enface.library.sidecars import read_regions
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


def named_regions(photos: Sequence[Path], failed: Callable[[PhotoError, Path], None]) -> NamedRegions:
    """Gather each name's regions from all the photos. Those that can't be read go to `failed`."""
    people, without = defaultdict[str, list[Boxed]](list), 0
    with bar("Reading regions", len(photos)) as advance:
        for photo in photos:
            try:
                regions = read_regions(photo)
            except PhotoError as error:
                failed(error, photo)
            else:
                without += not regions
                for name, box in regions:
                    with suppress(BadArgumentError):  # enrolment reports such a name
                        name = clean_name(name)
                    people[name].append(Boxed(photo, box))
            advance(1)
    left_out = sum(max(len(regions) - MAX_REGIONS, 0) for regions in people.values())
    return NamedRegions([(name, _sample(people[name])) for name in sorted(people)], without, left_out)


def _sample(regions: list[Boxed]) -> list[Boxed]:
    """Return at most MAX_REGIONS.

    They are chosen by a hash of the file's name, so that they span the years and change little with new photos.
    """
    chosen = set(sorted(regions, key=lambda region: zlib.crc32(os.fsencode(region.path.name)))[:MAX_REGIONS])
    return [region for region in regions if region in chosen]
