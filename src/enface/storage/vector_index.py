"""Search keys in memory. At 100,000 people one matrix product over them all takes a few ms, and misses nobody."""

from collections.abc import Sequence

import numpy as np

from enface.arrays import Floats, Indices


class VectorIndex:
    def __init__(self, width: int) -> None:
        self._ids: Indices = np.zeros(0, np.int64)
        self._keys: Floats = np.zeros((0, width), np.float32)

    @property
    def last_id(self) -> int:
        return int(self._ids[-1]) if len(self._ids) else 0

    def extend(self, ids: Sequence[int], keys: Floats) -> None:
        held, needed = len(self._ids), len(self._ids) + len(ids)
        if needed > len(self._keys):  # with room to spare, so that one more person copies nothing
            grown = np.empty((needed + needed // 4, keys.shape[1]), np.float32)
            grown[:held] = self._keys[:held]
            self._keys = grown
        self._keys[held:needed] = keys
        self._ids = np.append(self._ids, ids)

    def nearest(self, key: Floats, count: int) -> list[int]:
        ids = self._ids
        if len(ids) > count:
            ids = ids[np.argpartition(self._keys[: len(ids)] @ key.astype(np.float32), -count)[-count:]]
        return sorted(set(ids.tolist()))
