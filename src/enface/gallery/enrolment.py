"""Storing a draft: the checks against everyone else, and the race with other writers."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from enface.engine import Engine
from enface.errors import AlreadyEnrolledError, EnfaceError, ExpiredError, NameTakenError, NoFaceError, PhotoError
from enface.gallery.drafts import Draft, EnrolOptions, draft_from_crops
from enface.gallery.names import clean_name, refuse_invisible
from enface.gallery.search import Search
from enface.gallery.upkeep import erase_expired, refuse_namesake, refuse_return
from enface.json_lines import EnrollLine
from enface.recognition.recogniser import Probe
from enface.storage.records import Record
from enface.storage.store import Store, no_such_person

SECOND_NAME_RATE = 1e-4  # the chance that a newcomer is taken for someone who is here
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Enrolled:
    name: str
    photos: int  # held now
    added: int
    missing_angles: tuple[str, ...]

    def as_json(self) -> EnrollLine:
        return EnrollLine(name=self.name, photos=self.photos, added=self.added, missing_angles=[*self.missing_angles])


@dataclass(frozen=True)
class Commit:
    enrolled: Enrolled | None  # None if too many photos were refused for anything to be stored
    refused: dict[int, PhotoError]


@dataclass(frozen=True)
class Review:
    """All that would stop an enrolment. It is empty for one that would go through."""

    photos: dict[int, PhotoError]  # by the photo's place, from 0
    name: list[EnfaceError]


def held_record(store: Store, name: str) -> Record:
    """Return what an enrolment under this name would add to. Someone who has expired starts afresh."""
    name = clean_name(name)
    record = store.record(name) if store.exists() else None
    return Record.new(name) if record is None or record.person.expired else record


def commit(store: Store, engine: Engine, search: Search, draft: Draft, options: EnrolOptions, tolerated: int) -> Commit:
    """Store a draft, unless more than `tolerated` of its sources are refused.

    If another writer has changed the person meanwhile, the new photos are checked again, against what is there now.
    """
    name = draft.record.person.name
    while len(draft.refused) <= tolerated:
        if not draft.record.photos:
            raise NoFaceError(f"{name} was not enrolled, because no photo could be used")
        if draft.probe and not options.allows(AlreadyEnrolledError.code):
            _refuse_second_name(search, name, draft.probe)
        erase_expired(store)
        if _saved(store, draft, options):
            logger.debug("stored %d new photos", len(draft.added))
            return Commit(
                Enrolled(name, len(draft.record.photos), len(draft.added), draft.missing_angles), draft.refused
            )
        held = held_record(store, name)
        if draft.record.revision and not held.revision:  # forgotten or renamed meanwhile, and their terms with them
            raise no_such_person(name)
        draft = draft_from_crops(engine, held, draft.added, draft.refused, options)
    return Commit(None, draft.refused)


def review(store: Store, search: Search, draft: Draft, options: EnrolOptions) -> Review:
    """Return what `commit` would raise or refuse, all at once. Nothing is stored."""
    name, checks, errors = draft.record.person.name, list[Callable[[], None]](), list[EnfaceError]()
    refuse_invisible(name)
    if draft.probe and not options.allows(AlreadyEnrolledError.code):
        checks.append(partial(_refuse_second_name, search, name, draft.probe))
    if store.exists():
        checks += _newcomer_checks(store, draft.record, options)
    for check in checks:
        try:
            check()
        except (AlreadyEnrolledError, ExpiredError, NameTakenError) as error:
            errors.append(error)
    return Review(draft.refused, errors)


def _saved(store: Store, draft: Draft, options: EnrolOptions) -> bool:
    held = draft.record.person
    person = replace(held, consent=options.consent or held.consent, expires=options.expires or held.expires)
    if person == held and not draft.added:
        return True
    refuse_invisible(person.name)
    with store.writing():
        for check in _newcomer_checks(store, draft.record, options):
            check()
        return store.save(replace(draft.record, person=person), draft.templates)


def _newcomer_checks(store: Store, record: Record, options: EnrolOptions) -> Iterator[Callable[[], None]]:
    """Yield the checks on a name that isn't stored yet. Each raises if it fails."""
    if not record.revision:
        yield partial(refuse_return, store, record.person.name, options.consent, options.expires)
        if not options.allows(NameTakenError.code):
            yield partial(refuse_namesake, store, record.person.name)


def _refuse_second_name(search: Search, name: str, probe: Probe) -> None:
    ranking = search.rank(probe)
    certain = ranking.recogniser.calibration.threshold(SECOND_NAME_RATE, max(ranking.people, 10))
    if ranking.best_score >= certain and (other := ranking.names[int(ranking.scores.argmax())]) != name:
        raise AlreadyEnrolledError(
            f"{name} seems to be in the gallery already, as {other}; use that name, or --force for a look-alike"
        )
