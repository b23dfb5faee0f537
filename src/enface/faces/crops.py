"""The part of a photo that a gallery keeps: the head, at a bounded size, with no metadata."""

import io

import cv2
import numpy as np
from PIL import Image

from enface.faces.face import Face, Shot
from enface.faces.landmarks import Landmarks

CROP_MM = 340.0
HEAD_CENTRE = np.array([0.0, -15.0, 60.0])
MAX_PIXELS_PER_MM = 1.8


def head_crop(shot: Shot) -> Shot:
    """A copy that is cut to the head. It shares no memory with the photo."""
    face, found = shot.face, shot.face.landmarks
    centre, reach = found.photo_from_head(HEAD_CENTRE)[:2], CROP_MM / 2 * face.pixels_per_mm
    corner = np.clip(centre - reach, 0, np.array(face.photo_size) - 1).astype(int)
    right, bottom = np.clip(centre + reach, corner + 1, face.photo_size).astype(int)
    region = shot.pixels[corner[1] : bottom, corner[0] : right]
    zoom = min(MAX_PIXELS_PER_MM / face.pixels_per_mm, 1.0)
    width, height = max(round(region.shape[1] * zoom), 1), max(round(region.shape[0] * zoom), 1)
    points = found.points * zoom
    points[:, :2] = (found.points[:, :2] - corner + 0.5) * [
        width / region.shape[1],
        height / region.shape[0],
    ] - 0.5
    pixels = np.asarray(cv2.resize(region, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
    return Shot(pixels, Face(Landmarks(points, found.sigma * zoom, found.face_logit), (width, height)))


def packed(crop: Shot) -> tuple[bytes, bytes]:
    """A JPEG, and the dense points as little-endian float32 rows of x, y, depth and sigma."""
    picture = io.BytesIO()
    Image.fromarray(crop.pixels).save(picture, "JPEG", quality=95, subsampling=0)
    found = crop.face.landmarks
    return picture.getvalue(), np.column_stack([found.points, found.sigma]).astype("<f4").tobytes()


def unpacked(picture: bytes, points: bytes) -> Shot:
    with Image.open(io.BytesIO(picture), formats=["JPEG"]) as image:
        rows = np.frombuffer(points, "<f4").reshape(-1, 4).astype(np.float64)
        return Shot(np.asarray(image.convert("RGB")), Face(Landmarks(rows[:, :3], rows[:, 3], 0.0), image.size))
