"""The fit of the shape to the dense points, the outlines and the matches of one or several photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from enface.geometry.camera import View
from enface.geometry.mesh import SurfacePoints
from enface.head.fitting.dense_fit import DenseFit, Matches, Measurements, fit_dense
from enface.head.fitting.matching import Sight, match
from enface.head.fitting.outline import outline_measurements
from enface.head.fitting.overlay import Overlay
from enface.models.generic_head import generic_head
from enface.support.arrays import Floats, Pixels, unit

# The errors of neighbouring points are correlated, so their sigmas are widened. So are those of one point in several
# photos, so that the points of all the photos together count as much as one photo's.
SIGMA_INFLATION = 2.0
OUTLINE_SEARCHES_MM = (5.0, 3.0)
SHAPING_PHOTOS = 9  # more add time, and no shape
MATCHED_DEGREES = (18.0, 58.0)  # nearer views say little of depth, and further ones share little


@dataclass(frozen=True, eq=False)
class AnnotatedPhoto:
    """A photo with its dense points."""

    pixels: Pixels
    points: Floats  # (K, 2)
    sigma: Floats  # (K,) pixels

    def measurements(self, inflation: float) -> Measurements:
        anchors = SurfacePoints.at_vertices(generic_head().dense)
        return Measurements.of_points(anchors, self.points, inflation * self.sigma)


def refine(annotated: Sequence[AnnotatedPhoto], start: DenseFit) -> DenseFit:
    """Fit the shape to the photos that differ most in direction, and then pose it on the others."""
    shaping = sorted(spread_directions(np.array([-unit(view.eye) for view in start.views]), SHAPING_PHOTOS))
    shaped = _shaped([annotated[photo] for photo in shaping], start.of_photos(shaping))
    each = [
        shaped.of_photos([shaping.index(photo)]) if photo in shaping else _posed(seen, start.of_photos([photo]), shaped)
        for photo, seen in enumerate(annotated)
    ]
    return replace(
        shaped,
        views=[fit.views[0] for fit in each],
        expressions=[fit.expressions[0] for fit in each],
        misfit=[fit.misfit[0] for fit in each],
    )


def spread_directions(forward: Floats, count: int) -> list[int]:
    """Return the index of the most frontal of unit vectors (N, 3), and in turn of the furthest from those chosen."""
    chosen = [int(forward[:, 2].argmax())]
    while len(chosen) < min(count, len(forward)):
        likeness = (forward @ forward[chosen].T).max(axis=1)
        likeness[chosen] = np.inf
        chosen.append(int(likeness.argmin()))
    return chosen


def _shaped(annotated: Sequence[AnnotatedPhoto], start: DenseFit) -> DenseFit:
    """Fit the points, and then also the outlines and the matches, which are looked for again in each round."""
    points = [seen.measurements(SIGMA_INFLATION * np.sqrt(len(annotated))) for seen in annotated]
    fit = fit_dense(points, start, 3)
    for search_mm in OUTLINE_SEARCHES_MM:
        sights = [Sight(seen.pixels, fit.views[photo], fit.vertices_in(photo)) for photo, seen in enumerate(annotated)]
        outlines = [outline_measurements(each.pixels, each.view, each.vertices, search_mm) for each in sights]
        pairs = {(first, second): match(sights[first], sights[second]) for first, second in _neighbours(fit.views)}
        matches = [Matches(photos, found) for photos, found in pairs.items() if found]
        fit = fit_dense([a + b for a, b in zip(points, outlines, strict=True)], fit, 2, matches)
    return fit


def _neighbours(views: Sequence[View]) -> list[tuple[int, int]]:
    most, least = np.cos(np.radians(MATCHED_DEGREES))
    eyes = [unit(view.eye) for view in views]
    return [(a, b) for a, b in combinations(range(len(views)), 2) if least < eyes[a] @ eyes[b] < most]


def _posed(seen: AnnotatedPhoto, start: DenseFit, shaped: DenseFit) -> DenseFit:
    start = replace(start, shape=shaped.shape, detail=shaped.detail)
    return fit_dense([seen.measurements(SIGMA_INFLATION)], start, 4, holds_shape=True)


def overlays_of(annotated: Sequence[AnnotatedPhoto], fit: DenseFit) -> list[Overlay]:
    return [
        Overlay.onto(seen.pixels, fit.views[photo], fit.vertices_in(photo), seen.points, seen.sigma)
        for photo, seen in enumerate(annotated)
    ]
