"""Checking whose face a gallery's photos show, and what is done while nothing can check that.

The checker needs a descriptor, such as SFace. Without one, photos are stored as unchecked, and are checked when it
comes. This module is the gallery's only one that asks whether there is a checker.
"""

import logging
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from enface.engine import Engine
from enface.errors import DifferentPeopleError, MissingModelError
from enface.faces.face import Face
from enface.faces.landmarks import MARKED
from enface.head.reconstruction import spread_views
from enface.recognition.consistency import are_one_person, known_face, odd_ones_out
from enface.recognition.method import Template
from enface.recognition.recogniser import Probe, Recogniser
from enface.storage.records import StoredPerson, StoredPhoto

KNOWN_VIEWS = 5  # of those held, to pick the person out of a group

logger = logging.getLogger(__name__)


class Vetter:
    """Checks one person's photos, for a gallery that names people with `recogniser`."""

    def __init__(self, engine: Engine, recogniser: Recogniser) -> None:
        self._engine = engine
        self._recogniser = recogniser
        self._faces: dict[tuple[bytes, bytes], Face] = {}

    @cached_property
    def _checker(self) -> Recogniser | None:
        return self._engine.models.checker(self._recogniser.name, self._recogniser.calibration.own)

    def face_of(self, photo: StoredPhoto) -> Face:
        """Return a photo's face. Each is decoded once, so that it is embedded once too."""
        key = photo.fingerprint, photo.points
        if key not in self._faces:
            self._faces[key] = photo.face()
        return self._faces[key]

    def known_face(self, held: StoredPerson, faces: list[Face]) -> Face | None:
        """Return the one face among several that is surely the held person's."""
        if not held.photos or self._checker is None:
            return None
        return known_face(self._checker, spread_views(self._faces_of(held.photos), KNOWN_VIEWS), faces)

    def up_to_date(self, record: StoredPerson) -> StoredPerson:
        """Return the record with today's landmarks, and its unchecked photos checked; or itself if nothing changes."""
        record = remeasured(record, self._engine)
        if not record.unchecked or self._checker is None:
            return record
        passed = self._agreeing(record, self._checker)
        if odd := [photo.id for photo in record.unchecked if photo not in passed]:
            logger.warning(
                "%s's photos %s seem to show someone else, and name nobody; forget them, or enrol them again by force",
                record.person.name,
                ", ".join(odd),
            )
        return record.accepting(passed)

    def odd_photos(
        self, trusted: list[StoredPhoto], offered: list[StoredPhoto], voter_of: Callable[[StoredPhoto], int]
    ) -> list[StoredPhoto]:
        """Return the offered photos that seem to show someone else. Those of one voter, such as a clip, share a vote.

        Poor photos are judged by the good ones, and never the other way round.
        """
        if (checker := self._checker) is None:
            return []

        def odd_beside(known: list[StoredPhoto], new: list[StoredPhoto]) -> list[StoredPhoto]:
            photos = known + new
            voters = None if known else list(map(voter_of, new))
            return [photos[index] for index in odd_ones_out(checker, self._faces_of(photos), len(known), voters)]

        poor = [photo for photo in offered if self.face_of(photo).is_poor]
        good = [photo for photo in offered if photo not in poor]
        odd = odd_beside(trusted, good)
        passed = trusted + [photo for photo in good if photo not in odd]
        return odd + odd_beside(passed or good, poor)

    def with_added(
        self, record: StoredPerson, photos: Sequence[StoredPhoto], vouched: Container[StoredPhoto]
    ) -> StoredPerson:
        """Return the record with these photos too. With no checker, those that nobody vouched for are unchecked."""
        is_alone = len(record.photos) + len(photos) == 1
        new = [replace(each, is_checked=is_alone or each in vouched or self._checker is not None) for each in photos]
        return record.with_photos(record.photos + new)

    def template(self, record: StoredPerson) -> Template | None:
        """Return the template of the photos that may name this person, or None if none may.

        Until they can be checked, the method judges for itself. It passes as few strangers as a checker, but fails
        many true photos, so it sets them aside only for the time being, and keeps at least the most frontal one.
        """
        photos = record.checked
        if record.unchecked and self._checker is None:
            if not self._recogniser.calibration.distributions:
                return None
            photos += self._agreeing(record, self._recogniser)
            photos = photos or [min(record.photos, key=lambda photo: self.face_of(photo).pose.turn)]
        return self._recogniser.template(self._faces_of(photos)) if photos else None

    def probes(self, photos: Iterable[StoredPhoto]) -> list[Probe]:
        """Return what to look for under other names. Only the checker's own method is sure enough for that."""
        if self._checker is None or self._checker.model != self._recogniser.model:
            return []
        return [self._recogniser.probe(face) for face in self._faces_of(photos)]

    def refuse_different(self, first: StoredPerson, second: StoredPerson) -> None:
        """Raise unless two people who are to be merged are one."""
        both = f"{first.person.name} and {second.person.name}"
        if self._checker is None:
            raise MissingModelError(f"without the descriptor nothing can check that {both} are one person", "force")
        if not are_one_person(self._checker, *(remeasured(each, self._engine).faces() for each in (first, second))):
            raise DifferentPeopleError(f"{both} seem to be different people", "force")

    def _agreeing(self, record: StoredPerson, judge: Recogniser) -> list[StoredPhoto]:
        """Return the unchecked photos that agree with the checked ones or, if there are none, with the majority."""
        trusted = record.checked
        odd = odd_ones_out(judge, self._faces_of(trusted + record.unchecked), len(trusted))
        return [photo for index, photo in enumerate(record.unchecked, len(trusted)) if index not in odd]

    def _faces_of(self, photos: Iterable[StoredPhoto]) -> list[Face]:
        return [self.face_of(photo) for photo in photos]


def warn_if_unchecked(record: StoredPerson, added: Iterable[StoredPhoto]) -> None:
    """Say so if photos that were just stored could not be checked."""
    if {photo.fingerprint for photo in added} & {photo.fingerprint for photo in record.unchecked}:
        logger.warning(
            "nothing could check that %s's photos show one person, and nobody else who is enrolled; they are compared "
            "once the descriptor can be used, and any that seem odd name nobody meanwhile, unless you enrol them by "
            "force",
            record.person.name,
        )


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
