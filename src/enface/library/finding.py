"""Which of an index's faces are one person's. `find` lists their files, and `forget` erases them."""

import filecmp
import logging
import os
import shutil
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import takewhile
from pathlib import Path

import numpy as np

from enface.errors import writing_to
from enface.imaging.copies import free_name, numbered_names
from enface.json_lines import FindLine
from enface.library.catalogue import Catalogue
from enface.library.face_records import FaceRecord
from enface.library.scanning import is_unchanged
from enface.recognition.clustering import twice_threshold
from enface.support.arrays import Floats, Indices, Mask
from enface.support.outputs import replacing
from enface.support.text import counted

STRANGER_RATE = 0.05  # the chance that a stranger's face is among the results, and the same for a stranger's group
FEWEST_COMPARED = 50
logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Found(FaceRecord):
    path: Path
    score: float
    id: int

    def as_json(self) -> FindLine:
        return {"path": str(self.path), **FaceRecord.as_json(self), "score": round(self.score, 4), "id": self.id}


@dataclass(frozen=True, eq=False)
class Subject:
    """Someone who is looked for, by all that is known of them."""

    people: Collection[int] = ()  # in the index
    groups: Collection[int] = ()
    template: Floats | None = None  # the keys of their photos
    is_anonymous: bool = False  # only a photo is known of them, so they may be anyone who has a name
    name_digest: bytes = b""  # of the name by which they are to be forgotten

    @classmethod
    def of(cls, catalogue: Catalogue, people: Collection[int], template: Floats | None = None) -> "Subject":
        return cls(people, {catalogue.verdicts.group_of_person(person) for person in people} - {0}, template)

    @classmethod
    def called(cls, catalogue: Catalogue, name: str) -> "Subject":
        people = [person.id for person in catalogue.people_called(name)]
        lasting_id = catalogue.lasting_id_of(name)
        template = template_keys(catalogue, catalogue.enrolled[lasting_id].name) if lasting_id else None
        return cls.of(catalogue, people, template)


@dataclass(frozen=True, eq=False)
class Matched:
    """Masks over the index's rows. Ignored faces count like any others."""

    scores: Floats
    is_theirs: Mask
    is_disputed: Mask  # theirs only by being in their group, while the gallery recognises somebody else
    is_said_otherwise: Mask  # like them, but the user has said that it is not them


def template_keys(catalogue: Catalogue, name: str) -> Floats:
    template = catalogue.search.template_of(name) or catalogue.recogniser.template(
        catalogue.gallery.record(name).faces()
    )
    return template.keys


def thresholds(catalogue: Catalogue) -> tuple[float, float]:
    """Return the score at which a face is taken for a person, and the mean score at which a group is."""
    groups = np.count_nonzero(np.bincount(catalogue.table.groups))
    threshold = catalogue.recogniser.calibration.threshold
    of_faces = threshold(STRANGER_RATE, max(len(catalogue.table.ids), FEWEST_COMPARED))
    return of_faces, threshold(STRANGER_RATE, max(int(groups), FEWEST_COMPARED))


def match(catalogue: Catalogue, subject: Subject) -> Matched:
    """A group that matches on average brings its profiles, which wouldn't match alone."""
    table = catalogue.table
    is_member = np.isin(table.groups, list(subject.groups))
    is_said = np.isin(catalogue.said, list(subject.groups))
    is_recognised = np.isin(table.known_as, list(subject.people))
    is_another = catalogue.is_known_as_another(subject.people) & (not subject.is_anonymous)
    is_otherwise = catalogue.is_decided_otherwise(subject.people, subject.groups) & (not subject.is_anonymous)

    # A wrong merge puts someone else's faces in their group. A group that is all someone else's overrules the gallery.
    is_disputed = is_member & is_another & ~catalogue.has_shot(catalogue.verdicts.picked)
    if subject.template is None and not (is_recognised | (is_member & ~is_disputed)).any():
        is_disputed[:] = False

    examples = (is_said if subject.people else is_member) & ~is_disputed
    others = subject.template
    if others is None:
        # A group's only recognised face may be a stranger's, which mustn't bring the rest of that stranger.
        is_odd = (table.groups > 0) & (np.bincount(table.groups, is_recognised, minlength=1)[table.groups] == 1)
        others = catalogue.mean_key(is_recognised & ~is_otherwise & ~is_odd)
    keys = np.vstack([catalogue.mean_key(examples), others])
    scores = (table.keys @ keys.T).max(axis=1) if len(keys) else np.zeros(len(table.ids))

    of_faces, of_groups = thresholds(catalogue)
    sizes = np.bincount(table.groups, table.is_current, minlength=1)
    means = np.bincount(table.groups, scores, minlength=1) / np.maximum(sizes, 1)
    is_alike = (scores >= of_faces) | ((table.groups > 0) & (means[table.groups] >= of_groups)) | is_recognised
    is_contested = is_another & (is_alike | is_member)
    is_another = (is_another & ~is_contested) | _nearer_to_another(catalogue, is_contested, scores)
    if subject.template is not None:
        is_another &= ~_once_known_otherwise(catalogue, scores, of_groups)
    is_disputed &= is_another
    is_eligible = is_member | ~(is_another | is_otherwise)
    is_theirs = is_alike & is_eligible
    is_theirs[outdone(catalogue, table.groups, np.flatnonzero(is_theirs), keys, is_eligible, is_said)] = False
    is_theirs |= is_member | is_said
    return Matched(scores, is_theirs & ~is_otherwise, is_disputed, is_alike & is_otherwise)


def _nearer_to_another(catalogue: Catalogue, is_known: Mask, scores: Floats) -> Mask:
    """Return those of the faces that are more like whoever the gallery knows them as than their `scores` say."""
    table = catalogue.table
    is_nearer = is_known.copy()
    for person in np.unique(table.known_as[is_known]).tolist():
        for link in catalogue.enrolled.keys() & catalogue.people[person].links:
            rows = np.flatnonzero(is_known & table.is_current & (table.known_as == person))
            keys = template_keys(catalogue, catalogue.enrolled[link].name)
            is_nearer[rows] = (table.keys[rows] @ keys.T).max(axis=1) > scores[rows]
    return is_nearer


def _once_known_otherwise(catalogue: Catalogue, scores: Floats, threshold: float) -> Mask:
    """Return the faces of those whom this gallery lacks, and who match on average: one person under an earlier name."""
    known_as = np.where(catalogue.table.is_current, np.maximum(catalogue.table.known_as, 0), 0)
    means = np.bincount(known_as, scores) / np.maximum(np.bincount(known_as), 1)
    return (means[known_as] >= threshold) & ~np.isin(known_as, [0, *catalogue.enrolled_ids])


def outdone(
    catalogue: Catalogue, groups: Indices, rows: Indices, person: Floats, is_eligible: Mask, is_said: Mask
) -> Indices:
    """Return those of the rows that can't be this person, since they or their group are seen beside a likelier face.

    A brother may score well above the threshold, but one photo of the two together tells them apart.
    """
    table = catalogue.table
    if not (len(rows) and len(person)):
        return rows[:0]
    units = np.where(groups, groups, -table.ids)  # a group, or a face that is in none

    def scores_of(these: Indices) -> Floats:
        return np.where(is_said[these], np.inf, (table.keys[these] @ person.T).max(axis=1))

    @cache
    def mean_of(unit: int) -> float:
        return float(scores_of(np.flatnonzero(units == unit)).mean())

    beside = np.flatnonzero(np.isin(table.pictures, table.pictures[rows]) & is_eligible)
    beside = beside[np.argsort(scores_of(beside), kind="stable")]
    likeliest = dict(zip(table.pictures[beside].tolist(), beside.tolist(), strict=True))
    rivals = np.array([likeliest.get(table.pictures[row], row) for row in rows.tolist()])
    is_contested = units[rivals] != units[rows]
    rival_keys = catalogue.recogniser.normalisation.as_person_keys(table.keys[rivals[is_contested]])
    likeness = (table.keys[rows[is_contested]] * rival_keys).sum(axis=1)
    is_contested[is_contested] = likeness < twice_threshold(catalogue.recogniser)
    contests = set(zip(units[rows[is_contested]].tolist(), units[rivals[is_contested]].tolist(), strict=True))
    return rows[np.isin(units[rows], [own for own, rival in contests if mean_of(rival) > mean_of(own)])]


def files_showing(catalogue: Catalogue, subjects: Sequence[Subject]) -> list[Found]:
    """Return the first subject's best face in each file that shows them all, by the lowest of their scores."""
    table = catalogue.table
    matches = [match(catalogue, subject) for subject in subjects]
    best = [_best_row_by_file(table.files, each.scores, each.is_theirs & ~catalogue.is_ignored) for each in matches]
    anyone = reduce(np.logical_or, (each.is_theirs for each in matches))
    faces_in_file = np.bincount(table.files[anyone])
    scores = {
        int(table.ids[row]): min(float(each.scores[rows[file]]) for each, rows in zip(matches, best, strict=True))
        for file, row in best[0].items()
        if all(file in rows for rows in best) and faces_in_file[file] >= len(subjects)
    }
    held = catalogue.store.faces(scores)
    found = [
        Found(**FaceRecord.unpacked(face.numbers).fields(), path=Path(path), score=scores[number], id=number)
        for number, (path, face) in held.items()
        if os.path.exists(path)  # noqa: PTH110 - it never raises
    ]
    if missing := len(held) - len(found):
        logger.warning(
            "left out %s that can't be reached; `enface group` follows files that have moved", counted(missing, "file")
        )
    with catalogue.store.reading():
        paths = [str(each.path) for each in found]
        changed = sum(not is_unchanged(path, catalogue.store.file_at(path)) for path in paths)
    if changed:
        logger.warning(
            "%s changed after being indexed, and may now show someone else; `enface group` reads such files again",
            counted(changed, "file"),
        )
    return sorted(found, key=lambda each: (-each.score, each.id))


def _best_row_by_file(files: Indices, scores: Floats, is_chosen: Mask) -> dict[int, int]:
    rows = np.flatnonzero(is_chosen)
    rows = rows[np.argsort(scores[rows], kind="stable")]
    return dict(zip(files[rows].tolist(), rows.tolist(), strict=True))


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
