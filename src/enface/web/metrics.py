"""What Prometheus is told. No label holds anything that a client sent, so none can hold a name."""

import time
from collections.abc import Collection

import anyio
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from enface.web.work import Scheduler

SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300)
CLIENT_LEFT = 499  # nginx's status for it


class Metrics:
    def __init__(self, scheduler: Scheduler) -> None:
        self._registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter("enface_requests", "Requests.", ["route", "status"], registry=own)
        self.seconds = Histogram("enface_request_seconds", "Time to answer.", ["route"], buckets=SECONDS, registry=own)
        self.answers = Counter("enface_answers", "Faces that were named, or why not.", ["reason"], registry=own)
        queue = Gauge("enface_queue", "Requests that wait for a thread.", registry=own)
        queue.set_function(lambda: anyio.to_thread.current_default_thread_limiter().statistics().tasks_waiting)
        Gauge("enface_videos", "Videos that are being read.", registry=own).set_function(lambda: len(scheduler.videos))

    def text(self) -> bytes:
        """Call it on the event loop."""
        return generate_latest(self._registry)


class Measured:
    """Counts and times each request."""

    def __init__(self, app: ASGIApp, metrics: Metrics, routes: Collection[str]) -> None:
        self._app, self._metrics, self._routes = app, metrics, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        route, status, started = (
            scope["path"] if scope["path"] in self._routes else "other",
            CLIENT_LEFT,
            time.monotonic(),
        )

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, noting)
        except Exception:
            status = 500
            raise
        finally:
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.monotonic() - started)
