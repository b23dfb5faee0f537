"""What stands before the API: who may call it, how much they may send, and how many may wait."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 64 * 2**20
RETRY_SOON = {"Retry-After": "1"}
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def failure(status: int, code: str, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": code, "message": message.encode(errors="replace").decode()}, status, headers)


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, places: int) -> None:
        """At most `places` API requests are read, queued or served at once."""
        self._app, self._token, self._free = app, token, places

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            return {"type": "http.disconnect"} if received > MAX_BODY_BYTES else message

        async def unless_too_large(message: Message) -> None:
            if received <= MAX_BODY_BYTES:
                await secured(message)

        is_api = scope["path"].startswith("/api/")
        if refusal := self._refusal(Headers(scope=scope), is_api):
            return await refusal(scope, receive, secured)
        self._free -= is_api
        try:
            await self._app(scope, counted, unless_too_large)
        finally:
            self._free += is_api
        if received > MAX_BODY_BYTES:
            await _too_large()(scope, receive, secured)
        return None

    def _refusal(self, headers: Headers, is_api: bool) -> JSONResponse | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        # A website can point its own name at this machine, but it can't know the token.
        if not self._token and not _names_loopback(host):
            return failure(403, "foreign_host", "this server answers only as localhost; any other name needs a token")
        foreign_origin = origin and origin not in (f"http://{host}", f"https://{host}")
        if foreign_origin or (is_api and headers.get("sec-fetch-site") in ("cross-site", "same-site")):
            return failure(403, "foreign_origin", "other websites may not call this server")
        if not is_api:
            return None
        offered = headers.get("authorization", "").encode("latin-1")
        if self._token and not hmac.compare_digest(offered, f"Bearer {self._token}".encode()):
            return failure(401, "bad_token", "send `Authorization: Bearer TOKEN`", {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _too_large()
        if self._free <= 0:
            return failure(429, "busy", "too many requests are waiting; try again shortly", RETRY_SOON)
        return None


def _names_loopback(host: str) -> bool:
    try:
        return "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _too_large() -> JSONResponse:
    return failure(413, "body_too_large", f"a request may hold at most {MAX_BODY_BYTES // 2**20} MiB")
