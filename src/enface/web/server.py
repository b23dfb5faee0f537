"""The application, and running it."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser

from enface import __version__
from enface.engine import Engine
from enface.errors import BadArgumentError, EnfaceError
from enface.gallery.gallery import Gallery
from enface.web.api import ROUTERS
from enface.web.api.live import BusyError, Trackers
from enface.web.guard import MAX_BODY_BYTES, RETRY_SOON, Guard, failure, is_loopback

PAGE = Path(__file__).parent / "page"
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
PLACES_PER_JOB = 8
MIN_TOKEN_LENGTH = 16
RETRY_SECONDS = 60.0
STATUSES = {
    "no_such_person": 404,
    "no_such_photo": 404,
    "name_taken": 409,
    "expired": 409,
    "already_enrolled": 409,
    "image_too_large": 413,
    **dict.fromkeys(("missing_model", "bad_model", "bad_gallery", "unwritable", "connection_lost"), 424),
    "out_of_memory": 424,
}


def create_app(gallery: Gallery, token: str | None = None) -> FastAPI:
    @asynccontextmanager
    async def within_budget(_: FastAPI) -> AsyncIterator[None]:
        anyio.to_thread.current_default_thread_limiter().total_tokens = gallery.engine.jobs
        fetching = asyncio.create_task(_keep_fetching(app, gallery.engine))
        yield
        fetching.cancel()

    MultiPartParser.spool_max_size = MAX_BODY_BYTES  # else a large photo would pass through a temporary file
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(title="enface", version=__version__, docs_url=None, redoc_url=None, lifespan=within_budget)
    app.state.gallery, app.state.trackers = gallery, Trackers()
    app.state.method = gallery.engine.recogniser().name
    app.add_middleware(Guard, token=token, places=PLACES_PER_JOB * gallery.engine.jobs)
    for router in ROUTERS:
        app.include_router(router)
    # Held in memory, so that the page loads while every thread is busy with photos.
    for file in PAGE.iterdir():
        address = "/" if file.name == "index.html" else f"/{file.name}"
        app.add_route(address, _Constant(file.read_bytes(), MEDIA_TYPES[file.suffix]).answer, include_in_schema=False)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok", "method": app.state.method}

    @app.exception_handler(EnfaceError)
    async def refused(_: Request, error: EnfaceError) -> Response:
        return failure(STATUSES.get(error.code, 422), error.code, str(error))

    @app.exception_handler(BusyError)
    async def busy(_: Request, error: BusyError) -> Response:
        return failure(429, error.code, str(error), RETRY_SOON)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        problems = (f"{'.'.join(map(str, each['loc'][1:]))}: {each['msg']}" for each in error.errors())
        return failure(422, BadArgumentError.code, "; ".join(problems))

    @app.exception_handler(HTTPException)
    async def misdirected(_: Request, error: HTTPException) -> Response:
        return failure(error.status_code, "bad_request", error.detail, dict(error.headers or {}))

    return app


async def _keep_fetching(app: FastAPI, engine: Engine) -> None:
    """Try again for the models that couldn't be fetched, on a thread that no request waits for."""
    while True:
        await asyncio.sleep(RETRY_SECONDS)
        if await asyncio.to_thread(engine.fetch_missing):
            app.state.method = (await asyncio.to_thread(engine.recogniser)).name


class _Constant:
    def __init__(self, content: bytes, media_type: str) -> None:
        self._content, self._media_type = content, media_type

    async def answer(self, _: Request) -> Response:
        return Response(self._content, media_type=self._media_type)


def run_server(gallery: Gallery, host: str, port: int, token: str | None, announce: Callable[[str], None]) -> None:
    if not token and not is_loopback(host):
        raise BadArgumentError(f"serving on {host} needs a token: set ENFACE_TOKEN, and see docs/server.md for TLS")
    if token and (len(token) < MIN_TOKEN_LENGTH or not token.isascii()):
        raise BadArgumentError(f"the token must be at least {MIN_TOKEN_LENGTH} ASCII characters")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise BadArgumentError(f"can't listen on {host} port {port}: {error.strerror}") from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        method = gallery.engine.recogniser().name
        address = f"[{host}]" if ":" in host else host
        announce(f"Serving {gallery.store.location} with {method} at http://{address}:{listener.getsockname()[1]}/")
        config = uvicorn.Config(create_app(gallery, token), access_log=False, log_level="warning", server_header=False)
        uvicorn.Server(config).run([listener])
