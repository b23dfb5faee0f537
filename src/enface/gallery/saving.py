"""Storing an enrolment: the checks against everyone else, and the race with other writers."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from enface.engine import Engine
from enface.errors import AlreadyEnrolledError, EnfaceError, ExpiredError, NameTakenError, NoFaceError, PhotoError
from enface.faces.duplicates import is_among
from enface.gallery.consent import erase_expired, refuse_return
from enface.gallery.enrolment import Enrolment, EnrolOptions, Refusals, enrolment_from_crops
from enface.gallery.names import clean_name, refuse_invisible, refuse_namesake
from enface.gallery.search import Search
from enface.gallery.vetting import warn_if_unchecked
from enface.json_lines import EnrollLine
from enface.recognition.recogniser import Probe
from enface.storage.records import StoredPerson
from enface.storage.store import Store, no_such_person

SECOND_NAME_RATE = 1e-4  # the chance that a newcomer is taken for someone who is here

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class EnrolResult:
    name: str
    photos: int  # held now
    added: int
    missing_angles: tuple[str, ...]
    unchecked: int = 0  # of the photos held, those that are not known to show this person

    def as_json(self) -> EnrollLine:
        return EnrollLine(
            name=self.name,
            photos=self.photos,
            added=self.added,
            missing_angles=list(self.missing_angles),
            unchecked=self.unchecked,
        )


@dataclass(frozen=True)
class Review:
    """All that would stop an enrolment. It is empty for one that would go through."""

    photos: dict[int, PhotoError]  # by the photo's index, from 0: the error that `enroll` would raise for it
    name: list[EnfaceError]
    refusals: Refusals  # the same photos' refusals one by one, since each is overruled by itself


def held_record(store: Store, name: str) -> StoredPerson:
    """Return what an enrolment under this name would add to. Someone who has expired starts afresh."""
    name = clean_name(name)
    record = store.record(name) if store.exists() else None
    return StoredPerson.new(name) if record is None or record.person.expired else record


def commit(
    store: Store, engine: Engine, search: Search, enrolment: Enrolment, options: EnrolOptions, tolerated: int
) -> tuple[EnrolResult | None, dict[int, PhotoError]]:
    """Store an enrolment, unless more than `tolerated` of its sources are refused. Return those too.

    If another writer has changed the person meanwhile, the new photos are checked again, against what is there now.
    """
    name = enrolment.record.person.name
    while len(enrolment.refusals) <= tolerated:
        if not enrolment.record.photos:
            raise NoFaceError(f"{name} was not enrolled, because no photo could be used")
        _refuse_second_name(search, name, enrolment.probes)
        erase_expired(store)
        if _saved(store, enrolment, options):
            logger.debug("stored %d new photos", len(enrolment.added))
            record = enrolment.record
            warn_if_unchecked(record, enrolment.added)
            result = EnrolResult(
                name, len(record.photos), len(enrolment.added), enrolment.missing_angles, len(record.unchecked)
            )
            return result, enrolment.refused
        held = held_record(store, name)
        if enrolment.record.revision and not held.revision:  # forgotten or renamed meanwhile, and their terms with them
            raise no_such_person(name)
        enrolment = enrolment_from_crops(engine, held, enrolment.added, enrolment.refusals, options)
    return None, enrolment.refused


def review(store: Store, search: Search, enrolment: Enrolment, options: EnrolOptions) -> Review:
    """Return what `commit` would raise or refuse, all at once. Nothing is stored."""
    name = enrolment.record.person.name
    refuse_invisible(name)
    checks: list[Callable[[], None]] = [partial(_refuse_second_name, search, name, enrolment.probes)]
    if store.exists():
        checks += _newcomer_checks(store, enrolment.record, options)
    errors: dict[str, EnfaceError] = {}
    for check in checks:
        try:
            check()
        except (AlreadyEnrolledError, ExpiredError, NameTakenError) as error:
            errors[error.code] = error
    return Review(enrolment.refused, list(errors.values()), dict(sorted(enrolment.refusals.items())))


def _saved(store: Store, enrolment: Enrolment, options: EnrolOptions) -> bool:
    held = enrolment.record.person
    person = replace(held, consent=options.consent or held.consent, expires=options.expires or held.expires)
    if person == held and not enrolment.is_changed:
        return True
    refuse_invisible(person.name)
    with store.writing():
        for check in _newcomer_checks(store, enrolment.record, options):
            check()
        return store.save(replace(enrolment.record, person=person), enrolment.templates)


def _newcomer_checks(store: Store, record: StoredPerson, options: EnrolOptions) -> Iterator[Callable[[], None]]:
    """Yield the checks on a name that isn't stored yet. Each raises if it fails."""
    if not record.revision:
        yield partial(refuse_return, store, record.person.name, options.consent, options.expires)
        if not options.allows(AlreadyEnrolledError.code):
            yield partial(_refuse_former_name, store, record)
        if not options.allows(NameTakenError.code):
            yield partial(refuse_namesake, store, record.person.name)


def _refuse_second_name(search: Search, name: str, probes: Iterable[Probe]) -> None:
    for ranking in map(search.rank, probes):
        certain = ranking.threshold(SECOND_NAME_RATE, max(ranking.people, 10))
        if ranking.best_score >= certain and (other := ranking.names[int(ranking.scores.argmax())]) != name:
            raise _already_enrolled(name, other)


def _refuse_former_name(store: Store, record: StoredPerson) -> None:
    """Refuse a name that was merged or renamed away, if it comes back with a photo that it had. That needs no model."""
    for holder in filter(None, map(store.record, store.formerly_called(record.person.name))):
        held = holder.faces()
        if any(is_among(face, held) for face in record.faces()):
            raise _already_enrolled(record.person.name, holder.person.name)


def _already_enrolled(name: str, other: str) -> AlreadyEnrolledError:
    return AlreadyEnrolledError(f"{name} seems to be in the gallery already, as {other}; use that name", "force")
