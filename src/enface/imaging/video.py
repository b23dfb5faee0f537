"""Reading video, through PyAV."""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from enface.errors import ClipTooLongError, PhotoError, UnreadableImageError
from enface.imaging.formats import Kind, kind_of
from enface.imaging.interlacing import deinterlaced
from enface.imaging.limits import check_size, out_of_memory
from enface.imaging.sources import lasting_path, opened
from enface.imaging.tones import HDR_TRANSFERS, tone_mapped
from enface.support.arrays import Array, Pixels
from enface.support.progress import before_frame

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer
    from av.video.reformatter import VideoReformatter

MATROSKA_SEGMENT = b"\x18S\x80g"
# Playlists and the like are left out: they would make FFmpeg open other files and addresses.
CONTAINERS = "mov,mp4,m4a,3gp,3g2,mj2,matroska,webm,avi,mpegts,mpeg,asf,ogg,flv"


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

        A clip that is past a limit raises ClipTooLongError in place of its first frame.
        """
        if max_seconds is not None or max_frames is not None:
            self.count_frames(max_seconds, max_frames)
        with opened_video(self.source) as video:
            for frame in _decoded(*video):
                _check_length(frame.number, frame.time, max_seconds, max_frames)
                yield frame

    def count_frames(self, max_seconds: float | None = None, max_frames: int | None = None) -> int:
        """Count its packets, which is quick. A header's duration may be missing, or be that of the sound."""
        number = -1
        with opened_video(self.source, is_read_whole=False) as video:
            for number, time in enumerate(_packet_times(_packets(*video))):
                _check_length(number, time, max_seconds, max_frames)
        return number + 1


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
def opened_video(source: Path | bytes, is_read_whole: bool = True) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    """Yield a file and its video stream. FFmpeg's errors become PhotoErrors, and so does an end that is missing."""
    before_frame.get()()
    import av

    try:
        with opened(source) as file:  # FFmpeg never gets a name, which it might take for an address
            head, size = file.read(256), file.seek(0, os.SEEK_END)
            file.seek(0)
            with av.open(file, "r", options={"format_whitelist": CONTAINERS}, **metadata_leniency()) as container:
                if not container.streams.video or container.streams.video[0].codec_context is None:
                    raise UnreadableImageError("the file holds no video that enface can decode")
                stream = container.streams.video[0]
                if stream.codec_context.width:  # unknown if the first keyframe comes late
                    check_size(stream.codec_context.width, stream.codec_context.height)
                yield container, stream
                if is_read_whole and _declared_size(head, stream) > size:
                    raise UnreadableImageError("the video is cut short, so its end is missing")
    except MemoryError as error:
        raise out_of_memory() from error
    except (av.FFmpegError, OSError) as error:
        raise UnreadableImageError("the video is damaged or cut short") from error


def metadata_leniency() -> dict[str, Any]:
    """Return the options by which `av.open` takes metadata in any encoding. Only PyAV 18, for Python 3.11, has one."""
    import av

    return {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


def _declared_size(head: bytes, stream: "VideoStream") -> int:
    """Return how long a file says that it is. FFmpeg reads one that is shorter without a word."""
    if head.startswith(b"RIFF"):
        return size if (size := int.from_bytes(head[4:8], "little")) < 2**32 - 1 else 0  # unknown if it was streamed
    if head.startswith(b"\x1aE\xdf\xa3") and (field := head.partition(MATROSKA_SEGMENT)[2]):
        length = 9 - field[0].bit_length()  # of the number, whose first set bit marks that
        size = int.from_bytes(field[:length]) % 2 ** (7 * length)
        return size if size < 2 ** (7 * length) - 1 else 0
    return max((entry.pos + entry.size for entry in stream.index_entries), default=0)


def _packets(container: "InputContainer", stream: "VideoStream") -> Iterator["Packet[Any]"]:
    packets = container.demux(stream)
    # Transport streams may be cut anywhere, and what comes before a keyframe refers to pictures that are gone.
    is_stream = container.format.name in ("mpegts", "mpeg")
    return itertools.dropwhile(lambda packet: is_stream and not packet.is_keyframe, packets)


class Clock:
    """Makes a stream's times rise. Where one is missing or goes back, as where two files join, it goes on a step."""

    def __init__(self) -> None:
        self._last: float | None = None
        self._offset = 0.0

    def __call__(self, time: float | None, step: float) -> float:
        if self._last is not None and time is not None and time + self._offset <= self._last:
            self._offset = self._last + step - time
        self._last = time + self._offset if time is not None else 0.0 if self._last is None else self._last + step
        return self._last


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
        most = f"{int(time)} seconds" if time >= 2 else f"{max_frames} frames"
        raise ClipTooLongError(f"the video is too long; trim it to under {most}")


def pictures_of(container: "InputContainer", stream: "VideoStream") -> Iterator[tuple["VideoFrame", float]]:
    """Yield each decoded picture, as it is stored, with its time by the file's own clock. None is interlaced."""
    return deinterlaced(_timed_pictures(container, stream))


def _timed_pictures(container: "InputContainer", stream: "VideoStream") -> Iterator[tuple["VideoFrame", float]]:
    stream.codec_context.thread_type = "AUTO"
    clock = Clock()
    step = 1 / float(stream.guessed_rate or 25)
    # AVI has only the times of decoding. With B-frames, the times of showing that FFmpeg guesses are out of order.
    is_avi, picture = container.format.name == "avi", None
    for packet in _packets(container, stream):
        for picture in stream.decode(packet):
            before_frame.get()()
            ticks = picture.dts if is_avi else picture.pts
            yield (
                picture,
                clock(None if ticks is None or not stream.time_base else float(ticks * stream.time_base), step),
            )
    if picture is None:
        raise UnreadableImageError("the video has no frames")


def _decoded(container: "InputContainer", stream: "VideoStream") -> Iterator[Frame]:
    from av.video.reformatter import VideoReformatter

    converter, aspect = VideoReformatter(), float(stream.sample_aspect_ratio or 1)
    for number, (picture, time) in enumerate(pictures_of(container, stream)):
        if number == 0:
            start, matrix = time, display_matrix(picture)
        check_size(width := round(picture.width * aspect), picture.height)
        yield Frame(number, time - start, as_shown(picture, width, matrix, converter))


def as_shown(picture: "VideoFrame", width: int, matrix: Array, converter: "VideoReformatter") -> Pixels:
    if picture.color_trc not in HDR_TRANSFERS:
        pixels = reformatted(picture, converter, width=width, format="rgb24", threads=1).to_ndarray()
        return _upright(np.asarray(pixels, np.uint8), matrix)
    signal = reformatted(picture, converter, width=width, format="rgb48le").to_ndarray()
    return _upright(tone_mapped(signal, picture.color_trc, picture.color_primaries), matrix)


def reformatted(picture: "VideoFrame", converter: "VideoReformatter", **form: Any) -> "VideoFrame":
    try:
        return converter.reformat(picture, **form)
    except OSError as error:
        raise UnreadableImageError("the video's colours can't be converted, as with YCgCo or ICtCp") from error


def display_matrix(picture: "VideoFrame") -> Array:
    """Return the 2 × 2 matrix M by which a stored pixel (x, y) is shown at (x, y) M.

    The frame's `rotation` won't do: it takes a mirror image for a half turn.
    """
    stored = picture.side_data.get("DISPLAYMATRIX")
    return np.eye(2) if stored is None else np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].astype(float)


def upright_view(pixels: Array, matrix: Array) -> Array:
    """Return a stored picture the way in which it is shown, as a view of the same samples."""
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        pixels, matrix = pixels.swapaxes(0, 1), matrix[::-1]
    across, down = (-1 if scale < 0 else 1 for scale in matrix.diagonal())
    return pixels[::down, ::across]


def _upright(pixels: Pixels, matrix: Array) -> Pixels:
    return np.ascontiguousarray(upright_view(pixels, matrix))
