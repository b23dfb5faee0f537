"""Giving groups of faces the names that a gallery knows."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

from enface.gallery.search import Search
from enface.library.face_records import FaceRecord
from enface.recognition.recogniser import Recogniser
from enface.support.arrays import Floats

# A group takes the name that this share of its faces get. Each is asked at this share of the false-accept rate, so by
# Markov's inequality the rate holds for a stranger's group, however alike its faces are.
NAMING_SHARE, ASKED_FACES = 1 / 3, 12
NameOf = Callable[[int], str | None]


def face_namer(search: Search, rate: float, keys: Floats, record: Callable[[int], FaceRecord]) -> NameOf:
    """Return a function that gives the name that the gallery has for one row's face."""
    rate = NAMING_SHARE * rate
    is_likely = search.may_be_named(keys, rate)

    @cache
    def name_of(row: int) -> str | None:
        return search.rank_key(keys[row]).decide(record(row), rate, 1).name if is_likely[row] else None

    return name_of


def name_groups(
    recogniser: Recogniser, rate: float, groups: Mapping[int, Sequence[int]], keys: Floats, name_of: NameOf
) -> tuple[dict[int, str], set[int]]:
    """Return the names of groups of rows, and the rows that must leave their groups rather than share a name.

    Joining a group takes less than getting a name does. So a face stays in a named group only if the gallery names
    it too, or if it is as like the faces that the gallery names as a name needs.
    """
    names, vouching = dict[int, str](), dict[int, list[int]]()
    for number, rows in groups.items():
        asked = rows[:: -(-len(rows) // ASKED_FACES)]
        if name := group_name([name_of(row) for row in asked]):
            names[number], vouching[number] = name, [row for row in asked if name_of(row) == name]
    threshold, doubtful = recogniser.calibration.threshold(NAMING_SHARE * rate, len(names)), set[int]()
    for number, rows in vouching.items():
        scores = keys[groups[number]] @ recogniser.normalisation.as_person_keys(keys[rows]).mean(axis=0)
        doubtful |= {
            row for row in np.array(groups[number])[scores < threshold].tolist() if name_of(row) != names[number]
        }
    return names, doubtful


def group_name(names: Sequence[str | None]) -> str | None:
    """Return the one name that enough of a group's faces got, if there is just one."""
    enough = [name for name, count in Counter(names).items() if name and count >= NAMING_SHARE * len(names)]
    return enough[0] if len(enough) == 1 else None
