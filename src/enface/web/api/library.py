"""The faces of an index, to look through and to decide on. A file is reached only by the id of a face in it."""

from typing import Annotated

import numpy as np
from fastapi import Depends, Form, Request, Response
from pydantic import BeforeValidator, Field

from enface.errors import BadArgumentError
from enface.imaging.encoding import encoded
from enface.imaging.region import Region
from enface.json_lines import PoseLine
from enface.library.browsing import Overview, files_of, overview, picture_of, views_to_enrol
from enface.library.deciding import Action, Outcome
from enface.library.forgetting import Erasure
from enface.library.index import Index
from enface.web.api.fields import Flag, OptionalText, new_router
from enface.web.api.files import returns
from enface.web.api.pictures import PICTURE_SIDE, data_url, jpeg

MAX_ID = 2**53


def _split(fields: list[str]) -> list[str]:
    """A form has room for only a thousand fields, so one may hold several ids, with commas between them."""
    return [part for field in fields for part in field.split(",")]


Id = Annotated[int, Field(ge=1, le=MAX_ID)]
Ids = Annotated[list[Id], BeforeValidator(_split), Form(default_factory=list)]
FaceId = Annotated[int, Form(ge=1, le=MAX_ID)]
OptionalId = Annotated[int | None, Form(ge=1, le=MAX_ID)]
router = new_router()


async def _index(request: Request) -> Index:
    index: Index = request.app.state.index
    return index


ServedIndex = Annotated[Index, Depends(_index)]


class InItsPhoto(PoseLine):
    picture: str  # a data URL


@router.get("/library")
def library(index: ServedIndex) -> Overview:
    """List the ids of each group's faces, of those in no group, and of those that are ignored."""
    return overview(index.catalogue())


@router.post("/library/face", **returns("image/jpeg"))
def head_of(index: ServedIndex, face: FaceId, size: Annotated[int, Form(ge=16, le=1024)] = 1024) -> Response:
    """Give one head, with its neighbours' faces painted out, as it would be enrolled."""
    _, record, picture = picture_of(index.store, face)
    head = record.cut(picture, Region.whole(*picture.size))
    head.thumbnail((size, size))
    return Response(encoded(head, "JPEG", quality=95), media_type="image/jpeg")


@router.post("/library/photo")
def photo_of(index: ServedIndex, face: FaceId) -> InItsPhoto:
    """Give the photo or the frame that a face is in, and its box there."""
    path, record, picture = picture_of(index.store, face)
    url = data_url(jpeg(np.asarray(picture), PICTURE_SIDE))
    return {**record.as_json(), "path": _as_text(str(path)), "picture": url}


@router.post("/library/files")
def files(index: ServedIndex, faces: Ids) -> list[str]:
    """List the files that these faces are in."""
    return [_as_text(path) for path in files_of(index.store, faces)]


@router.post("/library/views")
def views(index: ServedIndex, faces: Ids) -> list[int]:
    """Choose a few of these faces to enrol, from every angle. Those that come first are preferred."""
    return views_to_enrol(index.store, faces)


@router.post("/library/decide")
def decide(
    index: ServedIndex,
    decision: Annotated[Action, Form()],
    faces: Ids,
    groups: Ids,
    name: OptionalText = None,
    only: Flag = False,
    step: OptionalId = None,
) -> Outcome:
    """Record that faces and groups are `name`, are one person, are to be ignored, or no longer are.

    With "not", the faces aren't `name`, or aren't of the one group that is given. With `only`, the rest of the faces'
    groups don't follow them. "undo" takes back all that was decided about them or, given none, the last `step`.
    """
    if decision == "undo" and not (faces or groups):
        return index.undo_last(step)
    if decision == "not" and name and groups:
        raise BadArgumentError("give the name, or the one group, that these faces aren't")
    return index.decide(decision, faces, groups, name, only)


@router.post("/library/erasure")
def erasure(index: ServedIndex, name: OptionalText = None, group: OptionalId = None) -> Erasure:
    """List the faces that forgetting a person, or a group, would erase."""
    return index.erasure(_who(name, group))


@router.post("/library/forget")
def forget(index: ServedIndex, name: OptionalText = None, group: OptionalId = None) -> Erasure:
    """Erase a person from the index and the gallery, or a group from the index."""
    return index.erase(_who(name, group))


def _who(name: str | None, group: int | None) -> str | int:
    if (who := name or group) is None or (name and group):
        raise BadArgumentError("give a name or a group")
    return who


def _as_text(path: str) -> str:
    return path.encode(errors="replace").decode()
