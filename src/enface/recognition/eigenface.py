"""The single-view paper's recogniser: recover the head, show it from the front, and apply eigenfaces."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from enface.arrays import Floats, ramp, unit
from enface.faces.cover import cover_of
from enface.faces.face import Shot
from enface.head.frontal import CENTRE_Y_MM, PIXEL_MM, SIZE, front_of, frontal_views
from enface.head.single_view import recover_surface
from enface.imaging.lighting import without_shading
from enface.recognition.conditions import Condition
from enface.recognition.method import Enrolment, Matcher, Probe, Template, model_name
from enface.models.shipped import trained

SHRINK = 2
SHADING_SIGMA = 3.0
ONE_SIDED_YAW = 70.0
COVER_COST = np.array([0.3, 0.15, 0.25], np.float32)  # off the score, for each of the two faces that is hidden


def frontal_pixels(shot: Shot) -> Floats:
    """The synthesised front view of the face proper, without its shading, folded toward the side best seen."""
    [view], [covered] = frontal_views(shot, front_of(recover_surface(shot))[None], SHRINK)
    flat = without_shading(view, _oval() * covered, SHADING_SIGMA)
    left = 0.5 + 0.5 * np.clip(shot.face.pose.yaw / ONE_SIDED_YAW, -1, 1)
    folded: Floats = ((1 - left) * flat + left * flat[:, ::-1])[:, : flat.shape[1] // 2]
    return folded[_oval()[:, : flat.shape[1] // 2] > 0].astype(np.float32)


@cache
def _oval() -> Floats:
    rows, columns = np.indices((SIZE[1] // SHRINK, SIZE[0] // SHRINK))
    x = ((columns + 0.5) * SHRINK - SIZE[0] / 2) * PIXEL_MM
    y = ((rows + 0.5) * SHRINK - SIZE[1] / 2) * PIXEL_MM + CENTRE_Y_MM
    return ramp(np.hypot(x / 70, (y + 12) / 92), 1.0, 0.8).astype(np.float32)


class Eigenface:
    """The eigenfaces come from the training people, so they serve a gallery of any size, and hold nothing of it."""

    name = "eigenface"
    is_shipped = True

    def __init__(self) -> None:
        self._mean, self._eigenfaces = (
            trained("eigenface")["mean"],
            trained("eigenface")["eigenfaces"].astype(np.float32),
        )
        self.model = model_name(self.name, 3, "appearance.npz", "eigenface.npz")

    def template(self, person: Enrolment) -> Template:
        weights = unit(np.mean([self._weights(shot) for shot in person.shots], axis=0))
        cost = float(np.mean([COVER_COST @ cover_of(shot) for shot in person.shots]))
        key = np.concatenate([weights, [-cost, 1]], dtype=np.float32)
        return Template(key, key[None])

    def probe(self, shot: Shot) -> Probe:
        key = np.concatenate([self._weights(shot), [1, -float(COVER_COST @ cover_of(shot))]], dtype=np.float32)
        return Probe(shot.face, Condition.of(shot), key)

    def matcher(self, templates: Sequence[Floats]) -> Matcher:
        keys = np.array(templates)
        return lambda probe: keys @ probe.key

    def _weights(self, shot: Shot) -> Floats:
        return unit(self._eigenfaces @ (frontal_pixels(shot) - self._mean)).astype(np.float32)
