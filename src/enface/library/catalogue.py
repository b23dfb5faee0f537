"""An index at one moment: its faces, its people, and what has been decided, as arrays over the faces' rows."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from enface.errors import NoSuchPhotoError
from enface.gallery.gallery import Gallery
from enface.gallery.search import Search
from enface.json_lines import MethodName
from enface.library.face_records import FaceRecord
from enface.library.verdicts import Verdicts
from enface.recognition.method import Template
from enface.recognition.normalisation import TERMS
from enface.recognition.recogniser import Recogniser
from enface.storage.index import IndexStore, Table
from enface.storage.index_people import IndexedPerson
from enface.storage.index_shots import Sighting
from enface.storage.records import Departure, Person, name_digest
from enface.support.arrays import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Catalogue:
    store: IndexStore
    gallery: Gallery
    recogniser: Recogniser
    table: Table
    verdicts: Verdicts
    people: dict[int, IndexedPerson]

    @classmethod
    def read(cls, store: IndexStore, gallery: Gallery) -> "Catalogue":
        recogniser = gallery.search(MethodName.fusion).recogniser
        with store.reading():
            table = store.table(recogniser.model, recogniser.method.size + TERMS)
            return cls(store, gallery, recogniser, table, Verdicts.of(store.log.decisions()), store.people.all())

    @property
    def search(self) -> Search:
        return self.gallery.search(MethodName.fusion)

    @cached_property
    def enrolled(self) -> dict[str, Person]:
        """The gallery's people by their lasting ids, with those who have expired and are not yet erased."""
        return self.gallery.store.by_lasting_id() if self.gallery.store.exists() else {}

    @cached_property
    def lasting_ids(self) -> dict[str, str]:
        """Those of the gallery's people, by their exact names."""
        return {person.name: lasting_id for lasting_id, person in self.enrolled.items()}

    @cached_property
    def enrolled_ids(self) -> set[int]:
        """The index's people whom this gallery has."""
        return {person.id for person in self.people.values() if any(link in self.enrolled for link in person.links)}

    @cached_property
    def departures(self) -> dict[str, Departure]:
        return self.gallery.store.departures() if self.gallery.store.exists() else {}

    @cached_property
    def templates(self) -> dict[str, Template]:
        """Those of everyone who may be named, read at once."""
        names = [person.name for person in self.enrolled.values() if not person.expired]
        stored = self.gallery.store.templates(self.recogniser.model) if names else {}
        return {name: template for name in names if (template := stored.get(name) or self.search.template_of(name))}

    @cached_property
    def said(self) -> Indices:
        """The group that the user put each face in, or 0."""
        return looked_up(self.verdicts.group_of, self.table.shots)

    @cached_property
    def is_ignored(self) -> Mask:
        return self.has_shot(self.verdicts.ignored)

    @cached_property
    def groups(self) -> Indices:
        """Each face's group as it is shown. An ignored face has none, and a group takes two faces or a decision."""
        groups = np.where(self.is_ignored, 0, self.table.groups)
        is_alone = np.bincount(groups, minlength=1)[groups] == 1
        return np.where(is_alone & ~np.isin(groups, list(self.verdicts.lasting_groups())), 0, groups)

    def has_shot(self, shots: Iterable[int]) -> Mask:
        return np.isin(self.table.shots, list(shots))

    def with_tracks(self, is_chosen: Mask) -> Mask:
        """Return these faces and the other views of their tracks."""
        tracks = self.table.whole_tracks
        return is_chosen | np.isin(tracks, tracks[is_chosen & (tracks > 0)])

    def name_of_group(self, group: int) -> str | None:
        """Return the name that the user gave."""
        person = self.verdicts.person_of.get(group)
        return self.people[person].name if person else None

    def denied_names(self, shot: int) -> set[bytes]:
        """Return the digests of the names that a shot was said not to have."""
        people = {each.person for each in self.verdicts.denials.get(shot, ())}
        people |= {self.verdicts.person_of.get(group, 0) for group in self.verdicts.denied_groups(shot)}
        return {self.people[person].name_digest for person in people if person}

    def lasting_id_of(self, name: str) -> str | None:
        """Return that of the gallery's person with this name, or else of the only one whose name reads like it."""
        if name in self.lasting_ids or not self.enrolled:
            return self.lasting_ids.get(name)
        alike = self.gallery.store.namesakes(name)
        return self.lasting_ids.get(alike[0]) if len(alike) == 1 else None

    def people_called(self, name: str) -> list[IndexedPerson]:
        """Return the index's people whom a name means: the gallery's first, and then those who have a group."""
        lasting_id = self.lasting_id_of(name)
        digest = name_digest(name)
        called = [
            person
            for person in self.people.values()
            if lasting_id in person.links or (person.name_digest == digest and person.id not in self.enrolled_ids)
        ]
        if lasting_id or any(person.name for person in called):  # a namesake who has expired isn't meant then
            called = [person for person in called if person.name or lasting_id in person.links]
        grouped = set(self.verdicts.person_of.values())
        return sorted(
            called, key=lambda each: (lasting_id not in each.links, each.id not in grouped, each.name != name)
        )

    def is_known_as_another(self, people: Collection[int]) -> Mask:
        """Return the faces that a gallery has recognised as anyone else, even if this one lacks them."""
        return (self.table.known_as > 0) & ~np.isin(self.table.known_as, list(people))

    def is_decided_otherwise(self, people: Collection[int], groups: Collection[int]) -> Mask:
        """Return the faces that were said not to be these people or of these groups, or are in another's group."""
        denying = (
            shot
            for shot, denials in self.verdicts.denials.items()
            if any(each.person in people or each.group in groups for each in denials)
        )
        others = [group for group in self.verdicts.person_of if group not in groups]
        is_own = np.isin(self.said, list(groups))
        return (self.has_shot(denying) | np.isin(self.table.groups, others)) & ~is_own

    def mean_key(self, is_chosen: Mask) -> Floats:
        """Return a person's key (1, D) for the mean of these faces, or no rows if none of them has a key."""
        keys = self.table.keys[is_chosen & self.table.is_current]
        return self.recogniser.normalisation.as_person_keys(keys.mean(axis=0, keepdims=True) if len(keys) else keys)

    def sightings_in(self, path: str) -> list[Sighting]:
        """Return where a file shows the faces that were decided on, or erased."""
        file = self.store.file_at(path)
        return self.store.shots.sightings(file.digest) if file else []

    def record(self, row: int) -> FaceRecord:
        return record_of(self.store, int(self.table.ids[row]))[1]


def record_of(store: IndexStore, face: int) -> tuple[Path, FaceRecord]:
    for path, stored in store.faces([face]).values():
        return Path(path), FaceRecord.unpacked(stored.numbers)
    raise NoSuchPhotoError(f"the index has no face {face}")


def looked_up(values: Mapping[int, int], keys: Indices) -> Indices:
    """Return each key's value, or 0. The keys are small, and none is negative."""
    table = np.zeros(max(int(keys.max(initial=0)), max(values, default=0)) + 1, int)
    table[list(values)] = list(values.values())
    return table[keys]
