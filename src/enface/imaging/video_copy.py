"""Writing an altered copy of a video, with its sound and its timing. No other stream and no metadata is copied."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from enface.errors import UnwritableError
from enface.imaging.planes import Plane
from enface.imaging.sound_copy import Sound
from enface.imaging.video import Clip, as_shown, display_matrix, opened_video, pictures_of
from enface.imaging.video_formats import CONTAINERS, ENCODERS, SQUARE_PIXELS_ONLY, Container, container_for
from enface.imaging.video_pictures import COLOUR_TAGS, converted, even_size, fitted, from_rgb, hdr10_options, planes_of
from enface.support.arrays import Pixels

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer, OutputContainer

TICK = Fraction(1, 90_000)


@dataclass(frozen=True)
class _Encoding:
    container: Container
    codec: str
    size: tuple[int, int]  # of the largest picture, as it is stored
    pixel_aspect: Fraction = Fraction(1)
    display_matrix: bytes | None = None
    x265_options: list[str] = field(default_factory=list)


def redrawn(clip: Clip, target: BinaryIO, drawings: Iterator[Pixels]) -> Iterator[None]:
    """Write an MP4 of upright drawings, one for each frame. It yields after each."""
    from av.video.reformatter import VideoReformatter

    converter = VideoReformatter()
    with opened_video(clip.source, is_read_whole=False) as (source, stream), ExitStack() as stack:
        for number, (pixels, (picture, time)) in enumerate(zip(drawings, pictures_of(source, stream), strict=False)):
            if number == 0:
                largest = _shown_size(max(_shapes(clip, picture), key=math.prod), stream.sample_aspect_ratio, picture)
                writer = stack.enter_context(_writing(clip, target, _Encoding(CONTAINERS["mp4"], "h264", largest)))
            writer.write(converted(from_rgb(pixels), "yuv420p", converter), time)
            yield


def altered(
    clip: Clip, target: BinaryIO, name: str, alter: Callable[[int, Plane], None]
) -> Iterator[tuple[float, Callable[[], Pixels]]]:
    """Write a copy in the clip's own kind of file. `alter` gets each plane, with its frame's number.

    The pictures are altered as they are stored, so their rotation stays. After each, it yields the time since the
    first, and a function that returns the altered picture, upright.
    """
    from av.video.reformatter import VideoReformatter

    converter = VideoReformatter()
    with opened_video(clip.source) as (source, stream), ExitStack() as stack:
        container = container_for(source.format.name, name)
        aspect = stream.sample_aspect_ratio or Fraction(1)
        for number, (picture, time) in enumerate(pictures_of(source, stream)):
            if number == 0:
                first = picture
                start = time
                matrix = display_matrix(first)
                codec, pixel_format = container.codec_for(stream.codec_context.codec.canonical_name, first)
                turn = first.side_data.get("DISPLAYMATRIX")
                shapes = _shapes(clip, first)
                size, own_aspect = _copys_shape(shapes, codec)
                encoding = _Encoding(container, codec, size, own_aspect, turn and bytes(turn), hdr10_options(first))
                writer = stack.enter_context(_writing(clip, target, encoding))
            picture = converted(picture, pixel_format, converter)
            for plane in planes_of(picture, _shown_size((picture.width, picture.height), aspect, first), matrix):
                alter(number, plane)
            writer.write(picture, time, shapes.get((picture.width, picture.height), aspect))
            yield time - start, partial(as_shown, picture, round(picture.width * aspect), matrix, VideoReformatter())


def _shown_size(stored: tuple[int, int], pixel_aspect: Fraction | None, first: "VideoFrame") -> tuple[int, int]:
    """Return the upright size of a picture that is stored at this one, in a video that starts with `first`."""
    width = round(stored[0] * (pixel_aspect or 1))
    matrix = display_matrix(first)
    is_sideways = abs(matrix[0, 1]) > abs(matrix[0, 0])
    return (stored[1], width) if is_sideways else (width, stored[1])


def _shapes(clip: Clip, first: "VideoFrame") -> dict[tuple[int, int], Fraction]:
    """Return each size of picture, with its pixel aspect. A size changes at a keyframe, so only those are decoded."""
    import av

    stated: dict[tuple[int, int], Fraction | None] = {}  # by the pictures themselves
    with opened_video(clip.source, is_read_whole=False) as (source, stream):
        overall = stream.sample_aspect_ratio or Fraction(1)
        context = stream.codec_context
        context.skip_frame = "NONKEY"
        with suppress(av.FFmpegError):
            for packet in (each for each in source.demux(stream) if each.is_keyframe or not each.size):
                sizes = [(picture.width, picture.height) for picture in stream.decode(packet)]
                # A decoder may hold a picture back, but it has read that one's header.
                for size in [(context.width, context.height), *sizes]:
                    stated.setdefault(size, context.sample_aspect_ratio)
    # The file's own word counts first, but it has only one for all the pictures.
    is_mixed = len(set(stated.values())) > 1
    shapes = {size: (aspect or Fraction(1)) if is_mixed else overall for size, aspect in stated.items()}
    return {(first.width, first.height): overall} | shapes


def _copys_shape(shapes: dict[tuple[int, int], Fraction], codec: str) -> tuple[tuple[int, int], Fraction]:
    """Return the size and the pixel aspect of a copy: the largest picture's, as far as the codec can state them."""
    width, height = size = max(shapes, key=math.prod)
    if codec in SQUARE_PIXELS_ONLY:
        return (round(width * shapes[size]), height), Fraction(1)
    return size, shapes[size]


class _Writer:
    """Takes pictures at times of the source's clock, and puts the source's sound in step with them."""

    def __init__(self, source: "InputContainer", output: "OutputContainer", encoding: _Encoding) -> None:
        encoder, options = ENCODERS[encoding.codec]
        options = dict(options)
        if encoding.codec == "hevc":
            options["x265-params"] = ":".join([options["x265-params"], *encoding.x265_options])
        if not encoding.container.has_b_frames:
            options["bf"] = "0"
        self._output = output
        self._encoding = encoding
        rate = source.streams.video[0].guessed_rate or Fraction(25)
        self._stream: Any = output.add_stream(encoder, rate, options=options)
        self._sound = Sound(source, output, encoding.container)
        self._is_avi = source.format.name == "avi"
        self._tick = 1 / rate if encoding.container.has_fixed_rate else TICK
        self._origin: float | None = None  # the source's time at which the copy starts
        self._ticks = -1
        self._frames = 0

    def write(self, picture: "VideoFrame", time: float, pixel_aspect: Fraction = Fraction(1)) -> None:
        frame = fitted(picture, even_size(*self._encoding.size), pixel_aspect / self._encoding.pixel_aspect)
        if self._origin is None:
            self._origin = self._first_time(time)
            self._configure(frame)
        self._ticks = max(round((time - self._origin) / self._tick), self._ticks + 1)
        self._frames += 1
        frame.pts = self._ticks
        frame.time_base = self._tick
        with _write_errors():
            self._output.mux(self._stream.encode(frame))
            self._sound.add_until(time, self._origin)

    def finish(self) -> None:
        if self._origin is None:
            return
        for packet in self._stream.encode():
            if self._frames <= 2:  # for so few, x265 leaves the times of decoding undefined
                packet.dts = packet.pts
            self._output.mux(packet)
        self._sound.add_until(math.inf, self._origin)

    def _first_time(self, picture_time: float) -> float:
        if self._sound.start is None:
            return picture_time
        return min(0.0 if self._is_avi else picture_time, max(self._sound.start, 0))

    def _configure(self, frame: "VideoFrame") -> None:
        context = self._stream.codec_context
        context.thread_type = "AUTO"
        context.pix_fmt = frame.format.name
        context.width = frame.width
        context.height = frame.height
        context.time_base = self._tick
        context.sample_aspect_ratio = self._encoding.pixel_aspect
        for tag in COLOUR_TAGS:
            setattr(context, tag, getattr(frame, tag))
        if self._encoding.codec == "hevc" and self._encoding.container.is_mp4:
            context.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default, hev1
        if matrix := self._encoding.display_matrix:
            self._stream.set_display_matrix(np.frombuffer(matrix, np.int32).tolist())


@contextmanager
def _writing(clip: Clip, target: BinaryIO, encoding: _Encoding) -> Iterator[_Writer]:
    import av

    def read_back(*_: object) -> BinaryIO:
        """To move its index to the front, FFmpeg opens the copy again."""
        target.flush()
        return io.BytesIO(target.getvalue()) if isinstance(target, io.BytesIO) else Path(target.name).open("rb")

    options = {"movflags": "+faststart"} if encoding.container.is_mp4 else {}
    with opened_video(clip.source, is_read_whole=False) as (source, _):
        with _write_errors():
            output = av.open(target, "w", encoding.container.muxer, container_options=options, io_open=read_back)
        try:
            with _write_errors():
                writer = _Writer(source, output, encoding)
            yield writer
            with _write_errors():
                writer.finish()
                output.close()
        finally:
            with suppress(av.FFmpegError, OSError):  # an earlier error is on its way
                output.close()


@contextmanager
def _write_errors() -> Iterator[None]:
    import av

    try:
        yield
    except MemoryError:
        raise
    except (av.FFmpegError, OSError, ValueError) as error:  # PyAV reports a missing encoder as a ValueError
        raise UnwritableError(f"can't write the copy: {getattr(error, 'strerror', None) or error}") from error
