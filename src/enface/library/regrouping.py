"""Grouping an index's faces again, so that decisions hold and groups keep their numbers."""

from collections import Counter
from dataclasses import replace

import numpy as np

from enface.library.grouping import by_picture, by_track
from enface.recognition.clustering import Known, cluster
from enface.recognition.normalisation import TERMS
from enface.recognition.recogniser import Recogniser
from enface.storage.index import IndexStore
from enface.support.arrays import Indices

# All the faces are grouped afresh while that is quick, and whenever there are this many times as many as the last time.
# In between, the groups stand and only new faces are placed.
QUICK_FACES, GROWTH = 10_000, 1.1


def regroup(store: IndexStore, recogniser: Recogniser) -> None:
    """Store the faces' groups. Call it within a transaction."""
    table = store.table(recogniser.model, recogniser.method.size + TERMS)
    people, is_used = np.zeros_like(table.ids), ~table.is_poor
    rows = dict(zip(table.ids.tolist(), range(len(table.ids)), strict=True))
    decisions = [(rows[each.face], each) for each in store.decisions() if each.face in rows]
    for row, each in decisions:
        if each.verdict != "not":
            people[row], is_used[row] = each.about or 0, each.verdict == "is"
    used, places, clustered = np.flatnonzero(is_used), np.cumsum(is_used) - 1, store.pending()[1]
    is_afresh = len(used) <= QUICK_FACES or len(used) >= GROWTH * clustered
    denials = [(int(places[row]), each.about or 0) for row, each in decisions if each.verdict == "not" and is_used[row]]
    together = by_track(table.files, table.tracks)
    together = together if is_afresh else np.where(table.groups, table.groups, together)
    together[[row for row, _ in decisions]] = 0
    known = Known(
        np.where(people, people, together)[used], people[used], denials, None if is_afresh else ~table.is_new[used]
    )
    table = replace(table, keys=table.keys[used])  # the keys are most of the memory, so they aren't held twice
    labels = cluster(recogniser, table.keys, by_picture(table.files, table.frames)[used], known)
    groups = np.zeros_like(table.ids)
    groups[used] = _numbered(store, labels, people[used], table.groups[used])
    moved = np.flatnonzero(groups != table.groups)
    store.set_groups(
        zip(table.ids[moved].tolist(), groups[moved].tolist(), strict=True), len(used) if is_afresh else clustered
    )


def _numbered(store: IndexStore, labels: Indices, people: Indices, before: Indices) -> Indices:
    """Return each face's group. A number goes to the cluster that was decided to have it, or else has most of it."""
    sizes = np.bincount(labels)
    numbers = np.zeros_like(sizes)
    numbers[labels[people > 0]] = people[people > 0]
    taken = {0, *people.tolist(), *(number for number, name in store.groups().items() if name)}
    for (label, number), _ in Counter(zip(labels.tolist(), before.tolist(), strict=True)).most_common():
        if number not in taken and not numbers[label] and sizes[label] > 1:
            numbers[label] = number
            taken.add(number)
    for label in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)]:
        numbers[label] = numbers[label] or store.put_group()
    return numbers[labels]
