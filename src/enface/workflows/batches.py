"""`pose`, `identify` and `enroll --folder` over many files: in order, as a stream, and past bad input."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from enface.engine import Engine, Failure
from enface.errors import (
    AlreadyEnrolledError,
    BadArgumentError,
    EnfaceError,
    ExpiredError,
    NameTakenError,
    NoFaceError,
    NoSuchPersonError,
)
from enface.faces.face import Face, Source
from enface.gallery.drafts import Draft, EnrolOptions, draft_from_photos
from enface.gallery.enrolment import Enrolled, commit, held_record
from enface.gallery.gallery import Gallery
from enface.gallery.identification import Identifier
from enface.gallery.names import clean_name
from enface.imaging.video import Clip
from enface.recognition.decision import Match
from enface.recognition.tracking import Tracked, Tracker
from enface.storage.records import Record
from enface.workflows.videos import tracked_frames

# What stops one person's enrolment, and leaves the others' to go on.
PERSONAL = (AlreadyEnrolledError, BadArgumentError, ExpiredError, NameTakenError, NoFaceError, NoSuchPersonError)


@dataclass(frozen=True)
class PhotoResult:
    path: Path
    found: Sequence[Face | Match]


@dataclass(frozen=True)
class VideoResult:
    path: Path
    clip: Clip
    frames: Iterator[list[Tracked]]  # worked out as it is read; it raises PhotoError at any damage


@dataclass(frozen=True)
class FailedResult:
    path: Path | None
    error: EnfaceError


FileResult = PhotoResult | VideoResult | FailedResult


def pose_files(engine: Engine, paths: Sequence[Path]) -> Iterator[FileResult]:
    found = engine.batch(_faces, map(engine.handed_over, paths), "Finding poses", len(paths))
    return _by_file(paths, found, engine.tracker)


def identify_files(identifier: Identifier, paths: Sequence[Path]) -> Iterator[FileResult]:
    return _by_file(paths, identifier.stream(paths, len(paths)), identifier.tracker)


def _faces(engine: Engine, source: Source) -> list[Face] | Clip:
    found = engine.faces_or_clip(source)
    return found if isinstance(found, Clip) else [face.cropped() for face in found]


def _by_file(
    paths: Sequence[Path], results: Iterable[Sequence[Face | Match] | Clip | Failure], tracker: Callable[[], Tracker]
) -> Iterator[FileResult]:
    for path, result in zip(paths, results, strict=True):
        match result:
            case Failure(error):
                yield FailedResult(path, error)
            case Clip():
                yield VideoResult(path, result, tracked_frames(result, tracker()))
            case _:
                yield PhotoResult(path, result)


@dataclass(frozen=True)
class _Applicant:
    name: str
    held: Record | None  # None if the name is no name
    photos: list[Source]


def enroll_people(
    gallery: Gallery, people: Sequence[tuple[str, Sequence[Source]]], options: EnrolOptions
) -> Iterator[Enrolled | FailedResult]:
    """Enrol each name from the photos that can be used. Each person is stored as soon as they are ready."""
    engine, store = gallery.engine, gallery.store

    def applicant(name: str, photos: Sequence[Source]) -> _Applicant:
        held = None
        with suppress(BadArgumentError):
            held = held_record(store, name)
        return _Applicant(name, held, [engine.handed_over_whole(photo) for photo in photos])

    drafts = engine.batch(partial(_draft, options), (applicant(*each) for each in people), "Enrolling", len(people))
    for (_, photos), draft in zip(people, drafts, strict=True):
        if isinstance(draft, Failure):
            yield FailedResult(None, draft.error)
            continue
        refused, outcome = draft.refused, list[Enrolled | FailedResult]()
        try:
            done = commit(store, engine, gallery.search(options.method), draft, options, max(len(photos) - 1, 0))
            refused, outcome = done.refused, [done.enrolled] if done.enrolled else []
        except PERSONAL as error:
            outcome = [FailedResult(None, error)]
        for place, reason in refused.items():
            yield FailedResult(path if isinstance(path := photos[place], Path) else None, reason)
        yield from outcome


def _draft(options: EnrolOptions, engine: Engine, applicant: _Applicant) -> Draft:
    held = applicant.held or Record.new(clean_name(applicant.name))
    return draft_from_photos(engine, held, applicant.photos, options)
