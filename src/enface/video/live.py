"""Frames from a camera, a stream or a pipe, as they happen. A thread reads them, and drops those that nobody takes."""

import itertools
import logging
import os
import threading
import time as clock
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing

from enface.errors import ConnectionLostError, UnreadableImageError
from enface.imaging.video import Clip, Frame
from enface.support.arguments import checked_path
from enface.video.addresses import check_address, is_live, public_name
from enface.video.connections import Picture, is_file, pictures_from

MAX_WAITING_SECONDS = 0.2  # of frames, which lets a slow frame pass without a loss
MAX_WAITING_FRAMES = 16
# A frame may take this share of its own length to be decoded and to wait for room. So a backlog clears at twice the
# stream's speed, and a recording that comes faster than it plays loses nothing if the work is that quick.
PATIENCE = 0.5
RETRY_SECONDS = (0.5, 1.0, 2.0, 3.0)
POLL_SECONDS = 0.1

logger = logging.getLogger(__name__)


def frames(source: str | os.PathLike[str]) -> Iterator[Frame]:
    """Yield the frames of `camera:N`, an RTSP or HTTP address, `-` for standard input, or a video file.

    Each has a `number`, a `time` in seconds from the first, and RGB `pixels`. A live source drops frames when they
    aren't taken in time, and is opened again when it breaks off.
    """
    if isinstance(source, str) and is_live(source):
        return LiveSource(source).frames()
    return Clip(checked_path(source, "the source")).frames()


class LiveSource:
    """It can be read once."""

    def __init__(self, address: str) -> None:
        check_address(address)
        self.name = public_name(address)
        self._address = address
        self._is_file = is_file(address)  # so nothing is dropped
        self._waiting: deque[tuple[int, float, Picture]] = deque()
        self._changed = threading.Condition()
        self._numbers = itertools.count()
        self._latest: tuple[float, float] | None = None  # the last picture's time, and when it came
        self._offered = 0.0  # when the last picture joined those that wait
        self._is_stopped = False
        self._has_ended = False
        self._error: Exception | None = None

    def stop(self) -> None:
        """End `frames` within a moment. A signal's handler may call this."""
        self._is_stopped = True

    def frames(self, while_idle: Callable[[float], None] = lambda time: None) -> Iterator[Frame]:
        """Yield the frames. While none comes, `while_idle` is called now and then with the time that it would have."""
        reader = threading.Thread(target=self._read, name="enface-live", daemon=True)
        reader.start()
        try:
            while not self._is_stopped:
                with self._changed:
                    self._changed.wait_for(lambda: self._waiting or self._has_ended, POLL_SECONDS)
                    taken = self._waiting.popleft() if self._waiting else None
                    is_over = self._has_ended
                    self._changed.notify_all()
                if taken:
                    number, time, picture = taken
                    yield Frame(number, time, picture.pixels())
                elif self._error and is_over:
                    raise self._error
                elif is_over:
                    return
                else:
                    while_idle(self._now())
        finally:
            self.stop()
            reader.join(1.0)  # a silent source holds it until its time-out

    def _now(self) -> float:
        if self._latest is None:
            return 0.0
        time, came = self._latest
        return time + clock.monotonic() - came

    def _read(self) -> None:
        try:
            self._read_with_retries()
            if self._latest is None and not self._is_stopped:
                raise UnreadableImageError(f"{self.name} has no frames")
        except Exception as error:  # it is raised in the caller's thread
            self._error = error
        finally:
            with self._changed:
                self._has_ended = True
                self._changed.notify_all()

    def _read_with_retries(self) -> None:
        failures = 0
        while not self._is_stopped:
            before = self._latest
            try:
                return self._read_connection()
            except ConnectionLostError as error:
                if self._latest is None:  # a wrong address would be tried for ever
                    raise
                if self._latest is not before:
                    logger.warning("%s; trying again until it is back", error)
                    failures = 0
            clock.sleep(RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])
            failures += 1
        return None

    def _read_connection(self) -> None:
        """Each connection has a clock of its own, which is set to go on from the last."""
        offset = None
        with closing(pictures_from(self._address)) as pictures:
            for picture in pictures:
                if self._is_stopped:
                    return
                if picture.time is None:
                    self._offer(self._now(), picture)
                    continue
                if offset is None:
                    offset = self._now() - picture.time
                self._offer(picture.time + offset, picture)

    def _offer(self, time: float, picture: Picture) -> None:
        def has_room() -> bool:
            is_recent = not self._waiting or time - self._waiting[0][1] <= MAX_WAITING_SECONDS
            return self._is_stopped or (is_recent and len(self._waiting) < MAX_WAITING_FRAMES)

        length = time - self._latest[0] if self._latest else 0.0
        self._latest = (time, clock.monotonic())
        deadline = self._offered + PATIENCE * min(length, MAX_WAITING_SECONDS)
        with self._changed:
            self._changed.wait_for(has_room, None if self._is_file else deadline - clock.monotonic())
            while not has_room():
                self._waiting.popleft()
            self._waiting.append((next(self._numbers), time, picture))
            self._changed.notify_all()
        self._offered = clock.monotonic()
