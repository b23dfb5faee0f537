"""The generic head's dense points, with the ways in which they differ between people and between moments."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from enface.head.expressions import expression_names, morph_targets
from enface.models.generic_head import generic_head
from enface.models.shipped import trained
from enface.support.arrays import Floats

# The expressions that move the brows and lips in ways that their points can tell apart. Most of the others look like
# one of these from the front, as `mouthDimple` looks like `mouthSmile`, or move no point, as `cheekSquint`.
# On a turned head, `mouthLeft` looks like fuller or thinner lips.
SIDED = ("browDown", "browOuterUp", "mouthSmile", "mouthFrown", "mouthUpperUp", "mouthLowerDown")
UNSIDED = ("browInnerUp", "jawOpen", "mouthPucker")
FITTED = (*(name + side for name in SIDED for side in ("Left", "Right")), *UNSIDED)

SHAPE_MODES = 48
# The generic head's modes know the bare skin, and not where brows grow or lips end. Modes that were measured on real
# people know that, but those people were few. The shape is a blend of the two.
MEASURED_SHARE = 0.35


@dataclass(frozen=True, eq=False)
class PointModel:
    """Modes lie along the last axis."""

    points: Floats  # (K, 3) mm
    shape_modes: Floats  # (K, 3, SHAPE_MODES), for standard normal weights
    expression_modes: Floats  # (K, 3, len(FITTED)), for weights from 0 to 1


@cache
def point_model() -> PointModel:
    generic = generic_head()
    resting = trained("resting_points")
    points = generic.dense_points + _without_motion(resting["mean"][None])[0]
    of_skin = np.sqrt(1 - MEASURED_SHARE) * generic.shape_modes[:, generic.dense]
    shapes = _without_motion(np.concatenate([of_skin, np.sqrt(MEASURED_SHARE) * resting["modes"]]))
    _, spreads, directions = np.linalg.svd(shapes.reshape(len(shapes), -1), full_matrices=False)
    shape_modes = (directions.T * spreads)[:, :SHAPE_MODES].reshape(len(points), 3, -1)

    targets = morph_targets(generic.expression_modes[:, generic.dense])
    fitted = targets[[expression_names().index(name) for name in FITTED]]
    return PointModel(points, shape_modes, np.ascontiguousarray(fitted.transpose(1, 2, 0), np.float64))


def _without_motion(modes: Floats) -> Floats:
    """Return modes (M, K, 3) that don't shift, turn or scale the 68 landmarks as a whole.

    Photos can't tell size from distance, so otherwise a head would seem to move as its shape became known.
    """
    points = generic_head().dense_points
    shifts = [np.broadcast_to(axis, points.shape) for axis in np.eye(3)]
    turns = [np.cross(axis, points) for axis in np.eye(3)]
    motions = np.array([*shifts, *turns, points])
    amounts = np.linalg.lstsq(motions[:, :68].reshape(len(motions), -1).T, modes[:, :68].reshape(len(modes), -1).T)[0]
    still: Floats = modes - np.tensordot(amounts.T, motions, 1)
    return still
