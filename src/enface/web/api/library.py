"""The faces of an index, to look through and to decide on. A file is reached only by the id of a face in it."""

from typing import Annotated, Literal

import numpy as np
from fastapi import Depends, Form, Request, Response
from pydantic import Field
from typing_extensions import TypedDict

from enface.errors import BadArgumentError
from enface.imaging.encoding import encoded
from enface.imaging.region import Region
from enface.json_lines import PoseLine
from enface.library.browsing import Overview, overview, picture_of
from enface.library.index import Index
from enface.web.api.fields import OptionalText, new_router
from enface.web.api.files import returns
from enface.web.api.pictures import PICTURE_SIDE, data_url, jpeg

MAX_ID = 2**53
Id = Annotated[int, Field(ge=1, le=MAX_ID)]
Ids = Annotated[list[Id], Form(default_factory=list)]
FaceId = Annotated[int, Form(ge=1, le=MAX_ID)]
router = new_router()


async def _index(request: Request) -> Index:
    index: Index = request.app.state.index
    return index


ServedIndex = Annotated[Index, Depends(_index)]


class InItsPhoto(PoseLine):
    picture: str  # a data URL


class Decided(TypedDict):
    group: int | None  # that they are now in, after "is" and "same"


@router.get("/library")
def library(index: ServedIndex) -> Overview:
    """List the ids of each group's faces, of those in no group, and of those that are ignored."""
    return overview(index)


@router.post("/library/face", **returns("image/jpeg"))
def head_of(index: ServedIndex, face: FaceId, size: Annotated[int, Form(ge=16, le=1024)] = 1024) -> Response:
    """Give one head, with its neighbours' faces painted out, as it would be enrolled."""
    _, record, picture = picture_of(index, face)
    (head := record.cut(picture, Region.whole(*picture.size))).thumbnail((size, size))
    return Response(encoded(head, "JPEG", quality=95), media_type="image/jpeg")


@router.post("/library/photo")
def photo_of(index: ServedIndex, face: FaceId) -> InItsPhoto:
    """Give the photo or the frame that a face is in, and its box there."""
    path, record, picture = picture_of(index, face)
    name = str(path).encode(errors="replace").decode()
    return {**record.as_json(), "path": name, "picture": data_url(jpeg(np.asarray(picture), PICTURE_SIDE))}


@router.post("/library/decide")
def decide(
    index: ServedIndex,
    decision: Annotated[Literal["is", "same", "not", "ignore", "undo"], Form()],
    faces: Ids,
    groups: Ids,
    name: OptionalText = None,
) -> Decided:
    """Record that faces and groups are `name`, are one person, or are to be ignored; or take that back.

    With "not", the faces aren't `name`, or aren't of the one group that is given.
    """
    if decision == "is":
        return {"group": index.name(name or "", faces=faces, groups=groups)}
    if decision == "same":
        return {"group": index.merge(groups, faces=faces)}
    if decision == "not":
        if len(groups) + bool(name) != 1:
            raise BadArgumentError("give the name, or the one group, that these faces aren't")
        index.deny(name or groups[0], faces)
    else:
        (index.ignore if decision == "ignore" else index.undo)([*faces, *index.members(groups)])
    return {"group": None}
