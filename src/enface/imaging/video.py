"""Reading and writing video, through PyAV."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from enface.arrays import Array, Pixels
from enface.errors import ClipTooLongError, PhotoError, UnreadableImageError
from enface.imaging.formats import Kind, kind_of
from enface.imaging.limits import check_size, out_of_memory
from enface.imaging.sources import lasting_path, opened
from enface.imaging.tones import HDR_TRANSFERS, tone_mapped

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.video.reformatter import VideoReformatter

# Playlists and the like are left out: they would make FFmpeg open other files and addresses.
CONTAINERS = "mov,mp4,m4a,3gp,3g2,mj2,matroska,webm,avi,mpegts,mpeg,asf,ogg,flv"
CLOCK = Fraction(1, 90_000)


@dataclass(frozen=True, eq=False)
class Frame:
    number: int  # from 0
    time: float  # seconds from the first frame, by the file's own clock, since frame rates vary
    pixels: Pixels  # upright


@dataclass(frozen=True)
class Clip:
    """A video, as its path or its bytes. It can be pickled, and read any number of times."""

    source: Path | bytes = field(repr=False)

    def frames(self, max_seconds: float | None = None, max_frames: int | None = None) -> Iterator[Frame]:
        """Yield the frames, upright and in standard dynamic range, or raise a PhotoError.

        A clip that is past a limit raises ClipTooLongError in place of its first frame. Its packets are counted for
        that, which is quick, since a header's duration may be missing, or be that of the sound.
        """
        if max_seconds is not None or max_frames is not None:
            with _demuxed(self.source) as (_, packets):
                for number, time in enumerate(_packet_times(packets)):
                    _check_length(number, time, max_seconds, max_frames)
        with _demuxed(self.source) as (stream, packets):
            for frame in _decoded(stream, packets):
                _check_length(frame.number, frame.time, max_seconds, max_frames)
                yield frame


def is_video(source: object) -> bool:
    """Return whether a clip, bytes or a file on disk is a video. Pipes and open files are left unread."""
    if not (isinstance(source, bytes | bytearray | memoryview) or lasting_path(source)):
        return isinstance(source, Clip)
    try:
        with opened(source) as file:
            return kind_of(file) is Kind.VIDEO
    except (PhotoError, OSError):
        return False  # the photo reader will say why


@contextmanager
def _demuxed(source: Path | bytes) -> Iterator[tuple["VideoStream", Iterator["Packet[Any]"]]]:
    """Yield a file's video stream and its packets, and turn FFmpeg's errors into PhotoErrors."""
    import av

    try:
        with (
            opened(source) as file,  # FFmpeg never gets a name, which it might take for an address
            av.open(file, "r", options={"format_whitelist": CONTAINERS}, metadata_errors="replace") as container,
        ):
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise UnreadableImageError("the file holds no video that enface can decode")
            stream = container.streams.video[0]
            if stream.codec_context.width:  # unknown if the first keyframe comes late
                check_size(stream.codec_context.width, stream.codec_context.height)
            packets = container.demux(stream)
            if container.format.name in ("mpegts", "mpeg"):
                # These may be cut anywhere, and what comes before a keyframe refers to pictures that are gone.
                packets = itertools.dropwhile(lambda packet: not packet.is_keyframe, packets)
            yield stream, packets
    except MemoryError as error:
        raise out_of_memory() from error
    except (av.FFmpegError, OSError) as error:
        raise UnreadableImageError(f"the video is damaged or cut short ({error.strerror})") from error


def _packet_times(packets: Iterator["Packet[Any]"]) -> Iterator[float]:
    """Yield the time since the first of each packet that will be shown, or 0 where it has none."""
    first = None
    for packet in packets:
        if not packet.size or packet.is_discard:  # the end of the stream, or what an editor trimmed off
            continue
        first = packet.pts if first is None else first
        yield 0.0 if packet.pts is None or first is None else float((packet.pts - first) * packet.time_base)


def _check_length(number: int, time: float, max_seconds: float | None, max_frames: int | None) -> None:
    if max_seconds is not None and time > max_seconds:
        raise ClipTooLongError(f"the clip is longer than {max_seconds:g} s; trim it")
    if max_frames is not None and number >= max_frames:
        raise ClipTooLongError(f"the clip has more than {max_frames} frames; trim it")


def _decoded(stream: "VideoStream", packets: Iterator["Packet[Any]"]) -> Iterator[Frame]:
    from av.video.reformatter import VideoReformatter

    stream.thread_type = "AUTO"
    pictures = (picture for packet in packets for picture in stream.decode(packet))
    if (first := next(pictures, None)) is None:
        raise UnreadableImageError("the video has no frames")
    aspect, rate = float(stream.sample_aspect_ratio or 1), float(stream.guessed_rate or 25)
    start, matrix, converter = first.time or 0.0, _display_matrix(first), VideoReformatter()
    for number, picture in enumerate(itertools.chain([first], pictures)):
        time = number / rate if picture.time is None else picture.time - start
        check_size(width := round(picture.width * aspect), picture.height)
        yield Frame(number, time, _upright(_rgb(picture, width, converter), matrix))


def _rgb(picture: "VideoFrame", width: int, converter: "VideoReformatter") -> Pixels:
    if picture.color_trc not in HDR_TRANSFERS:
        return np.asarray(converter.reformat(picture, width, format="rgb24").to_ndarray(), np.uint8)
    signal = converter.reformat(picture, width, format="rgb48le").to_ndarray()
    return tone_mapped(signal, picture.color_trc, picture.color_primaries)


def _display_matrix(picture: "VideoFrame") -> Array:
    """Return the 2 × 2 matrix M by which a stored pixel (x, y) is shown at (x, y) M.

    The frame's `rotation` won't do: it takes a mirror image for a half turn.
    """
    stored = picture.side_data.get("DISPLAYMATRIX")
    return np.eye(2) if stored is None else np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].astype(float)


def _upright(pixels: Pixels, matrix: Array) -> Pixels:
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        pixels, matrix = pixels.swapaxes(0, 1), matrix[::-1]
    across, down = (-1 if scale < 0 else 1 for scale in matrix.diagonal())
    return np.ascontiguousarray(pixels[::down, ::across])


@contextmanager
def video_writer(path: Path) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that adds a frame, at its own time, to an H.264 MP4."""
    import av
    import cv2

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
