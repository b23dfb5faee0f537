"""Photos made worse, as everyday ones are: small, blurred, dark or grey."""

import cv2
import numpy as np

from enface.arrays import Pixels
from enface.faces.face import FACE_WIDTH_MM, Face

KINDS = ("small", "blurred", "dark", "grey")


def degraded(face: Face, kind: str, random: np.random.Generator) -> Pixels:
    pixels, pixels_per_mm = face.pixels, face.pixels_per_mm
    if kind == "small":  # the face is 22 to 55 pixels wide
        zoom = min(random.uniform(22, 55) / (FACE_WIDTH_MM * pixels_per_mm), 1)
        return np.asarray(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), np.uint8)
    if kind == "blurred":
        return np.asarray(cv2.GaussianBlur(pixels, (0, 0), random.uniform(1.5, 5.5) * pixels_per_mm), np.uint8)
    if kind == "dark":
        noise = random.normal(0, random.uniform(0, 4), pixels.shape)
        return np.clip(pixels * random.uniform(0.1, 0.35) + noise, 0, 255).astype(np.uint8)
    return np.asarray(cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)
