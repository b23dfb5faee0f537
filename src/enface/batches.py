"""Running work over many photos, on an engine's threads or on its cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from enface.engine import Engine, shared_engine
from enface.errors import BadArgumentError, EnfaceError, PhotoError
from enface.faces.face import Face, Source
from enface.imaging.media import portable
from enface.imaging.reading import Photo
from enface.imaging.sources import contents_of
from enface.imaging.video import Clip
from enface.settings import Settings
from enface.support.parallel import in_threads, on_cluster, threads_for

Item = TypeVar("Item")
Result = TypeVar("Result")
Final = TypeVar("Final")


@dataclass(frozen=True)
class Failure:
    """One input of a batch that couldn't be used."""

    error: EnfaceError


def batch(
    engine: Engine,
    work: Callable[[Engine, Item], Result],
    items: Iterable[Item],
    description: str,
    total: int | None = None,
) -> Iterator[Result | Failure]:
    """Yield `work(engine, item)` in order, from threads or from the cluster, and a Failure for each bad input.

    For a cluster, `work` and the items must pickle; `for_worker` makes a photo do so.
    """
    return _batch_then(engine, work, lambda result: result, items, description, total)


@dataclass(frozen=True)
class MediaWork(Generic[Result, Final]):
    """What a batch does with photos, and with videos."""

    of_faces: Callable[[Engine, list[Face]], Result]  # on a worker, so it and its result must pickle
    finish: Callable[[Result], Final]  # on this machine
    of_clip: Callable[[Clip], Final]  # in the caller's thread, in its turn, since a video has threads of its own


def media_batch(
    engine: Engine, work: MediaWork[Result, Final], sources: Iterable[Source], description: str, total: int | None
) -> Iterator[Final | Failure]:
    """Yield the result for each photo or video, in order, and a Failure for each bad one."""

    def finish(found: Result | Clip) -> Callable[[], Final]:
        if isinstance(found, Clip):
            return partial(work.of_clip, found)
        finished = work.finish(found)
        return lambda: finished

    sent = (for_worker(engine, source) for source in sources)
    for result in _batch_then(engine, partial(_photo_or_clip, work.of_faces), finish, sent, description, total):
        yield result if isinstance(result, Failure) else _attempt(result)


def _photo_or_clip(of_faces: Callable[[Engine, list[Face]], Result], engine: Engine, source: Source) -> Result | Clip:
    def of_photo(faces: list[Face]) -> Result | Clip:
        return of_faces(engine, faces)

    return engine.subjects.by_kind(source, of_photo, lambda clip: clip)


def _batch_then(
    engine: Engine,
    work: Callable[[Engine, Item], Result],
    finish: Callable[[Result], Final],
    items: Iterable[Item],
    description: str,
    total: int | None,
) -> Iterator[Final | Failure]:
    """Run a batch whose results each go through `finish`, which stays on this machine."""

    def finished(result: Result | Failure) -> Final | Failure:
        return result if isinstance(result, Failure) else finish(result)

    if scheduler := engine.settings.scheduler:
        return map(
            finished, on_cluster(partial(_on_worker, work, engine.settings), items, description, scheduler, total)
        )
    threads = threads_for(engine.jobs)
    return in_threads(lambda item: finished(_attempt(partial(work, engine, item))), items, description, threads, total)


def for_worker(engine: Engine, source: Source, reads_clips: bool = False) -> Source:
    """Return a photo in a form that a worker can read later, when its owner may have closed or overwritten it.

    With `reads_clips`, a video for a cluster goes as its bytes, since a worker there can't read this disk.
    """
    scheduler = engine.settings.scheduler
    if isinstance(source, Face) or (isinstance(source, str | os.PathLike) and not scheduler):
        return source
    held = portable(source)
    if isinstance(held, Clip) and reads_clips and scheduler:
        return Clip(contents_of(held.source))
    return Photo(held.pixels.copy(), held.focal) if isinstance(held, Photo) else held


def _on_worker(work: Callable[[Engine, Item], Result], settings: Settings, item: Item) -> Result | Failure:
    """Work with the process's own engine, which loads the models once for all its tasks."""
    return _attempt(partial(work, shared_engine(settings), item))


def _attempt(work: Callable[[], Result]) -> Result | Failure:
    try:
        return work()
    except (PhotoError, BadArgumentError) as error:
        return Failure(error.detached())
