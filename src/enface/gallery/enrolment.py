"""Photos -> what is stored about a person. Nothing here touches a store, so it can run on any machine."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from enface.errors import BadArgumentError, DifferentPeopleError, PhotoError
from enface.faces.clips import subjects_of
from enface.faces.face import Face, Shot
from enface.storage.records import Person, Record, StoredPhoto
from enface.imaging.reading import PhotoLike
from enface.recognition.choice import Choice
from enface.recognition.method import Enrolment, Probe, Template
from enface.recognition.same_person import odd_ones_out

MAX_PHOTOS = 200
# The side of the face that is shown, which is the subject's own; the range of yaw that shows it.
ANGLES = {
    "front": (-20, 20),
    "left three-quarter": (20, 62),
    "right three-quarter": (-62, -20),
    "left profile": (62, 180),
    "right profile": (-180, -62),
}


@dataclass(frozen=True)
class Enrolled:
    name: str
    photos: int  # held now
    added: int
    missing_angles: tuple[str, ...]

    def as_json(self) -> dict[str, object]:
        return {**vars(self), "missing_angles": list(self.missing_angles)}


@dataclass(frozen=True, eq=False)
class Draft:
    """A person as they will be stored, if nobody has changed them meanwhile."""

    record: Record
    added: list[StoredPhoto]
    missing_angles: tuple[str, ...]
    refused: dict[int, PhotoError] = field(default_factory=dict)  # by the photo's place among those given
    templates: dict[str, Template] = field(default_factory=dict)
    probe: Probe | None = None  # to look for this person under another name


def new_record(name: str) -> Record:
    return Record(Person(name, 0), [], np.zeros((68, 3)))


def draft_from_photos(
    held: Record, photos: Sequence[PhotoLike | Shot], choice: Choice, face: int | None, force: bool
) -> Draft:
    if len(photos) > MAX_PHOTOS:
        raise _too_many(held)
    refused: dict[int, PhotoError] = {}
    fresh: dict[bytes, tuple[int, StoredPhoto]] = {}
    known = {photo.fingerprint for photo in held.photos}
    for place, photo in enumerate(photos):
        try:
            for shot in subjects_of(photo, face):
                if (stored := StoredPhoto.of(shot)).fingerprint not in known:
                    fresh.setdefault(stored.fingerprint, (place, stored))
        except PhotoError as error:
            refused[place] = error

    places, added = [place for place, _ in fresh.values()], [stored for _, stored in fresh.values()]
    if added and not force:
        shots = [photo.shot() for photo in held.photos + added]
        for odd in odd_ones_out(shots, choice, trusted=len(held.photos)):
            refused[places[odd - len(held.photos)]] = DifferentPeopleError(
                f"this seems to show someone other than {held.person.name}'s other photos do; --force adds it anyway"
            )
    kept = [stored for place, stored in zip(places, added, strict=True) if place not in refused]
    return replace(draft_from_crops(held, kept, choice), refused=dict(sorted(refused.items())))


def draft_from_crops(held: Record, crops: Sequence[StoredPhoto], choice: Choice) -> Draft:
    """Everything is built from the crops as stored, so that a later rebuild gives the same templates."""
    known = {photo.fingerprint for photo in held.photos}
    added = [photo for photo in crops if photo.fingerprint not in known]
    photos = held.photos + added
    if len(photos) > MAX_PHOTOS:
        raise _too_many(held)
    shots = [photo.shot() for photo in photos]
    faces = [shot.face for shot in shots]
    if not added:
        return Draft(held, [], missing_angles(faces))
    enrolment, method = Enrolment.of(shots), choice.method()
    record = Record(replace(held.person, photos=len(photos)), photos, enrolment.head, held.revision)
    template = method.template(enrolment)
    frontal = min(shots[len(held.photos) :], key=lambda shot: shot.face.pose.turn)
    probe = method.probe(frontal) if method.name == "fusion" else None
    return Draft(record, added, missing_angles(faces), {}, {method.model: template}, probe)


def missing_angles(faces: Sequence[Face]) -> tuple[str, ...]:
    return tuple(
        name for name, (low, high) in ANGLES.items() if not any(low <= face.pose.yaw <= high for face in faces)
    )


def _too_many(held: Record) -> BadArgumentError:
    return BadArgumentError(
        f"{held.person.name} would have more than {MAX_PHOTOS} photos; a few at each angle are enough"
    )
