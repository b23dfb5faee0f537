"""`identify` and `enroll --folder` over many files: in order, as a stream, and past bad input."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from enface.batches import Failure, batch, for_worker
from enface.engine import Engine
from enface.errors import (
    AlreadyEnrolledError,
    BadArgumentError,
    BadPointsError,
    EnfaceError,
    ExpiredError,
    NameTakenError,
    NoFaceError,
    NoSuchPersonError,
    PhotoError,
)
from enface.faces.face import Face, Source
from enface.faces.finder import Box
from enface.gallery.enrolment import Enrolment, EnrolOptions, enrolment_from_photos
from enface.gallery.gallery import Gallery
from enface.gallery.identification import Identifier
from enface.gallery.names import clean_name
from enface.gallery.saving import EnrolResult, commit, held_record
from enface.imaging.folders import ENDINGS
from enface.imaging.formats import Kind
from enface.imaging.media import portable
from enface.imaging.reading import PhotoLike, Unreadable
from enface.imaging.sources import lasting_path
from enface.imaging.video import Clip, is_video
from enface.library.tagged_people import Boxed
from enface.recognition.decision import AnyMatch
from enface.storage.records import StoredPerson
from enface.video.backdating import tracked_frames
from enface.video.tracked import AnyTracked

if TYPE_CHECKING:
    from enface.library.index import Index

# What stops one person's enrolment, and leaves the others' to go on.
PERSONAL = (AlreadyEnrolledError, BadArgumentError, ExpiredError, NameTakenError, NoFaceError, NoSuchPersonError)


@dataclass(frozen=True)
class PhotoResult:
    path: Path
    found: Sequence[AnyMatch]


@dataclass(frozen=True)
class Footage:
    clip: Clip
    frames: Iterator[Sequence[AnyTracked]]  # worked out as it is read; it raises PhotoError at any damage


@dataclass(frozen=True)
class VideoResult(Footage):
    path: Path


@dataclass(frozen=True)
class FailedResult:
    path: Path | None
    error: EnfaceError


FileResult = PhotoResult | VideoResult | FailedResult


Pipes = Mapping[Path, PhotoLike]


def read_pipes(engine: Engine, paths: Iterable[Path]) -> Pipes:
    """Return what each pipe among the paths holds, so that it can be read again, as drawing it needs."""
    held = {path: portable(path) for path in dict.fromkeys(paths) if not lasting_path(path)}
    pipes = {path: content for path, content in held.items() if content is not path}
    if engine.settings.landmarks:
        return dict.fromkeys(pipes, Unreadable(BadPointsError("a pipe has no name to find its points by; give a file")))
    return pipes


def sources_of(paths: Iterable[Path], pipes: Pipes | None) -> Iterator[PhotoLike]:
    return (pipes.get(path, path) if pipes else path for path in paths)


def identify_files(identifier: Identifier, paths: Sequence[Path], pipes: Pipes | None = None) -> Iterator[FileResult]:
    return _by_file(paths, identifier.stream(sources_of(paths, pipes), partial(_named, identifier), len(paths)))


def identify_indexed(
    identifier: Identifier, index: "Index", paths: Sequence[Path], given: Sequence[Path], exclude: Sequence[str]
) -> Iterator[FileResult]:
    """Name the faces by an index, which is updated first. A file whose faces are all ignored or erased is left out.

    Videos are tracked as ever, and are indexed too only if something has been decided about a video.
    """
    from enface.library.identifying import Corrector
    from enface.library.index import absolute

    videos = {path for path in paths if ENDINGS.get(path.suffix.lower()) is not Kind.IMAGE and is_video(path)}
    unread = set() if index.store.exists() and index.store.shots.has_tracks() else videos
    read = [path for path in paths if path not in unread]
    errors = {read[row]: Failure(error) for row, error in index.scan(read, given, unread, exclude).items()}
    corrector = Corrector(index.catalogue())

    def result_of(path: Path) -> Sequence[AnyMatch] | Footage | Failure:
        if path not in videos:
            return errors.get(path) or corrector.photo(identifier, absolute(path))
        footage = _named(identifier, Clip(path))
        return Footage(footage.clip, corrector.video(absolute(path), footage.frames))

    shown = [path for path in paths if path in errors or not corrector.is_all_hidden(absolute(path))]
    return _by_file(shown, map(result_of, shown))


def _named(identifier: Identifier, clip: Clip) -> Footage:
    return Footage(clip, tracked_frames(clip, identifier.tracker()))


def _by_file(paths: Sequence[Path], results: Iterable[Sequence[AnyMatch] | Footage | Failure]) -> Iterator[FileResult]:
    for path, result in zip(paths, results, strict=True):
        match result:
            case Failure(error):
                yield FailedResult(path, error)
            case Footage(clip, frames):
                yield VideoResult(clip, frames, path)
            case _:
                yield PhotoResult(path, result)


@dataclass(frozen=True)
class _Applicant:
    name: str
    held: StoredPerson | None  # None if the name is invalid, which `_draft` then reports
    photos: list[tuple[Source, Box | None]]


def enroll_people(
    gallery: Gallery, people: Sequence[tuple[str, Sequence[Source | Boxed]]], options: EnrolOptions
) -> Iterator[EnrolResult | FailedResult]:
    """Enrol each name from the photos that can be used. Each person is stored as soon as they are ready."""
    engine, store = gallery.engine, gallery.store

    def applicant(name: str, photos: Sequence[Source | Boxed]) -> _Applicant:
        held = None
        with suppress(BadArgumentError):
            held = held_record(store, name)
        boxed = ((photo.path, photo.box) if isinstance(photo, Boxed) else (photo, None) for photo in photos)
        return _Applicant(name, held, [(for_worker(engine, photo, reads_clips=True), box) for photo, box in boxed])

    enrolments = batch(
        engine, partial(_enrolment, options), (applicant(*each) for each in people), "Enrolling", len(people)
    )
    for (_, photos), enrolment in zip(people, enrolments, strict=True):
        if isinstance(enrolment, Failure):
            yield FailedResult(None, enrolment.error)
            continue
        refused, outcome = enrolment.refused, list[EnrolResult | FailedResult]()
        try:
            done, refused = commit(
                store, engine, gallery.search(options.method), enrolment, options, max(len(photos) - 1, 0)
            )
            outcome = [done] if done else []
        except PERSONAL as error:
            outcome = [FailedResult(None, error)]
        for index, reason in refused.items():
            path = photo.path if isinstance(photo := photos[index], Boxed) else photo
            yield FailedResult(path if isinstance(path, Path) else None, reason)
        yield from outcome


def _enrolment(options: EnrolOptions, engine: Engine, applicant: _Applicant) -> Enrolment:
    held = applicant.held or StoredPerson.new(clean_name(applicant.name))
    photos = [_face_in(engine, photo, box, held.person.name) if box else photo for photo, box in applicant.photos]
    return enrolment_from_photos(engine, held, photos, options)


def _face_in(engine: Engine, photo: Source, box: Box, name: str) -> Face | Unreadable:
    try:
        faces = engine.find_faces(photo, boxes=[box])
    except PhotoError as error:
        return Unreadable(error.detached())
    return faces[0] if faces else Unreadable(NoFaceError(f"no face was found in the region that is named {name}"))
