"""What stands before the API: who may call it, how much they may send, and how many may wait."""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from enface.web.access import IDENTIFYING, Tokens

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
    def __init__(self, app: ASGIApp, tokens: Tokens, places: int, public: Collection[str]) -> None:
        """At most `places` API requests are read, queued or served at once. `public` paths need no token."""
        self._app = app
        self._tokens = tokens
        self._free = places
        self._public = public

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
        if refusal := self._refusal(scope, is_api):
            return await refusal(scope, receive, secured)
        self._free -= is_api
        try:
            await self._app(scope, counted, unless_too_large)
        finally:
            self._free += is_api
        if received > MAX_BODY_BYTES:
            await _too_large()(scope, receive, secured)
        return None

    def _refusal(self, scope: Scope, is_api: bool) -> JSONResponse | None:
        headers = Headers(scope=scope)
        is_public = scope["path"] in self._public
        host = headers.get("host", "").lower()
        origin = headers.get("origin", "").lower()
        # A website can point its own name at this machine, but it can't know the token.
        if not self._tokens and not _names_loopback(host):
            return failure(403, "foreign_host", "this server answers only as localhost; any other name needs a token")
        foreign_origin = origin and origin not in (f"http://{host}", f"https://{host}")
        if foreign_origin or (not is_public and headers.get("sec-fetch-site") in ("cross-site", "same-site")):
            return failure(403, "foreign_origin", "other websites may not call this server")
        if is_public:
            return None
        scope["role"] = self._tokens.role_of(headers.get("authorization", ""))
        if scope["role"] is None:
            return failure(401, "bad_token", "send `Authorization: Bearer TOKEN`", {"WWW-Authenticate": "Bearer"})
        if scope["role"] == "identify" and scope["path"] not in IDENTIFYING:
            return failure(403, "forbidden", "this token allows only naming, tracking and checking a claim")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _too_large()
        if is_api and self._free <= 0:
            return failure(429, "busy", "too many requests are waiting; try again shortly", RETRY_SOON)
        return None


def _names_loopback(host: str) -> bool:
    try:
        return "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _too_large() -> JSONResponse:
    advice = "use a shorter video, or fewer photos at a time"
    return failure(413, "body_too_large", f"that is too large to send, at over {MAX_BODY_BYTES // 10**6} MB; {advice}")
