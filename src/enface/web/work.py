"""Sharing the cores between requests. Work ends when its client leaves, and videos can't starve photos.

A request runs on one of `jobs` threads. One that turns out to read a video gives that place back, and from then on
takes turns with the other videos, frame by frame.
"""

import asyncio
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

import anyio
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from enface.errors import EnfaceError
from enface.support.progress import before_frame

TURN_SECONDS = 0.5
YIELD_SECONDS = 0.1  # for which each frame waits while shorter work is about
JOB_HEADER = "enface-job"
# Whoever asked for a change counts on it, even if they closed the page at once.
CHANGES = {f"/api/{each}" for each in ("enroll", "amend", "rename", "merge", "forget", "library/decide")}


class BusyError(EnfaceError):
    code = "busy"


class AbandonedError(Exception):
    """The client has left."""


@dataclass(eq=False)
class Job:
    frames: int = 0
    total: int | None = None
    is_abandoned: bool = False


class Scheduler:
    def __init__(self, jobs: int, most_videos: int) -> None:
        self.named: dict[str, Job] = {}  # by their clients, who may ask for their progress
        self.videos = deque[Job]()  # those in front have the turn
        self._running = set[Job]()
        self._jobs, self._most_videos, self._lanes = jobs, most_videos, max(jobs // 2, 1)
        self._changed, self._turn_ends = threading.Condition(), 0.0

    def fit_threads(self) -> None:
        """Call it on the event loop."""
        anyio.to_thread.current_default_thread_limiter().total_tokens = self._jobs + len(self.videos)

    def start(self, job: Job) -> None:
        self._running.add(job)

    def before_frame(self, job: Job, loop: asyncio.AbstractEventLoop) -> None:
        with self._changed:
            if not (job.frames or job.is_abandoned):
                if len(self.videos) >= self._most_videos:
                    raise BusyError("too many videos are being read; try again shortly")
                self.videos.append(job)
                asyncio.run_coroutine_threadsafe(self._refit(), loop)
            job.frames += 1
            self._changed.wait_for(lambda: len(self._running) <= len(self.videos), YIELD_SECONDS)
            while not (job.is_abandoned or job in islice(self.videos, self._lanes)):
                if (left := self._turn_ends - time.monotonic()) > 0:
                    self._changed.wait(left)
                else:
                    self.videos.rotate(-1)
                    self._turn_ends = time.monotonic() + TURN_SECONDS
                    self._changed.notify_all()
        if job.is_abandoned:
            raise AbandonedError

    def abandon(self, job: Job) -> None:
        with self._changed:
            job.is_abandoned = True
            self._changed.notify_all()

    def finish(self, job: Job) -> None:
        with self._changed:
            self._running.discard(job)
            self.abandon(job)
            if job in self.videos:
                self.videos.remove(job)
        self.fit_threads()

    async def _refit(self) -> None:
        self.fit_threads()


class Scheduled:
    """Makes a job of each request to the API."""

    def __init__(self, app: ASGIApp, scheduler: Scheduler) -> None:
        self._app, self._scheduler = app, scheduler

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self._app(scope, receive, send)
        scheduler, job, is_read, waiting = self._scheduler, Job(), asyncio.Event(), anyio.CancelScope()
        scope["job"] = scheduler.named[name := Headers(scope=scope).get(JOB_HEADER, "")] = job

        async def until_read() -> Message:
            if not (message := await receive()).get("more_body"):
                is_read.set()
            return message

        async def watch() -> None:
            await is_read.wait()
            scheduler.start(job)
            await receive()  # after the body, only the connection's end comes
            if scope["path"] not in CHANGES:
                scheduler.abandon(job)
                waiting.cancel()

        async def answering(message: Message) -> None:
            watcher.cancel()
            await send(message)

        watcher = asyncio.create_task(watch())
        pacing = before_frame.set(partial(scheduler.before_frame, job, asyncio.get_running_loop()))
        try:
            with waiting, suppress(AbandonedError):
                await self._app(scope, until_read, answering)
        finally:
            watcher.cancel()
            before_frame.reset(pacing)
            scheduler.named.pop(name, None)
            scheduler.finish(job)
        return None
