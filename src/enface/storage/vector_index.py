"""Search keys in memory. One matrix product over them all is quick enough for 100,000 people, and misses nobody."""

from collections.abc import Sequence

import numpy as np

from enface.support.arrays import Floats, Indices


class VectorIndex:
    """One model's search keys, by template. One thread may extend it while others search."""

    def __init__(self, width: int) -> None:
        self._keys: Floats = np.zeros((0, width), np.float32)
        # The templates' ids; the row at which each one's keys start, and then the number of rows.
        self._templates: tuple[Indices, Indices] = np.zeros(0, np.int64), np.zeros(1, np.int64)

    @property
    def last_id(self) -> int:
        ids, _ = self._templates
        return int(ids[-1]) if len(ids) else 0

    def extend(self, ids: Sequence[int], keys: Sequence[Floats]) -> None:
        """Add templates in the order of their ids, each with its keys (rows, width)."""
        held_ids, bounds = self._templates
        ends = bounds[-1] + np.cumsum([len(each) for each in keys])
        held, needed = bounds[-1], ends[-1]
        if needed > len(self._keys):  # with room to spare, so that one more person copies nothing
            grown = np.empty((needed + needed // 4, self._keys.shape[1]), np.float32)
            grown[:held] = self._keys[:held]
            self._keys = grown
        np.concatenate(keys, out=self._keys[held:needed])
        self._templates = np.append(held_ids, ids), np.append(bounds, ends)

    def nearest(self, key: Floats, count: int) -> list[int]:
        """Return the ids of the `count` templates whose best keys have the largest dot product with `key`."""
        ids, bounds = self._templates
        if len(ids) > count:
            best = np.maximum.reduceat(self._keys[: bounds[-1]] @ key.astype(np.float32), bounds[:-1])
            ids = ids[np.argpartition(best, -count)[-count:]]
        return sorted(ids.tolist())
