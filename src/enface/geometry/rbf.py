"""Radial basis function interpolation, as a matrix that can be applied to any displacements."""

import numpy as np

from enface.support.arrays import Floats


def rbf_matrix(controls: Floats, points: Floats, reach: float, affine: bool, smoothing: float = 1e-6) -> Floats:
    """Return the (P, C) matrix that carries values at the controls (C, D) to the points (P, D).

    The kernel is exp(−r / reach). Far from the controls the values tend to their affine trend, or to
    their mean. With no smoothing, a point at a control gets that control's value.
    """
    from scipy.spatial.distance import cdist

    def trend(where: Floats) -> Floats:
        return np.column_stack([np.ones(len(where)), where / reach]) if affine else np.ones((len(where), 1))

    count, terms = trend(controls).shape
    kernel = np.exp(-cdist(controls, controls) / reach) + smoothing * np.eye(count)
    system = np.block([[kernel, trend(controls)], [trend(controls).T, np.zeros((terms, terms))]])
    basis = np.hstack([np.exp(-cdist(points, controls) / reach), trend(points)])
    matrix: Floats = basis @ np.linalg.inv(system)[:, :count]
    return matrix
