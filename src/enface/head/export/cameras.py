"""The cameras of a head's photos, for glTF."""

import math
from typing import Any

import numpy as np

from enface.geometry.camera import Camera, View
from enface.head.export.model import METRES, Y_UP, Photo
from enface.support.arrays import Floats, unit

MIN_FOCAL_PER_OFFSET = 4.0


def centred_view(view: View, size: tuple[int, int], points: Floats) -> View:
    """Return the camera aimed at the photo's middle that shows the points (N, 3) most nearly where `view` does.

    glTF has no lens shift, whereas a camera whose focal length is unknown is taken to be aimed at the face.
    """
    from scipy.optimize import least_squares
    from scipy.spatial.transform import Rotation

    centre = ((size[0] - 1) / 2, (size[1] - 1) / 2)
    target = view.project(points)[:, :2]
    origin = view.project(np.zeros((1, 3)))[:, :2]
    # A small face in a wide photo would be stretched by a short lens, so the camera starts further back.
    focal = max(view.camera.focal, MIN_FOCAL_PER_OFFSET * float(np.linalg.norm(origin - centre)))
    [sight] = Camera(focal, centre).rays(origin)
    facing = Rotation.align_vectors(sight, unit(view.translation))[0].as_matrix() @ view.rotation

    def moved(step: Floats) -> View:
        camera = Camera(focal * math.exp(step[6]), centre)
        position = np.column_stack([origin + step[3:5], [camera.focal / view.pixels_per_mm * math.exp(step[5])]])
        return View(camera, Rotation.from_rotvec(step[:3]).as_matrix() @ facing, camera.unproject(position)[0])

    def misses(step: Floats) -> Floats:
        return np.append((moved(step).project(points)[:, :2] - target) / view.pixels_per_mm, step[6])

    return moved(least_squares(misses, np.zeros(7), x_scale="jac", max_nfev=30).x)


def photo_camera(photo: Photo, points: Floats, name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a photo's glTF camera, and the node that places it."""
    from scipy.spatial.transform import Rotation

    view = centred_view(photo.camera, photo.size, points)
    width, height = photo.size
    distance = float(np.linalg.norm(view.translation)) * METRES
    lens = {
        "aspectRatio": width / height,
        "yfov": 2 * math.atan(height / 2 / view.camera.focal),
        "znear": distance / 10,
        "zfar": distance * 10,
    }
    node = {
        "name": name,
        "rotation": Rotation.from_matrix(Y_UP[:, None] * view.rotation.T * Y_UP).as_quat().tolist(),
        "translation": (view.eye * Y_UP * METRES).tolist(),
        "extras": {"width": width, "height": height, "expression": photo.expression},
    }
    return {"name": name, "type": "perspective", "perspective": lens}, node
