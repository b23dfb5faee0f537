"""Enrolling, and asking first what would stop it."""

from typing import Annotated, Any, Literal, NotRequired

from fastapi import Form
from pydantic import NonNegativeInt
from typing_extensions import TypedDict

from enface.errors import BadArgumentError, PhotoError
from enface.faces.face import Source
from enface.faces.subject import subject_among
from enface.gallery.enrolment import too_many_photos
from enface.gallery.gallery import Gallery
from enface.imaging.reading import Unreadable
from enface.json_lines import EnrollLine
from enface.storage.records import MAX_PHOTOS
from enface.web.api.fields import (
    FaceNumber,
    Flag,
    Method,
    OptionalText,
    ServedGallery,
    Text,
    Uploads,
    contents,
    new_router,
)

Picks = Annotated[
    list[NonNegativeInt],
    Form(default_factory=list, description="Which face to take in each photo, from 1 for the largest. 0 picks none."),
]
Overruled = Annotated[
    list[NonNegativeInt | Literal["already_enrolled", "name_taken"]],
    Form(
        default_factory=list,
        description="Refusals from /api/review to overrule: a photo's index, once for each of its refusals, or a code.",
    ),
]
Clips = Annotated[
    list[NonNegativeInt],
    Form(default_factory=list, description="For each photo, a number that the stills of one clip share, or 0."),
]
router = new_router()


class RefusalLine(TypedDict):
    photo: NotRequired[int]  # its index, from 0; absent for a refusal of the name
    error: str
    message: str


@router.post("/enroll", response_model=EnrollLine)
def enroll(
    gallery: ServedGallery,
    name: Text,
    photos: Uploads,
    faces: Picks,
    overrule: Overruled,
    clips: Clips,
    consent: OptionalText = None,
    expires: OptionalText = None,
    face: FaceNumber = None,
    force: Flag = False,
    method: Method = None,
    existing: Annotated[bool, Form(description="Only add to someone who is in the gallery.")] = False,
) -> Any:
    """Add a person, or more photos of one. If any photo can't be used, nothing is stored."""
    sources = _picked(gallery, name, contents(photos), faces)
    if existing:
        gallery.unexpired(name)
    return gallery.enroll(
        name,
        sources,
        consent=consent,
        expires=expires,
        face=face,
        force=force,
        method=method,
        overrule=overrule,
        clips=clips,
    ).as_json()


@router.post("/review", response_model=list[RefusalLine])
def review(
    gallery: ServedGallery,
    name: Text,
    photos: Uploads,
    faces: Picks,
    overrule: Overruled,
    clips: Clips,
    consent: OptionalText = None,
    expires: OptionalText = None,
    face: FaceNumber = None,
    method: Method = None,
) -> Any:
    """List all that would stop this enrolment. Nothing is stored."""
    sources = _picked(gallery, name, contents(photos), faces)
    found = gallery.review(
        name, sources, consent=consent, expires=expires, face=face, method=method, overrule=overrule, clips=clips
    )
    about_photos = [{"photo": index, **error.as_json()} for index, errors in found.refusals.items() for error in errors]
    return [*about_photos, *(error.as_json() for error in found.name)]


def _picked(gallery: Gallery, name: str, photos: list[bytes], numbers: list[int]) -> list[Source]:
    """Return each photo, or the face that its number picks."""
    if len(photos) > MAX_PHOTOS:
        raise too_many_photos(name)
    if numbers and len(numbers) != len(photos):
        raise BadArgumentError(f"`faces` needs a number for each of the {len(photos)} photos, and has {len(numbers)}")

    def source(photo: bytes, number: int) -> Source:
        try:
            return subject_among(gallery.engine.find_faces(photo), number) if number else photo
        except PhotoError as error:
            return Unreadable(error)  # the gallery reports it with the photo's index, beside the other refusals

    return list(map(source, photos, numbers or [0] * len(photos)))
