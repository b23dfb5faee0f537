"""Photos -> what will be stored about a person. Nothing here touches a store, so it can run on any machine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain

from enface.engine import Engine
from enface.errors import (
    AlreadyEnrolledError,
    BadArgumentError,
    DifferentPeopleError,
    NameTakenError,
    PhotoError,
    PoorFaceError,
)
from enface.faces.duplicates import is_among
from enface.faces.face import Face, Source
from enface.faces.landmarks import MARKED
from enface.gallery.vetting import FaceOf, remeasured, template_of, vetted
from enface.head.reconstruction import spread_views
from enface.json_lines import MethodName
from enface.recognition.calibration import ImpostorDistribution
from enface.recognition.consistency import known_face, odd_ones_out
from enface.recognition.method import Template
from enface.recognition.recogniser import Probe
from enface.storage.records import MAX_PHOTOS, StoredPerson, StoredPhoto
from enface.subjects import Pick

# The range of yaw that shows each side of the face. Left and right are the subject's own.
ANGLES = {
    "front": (-20, 20),
    "left three-quarter": (20, 62),
    "right three-quarter": (-62, -20),
    "left profile": (62, 180),
    "right profile": (-180, -62),
}

POOR_FACE = "this face is too small, blurred, dark or covered, and might match strangers"
KNOWN_VIEWS = 5  # of those held, to pick the person out of a group

# A photo that is poor or seems to show someone else, by its index; or an error about the name, by its code.
Override = int | str
Offered = dict[StoredPhoto, int]  # each with its source's index among those that were given


@dataclass(frozen=True)
class EnrolOptions:
    method: MethodName
    consent: str | None = None
    expires: date | None = None
    face: int | None = None
    force: bool = False
    own_impostors: ImpostorDistribution | None = None  # the gallery's, for the check that the photos show one person
    overruled: frozenset[Override] = frozenset()
    track: int | None = None

    def allows(self, override: Override) -> bool:
        return self.force or override in self.overruled


@dataclass(frozen=True, eq=False)
class Enrolment:
    """A person as they will be stored, if nobody has changed them meanwhile."""

    record: StoredPerson
    added: Offered
    refused: dict[int, PhotoError]  # by the source's index
    missing_angles: tuple[str, ...]
    templates: dict[str, Template] = field(default_factory=dict)
    is_changed: bool = False  # whether it holds anything that the stored record does not
    probes: Sequence[Probe] = ()  # of the new photos, to look for them under other names


def checked_overrides(overrides: Iterable[Override]) -> frozenset[Override]:
    listed = list(overrides) if isinstance(overrides, Iterable) else None
    codes = (AlreadyEnrolledError.code, NameTakenError.code)
    if listed is None or not all(type(each) is int or each in codes for each in listed):
        raise BadArgumentError("only photos' indices, `already_enrolled` and `name_taken` can be overruled")
    return frozenset(listed)


def enrolment_from_photos(
    engine: Engine, held: StoredPerson, photos: Sequence[Source], options: EnrolOptions
) -> Enrolment:
    if len(photos) > MAX_PHOTOS:
        raise too_many_photos(held.person.name)
    offered: Offered = {}
    refused: dict[int, PhotoError] = {}

    def known(faces: list[Face]) -> Face | None:
        checker = engine.models.checker(options.method, options.own_impostors) if held.photos else None
        return known_face(checker, spread_views(held.faces(), KNOWN_VIEWS), faces) if checker else None

    pick = Pick(options.face, options.track, known, options.method, options.own_impostors)
    for index, photo in enumerate(photos):
        try:
            views = engine.subjects.views_of(photo, pick)
            offered |= dict.fromkeys(map(StoredPhoto.of, views), index)
        except PhotoError as error:
            refused[index] = error
    return enrolment_from_crops(engine, held, offered, refused, options)


def enrolment_from_crops(
    engine: Engine, held: StoredPerson, offered: Offered, refused: dict[int, PhotoError], options: EnrolOptions
) -> Enrolment:
    """Return an enrolment of the held person with those offered crops that are new and seem to be theirs.

    Everything is built from the crops as they will be stored, so that a later rebuild gives the same templates.
    """
    decoded: dict[tuple[bytes, bytes], Face] = {}

    def face(photo: StoredPhoto) -> Face:
        """Decode each photo once, so that it is embedded once too."""
        key = photo.fingerprint, photo.points
        return decoded.get(key) or decoded.setdefault(key, photo.face())

    twins = {photo: _held_twin(held, photo, face) for photo in {each.fingerprint: each for each in offered}.values()}
    fresh = [photo for photo, twin in twins.items() if twin is None]
    if len(held.photos) + len(fresh) > MAX_PHOTOS:
        raise too_many_photos(held.person.name)
    record = held.accepting([twin for photo, twin in twins.items() if twin and options.allows(offered[photo])])
    if record is held and not fresh:
        return Enrolment(held, {}, dict(sorted(refused.items())), _missing_angles(list(map(face, held.photos))))

    poor = (offered[photo] for photo in fresh if face(photo).is_poor and not options.allows(offered[photo]))
    refused = refused | {index: PoorFaceError(POOR_FACE, "force") for index in poor}
    fresh = [photo for photo in fresh if offered[photo] not in refused]
    checker = (
        engine.models.checker(options.method, options.own_impostors) if record.unchecked or not options.force else None
    )
    record = vetted(remeasured(record, engine), checker, face)
    if checker and not options.force:
        message = f"this seems to show someone other than {held.person.name}'s other photos do"
        trusted = record.checked
        sources = [-1] * len(trusted) + [offered[photo] for photo in fresh]
        odd = odd_ones_out(checker, list(map(face, trusted + fresh)), len(trusted), sources)
        refused |= {
            sources[each]: DifferentPeopleError(message, "force") for each in odd if not options.allows(sources[each])
        }
    added = {photo: offered[photo] for photo in fresh if offered[photo] not in refused}

    is_sure = checker is not None or len(record.photos) + len(added) == 1
    new = [replace(photo, is_checked=is_sure or options.allows(index)) for photo, index in added.items()]
    record, recogniser = record.with_photos(record.photos + new), engine.recogniser(options.method)
    enrolment = Enrolment(record, added, dict(sorted(refused.items())), _missing_angles(list(map(face, record.photos))))
    recogniser = recogniser.with_own_impostors(options.own_impostors)
    template = template_of(record, recogniser, checker is not None, face)
    # With another checker, the gallery may have no templates to look among.
    can_look = checker and checker.model == recogniser.model and not options.allows(AlreadyEnrolledError.code)
    probes = [recogniser.probe(face(photo)) for photo in added] if can_look else []
    return replace(
        enrolment,
        templates={recogniser.model: template} if template else {},
        probes=probes,
        is_changed=record.photos != held.photos,
    )


def _held_twin(held: StoredPerson, photo: StoredPhoto, face: FaceOf) -> StoredPhoto | None:
    """Return the held crop of the same photo. Another version or another processor crops it a little differently."""
    same = (each for each in held.photos if each.fingerprint == photo.fingerprint)
    alike = (each for each in held.photos if photo.landmark_model != MARKED and is_among(face(photo), [face(each)]))
    return next(chain(same, alike), None)


def _missing_angles(faces: Sequence[Face]) -> tuple[str, ...]:
    return tuple(
        name for name, (low, high) in ANGLES.items() if not any(low <= face.pose.yaw <= high for face in faces)
    )


def too_many_photos(name: str) -> BadArgumentError:
    return BadArgumentError(f"{name} would have more than {MAX_PHOTOS} photos; a few at each angle are enough")
