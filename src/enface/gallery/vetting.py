"""Bringing stored photos up to date: today's landmarks, and a check of those that nothing could check before."""

import logging
from collections.abc import Callable

from enface.engine import Engine
from enface.faces.face import Face
from enface.faces.landmarks import MARKED
from enface.recognition.consistency import odd_ones_out
from enface.recognition.method import Template
from enface.recognition.recogniser import Recogniser
from enface.storage.records import StoredPerson, StoredPhoto

FaceOf = Callable[[StoredPhoto], Face]
logger = logging.getLogger(__name__)


def vetted(record: StoredPerson, checker: Recogniser | None, face_of: FaceOf = StoredPhoto.face) -> StoredPerson:
    """Return the record with the unchecked photos that belong marked as checked, or itself if there are none."""
    if checker is None or not record.unchecked:
        return record
    passed = _agreeing(record, checker, face_of)
    if odd := [photo.id for photo in record.unchecked if photo not in passed]:
        logger.warning(
            "%s's photos %s seem to show someone else, and name nobody; forget them, or enrol them again by force",
            record.person.name,
            ", ".join(odd),
        )
    return record.accepting(passed)


def template_of(
    record: StoredPerson, recogniser: Recogniser, was_vetted: bool, face_of: FaceOf = StoredPhoto.face
) -> Template | None:
    """Return the template of the photos that may name this person, or None if none may.

    Until they can be checked, the method judges for itself. It passes as few strangers as a checker, but fails many
    true photos, so it sets them aside only for the time being, and keeps at least the most frontal one.
    """
    photos = record.checked
    if record.unchecked and not was_vetted:
        if not recogniser.calibration.distributions:
            return None
        photos += _agreeing(record, recogniser, face_of)
        photos = photos or [min(record.photos, key=lambda photo: face_of(photo).pose.turn)]
    return recogniser.template(list(map(face_of, photos))) if photos else None


def _agreeing(record: StoredPerson, judge: Recogniser, face_of: FaceOf) -> list[StoredPhoto]:
    """Return the unchecked photos that agree with the checked ones or, if there are none, with the majority."""
    trusted = record.checked
    odd = odd_ones_out(judge, list(map(face_of, trusted + record.unchecked)), len(trusted))
    return [photo for index, photo in enumerate(record.unchecked, len(trusted)) if index not in odd]


def remeasured(record: StoredPerson, engine: Engine) -> StoredPerson:
    """Return the record with the points that today's landmark network finds, or itself if it has them."""
    current = (engine.finder.read_landmarks.model, MARKED)
    if all(photo.landmark_model in current for photo in record.photos):
        return record
    photos = [
        photo if photo.landmark_model in current else photo.measured(engine.finder.remeasured(photo.face()).landmarks)
        for photo in record.photos
    ]
    return record.with_photos(photos)
