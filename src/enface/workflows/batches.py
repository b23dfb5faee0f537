"""`pose`, `identify` and `enroll --folder` over many files: in order, as a stream, and past bad input."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Generic, TypeVar

from enface.errors import AlreadyEnrolledError, BadArgumentError, EnfaceError, NoFaceError, PhotoError
from enface.faces.face import Face, Shot
from enface.faces.finder import find_faces, find_shots
from enface.gallery.decision import Match
from enface.gallery.enrolment import Draft, Enrolled, draft_from_photos
from enface.gallery.gallery import Gallery
from enface.gallery.names import clean_name
from enface.storage.records import Record
from enface.imaging.reading import PhotoLike
from enface.imaging.video import is_video
from enface.recognition.choice import Choice
from enface.recognition.method import Probe
from enface.progress import in_parallel, jobs
from enface.workflows.cluster import on_cluster
from enface.workflows.videos import Found, Moment, names_in_video, poses_in_video

Result = TypeVar("Result")
# Small photos share a call to the descriptor. A large one would gain little, and hold up the others' answers.
GROUP_PHOTOS, GROUP_BYTES = 8, 1_000_000


@dataclass(frozen=True)
class PhotoResult(Generic[Found]):
    path: Path
    found: list[Found]


@dataclass(frozen=True)
class VideoResult(Generic[Found]):
    path: Path
    moments: Iterator[Moment[Found]]  # worked out as it is read; it raises PhotoError at any damage


@dataclass(frozen=True)
class Failure:
    path: Path | None
    error: EnfaceError


def pose_files(
    paths: Sequence[Path], scheduler: str | None = None
) -> Iterator[PhotoResult[Face] | VideoResult[Face] | Failure]:
    for path, found in zip(paths, _over_photos(find_faces, paths, scheduler, "Finding poses"), strict=True):
        if found is None:
            yield VideoResult(path, poses_in_video(path))
        else:
            yield Failure(path, found) if isinstance(found, PhotoError) else PhotoResult(path, found)


def identify_files(
    gallery: Gallery,
    paths: Sequence[Path],
    choice: Choice,
    false_accept_rate: float,
    top: int,
    scheduler: str | None = None,
) -> Iterator[PhotoResult[Match] | VideoResult[Match] | Failure]:
    """A cluster's workers get photos and return probes. They never see the gallery or its address."""
    method = choice.method()
    gallery.search(method).check(false_accept_rate)

    def matches(probes: list[Probe] | PhotoError | None) -> list[Match] | PhotoError | None:
        if not isinstance(probes, list):
            return probes
        return [gallery.match([probe], method, false_accept_rate, top) for probe in probes]

    def named(group: Sequence[Path]) -> list[list[Match] | PhotoError | None]:
        return [matches(probes) for probes in _probes_together(choice, group)]

    outcomes: Iterator[list[Match] | PhotoError | None]
    if scheduler is None:
        outcomes = chain.from_iterable(in_parallel(named, _groups(paths), "Identifying"))
    else:
        outcomes = map(matches, _over_photos(partial(_probes, choice), paths, scheduler, "Identifying"))
    for path, found in zip(paths, outcomes, strict=True):
        if found is None:
            yield VideoResult(path, names_in_video(path, gallery, choice, false_accept_rate, top))
        else:
            yield Failure(path, found) if isinstance(found, PhotoError) else PhotoResult(path, found)


@dataclass(frozen=True)
class EnrolOptions:
    choice: Choice
    consent: str | None = None
    expires: date | None = None
    face: int | None = None
    force: bool = False


def enroll_people(
    gallery: Gallery,
    people: Sequence[tuple[str, Sequence[Path]]],
    options: EnrolOptions,
    scheduler: str | None = None,
) -> Iterator[Enrolled | Failure]:
    """Enrol each name from the files that can be used. Each person is stored as soon as they are ready."""

    def job(person: tuple[str, Sequence[Path]]) -> tuple[Record, list[PhotoLike]] | BadArgumentError:
        try:
            return gallery.held(clean_name(person[0])), [_portable(path) if scheduler else path for path in person[1]]
        except BadArgumentError as error:
            return error

    work = partial(_drafted, options)
    if scheduler is None:
        drafts = in_parallel(lambda person: work(job(person)), people, "Enrolling")
    else:
        drafts = on_cluster(scheduler, work, map(job, people), len(people), "Enrolling")
    for (_, paths), draft in zip(people, drafts, strict=True):
        if isinstance(draft, EnfaceError):
            yield Failure(None, draft)
            continue
        yield from (Failure(paths[place], error) for place, error in draft.refused.items())
        if paths and len(draft.refused) == len(paths):
            continue
        try:
            yield gallery.commit(draft, options.choice, options.consent, options.expires, options.force)
        except (AlreadyEnrolledError, BadArgumentError, NoFaceError) as error:
            yield Failure(None, error)


def _drafted(options: EnrolOptions, job: tuple[Record, list[PhotoLike]] | BadArgumentError) -> Draft | EnfaceError:
    try:
        return (
            job
            if isinstance(job, EnfaceError)
            else draft_from_photos(*job, options.choice, options.face, options.force)
        )
    except BadArgumentError as error:
        return error


def _probes(choice: Choice, photo: PhotoLike) -> list[Probe]:
    return choice.probes(find_shots(photo))


def _probes_together(choice: Choice, paths: Sequence[Path]) -> list[list[Probe] | PhotoError | None]:
    counts: list[int | PhotoError | None] = []

    def shots_in(path: Path) -> list[Shot]:
        found = _attempt(find_shots, path)
        counts.append(len(found) if isinstance(found, list) else found)
        return found if isinstance(found, list) else []

    probes = iter(choice.probes(chain.from_iterable(map(shots_in, paths))))
    return [list(islice(probes, count)) if isinstance(count, int) else count for count in counts]


def _groups(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Runs of files, which shrink toward the end so that the threads finish together."""
    group: list[Path] = []
    held = 0
    for place, path in enumerate(paths, 1):
        group.append(path)
        with suppress(OSError, ValueError):  # the photo reader will say why
            held += path.stat().st_size
        if held >= GROUP_BYTES or len(group) >= min(GROUP_PHOTOS, (len(paths) - place) // jobs()):
            yield group
            group, held = [], 0


def _over_photos(
    work: Callable[[PhotoLike], Result], paths: Sequence[Path], scheduler: str | None, description: str
) -> Iterator[Result | PhotoError | None]:
    """None stands for a video, which the caller streams."""
    if scheduler is None:
        return in_parallel(partial(_attempt, work), paths, description)
    photos = (None if is_video(path) else _portable(path) for path in paths)
    return on_cluster(scheduler, partial(_attempt, work), photos, len(paths), description)


def _attempt(work: Callable[[PhotoLike], Result], photo: PhotoLike | None) -> Result | PhotoError | None:
    try:
        return None if photo is None or is_video(photo) else work(photo)
    except PhotoError as error:
        return type(error)(str(error))  # without its traceback, which holds the pixels


def _portable(path: Path) -> PhotoLike:
    """The file's bytes, so that workers need no shared disk. One that can't be read fails there as it would here."""
    try:
        return path.read_bytes()
    except OSError:
        return path.absolute()
