"""Photos of a phone's size, made from the data sets' smaller ones, with a sensor's grain."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from enface import find_faces
from enface.support.arrays import Pixels
from tests.support import encoded

SIZE = (4000, 3000)
GRAIN, QUALITY = 4.0, 92  # these give files of 2 to 3.5 MB, as phones do


def as_a_phone_saves(pixels: Pixels, seed: int = 0, **options: object) -> bytes:
    grain = np.random.default_rng(seed).normal(0, GRAIN, (509, 499, 3)).round().astype(np.int16)
    height, width = pixels.shape[:2]
    grain = np.pad(grain, ((0, height - len(grain)), (0, width - grain.shape[1]), (0, 0)), "wrap")
    return encoded(cv2.add(pixels, grain, dtype=cv2.CV_8U), quality=QUALITY, **options)


def with_person(scene: Pixels, photo: Path, face_height: int, centre: tuple[int, int]) -> Pixels:
    """Return the scene with a photo of one person in it, scaled so that the face is this many pixels high."""
    face = find_faces(photo)[0]
    x0, y0, x1, y1 = face.box
    zoom = face_height / (y1 - y0)
    with Image.open(photo) as person:
        scaled = person.resize((round(person.width * zoom), round(person.height * zoom)), Image.Resampling.BICUBIC)
    canvas = Image.fromarray(scene)
    canvas.paste(scaled, (round(centre[0] - zoom * (x0 + x1) / 2), round(centre[1] - zoom * (y0 + y1) / 2)))
    return np.asarray(canvas)


def mosaic(paths: list[Path], across: int) -> Pixels:
    """Return the first `across`² photos side by side. The more there are, the busier the scene."""
    cell = (SIZE[0] // across, SIZE[1] // across)
    cells = [np.asarray(ImageOps.fit(Image.open(path).convert("RGB"), (500, 375))) for path in paths[: across**2]]
    cells = [cv2.resize(each, cell, interpolation=cv2.INTER_CUBIC) for each in cells]
    return np.vstack([np.hstack(cells[row : row + across]) for row in range(0, across**2, across)])
