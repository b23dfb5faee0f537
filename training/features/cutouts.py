"""Labelled eyes and mouths, kept a little wider than the network's patches so that they can be shifted and turned."""

from dataclasses import dataclass, replace

import numpy as np

from enface.faces.features import turned
from enface.faces.parts import MOUTH_OUTPUTS, PATCH_SIZE, Part
from enface.imaging.warps import Square, inverted, transformed
from enface.support.arrays import Floats, Pixels

STORED_SIZE = 84
OUTPUT_POINTS = MOUTH_OUTPUTS.stop


@dataclass(frozen=True, eq=False)
class Truth:
    """A face's labels. A weight is 0 for what isn't known, and about 1 for a good label."""

    points: Floats  # (70, 2) pixels
    weights: Floats  # (70,)
    gaze: Floats  # a unit vector in the camera's frame
    gaze_weight: float


@dataclass(frozen=True, eq=False)
class Cutout:
    picture: Pixels
    points: Floats  # (OUTPUT_POINTS, 2) in its pixels
    weights: Floats
    gaze: Floats
    gaze_weight: float
    is_mouth: bool
    frequency: float  # how often it is drawn, beside the others of its pool

    @classmethod
    def of(cls, picture: Pixels, photo_from_cutout: Floats, part: Part, truth: Truth, frequency: float = 1) -> "Cutout":
        cutout_from_photo = inverted(photo_from_cutout)
        points = np.zeros((OUTPUT_POINTS, 2), np.float32)
        points[part.outputs] = np.nan_to_num(transformed(cutout_from_photo, truth.points[part.points]))
        weights = np.zeros(OUTPUT_POINTS, np.float32)
        weights[part.outputs] = truth.weights[part.points]
        is_mouth = part.outputs == MOUTH_OUTPUTS
        gaze = turned(truth.gaze, cutout_from_photo)
        return cls(picture, points, weights, gaze, 0.0 if is_mouth else truth.gaze_weight, is_mouth, frequency)


def photo_from_cutout(square: Square, part: Part) -> Floats:
    wider = replace(square, side=square.side * STORED_SIZE / PATCH_SIZE)
    return wider.photo_from_patch(STORED_SIZE, part.mirrored)
