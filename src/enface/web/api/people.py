"""Seeing, correcting and erasing what the gallery holds.

What takes a name is a POST even if it only reads, since an address would reach proxies' logs and browsers' history.
"""

from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from enface import json_lines as lines
from enface.gallery.corrections import photo_of
from enface.storage.transfer import backup_blocks, person_files
from enface.support.text import file_stem
from enface.web.api.fields import Flag, OptionalText, ServedGallery, Text, new_router, was_sent
from enface.web.api.files import BINARY, attachment, download, returns, zipped
from enface.web.api.pictures import thumbnail_of

THUMBNAIL_CANDIDATES = 10  # each must be decoded, and a list asks for many people's
router = new_router()


@router.get("/list", response_model=list[lines.PersonLine])
def list_people(gallery: ServedGallery) -> Any:
    """List the people in the gallery."""
    return [person.as_json() for person in gallery.people()]


@router.post("/person")
def person(gallery: ServedGallery, name: Text) -> lines.PersonLine:
    """Give one person's line of the list."""
    return gallery.record(name).person.as_json()


@router.post("/photos")
def photos(gallery: ServedGallery, name: Text) -> list[lines.PhotoLine]:
    """List the photos that are held of a person."""
    return [photo.as_json() for photo in gallery.photos(name)]


@router.post("/photo", **returns("image/jpeg"))
def photo(gallery: ServedGallery, name: Text, photo: Text) -> Response:
    """Give one stored crop."""
    return Response(photo_of(gallery.record(name), photo).picture, media_type="image/jpeg")


@router.post("/thumbnail", **returns("image/jpeg"))
def thumbnail(gallery: ServedGallery, name: Text) -> Response:
    """Give a small square picture of a person's face, from the front if there is one."""
    record = gallery.unexpired(name)
    faces = [photo.face() for photo in record.photos[:THUMBNAIL_CANDIDATES]]
    return Response(thumbnail_of(min(faces, key=lambda face: face.pose.turn)), media_type="image/jpeg")


@router.post("/rename")
def rename(gallery: ServedGallery, old: Text, new: Text, force: Flag = False) -> lines.RenameLine:
    """Give a person another name."""
    gallery.rename(old, new, force=force)
    return {"renamed": old, "name": new}


@router.post("/amend")
async def amend(
    request: Request, gallery: ServedGallery, name: Text, consent: OptionalText = None, expires: OptionalText = None
) -> lines.PersonLine:
    """Change a person's note of consent or their expiry. An empty field removes it, and an absent one keeps it."""
    terms = {"consent": consent, "expires": expires}
    sent = {field: value for field, value in terms.items() if await was_sent(request, field)}
    return (await run_in_threadpool(gallery.amend, name, **sent)).as_json()


@router.post("/merge")
def merge(gallery: ServedGallery, old: Text, into: Text, force: Flag = False) -> lines.MergeLine:
    """Move a person's photos to another name of theirs, with both consents and the earlier expiry."""
    return {"merged": old, **gallery.merge(old, into, force=force).as_json()}


@router.post("/forget")
async def forget(request: Request, gallery: ServedGallery, name: Text, photo: OptionalText = None) -> lines.ForgetLine:
    """Erase a person or one of their photos, and all that was derived from that. A person goes from the index too."""
    if photo is None and await was_sent(request, "photo"):  # an empty field must not widen this to the whole person
        photo = ""
    if photo is None and (index := request.app.state.index):
        await run_in_threadpool(index.erase, name)
    else:
        await run_in_threadpool(gallery.forget, name, photo=photo)
    return {"forgotten": name} if photo is None else {"forgotten": name, "photo": photo}


@router.post("/export", **returns(BINARY))
def export(gallery: ServedGallery, name: Text) -> Response:
    """Give all that is held about a person, as a ZIP file."""
    return download(zipped(person_files(gallery.store, gallery.record(name))), f"{file_stem(name)}.zip")


@router.get("/backup", **returns(BINARY))
def backup(gallery: ServedGallery) -> Response:
    """Give a consistent copy of the gallery, as an SQLite file."""
    return StreamingResponse(backup_blocks(gallery.store), media_type=BINARY, headers=attachment("gallery.db"))
