"""Average linkage, for sets small enough that every pair's distance can be held."""

import numpy as np

from enface.support.arrays import Floats, Indices


def average_linkage(distances: Floats, limit: float) -> Indices:
    """Return a number for each item's group. Groups join while the mean distance between them is within `limit`.

    `distances` has one for each pair, in the order of SciPy's `pdist`.
    """
    if distances.max() <= limit:  # the usual enrolment, which is spared SciPy's slow import
        return np.ones(int(np.sqrt(2 * len(distances))) + 1, int)
    from scipy.cluster.hierarchy import fcluster, linkage

    return np.asarray(fcluster(linkage(distances, "average"), limit, "distance"))
