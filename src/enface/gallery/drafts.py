"""Photos -> what will be stored about a person. Nothing here touches a store, so it can run on any machine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date

from enface.engine import Engine
from enface.engine.subjects import views_of
from enface.errors import AlreadyEnrolledError, BadArgumentError, DifferentPeopleError, NameTakenError, PhotoError
from enface.faces.duplicates import is_among
from enface.faces.face import Face, Source
from enface.faces.landmarks import MARKED
from enface.gallery.upkeep import MAX_PHOTOS, remeasured
from enface.head.reconstruction import spread_views
from enface.json_lines import MethodName
from enface.recognition.calibration import Tail
from enface.recognition.consistency import known_face, odd_ones_out
from enface.recognition.method import Template
from enface.recognition.recogniser import Probe
from enface.storage.records import Record, StoredPhoto

# The side of the face that is shown, which is the subject's own; the range of yaw that shows it.
ANGLES = {
    "front": (-20, 20),
    "left three-quarter": (20, 62),
    "right three-quarter": (-62, -20),
    "left profile": (62, 180),
    "right profile": (-180, -62),
}

KNOWN_VIEWS = 5  # of those held, to pick the person out of a group

Doubt = int | str  # a photo that seems to show someone else, by its place; or an error about the name, by its code
Offered = dict[StoredPhoto, int]  # each with its source's place among those that were given


@dataclass(frozen=True)
class EnrolOptions:
    method: MethodName
    consent: str | None = None
    expires: date | None = None
    face: int | None = None
    force: bool = False
    own_tail: Tail | None = None  # the gallery's, for the check that the photos show one person
    overruled: frozenset[Doubt] = frozenset()

    def allows(self, doubt: Doubt) -> bool:
        return self.force or doubt in self.overruled


@dataclass(frozen=True, eq=False)
class Draft:
    """A person as they will be stored, if nobody has changed them meanwhile."""

    record: Record
    added: Offered
    refused: dict[int, PhotoError]  # by the source's place
    missing_angles: tuple[str, ...]
    templates: dict[str, Template] = field(default_factory=dict)
    probe: Probe | None = None  # to look for this person under another name


def checked_doubts(doubts: Iterable[Doubt]) -> frozenset[Doubt]:
    listed = list(doubts) if isinstance(doubts, Iterable) else None
    codes = (AlreadyEnrolledError.code, NameTakenError.code)
    if listed is None or not all(type(each) is int or each in codes for each in listed):
        raise BadArgumentError("only photos' places, `already_enrolled` and `name_taken` can be overruled")
    return frozenset(listed)


def draft_from_photos(engine: Engine, held: Record, photos: Sequence[Source], options: EnrolOptions) -> Draft:
    if len(photos) > MAX_PHOTOS:
        raise too_many_photos(held.person.name)
    offered: Offered = {}
    refused: dict[int, PhotoError] = {}

    def known(faces: list[Face]) -> Face | None:
        checker = engine.checker(options.method, options.own_tail) if held.photos else None
        return known_face(checker, spread_views(held.enrolment().faces, KNOWN_VIEWS), faces) if checker else None

    for place, photo in enumerate(photos):
        try:
            views = views_of(engine, photo, options.face, known, options.method, options.own_tail)
            offered |= dict.fromkeys(map(StoredPhoto.of, views), place)
        except PhotoError as error:
            refused[place] = error
    return draft_from_crops(engine, held, offered, refused, options)


def draft_from_crops(
    engine: Engine, held: Record, offered: Offered, refused: dict[int, PhotoError], options: EnrolOptions
) -> Draft:
    """Return a draft of the held person with those offered crops that are new and seem to be theirs.

    Everything is built from the crops as they will be stored, so that a later rebuild gives the same templates.
    """
    known = held.fingerprints
    fresh = list({photo.fingerprint: photo for photo in offered if photo.fingerprint not in known}.values())
    if fresh and held.photos:  # another version or another processor crops the same photo a little differently
        seen = held.enrolment().faces
        fresh = [photo for photo in fresh if photo.landmark_model == MARKED or not is_among(photo.face(), seen)]
    if len(held.photos) + len(fresh) > MAX_PHOTOS:
        raise too_many_photos(held.person.name)
    kept = remeasured(held, engine).photos if fresh else []
    checker = engine.checker(options.method, options.own_tail) if fresh and not options.force else None
    if checker:
        message = f"this seems to show someone other than {held.person.name}'s other photos do; --force adds it anyway"
        sources = [-1] * len(kept) + [offered[photo] for photo in fresh]
        odd = odd_ones_out(checker, [photo.face() for photo in kept + fresh], len(kept), sources)
        doubted = (offered[fresh[place - len(kept)]] for place in odd)
        refused = refused | {place: DifferentPeopleError(message) for place in doubted if not options.allows(place)}
    refused = dict(sorted(refused.items()))
    if not (added := {photo: offered[photo] for photo in fresh if offered[photo] not in refused}):
        return Draft(held, {}, refused, _missing_angles(held.enrolment().faces))

    record, recogniser = held.with_photos([*kept, *added]), engine.recogniser(options.method)
    person = record.enrolment()
    probe = None
    if checker and checker.model == recogniser.model:  # otherwise the gallery may have no templates to look among
        probe = checker.probe(min(person.faces[len(kept) :], key=lambda face: face.pose.turn))
    templates = {recogniser.model: recogniser.template(person)}
    return Draft(record, added, refused, _missing_angles(person.faces), templates, probe)


def _missing_angles(faces: Sequence[Face]) -> tuple[str, ...]:
    return tuple(
        name for name, (low, high) in ANGLES.items() if not any(low <= face.pose.yaw <= high for face in faces)
    )


def too_many_photos(name: str) -> BadArgumentError:
    return BadArgumentError(f"{name} would have more than {MAX_PHOTOS} photos; a few at each angle are enough")
