"""Bringing an index up to date with the files. Only those that are new or changed are measured."""

import hashlib
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from enface.batches import Failure, batch, for_worker
from enface.engine import Engine
from enface.errors import EnfaceError, PhotoError, UnreadableImageError
from enface.geometry.boxes import iou
from enface.imaging.sources import opened
from enface.json_lines import MethodName
from enface.library.face_records import FaceRecord, describe
from enface.recognition.recogniser import Recogniser
from enface.storage.index import BOX_BYTES, Decision, IndexStore, StoredFace, StoredFile
from enface.support.arrays import Floats

COMMIT_SECONDS = 2.0
SAME_BOX, SAME_BOX_AFTER_A_CHANGE = 0.4, 0.7  # intersection over union
SAME_FACE_RATE = 1e-6

_Measured = tuple[str, StoredFile, list[tuple[FaceRecord, Floats]]]


def scan(store: IndexStore, engine: Engine, paths: Sequence[str], roots: Sequence[str] = ()) -> dict[str, EnfaceError]:
    """Index the files at these absolute paths, and drop those that are gone from under `roots`. Return the errors."""
    recogniser, held, errors = (
        engine.recogniser(MethodName.fusion),
        store.files() if store.exists() else {},
        dict[str, EnfaceError](),
    )
    if not store.exists():
        with store.writing():  # so that a place which can't be written to is known before the work
            pass
    copies, wanted, moves = defaultdict[bytes, list[str]](list), dict[str, StoredFile](), []
    for path, file in held.items():
        copies[file.digest].append(path)
    changed = [
        path
        for path in dict.fromkeys(paths)
        if not is_unchanged(path, held.get(path)) or held[path].model != recogniser.model
    ]
    looks = engine.in_threads(lambda path: _looked_at(path, recogniser.model), changed, "Looking for changes")
    for path, found in zip(changed, looks, strict=True):
        if isinstance(found, PhotoError):
            errors[path] = found
            continue
        old = next((each for each in copies[found.digest] if each == path or not os.path.lexists(each)), None)
        if old is not None:
            copies[found.digest].remove(old)
            moves.append((old, path, found))
        if old is None or held[old].model != found.model:
            wanted[path] = found
    if moves:
        with store.writing():
            for move in moves:
                store.move_file(*move)
    for done in _in_instalments(engine, wanted, errors):
        with store.writing():
            for each in done:
                _put(store, recogniser, held.get(each[0]), *each)
    listed, folders = {*paths, *(old for old, _, _ in moves)}, tuple(root.rstrip(os.sep) + os.sep for root in roots)
    gone = [path for path in held if path not in listed and path.startswith(folders) and _is_gone(path)]
    if gone := gone + [path for path in errors if path in held and _is_gone(path)]:
        store.drop_files(gone)
    return errors


def is_unchanged(path: str, held: StoredFile | None) -> bool:
    with suppress(OSError, ValueError):
        status = os.stat(path)  # noqa: PTH116 - a Path would take as long again
        return held is not None and (held.size, held.modified) == (status.st_size, status.st_mtime_ns)
    return False


def _is_gone(path: str) -> bool:
    """Return whether a file is surely gone. One in a folder that can't be read is not."""
    try:
        Path(path).stat()
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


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


def _in_instalments(
    engine: Engine, wanted: dict[str, StoredFile], errors: dict[str, EnfaceError]
) -> Iterator[list[_Measured]]:
    """Yield what has been measured every few seconds, so that an interrupted run loses no more."""
    sources, done, started = (for_worker(engine, path, reads_clips=True) for path in wanted), [], time.monotonic()
    for path, found in zip(wanted, batch(engine, describe, sources, "Indexing", len(wanted)), strict=True):
        if isinstance(found, Failure):
            errors[path] = found.error
        else:
            done.append((path, wanted[path], found))
        if time.monotonic() - started > COMMIT_SECONDS:
            yield done
            done, started = [], time.monotonic()
    yield from filter(None, [done])


def _put(
    store: IndexStore,
    recogniser: Recogniser,
    before: StoredFile | None,
    path: str,
    file: StoredFile,
    found: list[tuple[FaceRecord, Floats]],
) -> None:
    """Store a file's faces. Those that it had before keep their groups and their decisions."""
    faces = [StoredFace(r.track, r.frame, r.is_poor, r.packed(), key.astype("<f4").tobytes()) for r, key in found]
    old, is_edited = (
        {face.id: face for face in store.faces_of(path)},
        before is not None and before.digest != file.digest,
    )

    def successors(earlier: StoredFace | Decision) -> list[int]:
        known = old.get(earlier.face or 0) if isinstance(earlier, Decision) else earlier
        if not found:
            return []
        # An edit may turn or crop the picture, or be another picture altogether.
        if is_edited and before and known and before.model == file.model:
            person = recogniser.normalisation.as_person_keys(np.frombuffer(known.key, "<f4")[None])[0]
            scores, enough = (
                np.array([key for _, key in found]) @ person,
                recogniser.calibration.threshold(SAME_FACE_RATE),
            )
        elif earlier.track:
            return [] if is_edited else [row for row, face in enumerate(faces) if face.track == earlier.track]
        else:
            box = np.frombuffer(earlier.box if isinstance(earlier, Decision) else earlier.numbers, "<i4", 4)
            scores = iou(box[None].astype(float), np.array([record.box for record, _ in found], float))[0]
            enough = SAME_BOX_AFTER_A_CHANGE if is_edited else SAME_BOX
        return [int(scores.argmax())] if scores.max() >= enough else []

    for earlier in old.values():
        for row in successors(earlier):
            faces[row] = faces[row]._replace(group=earlier.group)
    carried = {
        (row, each.verdict, each.about): each for each in store.decisions(path, file.digest) for row in successors(each)
    }
    kept = [row for row in range(len(faces)) if (row, "erased", None) not in carried]
    ids = dict(zip(kept, store.put_file(path, file, [faces[row] for row in kept]), strict=True))
    for (row, verdict, _), decision in carried.items():
        if row in ids or verdict == "erased":
            store.carry(decision, ids.get(row), file.digest, faces[row].numbers[:BOX_BYTES])
