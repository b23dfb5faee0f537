"""The shortlist of a large gallery."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from enface.storage.vector_index import VectorIndex
from tests.storage.support import MODEL, WIDTH, add, nearest_names


def test_one_person_with_many_keys_takes_one_place(store):
    random = np.random.default_rng(0)
    probe = random.normal(size=WIDTH)
    keys = {str(number): random.normal(size=(3, WIDTH)) for number in range(40)}
    keys["many"] = probe + 0.3 * random.normal(size=(201, WIDTH))
    with store.writing():
        for name, each in keys.items():
            add(store, name, keys=each, picture_bytes=10)
    best = sorted(keys, key=lambda name: -(keys[name] @ probe).max())
    assert len(store.nearest(MODEL, probe, 5)) == 5
    assert nearest_names(store, probe, 5) == set(best[:5])
    assert nearest_names(store, probe, 100) == set(keys)


@given(st.lists(st.lists(st.integers(1, 6), min_size=1, max_size=8), max_size=5), st.integers(1, 12))
def test_the_index_agrees_with_scoring_everyone(batches, count):
    random, index, keys = np.random.default_rng(0), VectorIndex(4), {}
    for batch in batches:
        added = {2 * (len(keys) + place) + 1: random.normal(size=(rows, 4)) for place, rows in enumerate(batch)}
        index.extend(list(added), list(added.values()))
        keys |= added
    probe = random.normal(size=4)
    assert index.nearest(probe, count) == sorted(sorted(keys, key=lambda each: -(keys[each] @ probe).max())[:count])
