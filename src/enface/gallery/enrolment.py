"""Photos -> what will be stored about a person. Nothing here touches a store, so it can run on any machine."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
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
from enface.faces.face import Source
from enface.faces.landmarks import MARKED
from enface.gallery.vetting import Vetter
from enface.json_lines import MethodName
from enface.recognition.calibration import ImpostorDistribution
from enface.recognition.method import Template
from enface.recognition.recogniser import Probe, Recogniser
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

# One refusal of a photo, by the photo's index; or an error about the name, by its code.
Override = int | str
Offered = dict[StoredPhoto, int]  # each with its source's index among those that were given
Refusals = dict[int, list[PhotoError]]  # by the source's index, in the order in which they are overruled


@dataclass(frozen=True)
class EnrolOptions:
    method: MethodName
    consent: str | None = None
    expires: date | None = None
    face: int | None = None
    force: bool = False
    own_impostors: ImpostorDistribution | None = None  # the gallery's, for the check that the photos show one person
    overruled: tuple[Override, ...] = ()  # a photo's index comes once for each of its refusals
    track: int | None = None
    clips: tuple[int, ...] = ()  # for each photo, a number that the stills of one clip share, or 0

    def allows(self, code: str) -> bool:
        """Return whether an error about the name is overruled."""
        return self.force or code in self.overruled

    def upheld(self, index: int, refusals: list[PhotoError]) -> list[PhotoError]:
        """Return those of a photo's refusals that aren't overruled."""
        return [] if self.force else refusals[self.overruled.count(index) :]

    def vouches_for(self, index: int, is_poor: bool) -> bool:
        """Return whether the user says that a photo shows this person. Overruling its poor face doesn't say so."""
        return self.force or self.overruled.count(index) > int(is_poor)

    def voter(self, index: int) -> int:
        """Return a number for the photo or the clip that a source comes from."""
        clip = self.clips[index] if self.clips else 0
        return self.clips.index(clip) if clip else index


@dataclass(frozen=True, eq=False)
class Enrolment:
    """A person as they will be stored, if nobody has changed them meanwhile."""

    record: StoredPerson
    added: Offered
    refusals: Refusals
    missing_angles: tuple[str, ...]
    templates: dict[str, Template] = field(default_factory=dict)
    is_changed: bool = False  # whether it holds anything that the stored record does not
    probes: Sequence[Probe] = ()  # of the new photos, to look for them under other names

    @property
    def refused(self) -> dict[int, PhotoError]:
        """One error for each refused source, in order. It has the first refusal's code, and tells of them all."""
        return {
            index: type(errors[0])("; also, ".join(map(str, errors)), errors[0].remedy)
            for index, errors in sorted(self.refusals.items())
        }


def checked_overrides(overrides: Iterable[Override]) -> tuple[Override, ...]:
    listed = tuple(overrides) if isinstance(overrides, Iterable) else None
    codes = (AlreadyEnrolledError.code, NameTakenError.code)
    if listed is None or not all(type(each) is int or each in codes for each in listed):
        raise BadArgumentError("only photos' indices, `already_enrolled` and `name_taken` can be overruled")
    return listed


def checked_clips(clips: Iterable[int]) -> tuple[int, ...]:
    listed = tuple(clips) if isinstance(clips, Iterable) else None
    if listed is None or not all(type(each) is int for each in listed):
        raise BadArgumentError("`clips` must be a list of whole numbers")
    return listed


def enrolment_from_photos(
    engine: Engine, held: StoredPerson, photos: Sequence[Source], options: EnrolOptions
) -> Enrolment:
    if len(photos) > MAX_PHOTOS:
        raise too_many_photos(held.person.name)
    if options.clips and len(options.clips) != len(photos):
        raise BadArgumentError(f"`clips` needs a number for each of the {len(photos)} photos")
    known = partial(Vetter(engine, _recogniser(engine, options)).known_face, held)
    pick = Pick(options.face, options.track, known, options.method, options.own_impostors)
    offered: Offered = {}
    unusable: Refusals = {}
    for index, photo in enumerate(photos):
        try:
            views = engine.subjects.views_of(photo, pick)
            offered |= dict.fromkeys(map(StoredPhoto.of, views), index)
        except PhotoError as error:
            unusable[index] = [error]
    return enrolment_from_crops(engine, held, offered, unusable, options)


def enrolment_from_crops(
    engine: Engine, held: StoredPerson, offered: Offered, refusals: Refusals, options: EnrolOptions
) -> Enrolment:
    """Return an enrolment of the held person with those offered crops that are new and seem to be theirs.

    Everything is built from the crops as they will be stored, so that a later rebuild gives the same templates.
    """
    recogniser = _recogniser(engine, options)
    vetter = Vetter(engine, recogniser)
    distinct = {photo.fingerprint: photo for photo in offered}.values()
    twins = {photo: _held_twin(held, photo, vetter) for photo in distinct}
    fresh = {photo: offered[photo] for photo, twin in twins.items() if twin is None}
    if len(held.photos) + len(fresh) > MAX_PHOTOS:
        raise too_many_photos(held.person.name)
    vouched = {photo for photo in distinct if options.vouches_for(offered[photo], vetter.face_of(photo).is_poor)}
    record = held.accepting([twin for photo in vouched if (twin := twins[photo])])
    if record is held and not fresh:
        return Enrolment(held, {}, refusals, _missing_angles(held, vetter))

    record = vetter.up_to_date(record)
    if not options.force:
        refusals = refusals | _refusals_of(fresh, record, vetter, options)
    added = {photo: index for photo, index in fresh.items() if index not in refusals}
    record = vetter.with_added(record, list(added), vouched)
    template = vetter.template(record)
    return Enrolment(
        record,
        added,
        refusals,
        _missing_angles(record, vetter),
        templates={recogniser.model: template} if template else {},
        is_changed=record.photos != held.photos,
        probes=[] if options.allows(AlreadyEnrolledError.code) else vetter.probes(added),
    )


def too_many_photos(name: str) -> BadArgumentError:
    return BadArgumentError(f"{name} would have more than {MAX_PHOTOS} photos; a few at each angle are enough")


def _recogniser(engine: Engine, options: EnrolOptions) -> Recogniser:
    return engine.recogniser(options.method).with_own_impostors(options.own_impostors)


def _refusals_of(fresh: Offered, record: StoredPerson, vetter: Vetter, options: EnrolOptions) -> Refusals:
    """Return what speaks against each new photo, and isn't overruled. Every photo goes through every check."""
    found: Refusals = defaultdict(list)
    for index in {index for photo, index in fresh.items() if vetter.face_of(photo).is_poor}:
        found[index].append(PoorFaceError(POOR_FACE, "force"))
    odd = vetter.odd_photos(record.checked, list(fresh), lambda photo: options.voter(fresh[photo]))
    for index in {fresh[photo] for photo in odd}:
        found[index].append(_someone_else(record))
    return {index: upheld for index, errors in found.items() if (upheld := options.upheld(index, errors))}


def _someone_else(record: StoredPerson) -> DifferentPeopleError:
    if record.checked:
        problem = f"this doesn't seem to be the {record.person.name} who is in the gallery"
        return DifferentPeopleError(f"{problem}; another person needs another name", "force")
    return DifferentPeopleError("this seems to show someone other than the other photos do", "force")


def _held_twin(held: StoredPerson, photo: StoredPhoto, vetter: Vetter) -> StoredPhoto | None:
    """Return the held crop of the same photo. Another version or another processor crops it a little differently."""
    same = (each for each in held.photos if each.fingerprint == photo.fingerprint)
    if photo.landmark_model == MARKED:
        return next(same, None)
    alike = (each for each in held.photos if is_among(vetter.face_of(photo), [vetter.face_of(each)]))
    return next(chain(same, alike), None)


def _missing_angles(record: StoredPerson, vetter: Vetter) -> tuple[str, ...]:
    yaws = [vetter.face_of(photo).pose.yaw for photo in record.photos]
    return tuple(name for name, (low, high) in ANGLES.items() if not any(low <= yaw <= high for yaw in yaws))
