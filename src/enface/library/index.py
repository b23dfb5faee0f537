"""`Index`: a photo library's faces, their groups, and the user's decisions, in one file."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from enface.engine import Engine
from enface.errors import BadArgumentError, EnfaceError, NoSuchPersonError, NoSuchPhotoError
from enface.faces.face import Source
from enface.gallery.consent import refuse_expired
from enface.gallery.gallery import Gallery, gallery_or_empty
from enface.gallery.identification import Identifier
from enface.gallery.names import clean_name, refuse_invisible
from enface.imaging.folders import media_in
from enface.json_lines import MethodName
from enface.library.face_records import FaceRecord
from enface.library.finding import Found, best_of_each_file, matching
from enface.library.group_names import NAMING_SHARE, NameOf, face_namer, name_groups
from enface.library.grouping import GroupedFace, Grouping
from enface.library.regrouping import regroup
from enface.library.scanning import scan
from enface.recognition.calibration import DEFAULT_RATE, check_rate
from enface.recognition.decision import AnyMatch
from enface.recognition.normalisation import TERMS
from enface.recognition.recogniser import Recogniser
from enface.storage.index import IndexStore, Table
from enface.support.arguments import checked_count, checked_path, checked_paths
from enface.support.arrays import Floats, Mask
from enface.support.text import name_key

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Numbers = int | Iterable[int]


class Index:
    """Remembers the faces of a photo library in a file, which the first `update` makes. Threads may share one.

    With a `gallery`, groups get the names that it knows, and its engine does the work. Faces go by the `id` that
    `group` and `find` give them, and groups by their `number`.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, gallery: Gallery | None = None, engine: Engine | None = None
    ) -> None:
        if str(file := checked_path(path, "the index's path")).startswith(("postgres:", "postgresql:", ":memory:")):
            raise BadArgumentError("an index is a file; give its path")
        self.store, self._open = IndexStore(file.expanduser()), ExitStack()
        self.store.exists()  # which refuses any other kind of file
        self.gallery = self._open.enter_context(gallery_or_empty(gallery, engine))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Index({self.store.location!r})"

    def close(self) -> None:
        self.store.close()
        self._open.close()

    def update(self, paths: Paths) -> dict[Path, EnfaceError]:
        """Index these files and folders, and drop what is gone from them. Return each unreadable file's error."""
        given = checked_paths(paths)
        errors = self.scan(media := list(media_in(given)), given)
        return {media[index]: error for index, error in errors.items()}

    def group(self, paths: Paths | None = None, *, false_accept_rate: float = DEFAULT_RATE) -> Grouping:
        """Update these files and folders, and return their faces in the library's groups. With none, return all."""
        if paths is None:
            return self.grouping([Path(path) for path in sorted(self.store.files())], {}, false_accept_rate)
        media = list(media_in(given := checked_paths(paths)))
        return self.grouping(media, self.scan(media, given), false_accept_rate)

    def find(self, who: Source) -> list[Found]:
        """Return a person's files, the best match first. Text is a name, and all else a photo."""
        table = self.table()
        return best_of_each_file(self.store, table, *self._matching(table, who))

    def name(self, name: str, *, faces: Numbers = (), groups: Numbers = ()) -> int:
        """Decide that these faces and groups are this person, and return the person's group."""
        refuse_invisible(name := clean_name(name))
        with self._deciding():
            ids, numbers = self._faces(faces), self._groups(groups)
            if not (ids or numbers):
                raise BadArgumentError("give the faces or the groups that get the name")
            number = self.store.put_group(self.store.group_called(name) or next(iter(numbers), None), name)
            if numbers:
                self.store.absorb(numbers, number)
            self.store.decide(ids, "is", number)
        return number

    def merge(self, groups: Iterable[int], *, faces: Numbers = ()) -> int:
        """Decide that these groups and faces are one person. They become the first named group, or the first."""
        with self._deciding():
            ids, numbers, names = self._faces(faces), self._groups(groups), self.store.groups()
            if len(ids) + len(numbers) < 2:
                raise BadArgumentError("give at least two groups or faces that are one person")
            into = min(numbers, key=lambda number: names[number] is None, default=None) or self.store.put_group()
            self.store.absorb(numbers, into)
            self.store.decide(ids, "is", into)
        return into

    def deny(self, who: str | int, faces: Numbers) -> None:
        """Decide that these faces are not the person with this name, or of this group."""
        with self._deciding():
            ids = self._faces(faces)
            if isinstance(who, str):
                number = self.store.group_called(name := clean_name(who)) or self.store.put_group(None, name)
            else:
                [number] = self._groups(who)
                self._anchor(number, ids)
            self.store.decide(ids, "not", number)

    def ignore(self, faces: Numbers) -> None:
        """Leave these faces out of every result."""
        with self._deciding():
            self.store.decide(self._faces(faces), "ignored")

    def undo(self, faces: Numbers) -> None:
        """Take back every decision about these faces."""
        with self._deciding():
            self.store.decide(self._faces(faces), None)

    def forget(self, name: str) -> int:
        """Erase a person's name, and the faces that `find` gives for it, for good. Return how many those were."""
        table, name = self.table(), clean_name(name)
        ids = table.ids[self._matching(table, name, may_have_expired=True)[1]].tolist()
        self.store.erase_faces(ids, self.store.group_called(name))
        return len(ids)

    # The parts that the command and the server are built from.

    def scan(self, media: Sequence[Path], given: Sequence[Path] = ()) -> dict[int, EnfaceError]:
        """Index these files, which are all that `given` holds. Return the errors by the files' indices."""
        if self.gallery.engine.settings.landmarks:
            raise BadArgumentError("an index holds the faces that enface finds, and can't use your own landmarks")
        paths, roots = [*map(_absolute, media)], [_absolute(each) for each in given if os.path.isdir(each)]  # noqa: PTH112
        errors = scan(self.store, self.gallery.engine, paths, roots)
        return {index: errors[path] for index, path in enumerate(paths) if path in errors}

    def table(self) -> Table:
        """Return all the faces, measured by today's model and grouped."""
        recogniser = self._recogniser
        if outdated := [path for path in self.store.outdated(recogniser.model) if os.path.isfile(path)]:  # noqa: PTH113
            self.scan(outdated)
        if self.store.pending()[0]:
            with self.store.writing():
                regroup(self.store, recogniser)
        return self.store.table(recogniser.model, recogniser.method.size + TERMS)

    def names(self, table: Table, wanted: Collection[int], rate: float = DEFAULT_RATE) -> tuple[dict[int, str], NameOf]:
        """Return these groups' names, the user's or else the gallery's, and what names a row that is in no group.

        Faces that can't share a name from the gallery leave their groups in the table.
        """
        check_rate(rate)
        search, own = self.gallery.search(MethodName.fusion), self.store.groups()
        names, members = (
            {number: name for number in wanted if (name := own.get(number))},
            defaultdict[int, list[int]](list),
        )
        if not len(self.gallery):
            return names, lambda row: None
        search.check(NAMING_SHARE * rate)
        for row in np.flatnonzero(np.isin(table.groups, [n for n in wanted if n and n not in names])).tolist():
            members[int(table.groups[row])].append(row)
        name_of = face_namer(search, rate, table.keys, lambda row: self.record(int(table.ids[row]))[1])
        known, doubtful = name_groups(search.recogniser, rate, members, table.keys, name_of)
        denied = {
            (each.face, name_key(own.get(each.about or 0) or ""))
            for each in self.store.decisions()
            if each.verdict == "not"
        }

        def unless_denied(row: int, name: str | None) -> str | None:
            return None if name and (table.ids[row], name_key(name)) in denied else name

        for number, name in known.items() if denied else ():
            doubtful |= {row for row in members[number] if not unless_denied(row, name)}
        table.groups[list(doubtful)] = 0
        return names | known, lambda row: unless_denied(row, name_of(row))

    def grouping(self, media: Sequence[Path], errors: dict[int, EnfaceError], rate: float = DEFAULT_RATE) -> Grouping:
        table = self.table()
        with self.store.reading():
            ignored = {each.face for each in self.store.decisions() if each.verdict == "ignored"}
            faces = [
                (index, face.id, face.numbers, face.group or 0)
                for index, path in enumerate(media)
                for face in self.store.faces_of(_absolute(path))
                if index not in errors and face.id not in ignored
            ]
        wanted = {face for _, face, _, _ in faces}
        names, name_of = self.names(table, {each[-1] for each in faces}, rate)
        rows = table.rows_of(wanted).tolist()
        numbers = dict(zip(table.ids[rows].tolist(), table.groups[rows].tolist(), strict=True))
        alone = {int(table.ids[row]): name_of(row) for row in rows if not table.groups[row]}
        del table, name_of
        grouped = (
            GroupedFace(
                **FaceRecord.unpacked(packed).fields(),
                photo=index,
                group=numbers.get(face) or None,
                name=alone.get(face) or names.get(numbers.get(face, 0)),
                id=face,
            )
            for index, face, packed, _ in faces
        )
        return Grouping.of(grouped, errors, media, self.gallery.engine)

    def matches(self, identifier: Identifier, paths: Iterable[Path]) -> Iterator[list[AnyMatch]]:
        """Yield what `identify` gives for each indexed photo, but for what has been decided otherwise."""
        names, decided = self.store.groups(), defaultdict[int | None, list[tuple[str, str | None]]](list)
        for each in self.store.decisions():
            decided[each.face].append((each.verdict, names.get(each.about or 0)))
        for path in paths:
            faces = [face for face in self.store.faces_of(_absolute(path)) if ("ignored", None) not in decided[face.id]]
            records = [FaceRecord.unpacked(face.numbers) for face in faces]
            matches = identifier.by_keys(records, [np.frombuffer(face.key, "<f4") for face in faces])
            yield [_as_decided(match, decided[face.id]) for face, match in zip(faces, matches, strict=True)]

    def members(self, groups: Numbers) -> list[int]:
        return self.store.members(self._groups(groups))

    def knows(self, name: str) -> bool:
        """Return whether the user has given anyone this name."""
        return self.store.exists() and self.store.group_called(clean_name(name)) is not None

    def record(self, face: int) -> tuple[Path, FaceRecord]:
        path, stored = self.store.faces(self._faces(face))[face]
        return Path(path), FaceRecord.unpacked(stored.numbers)

    @property
    def _recogniser(self) -> Recogniser:
        return self.gallery.search(MethodName.fusion).recogniser

    def _matching(self, table: Table, who: Source, may_have_expired: bool = False) -> tuple[Floats, Mask]:
        recogniser = self._recogniser
        if not isinstance(who, str):
            return matching(
                self.store,
                recogniser,
                table,
                recogniser.template([self.gallery.engine.subjects.face_of(who)]).keys,
                None,
            )
        own, keys = self.store.group_called(name := clean_name(who)), []
        confirmed = table.rows_of(
            each.face for each in self.store.decisions() if (each.verdict, each.about) == ("is", own)
        )
        if len(confirmed):
            keys.append(recogniser.normalisation.as_person_keys(table.keys[confirmed].mean(axis=0, keepdims=True)))
        if self.gallery.store.exists() and (record := self.gallery.store.record(name)):
            if not may_have_expired:
                refuse_expired(record.person)
            template = self.gallery.search(MethodName.fusion).template_of(name) or recogniser.template(record.faces())
            keys.append(template.keys)
        if not (keys or own):
            raise NoSuchPersonError(f"nobody is called {name}, in the index or in the gallery")
        return matching(self.store, recogniser, table, np.vstack(keys or [0 * table.keys[:1]]), own)

    def _deciding(self) -> AbstractContextManager[object]:
        if not self.store.exists():
            raise self.store.missing()
        return self.store.writing()

    def _anchor(self, group: int, leaving: Sequence[int]) -> None:
        """Tie a group's number to its most typical face, or "not this group" could come to mean someone else."""
        staying = self.store.faces(set(self.store.members([group])) - set(leaving))
        if staying and not any((each.verdict, each.about) == ("is", group) for each in self.store.decisions()):
            keys = np.array([np.frombuffer(face.key, "<f4")[:-TERMS] for _, face in staying.values()])
            self.store.decide([[*staying][int((keys @ keys.mean(axis=0)).argmax())]], "is", group)

    def _faces(self, faces: Numbers) -> list[int]:
        ids = _counts(faces, "a face's id")
        if missing := set(ids) - self.store.faces(ids).keys():
            raise NoSuchPhotoError(f"the index has no face {min(missing)}")
        return ids

    def _groups(self, groups: Numbers) -> list[int]:
        numbers = _counts(groups, "a group's number")
        if missing := set(numbers) - self.store.groups().keys():
            raise NoSuchPersonError(f"the index has no group {min(missing)}")
        return numbers


def _counts(numbers: Numbers, what: str) -> list[int]:
    return [
        *dict.fromkeys(checked_count(each, what) for each in (numbers if isinstance(numbers, Iterable) else [numbers]))
    ]


def _absolute(path: Path) -> str:
    return os.path.abspath(path)  # noqa: PTH100 - unlike Path.absolute, it takes out ".."


def _as_decided(match: AnyMatch, decisions: Sequence[tuple[str, str | None]]) -> AnyMatch:
    denied = {name_key(name) for verdict, name in decisions if verdict == "not" and name}
    if denied:
        match = replace(match, candidates=tuple(each for each in match.candidates if name_key(each.name) not in denied))
    if name := next((name for verdict, name in decisions if verdict == "is"), None):
        return replace(
            match, name=name, reason=None, score=next((c.score for c in match.candidates if c.name == name), None)
        )
    is_denied = name_key(match.name) in denied if match.name else bool(denied)
    return replace(match, name=None, reason="denied") if is_denied else match
