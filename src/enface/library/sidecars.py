"""Names and face regions beside photos, for photo managers to read, and the regions that those have written.

A region is measured on the stored pixels, before the orientation turns them. enface's boxes are on the upright photo.
"""

import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from enface.errors import BadSidecarError, UnwritableError
from enface.faces.finder import Box
from enface.geometry.boxes import iou
from enface.imaging.folders import ENDINGS
from enface.imaging.formats import Kind
from enface.imaging.metadata import SIDEWAYS, UPRIGHT_FROM_STORED, Metadata, read_metadata
from enface.library.xmp import MICROSOFT, NAMESPACES, Area, FaceRegion, Packet, name_region, unname_region
from enface.support.outputs import replacing
from enface.support.text import name_key

MAX_SIDECAR_BYTES = 32 * 10**6
SAME_SHAPE = 0.02  # how far the shapes of a photo and of a resized copy may differ
SAME_FACE_OVERLAP = 0.2  # intersection over union; tools draw a face's box very differently
T = TypeVar("T")


@dataclass(frozen=True)
class _Frame:
    """The picture that a packet's regions are measured on."""

    upright: tuple[int, int]  # the photo's size
    orientation: int

    @classmethod
    def of(cls, packet: Packet, photo: Metadata) -> "_Frame":
        """Refuse regions that are for a picture of another shape. Adobe declares the upright size of a turned one."""
        frame = cls(photo.size, photo.orientation)
        if (declared := packet.size) and packet.faces():
            is_turned = photo.orientation in SIDEWAYS or packet.orientation in SIDEWAYS
            shapes = [width / height for width, height in (frame.size, *[frame.size[::-1]] * is_turned)]
            if not any(math.isclose(declared[0] / declared[1], shape, rel_tol=SAME_SHAPE) for shape in shapes):
                sizes = "its regions are for a picture of {:g} x {:g} pixels, and the photo has {} x {}"
                raise BadSidecarError(sizes.format(*declared, *frame.size))
        return frame

    @property
    def size(self) -> tuple[int, int]:
        return self.upright[::-1] if self.orientation in SIDEWAYS else self.upright

    def area_of(self, box: Box) -> Area:
        corners = np.reshape(box, (2, 2)) / self.upright - 0.5
        first, second = corners @ UPRIGHT_FROM_STORED[self.orientation] + 0.5
        return Area(*((first + second) / 2).tolist(), *np.abs(second - first).tolist())

    def overlap(self, region: FaceRegion, box: Box) -> float:
        return float(iou(np.array([self.box_of(region.area)]), np.array([box])).item()) if region.area else 0.0

    def box_of(self, area: Area) -> Box:
        corners = np.array([area.x, area.y]) + np.outer([-0.5, 0.5], [area.w, area.h]) - 0.5
        upright = (corners @ np.transpose(UPRIGHT_FROM_STORED[self.orientation]) + 0.5) * self.upright
        x0, y0, x1, y1 = np.sort(upright, axis=0).ravel().tolist()
        return x0, y0, x1, y1


def sidecar_of(photo: Path) -> Path:
    """Return `a.jpg.xmp`. If there is none, an existing `a.xmp` serves, unless another picture is called `a` too."""
    full = photo.with_name(f"{photo.name}.xmp")
    if own := _existing(full):
        return own
    return short if (short := _existing(photo.with_suffix(".xmp"))) and not _namesakes(photo) else full


def write_regions(
    photo: Path,
    faces: Sequence[tuple[str | None, Box]],
    is_wrong: Callable[[int, str], bool] = lambda face, name: False,
    remark: Callable[[str], None] = lambda text: None,
) -> bool:
    """Put the faces' names into a photo's sidecar, and return whether it changed.

    A name that enface wrote gives way to a new one, and goes if it `is_wrong` for the face at that index. Anyone
    else's name stands. `remark` is told of each correction and disagreement.
    """
    if not faces or not (any(name for name, _ in faces) or os.path.lexists(sidecar_of(photo))):
        return False
    with _locked(photo):
        with _regions_of(photo) as (packet, frame):
            before = bytes(packet)
            _correct_own(packet, frame, faces, is_wrong, remark)
            for name, box in faces:
                if name:
                    _add(packet, frame, name, box, remark)
            if bytes(packet) != before or any(region.is_ours for region in packet.faces()):
                packet.put_named_first()
        if (content := bytes(packet)) == before:
            return False
        if os.path.lexists(sidecar := sidecar_of(photo)) and not os.access(sidecar, os.W_OK):
            raise UnwritableError(f"can't write {sidecar}: it is read-only")
        with replacing(sidecar) as partial:
            partial.write_bytes(content)
    return True


def _correct_own(
    packet: Packet,
    frame: _Frame,
    faces: Sequence[tuple[str | None, Box]],
    is_wrong: Callable[[int, str], bool],
    remark: Callable[[str], None],
) -> None:
    for region in packet.faces():
        face = _nearest({index: frame.overlap(region, box) for index, (_, box) in enumerate(faces)})
        if not region.is_ours or face is None or (name := faces[face][0]) == region.name:
            continue
        if name or is_wrong(face, region.name):
            unname_region(region.element)
            remark(f"took back {region.name}, which enface had written" + (f"; that face is {name}" if name else ""))
        else:
            remark(f"kept {region.name}, which enface wrote and can't confirm now")


def _add(packet: Packet, frame: _Frame, name: str, box: Box, remark: Callable[[str], None]) -> None:
    held = packet.faces()
    overlaps = {region: frame.overlap(region, box) for region in held}
    same = _nearest(overlaps)
    if same and not same.name:  # Microsoft's region may name the face that MWG's leaves unnamed
        same = _nearest({region: overlaps[region] for region in held if region.is_microsofts}) or same
    if same and same.name:
        if name_key(same.name) != name_key(name):
            remark(f"kept {same.name}, which another program wrote, on the face that enface calls {name}")
    elif namesakes := [region for region in held if name_key(region.name) == name_key(name)]:
        if any(region.area for region in namesakes):
            remark(f"kept {name} where it stands, though enface gives that name to another face")
    elif same:
        name_region(same.element, name)
    else:
        packet.add_face(name, frame.area_of(box), frame.size)


@dataclass(frozen=True)
class Tags:
    named: list[tuple[str, Box]]  # by anyone but enface
    own_names: int  # how many enface named. They are its guesses, and may be of someone who was forgotten since.
    boxes: list[Box]  # of every face region
    is_for_another_size: bool


def read_tags(photo: Path) -> Tags:
    """Return the face regions of a photo's sidecar or, if that has none, of the photo's own XMP."""
    with _regions_of(photo) as (packet, frame):
        boxes = {region: frame.box_of(region.area) for region in packet.faces() if region.area}
        return Tags(
            named=[(region.name, box) for region, box in boxes.items() if region.name and not region.is_ours],
            own_names=sum(region.is_ours for region in boxes),
            boxes=list(boxes.values()),
            is_for_another_size=packet.size is not None and sorted(packet.size) != sorted(frame.size),
        )


def read_regions(photo: Path) -> list[tuple[str, Box]]:
    """Return the named faces among those, whoever named them."""
    with _regions_of(photo) as (packet, frame):
        return [(region.name, frame.box_of(region.area)) for region in packet.faces() if region.name and region.area]


@contextmanager
def _regions_of(photo: Path) -> Iterator[tuple[Packet, _Frame]]:
    """Yield the sidecar's packet, and make any BadSidecarError say which XMP it is about.

    Readers let a sidecar hide what they read before. So a new one starts as a copy of that, and one without regions
    gets those that are inside the photo.
    """
    if os.path.exists(photo) and not os.path.isfile(photo):  # noqa: PTH110, PTH113 - they never raise
        raise BadSidecarError("only a file can have a sidecar; save the photo as one")
    metadata = read_metadata(photo)
    source = sidecar_of(photo)
    is_of_raw = False
    if (
        not os.path.lexists(source)
        and (shared := _existing(photo.with_suffix(".xmp")))
        and _namesakes(photo) == {Kind.RAW}
    ):
        source = shared
        is_of_raw = True
    about = source.name
    has_regions = any(uri.encode() in metadata.xmp for uri in (NAMESPACES["mwg-rs"], MICROSOFT))
    try:
        packet = Packet(content := _content(source))
        if is_of_raw and packet.orientation not in (None, metadata.orientation) and packet.faces():
            raise BadSidecarError("its regions are for the RAW file, which is turned otherwise than this photo")
        if not packet.has_regions and (has_regions or not content.strip()):
            about = "the XMP inside the photo"
            with suppress(*[BadSidecarError] * (not has_regions)):  # no reader gets anything from a damaged packet
                if content.strip():
                    packet.take_regions_of(Packet(metadata.xmp))
                else:
                    packet = Packet(metadata.xmp)
                    packet.drop_orientation()  # it may be stale, and in a sidecar it would overrule the photo's
        yield packet, _Frame.of(packet, metadata)
    except BadSidecarError as error:
        raise BadSidecarError(f"{about} can't be used: {error}") from error


@contextmanager
def _locked(photo: Path) -> Iterator[None]:
    """Make other runs wait. The lock is on the photo, since the sidecar may not exist yet, and is replaced."""
    with ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # reading the photo reports what is wrong with it, and NFS may have no such lock
                held.callback(os.close, descriptor := os.open(photo, os.O_RDONLY | os.O_NONBLOCK))
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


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


def _existing(sidecar: Path) -> Path | None:
    return next(filter(os.path.lexists, (sidecar, sidecar.with_suffix(".XMP"))), None)


def _namesakes(photo: Path) -> set[Kind]:
    """Return the kinds of the other pictures that are called the same but for the ending."""
    others = {
        ending: kind for ending, kind in ENDINGS.items() if kind is not Kind.VIDEO and ending != photo.suffix.lower()
    }
    return {
        others[ending]
        for ending in others
        for each in (ending, ending.upper())
        if os.path.lexists(photo.with_suffix(each))
    }


def _nearest(overlaps: dict[T, float]) -> T | None:
    return max(
        (each for each in overlaps if overlaps[each] >= SAME_FACE_OVERLAP), key=overlaps.__getitem__, default=None
    )
