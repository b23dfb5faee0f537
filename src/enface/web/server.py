"""The application, and running it."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import av  # noqa: F401 - or the first video would stall every request while it loads
import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser

from enface import __version__
from enface.engine import Engine
from enface.errors import BadArgumentError, EnfaceError
from enface.gallery.gallery import Gallery
from enface.library.index import Index
from enface.web.access import OPEN, Tokens, declare_tokens, error_for
from enface.web.api import ROUTERS, library
from enface.web.api.live import Trackers
from enface.web.guard import MAX_BODY_BYTES, RETRY_SOON, Guard, failure, is_loopback
from enface.web.metrics import Measured, Metrics
from enface.web.work import BusyError, Scheduled, Scheduler

PAGE = Path(__file__).parent / "page"
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
SCREENS_MARK = b"<!-- screens -->"
PLACES_PER_JOB = 8
RETRY_SECONDS = 60.0
ENROL_FIRST = "; if only the library has that name, open their group on the Library screen and enrol them"
STATUSES = {
    "forbidden": 403,
    "no_such_person": 404,
    "no_such_photo": 404,
    "name_taken": 409,
    "expired": 409,
    "already_enrolled": 409,
    "image_too_large": 413,
    **dict.fromkeys(("missing_model", "bad_model", "bad_gallery", "unwritable", "connection_lost"), 424),
    "out_of_memory": 424,
}


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        declare_tokens(document := super().openapi())
        return document


def create_app(gallery: Gallery, tokens: Tokens | None = None, index: Index | None = None) -> FastAPI:
    places = PLACES_PER_JOB * gallery.engine.jobs
    scheduler = Scheduler(gallery.engine.jobs, most_videos=places // 2)

    @asynccontextmanager
    async def within_budget(_: FastAPI) -> AsyncIterator[None]:
        scheduler.fit_threads()
        fetching = asyncio.create_task(_keep_fetching(app, gallery.engine))
        yield
        fetching.cancel()

    MultiPartParser.spool_max_size = MAX_BODY_BYTES  # else a large photo would pass through a temporary file
    # FastAPI's own documentation pages load their scripts from the internet.
    app = _App(title="enface", version=__version__, docs_url=None, redoc_url=None, lifespan=within_budget)
    app.state.gallery = gallery
    app.state.trackers = Trackers()
    app.state.method = gallery.engine.recogniser().name
    app.state.index = index
    app.state.scheduler = scheduler
    app.state.metrics = Metrics(scheduler)
    for router in ROUTERS:
        app.include_router(router)
    if index is not None:
        app.include_router(library.router)
    # Held in memory, so that the page loads while every thread is busy with photos.
    files = _page_files()
    for address, file in files.items():
        app.add_route(address, file.answer, include_in_schema=False)

    @app.get("/healthz")
    async def health(request: Request) -> dict[str, str]:
        state = {"status": "ok", "method": app.state.method} | ({"library": "on"} if index else {})
        if tokens:  # so that the page offers only what its token allows
            state["access"] = tokens.role_of(request.headers.get("authorization", "")) or "none"
        return state

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Give Prometheus the requests, their times, the queue, and the answers by reason."""
        return Response(app.state.metrics.text(), media_type=CONTENT_TYPE_LATEST)

    app.add_middleware(Scheduled, scheduler=scheduler)
    app.add_middleware(Guard, tokens=tokens or Tokens(), places=places, public={*OPEN, *files})
    app.add_middleware(Measured, metrics=app.state.metrics, routes=app.openapi()["paths"].keys())

    @app.exception_handler(EnfaceError)
    async def refused(request: Request, error: EnfaceError) -> Response:
        error = error_for(request.scope["role"], error)
        advice = ENROL_FIRST if error.remedy == "unenrolled" and index is not None else ""
        return failure(STATUSES.get(error.code, 422), error.code, f"{error}{advice}")

    @app.exception_handler(BusyError)
    async def busy(_: Request, error: BusyError) -> Response:
        return failure(429, error.code, str(error), RETRY_SOON)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        return failure(422, BadArgumentError.code, "; ".join(map(_problem, error.errors())))

    @app.exception_handler(HTTPException)
    async def misdirected(_: Request, error: HTTPException) -> Response:
        return failure(error.status_code, "bad_request", error.detail, dict(error.headers or {}))

    return app


def _problem(error: dict[str, Any]) -> str:
    field = ".".join(map(str, error["loc"][1:]))
    if error["type"] in ("missing", "string_too_short"):
        return f"the field `{field}` is missing or empty"
    return f"{field}: {error['msg']}"


async def _keep_fetching(app: FastAPI, engine: Engine) -> None:
    """Try again for the models that couldn't be fetched, on a thread that no request waits for."""
    while True:
        await asyncio.sleep(RETRY_SECONDS)
        if await asyncio.to_thread(engine.models.fetch_missing):
            app.state.method = (await asyncio.to_thread(engine.recogniser)).name


class _Constant:
    def __init__(self, content: bytes, media_type: str) -> None:
        self._content = content
        self._media_type = media_type

    async def answer(self, _: Request) -> Response:
        return Response(self._content, media_type=self._media_type)


def _page_files() -> dict[str, _Constant]:
    """Return the page's files by address. The screens' templates are put into the page itself."""
    markup = {file.stem: file.read_bytes() for file in sorted(PAGE.glob("*.html"))}
    page = markup.pop("index").replace(SCREENS_MARK, b"".join(markup.values()))
    files = {"/": _Constant(page, "text/html")}
    for file in PAGE.iterdir():
        if file.suffix in MEDIA_TYPES:
            files[f"/{file.name}"] = _Constant(file.read_bytes(), MEDIA_TYPES[file.suffix])
    return files


def run_server(
    gallery: Gallery, host: str, port: int, tokens: Tokens, index: Index | None, announce: Callable[[str], None]
) -> None:
    if not tokens and not is_loopback(host):
        raise BadArgumentError(f"serving on {host} needs a token: set ENFACE_TOKEN, and see docs/server.md for TLS")
    if index and not index.store.exists():
        raise index.store.missing()
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise BadArgumentError(f"can't listen on {host} port {port}: {error.strerror}") from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        method = gallery.engine.recogniser().name
        address = f"[{host}]" if ":" in host else host
        announce(f"Serving {gallery.store.location} with {method} at http://{address}:{listener.getsockname()[1]}/")
        logging.getLogger("enface.progress").setLevel(logging.WARNING)  # that of requests is for their clients
        config = uvicorn.Config(
            create_app(gallery, tokens, index), access_log=False, log_level="warning", server_header=False
        )
        uvicorn.Server(config).run([listener])
