"""Noting which of a gallery's people each face is.

By that, their faces can be erased after the gallery has forgotten them, and are spared when someone else's are.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from enface.library.catalogue import Catalogue
from enface.library.finding import Subject, outdone, template_keys, thresholds
from enface.recognition.clustering import BLOCK_SCORES
from enface.storage.index import NOT_LOOKED_AT
from enface.storage.records import name_digest
from enface.support.arrays import Floats, Indices


def recognise(catalogue: Catalogue, only_new: bool) -> None:
    """Store each face's `known_as`. One that is known as somebody whom this gallery lacks stays theirs."""
    table = catalogue.table
    is_new = table.known_as == NOT_LOOKED_AT
    is_open = (
        is_new if only_new else table.is_current & np.isin(table.known_as, [NOT_LOOKED_AT, 0, *catalogue.enrolled_ids])
    )
    known_as = np.where(is_open | is_new, 0, table.known_as)
    rows = np.flatnonzero(is_open | np.isin(table.groups, table.groups[is_open & (table.groups > 0)]))
    rows = rows[table.is_current[rows]]
    if len(rows) and catalogue.enrolled:
        enrolled = list(catalogue.enrolled.items())
        current = catalogue.templates
        names = [person.name for _, person in enrolled]
        templates = [current[name].keys if name in current else template_keys(catalogue, name) for name in names]
        found = np.zeros_like(known_as)
        found[rows] = _recognised(catalogue, rows, templates)
        for number in np.unique(found[found > 0]).tolist():
            lasting_id, person = enrolled[number - 1]
            held = catalogue.store.people.linked_to(lasting_id, person.name)
            if person.expired:
                catalogue.store.people.rename(held, None, name_digest(person.name))
            subject = Subject.of(catalogue, [held])
            is_theirs = found == number
            is_eligible = (is_theirs | (known_as == held)) & ~catalogue.is_decided_otherwise([held], subject.groups)
            is_said = np.isin(catalogue.said, list(subject.groups))
            theirs = np.flatnonzero(is_theirs & is_eligible)
            is_theirs[outdone(catalogue, table.groups, theirs, templates[number - 1], is_eligible, is_said)] = False
            known_as[is_theirs & is_open] = held
    has_changed = known_as != table.known_as
    catalogue.store.set_known_as(table.ids[has_changed], known_as[has_changed])


def _recognised(catalogue: Catalogue, rows: Indices, templates: Sequence[Floats]) -> Indices:
    """Return the number of each row's template, from 1, or 0. A profile that doesn't match alone goes by its group."""
    of_faces, of_groups = thresholds(catalogue)
    keys = catalogue.table.keys
    groups = catalogue.table.groups[rows]
    nearest, scores = nearest_templates(keys, rows, templates)
    is_sure = scores >= of_faces

    numbers, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    shares = csr_array(((1 / sizes[places]).astype(np.float32), (places, rows)), (len(numbers), len(keys)))
    by_group, group_scores = nearest_templates(shares @ keys, np.arange(len(numbers)), templates)
    by_group[(group_scores < of_groups) | (numbers == 0)] = 0

    # After a wrong merge a group has two people, and each of its faces is then the nearer one's.
    pairs = groups << 32 | nearest
    is_sure |= (by_group[places] > 0) & np.isin(pairs, pairs[is_sure])
    return np.where(is_sure, nearest, by_group[places])


def nearest_templates(keys: Floats, rows: Indices, templates: Sequence[Floats]) -> tuple[Indices, Floats]:
    """Return the number of each row's nearest template, from 1, and its score."""
    people = np.vstack(templates).T
    owners = np.repeat(np.arange(1, len(templates) + 1), [len(each) for each in templates])
    nearest = []
    best = []
    for block in np.array_split(rows, len(rows) * max(people.shape) // BLOCK_SCORES + 1):
        scores = keys[block] @ people
        nearest.append(owners[scores.argmax(axis=1)])
        best.append(scores.max(axis=1))
    return np.concatenate(nearest), np.concatenate(best)
