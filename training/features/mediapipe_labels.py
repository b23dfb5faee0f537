"""Label the photos that LIST names, one a line, with MediaPipe's finer mesh, into OUTPUT.

It imports nothing of enface's, since MediaPipe 0.10.21 needs an environment of its own.
"""

import argparse
from pathlib import Path

import cv2
import mediapipe
import numpy as np

MESH_POINTS = 478
MARGIN = 0.25  # of the photo's height; its detector misses a face that fills the photo

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("list", type=Path)
parser.add_argument("output", type=Path)
options = parser.parse_args()

cv2.setNumThreads(1)
paths = options.list.read_text().splitlines()
points = np.full((len(paths), MESH_POINTS, 2), np.nan, np.float32)
with mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True) as mesh:
    for index, path in enumerate(paths):
        photo = cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)
        margin = round(MARGIN * len(photo))
        padded = cv2.copyMakeBorder(photo, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
        if found := mesh.process(padded).multi_face_landmarks:
            shares = np.array([(point.x, point.y) for point in found[0].landmark])
            points[index] = shares * padded.shape[1::-1] - margin - 0.5
np.savez(options.output, paths=paths, points=points)
