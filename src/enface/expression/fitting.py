"""A head's pose and expression from its points in one picture, and a person's shape from several.

Both minimise ½ Σ (residual / sigma)² + ½ |shape|² + the price of the expression, with each weight at least 0. As in the
lasso, the price rises steeply from 0, so a weight stays at exactly 0 until the points call for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from enface.expression.model import FITTED, SHAPE_MODES, SIDED, point_model
from enface.geometry.camera import View
from enface.geometry.ray_pose import CROSS
from enface.support.arrays import Floats

PRICE = 4.0  # of a whole weight
# The jaw moves so many points that noise alone would pay for it. A smile is far commoner than the rest.
OWN_PRICES = {"jawOpen": 9.0, "mouthSmileLeft": 2.0, "mouthSmileRight": 2.0}
HALF_PRICE_WEIGHT = 0.1
CONFLICT_PRICE = 100.0  # or a frown would be added to a broad smile, since together they widen the mouth
REWEIGHTINGS = 3
WEIGHT_SPREAD = 1.0
ASYMMETRY_SPREAD = 0.12  # between left and right, so that a hidden side follows the one that shows
POSE_UNKNOWNS = 6


@dataclass(frozen=True, eq=False)
class Observation:
    """The dense points in the upright photo."""

    points: Floats  # (K, 2) pixels
    sigma: Floats  # (K,) pixels; infinite for a point that is to be left out


@dataclass(frozen=True, eq=False)
class FrameFit:
    view: View
    weights: Floats  # of the FITTED expressions

    @classmethod
    def neutral(cls, view: View) -> "FrameFit":
        return cls(view, np.zeros(len(FITTED)))


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The cost ½ x · curvature · x − pull · x."""

    curvature: Floats
    pull: Floats

    def without_first(self, count: int) -> "Quadratic":
        """Return the cost of the other unknowns, with the first ones at their best for each (Schur's complement)."""
        following = np.linalg.solve(self.curvature[:count, :count], self.curvature[:count, count:])
        curvature = self.curvature[count:, count:] - self.curvature[count:, :count] @ following
        return Quadratic(curvature, self.pull[count:] - self.pull[:count] @ following)

    def best_first(self, others: Floats) -> Floats:
        """Return the first unknowns, given the others."""
        count = len(self.pull) - len(others)
        pull = self.pull[:count] - self.curvature[:count, count:] @ others
        return np.linalg.solve(self.curvature[:count, :count], pull)


def fit_frame(seen: Observation, neutral: Floats, start: FrameFit) -> FrameFit:
    """Return the pose and expression of a head whose points (K, 3) at rest are known.

    The start is within a few degrees, and the points are linear in the weights, so one Gauss–Newton step is enough.
    """
    view = start.view
    cost = _linearised(seen, view, neutral, point_model().expression_modes, start.weights)
    weights = _sparse_weights(_with_prior(cost.without_first(POSE_UNKNOWNS)))
    step = cost.best_first(weights)
    turn = cv2.Rodrigues(step[:3])[0]
    return FrameFit(View(view.camera, turn @ view.rotation, view.translation + step[3:]), weights)


def shape_evidence(seen: Observation, fit: FrameFit) -> Quadratic:
    """Return what a picture says of the shape and then of its own expression, given the generic head's fit to it."""
    model = point_model()
    modes = np.concatenate([model.shape_modes, model.expression_modes], axis=2)
    weights = np.concatenate([np.zeros(SHAPE_MODES), fit.weights])
    return _with_prior(_linearised(seen, fit.view, model.points, modes, weights).without_first(POSE_UNKNOWNS))


def fit_shape(pictures: Sequence[Quadratic], calm: float = 1.0) -> Floats:
    """Return the points (K, 3) at rest of the one person whom the pictures' `shape_evidence` is of.

    Each picture pays for its own expression and the shape is paid for once, so what they all show is taken for shape.
    `calm` multiplies that price, for pictures that were chosen as the calmest of many.
    """
    size = SHAPE_MODES + len(pictures) * len(FITTED)
    curvature = np.diag((np.arange(size) < SHAPE_MODES).astype(float))
    pull = np.zeros(size)
    for start, picture in zip(range(SHAPE_MODES, size, len(FITTED)), pictures, strict=True):
        unknowns = np.r_[:SHAPE_MODES, start : start + len(FITTED)]
        curvature[np.ix_(unknowns, unknowns)] += picture.curvature
        pull[unknowns] += picture.pull
    cost = Quadratic(curvature, pull)
    shape = cost.best_first(_sparse_weights(cost.without_first(SHAPE_MODES), calm))
    model = point_model()
    return model.points + model.shape_modes @ shape


def _linearised(seen: Observation, view: View, neutral: Floats, modes: Floats, weights: Floats) -> Quadratic:
    """Return the points' cost near a fit. Its unknowns are a small turn and shift, and then the modes' weights."""
    turned = (neutral + modes @ weights) @ view.rotation.T
    in_camera = turned + view.translation
    residuals = (seen.points - view.camera.project(in_camera)[:, :2]) / seen.sigma[:, None]

    by_shift = np.zeros((len(turned), 2, 3))
    by_shift[:, :, :2] = np.eye(2)
    by_shift[:, :, 2] = -in_camera[:, :2] / in_camera[:, 2:]
    by_shift *= (view.camera.focal / in_camera[:, 2] / seen.sigma)[:, None, None]
    by_turn = by_shift @ (-turned @ CROSS.reshape(3, 9)).reshape(-1, 3, 3)
    by_weights = by_shift @ view.rotation @ modes
    rows = np.concatenate([by_turn, by_shift, by_weights], axis=2).reshape(residuals.size, -1)
    return Quadratic(rows.T @ rows, (residuals + by_weights @ weights).ravel() @ rows)


def _sparse_weights(cost: Quadratic, price_factor: float = 1.0) -> Floats:
    """Return the weights, none below 0, of one picture or of several in a row.

    The lasso alone would shrink a broad smile as much as a doubtful one. So the price of each weight falls as it turns
    out to be needed (reweighted ℓ1: Candès, Wakin and Boyd, 2008).
    """
    from scipy.optimize import nnls

    root = np.linalg.cholesky(cost.curvature)
    whitening = np.linalg.inv(root)
    prices = price_factor * np.resize(_prices(), len(cost.pull))
    weights = np.zeros(len(cost.pull))
    for _ in range(REWEIGHTINGS):
        conflicts = (weights.reshape(-1, len(FITTED)) @ _opposites()).ravel()
        pull = cost.pull - prices / (1 + weights / HALF_PRICE_WEIGHT) - CONFLICT_PRICE * conflicts
        weights = nnls(root.T, whitening @ pull, maxiter=30 * len(pull))[0]
        if not weights.any():  # so the prices stay as they are
            break
    return weights


def _with_prior(cost: Quadratic) -> Quadratic:
    """Return a cost whose last unknowns are an expression's weights, with the quadratic part of their prior."""
    curvature = cost.curvature.copy()
    curvature[-len(FITTED) :, -len(FITTED) :] += _prior_curvature()
    return Quadratic(curvature, cost.pull)


@cache
def _prices() -> Floats:
    return np.array([OWN_PRICES.get(name, PRICE) for name in FITTED])


@cache
def _opposites() -> Floats:
    """Return a matrix that takes the weight of each side's smile to that side's frown."""
    opposites = np.zeros((len(FITTED), len(FITTED)))
    for side in ("Left", "Right"):
        opposites[FITTED.index(f"mouthSmile{side}"), FITTED.index(f"mouthFrown{side}")] = 1
    return opposites


@cache
def _prior_curvature() -> Floats:
    each = np.eye(len(FITTED))
    differences = np.array([each[FITTED.index(f"{name}Left")] - each[FITTED.index(f"{name}Right")] for name in SIDED])
    curvature: Floats = each / WEIGHT_SPREAD**2 + differences.T @ differences / ASYMMETRY_SPREAD**2
    return curvature
