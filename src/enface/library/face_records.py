"""What is kept of each face in a pile of photos and videos: a key and a few numbers, and no pixels."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from enface.engine import Engine
from enface.errors import UnreadableImageError
from enface.faces.face import CROP_PIXELS_PER_MM, Face, Source
from enface.faces.measurement import HEAD_MM, Measurement, PixelBox, place_in_video
from enface.faces.subject import BestViews
from enface.geometry.pose import Pose
from enface.imaging.media import read_media
from enface.imaging.region import Region
from enface.imaging.video import Clip
from enface.json_lines import MethodName, PoseLine
from enface.library.picture_hashes import picture_hash
from enface.storage.index import StoredFace
from enface.support.arrays import Floats
from enface.video.identity import REMEMBERED_SECONDS
from enface.video.tracker import TrackerOptions

NEIGHBOUR_GREY = (128, 128, 128)
VIEWS_OF_A_TRACK = 3
PACKED = struct.Struct("<9i8fd")  # and then the neighbours' boxes


@dataclass(frozen=True, slots=True)
class FaceRecord(Measurement):
    number: int  # in its picture, from 1 for the largest
    track: int  # 0 in a photo
    frame: int
    time: float
    neighbours: tuple[PixelBox, ...]  # the other faces in the square around its head

    @classmethod
    def of(cls, face: Face, boxes: Sequence[PixelBox], track: int = 0, frame: int = 0, time: float = 0) -> "FaceRecord":
        """`boxes` are those of all the picture's faces."""
        own = face.measurement
        x, y, side = own.head
        near = tuple(b for b in boxes if b != own.box and max(b[0] - x, x - b[2], b[1] - y, y - b[3]) < side / 2)
        number = boxes.index(own.box) + 1
        return cls(own.box, own.size, own.pose, own.confidence, own.quality, own.head, number, track, frame, time, near)

    @classmethod
    def unpacked(cls, numbers: bytes) -> "FaceRecord":
        values = PACKED.unpack_from(numbers)
        return cls(
            box=values[:4],
            number=values[4],
            size=values[5:7],
            track=values[7],
            frame=values[8],
            pose=Pose(*values[9:12]),
            confidence=values[12],
            quality=values[13],
            head=values[14:17],
            time=values[17],
            neighbours=tuple(struct.iter_unpack("<4i", numbers[PACKED.size :])),
        )

    def packed(self) -> bytes:
        integers = (*self.box, self.number, *self.size, self.track, self.frame)
        own = PACKED.pack(*integers, *astuple(self.pose), self.confidence, self.quality, *self.head, self.time)
        return own + b"".join(struct.pack("<4i", *box) for box in self.neighbours)

    def fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(FaceRecord)}

    def as_json(self) -> PoseLine:
        line = Measurement.as_json(self)
        if self.track:
            place_in_video(line, self.frame, self.time, self.track)
        return line

    def cut(self, picture: Image.Image, region: Region) -> Image.Image:
        """Return the head, with its neighbours' faces painted out, so that none can be enrolled in its place."""
        corners = region.from_photo(np.array(self.head[:2]) + np.array([[-0.5], [0.5]]) * self.head[2])
        left, top, right, bottom = np.clip(corners.round(), 0, picture.size).astype(int).ravel().tolist()
        head = picture.crop((left, top, right, bottom))
        hidden = Image.new("1", head.size)
        for box in (*self.neighbours, self.box):
            within = region.from_photo(np.reshape(box, (2, 2))) - (left, top)
            ImageDraw.Draw(hidden).rectangle(within.ravel().tolist(), box != self.box)
        head.paste(NEIGHBOUR_GREY, mask=hidden)
        head.thumbnail((HEAD_MM * CROP_PIXELS_PER_MM,) * 2, Image.Resampling.LANCZOS)
        return head.rotate(90 * round(self.pose.roll / 90), expand=True)


class Described(NamedTuple):
    record: FaceRecord
    key: Floats
    picture_hash: bytes
    glance: Floats | None = None

    def stored(self) -> StoredFace:
        record = self.record
        key = self.key.astype("<f4").tobytes()
        glance = None if self.glance is None else self.glance.astype("<f4").tobytes()
        return StoredFace(record.track, record.frame, record.is_poor, record.packed(), key, self.picture_hash, glance)


def describe(engine: Engine, source: Source) -> list[Described]:
    """Describe each face of a photo, or the best few views of each track of a video."""
    recogniser = engine.recogniser(MethodName.fusion)

    def described(record: FaceRecord, face: Face) -> Described:
        probe = recogniser.probe(face)
        glance = None if record.track else recogniser.glance(probe.face)
        return Described(record, probe.key, picture_hash(probe.face), glance.key if glance else None)

    def of_photo(faces: list[Face]) -> list[Described]:
        boxes = [face.box for face in faces]
        return [described(FaceRecord.of(face, boxes), face) for face in faces]

    def of_clip(clip: Clip) -> list[Described]:
        views = [described(record, face) for record, face in _views(engine, clip)]
        return sorted(views, key=lambda each: (each.record.frame, each.record.number))

    return engine.subjects.by_kind(source, of_photo, of_clip)


def pictures_with(source: Source, records: Sequence[FaceRecord]) -> Iterator[tuple[int, Image.Image, Region]]:
    """Read a source again, and yield each record's index with the picture that it was found in."""
    if isinstance(source, Face):
        yield from ((index, Image.fromarray(source.pixels), source.region) for index in range(len(records)))
        return
    media = read_media(source)
    last = max(each.frame for each in records)
    for number, pixels in enumerate((f.pixels for f in media.frames()) if isinstance(media, Clip) else [media.pixels]):
        picture = None
        for index in (index for index, each in enumerate(records) if each.frame == number):
            if (picture := picture or Image.fromarray(pixels)).size != records[index].size:
                raise UnreadableImageError("the file has changed since its faces were found")
            yield index, picture, Region.whole(*picture.size)
        if number == last:
            return


def _views(engine: Engine, clip: Clip) -> Iterator[tuple[FaceRecord, Face]]:
    tracks: dict[int, tuple[BestViews, dict[Face, FaceRecord]]] = {}
    seen: dict[int, float] = {}

    def ended(before: float) -> Iterator[tuple[FaceRecord, Face]]:
        for track in [track for track in tracks if seen[track] < before]:
            views, records = tracks.pop(track)
            yield from ((records[face], face) for face in views.faces()[:VIEWS_OF_A_TRACK])

    tracker = engine.subjects.tracker(TrackerOptions(engine.models.checker(), checks_every_change=True))
    for faces, frame in tracker.through(clip):
        boxes = [each.box for each in faces]
        for each in (each for each in faces if each.face.landmarks.is_measured):
            (views, records) = tracks.setdefault(each.track, (BestViews(), {}))
            seen[each.track] = each.time
            if crop := views.offer(each.face):
                records[crop] = FaceRecord.of(each.face, boxes, each.track, each.frame, each.time)
                tracks[each.track] = views, {face: records[face] for face in records if face in views}
        yield from ended(frame.time - REMEMBERED_SECONDS)
    yield from ended(np.inf)
