"""Pictures with no face in them: blanks, noise, textures, print and clutter."""

import string

import cv2
import numpy as np


def faceless_pictures(count):
    for seed in range(count):
        random, kind = np.random.default_rng([7, seed]), seed % 5
        picture = np.full((480, 640, 3), random.integers(0, 256, 3), np.uint8)
        if kind == 1:
            cells = int(random.choice([6, 15, 40, 160, 640]))
            picture = cv2.resize(
                random.integers(0, 256, (cells, cells, 3), np.uint8), (640, 480), interpolation=cv2.INTER_CUBIC
            )
        elif kind == 2:
            rows, columns = np.indices((480, 640))
            waves = sum(np.sin(rows * random.normal(0, 0.06) + columns * random.normal(0, 0.06)) for _ in range(4))
            picture = np.clip((1 + waves[:, :, None] / 5) * [200, 150, 120], 0, 255).astype(np.uint8)
        elif kind == 3:
            picture[:] = 245
            for row in range(30, 480, size := int(random.integers(18, 70))):
                line = "".join(random.choice(list(string.ascii_letters + "     .,0"), 70))
                cv2.putText(picture, line, (8, row), cv2.FONT_HERSHEY_SIMPLEX, size / 36, (20, 20, 20), 2)
        elif kind == 4:
            for _ in range(80):
                ellipse = (
                    random.uniform(0, 640, 2).tolist(),
                    random.uniform(8, 160, 2).tolist(),
                    random.uniform(0, 180),
                )
                cv2.ellipse(picture, ellipse, random.integers(0, 256, 3).tolist(), -1)
        yield picture
