"""Names and face regions beside photos, for photo managers to read, and the regions that those have written.

MWG measures a region on the stored pixels, before the orientation turns them. enface's boxes are on the upright photo.
"""

import math
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from enface.errors import BadArgumentError, BadSidecarError, PhotoError, UnwritableError
from enface.faces.finder import Box
from enface.gallery.names import clean_name
from enface.geometry.boxes import iou
from enface.imaging.folders import ENDINGS
from enface.imaging.formats import Kind
from enface.imaging.metadata import SIDEWAYS, UPRIGHT_FROM_STORED, Metadata, read_metadata
from enface.outputs import replacing
from enface.progress import bar
from enface.text import name_key
from enface.workflows.batches import Boxed
from enface.workflows.xmp import NAMESPACES, Area, Packet, name_region

MAX_SIDECAR_BYTES = 32 * 10**6
SAME_SHAPE = 0.02  # how far the shapes of a photo and of a resized copy may differ
SAME_FACE_OVERLAP = 0.2  # intersection over union; tools draw a face's box very differently
MAX_REGIONS = 50  # that are enrolled for one person


@dataclass(frozen=True)
class _Frame:
    """The picture that a packet's regions are measured on."""

    upright: tuple[int, int]  # the photo's size
    orientation: int

    @classmethod
    def of(cls, packet: Packet, photo: Metadata) -> "_Frame":
        """Return the stored picture, or the upright one where the packet's own size shows that its maker used that."""
        stored = cls(photo.size, photo.orientation)
        if (declared := packet.size) is None or not packet.faces():
            return stored
        for frame in (stored, cls(photo.size, 1)):
            if math.isclose(declared[0] / declared[1], frame.size[0] / frame.size[1], rel_tol=SAME_SHAPE):
                return frame
        raise BadSidecarError(
            "its regions are for a picture of {:g} x {:g} pixels, and the photo has {} x {}".format(
                *declared, *stored.size
            )
        )

    @property
    def size(self) -> tuple[int, int]:
        return self.upright[::-1] if self.orientation in SIDEWAYS else self.upright

    def area_of(self, box: Box) -> Area:
        corners = np.reshape(box, (2, 2)) / self.upright - 0.5
        first, second = corners @ UPRIGHT_FROM_STORED[self.orientation] + 0.5
        return Area(*((first + second) / 2).tolist(), *np.abs(second - first).tolist())

    def box_of(self, area: Area) -> Box:
        corners = np.array([area.x, area.y]) + np.outer([-0.5, 0.5], [area.w, area.h]) - 0.5
        upright = (corners @ np.transpose(UPRIGHT_FROM_STORED[self.orientation]) + 0.5) * self.upright
        x0, y0, x1, y1 = np.sort(upright, axis=0).ravel().tolist()
        return x0, y0, x1, y1


def sidecar_of(photo: Path) -> Path:
    """Return `a.jpg.xmp`. If there is none, an existing `a.xmp` serves, unless another picture is called `a` too."""
    for ending in (".xmp", ".XMP"):
        if os.path.lexists(full := photo.with_name(photo.name + ending)):
            return full
    for ending in (".xmp", ".XMP"):
        if os.path.lexists(short := photo.with_suffix(ending)) and not _has_namesake(photo):
            return short
    return photo.with_name(f"{photo.name}.xmp")


def write_regions(photo: Path, faces: Sequence[tuple[str, Box]]) -> bool:
    """Add named faces to a photo's sidecar, and return whether it changed. A name that is there already stands."""
    with _regions_of(photo) as (packet, frame):
        held, changed = packet.faces(), False
        names = {name_key(region.name) for region in held}
        for name, box in faces:
            overlaps = {region: _overlap(box, frame.box_of(region.area)) for region in held if region.area}
            same = max(overlaps, key=overlaps.__getitem__, default=None)
            same = same if same and overlaps[same] >= SAME_FACE_OVERLAP else None
            if name_key(name) in names or (same and same.name):
                continue
            if same:
                name_region(same.element, name)
                held.remove(same)
            else:
                packet.add_face(name, frame.area_of(box), frame.size)
            changed = True
    if changed:
        if os.path.lexists(sidecar := sidecar_of(photo)) and not os.access(sidecar, os.W_OK):
            raise UnwritableError(f"can't write {sidecar}: it is read-only")
        with replacing(sidecar) as partial:
            partial.write_bytes(bytes(packet))
    return changed


def read_regions(photo: Path) -> list[tuple[str, Box]]:
    """Return the named faces of a photo's sidecar or, if that has no regions, of the photo's own XMP."""
    with _regions_of(photo) as (packet, frame):
        return [(region.name, frame.box_of(region.area)) for region in packet.faces() if region.name and region.area]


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


@contextmanager
def _regions_of(photo: Path) -> Iterator[tuple[Packet, _Frame]]:
    """Yield the sidecar's packet, and make any BadSidecarError say which XMP it is about.

    If it has no regions it gets those that are inside the photo, since readers let a sidecar's hide them.
    """
    if os.path.exists(photo) and not os.path.isfile(photo):  # noqa: PTH110, PTH113 - they never raise
        raise BadSidecarError("only a file can have a sidecar; save the photo as one")
    metadata, sidecar = read_metadata(photo), sidecar_of(photo)
    about = sidecar.name
    try:
        packet = Packet(_content(sidecar))
        if not packet.has_regions and NAMESPACES["mwg-rs"].encode() in metadata.xmp:
            about = "the XMP inside the photo"
            packet.take_regions_of(Packet(metadata.xmp))
        yield packet, _Frame.of(packet, metadata)
    except BadSidecarError as error:
        raise BadSidecarError(f"{about} can't be used: {error}") from error


def _content(sidecar: Path) -> bytes:
    if not os.path.lexists(sidecar):
        return b""
    try:
        if not sidecar.is_file():
            raise BadSidecarError("it isn't a file")
        if sidecar.stat().st_size > MAX_SIDECAR_BYTES:
            raise BadSidecarError(f"it is larger than {MAX_SIDECAR_BYTES // 10**6} MB")
        return sidecar.read_bytes()
    except OSError as error:
        raise BadSidecarError(str(error.strerror)) from error


def _has_namesake(photo: Path) -> bool:
    endings = {ending for ending, kind in ENDINGS.items() if kind is not Kind.VIDEO} - {photo.suffix.lower()}
    return any(os.path.lexists(photo.with_suffix(each)) for ending in endings for each in (ending, ending.upper()))


def _overlap(first: Box, second: Box) -> float:
    return float(iou(np.array([first]), np.array([second])).item())
