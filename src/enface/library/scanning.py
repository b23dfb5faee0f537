"""Bringing an index up to date with the files. Only those that are new or changed are measured."""

import hashlib
import logging
import os
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from enface.batches import Failure, batch, for_worker
from enface.engine import Engine
from enface.errors import BadArgumentError, EnfaceError, PhotoError, UnreadableImageError
from enface.imaging.sources import opened
from enface.json_lines import MethodName
from enface.library.face_records import Described, describe
from enface.library.shots import Reidentifier
from enface.storage.index import IndexStore, StoredFile
from enface.support.text import counted, printable

COMMIT_SECONDS = 2.0
AWAY = (
    "%s is empty, so its disk may not be mounted; the index keeps the %s that it had."
    " If you deleted them, delete that folder too, or pass it to --exclude"
)
logger = logging.getLogger(__name__)

_Measured = tuple[str, StoredFile, list[Described]]


def scan(store: IndexStore, engine: Engine, paths: Sequence[str]) -> dict[str, EnfaceError]:
    """Index the files at these absolute paths. Return the errors."""
    if engine.settings.landmarks:
        raise BadArgumentError("an index holds the faces that enface finds, and can't use your own landmarks")
    recogniser = engine.recogniser(MethodName.fusion)
    if not store.exists():
        with store.writing():  # so that a place which can't be written to is known before the work
            pass
    held = store.files()
    stale = {*store.outdated(recogniser.model), *store.unhashed()}
    copies = defaultdict[bytes, list[str]](list)
    for path, file in held.items():
        copies[file.digest].append(path)
    changed = [path for path in dict.fromkeys(paths) if path in stale or not is_unchanged(path, held.get(path))]

    errors: dict[str, EnfaceError] = {}
    wanted: dict[str, StoredFile] = {}
    moves: list[tuple[str, str, StoredFile]] = []
    looks = engine.in_threads(lambda path: _looked_at(path, recogniser.model), changed, "Looking for changes")
    for path, found in zip(changed, looks, strict=True):
        if isinstance(found, PhotoError):
            errors[path] = found
            continue
        old = next((each for each in copies[found.digest] if each == path or not os.path.lexists(each)), None)
        if old is not None:
            copies[found.digest].remove(old)
            moves.append((old, path, found))
        if old is None or old in stale:
            wanted[path] = found
    if moves:
        with store.writing():
            for move in moves:
                store.move_file(*move)

    reidentifier = Reidentifier(store, recogniser)
    for chunk in _in_chunks(engine, wanted, errors):
        with store.writing():
            for measured in chunk:
                reidentifier.put(*measured)
    return errors


def prune(store: IndexStore, roots: Iterable[str], listed: Collection[str], unreadable: Collection[str]) -> None:
    """Drop the files under `roots` that weren't `listed` there: those that are gone, or are now passed over.

    A file stays if it may only be out of reach, as in a folder that is `unreadable`, or is empty like a mount point.
    """
    under_roots = _as_prefixes(roots)
    under_unreadable = _as_prefixes(unreadable)
    empty_folder_above = cache(_empty_folder_above)
    dropped = []
    away = Counter[Path]()
    for path in store.files():
        is_unlisted = path not in listed and path.startswith(under_roots) and not path.startswith(under_unreadable)
        if not (is_unlisted or (path in unreadable and _is_gone(path))):
            continue
        if empty := empty_folder_above(Path(path).parent):
            away[empty] += 1
        else:
            dropped.append(path)
    for folder, count in away.items():
        logger.warning(AWAY, printable(str(folder)), counted(count, "file"))
    if dropped:
        store.drop_files(dropped)


def is_unchanged(path: str, held: StoredFile | None) -> bool:
    with suppress(OSError, ValueError):
        status = os.stat(path)  # noqa: PTH116 - a Path would take as long again
        return held is not None and (held.size, held.modified) == (status.st_size, status.st_mtime_ns)
    return False


def _as_prefixes(folders: Iterable[str]) -> tuple[str, ...]:
    return tuple(folder.rstrip(os.sep) + os.sep for folder in folders)


def _is_gone(path: str) -> bool:
    """Return whether a file is surely gone. One in a folder that can't be read is not."""
    try:
        Path(path).stat()
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _empty_folder_above(folder: Path) -> Path | None:
    """Return the nearest part of a path that is there, if it holds only hidden files or is a broken link."""
    nearest = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
    try:
        return nearest if all(each.name.startswith(".") for each in nearest.iterdir()) else None
    except NotADirectoryError:
        return None
    except OSError:
        return nearest


def _looked_at(path: str, model: str) -> StoredFile | PhotoError:
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH110, PTH112, PTH113
        return UnreadableImageError("only a file can be indexed; save the photo as one")
    try:
        with opened(path) as file:
            status = os.fstat(file.fileno())
            digest = hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]
    except PhotoError as error:
        return error.detached()
    except OSError as error:
        return UnreadableImageError(str(error.strerror))
    return StoredFile(status.st_size, status.st_mtime_ns, digest, model)


def _in_chunks(
    engine: Engine, wanted: dict[str, StoredFile], errors: dict[str, EnfaceError]
) -> Iterator[list[_Measured]]:
    """Yield what has been measured every few seconds, so that an interrupted run loses no more."""
    sources = (for_worker(engine, path, reads_clips=True) for path in wanted)
    chunk = []
    started = time.monotonic()
    for path, found in zip(wanted, batch(engine, describe, sources, "Indexing", len(wanted)), strict=True):
        if isinstance(found, Failure):
            errors[path] = found.error
        else:
            chunk.append((path, wanted[path], found))
        if chunk and time.monotonic() - started > COMMIT_SECONDS:
            yield chunk
            chunk = []
            started = time.monotonic()
    if chunk:
        yield chunk
