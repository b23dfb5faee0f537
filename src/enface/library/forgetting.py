"""Erasing one person from an index, and nobody else."""

from dataclasses import dataclass

import numpy as np

from enface.library.catalogue import Catalogue
from enface.library.finding import Subject, match
from enface.library.regrouping import regroup
from enface.library.shots import shots_for
from enface.library.verdicts import Denial, Verdicts


@dataclass(frozen=True)
class Erasure:
    """The faces that forgetting someone takes, and those that it leaves though they might seem to be theirs."""

    faces: list[int]  # the likeliest first
    said_otherwise: int = 0  # faces like theirs that the user said aren't
    known_as_others: int = 0  # faces in their group that the gallery recognises as somebody else


def erasure_of(catalogue: Catalogue, subject: Subject) -> Erasure:
    matched = match(catalogue, subject)
    is_spared = matched.is_disputed | catalogue.is_decided_otherwise(subject.people, subject.groups)
    rows = np.flatnonzero(catalogue.with_tracks(matched.is_theirs & ~is_spared) & ~is_spared)
    rows = rows[np.argsort(-matched.scores[rows], kind="stable")]
    faces = catalogue.table.ids[rows].tolist()
    return Erasure(faces, int(matched.is_said_otherwise.sum()), int(matched.is_disputed.sum()))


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


def _without(subject: Subject, denial: Denial, catalogue: Catalogue) -> Denial:
    person = 0 if denial.person in subject.people else denial.person
    if denial.group not in subject.groups:
        return Denial(denial.group, person)
    is_former_name = person and not (catalogue.people[person].links or catalogue.verdicts.group_of_person(person))
    return Denial(0, 0 if is_former_name else person)
