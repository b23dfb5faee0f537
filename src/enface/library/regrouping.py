"""Grouping an index's faces again, so that decisions hold and groups keep their numbers."""

from collections import Counter
from dataclasses import replace

import numpy as np

from enface.library.catalogue import looked_up
from enface.library.verdicts import Verdicts
from enface.recognition.clustering import Known, cluster
from enface.recognition.normalisation import TERMS
from enface.recognition.recogniser import Recogniser
from enface.storage.index import IndexStore, Table
from enface.storage.index_decisions import Decision
from enface.support.arrays import Indices, Mask

# All the faces are grouped afresh while that is quick, and whenever there are this many times as many as the last time.
# In between, the groups stand and only new faces are placed.
QUICK_FACES = 10_000
GROWTH = 1.1


def regroup(store: IndexStore, recogniser: Recogniser, groups_stand: bool = False, step: int | None = None) -> None:
    """Store the faces' groups. After a decision the `groups_stand`, so that it moves no face that it isn't about."""
    with store.writing():
        verdicts = Verdicts.of(store.log.decisions())
        table = store.table(recogniser.model, recogniser.method.size + TERMS)
        ids = table.ids.copy()  # a view would keep all the columns in memory
        stored = table.groups.copy()
        said = looked_up(verdicts.group_of, table.shots)
        groups = _as_decided(table, said, verdicts)
        is_used = table.is_current & (~table.is_poor | (said > 0))
        groups[table.is_current & ~is_used] = 0
        # The keys are most of the memory, so they aren't held twice.
        table = _part(replace(table, groups=groups), is_used)
        said = said[is_used]

        clustered = store.state().clustered
        if not groups_stand and (len(said) <= QUICK_FACES or len(said) >= GROWTH * clustered):
            labels = _afresh(recogniser, table, said, verdicts)
            clustered = len(said)
        else:
            standing = np.where(table.is_new, 0, table.groups)
            labels = _placed(recogniser, table, said, verdicts, np.where(said, said, standing), table.is_new)
        groups[is_used] = _numbered(store, labels, said, table.groups, verdicts)

        # "Not this group" must go on meaning the same faces when the group has become part of another.
        for vanished in verdicts.lasting_groups() - verdicts.shots_of.keys() - set(groups.tolist()):
            if heir := _commonest(groups[is_used][table.groups == vanished]):
                store.log.append([Decision("same", (), heir, whole_groups=[vanished])], step)
        has_moved = groups != stored
        store.set_groups(ids[has_moved], groups[has_moved])
        store.settle(clustered)


def _as_decided(table: Table, said: Indices, verdicts: Verdicts) -> Indices:
    """Return the stored groups, with each face where the decisions put it."""
    absorbed = looked_up(verdicts.absorbed, table.groups)
    groups = np.where(absorbed, absorbed, table.groups)
    for row in np.flatnonzero(np.isin(table.shots, list(verdicts.denials))):
        if groups[row] in verdicts.denied_groups(table.shots[row]):
            groups[row] = 0
    return np.where(said, said, groups)


def _afresh(recogniser: Recogniser, table: Table, said: Indices, verdicts: Verdicts) -> Indices:
    """Group the faces, and only then place those that were ignored or denied.

    A denied face would otherwise draw its nearest neighbours out of the group with it.
    """
    is_denying = np.isin(table.shots, list(verdicts.denials))
    is_late = is_denying | np.isin(said, said[is_denying & (said > 0)])
    is_late |= np.isin(table.shots, list(verdicts.ignored)) & (said == 0)
    early = _part(table, ~is_late) if is_late.any() else table
    people = said[~is_late]
    labels = cluster(
        recogniser, early.keys, early.pictures, Known(np.where(people, people, early.whole_tracks), people)
    )
    del early
    if not is_late.any():
        return labels
    starts = said.copy()
    starts[~is_late] = labels + 1 + said.max()
    return _placed(recogniser, table, said, verdicts, starts, is_late)


def _placed(
    recogniser: Recogniser, table: Table, said: Indices, verdicts: Verdicts, starts: Indices, is_new: Mask
) -> Indices:
    """Return labels in which the clusters of `starts` stand, and the new faces have found their places."""
    together = np.where(starts, starts, np.where(is_new, table.whole_tracks, 0))
    if not is_new.any():
        return np.unique(np.where(together, -together, np.arange(len(together))), return_inverse=True)[1]
    homes: dict[int, set[int]] = {}  # the clusters that each denied group's faces are in
    denials = []
    for row in np.flatnonzero(np.isin(table.shots, list(verdicts.denials))).tolist():
        for group in verdicts.denied_groups(table.shots[row]):
            if group not in homes:
                homes[group] = {_commonest(together[said == group]), _commonest(together[table.groups == group])}
            denials += [(row, home) for home in homes[group] if home]
    return cluster(recogniser, table.keys, table.pictures, Known(together, said, denials, ~is_new))


def _numbered(store: IndexStore, labels: Indices, said: Indices, before: Indices, verdicts: Verdicts) -> Indices:
    """Return each face's group. A number goes to the cluster that was decided to have it, or else has most of it."""
    sizes = np.bincount(labels)
    numbers = np.zeros_like(sizes)
    numbers[labels[said > 0]] = said[said > 0]
    taken = {0, *said.tolist()}
    lasting = verdicts.lasting_groups()
    for (label, number), _ in Counter(zip(labels.tolist(), before.tolist(), strict=True)).most_common():
        if number not in taken and not numbers[label] and (sizes[label] > 1 or number in lasting):
            numbers[label] = number
            taken.add(number)
    largest_first = np.argsort(-sizes, kind="stable")
    unnumbered = largest_first[(sizes[largest_first] > 1) & (numbers[largest_first] == 0)]
    numbers[unnumbered] = store.new_groups(len(unnumbered))
    return numbers[labels]


def _part(table: Table, is_kept: Mask) -> Table:
    return Table(**{name: getattr(table, name)[is_kept] for name in Table.__dataclass_fields__})


def _commonest(numbers: Indices) -> int:
    """Return the commonest number but 0, or else 0."""
    values, counts = np.unique(numbers[numbers > 0], return_counts=True)
    return int(values[counts.argmax()]) if len(values) else 0
