"""Reading and writing video, through PyAV."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import cv2
import numpy as np

from enface.arrays import Pixels
from enface.errors import UnreadableImageError
from enface.imaging.reading import check_size

# Playlists and the like are left out: they would make FFmpeg open other files and addresses.
CONTAINERS = "mov,mp4,m4a,3gp,3g2,mj2,matroska,webm,avi,mpegts,mpeg,asf,ogg,flv"
STILL_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1", b"avif", b"avis")
CLOCK = Fraction(1, 90_000)

VideoLike: TypeAlias = str | os.PathLike[str] | BinaryIO


@dataclass(frozen=True, eq=False)
class Frame:
    number: int  # from 0
    time: float  # seconds from the first frame, by the file's own clock, since frame rates vary
    pixels: Pixels  # upright


def is_video(source: object) -> bool:
    """By content: the first bytes of the containers that cameras and editors write."""
    if isinstance(source, str | os.PathLike):
        try:
            with Path(source).open("rb") as file:
                source = file.read(200)
        except (OSError, ValueError):
            return False  # the photo reader will say why
    if not isinstance(source, bytes):
        return False
    if source[4:8] == b"ftyp":
        return source[8:12] not in STILL_BRANDS
    return (
        source[4:8] in (b"moov", b"mdat", b"wide")
        or source[8:12] == b"AVI "
        or source.startswith((b"\x1aE\xdf\xa3", b"\0\0\1\xba", b"0&\xb2u", b"OggS", b"FLV\1"))
        or any(source[at : at + 2] == b"G@" and source[at + step :][:1] == b"G" for at, step in ((0, 188), (4, 192)))
    )


def read_frames(source: VideoLike) -> Iterator[Frame]:
    import av

    try:
        with (
            _opened(source) as file,
            av.open(file, "r", options={"format_whitelist": CONTAINERS}, metadata_errors="replace") as container,
        ):
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise UnreadableImageError("the file holds no video that enface can decode")
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            check_size(stream.codec_context.width, stream.codec_context.height)
            aspect, rate = float(stream.sample_aspect_ratio or 1), float(stream.guessed_rate or 25)
            first, converter = None, av.video.reformatter.VideoReformatter()
            for number, frame in enumerate(container.decode(stream)):
                time = number / rate if frame.time is None else frame.time
                first = time if first is None else first
                check_size(width := round(frame.width * aspect), frame.height)
                pixels = converter.reformat(frame, width, format="rgb24").to_ndarray()
                yield Frame(number, time - first, np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90))))
            if first is None:
                raise UnreadableImageError("the video has no frames")
    except (av.FFmpegError, OSError) as error:
        raise UnreadableImageError(f"the video is damaged or cut short ({error.strerror})") from error


@contextmanager
def _opened(source: VideoLike) -> Iterator[BinaryIO]:
    """FFmpeg gets an open file, never a name, which it might take for an address."""
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            yield file
    else:
        source.seek(0)
        yield source


@contextmanager
def video_writer(path: Path) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that adds a frame, at its own time, to an H.264 MP4."""
    import av

    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream: Any = container.add_stream("h264", options={"preset": "veryfast"})
        stream.codec_context.time_base = CLOCK
        last_tick = -1

        def write(frame: Frame) -> None:
            nonlocal last_tick
            if last_tick < 0:
                stream.height, stream.width = (max(length // 2 * 2, 2) for length in frame.pixels.shape[:2])
            picture = av.VideoFrame.from_ndarray(
                np.asarray(cv2.resize(frame.pixels, (stream.width, stream.height)), np.uint8), "rgb24"
            )
            last_tick = max(round(frame.time / CLOCK), last_tick + 1)
            picture.pts, picture.time_base = last_tick, CLOCK
            container.mux(stream.encode(picture))

        yield write
        if last_tick >= 0:
            container.mux(stream.encode())
