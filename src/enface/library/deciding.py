"""The user's actions on an index. Each is one step of its log, and can be undone."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from enface.errors import BadArgumentError, ExpiredError, NoSuchPersonError, NoSuchPhotoError
from enface.gallery.consent import refuse_expired
from enface.gallery.names import clean_name, refuse_invisible
from enface.library.catalogue import Catalogue
from enface.library.forgetting import drop_unused
from enface.library.group_names import names_for
from enface.library.regrouping import regroup
from enface.library.shots import shots_for
from enface.storage.index import IndexStore
from enface.storage.index_decisions import Decision
from enface.support.arguments import checked_count
from enface.support.arrays import Mask
from enface.support.text import counted, name_key

Action = Literal["is", "same", "not", "ignore", "restore", "undo"]
Numbers = int | Iterable[int]
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    step: int
    summary: str  # such as "naming 3 faces Ada"
    faces: int = 0  # that it was about
    followed: int = 0  # other faces that changed their group with them
    group: int | None = None  # that they are now in, after "is" and "same"
    name: str | None = None  # of the person whom it was about, as the gallery or the index spells it


class Selection:
    """The faces and the whole groups that an action is about, as the user sees them."""

    def __init__(self, catalogue: Catalogue, faces: Numbers = (), groups: Numbers = ()) -> None:
        table = catalogue.table
        self.catalogue = catalogue
        self.faces = _counts(faces, "a face's id")
        self.groups = _counts(groups, "a group's number")
        if missing := set(self.faces) - set(table.ids.tolist()):
            raise NoSuchPhotoError(f"the index has no face {min(missing)}")
        if missing := set(self.groups) - set(table.groups.tolist()) - catalogue.verdicts.lasting_groups():
            raise NoSuchPersonError(f"the index has no group {min(missing)}")
        self.is_picked = catalogue.with_tracks(np.isin(table.ids, self.faces))
        self.names = names_for(catalogue, self.is_picked | np.isin(catalogue.groups, self.groups))
        is_shown = np.isin(self.names.groups, self.groups)
        self.is_member = catalogue.with_tracks(is_shown) & ~self.is_picked & ~catalogue.is_ignored
        self.is_chosen = self.is_picked | self.is_member

    def shots(self, is_chosen: Mask) -> list[int]:
        return shots_for(self.catalogue.store, self.catalogue.table, is_chosen)


def decide(selection: Selection, action: Action, name: str | None = None, only: bool = False) -> Outcome:
    """Record an action, within the caller's transaction. "not" takes a name, or else the selection's one group.

    Naming some faces of an unnamed group lets the rest follow if they are alike, unless it is `only` about those.
    """
    if not (selection.faces or selection.groups):
        raise BadArgumentError("give the faces or the groups to decide on")
    group = None
    is_subject = selection.is_chosen
    is_unsettled = selection.is_picked
    match action:
        case "is" | "same":
            group, decisions = _joining(selection, _cleaned(name) if action == "is" else None, only)
        case "not" if name is not None:
            decisions = _denying_name(selection, _cleaned(name))
            is_unsettled = is_subject
        case "not":
            decisions = _denying_group(selection)
            is_subject = selection.is_picked
        case "ignore" | "restore":
            decisions = [Decision(action, selection.shots(is_subject))]
            is_unsettled = np.zeros_like(is_subject)
        case "undo":
            decisions = [Decision("clear", selection.shots(is_subject), whole_groups=selection.groups)]
            is_unsettled = is_subject

    catalogue = selection.catalogue
    store = catalogue.store
    table = catalogue.table
    is_subject = is_subject | catalogue.has_shot(shot for each in decisions for shot in each.shots)  # copies too
    step = store.log.begin_step()
    store.log.append(decisions, step)
    store.unsettle(table.ids[is_unsettled])
    regroup(store, catalogue.recogniser, groups_stand=True, step=step)
    has_moved = store.groups_of_faces() != table.groups
    store.log.end_step(step, table.ids[has_moved], table.groups[has_moved])
    followed = has_moved & ~is_subject & ~catalogue.is_ignored
    held_name = _name_in(store, decisions[-1]) if decisions else None
    return Outcome(step, summary_of(store, step), int(is_subject.sum()), int(followed.sum()), group, held_name)


def undo_last(catalogue: Catalogue, expected: int | None = None) -> Outcome:
    """Take back the last action, within the caller's transaction. With `expected`, only if it is that step."""
    store = catalogue.store
    if (step := store.log.last_step()) is None:
        raise BadArgumentError("there is no decision to take back; forgetting, and what came before it, can't be")
    if expected not in (None, step.id):
        raise BadArgumentError("something else was decided since, and would be taken back instead")
    outcome = Outcome(step.id, summary_of(store, step.id))
    store.log.drop_step(step.id)
    drop_unused(catalogue)
    store.set_groups(step.faces, step.groups_before)
    if step.revision != store.state().revision:  # the faces that have come since were placed by that decision
        ids = catalogue.table.ids
        store.unsettle(ids[ids > step.last_face])
        regroup(store, catalogue.recogniser, groups_stand=True)
    return outcome


def summary_of(store: IndexStore, step: int) -> str:
    """Return what a step did, as words that can follow "Undo"."""
    decisions = [each for each in store.log.decisions(step) if each.shots]
    if not decisions:
        return "a decision on no face"
    last = decisions[-1]
    faces = counted(store.count_faces({shot for each in decisions for shot in each.shots}), "face")
    name = _name_in(store, last)
    match last.verb:
        case "is" | "same":
            return f"calling {faces} {name}" if name else f"making {faces} one person"
        case "not":
            return f"taking {faces} out of {f'{name}’s group' if name else f'group {last.group}'}"
        case "ignore":
            return f"ignoring {faces}"
        case "restore":
            return f"no longer ignoring {faces}"
        case "clear":
            return f"clearing the decisions on {faces}"


def _name_in(store: IndexStore, decision: Decision) -> str | None:
    return store.people.all()[decision.person].name if decision.person else None


def _joining(selection: Selection, name: str | None, only: bool) -> tuple[int, list[Decision]]:
    catalogue = selection.catalogue
    verdicts = catalogue.verdicts
    if name:
        person = _person_called(catalogue, name, selection.groups)
        target = verdicts.group_of_person(person) or next(iter(selection.groups), 0)
    else:
        if len(selection.faces) + len(selection.groups) < 2:
            raise BadArgumentError("give at least two groups or faces that are one person")
        target = min(selection.groups, key=lambda group: catalogue.name_of_group(group) is None, default=0)
        person = verdicts.person_of.get(target, 0)
    target = target or catalogue.store.new_groups(1)[0]

    decisions = []
    members = selection.shots(selection.is_member)
    if selection.groups:
        decisions.append(Decision("same", members, target, person, selection.groups))
    shown = selection.names.groups
    for origin in np.unique(shown[selection.is_picked]).tolist():
        shots = selection.shots(selection.is_picked & (shown == origin))
        former = selection.names.of_groups.get(origin)
        has_another_name = former is not None and name_key(former) != name_key(name or "")
        if origin not in (0, target, *selection.groups) and (only or has_another_name):
            decisions.append(Decision("not", shots, origin))  # or the rest of that group would follow them
        decisions.append(Decision("is", shots, target, person))
    return target, decisions


def _denying_name(selection: Selection, name: str) -> list[Decision]:
    catalogue = selection.catalogue
    if not (catalogue.lasting_id_of(name) or catalogue.people_called(name)):
        logger.warning("nobody is called %s yet, so these faces keep their names; check the spelling", name)
    person = _person_called(catalogue, name)
    named = [group for group, shown in selection.names.of_groups.items() if name_key(shown) == name_key(name)]
    origins = np.where(np.isin(selection.names.groups, named), selection.names.groups, 0)
    own = catalogue.verdicts.group_of_person(person)
    return [
        Decision("not", selection.shots(selection.is_chosen & (origins == origin)), origin or own, person)
        for origin in np.unique(origins[selection.is_chosen]).tolist()
    ]


def _denying_group(selection: Selection) -> list[Decision]:
    if len(selection.groups) != 1 or not selection.faces:
        raise BadArgumentError("give the faces, and the name or the one group that they aren't")
    [group] = selection.groups
    person = selection.catalogue.verdicts.person_of.get(group, 0)
    if not person and (name := selection.names.of_groups.get(group)):
        person = _person_called(selection.catalogue, name)
    return [Decision("not", selection.shots(selection.is_picked), group, person)]


def _person_called(catalogue: Catalogue, name: str, renamed_groups: Sequence[int] = ()) -> int:
    """Return the gallery's person with this name, or else the index's own, who is added if there is none."""
    store = catalogue.store
    if lasting_id := catalogue.lasting_id_of(name):
        refuse_expired(catalogue.enrolled[lasting_id])
        return store.people.linked_to(lasting_id, catalogue.enrolled[lasting_id].name)
    person = next(iter(catalogue.people_called(name)), None)
    gallery = catalogue.gallery.store
    if (person and not person.name) or (gallery.exists() and gallery.lapse(name)):
        raise ExpiredError(f"{name} has expired; enrol them again with new consent, or forget them first")
    if person:
        is_renamed = person.name != name and catalogue.verdicts.group_of_person(person.id) in renamed_groups
        if person.links or not is_renamed:  # "Ada" may replace "ada"
            return person.id
    if not gallery.exists():
        store.set_gallery_state("")  # the gallery that is opened next may have them
    return store.people.add(name)


def _cleaned(name: str | None) -> str:
    name = clean_name("" if name is None else name)
    refuse_invisible(name)
    return name


def _counts(numbers: Numbers, what: str) -> list[int]:
    several = numbers if isinstance(numbers, Iterable) else [numbers]
    return list(dict.fromkeys(checked_count(each, what) for each in several))
