"""The linear assignment problem."""

import numpy as np

from enface.support.arrays import Floats


def best_pairs(gains: Floats) -> list[tuple[int, int]]:
    """Pair rows with columns, each at most once, for the largest sum of gains. Only a positive gain makes a pair."""
    if not gains.size:
        return []
    # Mostly no two rows want one column, or the reverse. That spares an import as long as a hundred frames.
    by_row = [(row, column) for row, column in enumerate(gains.argmax(axis=1).tolist()) if gains[row, column] > 0]
    by_column = [(row, column) for column, row in enumerate(gains.argmax(axis=0).tolist()) if gains[row, column] > 0]
    for pairs in (by_row, by_column):
        if len({row for row, _ in pairs}) == len({column for _, column in pairs}) == len(pairs):
            return pairs

    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(np.maximum(gains, 0), maximize=True)
    return [
        (row, column) for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if gains[row, column] > 0
    ]
