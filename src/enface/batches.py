"""Running work over many photos, on an engine's threads or on its cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from enface.engine import Engine
from enface.errors import BadArgumentError, EnfaceError, PhotoError
from enface.faces.face import Face, Source
from enface.imaging.media import portable
from enface.imaging.reading import Photo
from enface.imaging.sources import contents_of
from enface.imaging.video import Clip
from enface.support.parallel import in_threads, on_cluster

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
    return batch_then(engine, work, lambda result: result, items, description, total)


def batch_then(
    engine: Engine,
    work: Callable[[Engine, Item], Result],
    finish: Callable[[Result], Final],
    items: Iterable[Item],
    description: str,
    total: int | None = None,
) -> Iterator[Final | Failure]:
    """Run a batch whose results each go through `finish`, which stays on this machine."""
    task = partial(_attempt, work, engine)

    def finished(result: Result | Failure) -> Final | Failure:
        return result if isinstance(result, Failure) else finish(result)

    if engine.settings.scheduler:
        return map(finished, on_cluster(task, items, description, engine.settings.scheduler, total))
    return in_threads(lambda item: finished(task(item)), items, description, engine.jobs, total)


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


def _attempt(work: Callable[[Engine, Item], Result], engine: Engine, item: Item) -> Result | Failure:
    try:
        return work(engine, item)
    except (PhotoError, BadArgumentError) as error:
        return Failure(error.detached())
