"""Steadying a camera's faces. A file's are left as measured, since a researcher may be after a small, quick motion."""

import math
from dataclasses import replace

import numpy as np

from enface.video.tracked import Tracked

# The points are smoothed over this time while they move less than their own noise, and not once they move more.
SMOOTHING_SECONDS = 0.25
NOISE_MM = 2.0


def smoothed(before: Tracked | None, now: Tracked) -> Tracked:
    """Return the face cropped, and pulled toward its old shape and pose. Its position is not, so that never lags."""
    face = now.face.cropped()
    if before is not None:
        points = face.landmarks.points
        zoom = before.face.region.step[0] / face.region.step[0]
        moved = points - zoom * before.face.landmarks.points
        moved -= moved.mean(axis=0)
        moved_mm = math.sqrt(np.square(moved).sum(axis=1).mean()) / face.pixels_per_mm
        memory = math.exp((before.time - now.time) / SMOOTHING_SECONDS - (moved_mm / NOISE_MM) ** 2 / 2)
        face = replace(face, landmarks=face.landmarks.moved_to(points - memory * moved))
    return replace(now, face=face).answered(now.match)
