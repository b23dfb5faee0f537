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
from enface.imaging.folders import media_in
from enface.imaging.sources import opened
from enface.json_lines import MethodName
from enface.library.face_records import Described, describe
from enface.library.shots import Reidentifier
from enface.storage.index import IndexStore, StoredFile
from enface.support.text import counted, printable

COMMIT_SECONDS = 2.0
AWAY = (
    "%s holds no photos, so its disk may not be mounted; the index keeps the %s that it had."
    " If they are gone for good, run `enface group` once with that folder in --exclude"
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


def prune(
    store: IndexStore,
    roots: Iterable[str],
    listed: Collection[str],
    unreadable: Collection[str],
    exclude: Sequence[str] = (),
) -> None:
    """Drop the files under `roots` that weren't `listed` there: those that are gone, or are now passed over.

    A file stays if it may only be out of reach, as in a folder that is `unreadable`, or is empty like a mount point.
    A folder that matches a pattern in `exclude` is never taken for that.
    """
    under_roots = _as_prefixes(roots)
    under_unreadable = _as_prefixes(unreadable)

    @cache
    def out_of_reach(folder: Path) -> Path | None:
        searched = [each for each in (folder, *folder.parents) if f"{each}{os.sep}".startswith(under_roots)]
        is_excluded = any(each.match(pattern) for each in searched for pattern in exclude)
        return None if is_excluded else _empty_folder_above(folder)

    dropped = []
    away = Counter[Path]()
    for path in store.files():
        is_unlisted = path not in listed and path.startswith(under_roots) and not path.startswith(under_unreadable)
        if not (is_unlisted or (path in unreadable and _is_gone(path))):
            continue
        if empty := out_of_reach(Path(path).parent):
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
    """Return the nearest part of a path that is there, unless a photo or a video can be reached through it.

    A mount point need not be bare: it may hold a marker file, or folders that a program made while the disk was away.
    """
    nearest = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
    return None if any(map(os.path.isfile, media_in([nearest]))) else nearest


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
