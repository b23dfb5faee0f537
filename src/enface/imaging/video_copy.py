"""Writing an altered copy of a video, with its sound and its timing. No other stream and no metadata is copied."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from enface.errors import UnwritableError
from enface.imaging.video import Clip, Clock, as_shown, as_stored, display_matrix, opened_video, pictures_of
from enface.support.arrays import Pixels

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

TICK = Fraction(1, 90_000)
# Each codec's encoder, with options that lose next to nothing. Any other codec becomes the container's usual one.
ENCODERS = {
    "h264": ("libx264", {"crf": "16", "preset": "veryfast"}),
    "hevc": ("libx265", {"crf": "16", "preset": "ultrafast", "x265-params": "log-level=none"}),
    "vp9": ("libvpx-vp9", {"crf": "18", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}),
    "mpeg2video": ("mpeg2video", {"flags": "+qscale", "global_quality": "236", "qmin": "2", "qmax": "2"}),
    "theora": ("libvpx", {"crf": "6", "b": "50M", "deadline": "realtime"}),
}
USUAL_CODECS = {"webm": "vp9", "mpeg": "mpeg2video", "ogg": "theora"}
COLOUR = ("color_range", "color_primaries", "color_trc", "colorspace")

Write = Callable[["VideoFrame", float], None]


def redrawn(clip: Clip, target: BinaryIO, drawings: Iterator[Pixels]) -> Iterator[None]:
    """Write an MP4 of upright drawings, one for each frame. It yields after each."""
    import av
    import cv2

    with opened_video(clip.source, is_read_whole=False) as video, _writer(clip, target, "mp4", "h264", None) as write:
        size = None
        for pixels, (_, time) in zip(drawings, pictures_of(*video), strict=False):
            size = size or [max(length // 2 * 2, 2) for length in pixels.shape[1::-1]]
            drawing = av.VideoFrame.from_ndarray(np.asarray(cv2.resize(pixels, size), np.uint8), "rgb24")
            write(drawing.reformat(format="yuv420p"), time)
            yield


def covered(
    clip: Clip, target: BinaryIO, name: str, mask_of: Callable[[int, tuple[int, int]], Pixels]
) -> Iterator[Callable[[], Pixels]]:
    """Write a copy in the clip's own format, grey where `mask_of(frame's number, upright size)` isn't 0.

    The pictures are altered as they are stored, so their rotation, depth and colours stay. After each, it yields a
    function that returns that picture, upright.
    """
    from av.video.reformatter import VideoReformatter

    converter = VideoReformatter()
    with opened_video(clip.source) as (container, stream):
        kind, aspect = _container_for(container, name), stream.sample_aspect_ratio or Fraction(1)
        codec = stream.codec_context.name if stream.codec_context.name in ("hevc", "vp9") else "h264"
        with _writer(clip, target, kind, USUAL_CODECS.get(kind, codec), aspect) as write:
            for number, (picture, time) in enumerate(pictures_of(container, stream)):
                if number == 0:
                    matrix = display_matrix(picture)
                size = round(picture.width * aspect), picture.height
                mask = mask_of(number, size[::-1] if abs(matrix[0, 1]) > abs(matrix[0, 0]) else size)
                write(altered := _with_grey(picture, as_stored(mask, matrix)), time)
                yield partial(as_shown, altered, size[0], matrix, converter)


def _container_for(container: "InputContainer", name: str) -> str:
    """Return the format to write. FFmpeg reads some families of formats as one, and there the ending tells."""
    family, ending = container.format.name.split(","), Path(name).suffix.lower()[1:]
    return ending if ending in family and ending != "m4a" else "mp4" if "mp4" in family else family[0]


def _with_grey(picture: "VideoFrame", mask: Pixels) -> "VideoFrame":
    import cv2

    if not (picture.format.name.startswith("yuv") and len(picture.planes) == 3 and not picture.format.is_big_endian):
        picture = picture.reformat(format="yuv420p")
    picture.make_writable()  # the decoder still needs its own
    bits = picture.format.components[0].bits
    for plane in picture.planes:
        samples = np.frombuffer(plane, np.uint16 if bits > 8 else np.uint8).reshape(plane.height, -1)  # type: ignore[call-overload]
        within = cv2.resize(mask, (plane.width, plane.height), interpolation=cv2.INTER_AREA) > 0
        samples[:, : plane.width][within] = 2 ** (bits - 1)
    return picture


@contextmanager
def _writer(clip: Clip, target: BinaryIO, kind: str, codec: str, aspect: Fraction | None) -> Iterator[Write]:
    """Yield a function that adds a picture at a time of the clip's clock. The clip's sound is put in step with them."""
    import av

    with opened_video(clip.source, is_read_whole=False) as (source, original):
        try:
            with av.open(target, "w", format=kind) as output:
                encoder, options = ENCODERS[codec]
                stream: Any = output.add_stream(encoder, original.guessed_rate or 25, options=dict(options))
                stream.thread_type, sound = "AUTO", _sound(source, output)
                tick = 1 / stream.codec_context.framerate if kind in ("avi", "mpeg", "ogg") else TICK
                waiting, last, start = next(sound, None), -1, None

                def add_sound(until: float) -> None:
                    nonlocal waiting
                    while waiting and waiting[0] <= until:
                        time, packet = waiting
                        packet.pts = packet.dts = round((time - (start or 0)) / packet.time_base)
                        output.mux(packet)
                        waiting = next(sound, None)

                def write(picture: "VideoFrame", time: float) -> None:
                    nonlocal last, start
                    if start is None:
                        start = time if source.format.name != "avi" or not waiting else 0.0
                        start = min(start, max(waiting[0], 0)) if waiting else start
                        _configure(stream, picture, tick, aspect)
                    picture = picture.reformat(stream.width, stream.height, stream.pix_fmt)
                    last = max(round((time - start) / tick), last + 1)
                    picture.pts, picture.time_base, picture.pict_type = last, tick, 0
                    output.mux(stream.encode(picture))
                    add_sound(time)

                yield write
                if start is not None:
                    output.mux(stream.encode())
                    add_sound(np.inf)
        except (av.FFmpegError, OSError) as error:
            if isinstance(error, av.InvalidDataError):
                raise  # of the clip, and not of the copy
            raise UnwritableError(f"can't write the copy: {error.strerror}") from error


def _configure(stream: Any, picture: "VideoFrame", tick: Fraction, aspect: Fraction | None) -> None:
    context, formats = stream.codec_context, [each.name for each in stream.codec_context.codec.video_formats]
    is_odd = picture.width % 2 or picture.height % 2  # then most encoders can't halve the colours
    usual = "yuv444p" if is_odd and "yuv444p" in formats else "yuv420p"
    stream.pix_fmt = picture.format.name if picture.format.name in formats and not is_odd else usual
    stream.width, stream.height, context.time_base = picture.width, picture.height, tick
    for name in COLOUR:
        setattr(context, name, getattr(picture, name))
    if aspect:
        context.sample_aspect_ratio = aspect
    if matrix := picture.side_data.get("DISPLAYMATRIX"):
        stream.set_display_matrix(np.frombuffer(bytes(matrix), np.int32).tolist())


def _sound(source: "InputContainer", output: Any) -> Iterator[tuple[float, Any]]:
    """Add the source's sound streams to the output, and return their packets in order, each with its time.

    A stream is copied as it is if the output can hold its codec, and is otherwise encoded again.
    """
    import av

    copies, clocks = {}, {}
    for each in (each for each in source.streams.audio if each.codec_context):
        is_copied = each.codec_context.codec.canonical_name in output.supported_codecs
        is_copied |= output.format.name in source.format.name.split(",")
        copy = output.add_stream_from_template(each) if is_copied else output.add_stream("aac", 48_000)
        copies[each.index], clocks[each.index] = (copy, is_copied), Clock()

    def packets() -> Iterator[tuple[float, Any]]:
        with suppress(av.InvalidDataError):  # the pictures report a damaged file
            for packet in source.demux(list(copies)) if copies else ():
                copy, is_copied = copies[packet.stream.index]
                clock = clocks[packet.stream.index]
                if is_copied and packet.size:
                    packet.stream = copy
                    yield timed(packet, clock)
                elif not is_copied:
                    frames = [*packet.decode(), *[None] * (not packet.size)]
                    yield from (timed(each, clock) for frame in frames for each in copy.encode(frame))

    def timed(packet: Any, clock: Clock) -> tuple[float, Any]:
        time = None if packet.pts is None else float(packet.pts * packet.time_base)
        return clock(time, float((packet.duration or 1) * packet.time_base)), packet

    return packets()
