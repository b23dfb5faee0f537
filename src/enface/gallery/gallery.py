"""The people who agreed to be recognised."""

import os
from collections.abc import Iterable, Iterator, Sized
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import date
from pathlib import Path
from types import EllipsisType
from typing import Self

from enface.defaults import default_engine
from enface.engine import Engine, shared_engine
from enface.errors import BadArgumentError
from enface.faces.face import Source
from enface.gallery.consent import erase_expired, refuse_expired
from enface.gallery.corrections import HeldPhoto, held_photos, merged, without_photo
from enface.gallery.enrolment import EnrolOptions, Override, checked_clips, checked_overrides, enrolment_from_photos
from enface.gallery.identification import DEFAULT_TOP, Identifier, Matches
from enface.gallery.names import clean_consent, clean_expiry, clean_name, refuse_invisible, refuse_namesake
from enface.gallery.saving import EnrolResult, Review, commit, held_record, review
from enface.gallery.search import Search, calibrated
from enface.gallery.vetting import Vetter, remeasured
from enface.head.reconstruction import TEXTURE_SIZE, Head, fit_head, spread_views
from enface.imaging.reading import as_iterable, as_list
from enface.recognition.calibration import DEFAULT_RATE, check_rate
from enface.recognition.decision import Match
from enface.recognition.recogniser import Recogniser
from enface.recognition.verification import Verdict, verify_faces
from enface.settings import descriptor_path
from enface.storage.locations import open_store
from enface.storage.records import Person, StoredPerson
from enface.storage.store import no_such_person
from enface.storage.transfer import back_up, export_person
from enface.support.arguments import checked_count, checked_path, wrong_type
from enface.video.tracker import Tracker

HEAD_VIEWS = 7
Expiry = date | str | EllipsisType | None


class Gallery:
    """A gallery in an SQLite file, in memory (":memory:"), or on a PostgreSQL server. Threads may share one.

    With no `location` it is `ENFACE_GALLERY`, or else a file in the user's data folder. The first enrolment
    makes it. `descriptor` is an ArcFace-style ONNX file for `fusion` to use in SFace's place.
    """

    def __init__(
        self,
        location: str | os.PathLike[str] | None = None,
        *,
        engine: Engine | None = None,
        must_exist: bool = False,
        descriptor: str | os.PathLike[str] | None = None,
    ) -> None:
        if not isinstance(engine, Engine | None):
            raise wrong_type("the engine", "an Engine", engine)
        if location is not None:
            checked_path(location, "the gallery's location")
        self._descriptor = descriptor_path(descriptor)
        if engine and descriptor:
            engine = shared_engine(replace(engine.settings, descriptor=self._descriptor))
        self._engine = engine
        self.store = open_store(location)
        self._searches: dict[Recogniser, Search] = {}
        try:
            if not self.store.exists() and must_exist:
                raise self.store.missing()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        """Return the number of people who may be named. Those who have expired don't count."""
        return self.store.count() if self.store.exists() else 0

    def __contains__(self, name: object) -> bool:
        try:
            return bool(held_record(self.store, name).photos)  # type: ignore[arg-type]
        except BadArgumentError:
            return False

    def __bool__(self) -> bool:
        """Return True, even with nobody in it, so that `gallery or Gallery()` keeps the one that was given."""
        return True

    def __repr__(self) -> str:
        return f"Gallery({self.store.location!r})"

    def close(self) -> None:
        self._searches.clear()
        self.store.close()

    @property
    def engine(self) -> Engine:
        return self._engine or default_engine(self._descriptor)

    def enroll(
        self,
        name: str,
        photos: Source | Iterable[Source],
        *,
        consent: str | None = None,
        expires: date | str | None = None,
        face: int | None = None,
        force: bool = False,
        method: str | None = None,
        overrule: Iterable[Override] = (),
        track: int | None = None,
        clips: Iterable[int] = (),
    ) -> EnrolResult:
        """Add a person, or more photos or clips of one. If any can't be used, it raises and nothing is stored.

        `face` picks one of several, from 1 for the largest, and `track` one of a clip's. `force` accepts photos that
        are poor or seem to show someone else, someone who is here under another name, and a name like another's.
        `overrule` accepts only some that `review` gave: a photo's index once for each of its refusals, and other
        errors by their codes. `clips` has a number for each photo, or 0; stills with one number share a vote.
        """
        options = self.enrol_options(method, consent, expires, face, force, overrule, track, clips)
        sources = as_list(photos)
        enrolment = enrolment_from_photos(self.engine, held_record(self.store, name), sources, options)
        result, refused = commit(self.store, self.engine, self.search(options.method), enrolment, options, tolerated=0)
        if result is None:
            index, error = next(iter(refused.items()))
            raise error.about(sources[index], index)
        return result

    def review(
        self,
        name: str,
        photos: Source | Iterable[Source],
        *,
        consent: str | None = None,
        expires: date | str | None = None,
        face: int | None = None,
        method: str | None = None,
        overrule: Iterable[Override] = (),
        track: int | None = None,
        clips: Iterable[int] = (),
    ) -> Review:
        """Return all that `enroll` would refuse, of the photos and of the name. Nothing is stored.

        Only photos that would be stored are looked for under other names, so overruling one may bring a new refusal.
        """
        options = self.enrol_options(method, consent, expires, face, overrule=overrule, track=track, clips=clips)
        enrolment = enrolment_from_photos(self.engine, held_record(self.store, name), as_list(photos), options)
        return review(self.store, self.search(options.method), enrolment, options)

    def identify(
        self,
        photo: Source,
        *,
        method: str | None = None,
        false_accept_rate: float = DEFAULT_RATE,
        top: int = DEFAULT_TOP,
    ) -> list[Match]:
        """Return a match for each face of a photo, the largest first, or for each track of a clip.

        `false_accept_rate` is the chance that a stranger gets a name.
        """
        return self.identifier(method, false_accept_rate, top).one(photo)

    def identify_many(
        self,
        photos: Iterable[Source],
        *,
        method: str | None = None,
        false_accept_rate: float = DEFAULT_RATE,
        top: int = DEFAULT_TOP,
    ) -> Iterator[Matches]:
        """Yield a list of matches for each photo, in order, from the engine's workers.

        Only a few photos are read ahead. One that can't be read gives an empty list whose `error` says why.
        """
        sources = as_iterable(photos)
        total = len(sources) if isinstance(sources, Sized) else None
        return self.identifier(method, false_accept_rate, top).many(sources, total)

    def tracker(
        self, *, method: str | None = None, false_accept_rate: float = DEFAULT_RATE, top: int = DEFAULT_TOP
    ) -> Tracker:
        """Return a tracker that names the faces of one camera or video. The rate holds for each whole track."""
        return self.identifier(method, false_accept_rate, top).tracker()

    def verify(
        self, first: Source, second: Source, *, method: str | None = None, false_accept_rate: float = DEFAULT_RATE
    ) -> Verdict:
        """Return whether two photos show one person, by this gallery's calibration."""
        check_rate(false_accept_rate)
        recogniser = calibrated(self.engine.recogniser(method), self.store)
        first_face, second_face = self.engine.subjects.face_of_each(first, second)
        return verify_faces(recogniser, first_face, second_face, false_accept_rate)

    def verify_as(
        self, photo: Source, name: str, *, method: str | None = None, false_accept_rate: float = DEFAULT_RATE
    ) -> Verdict:
        """Return whether a photo shows this enrolled person. The rate is the chance that anyone else's photo passes."""
        check_rate(false_accept_rate)
        person = self.unexpired(name).person
        return self.search(method).verify(self.engine.subjects.face_of(photo), person.name, false_accept_rate)

    def people(self) -> list[Person]:
        """Return everyone who is held, by name, with those who have expired and are not yet erased."""
        return self.store.people() if self.store.exists() else []

    def photos(self, name: str) -> list[HeldPhoto]:
        """Return a person's stored crops, each with the id that `forget` takes."""
        return held_photos(self.record(name))

    def rename(self, old: str, new: str, *, force: bool = False) -> None:
        """Give a person another name. `force` accepts one that reads like someone else's."""
        old = self.unexpired(old).person.name
        new = clean_name(new)
        refuse_invisible(new)
        erase_expired(self.store)
        with self.store.writing():
            if not force:
                refuse_namesake(self.store, new, own_name=old)
            self.store.rename(old, new)

    def amend(self, name: str, *, consent: str | EllipsisType | None = ..., expires: Expiry = ...) -> Person:
        """Change a person's note of consent, their expiry, or both. None removes one."""
        while True:
            person = (record := self.unexpired(name)).person
            person = person if consent is ... else replace(person, consent=clean_consent(consent))
            person = person if expires is ... else replace(person, expires=clean_expiry(expires))
            if self.store.save(replace(record, person=person), {}):
                return person

    def merge(self, old: str, into: str, *, force: bool = False) -> Person:
        """Move a person's photos to another name of theirs, with both consents and the earlier expiry.

        `force` merges people who seem to be different, or whom nothing can check.
        """
        while True:
            source = self.unexpired(old)
            target = self.unexpired(into)
            record = merged(source, target)
            if not force:
                Vetter(self.engine, calibrated(self.engine.recogniser(), self.store)).refuse_different(source, target)
            erase_expired(self.store)
            if self.store.save(record, {}, absorbed=source):
                self._searches.clear()
                return record.person

    def forget(self, name: str, *, photo: str | None = None) -> None:
        """Erase a person or, given its id, one of their photos, and all that was derived from that."""
        name = clean_name(name)
        if photo is not None:
            while not self.store.save(without_photo(self.record(name), photo), {}):
                pass  # another writer came first
            erase_expired(self.store)
        elif not self.store.exists() or not self.store.erase(name):
            raise no_such_person(name)
        self._searches.clear()

    def head(self, name: str, texture_size: int = TEXTURE_SIZE) -> Head:
        """Return a person's textured head, fitted to their stored crops."""
        faces = remeasured(self.unexpired(name), self.engine).faces()
        return fit_head(spread_views(faces, HEAD_VIEWS), checked_count(texture_size, "the texture's size"))

    def export(self, name: str, folder: str | os.PathLike[str]) -> list[Path]:
        """Write all that is held about a person into a folder that is new or empty."""
        return export_person(self.store, self.record(name), checked_path(folder, "the folder"))

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Write a consistent copy to a new SQLite file."""
        back_up(self.store, checked_path(path, "the backup's path"))

    # The parts that workflows are built from.

    def record(self, name: str) -> StoredPerson:
        name = clean_name(name)
        if not self.store.exists() or (record := self.store.record(name)) is None:
            raise no_such_person(name)
        return record

    def unexpired(self, name: str) -> StoredPerson:
        refuse_expired((record := self.record(name)).person)
        return record

    def search(self, method: str | None = None) -> Search:
        recogniser = self.engine.recogniser(method)
        return self._searches.setdefault(recogniser, Search(self.store, self.engine, recogniser))

    def identifier(self, method: str | None = None, rate: float = DEFAULT_RATE, top: int = DEFAULT_TOP) -> Identifier:
        return Identifier(self.engine, self.search(method), rate, top)

    def enrol_options(
        self,
        method: str | None = None,
        consent: str | None = None,
        expires: date | str | None = None,
        face: int | None = None,
        force: bool = False,
        overrule: Iterable[Override] = (),
        track: int | None = None,
        clips: Iterable[int] = (),
    ) -> EnrolOptions:
        """Return `enroll`'s arguments, checked, as plain data that a worker can be sent."""
        terms = (clean_consent(consent), clean_expiry(expires))
        recogniser = self.engine.recogniser(method)
        own_impostors = calibrated(recogniser, self.store).calibration.own
        overruled = checked_overrides(overrule)
        return EnrolOptions(recogniser.name, *terms, face, force, own_impostors, overruled, track, checked_clips(clips))


def gallery_or_empty(gallery: Gallery | None, engine: Engine | None) -> AbstractContextManager[Gallery]:
    """Return the caller's gallery, which is left open, or else an empty one with this engine."""
    if not isinstance(gallery, Gallery | None):
        raise wrong_type("the gallery", "a Gallery", gallery)
    if gallery is not None and engine not in (None, gallery.engine):
        raise BadArgumentError("a gallery has its own engine; pass one or the other")
    return nullcontext(gallery) if gallery else Gallery(":memory:", engine=engine)
