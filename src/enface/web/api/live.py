"""Live cameras. Each has a tracker on the server, which lasts while its frames keep coming."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import Form, Request
from fastapi.concurrency import run_in_threadpool

from enface.gallery.identification import DEFAULT_TOP
from enface.recognition.calibration import DEFAULT_RATE
from enface.video.tracker import Tracker
from enface.web.api.caller import Caller
from enface.web.api.fields import Method, Rate, ServedGallery, Top, Upload, new_router
from enface.web.api.pictures import MatchCard, match_cards
from enface.web.work import BusyError

MAX_TRACKERS = 16
IDLE_SECONDS = 10.0  # a tracker holds its last frame, and its tracks end after a far shorter gap anyway
CameraName = Annotated[str, Form(min_length=1, max_length=100, description="Any text that no other camera sends.")]
FrameTime = Annotated[float | None, Form(ge=0, le=1e12, description="In seconds. By default, the server's.")]
AnyTracker = TypeVar("AnyTracker")
router = new_router()


@dataclass(eq=False)
class _Slot:
    tracker: Any = None
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    requests: int = 0
    expiry: asyncio.TimerHandle | None = None


class Trackers:
    """A bounded number of trackers, each made at its first frame and dropped once idle. For one event loop."""

    def __init__(self, limit: int = MAX_TRACKERS, idle_seconds: float = IDLE_SECONDS) -> None:
        self._limit, self._idle_seconds = limit, idle_seconds
        self._slots: dict[Hashable, _Slot] = {}

    @asynccontextmanager
    async def borrowed(self, key: Hashable, make: Callable[[], AnyTracker]) -> AsyncIterator[AnyTracker]:
        """Yield a camera's tracker, to one request at a time."""
        if key not in self._slots and len(self._slots) >= self._limit:
            raise BusyError(f"{self._limit} cameras are running already; try again shortly")
        slot = self._slots.setdefault(key, _Slot())
        slot.requests += 1
        if slot.expiry:
            slot.expiry.cancel()
        try:
            async with slot.turn:
                slot.tracker = slot.tracker or await run_in_threadpool(make)
                yield slot.tracker
        finally:
            slot.requests -= 1
            if not slot.requests:
                slot.expiry = asyncio.get_running_loop().call_later(self._idle_seconds, self._slots.pop, key)


@router.post("/track")
async def track(
    request: Request,
    gallery: ServedGallery,
    caller: Caller,
    camera: CameraName,
    photo: Upload,
    time: FrameTime = None,
    method: Method = None,
    false_accept_rate: Rate = DEFAULT_RATE,
    top: Top = DEFAULT_TOP,
) -> list[MatchCard]:
    """Name the faces in a camera's next frame. A name stays with its face as the head turns."""
    trackers: Trackers = request.app.state.trackers
    make = partial(gallery.tracker, method=method, false_accept_rate=caller.allowed(false_accept_rate), top=top)

    def update(tracker: Tracker) -> list[MatchCard]:
        tracked = tracker.update(photo.file.read(), time)
        return [caller.told(card) for card in match_cards(gallery, [each.match for each in tracked if each.match])]

    async with trackers.borrowed((camera, caller.only_identifies, method, false_accept_rate, top), make) as tracker:
        return await run_in_threadpool(update, tracker)
