"""How well a photo shows a face."""

from dataclasses import dataclass
from statistics import fmean

import cv2
import numpy as np

from enface.faces.face import Shot
from enface.imaging.warps import Square, cut_patch

SMALL_PIXELS_PER_MM = 0.4  # a face about 60 pixels wide
BLURRED_BELOW = 0.3
DARK_BELOW = 90  # the brightest level in the face, so that dark skin in good light isn't "dark"
UNSURE_MM = 2.2
STEEP_PITCH = 35.0


@dataclass(frozen=True)
class Quality:
    sharpness: float  # fine detail as a share of coarse
    poor: bool  # small, blurred, dark, grey, steeply tilted or unsure in its points

    @classmethod
    def of(cls, shot: Shot) -> "Quality":
        face = shot.face
        frame = face.frame
        x, y = map(fmean, face.points[27:].T.tolist())
        patch = cut_patch(shot.pixels, Square(x, y, 0.45 * frame.side, frame.angle).photo_from_patch(64), (64, 64))
        grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
        smooth = cv2.blur(grey, (3, 3))
        sharpness = cv2.norm(grey, smooth) / (cv2.norm(smooth, cv2.blur(smooth, (9, 9))) + 20)
        red, _, blue, _ = cv2.mean(patch)
        return cls(
            sharpness,
            face.pixels_per_mm < SMALL_PIXELS_PER_MM
            or sharpness < BLURRED_BELOW
            or bool(patch.max() < DARK_BELOW)
            or abs(red - blue) < 3
            or face.landmarks.uncertainty_mm > UNSURE_MM
            or abs(face.pose.pitch) > STEEP_PITCH,
        )
