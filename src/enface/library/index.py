"""`Index`: a photo library's faces, their groups, and the user's decisions, in one file."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from enface.engine import Engine
from enface.errors import BadArgumentError, EnfaceError, ExpiredError, NoSuchPersonError, PhotoError, UnwritableError
from enface.faces.face import Source
from enface.gallery.consent import refuse_expired
from enface.gallery.gallery import Gallery, gallery_or_empty
from enface.gallery.names import clean_name
from enface.imaging.folders import media_in
from enface.json_lines import MethodName
from enface.library import deciding
from enface.library.browsing import IndexedPersonLine, people_in
from enface.library.catalogue import Catalogue
from enface.library.deciding import Action, Numbers, Outcome, Selection
from enface.library.finding import Found, Subject, files_showing
from enface.library.following import follow, is_behind
from enface.library.forgetting import Erasure, erase, erasure_of, nobody_to_forget, person_to_forget
from enface.library.grouping import Grouping
from enface.library.regrouping import regroup
from enface.library.scanning import prune, scan
from enface.library.verdicts import Verdicts
from enface.recognition.calibration import DEFAULT_RATE, check_rate
from enface.storage.index import IndexStore
from enface.storage.records import name_digest
from enface.support.arguments import checked_path, checked_paths, checked_text
from enface.support.text import counted

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Patterns = str | Iterable[str]
logger = logging.getLogger(__name__)


class Index:
    """Remembers the faces of a photo library in a file, which the first `update` makes. Threads may share one.

    With a `gallery`, groups get the names that it knows, its renames, merges, expiries and erasures reach the index,
    and its engine does the work. Faces go by the `id` that `group` and `find` give them, and groups by their `number`.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, gallery: Gallery | None = None, engine: Engine | None = None
    ) -> None:
        file = checked_path(path, "the index's path")
        if str(file).startswith(("postgres:", "postgresql:", ":memory:")):
            raise BadArgumentError("an index is a file; give its path")
        self._erased_with_gallery: dict[bytes, Erasure] = {}  # by the digest of the name
        with ExitStack() as opened:
            self.store = IndexStore.at(file.expanduser())
            opened.callback(self.store.close)
            exists = self.store.exists()  # which refuses any other kind of file
            self.gallery = opened.enter_context(gallery_or_empty(gallery, engine))
            if exists and is_behind(self.store, self.gallery):
                with suppress(UnwritableError):
                    self._keep_up(self.store)
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Index({self.store.location!r})"

    def close(self) -> None:
        self._opened.close()

    def update(self, paths: Paths, *, exclude: Patterns = ()) -> dict[Path, EnfaceError]:
        """Index these files and folders, and drop what is gone from them. Return each unreadable file's error."""
        given = checked_paths(paths)
        patterns = _patterns(exclude)
        media = list(media_in(given, exclude=patterns))
        errors = self.scan(media, given, exclude=patterns)
        if is_behind(self.store, self.gallery):
            self._keep_up(self.store)
        return {media[index]: error for index, error in errors.items()}

    def group(
        self, paths: Paths | None = None, *, exclude: Patterns = (), false_accept_rate: float = DEFAULT_RATE
    ) -> Grouping:
        """Update these files and folders, and return their faces in the library's groups. With none, return all."""
        check_rate(false_accept_rate)
        if paths is None:
            return self.grouping([Path(path) for path in sorted(self.store.files())], {}, false_accept_rate)
        given = checked_paths(paths)
        patterns = _patterns(exclude)
        media = list(media_in(given, exclude=patterns))
        return self.grouping(media, self.scan(media, given, exclude=patterns), false_accept_rate)

    def find(self, who: Source, *others: Source) -> list[Found]:
        """Return the files that show all these people, the best match first. Text is a name, and all else a photo."""
        catalogue = self.catalogue()
        subjects = []
        for place, each in enumerate((who, *others)):
            try:
                subjects.append(self._subject(catalogue, each))
            except PhotoError as error:  # without its remedy, since there is no picking a face here
                raise type(error)(str(error.about(each, place))) from error
        return files_showing(catalogue, subjects)

    def people(self) -> list[IndexedPersonLine]:
        """Return everyone who has a name here, be it the user's or the gallery's."""
        return people_in(self.catalogue())

    def name(self, name: str, *, faces: Numbers = (), groups: Numbers = ()) -> int:
        """Decide that these faces and groups are this person, and return the person's group."""
        return self.decide("is", faces, groups, checked_text(name, "a name")).group or 0

    def merge(self, groups: Iterable[int], *, faces: Numbers = ()) -> int:
        """Decide that these groups and faces are one person. They become the first named group, or the first."""
        return self.decide("same", faces, groups).group or 0

    def deny(self, who: str | int, faces: Numbers) -> None:
        """Decide that these faces are not the person with this name, or of this group."""
        if isinstance(who, str):
            self.decide("not", faces, name=who)
        else:
            self.decide("not", faces, groups=who)

    def ignore(self, faces: Numbers) -> None:
        """Leave these faces out of every result."""
        self.decide("ignore", faces)

    def undo(self, faces: Numbers | None = None) -> None:
        """Take back the last decision or, given some faces, every decision about them."""
        if faces is None:
            self.undo_last()
        else:
            self.decide("undo", faces)

    def forget(self, name: str) -> int:
        """Erase a person's name and faces from the index, for good. Return how many faces those were."""
        return len(self.erase(checked_text(name, "a name"), from_gallery=False).faces)

    # The parts that the command and the server are built from.

    def scan(
        self,
        media: Sequence[Path],
        given: Sequence[Path] = (),
        unread: Iterable[Path] = (),
        exclude: Sequence[str] = (),
    ) -> dict[int, EnfaceError]:
        """Index these files, which with the `unread` are all that `given` holds. Return the errors by their indices."""
        paths = [absolute(path) for path in media]
        errors = scan(self.store, self.gallery.engine, paths)
        prune(self.store, map(absolute, given), {*paths, *map(absolute, unread)}, errors, exclude)
        return {index: errors[path] for index, path in enumerate(paths) if path in errors}

    def catalogue(self) -> Catalogue:
        """Return the index up to date. One that can't be written to is brought up to date in memory."""
        store = self.store
        try:
            self._keep_up(store)
        except UnwritableError:
            store = store.copy_in_memory()
            self._keep_up(store)
        return Catalogue.read(store, self.gallery)

    def grouping(self, media: Sequence[Path], errors: dict[int, EnfaceError], rate: float = DEFAULT_RATE) -> Grouping:
        return Grouping.of(self.catalogue(), [absolute(path) for path in media], media, errors, rate)

    def decide(
        self, action: Action, faces: Numbers = (), groups: Numbers = (), name: str | None = None, only: bool = False
    ) -> Outcome:
        with self._changing() as catalogue:
            return deciding.decide(Selection(catalogue, faces, groups), action, name, only)

    def undo_last(self, step: int | None = None) -> Outcome:
        with self._changing() as catalogue:
            return deciding.undo_last(catalogue, step)

    def members(self, groups: Numbers) -> list[int]:
        catalogue = self.catalogue()
        faces: list[int] = catalogue.table.ids[Selection(catalogue, groups=groups).is_member].tolist()
        return faces

    def erasure(self, who: str | int) -> Erasure:
        """Return what `erase` would take. `who` is a name, or the number of a group."""
        catalogue = self.catalogue()
        return erasure_of(catalogue, self._to_erase(catalogue, who))

    def erase(self, who: str | int, from_gallery: bool = True) -> Erasure:
        """Erase a person from the index and the gallery, whichever has them, or the faces of a group."""
        with self._changing() as catalogue:
            if isinstance(who, str):
                return self._erase_person(catalogue, clean_name(who), from_gallery)
            return erase(catalogue, self._to_erase(catalogue, who))

    def knows(self, name: str) -> bool:
        """Return whether the user has given a group this name."""
        return self.given_name(name) is not None

    def given_name(self, name: str) -> str | None:
        """Return the name that the user has given a group, if this one reads like it."""
        if not self.store.exists():
            return None
        name = clean_name(name)
        digest = name_digest(name)
        with self.store.reading():
            people = self.store.people.all()
            named = Verdicts.of(self.store.log.decisions()).person_of.values()
        alike = [people[person].name for person in named if people[person].name_digest == digest]
        return name if name in alike else next(filter(None, alike), None)

    def _keep_up(self, store: IndexStore) -> None:
        """Measure again what an earlier model measured, group what is new, and follow the gallery."""
        recogniser = self.gallery.search(MethodName.fusion).recogniser
        outdated = [path for path in store.outdated(recogniser.model) if os.path.isfile(path)]  # noqa: PTH113
        if outdated:
            scan(store, self.gallery.engine, outdated)
        if store.state().has_new_faces:
            regroup(store, recogniser)
        if is_behind(store, self.gallery):
            erased = follow(store, self.gallery)
            if erased and store is self.store:
                self._erased_with_gallery |= erased
                faces = counted(sum(len(each.faces) for each in erased.values()), "face")
                people = counted(len(erased), "person", "people")
                logger.warning("%s lost %s, of %s whom the gallery has forgotten", store.location, faces, people)

    @contextmanager
    def _changing(self) -> Iterator[Catalogue]:
        self._keep_up(self.store)  # on its own, since it holds even if the change is refused
        with self.store.writing():
            yield Catalogue.read(self.store, self.gallery)

    def _subject(self, catalogue: Catalogue, who: Source) -> Subject:
        if not isinstance(who, str):
            face = self.gallery.engine.subjects.face_of(who)
            return Subject(template=catalogue.recogniser.template([face]).keys, is_anonymous=True)
        name = clean_name(who)
        people = catalogue.people_called(name)
        if lasting_id := catalogue.lasting_id_of(name):
            refuse_expired(catalogue.enrolled[lasting_id])
        elif people and not people[0].name:
            raise ExpiredError(f"{name} has expired; enrol them again with new consent")
        elif not any(person.links or catalogue.verdicts.group_of_person(person.id) for person in people):
            raise NoSuchPersonError(f"nobody is called {name}, in the index or in the gallery")
        return Subject.called(catalogue, name)

    def _erase_person(self, catalogue: Catalogue, name: str, from_gallery: bool) -> Erasure:
        is_enrolled = name in catalogue.lasting_ids
        is_in_gallery = is_enrolled or (self.gallery.store.exists() and self.gallery.store.lapse(name))
        erasure = self._erased_with_gallery.pop(name_digest(name), None)
        is_done = erasure and erasure.namesakes and not is_enrolled  # whoever still has the name wasn't meant
        if not is_done and (subject := person_to_forget(catalogue, name)):
            erasure = erase(catalogue, subject)
        elif not (erasure or is_in_gallery):
            raise nobody_to_forget(catalogue, name)
        if from_gallery and is_in_gallery:  # if this fails, the index's part is rolled back
            self.gallery.forget(name)
        return erasure or Erasure([])

    def _to_erase(self, catalogue: Catalogue, who: str | int) -> Subject:
        if isinstance(who, str):
            name = clean_name(who)
            if (subject := person_to_forget(catalogue, name)) is None:
                raise nobody_to_forget(catalogue, name)
            return subject
        [group] = Selection(catalogue, groups=who).groups
        person = catalogue.verdicts.person_of.get(group)
        return Subject([person] if person else [], [group])


def absolute(path: Path) -> str:
    """Return a path as an index holds it."""
    return os.path.abspath(path)  # noqa: PTH100 - unlike Path.absolute, it takes out ".."


def _patterns(exclude: Patterns) -> list[str]:
    patterns = [exclude] if isinstance(exclude, str) or not isinstance(exclude, Iterable) else exclude
    return [checked_text(each, "a pattern to exclude") for each in patterns]
