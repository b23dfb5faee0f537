"""The fields that endpoints share, and the refusal of any that an endpoint would ignore."""

from collections.abc import Sequence
from typing import Annotated, get_origin

from fastapi import APIRouter, Depends, File, Form, Request, UploadFile, params

from enface.errors import BadArgumentError
from enface.gallery.gallery import Gallery
from enface.json_lines import FailureLine, MethodName

MULTIPART = "multipart/form-data"
URL_ENCODED = "application/x-www-form-urlencoded"  # which can hold no file


async def _gallery(request: Request) -> Gallery:
    gallery: Gallery = request.app.state.gallery
    return gallery


ServedGallery = Annotated[Gallery, Depends(_gallery)]
Upload = Annotated[UploadFile, File(json_schema_extra={"format": "binary"})]
Uploads = Annotated[list[UploadFile], File(json_schema_extra={"items": {"type": "string", "format": "binary"}})]
Method = Annotated[MethodName | None, Form()]
Rate = Annotated[float, Form(gt=0, lt=1)]
Top = Annotated[int, Form(ge=1, le=1000)]
Text = Annotated[str, Form(min_length=1)]
OptionalText = Annotated[str | None, Form()]
FaceNumber = Annotated[int | None, Form(ge=1)]
Flag = Annotated[bool, Form()]


def new_router() -> APIRouter:
    failure = {"model": FailureLine, "description": "A failure"}
    checks = [Depends(_refuse_stray_fields), Depends(_refuse_other_bodies)]
    return APIRouter(prefix="/api", responses={"4XX": failure}, dependencies=checks)


def contents(uploads: Sequence[UploadFile]) -> list[bytes]:
    return [upload.file.read() for upload in uploads]


async def was_sent(request: Request, field: str) -> bool:
    """Return whether the form has this field. FastAPI gives an empty one its default, as if it were absent."""
    return field in await request.form()


async def _refuse_stray_fields(request: Request) -> None:
    """Raise for a field that is unknown, repeated or in the address. A mistyped `expires` must not mean "never"."""
    if stray := next(iter(request.query_params), None):
        raise BadArgumentError(f"{stray[:50]!r} is in the address; send every field in the form")
    fields = request.scope["route"].dependant.body_params
    form = await request.form()
    takes_several = {field.alias: get_origin(field.field_info.annotation) is list for field in fields}
    for name in form:
        if name not in takes_several:
            raise BadArgumentError(f"{name[:50]!r} is not a field here; there are {', '.join(takes_several) or 'none'}")
        if len(form.getlist(name)) > 1 and not takes_several[name]:
            raise BadArgumentError(f"the field {name} came more than once")


async def _refuse_other_bodies(request: Request) -> None:
    """Raise for a body that is not a form. FastAPI would take it for an empty one, and say that fields are missing."""
    fields = [field.field_info for field in request.scope["route"].dependant.body_params]
    required = [field for field in fields if field.is_required()]
    needs_file = any(isinstance(field, params.File) for field in required)
    content_type = request.headers.get("content-type", "").lower()
    is_form = content_type.startswith(MULTIPART if needs_file else (MULTIPART, URL_ENCODED))
    if not is_form and (required or (fields and content_type)):
        raise BadArgumentError(f"send the request as a multipart form ({MULTIPART}), as `curl -F` does")
