"""The camera that a head's position refers to."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from enface.errors import BadArgumentError
from enface.faces.face import Face
from enface.faces.framing import MIN_DISTANCE_MM, camera_facing
from enface.geometry.camera import Camera, View, sight_from_camera

DEFAULT_FOV = 60.0  # degrees across the longer side, as most webcams have
MIN_FOV = 1.0
MAX_FOV = 160.0


def check_fov(fov: object) -> None:
    if fov is not None and not (isinstance(fov, Real) and MIN_FOV <= float(fov) <= MAX_FOV):
        raise BadArgumentError(f"the field of view must be from {MIN_FOV:.0f} to {MAX_FOV:.0f} degrees")


@dataclass(frozen=True)
class Lens:
    """Both cameras are in the upright photo's pixels.

    A guess must not bend the angles: a tight crop would seem to be seen from a hand's breadth. So unless the focal
    length is known, a head is fitted before a camera that is aimed at it from a usual distance, and placed afterwards.
    """

    camera: Camera  # the photo's own, as far as it is known
    fitting: Camera

    @classmethod
    def of(cls, face: Face, fov: float | None) -> "Lens":
        """Return the lens for a horizontal field of view if one is given, or else for EXIF's, or else the default."""
        width, height = face.region.photo_size
        nearest = MIN_DISTANCE_MM * face.photo_pixels_per_mm
        exif = face.focal if face.focal and face.focal >= nearest else None  # or the photo has been cropped
        known = _focal(width, fov) if fov else exif
        camera = Camera(known or _focal(max(width, height), DEFAULT_FOV), ((width - 1) / 2, (height - 1) / 2))
        is_usable = known is not None and known >= nearest
        return cls(camera, camera if is_usable else camera_facing(face.points, face.photo_pixels_per_mm))

    def placed(self, fitted: View) -> View:
        """Return a view of the fitting camera's as one of the photo's own."""
        return fitted if fitted.camera == self.camera else seen_by(self.camera, fitted)


def seen_by(camera: Camera, view: View) -> View:
    """Return the view of another camera in which the head has the same place, size and pose."""
    x, y, _ = view.project(np.zeros((1, 3)))[0]
    [translation] = camera.unproject(np.array([[x, y, camera.focal / view.pixels_per_mm]]))
    rotation = sight_from_camera(translation).T @ sight_from_camera(view.translation) @ view.rotation
    return View(camera, rotation, translation)


def _focal(pixels: int, fov: float) -> float:
    return pixels / 2 / math.tan(math.radians(fov) / 2)
