"""Answers that are files, not JSON."""

import io
import zipfile
from typing import Any
from urllib.parse import quote

from fastapi import Response
from pydantic import TypeAdapter

from enface.json_lines import FailureLine

BINARY = "application/octet-stream"


def returns(media_type: str) -> dict[str, Any]:
    """Return a route's options that tell OpenAPI of its file. Its failures are still JSON."""
    file = {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}
    failure = {"application/json": {"schema": TypeAdapter(FailureLine).json_schema()}}
    return {
        "response_class": Response,
        "responses": {200: file, "4XX": {"description": "A failure", "content": failure}},
    }


def zipped(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def download(content: bytes, name: str) -> Response:
    return Response(content, media_type=BINARY, headers=attachment(name))


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
