"""Erasing one person from an index, and nobody else."""

from dataclasses import dataclass, replace

import numpy as np

from enface.errors import NoSuchPersonError
from enface.library.catalogue import Catalogue
from enface.library.finding import Subject, match, template_keys
from enface.library.regrouping import regroup
from enface.library.shots import shots_for
from enface.library.verdicts import Denial, Verdicts
from enface.storage.index_people import IndexedPerson
from enface.storage.records import name_digest

# The gallery keeps nothing of those who have left it by which an index could know their faces.
NAME_THEM_FIRST = "if the index still has faces of theirs, give those the name, and forget it again"


@dataclass(frozen=True)
class Erasure:
    """The faces that forgetting someone takes, and those that it leaves though they might seem to be theirs."""

    faces: list[int]  # the likeliest first
    said_otherwise: int = 0  # faces like theirs that the user said aren't
    known_as_others: int = 0  # faces in their group that the gallery recognises as somebody else
    namesakes: int = 0  # other people in the index who have their name
    is_enrolled_elsewhere: bool = False  # the index knew them in a gallery that isn't this one


def person_to_forget(catalogue: Catalogue, name: str) -> Subject | None:
    """Return the one person whom a name means: the gallery's with exactly that name, or else the index's."""
    digest = name_digest(name)
    called = _unenrolled_called(catalogue, digest)
    with_faces = [person for person in called if _has_faces(catalogue, person)]
    people = [person for person in called if person not in with_faces]  # only the name is left of these
    template = None
    if lasting_id := catalogue.lasting_ids.get(name):
        people += [person for person in catalogue.people.values() if lasting_id in person.links]
        template = template_keys(catalogue, name)
    elif with_faces:
        people.append(min(with_faces, key=lambda person: (person.name != name, not person.links)))
    elif not people:
        return None
    return replace(Subject.of(catalogue, [person.id for person in people], template), name_digest=digest)


def nobody_to_forget(catalogue: Catalogue, name: str) -> NoSuchPersonError:
    if lasting_id := catalogue.lasting_id_of(name):
        return NoSuchPersonError(
            f"nobody is called {name}, but somebody is called {catalogue.enrolled[lasting_id].name}"
        )
    return NoSuchPersonError(f"nobody is called {name}, in the index or in the gallery; {NAME_THEM_FIRST}")


def erasure_of(catalogue: Catalogue, subject: Subject) -> Erasure:
    matched = match(catalogue, subject)
    is_spared = matched.is_disputed | catalogue.is_decided_otherwise(subject.people, subject.groups)
    rows = np.flatnonzero(catalogue.with_tracks(matched.is_theirs & ~is_spared) & ~is_spared)
    rows = rows[np.argsort(-matched.scores[rows], kind="stable")]
    others = [each for each in _unenrolled_called(catalogue, subject.name_digest) if each.id not in subject.people]
    links = {link for person in subject.people for link in catalogue.people[person].links}
    return Erasure(
        faces=catalogue.table.ids[rows].tolist(),
        said_otherwise=int(matched.is_said_otherwise.sum()),
        known_as_others=int(matched.is_disputed.sum()),
        namesakes=sum(_has_faces(catalogue, person) for person in others),
        is_enrolled_elsewhere=bool(links - catalogue.enrolled.keys() - catalogue.departures.keys()),
    )


def erase(catalogue: Catalogue, subject: Subject) -> Erasure:
    """Erase the faces, and the person with every name that they have had. No earlier decision can be undone then."""
    store = catalogue.store
    table = catalogue.table
    erasure = erasure_of(catalogue, subject)
    is_erased = np.isin(table.ids, erasure.faces)
    with store.writing():
        verdicts = Verdicts.of(store.log.decisions())
        said = {shot for group in subject.groups for shot in verdicts.shots_of.get(group, ())}
        away = said - set(table.shots.tolist())
        shots = [*shots_for(store, table, is_erased), *away]
        store.shots.erase(shots)

        verdicts.clear(shots)
        for group in subject.groups:
            verdicts.dissolve(group)
        for shot, denials in list(verdicts.denials.items()):
            verdicts.set_denials(shot, [_without(subject, denial, catalogue) for denial in denials])
        store.log.replace(verdicts.as_decisions())
        store.people.remove(subject.people)
        drop_unused(catalogue)

        staying = table.ids[np.isin(table.groups, list(subject.groups)) & ~is_erased]
        store.set_groups(staying, np.zeros_like(staying))
        store.unsettle(staying)
        regroup(store, catalogue.recogniser, groups_stand=True)
    return erasure


def drop_unused(catalogue: Catalogue) -> None:
    """Drop the names and the shots that the log no longer mentions."""
    store = catalogue.store
    store.shots.keep_only({shot for decision in store.log.decisions() for shot in decision.shots})
    store.people.remove_unused()


def _unenrolled_called(catalogue: Catalogue, digest: bytes) -> list[IndexedPerson]:
    called = [person for person in catalogue.people.values() if person.name_digest == digest]
    return [person for person in called if person.id not in catalogue.enrolled_ids]


def _has_faces(catalogue: Catalogue, person: IndexedPerson) -> bool:
    return bool(catalogue.verdicts.group_of_person(person.id)) or person.id in catalogue.table.known_as


def _without(subject: Subject, denial: Denial, catalogue: Catalogue) -> Denial:
    person = 0 if denial.person in subject.people else denial.person
    if denial.group not in subject.groups:
        return Denial(denial.group, person)
    is_former_name = person and not (catalogue.people[person].links or catalogue.verdicts.group_of_person(person))
    return Denial(0, 0 if is_former_name else person)
