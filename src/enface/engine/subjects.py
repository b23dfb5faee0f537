"""From photos and clips to the one face, or the few views, that each is of."""

from collections.abc import Callable

from enface.arguments import checked_count
from enface.engine.models import Models
from enface.errors import PhotoError
from enface.faces.face import Face, Source
from enface.faces.subject import offering_a_pick, subject_among, views_in_clip
from enface.faces.tracking import FaceTracker
from enface.imaging.video import Clip
from enface.recognition.calibration import Tail, check_rate
from enface.recognition.consistency import same_person_check
from enface.recognition.recogniser import Recogniser
from enface.recognition.verification import Verdict, verify_faces


def subject_of(models: Models, photo: Source) -> Face:
    """Return the face that stands out in a photo."""
    return subject_among(models.faces_in(photo))


def views_of(
    models: Models,
    source: Source,
    face: int | None = None,
    known: Callable[[list[Face]], Face | None] | None = None,
    method: str | None = None,
    own_tail: Tail | None = None,
) -> list[Face]:
    """Return the face that a photo is of, or a few views of the person that a clip is of.

    `known` may pick among several faces, where `face` doesn't. `method` and `own_tail` are as for `Models.checker`.
    """
    number = None if face is None or isinstance(source, Face) else checked_count(face, "the face's number")
    if not isinstance(found := models.faces_or_clip(source), Clip):
        picked = known(found) if known and number is None and len(found) > 1 else None
        with offering_a_pick():
            return [subject_among([picked] if picked else found, number)]
    checker = models.checker(method, own_tail)
    same_person = same_person_check(checker) if checker else None
    return views_in_clip(found, FaceTracker(models.finder, same_person), same_person, number)


def verify_photos(models: Models, recogniser: Recogniser, first: Source, second: Source, rate: float) -> Verdict:
    """Return whether the subjects of two photos are one person, by this recogniser's calibration."""
    check_rate(rate)
    faces = []
    for place, photo in enumerate((first, second)):
        try:
            faces.append(subject_of(models, photo))
        except PhotoError as error:
            raise error.about(photo, place) from error
    return verify_faces(recogniser, faces[0], faces[1], rate)
