"""Finding one person's photos in an index."""

import filecmp
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from enface.errors import writing_to
from enface.imaging.copies import free_name, numbered_names
from enface.json_lines import FindLine
from enface.library.face_records import FaceRecord
from enface.recognition.recogniser import Recogniser
from enface.storage.index import IndexStore, Table
from enface.support.arrays import Floats, Mask
from enface.support.outputs import replacing

# The chance that a stranger's face is among the results, and the same for a stranger's group.
STRANGER_RATE, FEWEST_COMPARED = 0.05, 50


@dataclass(frozen=True, slots=True)
class Found(FaceRecord):
    path: Path
    score: float
    id: int

    def as_json(self) -> FindLine:
        return {"path": str(self.path), **FaceRecord.as_json(self), "score": round(self.score, 4), "id": self.id}


def matching(
    store: IndexStore, recogniser: Recogniser, table: Table, person: Floats, own: int | None
) -> tuple[Floats, Mask]:
    """Return each face's score against a person's keys, and whether it is theirs. `own` is their group, if any.

    A group that matches on average brings its profiles, which wouldn't match alone.
    """
    scores, threshold = (table.keys @ person.T).max(axis=1), recogniser.calibration.threshold
    sizes = np.bincount(table.groups, minlength=1)
    means = np.bincount(table.groups, scores, minlength=1) / np.maximum(sizes, 1)
    is_theirs = means >= threshold(STRANGER_RATE, max(int(np.count_nonzero(sizes)), FEWEST_COMPARED))
    is_match = scores >= threshold(STRANGER_RATE, max(len(scores), FEWEST_COMPARED))
    is_match |= (table.groups > 0) & (is_theirs[table.groups] | (table.groups == own))
    names = store.groups() if own else {}
    is_match[
        table.rows_of(
            each.face
            for each in store.decisions()
            if each.verdict == "ignored"
            or (each.about == own if each.verdict == "not" else each.about != own and names.get(each.about or 0))
        )
    ] = False
    return scores, is_match


def best_of_each_file(store: IndexStore, table: Table, scores: Floats, is_match: Mask) -> list[Found]:
    rows = np.flatnonzero(is_match)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    rows = rows[np.sort(np.unique(table.files[rows], return_index=True)[1])]
    held = store.faces(ids := table.ids[rows].tolist())
    return [
        Found(**FaceRecord.unpacked(held[face][1].numbers).fields(), path=Path(held[face][0]), score=score, id=face)
        for face, score in zip(ids, scores[rows].tolist(), strict=True)
        if face in held and os.path.exists(held[face][0])  # noqa: PTH110 - it never raises
    ]


def collect(originals: Iterable[Path], folder: Path) -> None:
    """Copy files into a folder. None there is replaced, and one that is there already isn't copied again."""
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for path in originals:
            taken = takewhile(os.path.lexists, numbered_names(folder, path.stem, path.suffix))
            if not any(filecmp.cmp(held, path, shallow=False) for held in taken):
                with replacing(free_name(folder, path.stem, path.suffix)) as partial:
                    shutil.copyfile(path, partial)
                    os.utime(partial, ns=(path.stat().st_atime_ns, path.stat().st_mtime_ns))
