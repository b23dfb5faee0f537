"""One connection to a live source: a camera through OpenCV, and a stream or a pipe through FFmpeg."""

import errno
import os
import stat
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from enface.errors import ConnectionLostError, UnreadableImageError
from enface.imaging.limits import check_size
from enface.imaging.video import CONTAINERS, Clock, as_shown, display_matrix, metadata_leniency
from enface.support.arrays import Pixels
from enface.video.addresses import CAMERA, PIPE, public_name

if TYPE_CHECKING:
    from av import FFmpegError, Packet

OPEN_SECONDS = 10.0
SILENT_SECONDS = 5.0  # after which a stream counts as dropped
# No playlists, and only the protocols that the address itself needs, so that a stream can't lead to a file.
FORMATS = f"{CONTAINERS},rtsp,mpjpeg,mjpeg,jpeg_pipe,h264,hevc,nut,yuv4mpegpipe"
PROTOCOLS = {PIPE: "fd", "rtsp": "tcp", "rtsps": "tcp,tls", "http": "http,https,tcp,tls", "https": "https,tcp,tls"}


@dataclass(frozen=True)
class Picture:
    time: float | None  # by the source's own clock, if it has one
    pixels: Callable[[], Pixels]  # converts it, which a dropped one is spared


def pictures_from(address: str) -> Generator[Picture]:
    """Yield pictures until the source ends for good, or raise ConnectionLostError where it may come back."""
    camera = CAMERA.fullmatch(address)
    return _from_camera(int(camera[1])) if camera else _from_stream(address)


def is_file(address: str) -> bool:
    """Return whether the source is a file on standard input, which comes as fast as it is read, and can wait."""
    try:
        return address == PIPE and stat.S_ISREG(os.fstat(0).st_mode)
    except OSError as error:
        raise UnreadableImageError("standard input is closed") from error


def _from_camera(number: int) -> Generator[Picture]:
    def as_rgb(bgr: Pixels) -> Pixels:
        return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # or each of its backends says that it failed
    capture = cv2.VideoCapture(number)
    try:
        while (bgr := capture.read()[1]) is not None:
            yield Picture(None, partial(as_rgb, np.asarray(bgr, np.uint8)))
    finally:
        capture.release()
    raise ConnectionLostError(f"camera:{number} gives no picture; it may be unplugged, or in use")


def _from_stream(address: str) -> Generator[Picture]:
    import av
    import certifi
    from av.video.reformatter import VideoReformatter

    scheme, _, rest = address.partition("://")
    scheme = scheme.lower()
    options = {
        "format_whitelist": FORMATS,
        "protocol_whitelist": PROTOCOLS[scheme],
        "rtsp_transport": "tcp",  # UDP loses packets, and smears the faces
        "analyzeduration": "300000",  # microseconds, where by default the first frame waits 5 s
        "fpsprobesize": "0",
        "tls_verify": "1",
        "ca_file": os.environ.get("SSL_CERT_FILE") or certifi.where(),
    }
    is_pipe = address == PIPE
    target = "fd:" if is_pipe else f"{scheme}://{rest}"
    timeout = None if is_pipe else (OPEN_SECONDS, SILENT_SECONDS)
    converter = VideoReformatter()
    clock = Clock()
    has_opened = False
    try:
        with av.open(target, "r", options=options, timeout=timeout, **metadata_leniency()) as container:
            has_opened = True
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise UnreadableImageError(f"{public_name(address)} has no video that enface can decode")
            stream = container.streams.video[0]
            has_clock = is_file(address) or not container.format.flags & av.format.Flags.no_timestamps.value
            step = 1 / float(stream.guessed_rate or 25)
            packets = container.demux(stream)
            for packet in packets if is_pipe else _until_silent(packets):
                with suppress(av.InvalidDataError):  # a stream is joined midway, and recovers at its next keyframe
                    for frame in stream.decode(packet):
                        width = round(frame.width * float(stream.sample_aspect_ratio or 1))
                        check_size(width, frame.height)
                        time = clock(frame.time, step) if has_clock else None
                        yield Picture(time, partial(as_shown, frame, width, display_matrix(frame), converter))
            # A recording has a length or a size, and a camera has neither.
            if is_pipe or container.duration or (container.size or 0) > 0:
                return
            reason = "the stream ended"
    except (av.ExitError, TimeoutError):
        reason = "it doesn't answer"
    except (av.FFmpegError, OSError) as error:
        reason = "the stream broke off" if has_opened else _why_unopened(error, scheme)
    if is_pipe:
        raise UnreadableImageError("the pipe holds no video stream; for a photo or an ordinary MP4, give /dev/stdin")
    raise ConnectionLostError(f"can't read {public_name(address)}: {reason}")


def _until_silent(packets: Iterator["Packet[Any]"]) -> Iterator["Packet[Any]"]:
    """Raise TimeoutError where FFmpeg gives up waiting. It would first hand over a stale frame, and wait again."""
    asked = monotonic()
    for packet in packets:
        if monotonic() - asked >= SILENT_SECONDS:
            raise TimeoutError
        yield packet
        asked = monotonic()


def _why_unopened(error: "FFmpegError | OSError", scheme: str) -> str:
    """Return the reason in plain words. The error's own message has the address, with the password."""
    import av

    if isinstance(error, av.InvalidDataError) or error.errno == errno.EINVAL:  # as for a format that isn't allowed
        return "it gives no video stream; a web page, a snapshot or a playlist won't do"
    if error.errno == errno.EIO:
        is_secure = scheme in ("rtsps", "https")
        return "the connection failed; check the host's name" + (" and its certificate" if is_secure else "")
    return error.strerror or "it failed"
