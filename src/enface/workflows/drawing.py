"""Drawing results on photos and videos."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from PIL import Image, ImageDraw

from enface.expression.posed import PosedFace
from enface.expression.posing import SIDES
from enface.faces.face import Face
from enface.faces.measurement import HEAD_CENTRE, Measurement, PixelBox
from enface.geometry.mesh import facing
from enface.head.reconstruction import Head, view_of
from enface.imaging.copies import CopyFolder
from enface.imaging.lettering import NAMED, UNKNOWN, label
from enface.imaging.reading import PhotoLike, read_photo
from enface.imaging.video import Clip
from enface.imaging.video_copy import redrawn
from enface.imaging.warps import Square, cut_patch, inverted, transformed
from enface.models.generic_head import generic_head
from enface.recognition.decision import AnyMatch, Match
from enface.support.arrays import Floats, Indices, Pixels
from enface.support.outputs import replacing
from enface.video.tracked import AnyTracked

PLAIN = "#2563eb"
# The head's left, up and forward.
AXES = (((1, 0, 0), "#ef4444"), ((0, -1, 0), "#22c55e"), ((0, 0, -1), "#3b82f6"))
TEXT_MM = 15
MIN_TEXT_PIXELS = 12
MIN_TEXT_SHARE = 1 / 90  # keeps a large photo's labels legible on a screen
NOSE_TIP = 30
AXIS_MM = 45
GAZE_MM = 70
GAZE_COLOUR = "#e879f9"
POINT_COLOUR = "#facc15"
EYE_CENTRES = np.array([[-31.5, -37.5, 0.0], [31.5, -37.5, 0.0]])  # the right and the left
GRID = 32  # places across and down that a crowded label may move to

Drawable = Face | Measurement | PosedFace | AnyMatch
InFrame = TypeVar("InFrame", bound=AnyTracked | PosedFace)


def annotated(pixels: Pixels, results: Sequence[Drawable], numbers: Sequence[int] = ()) -> Image.Image:
    """Return the picture with each face's box, axes and label. `numbers`, if given, has one for each face."""
    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    faces = [_face_of(result) for result in results]
    captions = [_caption(result) for result in results]
    strips = []
    for index, (face, (text, colour)) in enumerate(zip(faces, captions, strict=True)):
        pen.rectangle(face.box, outline=colour, width=_line_width(face))
        _draw_head(pen, results[index])
        size = max(TEXT_MM * face.photo_pixels_per_mm, MIN_TEXT_PIXELS, MIN_TEXT_SHARE * max(picture.size))
        strips.append(label(text, round(size), colour, picture.width, numbers[index] if numbers else None))
    places = label_places([face.box for face in faces], [strip.size for strip in strips], picture.size)
    for face, (_, colour), (x0, y0, x1, y1) in zip(faces, captions, places, strict=True):
        on_box = np.clip(((x0 + x1) / 2, (y0 + y1) / 2), face.box[:2], face.box[2:])
        pen.line([*on_box, *np.clip(on_box, (x0, y0), (x1, y1))], colour, _line_width(face))  # to a label that moved
    for strip, at in zip(strips, places, strict=True):
        picture.paste(strip, at[:2])
    return picture


def label_places(
    faces: Sequence[PixelBox], sizes: Sequence[tuple[int, int]], picture: tuple[int, int]
) -> list[PixelBox]:
    """Return where each face's label goes: inside the picture, off other labels, and if it can, just above or below."""
    placed: list[PixelBox] = []
    for (x0, y0, x1, y1), (width, height) in zip(faces, sizes, strict=True):
        room = np.maximum(np.subtract(picture, (width, height)), 0)
        lefts = [x0, x1 - width, x1, x0 - width, *np.linspace(0, room[0], GRID)]
        rows = (y for step in range(4) for y in (y0 - height - step * (height + 1), y1 + step * (height + 1)))
        tops = [*rows, *np.linspace(0, room[1], GRID)]
        corners = np.clip(np.stack(np.meshgrid(lefts, tops, indexing="ij"), axis=-1).reshape(-1, 2), 0, room).astype(
            int
        )
        options = np.hstack([corners, corners + np.array([width, height])])
        gaps = np.maximum(np.maximum(options[:, :2] - (x1, y1), (x0, y0) - options[:, 2:]), 0)
        level = np.maximum(np.minimum(options[:, 2], x1) - np.maximum(options[:, 0], x0), 0) / min(width, x1 - x0 or 1)
        # A label that is far from its face, or to one side of it, may be read as a neighbour's.
        cost = np.hypot(*gaps.T) / height + 6 * (1 - level) + 4 * _overlaps(options, faces) / (width * height)
        apart = _overlaps(options + np.array([-1, -1, 1, 1]), placed)
        placed.append(tuple(options[np.lexsort((cost, apart))[0]].tolist()))
    return placed


def _overlaps(options: Indices, boxes: Sequence[PixelBox]) -> Indices:
    """Return the area that each of the options (N, 4) shares with the boxes."""
    others = np.array(boxes, int).reshape(-1, 4)
    sides = np.minimum(options[:, None, 2:], others[:, 2:]) - np.maximum(options[:, None, :2], others[:, :2])
    areas: Indices = np.maximum(sides, 0).prod(axis=2).sum(axis=1)
    return areas


def _face_of(result: Drawable) -> Face | Measurement:
    if isinstance(result, PosedFace):
        return result.measurement
    return result.face if isinstance(result, Match) else result


def _caption(result: Drawable) -> tuple[str, str]:
    if isinstance(result, Match):
        return result.name or "unknown", NAMED if result.name else UNKNOWN
    yaw, pitch, roll = map(round, (result.pose.yaw, result.pose.pitch, result.pose.roll))
    return f"yaw {yaw}° pitch {pitch}° roll {roll}°", PLAIN


def _line_width(face: Face | Measurement) -> int:
    return max(round(face.photo_pixels_per_mm * 1.3), 1)


def _draw_head(pen: ImageDraw.ImageDraw, result: Drawable) -> None:
    """Draw the head's axes from its nose, and the points and the gaze if it has them."""
    face = _face_of(result)
    line = _line_width(face)
    rotation = result.pose.rotation

    def draw_ray(start: Floats, direction: Floats, mm: float, colour: str) -> list[float]:
        end: list[float] = (start[:2] + direction[:2] * mm * face.photo_pixels_per_mm).tolist()
        pen.line([*start[:2], *end], colour, line)
        return end

    if isinstance(result, PosedFace) and (landmarks := result.landmarks):
        irises = landmarks.irises[np.isfinite(landmarks.irises).all(axis=1)]
        for x, y in [*landmarks.ibug[landmarks.weights > 0], *irises]:
            pen.circle((x, y), 0.7 * line, POINT_COLOUR)
    nose = face.points[NOSE_TIP] if isinstance(face, Face) else face.photo_from_head(generic_head().points[NOSE_TIP])
    for axis, colour in AXES:
        draw_ray(nose, rotation @ axis, AXIS_MM, colour)
    if isinstance(result, PosedFace) and result.gaze and result.expression:
        for side, eye in zip(SIDES, result.measurement.photo_from_head(EYE_CENTRES), strict=True):
            if result.expression[f"eyeBlink{side}"] is not None:
                end = draw_ray(eye, result.gaze.direction(rotation), GAZE_MM, GAZE_COLOUR)
                pen.circle(end, 1.5 * line, GAZE_COLOUR)  # a look into the camera has no length


def head_frame(face: Face) -> Square:
    x, y, _ = face.landmarks.photo_from_head(HEAD_CENTRE).tolist()
    return Square(x, y, 300 * face.pixels_per_mm)


def wireframe(face: Face, head: Head, size: int) -> Image.Image:
    """Return a face's part of its photo, with a head's mesh posed on it."""
    mesh = head.mesh
    view = view_of(face, head.mesh.vertices)
    photo_from_tile = head_frame(face).photo_from_patch(3 * size)  # reduced afterwards, for thin lines
    tile = cut_patch(face.pixels, photo_from_tile, (3 * size, 3 * size))
    points = transformed(inverted(photo_from_tile), view.project(mesh.vertices)[:, :2])
    toward = mesh.triangles[(facing(mesh.vertices, mesh.normals, view) > 0)[mesh.triangles].all(axis=1)]
    cv2.polylines(tile, list(np.round(points[toward]).astype(np.int32)), True, (90, 230, 255), 1)
    return Image.fromarray(tile).reduce(3)


class Drawings:
    """Writes annotated copies into a folder, and never over a file that is there."""

    def __init__(self, folder: Path, inputs: Iterable[Path]) -> None:
        self._copies = CopyFolder(folder, inputs)

    def photo(self, path: Path, source: PhotoLike, results: Sequence[Drawable], numbers: Sequence[int]) -> None:
        self._save(path, annotated(read_photo(source).pixels, results, numbers))

    def mesh(self, path: Path, face: Face, head: Head) -> None:
        self._save(path, wireframe(face, head, 512))

    def _save(self, path: Path, picture: Image.Image) -> None:
        with replacing(self._copies.free_name(path, ".jpg")) as target:
            picture.save(target, "JPEG", quality=92)

    def video(
        self, path: Path, clip: Clip, frames: Iterable[Sequence[InFrame]], keep_empty: bool = True
    ) -> Iterator[list[InFrame]]:
        """Pass each frame's faces on, and draw them. A copy with no face drawn stays only with `keep_empty`."""
        wanted = keep_empty
        target = self._copies.free_name(path, ".mp4")
        drawn: list[InFrame] = []

        def drawings() -> Iterator[Pixels]:
            for drawn[:], frame in zip(frames, clip.frames(), strict=False):
                results = [each if isinstance(each, PosedFace) else each.match or each.face for each in drawn]
                yield np.asarray(annotated(frame.pixels, results, [each.track or 0 for each in drawn]))

        with replacing(target) as partial, partial.open("wb") as file:
            for _ in redrawn(clip, file, drawings()):
                wanted = wanted or bool(drawn)
                yield list(drawn)
        if not wanted:
            target.unlink()
