"""What a track shows of a person's own build, so that it isn't read as an expression."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from enface.expression.fitting import Quadratic, fit_shape, shape_evidence
from enface.expression.model import point_model
from enface.expression.reading import Reading
from enface.support.arrays import Floats

DIRECTION_DEGREES = 20.0  # of yaw and of pitch, between the views that the shape is fitted to
MAX_PITCH_STEPS = 1
CALMER_BY = 0.02
MOST_CALM = 2.5  # more would take a lasting smile for the person's shape
# To save time, only so often is a frame tried in place of a keyframe, and the shape fitted again.
TRIAL_FRAMES = 4
REFIT_FRAMES = 10
REMEMBERED_GAPS = 900


@dataclass(frozen=True, eq=False)
class _Keyframe:
    unrest: float
    evidence: Quadratic


class Person:
    """As in the multi-view paper, the shape comes from the most different views: here, the calmest from each side."""

    def __init__(self) -> None:
        self.lid_gaps_mm = deque[float](maxlen=REMEMBERED_GAPS)
        self._keyframes: dict[tuple[int, int], _Keyframe] = {}
        self._shape: Floats | None = None
        self._is_stale = False
        self._readings = 0
        self._uses = 0

    def learn_from(self, reading: Reading) -> None:
        if not reading.measurement.is_measured:
            return
        self._readings += 1
        if reading.details and any(reading.details.showing.eyes):
            self.lid_gaps_mm.append(float(np.nanmax(reading.details.lid_gaps_mm)))
        pose = reading.measurement.pose
        tilt = min(max(round(pose.pitch / DIRECTION_DEGREES), -MAX_PITCH_STEPS), MAX_PITCH_STEPS)
        direction = (round(pose.yaw / DIRECTION_DEGREES), tilt)
        held = self._keyframes.get(direction)
        if held and self._readings % TRIAL_FRAMES:
            return
        fit = reading.fitted(point_model().points)
        # Unsure points call for no expression, and that must not pass for calm.
        unrest = float(fit.weights.sum()) + 2 * reading.uncertainty_mm
        if held is None or unrest < held.unrest - CALMER_BY:
            self._keyframes[direction] = _Keyframe(unrest, shape_evidence(reading.seen, fit))
            self._is_stale = True

    def neutral_points(self) -> Floats:
        """Return the dense points (K, 3) at rest."""
        self._uses += 1
        if self._shape is None or (self._is_stale and self._uses % REFIT_FRAMES == 0):
            calm = min(math.sqrt(self._readings), MOST_CALM)
            self._shape = fit_shape([each.evidence for each in self._keyframes.values()], calm)
            self._is_stale = False
        return self._shape
