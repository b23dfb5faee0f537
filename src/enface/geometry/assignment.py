"""The linear assignment problem."""

import numpy as np

from enface.support.arrays import Floats


def best_pairs(gains: Floats) -> list[tuple[int, int]]:
    """Pair rows with columns, each at most once, for the largest sum of gains. Only a positive gain makes a pair."""
    rows, columns = np.nonzero(gains > 0)
    is_contested = len(set(rows)) < len(rows) or len(set(columns)) < len(columns)
    if is_contested:  # it seldom is, and the import takes as long as a hundred frames
        from scipy.optimize import linear_sum_assignment

        rows, columns = linear_sum_assignment(np.maximum(gains, 0), maximize=True)
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return [(row, column) for row, column in pairs if gains[row, column] > 0]
