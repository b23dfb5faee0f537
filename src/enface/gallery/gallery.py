"""The people who agreed to be recognised."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from types import TracebackType
from typing import Self

from enface.errors import (
    AlreadyEnrolledError,
    BadArgumentError,
    BadGalleryError,
    NoFaceError,
    UnsupportedRateError,
)
from enface.faces.face import Shot
from enface.faces.finder import find_shots
from enface.gallery.decision import Match
from enface.gallery.enrolment import Draft, Enrolled, draft_from_crops, draft_from_photos, new_record
from enface.storage.transfer import back_up, export_person
from enface.storage.locations import open_store
from enface.gallery.names import clean_consent, clean_name
from enface.storage.records import Person, Record
from enface.gallery.search import Search
from enface.storage.store import no_such_person
from enface.head.reconstruction import TEXTURE_SIZE, Head, fit_head, spread_views
from enface.imaging.reading import PhotoLike, as_list
from enface.recognition.calibration import DEFAULT_RATE, calibration_of, check_rate
from enface.recognition.choice import Choice
from enface.recognition.method import Method, Probe

DEFAULT_TOP = 5
HEAD_VIEWS = 7
SECOND_NAME_RATE = 2e-4  # the chance that a newcomer is taken for someone who is here


class Gallery:
    """A gallery in an SQLite file or, given a postgresql:// address, on a server. Threads may share one.

    With no `location` it is `ENFACE_GALLERY`, or else a file in the user's data folder. The first enrolment
    makes it. `descriptor` is an ArcFace-style ONNX file for `fusion` to use instead of its own.
    """

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        must_exist: bool = False,
        descriptor: str | os.PathLike[str] | None = None,
    ) -> None:
        self.store = open_store(location)
        self._descriptor = descriptor
        self._searches: dict[str, Search] = {}
        try:
            if not self.store.exists() and must_exist:
                raise BadGalleryError(f"there is no gallery at {self.store.location}; `enface enroll` makes one")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        self._searches.clear()
        self.store.close()

    def enroll(
        self,
        name: str,
        photos: PhotoLike | Iterable[PhotoLike | Shot],
        *,
        consent: str | None = None,
        expires: date | str | None = None,
        face: int | None = None,
        force: bool = False,
        method: str | None = None,
    ) -> Enrolled:
        """Add a person, or more photos or clips of one. If any can't be used, it raises and nothing is stored.

        `face` picks one of several, from 1 for the largest. `force` accepts photos that seem to show someone
        else, or someone who is here under another name.
        """
        choice, sources = self.choice(method), as_list(photos)
        terms = checked_terms(consent, expires)
        draft = draft_from_photos(self.held(name), sources, choice, face, force)
        for place, error in draft.refused.items():
            raise error.about(sources[place], place)
        return self.commit(draft, choice, *terms, force)

    def identify(
        self,
        photo: PhotoLike,
        *,
        method: str | None = None,
        false_accept_rate: float = DEFAULT_RATE,
        top: int = DEFAULT_TOP,
    ) -> list[Match]:
        """A match for each face, the largest first. `false_accept_rate` is the chance that a stranger gets a name."""
        choice = self.choice(method)
        chosen = choice.method()
        check_question(false_accept_rate, top)
        self.search(chosen).check(false_accept_rate)
        return [self.match([probe], chosen, false_accept_rate, top) for probe in choice.probes(find_shots(photo))]

    def people(self) -> list[Person]:
        return self.store.people() if self.store.exists() else []

    def rename(self, old: str, new: str) -> None:
        old, new = self.record(old).person.name, clean_name(new)
        self.store.erase()
        self.store.rename(old, new)

    def forget(self, name: str) -> None:
        """Erase a person and all that was derived from them."""
        name = clean_name(name)
        if not self.store.exists() or name not in self.store.erase(name):
            raise no_such_person(name)
        self._searches.clear()

    def head(self, name: str, texture_size: int = TEXTURE_SIZE) -> Head:
        """A person's textured head, fitted to their stored crops."""
        return fit_head(spread_views(self.record(name).enrolment().shots, HEAD_VIEWS), texture_size)

    def export(self, name: str, folder: str | os.PathLike[str]) -> list[Path]:
        """Write all that is held about a person into a folder that is new or empty."""
        return export_person(self.store, self.record(name), Path(folder))

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Write a consistent copy to a new SQLite file."""
        back_up(self.store, Path(path))

    # The steps of `enroll` and `identify`, for callers that spread them over threads or machines.

    def choice(self, method: str | None) -> Choice:
        return Choice.of(method, self._descriptor)

    def record(self, name: str) -> Record:
        name = clean_name(name)
        if not self.store.exists() or (record := self.store.record(name)) is None:
            raise no_such_person(name)
        return record

    def held(self, name: str) -> Record:
        """What an enrolment under this name would add to. Someone who has expired starts afresh."""
        name = clean_name(name)
        record = self.store.record(name) if self.store.exists() else None
        return new_record(name) if record is None or record.person.expired else record

    def commit(self, draft: Draft, choice: Choice, consent: str | None, expires: date | None, force: bool) -> Enrolled:
        name = draft.record.person.name
        if not draft.record.photos:
            raise NoFaceError(f"{name} was not enrolled, because no photo could be used")
        if draft.probe and not force:
            self._refuse_second_name(name, draft.probe, choice.method())
        while True:
            if self.store.exists() and self.store.has_expired():
                self.store.erase()
            held = draft.record.person
            person = replace(held, consent=consent or held.consent, expires=expires or held.expires)
            unchanged = person == held and not draft.added
            if unchanged or self.store.save(replace(draft.record, person=person), draft.templates):
                return Enrolled(name, person.photos, len(draft.added), draft.missing_angles)
            draft = draft_from_crops(self.held(name), draft.added, choice)  # another writer came first
            if not draft.record.photos:
                raise no_such_person(name)

    def match(self, probes: Sequence[Probe], method: Method, false_accept_rate: float, top: int) -> Match:
        return self.search(method).match(probes, false_accept_rate, top)

    def search(self, method: Method) -> Search:
        return self._searches.setdefault(method.model, Search(self.store, method))

    def _refuse_second_name(self, name: str, probe: Probe, method: Method) -> None:
        search = self.search(method)
        try:
            certain = calibration_of(method).passed_by(
                probe.condition, SECOND_NAME_RATE / max(search.census().people, 10)
            )
        except UnsupportedRateError:
            return  # a user's own descriptor, not yet calibrated
        names, [scores] = search.scores([probe])
        if names and scores.max() >= certain and (other := names[scores.argmax()]) != name:
            raise AlreadyEnrolledError(
                f"{name} seems to be in the gallery already, as {other}; use that name, or --force for a look-alike"
            )


def check_question(false_accept_rate: float, top: int) -> None:
    check_rate(false_accept_rate)
    if top < 1:
        raise BadArgumentError("top must be at least 1")


def checked_terms(consent: str | None, expires: date | str | None) -> tuple[str | None, date | None]:
    if isinstance(expires, str):
        try:
            expires = date.fromisoformat(expires.strip())
        except ValueError:
            raise BadArgumentError(f"write the expiry as YYYY-MM-DD, not {expires!r}") from None
    if isinstance(expires, datetime):
        expires = expires.date()
    if expires is not None and expires < date.today():
        raise BadArgumentError(f"the expiry {expires} is past, so the person would be erased at once")
    return clean_consent(consent), expires
