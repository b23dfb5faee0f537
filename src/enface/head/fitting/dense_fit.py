"""One shape for all photos, with a pose and an expression for each, from points on the head's surface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import cv2
import numpy as np

from enface.geometry.camera import View
from enface.geometry.mesh import SurfacePoints
from enface.head.fitting.detail import DETAIL_MODES, detail_modes
from enface.models.generic_head import generic_head
from enface.support.arrays import Array, Floats, Indices, Mask
from enface.support.parallel import single_threaded_blas

SHAPE_MODES = 100
SHARED = SHAPE_MODES + DETAIL_MODES
EXPRESSION_SPREAD = 0.2
# With several photos, slight expressions are pulled to 0, or each photo's would take up the parallax that gives depth.
SPARSITY = 35.0
SLIGHT_EXPRESSION = 0.2
DAMPING = 1e-5  # outweighs the rounding of products in single precision
OUTLIER_SIGMAS = 2.5
MISFIT_CAP_SIGMAS = 5.0


@dataclass(frozen=True, eq=False)
class Measurements:
    """In one photo, point n is seen at `position[n]` along `direction[n]`."""

    anchors: SurfacePoints
    direction: Floats  # (N, 2)
    position: Floats  # (N,) pixels
    sigma: Floats  # (N,) pixels

    @classmethod
    def of_points(cls, anchors: SurfacePoints, points: Floats, sigma: Floats) -> "Measurements":
        """A point in the photo is two measurements, along x and along y."""
        return cls(anchors.twice(), np.tile(np.eye(2), (len(points), 1)), points.ravel(), sigma.repeat(2))

    def __add__(self, other: "Measurements") -> "Measurements":
        anchors = SurfacePoints(
            np.vstack([self.anchors.corners, other.anchors.corners]),
            np.vstack([self.anchors.barycentric, other.anchors.barycentric]),
        )
        return Measurements(
            anchors,
            np.vstack([self.direction, other.direction]),
            np.concatenate([self.position, other.position]),
            np.concatenate([self.sigma, other.sigma]),
        )


@dataclass(frozen=True, eq=False)
class Matches:
    """Measurements of the same points in two photos. Only the difference of their residuals is known to be 0."""

    photos: tuple[int, int]
    measurements: tuple[Measurements, Measurements]


@dataclass(frozen=True, eq=False)
class DenseFit:
    shape: Floats  # (SHAPE_MODES,)
    detail: Floats  # (DETAIL_MODES,)
    views: list[View]
    expressions: list[Floats]
    misfit: list[float]  # for each photo, the root mean square residual in sigmas; empty before any fit

    @classmethod
    def starting_at(cls, views: Sequence[View]) -> "DenseFit":
        expressions: list[Floats] = [np.zeros(len(generic_head().expression_modes)) for _ in views]
        return cls(np.zeros(SHAPE_MODES), np.zeros(DETAIL_MODES), list(views), expressions, [])

    def of_photos(self, photos: Sequence[int]) -> "DenseFit":
        return replace(
            self,
            views=[self.views[photo] for photo in photos],
            expressions=[self.expressions[photo] for photo in photos],
            misfit=[self.misfit[photo] for photo in photos if self.misfit],
        )

    @cached_property
    def neutral(self) -> Floats:
        return generic_head().shaped(self.shape) + np.tensordot(self.detail.astype(np.float32), detail_modes(), 1)

    @cached_property
    def expression_offsets(self) -> Floats:
        """(photos, V, 3)"""
        return generic_head().expression_offsets(np.array(self.expressions))

    def vertices_in(self, photo: int) -> Floats:
        """Return the head with that photo's expression."""
        vertices: Floats = self.neutral + self.expression_offsets[photo]
        return vertices


def fit_dense(
    measurements: Sequence[Measurements],
    start: DenseFit,
    iterations: int = 5,
    matches: Sequence[Matches] = (),
    holds_shape: bool = False,
) -> DenseFit:
    """Lower Σ cauchy(residual / sigma) + |shape|² + the expressions' prior, with expression ≥ 0, by Gauss–Newton.

    The unknowns are one vector: the shape and its detail, and then each photo's turn, shift and expression.
    """
    terms = [_Term.of((photo,), (each,)) for photo, each in enumerate(measurements)]
    terms += [_Term.of(each.photos, each.measurements) for each in matches]
    count = len(start.views)
    is_expression = _unknowns(False, False, True, count)
    may_move = _unknowns(not holds_shape, True, _is_fitted(), count)
    precision = _unknowns(1.0, 1e-9, EXPRESSION_SPREAD**-2, count)
    sparsity = is_expression * SPARSITY * (1 - 1 / count)
    fit = start
    for _ in range(iterations):
        is_near = bool(fit.misfit)  # the start may be far from every point, and wears no expression
        now = np.concatenate([fit.shape, fit.detail, *(np.append(np.zeros(6), each) for each in fit.expressions)])
        curvature = np.diag(precision)
        gradient = -precision * now - is_near * sparsity / (1 + (now / SLIGHT_EXPRESSION) ** 2)
        misfit = []
        for term in terms:
            residual, jacobian = term.linearised(fit)
            misfit.append(float(np.sqrt(np.mean(np.minimum(np.abs(residual), MISFIT_CAP_SIGMAS) ** 2))))
            trust = (1 / np.sqrt(1 + is_near * (residual / OUTLIER_SIGMAS) ** 2)).astype(np.float32)
            jacobian *= trust[:, None]
            curvature[np.ix_(term.unknowns, term.unknowns)] += jacobian.T @ jacobian
            gradient[term.unknowns] += (residual * trust) @ jacobian
        step = _bounded_step(curvature, gradient, may_move, np.where(is_expression, -now, -np.inf))
        fit = _stepped(fit, step, misfit[:count])
    return fit


@dataclass(frozen=True, eq=False)
class _Term:
    """One photo's residuals, or one photo's less another's."""

    photos: tuple[int, ...]
    measurements: tuple[Measurements, ...]
    basis: Floats  # (N, 3, 1 + modes), at the anchors
    unknowns: Indices  # those that it depends on

    @classmethod
    def of(cls, photos: tuple[int, ...], measurements: tuple[Measurements, ...]) -> "_Term":
        anchors = measurements[0].anchors
        own = 6 + len(_is_fitted())
        unknowns = np.concatenate([np.arange(SHARED), *(SHARED + own * photo + np.arange(own) for photo in photos)])
        return cls(photos, measurements, anchors.on(_basis()).reshape(len(anchors.corners), 3, -1), unknowns)

    def linearised(self, fit: DenseFit) -> tuple[Floats, Floats]:
        """Return the residuals (N,) in sigmas, and the predictions' derivatives by the unknowns."""
        residuals = []
        by_shared = []
        by_own = []
        for photo, seen, sign in zip(self.photos, self.measurements, (1, -1), strict=False):
            view = fit.views[photo]
            weights = np.concatenate([[1], fit.shape, fit.detail, fit.expressions[photo]], dtype=np.float32)
            in_head = (self.basis.reshape(-1, len(weights)) @ weights).reshape(-1, 3)
            residual, by_camera = (sign * each for each in _linearised(seen, view, in_head))
            by_modes = ((by_camera @ view.rotation).astype(np.float32)[:, None] @ self.basis)[:, 0, 1:]
            residuals.append(residual)
            by_shared.append(by_modes[:, :SHARED])
            by_own += [np.cross(in_head @ view.rotation.T, by_camera), by_camera, by_modes[:, SHARED:]]
        return np.sum(residuals, axis=0), np.hstack([np.sum(by_shared, axis=0), *by_own], dtype=np.float32)


def _unknowns(shared: float, pose: float, expression: float | Mask, photos: int) -> Array:
    """Return a value for each unknown, by its kind."""
    own = np.concatenate([np.full(6, pose), np.broadcast_to(expression, len(_is_fitted()))])
    return np.concatenate([np.full(SHARED, shared), np.tile(own, photos)])


def _bounded_step(curvature: Floats, gradient: Floats, may_move: Mask, lowest: Floats) -> Floats:
    """Return Newton's step. An unknown that would pass its `lowest` step is held there, and the rest solved again."""
    from scipy.linalg import cho_factor, cho_solve

    step = np.zeros(len(gradient))
    free = may_move & ((lowest < 0) | (gradient > 0))
    for _ in range(3):
        system = curvature[np.ix_(free, free)]
        system[np.diag_indices_from(system)] *= 1 + DAMPING
        with single_threaded_blas():  # SciPy's threads and NumPy's would spin while they wait for each other's cores
            step[free] = cho_solve(cho_factor(system), (gradient - curvature @ np.where(free, 0, step))[free])
        passed = step < lowest
        if not passed.any():
            break
        step[passed] = lowest[passed]
        free &= ~passed
    return step


def _stepped(fit: DenseFit, step: Floats, misfit: list[float]) -> DenseFit:
    own = step[SHARED:].reshape(len(fit.views), -1)
    views = [
        View(view.camera, cv2.Rodrigues(each[:3])[0] @ view.rotation, view.translation + each[3:6])
        for view, each in zip(fit.views, own, strict=True)
    ]
    expressions = list(np.clip(fit.expressions + own[:, 6:], 0, 1.2))
    return DenseFit(fit.shape + step[:SHAPE_MODES], fit.detail + step[SHAPE_MODES:SHARED], views, expressions, misfit)


@cache
def _is_fitted() -> Mask:
    """Return which expression modes are fitted. The gaze moves the lids too little to be read from them."""
    return np.array([not name.startswith("eyeLook") for name in generic_head().expression_names])


@cache
def _basis() -> Floats:
    """Return the neutral head and every mode as (V, 3 · (1 + modes)), so that a vertex is one row."""
    generic = generic_head()
    stacked = np.concatenate([generic.vertices[None], generic.shape_modes, detail_modes(), generic.expression_modes])
    return np.ascontiguousarray(stacked.transpose(1, 2, 0), np.float32).reshape(len(generic.vertices), -1)


def _linearised(seen: Measurements, view: View, in_head: Floats) -> tuple[Floats, Floats]:
    """Return residuals (N,) in sigmas, and each prediction's derivative (N, 3) by its point in the camera's frame."""
    in_camera = view.to_camera(in_head)
    zoom = view.camera.focal / in_camera[:, 2]
    along = (in_camera[:, :2] * seen.direction).sum(axis=1)
    residual = seen.position - zoom * along - seen.direction @ view.camera.centre
    derivative = np.column_stack([seen.direction, -along / in_camera[:, 2]]) * (zoom / seen.sigma)[:, None]
    return residual / seen.sigma, derivative
