"""What one picture shows of a head, before the person's own shape is known."""

from dataclasses import dataclass, replace

import numpy as np

from enface.expression.fitting import FrameFit, Observation, fit_frame
from enface.expression.lens import Lens, seen_by
from enface.expression.posed import Points
from enface.faces.face import Face
from enface.faces.features import Features, Showing
from enface.faces.framing import camera_facing
from enface.faces.measurement import Measurement
from enface.faces.parts import LOWER_LIDS, UPPER_LIDS
from enface.geometry.camera import View
from enface.support.arrays import Floats

# Neighbouring points share their errors, and no mode follows every face, so the fit trusts each less than it says.
SIGMA_FACTOR = 4.0
MISFIT_MM = 0.6


@dataclass(frozen=True, eq=False)
class Details:
    """The fields of `Features` that an expression needs."""

    showing: Showing
    lid_gaps_mm: Floats
    gaze: Floats | None


@dataclass(frozen=True, eq=False)
class Reading:
    """It holds no pixels, so a video can keep many."""

    measurement: Measurement
    lens: Lens
    rigid_view: View  # of the generic head at rest, by the lens's fitting camera
    seen: Observation
    uncertainty_mm: float
    details: Details | None = None
    landmarks: Points | None = None

    @classmethod
    def of(cls, face: Face, fov: float | None) -> "Reading":
        lens = Lens.of(face, fov)
        aimed = replace(face.view, camera=camera_facing(face.points, face.photo_pixels_per_mm))
        view = seen_by(lens.fitting, aimed)
        return cls(face.measurement, lens, view, _observation(face), face.landmarks.uncertainty_mm)

    def refined(self, features: Features, keeps_points: bool) -> "Reading":
        face = features.face
        details = Details(features.showing, features.lid_gaps_mm, features.gaze)
        points = Points(face.points, face.weights, face.region.to_photo(features.irises)) if keeps_points else None
        return replace(self, seen=_observation(face), details=details, landmarks=points)

    def fitted(self, neutral: Floats) -> FrameFit:
        """Return the pose and the expression of a head with these points at rest."""
        return fit_frame(self.seen, neutral, FrameFit.neutral(self.rigid_view))


def _observation(face: Face) -> Observation:
    found = face.landmarks
    sigma = np.hypot(SIGMA_FACTOR * found.sigma, MISFIT_MM * face.pixels_per_mm) * face.region.step[0]
    sigma[UPPER_LIDS] = sigma[LOWER_LIDS] = np.inf  # none of the fitted expressions moves them
    return Observation(face.region.to_photo(found.points[:, :2]), sigma)
