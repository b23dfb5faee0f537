"""One shape for all photos, with a pose and an expression for each, from points on the head's surface."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from enface.geometry.camera import View
from enface.geometry.mesh import SurfacePoints
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Mask

SHAPE_MODES = 100
EXPRESSION_SPREAD = 0.15
OUTLIER_SIGMAS, MISFIT_CAP_SIGMAS = 2.5, 5.0


@dataclass(frozen=True, eq=False)
class Measurements:
    """In one photo, point n is seen at `position[n]` along the unit `direction[n]`."""

    anchors: SurfacePoints
    direction: Floats  # (N, 2)
    position: Floats  # (N,) pixels
    sigma: Floats  # (N,) pixels

    @classmethod
    def of_points(cls, anchors: SurfacePoints, points: Floats, sigma: Floats) -> "Measurements":
        """A point in the photo is two measurements, along x and along y."""
        twice = SurfacePoints(anchors.corners.repeat(2, axis=0), anchors.barycentric.repeat(2, axis=0))
        return cls(twice, np.tile(np.eye(2), (len(points), 1)), points.ravel(), sigma.repeat(2))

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
class DenseFit:
    shape: Floats  # (SHAPE_MODES,)
    views: list[View]
    expressions: list[Floats]
    misfit: list[float]  # for each photo, the root mean square residual in sigmas

    @classmethod
    def starting_at(cls, views: Sequence[View]) -> "DenseFit":
        expressions: list[Floats] = [np.zeros(len(generic_head().expression_modes)) for _ in views]
        return cls(np.zeros(SHAPE_MODES), list(views), expressions, [])

    @cached_property
    def neutral(self) -> Floats:
        return generic_head().shaped(self.shape)

    @cached_property
    def expression_offsets(self) -> Floats:
        """(photos, V, 3)"""
        return generic_head().expression_offsets(np.array(self.expressions))

    def vertices_in(self, photo: int) -> Floats:
        """Return the head with that photo's expression."""
        vertices: Floats = self.neutral + self.expression_offsets[photo]
        return vertices


def fit_dense(measurements: Sequence[Measurements], start: DenseFit, iterations: int = 5) -> DenseFit:
    """Lower Σ cauchy(residual / sigma) + |shape|² + |expression / spread|², with expression ≥ 0, by Gauss–Newton.

    The photos share only the shape, so each photo's own unknowns are eliminated first (Schur).
    """
    bases = [each.anchors.on(_basis()).reshape(len(each.sigma), 3, -1) for each in measurements]
    shape, views, expressions = start.shape.copy(), list(start.views), list(start.expressions)
    misfit = [0.0] * len(views)
    for iteration in range(iterations):
        curvature, gradient, eliminated = np.eye(SHAPE_MODES), -shape, []
        for photo, (seen, basis) in enumerate(zip(measurements, bases, strict=True)):
            view, expression = views[photo], expressions[photo]
            weights = np.concatenate([[1], shape, expression], dtype=np.float32)
            in_head = (basis.reshape(-1, len(weights)) @ weights).reshape(-1, 3)
            residual, by_camera = _linearised(seen, view, in_head)
            misfit[photo] = float(np.sqrt(np.mean(np.minimum(np.abs(residual), MISFIT_CAP_SIGMAS) ** 2)))
            if iteration > 0:  # the start may be far from every point
                trust = 1 / np.sqrt(1 + (residual / OUTLIER_SIGMAS) ** 2)
                residual, by_camera = residual * trust, by_camera * trust[:, None]
            by_modes = ((by_camera @ view.rotation).astype(np.float32)[:, None] @ basis)[:, 0, 1:]
            by_shape, by_expression = by_modes[:, :SHAPE_MODES].astype(np.float64), by_modes[:, SHAPE_MODES:]
            # An expression weight stays at 0 while the measurements push it below.
            free = ((expression > 0) | (residual @ by_expression > 0)) & _is_fitted()
            own = np.hstack([np.cross(in_head @ view.rotation.T, by_camera), by_camera, by_expression[:, free]])
            prior = np.concatenate([np.full(6, 1e-9), np.full(free.sum(), EXPRESSION_SPREAD**-2)])
            pull = own.T @ residual - prior * np.concatenate([np.zeros(6), expression[free]])
            coupling = own.T @ by_shape
            solved = np.linalg.inv(own.T @ own + np.diag(prior)) @ np.column_stack([pull, coupling])
            curvature += by_shape.T @ by_shape - coupling.T @ solved[:, 1:]
            gradient = gradient + by_shape.T @ residual - coupling.T @ solved[:, 0]
            eliminated.append((solved, free))

        shape_step = np.linalg.solve(curvature, gradient)
        shape += shape_step
        for photo, (solved, free) in enumerate(eliminated):
            step, view = solved[:, 0] - solved[:, 1:] @ shape_step, views[photo]
            turn = cv2.Rodrigues(step[:3])[0]
            views[photo] = View(view.camera, turn @ view.rotation, view.translation + step[3:6])
            expressions[photo] = expressions[photo].copy()
            expressions[photo][free] = np.clip(expressions[photo][free] + step[6:], 0, 1.2)
    return DenseFit(shape, views, expressions, misfit)


@cache
def _is_fitted() -> Mask:
    """Return which expression modes are fitted. The gaze moves the lids too little to be read from them."""
    return np.array([not name.startswith("eyeLook") for name in generic_head().expression_names])


@cache
def _basis() -> Floats:
    """Return the neutral head and every mode as (V, 3 · (1 + modes)), so that a vertex is one row."""
    generic = generic_head()
    stacked = np.concatenate([generic.vertices[None], generic.shape_modes, generic.expression_modes])
    return np.ascontiguousarray(stacked.transpose(1, 2, 0), np.float32).reshape(len(generic.vertices), -1)


def _linearised(seen: Measurements, view: View, in_head: Floats) -> tuple[Floats, Floats]:
    """Return residuals (N,) in sigmas, and each prediction's derivative (N, 3) by its point in the camera's frame."""
    in_camera = view.to_camera(in_head)
    zoom = view.camera.focal / in_camera[:, 2]
    along = (in_camera[:, :2] * seen.direction).sum(axis=1)
    residual = seen.position - zoom * along - seen.direction @ view.camera.centre
    derivative = np.column_stack([seen.direction, -along / in_camera[:, 2]]) * (zoom / seen.sigma)[:, None]
    return residual / seen.sigma, derivative
