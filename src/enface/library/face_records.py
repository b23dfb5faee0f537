"""What is kept of each face in a pile of photos and videos: a key and a few numbers, and no pixels."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from enface.engine import Engine
from enface.errors import UnreadableImageError
from enface.faces.face import CROP_PIXELS_PER_MM, HEAD_CENTRE, Face, PixelBox, Source
from enface.faces.landmarks import GUESSED_MM, Landmarks
from enface.faces.quality import POOR
from enface.faces.subject import BestViews
from enface.faces.tracking import FaceTracker
from enface.geometry.pose import Pose
from enface.imaging.media import read_media
from enface.imaging.region import Region
from enface.imaging.video import Clip
from enface.json_lines import MethodName, PoseLine
from enface.models.generic_head import generic_head
from enface.recognition.reidentification import REMEMBERED_SECONDS
from enface.recognition.tracking import Tracker
from enface.support.arrays import Floats

HEAD_MM, NEIGHBOUR_GREY, VIEWS_OF_A_TRACK = 290.0, (128, 128, 128), 3
PACKED = struct.Struct("<9i8fd")  # and then the neighbours' boxes


@dataclass(frozen=True, slots=True)
class FaceRecord:
    """Lengths are in the upright photo's pixels."""

    box: PixelBox
    number: int  # in its picture, from 1 for the largest
    size: tuple[int, int]  # the upright photo's
    track: int  # 0 in a photo
    frame: int
    pose: Pose
    confidence: float
    quality: float
    head: tuple[float, float, float]  # its centre, and the side of a square around it
    time: float
    neighbours: tuple[PixelBox, ...]  # the other faces in that square

    @classmethod
    def of(cls, face: Face, boxes: Sequence[PixelBox], track: int = 0, frame: int = 0, time: float = 0) -> "FaceRecord":
        """`boxes` are those of all the picture's faces."""
        x, y = face.region.to_photo(face.landmarks.photo_from_head(HEAD_CENTRE)[:2]).tolist()
        reach = HEAD_MM / 2 * face.photo_pixels_per_mm
        near = [b for b in boxes if b != face.box and max(b[0] - x, x - b[2], b[1] - y, y - b[3]) < reach]
        where = (face.box, boxes.index(face.box) + 1, face.region.photo_size, track, frame)
        return cls(*where, face.pose, face.confidence, face.quality, (x, y, 2 * reach), time, (*near,))

    @classmethod
    def unpacked(cls, numbers: bytes) -> "FaceRecord":
        v, neighbours = PACKED.unpack_from(numbers), tuple(struct.iter_unpack("<4i", numbers[PACKED.size :]))
        return cls(v[:4], v[4], v[5:7], v[7], v[8], Pose(*v[9:12]), v[12], v[13], v[14:17], v[17], neighbours)

    def packed(self) -> bytes:
        integers, pose = (*self.box, self.number, *self.size, self.track, self.frame), vars(self.pose).values()
        own = PACKED.pack(*integers, *pose, self.confidence, self.quality, *self.head, self.time)
        return own + b"".join(struct.pack("<4i", *box) for box in self.neighbours)

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FaceRecord.__slots__}

    @property
    def is_poor(self) -> bool:
        return self.quality < POOR

    def as_json(self) -> PoseLine:
        confidence, quality = round(self.confidence, 3), round(self.quality, 3)
        line = PoseLine(
            box=[*self.box], pose=self.pose.as_json(), confidence=confidence, quality=quality, size=[*self.size]
        )
        if self.track:
            line["frame"], line["time"], line["track"] = self.frame, round(self.time, 3), self.track
        return line

    def as_face(self) -> Face:
        """Return a face with no pixels and the generic head's points, which can be scored by its key and drawn."""
        (x, y, side), shape = self.head, generic_head().dense_points - HEAD_CENTRE
        points = shape @ (side / HEAD_MM * self.pose.rotation.T) + (x, y, 0)
        landmarks = Landmarks(points, np.full(len(points), GUESSED_MM), 0.0)
        face = Face(landmarks, np.zeros((0, 0, 3), np.uint8), Region.whole(*self.size), is_cropped=True)
        vars(face).update(box=self.box, pose=self.pose, confidence=self.confidence, quality=self.quality)
        return face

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


def describe(engine: Engine, source: Source) -> list[tuple[FaceRecord, Floats]]:
    """Return each face of a photo, or the best few views of each track of a video, with its key."""
    recogniser = engine.recogniser(MethodName.fusion)
    if isinstance(found := engine.faces_or_clip(source), Clip):
        views = [(record, recogniser.probe(face).key) for record, face in _views(engine, found)]
        return sorted(views, key=lambda each: (each[0].frame, each[0].number))
    boxes = [face.box for face in found]
    return [(FaceRecord.of(face, boxes), recogniser.probe(face).key) for face in found]


def pictures_with(source: Source, records: Sequence[FaceRecord]) -> Iterator[tuple[int, Image.Image, Region]]:
    """Read a source again, and yield each record's index with the picture that it was found in."""
    if isinstance(source, Face):
        yield from ((index, Image.fromarray(source.pixels), source.region) for index in range(len(records)))
        return
    media, last = read_media(source), max(each.frame for each in records)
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

    for faces, frame in Tracker(FaceTracker(engine.finder), engine.checker(), is_careful=True).through(clip):
        boxes = [each.box for each in faces]
        for each in (each for each in faces if each.face.landmarks.is_measured):
            (views, records), seen[each.track] = tracks.setdefault(each.track, (BestViews(), {})), each.time
            if crop := views.offer(each.face):
                records[crop] = FaceRecord.of(each.face, boxes, each.track, each.frame, each.time)
                tracks[each.track] = views, {face: records[face] for face in records if face in views}
        yield from ended(frame.time - REMEMBERED_SECONDS)
    yield from ended(np.inf)
