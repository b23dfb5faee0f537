"""Real eyes whose irises are slid aside, so that the gaze differs by a known angle.

Everyone in a studio looks at the camera. Without these, the network learns that of studios, and ignores the irises.
"""

from dataclasses import replace

import numpy as np

from enface.faces.parts import EYE_OUTPUTS
from enface.imaging.warps import sample
from enface.support.arrays import Floats, ramp, unit
from training.features.cutouts import STORED_SIZE, Cutout
from training.features.truths import IRIS_FROM_CENTRE_MM

IRIS = EYE_OUTPUTS.stop - 1
SPREAD_MM = np.array([1.9, 1.0])  # across and down; a pixel of an eye's cutout is a millimetre
PIXELS = np.dstack(np.meshgrid(np.arange(STORED_SIZE), np.arange(STORED_SIZE))).astype(np.float32)


def glancing(eye: Cutout, frequency: float, random: np.random.Generator) -> Cutout:
    shift = random.normal(0, SPREAD_MM).clip(-2 * SPREAD_MM, 2 * SPREAD_MM)
    iris = eye.points[IRIS] + shift
    picture = sample(eye.picture, PIXELS - shift * following(PIXELS - iris))
    points = eye.points.copy()
    points[:, 1] += shift[1] * following(points - eye.points[IRIS])[:, 0]  # along a lid, a point stays where it was
    points[IRIS] = iris
    across = eye.gaze[:2] + shift / IRIS_FROM_CENTRE_MM
    gaze = unit(np.append(across, -np.sqrt(max(1 - across @ across, 0.1))))
    return replace(eye, picture=picture, points=points, gaze=gaze, frequency=frequency)


def following(from_iris: Floats) -> Floats:
    """Return how much of the iris's shift each place takes: all of it on the iris, and none at the eye's corners."""
    across = np.abs(from_iris[..., :1])
    down = np.abs(from_iris[..., 1:])
    return ramp(across, 15, 5) * ramp(down, 9, 3.5)
