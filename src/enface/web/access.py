"""The two tokens, and what each may call. An address that isn't listed here needs the full one."""

import hmac
from dataclasses import dataclass
from typing import Any, Literal

from enface.errors import (
    BadArgumentError,
    EnfaceError,
    ExpiredError,
    NoSuchPersonError,
    PhotoError,
    UnsupportedRateError,
)

Role = Literal["full", "identify"]
MIN_TOKEN_LENGTH = 16
OPEN = {"/healthz", "/openapi.json"}  # and the page's own files
IDENTIFYING = {f"/api/{each}" for each in ("identify", "track", "verify_as", "preview/identify", "progress")}


@dataclass(frozen=True)
class Tokens:
    full: str | None = None
    identify: str | None = None

    def __post_init__(self) -> None:
        if any(token and (len(token) < MIN_TOKEN_LENGTH or not token.isascii()) for token in vars(self).values()):
            raise BadArgumentError(f"a token must be at least {MIN_TOKEN_LENGTH} ASCII characters")
        if self.full and self.full == self.identify:
            raise BadArgumentError("ENFACE_IDENTIFY_TOKEN must differ from ENFACE_TOKEN")

    def __bool__(self) -> bool:
        return bool(self.full or self.identify)

    def role_of(self, authorization: str) -> Role | None:
        def offers(token: str | None) -> bool:
            return bool(token) and hmac.compare_digest(authorization.encode("latin-1"), f"Bearer {token}".encode())

        return "full" if not self or offers(self.full) else "identify" if offers(self.identify) else None


class ForbiddenError(EnfaceError):
    code = "forbidden"


def error_for(role: Role, error: EnfaceError) -> EnfaceError:
    """Return an error as this role may hear it. The identify token is told in full only of its own request's faults."""
    if role == "full":
        return error
    if isinstance(error, ExpiredError | NoSuchPersonError):
        return NoSuchPersonError("that name is not in the gallery")
    if isinstance(error, UnsupportedRateError):
        return UnsupportedRateError("this gallery's calibration can't support that false-accept rate")
    if isinstance(error, PhotoError | BadArgumentError | ForbiddenError):
        return error
    return type(error)("the server can't answer now; a request with the full token would be told why")


def declare_tokens(openapi: dict[str, Any]) -> None:
    """Add the bearer schemes to an OpenAPI document, and to each operation those that it accepts."""
    about = {
        "token": "ENFACE_TOKEN. It allows everything. A server on loopback with no token needs none.",
        "identify_token": "ENFACE_IDENTIFY_TOKEN. It allows naming, tracking and checking a claim.",
    }
    schemes = {name: {"type": "http", "scheme": "bearer", "description": text} for name, text in about.items()}
    openapi["components"]["securitySchemes"] = schemes
    for path, operations in openapi["paths"].items():
        accepted = [] if path in OPEN else [*schemes] if path in IDENTIFYING else ["token"]
        for operation in operations.values():
            operation["security"] = [{name: []} for name in accepted]
