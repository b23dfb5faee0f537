"""Measure where the two landmark networks put the points of real faces at rest, into OUTPUT/resting_points.npz.

That is not quite where the generic head has them. Its mouth, for one, is more downturned than people's.
"""

from collections.abc import Sequence

import numpy as np

from enface.engine import Engine
from enface.evaluation.datasets import by_person, london
from enface.expression.reading import Reading
from enface.models.generic_head import generic_head
from enface.support.arrays import Arrays, Floats
from training.script import arguments, save_trained

SPREAD_MM = 3.0  # of a point about the generic head's
MODES = 24


def offsets_of(readings: Sequence[Reading]) -> Floats:
    """Return how far (K, 3) one person's points are from the generic head's, from several views of them."""
    points = generic_head().dense_points
    curvatures = np.tile(np.eye(3) / SPREAD_MM**2, (len(points), 1, 1))
    pulls = np.zeros_like(points)
    for reading in readings:
        view = reading.rigid_view
        axes = view.pixels_per_mm * view.rotation[:2]
        weights = reading.seen.sigma[:, None] ** -2
        curvatures += weights[:, :, None] * (axes.T @ axes)
        pulls += weights * (reading.seen.points - view.project(points)[:, :2]) @ axes
    return np.linalg.solve(curvatures, pulls[:, :, None])[:, :, 0]


def statistics_of(offsets: Floats) -> Arrays:
    """Return the mean and the main variations of people's offsets (N, K, 3), and of their mirror images."""
    both = np.concatenate([offsets, offsets[:, generic_head().dense_mirror] * [-1, 1, 1]])
    mean = both.mean(axis=0)
    _, spreads, directions = np.linalg.svd((both - mean).reshape(len(both), -1), full_matrices=False)
    modes = (spreads[:, None] * directions)[:MODES].reshape(MODES, -1, 3) / np.sqrt(len(both))
    return {"mean": mean.astype(np.float32), "modes": modes.astype(np.float32)}


def main() -> None:
    options = arguments(__doc__).parse_args()
    engine = Engine()
    neutral = [each for each in london(options.data) if each.training and each.view.startswith("neutral")]
    offsets = []
    for samples in by_person(neutral).values():
        faces = [engine.subjects.face_of(each.path) for each in samples]
        readings = [Reading.of(face, None).refined(engine.models.feature_reader(face), False) for face in faces]
        offsets.append(offsets_of(readings))
    save_trained(options.output, "resting_points", statistics_of(np.array(offsets)))


if __name__ == "__main__":
    main()
