"""Drawing results on photos and videos."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from enface.arrays import Pixels
from enface.errors import writing_to
from enface.faces.face import Face
from enface.imaging.reading import read_photo
from enface.imaging.video import Clip, video_writer
from enface.outputs import replacing
from enface.recognition.decision import Match
from enface.recognition.tracking import Tracked

NAMED, UNKNOWN, PLAIN = "#12805c", "#b4530a", "#2563eb"
AXES = (
    ((1, 0, 0), "#ef4444"),
    ((0, -1, 0), "#22c55e"),
    ((0, 0, -1), "#3b82f6"),
)  # the head's left, up and forward


@lru_cache(maxsize=32)
def font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, from Matplotlib's folder. Importing Matplotlib for it would take half a second."""
    package = find_spec("matplotlib")
    assert package is not None
    return ImageFont.truetype(Path(str(package.origin)).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


def annotated(pixels: Pixels, results: Sequence[Face | Match], points: bool = False) -> Image.Image:
    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    for result in results:
        if isinstance(result, Match):
            face, label, colour = result.face, result.name or "unknown", NAMED if result.name else UNKNOWN
        else:
            face, label, colour = (
                result,
                "yaw {yaw:.0f}° pitch {pitch:.0f}° roll {roll:.0f}°".format(**vars(result.pose)),
                PLAIN,
            )
        line = max(round(face.photo_pixels_per_mm * 1.3), 1)
        pen.rectangle(face.box, outline=colour, width=line)
        for x, y in face.points[face.weights > 0] if points else ():
            pen.circle((x, y), 0.7 * line, "#facc15")
        for axis, axis_colour in AXES:
            tip = face.points[30] + (face.pose.rotation @ axis)[:2] * 45 * face.photo_pixels_per_mm
            pen.line([*face.points[30], *tip], axis_colour, line)
        text = font(max(round(13 * face.photo_pixels_per_mm), 11))
        width, height = text.getlength(label) + 4 * line, 1.4 * text.size
        left, top = max(min(face.box[0], picture.width - width), 0), max(face.box[1] - height, 0)
        pen.rectangle((left, top, left + width, top + height), colour)
        pen.text((left + 2 * line, top + height / 2), label, "white", text, anchor="lm")
    return picture


class Drawings:
    """Writes annotated copies into a folder, and never over a file that is there."""

    def __init__(self, folder: Path, points: bool = False) -> None:
        self._folder, self._points = folder, points
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)

    def photo(self, path: Path, results: Sequence[Face | Match]) -> None:
        picture = annotated(read_photo(path).pixels, results, self._points)
        with replacing(self._free_name(path, ".jpg")) as target:
            picture.save(target, "JPEG", quality=92)

    def video(self, path: Path, clip: Clip, frames: Iterable[list[Tracked]]) -> Iterator[list[Tracked]]:
        """Pass each frame's faces on, and draw them."""
        with writing_to(target := self._free_name(path, ".mp4")), video_writer(target) as write:
            for faces, frame in zip(frames, clip.frames(), strict=False):
                drawn = annotated(frame.pixels, [each.match or each.face for each in faces], self._points)
                write(replace(frame, pixels=np.asarray(drawn)))
                yield faces

    def _free_name(self, source: Path, suffix: str) -> Path:
        stem, copy = source.stem[:60], 1
        while (target := self._folder / f"{stem}{f'-{copy}' if copy > 1 else ''}{suffix}").exists():
            copy += 1
        return target
