"""The fit of the shape modes to the dense points and the outline of one or several photos."""

from collections.abc import Sequence
from dataclasses import dataclass

from enface.geometry.mesh import SurfacePoints
from enface.head.fitting.dense_fit import DenseFit, Measurements, fit_dense
from enface.head.fitting.outline import outline_measurements
from enface.head.fitting.overlay import Overlay
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels

# The errors of neighbouring points are correlated, so their sigmas are widened.
SIGMA_INFLATION = 1.5
OUTLINE_SEARCHES_MM = (5.0, 3.0)


@dataclass(frozen=True, eq=False)
class AnnotatedPhoto:
    """A photo with its dense points."""

    pixels: Pixels
    points: Floats  # (K, 2)
    sigma: Floats  # (K,) pixels


def refine(
    annotated: Sequence[AnnotatedPhoto], start: DenseFit, searches_mm: Sequence[float] = OUTLINE_SEARCHES_MM
) -> DenseFit:
    """Fit the points, and then also the outline, looked for once within each of `searches_mm`."""
    anchors = SurfacePoints.at_vertices(generic_head().dense)
    points = [Measurements.of_points(anchors, seen.points, SIGMA_INFLATION * seen.sigma) for seen in annotated]
    fit = fit_dense(points, start, 4)
    for search_mm in searches_mm:
        outlines = [
            outline_measurements(seen.pixels, fit.views[photo], fit.vertices_in(photo), search_mm)
            for photo, seen in enumerate(annotated)
        ]
        fit = fit_dense([a + b for a, b in zip(points, outlines, strict=True)], fit, 2)
    return fit


def overlays_of(annotated: Sequence[AnnotatedPhoto], fit: DenseFit) -> list[Overlay]:
    return [
        Overlay.onto(seen.pixels, fit.views[photo], fit.vertices_in(photo), seen.points, seen.sigma)
        for photo, seen in enumerate(annotated)
    ]
